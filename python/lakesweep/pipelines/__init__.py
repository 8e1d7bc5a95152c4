"""Streaming tables as decorated functions: `from lakesweep import pipelines as dp`."""

from lakesweep.pipelines._frames import spark
from lakesweep.pipelines._tables import publish, table

__all__ = ["publish", "spark", "table"]
