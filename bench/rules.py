"""Rules on epoch milliseconds and on a text partition, and clearing a column."""

import os
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema, convert_to_deltalake

from bench import checksum, limits
from bench.events import ROWS, SEED, Policy, events
from bench.expiry import SORTED, Case, Expiry
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, peer, race, require, untimed


def _set_rule(folder: Path, table: Path, rule: str) -> None:
    untimed(lakesweep(folder, "sql", f"ALTER TABLE delta.`{table}` SET RULE r {rule}"))


def on_epochs(options: Options) -> Outcome:
    plain = Expiry(Case(SORTED), options)
    original, column = options.scratch / "epochs", plain.policy.column
    original.mkdir()
    for file in plain.files:
        rows = pq.read_table(file)
        millis = rows[column].cast(pa.int64()).to_numpy() // 1000
        group_rows = pq.read_metadata(file).row_group(0).num_rows
        rows = rows.set_column(1, column, [millis])
        pq.write_table(rows, original / file.name, group_rows, write_page_index=True)
    convert_to_deltalake(original)
    cutoff = round(plain.policy.cutoff.timestamp() * 1000)
    expected = checksum.of_delta_table(original, f"{column} >= {cutoff}")

    def with_lakesweep(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        _set_rule(folder, table, f"DELETE ROWS 30 DAYS AFTER timestamp_millis({column})")
        options.warm_memory(plain.size * 3 // 2)
        usage = measure(lakesweep(folder, "run", table))
        require(OURS, checksum.of_delta_table(table), expected)
        return usage

    return Outcome(
        f"Every run left the expected {expected.rows:,} rows, by count and checksum.",
        race(options, {OURS: with_lakesweep}, {"a plain timestamp": plain.with_lakesweep}),
    )


def on_a_text_partition(options: Options) -> Outcome:
    original, policy = options.scratch / "original", Policy.as_of_now()
    days = [f"{policy.cutoff + timedelta(day):%Y%m%d}" for day in range(-30, 30) if abs(day) > 1]
    random, each = np.random.default_rng(SEED), max(1, options.scaled(ROWS) // len(days))
    for day in days:
        (original / f"dt={day}").mkdir(parents=True)
        pq.write_table(events(random, 0, each, policy), original / f"dt={day}/part.parquet")
    partition = Schema.from_arrow(pa.schema({"dt": pa.string()}))
    convert_to_deltalake(original, partition_by=partition, partition_strategy="hive")
    cutoff = f"{policy.cutoff:%Y%m%d}"

    def checked(name: str, table: Path, usage: Usage) -> Usage:
        left = sorted(each["dt"] for each in DeltaTable(table).partitions())
        require(name, left, [day for day in days if day > cutoff])
        return usage

    def with_lakesweep(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        _set_rule(folder, table, "DELETE ROWS 30 DAYS AFTER to_date(dt, 'yyyyMMdd')")
        # A pass that opened one of these would fail.
        for file in table.glob("dt=*/*"):
            size = file.stat().st_size
            file.unlink()
            file.touch()
            os.truncate(file, size)
        return checked(OURS, table, measure(lakesweep(folder, "run", table)))

    def with_deltalake(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        usage = measure(peer("deltalake_delete.py", table, f"dt < '{cutoff}'"))
        return checked("deltalake", table, usage)

    return Outcome(
        f"{each * len(days):,} rows in {len(days)} partitions. lakesweep's files held only zeros.",
        race(options, {OURS: with_lakesweep, "deltalake": with_deltalake}),
    )


def clearing(options: Options) -> Outcome:
    job, column = Expiry(Case(SORTED), options), "user_id"
    expected = checksum.of_delta_table(job.original, replacing=f"NULL::BIGINT AS {column}")

    def timed(name: str, table: Path, command: list[str]) -> Usage:
        options.warm_memory(job.size * 3 // 2)
        usage = measure(command)
        require(name, checksum.of_delta_table(table), expected)
        return usage

    def with_lakesweep(folder: Path) -> Usage:
        table = linked_copy(job.original, folder / "table")
        _set_rule(folder, table, f"CLEAR COLUMNS ({column}) 0 DAYS AFTER {job.policy.column}")
        return timed(OURS, table, lakesweep(folder, "run", table))

    def with_deltalake(folder: Path) -> Usage:
        table = linked_copy(job.original, folder / "table")
        return timed("deltalake", table, peer("deltalake_clear.py", table, column))

    def copying(folder: Path) -> Usage:
        options.warm_memory(job.size * 3 // 2)
        return limits.copy_kept_bytes(job.files, 1, folder)

    return Outcome(
        f"One column of {expected.rows:,} rows in {job.size / 1e6:,.0f} MB. "
        "Every run left the expected rows, by count and checksum.",
        race(options, {OURS: with_lakesweep, "deltalake": with_deltalake}, {"copying": copying}),
    )
