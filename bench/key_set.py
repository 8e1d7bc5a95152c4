"""Deletes the rows of 100,000 listed keys from 500 files."""

from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake

from bench import checksum, delta_log, limits
from bench.events import ROWS, SEED, Policy, events
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, race, require

FILES, KEYS = 500, 100_000
COLUMN = "user_id"


def compare(options: Options) -> Outcome:
    original = options.scratch / "original"
    original.mkdir()
    random, each = np.random.default_rng(SEED), max(1, options.scaled(ROWS) // FILES)
    for index in range(FILES):
        rows = events(random, index * each, each, Policy.as_of_now())
        pq.write_table(rows, original / f"part-{index:05}.snappy.parquet")
    convert_to_deltalake(original)
    files = sorted(original.glob("*.parquet"))
    # They lie all over the column's range, so that statistics rule no file out.
    keys = ", ".join(map(str, random.choice(5_000_000, KEYS, replace=False)))
    expected = checksum.of_delta_table(original, f"{COLUMN} NOT IN (SELECT unnest([{keys}]))")

    def with_lakesweep(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        delta_log.enable_vectors(table)
        script = folder / "delete.sql"
        script.write_text(f"DELETE FROM delta.`{table}` WHERE {COLUMN} IN ({keys})")
        usage = measure(lakesweep(folder, "sql", "-f", script))
        require(OURS, checksum.of_delta_table(table), expected)
        return usage

    scan = {"reading one column": lambda _: limits.read_column(files, COLUMN)}
    return Outcome(
        f"{KEYS:,} keys, and {each * FILES:,} rows in {FILES} files. "
        f"Every run left the expected {expected.rows:,} rows, by count and checksum.",
        race(options, {OURS: with_lakesweep}, scan),
    )
