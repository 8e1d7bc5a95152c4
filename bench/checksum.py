"""Sums up a set of rows, whatever their order, so that results can be compared."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder


@dataclass(frozen=True)
class Checksum:
    rows: int
    hash_sum: int


def of_delta_table(table: Path, where: str = "true", replacing: str = "") -> Checksum:
    """`replacing` gives a column other values, as in `0 AS id`."""
    opened = DeltaTable(table)
    if "delta.enableDeletionVectors" not in opened.metadata().configuration:
        return of_parquet_files(opened.file_uris(), where, replacing)
    rows = QueryBuilder().register("t", opened).execute("SELECT * FROM t")
    with duckdb.connect() as connection:
        return _checksum(
            connection.from_arrow(pa.RecordBatchReader.from_stream(rows)), where, replacing
        )


def of_parquet_folder(folder: Path) -> Checksum:
    return of_parquet_files([str(file) for file in folder.glob("*.parquet")])


def of_parquet_files(files: list[str], where: str = "true", replacing: str = "") -> Checksum:
    with duckdb.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        return _checksum(connection.read_parquet(files, union_by_name=True), where, replacing)


def _checksum(rows: duckdb.DuckDBPyRelation, where: str, replacing: str) -> Checksum:
    # Engines write one time as INT96, with a zone, or in nanoseconds.
    replaced = ", ".join(filter(None, [replacing, "epoch_us(created_at) AS created_at"]))
    if rows["created_at"].types == ["BIGINT"]:
        replaced = replacing or "created_at AS created_at"
    kept = rows.filter(where).project(f"* REPLACE ({replaced})")
    [(count, hash_sum)] = kept.aggregate("count(*), sum(hash(*COLUMNS(*)))").fetchall()
    return Checksum(count, hash_sum)
