"""A REST catalog on loopback that checks credentials, and lets pyiceberg apply the commits."""

import json
import re
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pyiceberg.exceptions import CommitFailedException, NoSuchTableError
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest

CLIENT_ID, CLIENT_SECRET = "sweeper", "client&secret=91b7 e4"
BASIC = "Basic " + b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
TOKEN = "bearer-token-5d20c8"
SIGNING_KEY, SIGNING_SECRET, SIGNING_REGION = "signer", "signing-secret-33fa01", "eu-west-1"
NO_REPLY = 0


def has_token(request):
    return request.headers["Authorization"] == f"Bearer {TOKEN}"


def is_signed_for_glue(request):
    pattern = r"AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)"
    if not (match := re.fullmatch(pattern, request.headers.get("Authorization", ""))):
        return False
    headers = {name: request.headers[name] for name in match[2].split(";")}
    url = urlsplit(f"http://{request.headers['Host']}{request.path}")
    query = dict(parse_qsl(url.query))
    copy = AWSRequest(
        request.command, url._replace(query="").geturl(), headers, request.body, query
    )
    copy.context["timestamp"] = request.headers["X-Amz-Date"]
    signer = SigV4Auth(Credentials(SIGNING_KEY, SIGNING_SECRET), "glue", SIGNING_REGION)
    text = signer.string_to_sign(copy, signer.canonical_request(copy))
    return (match[1], match[3]) == (signer.scope(copy), signer.signature(text, copy))


class RestMock(ThreadingHTTPServer):
    """Serves the tables of a `Lake`."""

    def __init__(self, lake):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.catalog = lake.catalog
        self.uri = f"http://127.0.0.1:{self.server_port}"
        self.admits = lambda request: True
        self.defaults = {}
        self.vended = {}  # Joins the reply to each load.
        self.added_properties = dict  # Gives those that each reply adds to a table's own.
        self.namespace_location = None
        self.faults = []  # For the next commits of a snapshot: (whether it lands, status).
        self.before_commit = []  # Called ahead of the next commits of a snapshot.
        self.before_any_commit = []  # Likewise for any commit. They may use this catalog.

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        path = urlsplit(request.path).path
        if path.endswith("/tokens"):
            form = dict(parse_qsl(request.body.decode()))
            given = [form.get(key) for key in ("grant_type", "client_id", "client_secret")]
            in_header = request.headers["Authorization"] == BASIC and "scope" not in form
            if in_header or given == ["client_credentials", CLIENT_ID, CLIENT_SECRET]:
                return 200, {"access_token": TOKEN, "token_type": "bearer"}
            return 400, _error(f"Bad client: {form}")
        if not self.admits(request):
            return 401, _error(f"Not valid: {request.headers['Authorization']}")
        if path == "/v1/config":
            return 200, {"defaults": self.defaults, "overrides": {"prefix": "lake"}}
        if re.fullmatch(r"/v1/lake/namespaces/\w+", path):
            return 200, {"properties": {"location": self.namespace_location}}
        if match := re.fullmatch(r"/v1/lake/namespaces/(\w+)/tables", path):
            return self._create(match[1], json.loads(request.body))
        try:
            name = re.fullmatch(r"/v1/lake/namespaces/(\w+)/tables/(\w+)", path)
            table = self.catalog.load_table(name.groups())
            if request.command == "POST":
                return self._commit(table, CommitTableRequest.model_validate_json(request.body))
        except NoSuchTableError:
            return 404, _error("No such table")
        except CommitFailedException as conflict:
            return 409, _error(str(conflict))
        return 200, self._describe(table) | self.vended

    def _commit(self, table, commit):
        if self.before_any_commit:
            self.before_any_commit.pop(0)()
        adds = any(update.action == "add-snapshot" for update in commit.updates)
        if adds and self.before_commit:
            self.before_commit.pop(0)()
        lands, status = self.faults.pop(0) if adds and self.faults else (True, 200)
        if lands:
            table = self.catalog.commit_table(table, commit.requirements, commit.updates)
        return status, self._describe(table) if status == 200 else _error("Planned fault")

    def _create(self, namespace, asked):
        """As Glue does it."""
        if "location" not in asked:
            return 400, _error("Location information cannot be null")
        schema = Schema.model_validate(asked["schema"])
        table = self.catalog.create_table((namespace, asked["name"]), schema, asked["location"])
        return 200, self._describe(table)

    def _describe(self, table):
        metadata = json.loads(table.metadata.model_dump_json())
        metadata["properties"] |= self.added_properties()
        return {"metadata-location": table.metadata_location, "metadata": metadata}


def _error(message):
    return {"error": {"message": message}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.server.answer(self)
        if status != NO_REPLY:
            content = json.dumps(reply).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass
