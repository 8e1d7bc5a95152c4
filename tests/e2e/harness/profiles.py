"""Proxies before MinIO, each of which behaves as one service is documented to."""

import re
import time
from collections import defaultdict
from dataclasses import replace
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from bench import servers
from bench.proxy import Reply
from harness import faults
from harness.faults import FaultyProxy, error

FAR_FUTURE = "2100-01-01T00:00:00Z"


def key_id_of(request):
    found = re.search(r"Credential=([^/]+)/", request.headers.get("authorization", ""))
    return found and found[1]


def is_about_versions(request):
    return bool({"versions", "versioning"} & request.query.keys())


class Resigning(FaultyProxy):
    """Takes any credentials, and shows MinIO its own."""

    def forward(self, request):
        theirs = {"authorization", "x-amz-date", "x-amz-security-token", "x-amz-s3session-token"}
        headers = {name: value for name, value in request.headers.items() if name not in theirs}
        url = f"http://{headers['host']}{quote(request.path)}?{request.target.partition('?')[2]}"
        signed = AWSRequest(request.method, url, headers, request.body)
        keys = Credentials(servers.ACCESS_KEY, servers.SECRET_KEY)
        S3SigV4Auth(keys, "s3", servers.REGION).add_auth(signed)
        return super().forward(replace(request, headers=dict(signed.headers)))


class S3Tables(FaultyProxy):
    def answer(self, request):
        is_delete = request.method == "DELETE" and "uploadId" not in request.query
        if is_delete or faults.is_part_copy(request) or not self.key_of(request):
            return error(405, "MethodNotAllowed")
        return super().answer(request)


class S3Express(Resigning):
    # MinIO's bucket is without it, or the other clients would take that for a directory bucket too.
    SUFFIX = "--use1-az4--x-s3"

    def forward(self, request):
        headers = {name: value.replace(self.SUFFIX, "") for name, value in request.headers.items()}
        target = request.target.replace(self.SUFFIX, "")
        return super().forward(replace(request, target=target, headers=headers))

    def answer(self, request):
        if "session" in request.query:
            keys = f"""<AccessKeyId>id</AccessKeyId><SecretAccessKey>secret</SecretAccessKey>
                <SessionToken>token</SessionToken><Expiration>{FAR_FUTURE}</Expiration>"""
            body = f"<CreateSessionResult><Credentials>{keys}</Credentials></CreateSessionResult>"
            return Reply(200, body.encode())
        if "content-md5" in request.headers or "start-after" in request.query:
            return error(501, "NotImplemented")
        if is_about_versions(request):
            return error(501, "NotImplemented")
        if not (request.query.get("prefix") or "/").endswith("/"):
            return error(400, "InvalidRequest")
        reply = super().answer(request)
        if not faults.is_listing(request):
            return reply
        entries = re.findall(entry := rb"<Contents>.*?</Contents>", reply.body)
        return replace(reply, body=re.sub(entry, lambda _: entries.pop(), reply.body))


class R2(FaultyProxy):
    # Such a name never leaves the machine.
    HOST = "account.r2.cloudflarestorage.com.localhost"

    def __init__(self, bucket):
        super().__init__(bucket)
        self._part_sizes = defaultdict(dict)

    def answer(self, request):
        if is_about_versions(request):
            return error(501, "NotImplemented")
        sizes = self._part_sizes[request.query.get("uploadId")]
        if faults.is_part(request):
            copied = re.findall(r"\d+", request.headers.get("x-amz-copy-source-range", ""))
            size = int(copied[1]) - int(copied[0]) + 1 if copied else len(request.body)
            sizes[int(request.query["partNumber"])] = size
        elif request.method == "POST" and len({sizes[n] for n in sorted(sizes)[:-1]}) > 1:
            return error(400, "InvalidPart")
        return super().answer(request)


class RateLimit(FaultyProxy):
    """Counts each key of a batch, as S3 does, but admits fewer than its 3,500 a second."""

    KEYS_PER_SECOND = 1500
    _free_at = 0

    def answer(self, request):
        if faults.is_batch_delete(request):
            with self._lock:
                if (now := time.monotonic()) < self._free_at:
                    return self.throttle(request)
                self._free_at = now + request.body.count(b"<Key>") / self.KEYS_PER_SECOND
        return super().answer(request)


class ExpiringTokens(Resigning):
    """A session token serves for a few requests. `vended` holds the current one."""

    def __init__(self, bucket):
        super().__init__(bucket)
        self.vended = {"s3.session-token": "0"}
        self._uses = 0

    def answer(self, request):
        with self._lock:
            current = self.vended["s3.session-token"]
            if request.headers.get("x-amz-security-token") != current:
                return error(400, "ExpiredToken")
            self._uses += 1
            if self._uses == 5:
                self.vended["s3.session-token"] = "1"
        return super().answer(request)
