"""A client of Unity Catalog that shares nothing with lakesweep's."""

import json
import shutil
import time
import uuid
from dataclasses import dataclass
from http.client import HTTPConnection
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow.parquet as pq
from deltalake import Schema

from harness import iceberg
from harness.engines import DuckDb

_catalogs = (f"unity_{number}" for number in count())


class Unity:
    """A new catalog on the server, with the schema `db`. lakesweep knows it as `prod`."""

    def __init__(self, port, folder):
        self.port, self.name, self.folder = port, next(_catalogs), folder
        self.settings = {"type": "unity", "uri": f"http://127.0.0.1:{port}", "warehouse": self.name}
        self.call("/catalogs", {"name": self.name, "storage_root": f"file://{folder}/managed"})
        self.call("/schemas", {"name": "db", "catalog_name": self.name})
        self.schema_route = f"/delta/v1/catalogs/{self.name}/schemas/db"

    def __getitem__(self, name):
        return ManagedTable(self, name)

    def call(self, route, body=None, method=None):
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request(
            method or ("POST" if body else "GET"),
            "/api/2.1/unity-catalog" + route,
            body and json.dumps(body),
            {"Content-Type": "application/json"},
        )
        with connection.getresponse() as response:
            text = response.read().decode()
        connection.close()
        assert response.status < 300, text
        return json.loads(text) if text.startswith("{") else text

    def register(self, name, location, form="DELTA", schema="db"):
        place = {"catalog_name": self.name, "schema_name": schema, "name": name}
        kind = {"table_type": "EXTERNAL", "data_source_format": form}
        self.call("/tables", place | kind | {"storage_location": str(location), "columns": []})

    def add_volume(self, name):
        place = {"catalog_name": self.name, "schema_name": "db", "name": name}
        created = self.call("/volumes", place | {"volume_type": "MANAGED"})
        folder = iceberg.local(created["storage_location"])
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def for_spark(self, spark):
        """Returns the name of the schema in Spark."""
        key = f"spark.sql.catalog.{self.name}"
        spark.session.conf.set(key, "io.unitycatalog.spark.UCSingleCatalog")
        settings = {"uri": self.settings["uri"], "token": "any", "deltaRestApi.enabled": "true"}
        for name, value in settings.items():
            spark.session.conf.set(f"{key}.{name}", value)
        return f"{self.name}.db"

    def create(self, *batches, name="events", properties=None):
        staged = self.call(f"{self.schema_route}/staging-tables", {"name": name})
        required, now = staged["required-protocol"], _millis()
        settings = {key: value for key, value in staged["required-properties"].items() if value}
        settings |= properties or {}
        columns = Schema.from_arrow(batches[0].schema).to_json()
        protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
        protocol |= {f"{who}Features": required[f"{who}-features"] for who in ("reader", "writer")}
        metadata = {
            "id": staged["table-id"],
            "format": {"provider": "parquet", "options": {}},
            "schemaString": columns,
            "partitionColumns": [],
            "configuration": settings,
        }
        first = iceberg.local(staged["location"]) / f"_delta_log/{0:020}.json"
        _write(first, now, {"protocol": protocol}, {"metaData": metadata})
        table = {"name": name, "location": staged["location"], "table-type": "MANAGED"}
        table |= {"columns": json.loads(columns), "protocol": required, "properties": settings}
        self.call(f"{self.schema_route}/tables", table | {"last-commit-timestamp-ms": now})
        for batch in batches:
            self[name].append(batch)
        return self[name]


@dataclass(frozen=True)
class ManagedTable:
    """Has the methods of `harness.iceberg.Table` that the tests of every catalog need."""

    unity: Unity
    name: str

    def __str__(self):
        return f"{iceberg.CATALOG}.db.{self.name}"

    @property
    def route(self):
        return f"{self.unity.schema_route}/tables/{self.name}"

    def load(self):
        return self.unity.call(self.route)

    @property
    def path(self):
        return iceberg.local(self.load()["metadata"]["location"])

    def commits(self):
        """The file of each ratified version that is still there."""
        loaded, log = self.load(), self.path / "_delta_log"
        files = {n: log / f"{n:020}.json" for n in range(loaded["latest-table-version"] + 1)}
        for commit in loaded.get("commits") or []:
            files[commit["version"]] = log / "_staged_commits" / commit["file-name"]
        return files

    def append(self, data):
        """Ratifies a commit, and leaves it unpublished."""
        file = self.path / f"{uuid.uuid4()}.parquet"
        pq.write_table(data, file)
        add = {"path": file.name, "partitionValues": {}, "size": file.stat().st_size}
        add |= {"modificationTime": _millis(), "dataChange": True}
        add["stats"] = json.dumps({"numRecords": data.num_rows})
        version, last = max(self.commits().items())
        before = json.loads(last.read_text().splitlines()[0])["commitInfo"]["inCommitTimestamp"]
        now = max(_millis(), before + 1)
        staged = self.path / f"_delta_log/_staged_commits/{version + 1:020}.{uuid.uuid4()}.json"
        _write(staged, now, {"add": add})
        commit = {"version": version + 1, "timestamp": now, "file-name": staged.name}
        commit |= {"file-size": staged.stat().st_size, "file-modification-timestamp": now}
        same = {"type": "assert-table-uuid", "uuid": self.load()["metadata"]["table-uuid"]}
        updates = [{"action": "add-commit", "commit": commit}]
        self.unity.call(self.route, {"requirements": [same], "updates": updates})

    def ids(self):
        """As DuckDB reads a copy that has the ratified commits, and no catalog."""
        with TemporaryDirectory() as scratch:
            copy = Path(scratch) / "copy"
            shutil.copytree(self.path, copy, ignore=shutil.ignore_patterns("_delta_log"))
            (copy / "_delta_log").mkdir()
            for version, file in self.commits().items():
                actions = [json.loads(line) for line in file.read_text().splitlines()]
                for protocol in (action["protocol"] for action in actions if "protocol" in action):
                    protocol["readerFeatures"].remove("catalogManaged")
                    protocol["writerFeatures"].remove("catalogManaged")
                lines = "\n".join(map(json.dumps, actions))
                (copy / f"_delta_log/{version:020}.json").write_text(lines)
            return DuckDb().ids(copy)


def _write(file, millis, *actions):
    info = {"timestamp": millis, "inCommitTimestamp": millis, "txnId": str(uuid.uuid4())}
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(each) + "\n" for each in [{"commitInfo": info}, *actions]))


def _millis():
    return int(time.time() * 1000)
