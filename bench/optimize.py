"""OPTIMIZE of a Delta table's small files."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from deltalake import DeltaTable, convert_to_deltalake

from bench import checksum
from bench.events import SEED, Policy, events
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, peer, race, require


def write_table(table: Path, files: int, rows_each: int) -> None:
    random, policy = np.random.default_rng(SEED), Policy.as_of_now()
    table.mkdir()
    for number in range(files):
        data = events(random, number * rows_each, rows_each, policy, expired_fraction=0)
        pq.write_table(data, table / f"part-{number:05}.parquet")
    convert_to_deltalake(table)


def compare(files: int, rows_each: int, options: Options) -> Outcome:
    original, files = options.scratch / "original", options.scaled(files)
    write_table(original, files, rows_each)
    size = sum(file.stat().st_size for file in original.glob("*.parquet"))
    expected = checksum.of_delta_table(original)

    def run(name: str, folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        statement = f"OPTIMIZE delta.`{table}`"
        options.warm_memory(size * 3 // 2)
        if name == "spark":
            usage = options.spark.measure(statement)
        elif name == "deltalake":
            usage = measure(peer("deltalake_compact.py", table))
        else:
            usage = measure(lakesweep(folder, "sql", statement))
        require(name, checksum.of_delta_table(table), expected)
        require(name, len(DeltaTable(table).file_uris()), min(files, 1 + (size >> 28)))
        return usage

    return Outcome(
        f"{files:,} files of {rows_each:,} rows, {size / 1e6:,.0f} MB. "
        "Every run left the same rows, by count and checksum, in as many files.",
        race(options, {name: partial(run, name) for name in (OURS, "deltalake", "spark")}),
    )
