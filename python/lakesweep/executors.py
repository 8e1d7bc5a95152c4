"""Runs a plan's tasks on other machines. The caller's process plans and commits."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from lakesweep._native import StorageAccess


class Executor(Protocol):
    def map(self, tasks: list[bytes], access: StorageAccess) -> Iterable[bytes]:
        """Gives what `answer` does for the tasks, in order. Any of them may run several times."""

    def cancel(self) -> None:
        """Makes a `map` that is under way on another thread end soon."""


def answer(tasks: Iterable[bytes], access: StorageAccess) -> Iterator[bytes]:
    """Does the tasks in this process. `access` can hold credentials."""
    from lakesweep._native import Worker

    return map(Worker(access).answer, tasks)


class SparkExecutor:
    """Uses the executors of a Spark session, whose Python must have lakesweep installed."""

    def __init__(self, spark: Any, *, partitions: int | None = None) -> None:
        self._context = spark.sparkContext
        self._partitions = partitions
        self._tag = f"lakesweep-{uuid.uuid4()}"

    def map(self, tasks: list[bytes], access: StorageAccess) -> Iterable[bytes]:
        if len(tasks) == 1:
            return answer(tasks, access)
        partitions = self._partitions or 4 * self._context.defaultParallelism
        self._context.addJobTag(self._tag)
        self._context.setJobDescription(f"lakesweep: {len(tasks)} tasks")
        spread = self._context.parallelize(tasks, min(len(tasks), partitions))
        answers: list[bytes] = spread.mapPartitions(lambda some: answer(some, access)).collect()
        return answers

    def cancel(self) -> None:
        self._context.cancelJobsWithTag(self._tag)
