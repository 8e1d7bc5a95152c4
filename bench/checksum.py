"""Sums up a set of rows, whatever their order, so that results can be compared."""

from dataclasses import dataclass
from pathlib import Path

import duckdb
import duckdb_extension_delta


@dataclass(frozen=True)
class Checksum:
    rows: int
    hash_sum: int


def of_delta_table(table: Path, where: str = "true", replacing: str = "") -> Checksum:
    """`replacing` gives a column other values, as in `0 AS id`."""
    scan = f"(SELECT * REPLACE ({replacing}) FROM delta_scan(?))" if replacing else "delta_scan(?)"
    return _checksum(scan, str(table), where)


def of_parquet_folder(folder: Path) -> Checksum:
    return _checksum("read_parquet(?)", f"{folder}/*.parquet", "true")


def of_parquet_files(files: list[str], where: str = "true") -> Checksum:
    return _checksum("read_parquet(?)", files, where)


def _checksum(scan: str, source: str | list[str], where: str) -> Checksum:
    extensions = Path(duckdb_extension_delta.__file__).parent / "extensions"
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        connection.load_extension(str(extensions / f"v{duckdb.__version__}/delta.duckdb_extension"))
        connection.execute("SET TimeZone = 'UTC'")
        query = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM {scan} WHERE {where}"
        [(rows, hash_sum)] = connection.execute(query, [source]).fetchall()
    return Checksum(rows, hash_sum)
