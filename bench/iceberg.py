"""Times expiry on the eight-row-group workload as an Iceberg table, beside pyiceberg's delete."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from bench import checksum, servers
from bench.contenders import PEERS, lakesweep_command
from bench.measure import measure, warm_memory
from bench.report import Result, markdown_table
from bench.workloads import WORKLOADS, Policy

NAME = "iceberg"
CONTENDERS = ("lakesweep", "pyiceberg")
CATALOG, TABLE = "bench", "db.events"
WORKLOAD = WORKLOADS[0]


def compare(contenders: list[str], scratch: Path, *, rows: int, repeat: int, warm: bool) -> str:
    # Iceberg's paths are absolute, so each run's copy goes where the table was built.
    lake, original = scratch / "lake", scratch / "original"
    policy = _build(lake, rows)
    files = _live_files(lake)
    megabytes = sum(Path(file).stat().st_size for file in files) / 1e6
    expected = checksum.of_parquet_files(
        files, f"{policy.column} >= TIMESTAMPTZ '{policy.cutoff.isoformat()}'"
    )
    lake.rename(original)
    env = servers.without_cloud_settings(os.environ)
    env[f"PYICEBERG_CATALOG__{CATALOG.upper()}__URI"] = _uri(lake)

    results = [Result(name, name != "lakesweep", []) for name in contenders]
    for _ in range(repeat):
        for result in results:
            shutil.copytree(original, lake)
            command = _prepare(result.contender, lake, policy, env)
            if warm:
                warm_memory(scratch, round(megabytes * 2))
            usage = measure(command, env)
            if (left := checksum.of_parquet_files(_live_files(lake))) != expected:
                sys.exit(f"error: {result.contender} left {left}, not {expected}")
            shutil.rmtree(lake)
            result.runs.append(usage)
            print(f"{NAME}: {result.contender} {usage.wall_seconds:.2f} s", file=sys.stderr)

    return (
        f"### {NAME}\n\n"
        f"{rows:,} rows in {len(files)} files, {megabytes:.0f} MB. "
        f"Every run left the expected {expected.rows:,} rows, by count and checksum.\n\n"
        f"{markdown_table(results)}"
    )


def _uri(lake: Path) -> str:
    return f"sqlite:///{lake}/catalog.db"


def _build(lake: Path, rows: int) -> Policy:
    data = lake / "events/data"
    data.parent.mkdir(parents=True)
    policy = WORKLOAD.write_files(data, rows, field_ids=True)
    files = sorted(map(str, data.iterdir()))
    catalog = SqlCatalog(CATALOG, uri=_uri(lake))
    catalog.create_namespace("db")
    # Both contenders then write what they read.
    properties = {"write.parquet.compression-codec": "snappy"}
    table = catalog.create_table(
        TABLE, pq.read_schema(files[0]), str(data.parent), properties=properties
    )
    table.add_files(files)
    catalog.close()
    return policy


def _prepare(contender: str, lake: Path, policy: Policy, env: dict[str, str]) -> list[str]:
    if contender == "pyiceberg":
        arguments = [_uri(lake), TABLE, policy.column, policy.cutoff.isoformat()]
        return [sys.executable, str(PEERS / "pyiceberg_delete.py"), *arguments]
    lakesweep, name = lakesweep_command(lake / "home"), f"{CATALOG}.{TABLE}"
    alter = f"ALTER TABLE {name} DELETE ROWS {policy.days} DAYS AFTER {policy.column}"
    subprocess.run([*lakesweep, "sql", alter], env=env, stdout=subprocess.DEVNULL, check=True)
    return [*lakesweep, "run", name]


def _live_files(lake: Path) -> list[str]:
    catalog = SqlCatalog(CATALOG, uri=_uri(lake))
    tasks = list(catalog.load_table(TABLE).scan().plan_files())
    catalog.close()
    if any(task.delete_files for task in tasks):
        sys.exit("error: rows were only marked as deleted")
    return [task.file.file_path.removeprefix("file://") for task in tasks]
