"""Starts `lakesweep serve` on loopback, and a webhook for it to call."""

import html
import json
import re
import signal
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

from prometheus_client.parser import text_string_to_metric_families

from harness.runner import HANG_SECONDS

_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(condition):
    deadline = time.monotonic() + HANG_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@dataclass
class Service:
    process: subprocess.Popen
    log: Path
    url: str

    def request(self, path, token=None, body=None, headers=None):
        """The status and the text of the reply."""
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        try:
            reply = _direct.open(urllib.request.Request(self.url + path, body, headers))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read().decode()

    def locate(self, path, token, body):
        """Where a form leads."""
        headers = {"Authorization": f"Bearer {token}"}
        with _direct.open(urllib.request.Request(self.url + path, body, headers)) as reply:
            return reply.url.removeprefix(f"{self.url}/")

    def text_of(self, path, token=None):
        """What a page says, without its markup."""
        page = self.request(path, token, headers={"Accept": "text/html"})[1].replace("<wbr>", "")
        return " ".join(
            html.unescape(re.sub("<[^>]*>", " ", page.partition("</style>")[2])).split()
        )

    def metrics(self, token=None):
        status, text = self.request("/metrics", token)
        assert status == 200
        return {
            (sample.name.removeprefix("lakesweep_"), sample.labels["table"]): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    def sql(self, token, script, expect=200):
        """The rows of the last result, or the error."""
        status, text = self.request("/sql", token, script.encode())
        assert status == expect, f"{script}: {text}"
        reply = json.loads(text)
        return reply.get("error") or [row for last in reply["results"][-1:] for row in last["rows"]]

    def await_passes(self, count):
        eventually(lambda: self.log.read_text().count("the verdict is") >= count)

    def terminate(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(HANG_SECONDS)


@contextmanager
def serving(lakesweep, *arguments, env=None):
    log = lakesweep.home.parent / "serve.log"
    command = lakesweep.command("serve", "--port", 0, *arguments)
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, env=lakesweep.env | (env or {}), stderr=stderr) as process,
    ):
        try:
            announcement = re.compile(r"Serving on (\S+)\n")
            eventually(lambda: announcement.search(log.read_text()) or process.poll() is not None)
            started = announcement.search(log.read_text())
            assert started, log.read_text()
            yield Service(process, log, started[1])
        finally:
            process.kill()


@contextmanager
def webhook():
    """Yields its address, and the list that it adds each call's JSON to."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/secret-path", calls
        server.shutdown()
