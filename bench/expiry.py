"""Deletes the expired rows of a Delta table, in the layouts that tables come in."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from pathlib import Path

from deltalake import convert_to_deltalake

from bench import checksum, delta_log, limits
from bench.events import ROWS, Layout, Order
from bench.measure import Usage, measure
from bench.race import (
    OURS,
    Options,
    Outcome,
    Workload,
    lakesweep,
    linked_copy,
    peer,
    race,
    require,
    untimed,
)


class Limit(StrEnum):
    COPY = "copying the kept bytes"
    RECOMPRESS = "decompress and compress"
    COLUMN = "reading one column"
    ROW_GROUP = "one row group"


@dataclass(frozen=True)
class Case:
    layout: Layout
    limit: Limit
    # Only lakesweep and Spark can write these features. The others get the table without them.
    enable: Callable[[Path], None] | None = None


class Expiry:
    def __init__(self, case: Case, options: Options) -> None:
        self.case, self.options = case, options
        self.original = options.scratch / "original"
        self.policy = case.layout.write(self.original, options.scaled(ROWS))
        convert_to_deltalake(self.original)
        self.files = sorted(self.original.glob("*.parquet"))
        self.size = sum(file.stat().st_size for file in self.files)
        self.expected = checksum.of_delta_table(self.original, f"NOT ({self.policy.expired})")

    def with_lakesweep(self, folder: Path) -> Usage:
        table = self._copy(folder, self.case.enable)
        # A pass would go on to purge what it has marked.
        if self.case.enable is delta_log.enable_vectors:
            command = lakesweep(folder, "sql", self._delete(table))
        else:
            untimed(lakesweep(folder, "sql", self.policy.declared_on(f"delta.`{table}`")))
            command = lakesweep(folder, "run", table)
        return self._checked(OURS, table, measure(command))

    def with_spark(self, folder: Path) -> Usage:
        table = self._copy(folder, self.case.enable)
        return self._checked("spark", table, self.options.spark.measure(self._delete(table)))

    def with_deltalake(self, folder: Path) -> Usage:
        table = self._copy(folder)
        usage = measure(peer("deltalake_delete.py", table, *self.policy.arguments))
        return self._checked("deltalake", table, usage)

    def with_duckdb(self, folder: Path) -> Usage:
        table = self._copy(folder)
        usage = measure(peer("duckdb_rewrite.py", table, *self.policy.arguments, folder / "output"))
        require("duckdb", checksum.of_parquet_folder(folder / "output"), self.expected)
        return usage

    def at_the_limit(self, folder: Path) -> Usage:
        self.options.warm_memory(self.size * 3 // 2)
        kept = 1 - self.case.layout.expired_fraction
        match self.case.limit:
            case Limit.COPY:
                return limits.copy_kept_bytes(self.files, kept, folder)
            case Limit.RECOMPRESS:
                return limits.decompress_and_compress(self.files, kept, folder)
            case Limit.COLUMN:
                return limits.read_column(self.files, self.policy.column)
            case Limit.ROW_GROUP:
                return limits.rewrite_row_group(self.files[0], folder)

    def _copy(self, folder: Path, enable: Callable[[Path], None] | None = None) -> Path:
        table = linked_copy(self.original, folder / "table")
        if enable:
            enable(table)
        self.options.warm_memory(self.size * 3 // 2)
        return table

    def _delete(self, table: Path) -> str:
        return f"DELETE FROM delta.`{table}` WHERE {self.policy.expired}"

    def _checked(self, name: str, table: Path, usage: Usage) -> Usage:
        require(name, checksum.of_delta_table(table), self.expected)
        return usage


def compare(case: Case, options: Options) -> Outcome:
    job = Expiry(case, options)
    contenders = {
        OURS: job.with_lakesweep,
        "duckdb": job.with_duckdb,
        "deltalake": job.with_deltalake,
        "spark": job.with_spark,
    }
    return Outcome(
        f"{options.scaled(ROWS):,} rows in {len(job.files)} files, {job.size / 1e6:,.0f} MB. "
        f"Every run left the expected {job.expected.rows:,} rows, by count and checksum.",
        race(options, contenders, {case.limit: job.at_the_limit}),
    )


SORTED = Layout(Order.WITHIN_FILES, row_groups=8, expired_fraction=0.26)
SCATTERED = Layout(Order.NONE, row_groups=8, expired_fraction=0.01)
CASES = {
    "eight-row-groups": Case(SORTED, Limit.COPY),
    "one-row-group": Case(Layout(Order.WITHIN_FILES, 1, 0.26), Limit.RECOMPRESS),
    "row-tracking": Case(SORTED, Limit.COPY, delta_log.enable_row_tracking),
    "random-rewrite": Case(SCATTERED, Limit.RECOMPRESS),
    "random-vector": Case(SCATTERED, Limit.COLUMN, delta_log.enable_vectors),
    "time-ordered": Case(Layout(Order.ACROSS_FILES, 8, 0.26), Limit.ROW_GROUP),
}
WORKLOADS: dict[str, Workload] = {name: partial(compare, case) for name, case in CASES.items()}
