"""Times the loading of a landing folder, and a run that finds one new file among many."""

import json
import shutil
import subprocess
import sys
import tempfile
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from bench import checksum
from bench.contenders import PEERS, lakesweep_command
from bench.measure import measure, warm_memory
from bench.report import Result, markdown_table
from bench.workloads import SEED, Policy, events

CSV, JSON, ONE_NEW = NAMES = ("ingest-csv", "ingest-json", "ingest-one-new")
CONTENDERS = ["lakesweep", "deltalake"]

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
    return [
        *lakesweep_command(folder / "home"),
        *("ingest", str(source), str(folder / "table"), "--checkpoint", str(folder / "checkpoint")),
        # FAILFAST leaves out the column of rescued data, so that the tables can be compared.
        *("--option", f"schema={columns}", "--option", "mode=FAILFAST"),
    ]


def _require_rows(name: str, table: Path, expected: checksum.Checksum) -> None:
    if (left := checksum.of_delta_table(table)) != expected:
        sys.exit(f"error: {name} left {left}, not {expected}")


def compare_loads(
    name: str, contenders: list[str], scratch: Path, *, scale: float, repeat: int, warm: bool
) -> str:
    source, original = scratch / "landing", scratch / "original"
    source.mkdir()
    original.mkdir()
    build = _csv_files if name == CSV else _json_files
    build(source, original, scale)
    expected = checksum.of_parquet_folder(original)
    shutil.rmtree(original)
    sizes = [file.stat().st_size for file in source.iterdir()]
    megabytes = round(sum(sizes) / 1e6)
    peer = [sys.executable, str(PEERS / "deltalake_ingest.py"), name.removeprefix("ingest-")]

    results = [Result(each, each != "lakesweep", []) for each in contenders]
    for _ in range(repeat):
        for result in results:
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                table = Path(folder) / "table"
                if warm:
                    warm_memory(scratch, megabytes)
                usage = measure(
                    [*peer, str(source), str(table)]
                    if result.is_peer
                    else _ingest(source, Path(folder), COLUMNS)
                )
                _require_rows(result.contender, table, expected)
            result.runs.append(usage)
            print(f"{name}: {result.contender} {usage.wall_seconds:.2f} s", file=sys.stderr)

    return (
        f"### {name}\n\n{len(sizes):,} files, {megabytes:,} MB. "
        f"Every run loaded the expected {expected.rows:,} rows, by count and checksum.\n\n"
        f"{markdown_table(results)}"
    )


def compare_with_listing(scratch: Path, *, scale: float, repeat: int) -> str:
    source = scratch / "landing"
    known = max(1, round(KNOWN_FILES * scale))

    def land(number: int) -> None:
        folder = source / f"{number // FILES_PER_FOLDER:03}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number:06}.json").write_text(json.dumps({"id": number}))

    for number in range(known):
        land(number)
    command = _ingest(source, scratch, "id BIGINT")
    # The second run gives the files their commit times, as in a stream that has long been running.
    for _ in range(2):
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

    find = shutil.which("find") or sys.exit("error: this workload needs GNU find")
    listing = [find, str(source), "-type", "f", "-fprintf", "/dev/null", r"%p %s %T@\n"]
    ours, bare = Result("lakesweep", False, []), Result("find", True, [])
    for number in range(known, known + repeat):
        land(number)
        ours.runs.append(measure(command))
        bare.runs.append(measure(listing))
        pq.write_table(pa.table({"id": np.arange(number + 1)}), scratch / "expected.parquet")
        _require_rows("lakesweep", scratch / "table", checksum.of_parquet_folder(scratch))

    return (
        f"### {ONE_NEW}\n\nOne new file among {known:,} known ones. "
        f"Every run added exactly its row.\n\n{markdown_table([ours, bare])}"
    )
