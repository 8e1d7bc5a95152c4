"""Times the loading of a landing folder, and a run that finds one new file among many."""

import itertools
import json
import shutil
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import checksum
from bench.events import SEED, Policy, events
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, peer, race, require, untimed

CSV_FILES, CSV_BYTES = 20, 1_000_000_000
JSON_FILES, ROWS_PER_JSON_FILE = 20_000, 20
KNOWN_FILES, FILES_PER_FOLDER = 200_000, 1000

COLUMNS = (
    "event_id BIGINT, created_at TIMESTAMP, user_id BIGINT, event_type STRING, country STRING, "
    "device STRING, page STRING, session_id INT, scroll_px INT, duration_ms INT, amount DOUBLE"
)
POLICY = Policy("created_at", 30, datetime(2030, 1, 1, tzinfo=UTC))


def _csv_files(source: Path, expected: Path, scale: float) -> None:
    random = np.random.default_rng(SEED)
    sample = pa.BufferOutputStream()
    pyarrow.csv.write_csv(events(random, 5_000_000, 10_000, POLICY), sample)
    rows = max(1, round(CSV_BYTES * scale / CSV_FILES / sample.tell() * 10_000))
    for index in range(CSV_FILES):
        data = events(random, index * rows, rows, POLICY)
        pyarrow.csv.write_csv(data, source / f"{index:05}.csv")
        pq.write_table(data, expected / f"{index:05}.parquet")


def _json_files(source: Path, expected: Path, scale: float) -> None:
    rows = max(1, round(JSON_FILES * scale)) * ROWS_PER_JSON_FILE
    data = events(np.random.default_rng(SEED), 0, rows, POLICY)
    pq.write_table(data, expected / "all.parquet")
    for index, batch in enumerate(data.to_batches(ROWS_PER_JSON_FILE)):
        lines = (json.dumps(row, default=datetime.isoformat) + "\n" for row in batch.to_pylist())
        (source / f"{index:05}.json").write_text("".join(lines))


def _ingest(source: Path, folder: Path, columns: str) -> list[str]:
    return lakesweep(
        folder,
        *("ingest", source, folder / "table", "--checkpoint", folder / "checkpoint"),
        # FAILFAST leaves out the column of rescued data, so that the tables can be compared.
        *("--option", f"schema={columns}", "--option", "mode=FAILFAST"),
    )


def _compare_loads(
    kind: str, write: Callable[[Path, Path, float], None], options: Options
) -> Outcome:
    source, original = options.scratch / "landing", options.scratch / "original"
    source.mkdir()
    original.mkdir()
    write(source, original, options.scale)
    expected = checksum.of_parquet_folder(original)
    shutil.rmtree(original)
    sizes = [file.stat().st_size for file in source.iterdir()]

    def run(name: str, folder: Path) -> Usage:
        options.warm_memory(sum(sizes))
        theirs = peer("deltalake_ingest.py", kind, source, folder / "table")
        usage = measure(_ingest(source, folder, COLUMNS) if name == OURS else theirs)
        require(name, checksum.of_delta_table(folder / "table"), expected)
        return usage

    return Outcome(
        f"{len(sizes):,} files, {sum(sizes) / 1e6:,.0f} MB. "
        f"Every run loaded the expected {expected.rows:,} rows, by count and checksum.",
        race(options, {name: partial(run, name) for name in (OURS, "deltalake")}),
    )


of_csv = partial(_compare_loads, "csv", _csv_files)
of_json = partial(_compare_loads, "json", _json_files)


def of_one_new_file(options: Options) -> Outcome:
    scratch, known = options.scratch, options.scaled(KNOWN_FILES)
    source, numbers = scratch / "landing", itertools.count()

    def land() -> int:
        number = next(numbers)
        folder = source / f"{number // FILES_PER_FOLDER:03}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number:06}.json").write_text(json.dumps({"id": number}))
        return number

    for _ in range(known):
        land()
    command = _ingest(source, scratch, "id BIGINT")
    # The second run gives the files their commit times, as in a stream that has long been running.
    for _ in range(2):
        untimed(command)

    def with_lakesweep(folder: Path) -> Usage:
        pq.write_table(pa.table({"id": np.arange(land() + 1)}), folder / "expected.parquet")
        usage = measure(command)
        expected = checksum.of_parquet_folder(folder)
        require(OURS, checksum.of_delta_table(scratch / "table"), expected)
        return usage

    find = ["/usr/bin/env", "find", str(source), "-fprintf", "/dev/null", r"%p %s %T@\n"]
    return Outcome(
        f"One new file among {known:,} known ones. Every run added exactly its row.",
        race(options, {OURS: with_lakesweep}, {"find": lambda _: measure(find)}),
    )
