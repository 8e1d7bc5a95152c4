"""Iceberg catalogs and tables, as pyiceberg and the storage see them."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import fastavro
from pyiceberg.catalog import load_catalog
from pyiceberg.table import StaticTable

from bench import servers
from harness import canary, storage
from harness.engines import rows_of
from harness.tables import events

CATALOG = "prod"
RETENTION = "iceberg.deletedFileRetentionDuration"
NO_RETENTION = {RETENTION: "interval 0 hours"}
MERGE_ON_READ = {"write.delete.mode": "merge-on-read"}
SCHEMA = events([1]).schema


def variables(settings, program="PYICEBERG"):
    """The environment that defines the catalog for pyiceberg, or for lakesweep alone."""
    prefix = f"{program}_CATALOG__{CATALOG}__"
    return {
        (prefix + key.replace(".", "__").replace("-", "_")).upper(): value
        for key, value in settings.items()
    }


def s3_settings(port):
    return {
        "s3.endpoint": f"http://127.0.0.1:{port}",
        "s3.access-key-id": servers.ACCESS_KEY,
        "s3.secret-access-key": servers.SECRET_KEY,
        "s3.region": servers.REGION,
    }


def read_path(folder):
    """A Hadoop-style table, found by its version hint."""
    version = (folder / "metadata/version-hint.text").read_text().strip()
    return StaticTable.from_metadata(str(folder / f"metadata/v{version}.metadata.json"))


def ids_of(table, snapshot=None):
    return sorted(table.scan(snapshot_id=snapshot).to_arrow()["id"].to_pylist())


def local(uri):
    return Path(uri.removeprefix("file:"))


class Lake:
    """A catalog with one namespace, whose tables lie in `bucket`."""

    def __init__(self, settings, bucket, namespace="db"):
        self.settings, self.bucket, self.namespace = settings, bucket, namespace
        self.catalog = load_catalog(CATALOG, **settings)
        self.catalog.create_namespace(namespace)

    def __getitem__(self, name):
        return Table(self, name)

    def create(self, *batches, name="events", schema=None, spec=(), properties=None, **options):
        """A table with a snapshot for each batch. `spec` pairs columns with transforms."""
        schema = schema or (batches[0].schema if batches else SCHEMA)
        created = self.catalog.create_table(
            (self.namespace, name), schema, properties=dict(properties or {}), **options
        )
        if spec:
            with created.update_spec() as update:
                for column, transform in spec:
                    update.add_field(column, transform)
        for batch in batches:
            created.append(batch)
        return self[name]


@dataclass(frozen=True)
class Table:
    """Its string is its name for lakesweep. Every call sees the table as it is now."""

    lake: Lake
    name: str

    def __str__(self):
        return f"{CATALOG}.{self.lake.namespace}.{self.name}"

    def load(self):
        return self.lake.catalog.load_table((self.lake.namespace, self.name))

    def rows(self):
        return rows_of(self.load().scan().to_arrow())

    def ids(self, snapshot=None):
        return ids_of(self.load(), snapshot)

    def head(self):
        return self.load().metadata.current_snapshot_id

    def snapshots(self):
        return {snapshot.snapshot_id for snapshot in self.load().snapshots()}

    def append(self, data, **options):
        self.load().append(data, **options)
        return self.head()

    def delete(self, where):
        self.load().delete(where)
        return self.head()

    def tag(self, snapshot, name, **options):
        self.load().manage_snapshots().create_tag(snapshot, name, **options).commit()

    def live_files(self):
        """The data and delete files of the current snapshot."""
        table = self.load()
        return {
            entry.data_file.file_path
            for manifest in table.current_snapshot().manifests(table.io)
            for entry in manifest.fetch_manifest_entry(table.io)
        }

    def folder(self):
        location = self.load().location().removeprefix("file://")
        return self.lake.bucket / location.removeprefix(f"{self.lake.bucket.uri}/")

    def stored_files(self):
        """The Parquet files in storage, named as `live_files` names them."""
        location = self.load().location()
        keys = self.folder().keys()
        return {f"{location}/{key}" for key in keys if key.endswith(".parquet")}

    def canaries(self):
        """The objects whose name or decoded content holds a canary."""
        with TemporaryDirectory() as scratch:
            copy = self.folder().download(Path(scratch) / "copy")
            return set(map(str, canary.holders(copy)))

    # The rest is for tables on local disk.

    @property
    def path(self):
        return local(self.load().location())

    def edit(self, change):
        """Changes the current metadata file in place."""
        file = local(self.load().metadata_location)
        metadata = json.loads(file.read_text())
        change(metadata)
        file.write_text(json.dumps(metadata))
        file.with_name(f".{file.name}.crc").unlink(missing_ok=True)

    def edit_entries(self, change):
        """Changes each `data_file` of the current snapshot's manifests in place."""

        def rewrite(file, change):
            reader = fastavro.reader(io.BytesIO(file.read_bytes()))
            records = list(reader)
            for record in records:
                change(record)
            header = {k: v for k, v in reader.metadata.items() if not k.startswith("avro.")}
            with file.open("wb") as stream:
                fastavro.writer(stream, reader.writer_schema, records, metadata=header)
            return file.stat().st_size

        def change_manifest(manifest):
            file = local(manifest["manifest_path"])
            manifest["manifest_length"] = rewrite(file, lambda entry: change(entry["data_file"]))

        rewrite(local(self.load().current_snapshot().manifest_list), change_manifest)

    def backdate(self, age):
        """Moves all that has happened to the table, but not its rows, `age` into the past."""
        millis = int(age.total_seconds() * 1000)

        def shift(metadata):
            metadata["last-updated-ms"] -= millis
            for kind in ("snapshots", "snapshot-log", "metadata-log"):
                for entry in metadata.get(kind, []):
                    entry["timestamp-ms"] -= millis

        self.edit(shift)
        for file in storage.objects(self.path):
            storage.backdate_file(file, age)


def set_policy(lakesweep, table, days=30, column="created_at", **options):
    return lakesweep.sql(f"ALTER TABLE {table} DELETE ROWS {days} DAYS AFTER {column}", **options)


def expire(lakesweep, table, days=30, column="created_at", **options):
    """Sets a policy and makes one pass."""
    set_policy(lakesweep, table, days, column, **options)
    return lakesweep.run(table, **options)
