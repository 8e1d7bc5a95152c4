"""A proxy that misbehaves to order, and the requests and replies to give it orders about."""

import math
import re
import threading
from dataclasses import dataclass, replace
from email.utils import format_datetime
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from bench.proxy import Proxy, Reply
from harness.stores import S3Bucket


@dataclass
class Rule:
    matches: object
    act: object
    times: float
    hits: int = 0


class FaultyProxy(Proxy):
    def __init__(self, bucket):
        super().__init__(bucket.port)
        self.bucket = bucket
        self.is_s3 = isinstance(bucket, S3Bucket)
        self._rules = []
        self._lock = threading.Lock()

    def on(self, matches, act, times=math.inf):
        """Has `act` answer the requests that match. The oldest rule that applies wins."""
        self._rules.append(rule := Rule(matches, act, times))
        return rule

    def heal(self):
        self._rules = []

    def seen(self, matches):
        return [request for request in self.requests if matches(request)]

    def answer(self, request):
        with self._lock:
            rule = next((r for r in self._rules if r.hits < r.times and r.matches(request)), None)
            if rule:
                rule.hits += 1
        return rule.act(request) if rule else self.forward(request)

    def key_of(self, request):
        return request.path.partition(f"/{self.bucket.name}/")[2]

    def throttle(self, _):
        return error(503, "SlowDown" if self.is_s3 else "ServerBusy")

    def deny(self, _):
        return error(403, "AccessDenied" if self.is_s3 else "AuthorizationPermissionMismatch")

    def hang_up(self, _):
        return None

    def lose_reply(self, request):
        self.forward(request)

    def ignore_condition(self, request):
        """The header is signed and has to stay, so the object that it guards goes instead."""
        if (key := self.key_of(request)) in self.bucket.keys(key):
            self.bucket.delete(key)
        return self.forward(request)

    def promise_another_page(self, request):
        """Ends a listing with a token, for which `is_promised_page` looks."""
        reply = self.forward(request)
        token = b"<NextContinuationToken>promised</NextContinuationToken>"
        body = reply.body.replace(b">false</IsTruncated>", b">true</IsTruncated>" + token)
        body = re.sub(rb"<NextMarker ?/>", b"<NextMarker>promised</NextMarker>", body)
        return replace(reply, body=body)

    def fail_key(self, key, code):
        """An act for S3's batch delete, which succeeds but for one key."""

        def act(request):
            results = ""
            for entry in ElementTree.fromstring(request.body).findall(".//{*}Key"):
                name = f"<Key>{escape(entry.text)}</Key>"
                if entry.text == key:
                    results += f"<Error>{name}<Code>{code}</Code><Message>No.</Message></Error>"
                else:
                    self.bucket.delete(entry.text)
                    results += f"<Deleted>{name}</Deleted>"
            return Reply(200, f"<DeleteResult>{results}</DeleteResult>".encode())

        return act

    def backdate(self, keys, time):
        """Shows these S3 objects as last modified at `time`, which no client can set."""
        stamp = f"<LastModified>{time:%Y-%m-%dT%H:%M:%S}.000Z".encode()

        def in_listing(entry):
            if entry[1].decode() not in keys:
                return entry[0]
            return re.sub(rb"<LastModified>[^<]*", stamp, entry[0])

        def act(request):
            reply = self.forward(request)
            if self.key_of(request) in keys:
                header = {"Last-Modified": format_datetime(time, usegmt=True)}
                return replace(reply, headers=reply.headers | header)
            if is_listing(request):
                entries = rb"<Key>([^<]*)</Key>.*?</LastModified>"
                return replace(reply, body=re.sub(entries, in_listing, reply.body))
            return reply

        self.on(lambda request: request.method in {"GET", "HEAD"}, act)


def error(status, code):
    body = f'<?xml version="1.0"?><Error><Code>{code}</Code><Message>Injected.</Message></Error>'
    headers = {"Content-Type": "application/xml", "x-ms-error-code": code}
    return Reply(status, body.encode(), headers)


def anything(_):
    return True


def is_commit(request):
    return request.method == "PUT" and bool(re.search(r"/_delta_log/\d{20}\.json$", request.path))


def is_conditional_put(request):
    return request.method == "PUT" and "if-none-match" in request.headers


def is_listing(request):
    query = request.query
    return "list-type" in query or "versions" in query or query.get("comp") == "list"


def is_data_listing(request):
    return is_listing(request) and "/_" not in request.query.get("prefix", "")


def is_promised_page(request):
    return "promised" in request.query.values()


def is_batch_delete(request):
    return "delete" in request.query or request.query.get("comp") == "batch"


def is_data_read(request):
    return request.method == "GET" and _is_data_file(request)


def is_data_write(request):
    return request.method == "PUT" and _is_data_file(request)


def is_part(request):
    return request.method == "PUT" and "partNumber" in request.query


def is_part_copy(request):
    return is_part(request) and "x-amz-copy-source" in request.headers


def _is_data_file(request):
    return request.path.endswith(".parquet") and "/_delta_log/" not in request.path
