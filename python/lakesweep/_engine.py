"""Makes one call of the native engine."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

from lakesweep.errors import LakesweepError
from lakesweep.executors import Executor

if TYPE_CHECKING:
    import pyarrow as pa

    from lakesweep._native import Call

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
    work: Callable[[Call], None],
    executor: Executor | None = None,
    as_of: datetime | None = None,
    /,
    *,
    storage_options: Settings | None = None,
    conf: Settings | None = None,
    home: Path | None = None,
) -> pa.Table:
    # Not at the top, so that a pipeline file can be read where only the command is installed.
    # Ours is first, since a pyarrow from PyPI would load the system's older C++ library.
    from lakesweep._native import Call  # noqa: I001

    import pyarrow as pa

    settings = as_text(storage_options) | as_text(conf)
    native = Call(home, settings, round(as_of.timestamp() * 1e6) if as_of else None, _log)
    if executor:
        native.run_tasks_on(executor.map)

    # Python handles signals only on its main thread, so that one waits while another works.
    with ThreadPoolExecutor(1) as thread:
        future = thread.submit(work, native)
        try:
            failure = future.exception()
        except BaseException:
            native.stop()
            while executor and not future.done():
                executor.cancel()
                wait([future], timeout=0.5)
            raise

    rows = native.result()
    result = pa.table(rows or {})
    if isinstance(failure, LakesweepError) and rows:
        failure.result = result
    if failure:
        raise failure
    return result


def _log(is_warning: bool, message: bytes) -> None:
    level = logging.WARNING if is_warning else logging.INFO
    logging.getLogger("lakesweep").log(level, message.decode(errors="replace"))
