"""The workload `first-snappy` as an Iceberg table."""

import os
import shutil
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from bench import checksum, servers
from bench.events import ROWS, Policy
from bench.expiry import SORTED
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, peer, race, require, untimed

CATALOG, TABLE = "bench", "db.events"


def compare(options: Options) -> Outcome:
    # Iceberg's paths are absolute, so each run's copy goes where the table was built.
    lake, original = options.scratch / "lake", options.scratch / "original"
    policy = _build(lake, options.scaled(ROWS))
    files = live_files(lake)
    size = sum(Path(file).stat().st_size for file in files)
    expected = checksum.of_parquet_files(files, f"NOT ({policy.expired})")
    lake.rename(original)
    env = servers.without_cloud_settings(os.environ)
    env[f"PYICEBERG_CATALOG__{CATALOG.upper()}__URI"] = catalog_uri(lake)

    def run(name: str, folder: Path) -> Usage:
        shutil.copytree(original, lake)
        command = peer("pyiceberg_delete.py", catalog_uri(lake), TABLE, *policy.arguments)
        if name == OURS:
            untimed(lakesweep(folder, "sql", policy.declared_on(f"{CATALOG}.{TABLE}")), env)
            command = lakesweep(folder, "run", f"{CATALOG}.{TABLE}")
        if name == "polars":
            data = lake / "events/data"
            command = peer("polars_rewrite.py", data, policy.expired, "snappy", folder)
        options.warm_memory(size * 3 // 2)
        usage = measure(command, env)
        left = [str(folder / "rows.parquet")] if name == "polars" else live_files(lake)
        require(name, checksum.of_parquet_files(left), expected)
        shutil.rmtree(lake)
        return usage

    return Outcome(
        f"{options.scaled(ROWS):,} rows in {len(files)} files, {size / 1e6:,.0f} MB. "
        f"Every run left the expected {expected.rows:,} rows, by count and checksum.",
        race(options, {name: partial(run, name) for name in (OURS, "polars", "pyiceberg")}),
    )


def catalog_uri(lake: Path) -> str:
    return f"sqlite:///{lake}/catalog.db"


def _build(lake: Path, rows: int) -> Policy:
    data = lake / "events/data"
    policy = SORTED.write(data, rows, field_ids=True)
    files = sorted(map(str, data.iterdir()))
    catalog = SqlCatalog(CATALOG, uri=catalog_uri(lake))
    catalog.create_namespace("db")
    # Both contenders then write what they read.
    properties = {"write.parquet.compression-codec": "snappy"}
    table = catalog.create_table(
        TABLE, pq.read_schema(files[0]), str(data.parent), properties=properties
    )
    table.add_files(files)
    catalog.close()
    return policy


def live_files(lake: Path) -> list[str]:
    catalog = SqlCatalog(CATALOG, uri=catalog_uri(lake))
    tasks = list(catalog.load_table(TABLE).scan().plan_files())
    catalog.close()
    require("a run", [file for task in tasks for file in task.delete_files], [])
    return [task.file.file_path.removeprefix("file://") for task in tasks]
