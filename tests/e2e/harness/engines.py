"""The engines that judge. All answer in the same form, so that answers can be compared."""

import math
from abc import ABC, abstractmethod
from pathlib import Path
from uuid import uuid4

import duckdb
import duckdb_extension_delta
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake


def rows_of(data):
    """An Arrow table as dicts in the order of `id`, with a NaN that equals itself."""
    return sorted(map(_comparable, data.to_pylist()), key=lambda row: row["id"])


def _comparable(value):
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_comparable(item) for item in value]
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def connect_duckdb():
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    extensions = Path(duckdb_extension_delta.__file__).parent / "extensions"
    connection.load_extension(str(extensions / f"v{duckdb.__version__}/delta.duckdb_extension"))
    connection.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false")
    return connection


class Reader(ABC):
    @abstractmethod
    def query(self, table, sql, version=None):
        """Answers `sql`, in which the table is named `t`, with an Arrow table."""

    def rows(self, table, version=None):
        return rows_of(self.query(table, "SELECT * FROM t", version))

    def ids(self, table, where="true", version=None):
        found = self.query(table, f"SELECT id FROM t WHERE {where}", version)
        return sorted(found["id"].to_pylist())

    def ids_by_filter(self, table, filters):
        """Maps each filter to the ids that pass it, in one query with a scan for each."""
        scans = [f"SELECT {n} AS n, id FROM t WHERE {where}" for n, where in enumerate(filters)]
        found = {where: [] for where in filters}
        for row in rows_of(self.query(table, " UNION ALL ".join(scans))):
            found[filters[row["n"]]].append(row["id"])
        return found


class Deltalake(Reader):
    """Its tables are paths, or folders of `harness.stores`."""

    def open(self, table, version=None):
        table = _copy_of(table) or table
        return DeltaTable(str(table), version=version, storage_options=_storage_options(table))

    def query(self, table, sql, version=None):
        # Unlike to_pyarrow_table, this honours deletion vectors and column mapping.
        builder = QueryBuilder().register("t", self.open(table, version))
        return pa.table(builder.execute(sql).read_all())

    def create(self, table, data, properties=None, partition_by=None):
        definition = {"configuration": properties, "partition_by": partition_by}
        if all(key.startswith("delta.") for key in properties or {}):
            self._write(table, data, **definition)
            return
        # Only a table that is created empty can have other properties.
        DeltaTable.create(
            str(table),
            data.schema,
            storage_options=_storage_options(table),
            raise_if_key_not_exists=False,
            **definition,
        )
        self.append(table, data)

    def append(self, table, data):
        self._write(table, data, mode="append")

    def overwrite(self, table, data):
        self._write(table, data, mode="overwrite")

    def checkpoint(self, table):
        self.open(table).create_checkpoint()

    def properties(self, table):
        return self.open(table).metadata().configuration

    def _write(self, table, data, **options):
        if copy := _copy_of(table):
            before = table.keys()
            write_deltalake(copy, data, **options)
            for key in before:
                (copy / key).unlink()
            table.upload(copy)
            return
        write_deltalake(str(table), data, storage_options=_storage_options(table), **options)


def _copy_of(table):
    """A local copy of a table that `deltalake` cannot reach, and otherwise None."""
    scratch = getattr(getattr(table, "bucket", None), "scratch", None)
    return scratch and table.download(scratch / uuid4().hex)


def _storage_options(table):
    return getattr(table, "storage_options", None)


class DuckDb(Reader):
    def __init__(self):
        self.connection = connect_duckdb()

    def query(self, table, sql, version=None):
        path = str(table).replace("'", "''")
        as_of = "" if version is None else f", version = {version}"
        self.connection.execute(f"CREATE OR REPLACE VIEW t AS FROM delta_scan('{path}'{as_of})")
        return self.connection.execute(sql).to_arrow_table()
