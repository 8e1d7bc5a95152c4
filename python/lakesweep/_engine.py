"""Makes one call of the bundled command."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

from lakesweep._process import Head, Process
from lakesweep.errors import LakesweepError
from lakesweep.executors import Executor, StorageAccess

if TYPE_CHECKING:
    import pyarrow as pa

Path = str | PathLike[str]
Settings = Mapping[str, str | int | float | bool]


class Options(TypedDict, total=False):
    storage_options: Settings | None
    conf: Settings | None
    home: Path | None


def as_text(settings: Settings | None) -> dict[str, str]:
    return {
        key: str(value).lower() if isinstance(value, bool) else str(value)
        for key, value in (settings or {}).items()
    }


def call(
    request: Head,
    executor: Executor | None = None,
    /,
    *,
    storage_options: Settings | None = None,
    conf: Settings | None = None,
    home: Path | None = None,
) -> pa.Table:
    settings = as_text(storage_options) | as_text(conf)
    request = request | {"settings": settings, "home": home and os.fspath(home)}
    # Python handles signals only on its main thread, so that one waits while another talks.
    with closing(Process()) as process, ThreadPoolExecutor(1) as thread:
        future = thread.submit(_converse, process, request, executor)
        try:
            future.exception()
        except BaseException:
            process.stop()
            while executor and not future.done():
                executor.cancel()
                wait([future], timeout=0.5)
            raise
    return future.result()


def _converse(process: Process, request: Head, executor: Executor | None) -> pa.Table:
    # Not at the top, so that a pipeline file can be read where only the command is installed.
    import pyarrow as pa

    process.send(request | {"has_executor": bool(executor)})
    rows = None
    try:
        while True:
            head, parts = process.receive()
            if head["kind"] == "done":
                return pa.table({}) if rows is None else rows
            if head["kind"] == "rows":
                rows = pa.ipc.open_stream(parts[0]).read_all()
            elif head["kind"] == "tasks" and executor:
                _delegate(process, executor, parts, (head["settings"], head["grants"]))
            else:
                level = logging.WARNING if head["kind"] == "warning" else logging.INFO
                # A file's name need not be UTF-8.
                logging.getLogger("lakesweep").log(level, parts[0].decode(errors="replace"))
    except LakesweepError as error:
        error.result = rows
        raise


def _delegate(
    process: Process, executor: Executor, tasks: list[bytes], access: StorageAccess
) -> None:
    try:
        answers = list(executor.map(tasks, access))
    except Exception as error:
        process.send({"failure": str(error)})
    else:
        process.send({}, answers)
