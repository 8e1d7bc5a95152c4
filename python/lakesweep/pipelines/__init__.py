"""Streaming tables as decorated functions: `from lakesweep import pipelines as dp`."""

from typing import NoReturn

from lakesweep.pipelines._files import publish
from lakesweep.pipelines._frames import spark
from lakesweep.pipelines._tables import append_flow, create_streaming_table, table

__all__ = ["append_flow", "create_streaming_table", "publish", "spark", "table"]


def __getattr__(name: str) -> NoReturn:
    raise AttributeError(f"lakesweep's pipelines have no {name}, only {', '.join(__all__)}.")
