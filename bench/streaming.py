"""How the cost of a streaming Iceberg table grows with its snapshots and equality deletes."""

import os
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io import OutputFile
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.table import Table
from pyiceberg.table.refs import SnapshotRefType
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record

from bench import servers
from bench.iceberg import CATALOG, TABLE, catalog_uri, live_files
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, race, require, untimed

NAME = f"{CATALOG}.{TABLE}"
RULE = "DELETE ROWS 30 DAYS AFTER created_at"
ROWS_EACH = 100


def snapshots(command: str, options: Options) -> Outcome:
    sizes = [options.scaled(500), 4 * options.scaled(500)]
    table = options.scratch / "events"
    create = f"CREATE TABLE '{table}' (id INT, created_at TIMESTAMP) USING ICEBERG {RULE};"
    (script := options.scratch / "script.sql").write_text(create)
    results, made = [], 0
    for size in sizes:
        with script.open("a") as text:
            text.writelines(
                f"INSERT INTO '{table}' VALUES ({n}, now());" for n in range(made, size)
            )
        untimed(lakesweep(options.scratch, "sql", "-f", script))
        script.unlink()
        untimed(lakesweep(options.scratch, "run", table))
        made, name = size, OURS if size == sizes[0] else f"{OURS} with {size:,}"
        results += race(options, {name: lambda home: measure(lakesweep(home, command, table))})
        require(name, len(list(table.glob("data/*.parquet"))), size)
    return Outcome(f"`{command}` with nothing due, after {sizes[0]:,} appends of a row.", results)


def equality_deletes(options: Options) -> Outcome:
    files = options.scaled(500)
    return Outcome(
        f"A pass over {files:,} data files, each followed by an equality delete file. "
        "Every run left the expected rows, and no delete file.",
        race(
            options,
            {
                OURS: _purging(options, files),
                f"{OURS} with {4 * files:,}": _purging(options, 4 * files),
            },
        ),
    )


def _purging(options: Options, files: int) -> Callable[[Path], Usage]:
    # Iceberg's paths are absolute, so each run's copy goes where the table was built.
    lake, original = options.scratch / "lake", options.scratch / f"original-{files}"
    _write_upserts(lake, files)
    lake.rename(original)
    env = servers.without_cloud_settings(os.environ)
    env[f"PYICEBERG_CATALOG__{CATALOG.upper()}__URI"] = catalog_uri(lake)

    def run(folder: Path) -> Usage:
        shutil.copytree(original, lake)
        usage = measure(lakesweep(folder, "run", NAME), env)
        ids = pq.read_table(live_files(lake))["id"].to_pylist()
        require(OURS, sorted(ids), list(range(files, files * ROWS_EACH)))
        shutil.rmtree(lake)
        return usage

    return run


class _DeleteManifestWriter(manifest.ManifestWriterV2):
    def content(self) -> manifest.ManifestContent:
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


def _write_upserts(lake: Path, files: int) -> None:
    """File n has the ids n, n + files and so on, and the next delete takes n. No bounds help."""
    (lake / "events/data").mkdir(parents=True)
    catalog = SqlCatalog(CATALOG, uri=catalog_uri(lake))
    catalog.create_namespace("db")
    table = catalog.create_table(TABLE, pa.schema({"id": pa.int64()}), str(lake / "events"))
    output = partial(_new_output, table)
    manifests = []
    for deletes, kind in enumerate([manifest.ManifestWriterV2, _DeleteManifestWriter]):
        with kind(table.spec(), table.schema(), output(f"m{deletes}"), 1, "deflate") as writer:
            for number in range(files):
                ids = range(number, files * ROWS_EACH, files)[: 1 if deletes else None]
                writer.existing(_write_entry(table, ids, 2 * number + deletes + 1))
        manifests.append(writer.to_manifest_file())
    listing, last = output("snap"), 2 * files
    with manifest.write_manifest_list(2, listing, 1, None, last, "deflate") as list_writer:
        list_writer.add_manifests(manifests)
    fields = {"snapshot-id": 1, "sequence-number": last, "manifest-list": listing.location}
    snapshot = Snapshot.model_validate(fields | {"summary": Summary(Operation.OVERWRITE)})
    head = SetSnapshotRefUpdate.model_validate(
        {"ref-name": "main", "type": SnapshotRefType.BRANCH, "snapshot-id": 1}
    )
    catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), head))
    catalog.close()


def _new_output(table: Table, name: str) -> OutputFile:
    return table.io.new_output(f"{table.location()}/metadata/{name}.avro")


def _write_entry(table: Table, ids: range, sequence: int) -> manifest.ManifestEntry:
    file, deletes = Path(table.location(), f"data/{sequence}.parquet"), sequence % 2 == 0
    pq.write_table(pa.table({"id": ids}, schema_to_pyarrow(table.schema())), file)
    kinds = manifest.DataFileContent
    described = manifest.DataFile.from_args(
        content=kinds.EQUALITY_DELETES if deletes else kinds.DATA,
        file_path=str(file),
        file_format=manifest.FileFormat.PARQUET,
        partition=Record(),
        record_count=len(ids),
        file_size_in_bytes=file.stat().st_size,
        equality_ids=[1] if deletes else None,
    )
    return manifest.ManifestEntry.from_args(
        status=manifest.ManifestEntryStatus.EXISTING,
        snapshot_id=1,
        sequence_number=sequence,
        file_sequence_number=sequence,
        data_file=described,
    )
