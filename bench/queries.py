"""Questions whose answer needs little of a large input."""

import json
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

from deltalake import convert_to_deltalake

from bench.events import ROWS
from bench.expiry import SORTED
from bench.measure import Usage, measure
from bench.optimize import write_table
from bench.race import OURS, Options, Outcome, lakesweep, race, require, untimed

HISTORY = "system.storage.predictive_optimization_operations_history"


def last_day_of_history(options: Options) -> Outcome:
    rows, each_day = options.scaled(1_000_000), options.scaled(4000)
    untimed(lakesweep(options.scratch, "sql", "CREATE SCHEMA any"))
    now, day = time.time_ns() // 1000, 86_400_000_000
    metrics = json.dumps({f"number_of_things_{kind}": "123456" for kind in range(10)})
    times = (now - (2 * age + 1) * day // (2 * each_day) for age in reversed(range(rows)))
    with closing(sqlite3.connect(options.scratch / "home/home.db")) as home, home:
        home.executemany(
            "INSERT INTO operations VALUES (NULL, '/lake/t' || (?1 % 1000), '', 'id', 'DELETE', "
            "hex(randomblob(16)), ?2, ?2, ?3, 0.5, '', '')",
            ((number, started, metrics) for number, started in enumerate(times)),
        )
    query = f"SELECT * FROM {HISTORY} WHERE start_time > timestamp_micros({now - day})"
    return _asking(options, f"The last day of {rows:,} steps.", ["sql", query], each_day)


def count_of_tiny_files(options: Options) -> Outcome:
    write_table(table := options.scratch / "events", files := options.scaled(5000), 50)
    query = f"SELECT 1 FROM '{table}' HAVING count(*) = {50 * files}"
    return _asking(options, f"count(*) of {files:,} files of 50 rows.", ["sql", query], 1)


def first_row(options: Options) -> Outcome:
    SORTED.write(table := options.scratch / "events", rows := options.scaled(ROWS))
    convert_to_deltalake(table)
    query = f"SELECT * FROM '{table}' LIMIT 1"
    return _asking(options, f"One of {rows:,} rows.", ["sql", query], 1)


def verify_tiny_files(options: Options) -> Outcome:
    write_table(table := options.scratch / "events", files := options.scaled(1800), 50)
    command = ["verify", str(table), "--where", "page = '/catalog/20/none'"]
    return _asking(options, f"`verify --where` on {files:,} files of 50 rows.", command, 1)


def _asking(options: Options, description: str, arguments: list[str], rows: int) -> Outcome:
    command = lakesweep(options.scratch, "--json", *arguments)
    require(OURS, len(subprocess.check_output(command).splitlines()), rows)

    def run(_: Path) -> Usage:
        return measure(command)

    return Outcome(description, race(options, {OURS: run}))
