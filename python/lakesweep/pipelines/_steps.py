"""What a pipeline has asked for so far, in order."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

PACKAGE = str(Path(__file__).parents[1]) + "/"


def _callers_place() -> str:
    frame = inspect.currentframe()
    assert frame
    while frame.f_back and frame.f_code.co_filename.startswith((PACKAGE, "<string>")):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}, line {frame.f_lineno}"


@dataclass
class Step:
    # Called once the whole file has run, since a query may use what is defined below it.
    statement: Callable[[], str]
    # Of the table that it defines.
    name: str | None = None
    takes_flow: bool = False
    place: str = field(default_factory=_callers_place)


@dataclass
class Pipeline:
    steps: list[Step] = field(default_factory=list)
    # By the name of their table.
    flows: dict[str, Step] = field(default_factory=dict)
    is_file: bool = False
    is_closed: bool = False


# The notebook's, and above it that of a file which is being read.
pipelines = [Pipeline()]
