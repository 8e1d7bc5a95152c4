"""An HTTP proxy between two loopback ports, which records requests and can delay them."""

import socket
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLError
from typing import Any, Self
from urllib.parse import parse_qsl, unquote


@dataclass(frozen=True)
class Request:
    method: str
    target: str
    headers: dict[str, str]  # Names are in lower case.
    body: bytes

    @property
    def path(self) -> str:
        return unquote(self.target.partition("?")[0])

    @property
    def query(self) -> dict[str, str]:
        return dict(parse_qsl(self.target.partition("?")[2], keep_blank_values=True))


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


class Proxy(ThreadingHTTPServer):
    """Serves inside a `with` block. Requests pass unchanged, so that their signatures hold."""

    request_queue_size = 512

    def __init__(self, upstream_port: int, delay_seconds: float = 0) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port: int = self.socket.getsockname()[1]
        self.upstream_port = upstream_port
        self.delay_seconds = delay_seconds
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: Request) -> Reply | None:
        """None closes the connection without a reply."""
        return self.forward(request)

    def forward(self, request: Request) -> Reply:
        with closing(HTTPConnection("127.0.0.1", self.upstream_port)) as upstream:
            upstream.putrequest(
                request.method, request.target, skip_host=True, skip_accept_encoding=True
            )
            for name, value in request.headers.items():
                upstream.putheader(name, value)
            upstream.endheaders(request.body)
            response = upstream.getresponse()
            skipped = {"connection", "keep-alive", "transfer-encoding"}
            headers = {k: v for k, v in response.getheaders() if k.lower() not in skipped}
            return Reply(response.status, response.read(), headers)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | SSLError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def relay(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.command, self.path, headers, self._read_body())
        self.server.requests.append(request)
        time.sleep(self.server.delay_seconds)
        reply = self.server.answer(request)
        if reply is None:
            self.close_connection = True
            self.connection.shutdown(socket.SHUT_RDWR)
            return
        self.send_response_only(reply.status)
        length = str(len(reply.body))
        for name, value in reply.headers.items():
            if name.lower() != "content-length":
                self.send_header(name, value)
            elif request.method == "HEAD":
                length = value
        self.send_header("Content-Length", length)
        self.end_headers()
        if request.method != "HEAD":
            self.wfile.write(reply.body)

    do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    def _read_body(self) -> bytes:
        """A chunked body keeps its framing."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        parts = [self.rfile.readline()]
        while size := int(parts[-1].partition(b";")[0], 16):
            parts += [self.rfile.read(size + 2), self.rfile.readline()]
        while parts[-1].strip():
            parts.append(self.rfile.readline())
        return b"".join(parts)

    def log_message(self, format: str, *args: Any) -> None:
        pass
