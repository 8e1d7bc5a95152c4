"""What stands between lakesweep and a catalog in these tests."""

import json
import select
import socket
from contextlib import suppress
from dataclasses import replace
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Lock, Thread

from bench.proxy import Proxy, Reply

LOSE_REQUEST, LOSE_REPLY = "lose request", "lose reply"


class Wire(ThreadingTCPServer):
    """Relays any protocol of requests and replies. Each request is a step."""

    daemon_threads = True

    def __init__(self, upstream_port):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.upstream_port, self.port = upstream_port, self.server_address[1]
        self.steps = []
        # Gets a step's number and first bytes before it is sent on, and may return what to lose.
        self.at_step = lambda number, request: None

    def __enter__(self):
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        wire, client, is_asking, loss = self.server, self.request, False, None
        address = ("127.0.0.1", wire.upstream_port)
        with suppress(OSError), socket.create_connection(address) as upstream:
            for end in (client, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while True:
                [source, *_] = select.select([client, upstream], [], [])[0]
                data = source.recv(1 << 20)
                if data and source is client and not is_asking:
                    wire.steps.append(data)
                    loss = wire.at_step(len(wire.steps) - 1, data)
                is_asking = source is client
                if not data or loss == (LOSE_REQUEST if is_asking else LOSE_REPLY):
                    return
                (upstream if is_asking else client).sendall(data)


def json_reply(status, body):
    return Reply(status, json.dumps(body).encode(), {"Content-Type": "application/json"})


class StrictGlue(Proxy):
    """Adds what AWS documents and moto leaves out: checks of VersionId and TableInput, pages."""

    PAGE = 2
    READ_ONLY = frozenset({"DatabaseName", "CreateTime", "UpdateTime", "CatalogId", "VersionId"})

    def __init__(self, port):
        super().__init__(port)
        self.updating = Lock()

    def answer(self, request):
        body = json.loads(request.body or "{}")
        match request.headers.get("x-amz-target", "").removeprefix("AWSGlue."):
            case "UpdateTable":
                with self.updating:
                    return self.update(request, body)
            case "GetTables":
                return self.page(request, body, "TableList")
            case "GetDatabases":
                return self.page(request, body, "DatabaseList")
        return self.forward(request)

    def update(self, request, body):
        if self.READ_ONLY & body["TableInput"].keys():
            return json_reply(400, {"__type": "InvalidInputException"})
        name = {"DatabaseName": body["DatabaseName"], "Name": body["TableInput"]["Name"]}
        asking = json.dumps(name).encode()
        headers = {"x-amz-target": "AWSGlue.GetTable", "content-length": str(len(asking))}
        found = self.forward(replace(request, body=asking, headers=request.headers | headers))
        current = json.loads(found.body)["Table"]["VersionId"]
        if body.get("VersionId", current) != current:
            return json_reply(400, {"__type": "ConcurrentModificationException"})
        return self.forward(request)

    def page(self, request, body, member):
        reply = self.forward(request)
        if reply.status != 200:
            return reply
        items, start = json.loads(reply.body)[member], int(body.get("NextToken", 0))
        end = start + self.PAGE
        more = {"NextToken": str(end)} if end < len(items) else {}
        return json_reply(200, {member: items[start:end]} | more)


class Gateway(Proxy):
    """Lets a test answer an HTTP request itself, or edit the JSON of the server's answer."""

    def __init__(self, port):
        super().__init__(port)
        self.intercept = lambda request: None
        self.edit = lambda request, body: None

    def answer(self, request):
        if reply := self.intercept(request):
            return reply
        reply = self.forward(request)
        if reply.status != 200 or not reply.body.startswith(b"{"):
            return reply
        self.edit(request, body := json.loads(reply.body))
        return json_reply(200, body)


class SmallPages(Proxy):
    """Asks Unity Catalog or an Iceberg REST server for two entries at a time."""

    def answer(self, request):
        if request.path.endswith(("/tables", "/schemas", "/namespaces")):
            size = "pageSize=2" if "/v1/" in request.path else "max_results=2"
            target = f"{request.target}{'&' if request.query else '?'}{size}"
            request = replace(request, target=target)
        return self.forward(request)
