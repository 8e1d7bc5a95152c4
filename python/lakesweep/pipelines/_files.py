"""Runs a pipeline file, and publishes what it or a notebook has defined."""

from __future__ import annotations

import linecache
import os
import re
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lakesweep._engine import Options, Path, call
from lakesweep.errors import LakesweepError, UsageError
from lakesweep.pipelines._frames import spark
from lakesweep.pipelines._pyspark import standing_in
from lakesweep.pipelines._steps import Pipeline, pipelines

if TYPE_CHECKING:
    from typing import Unpack

    import pyarrow as pa

# Each statement's place in the user's code, and its text.
Parts = list[tuple[str, str]]


def publish(file: Path | None = None, **options: Unpack[Options]) -> pa.Table:
    """Publishes and refreshes the tables of a Python file, or those that were defined so far."""
    if file:
        return call({"kind": "pipeline", "parts": render(file)}, **options)
    # A cell that is run again replaces its tables. Other statements run once.
    notebook = pipelines[-1]
    steps = list({step.name or id(step): step for step in notebook.steps}.values())
    notebook.steps = [step for step in steps if step.name]
    parts = _to_parts(Pipeline(steps, notebook.flows))
    return call({"kind": "pipeline", "parts": parts}, **options)


def render(file: Path) -> Parts:
    path, search_path = os.fspath(file), sys.path.copy()
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))  # noqa: PTH100, PTH120
    pipelines.append(Pipeline(is_file=True))
    try:
        with standing_in():
            _refuse_magic(path)
            with _blaming(path, path):
                runpy.run_path(path, {"spark": spark})
            return _to_parts(pipelines[-1], path)
    finally:
        pipelines.pop()
        sys.path[:] = search_path


def _refuse_magic(path: str) -> None:
    """An exported notebook has its cells of other languages as comments."""
    linecache.checkcache(path)
    for number, line in enumerate(linecache.getlines(path), 1):
        if magic := re.match(r"# MAGIC\s+(%(?!md\b|pip\b)\w+)", line):
            message = f"{path}, line {number}: A {magic[1]} cell cannot run. Write it in Python."
            raise UsageError("UNSUPPORTED_PIPELINE", message)


def _to_parts(pipeline: Pipeline, path: str = "") -> Parts:
    for name in pipeline.flows.keys() - {step.name for step in pipeline.steps if step.takes_flow}:
        message = f"{pipeline.flows[name].place}: No create_streaming_table defines {name}."
        raise UsageError("UNSUPPORTED_PIPELINE", message)
    parts = []
    pipelines[-1].is_closed = True
    try:
        for step in pipeline.steps:
            with _blaming(path, step.place):
                parts.append((step.place, step.statement()))
    finally:
        pipelines[-1].is_closed = False
    return parts


@contextmanager
def _blaming(path: str, place: str) -> Iterator[None]:
    """Gives any error the file's last line that it passed through, or else `place`."""
    try:
        yield
    except (Exception, SystemExit) as error:
        lines = [
            each.lineno
            for each in traceback.extract_tb(error.__traceback__)
            if each.filename == path
        ]
        cause = f"{type(error).__name__}: {error}"
        if isinstance(error, SyntaxError) and error.filename == path:
            lines, cause = [error.lineno], f"SyntaxError: {error.msg}"
        place = f"{path}, line {lines[-1]}" if lines else place
        if isinstance(error, LakesweepError):
            raise type(error)(error.error_class, f"{place}: {error.message}") from error
        raise UsageError("PIPELINE_FAILED", f"{place}: {cause.rstrip('.')}.") from error
