"""A process of the bundled command, and the messages that pass through its pipes.

A message is a line of JSON, and then as many strings of bytes as its `sizes` lists. We send a
request. The command sends any number of `note`, `warning` and `tasks`, of which we answer the last;
then `rows` in Arrow's IPC format, if it has any; and then `done` or `error`. After the request
`worker`, it sends an `answer` to each task instead.
"""

from __future__ import annotations

import json
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lakesweep.errors import LakesweepError, from_native

COMMAND = Path(__file__).parent / "native/bin/lakesweep"
Head = dict[str, Any]


class Process:
    def __init__(self) -> None:
        # In a session of its own, so that Python alone decides what Ctrl-C means.
        self._child = subprocess.Popen(
            [COMMAND, "bridge"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._child.stdin
        assert self._child.stdout
        self._in, self._out = self._child.stdin, self._child.stdout

    def stop(self) -> None:
        """Ends the work after its current file or batch."""
        self._child.terminate()

    def close(self) -> None:
        with suppress(BrokenPipeError):
            self._in.close()
        self._out.close()
        self._child.wait()

    def send(self, head: Head, parts: Iterable[bytes] = ()) -> None:
        parts = list(parts)
        line = json.dumps(head | {"sizes": list(map(len, parts))}) + "\n"
        # If it has ended, the next read tells why.
        with suppress(BrokenPipeError):
            self._in.writelines([line.encode(), *parts])
            self._in.flush()

    def receive(self) -> tuple[Head, list[bytes]]:
        """Raises an `error`."""
        if (line := self._out.readline()).endswith(b"\n"):
            head = json.loads(line)
            parts = [self._out.read(size) for size in head["sizes"]]
            if head["kind"] == "error":
                raise from_native(head["error_kind"], head["error_class"], parts[0])
            if list(map(len, parts)) == head["sizes"]:
                return head, parts
        message = f"lakesweep's process ended with {self._child.wait()}. What it committed stands."
        raise LakesweepError("PROCESS_ENDED", message)
