"""Makes rows in Delta Lake and Iceberg tables expire, and removes their bytes."""

from lakesweep._commands import apply, erase, ingest, optimize, plan, run, sql, vacuum, verify
from lakesweep.errors import (
    LakesweepError,
    NotFoundError,
    PartlyDoneError,
    RefusedError,
    RetryableError,
    UsageError,
)
from lakesweep.executors import Executor, SparkExecutor

__all__ = [
    "Executor",
    "LakesweepError",
    "NotFoundError",
    "PartlyDoneError",
    "RefusedError",
    "RetryableError",
    "SparkExecutor",
    "UsageError",
    "apply",
    "erase",
    "ingest",
    "optimize",
    "plan",
    "run",
    "sql",
    "vacuum",
    "verify",
]
