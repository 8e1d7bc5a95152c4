"""Deletes the expired rows of a Delta table, in the layouts that tables come in."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, convert_to_deltalake

from bench import checksum, delta_log, limits
from bench.events import ROWS
from bench.layouts import Expired, Layout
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


@dataclass(frozen=True)
class Case:
    layout: Layout
    limit: Limit = Limit.COPY
    rows: int = ROWS
    # The files are then written again by Spark, with its defaults but for the codec.
    by_spark: bool = False
    # Only lakesweep and Spark can write vectors. The others get the table without them.
    by_vector: bool = False

    @property
    def by_keys(self) -> bool:
        return self.layout.expired is Expired.FIVE_USERS


class Expiry:
    def __init__(self, case: Case, options: Options) -> None:
        self.case, self.options, self.rows = case, options, options.scaled(case.rows)
        self.original = options.scratch / "original"
        written = options.scratch / "staged" if case.by_spark else self.original
        self.policy = case.layout.write(written, self.rows)
        self.condition = self.policy.expired
        if case.by_keys:
            users = pq.read_table(written, columns=["user_id"])["user_id"].to_numpy()
            self.condition = f"user_id IN ({', '.join(map(str, users[users % 2 == 1]))})"
        if case.by_spark:
            options.spark.write_delta(written, self.original, case.layout.codec)
            shutil.rmtree(written)
        else:
            convert_to_deltalake(self.original)
        self.files = sorted(self.original.glob("*.parquet"))
        self.size = sum(file.stat().st_size for file in self.files)
        self.expected = checksum.of_delta_table(self.original, f"NOT ({self.condition})")

    def with_lakesweep(self, folder: Path) -> Usage:
        table = self._copy(folder, self.case.by_vector)
        # After deleting by vector, a pass would go on to purge.
        if self.case.by_keys or self.case.by_vector:
            command = lakesweep(folder, "sql", self._delete(table))
        else:
            untimed(lakesweep(folder, "sql", self.policy.declared_on(f"delta.`{table}`")))
            command = lakesweep(folder, "run", table)
        return self._checked(OURS, table, measure(command))

    def with_spark(self, folder: Path) -> Usage:
        table = self._copy(folder, self.case.by_vector)
        codec = f"SET spark.sql.parquet.compression.codec = {self.case.layout.codec}"
        return self._checked("spark", table, self.options.spark.measure(codec, self._delete(table)))

    def with_deltalake(self, folder: Path) -> Usage:
        table = self._copy(folder)
        command = peer("deltalake_delete.py", table, self.condition, self.case.layout.codec)
        return self._checked("deltalake", table, measure(command))

    def with_rewriter(self, name: str, folder: Path) -> Usage:
        table, output = self._copy(folder), folder / "output"
        codec = self.case.layout.codec
        usage = measure(peer(f"{name}_rewrite.py", table, self.condition, codec, output))
        require(name, checksum.of_parquet_folder(output), self.expected)
        return self._with_size(usage, sum(file.stat().st_size for file in output.iterdir()))

    def at_the_limit(self, folder: Path) -> Usage:
        self.options.warm_memory(self.size * 3 // 2)
        kept = self.expected.rows / self.rows
        match self.case.limit:
            case Limit.COPY:
                return limits.copy_kept_bytes(self.files, kept, folder)
            case Limit.RECOMPRESS:
                codec = self.case.layout.codec
                return limits.decompress_and_compress(self.files, kept, codec, folder)
            case Limit.COLUMN:
                return limits.read_column(self.files, self.policy.column)

    def _copy(self, folder: Path, with_vectors: bool = False) -> Path:
        table = linked_copy(self.original, folder / "table")
        if with_vectors:
            delta_log.enable_vectors(table)
        self.options.warm_memory(self.size * 3 // 2)
        return table

    def _delete(self, table: Path) -> str:
        return f"DELETE FROM delta.`{table}` WHERE {self.condition}"

    def _checked(self, name: str, table: Path, usage: Usage) -> Usage:
        require(name, checksum.of_delta_table(table), self.expected)
        sizes = DeltaTable(table).get_add_actions().column("size_bytes")
        return self._with_size(usage, pc.sum(sizes.to_pylist()).as_py())

    def _with_size(self, usage: Usage, size: int) -> Usage:
        return replace(usage, size_per_row=size / self.expected.rows / (self.size / self.rows))


def compare(case: Case, options: Options) -> Outcome:
    job = Expiry(case, options)
    contenders: dict[str, Callable[[Path], Usage]] = {
        OURS: job.with_lakesweep,
        "polars": partial(job.with_rewriter, "polars"),
        "duckdb": partial(job.with_rewriter, "duckdb"),
        "deltalake": job.with_deltalake,
    }
    # Elsewhere it would only make the run long.
    if case.by_spark or case.by_vector:
        contenders["spark"] = job.with_spark
    return Outcome(
        f"{job.rows:,} rows in {len(job.files)} files, {job.size / 1e6:,.0f} MB. "
        f"Every run left the expected {job.expected.rows:,} rows, by count and checksum.",
        race(options, contenders, {case.limit: job.at_the_limit}),
    )


FIRST, FIVE, RANDOM, USERS = Expired
SORTED = Layout(FIRST, row_groups=8)
CASES = {
    "first-snappy": Case(SORTED),
    "first-zstd": Case(Layout(FIRST, "zstd")),
    "first-spark-snappy": Case(Layout(FIRST), by_spark=True),
    "first-spark-zstd": Case(Layout(FIRST, "zstd"), by_spark=True),
    "five-snappy": Case(Layout(FIVE, row_groups=8)),
    "five-zstd": Case(Layout(FIVE, "zstd")),
    "five-spark-snappy": Case(Layout(USERS), by_spark=True),
    "five-spark-zstd": Case(Layout(USERS, "zstd"), by_spark=True),
    "random-snappy": Case(Layout(RANDOM, row_groups=8), Limit.RECOMPRESS),
    "random-zstd": Case(Layout(RANDOM, "zstd"), Limit.RECOMPRESS),
    "random-vector": Case(Layout(RANDOM, row_groups=8), Limit.COLUMN, by_vector=True),
    "wide": Case(Layout(FIRST, "zstd", columns=200), rows=ROWS // 10),
}
WORKLOADS: dict[str, Workload] = {name: partial(compare, case) for name, case in CASES.items()}
