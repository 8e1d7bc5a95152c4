"""Runs a plan's tasks on other machines. The caller's process plans and commits."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any, Protocol

from lakesweep._process import Process

# The settings, and the credentials that catalogs gave for folders.
StorageAccess = tuple[dict[str, str], dict[str, dict[str, str]]]


class Executor(Protocol):
    def map(self, tasks: list[bytes], access: StorageAccess) -> Iterable[bytes]:
        """Gives what `answer` does for the tasks, in order. Any of them may run several times."""

    def cancel(self) -> None:
        """Makes a `map` that is under way on another thread end soon."""


def answer(tasks: Iterable[bytes], access: StorageAccess) -> Iterator[bytes]:
    """Does the tasks on this machine. `access` can hold credentials."""
    with closing(Process()) as worker:
        worker.send({"kind": "worker", "settings": access[0], "grants": access[1]})
        for task in tasks:
            worker.send({}, [task])
            yield worker.receive()[1][0]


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
