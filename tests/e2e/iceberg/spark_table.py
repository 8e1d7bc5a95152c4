"""An Iceberg table as Spark writes and reads it."""

import io
import uuid
from pathlib import Path

import fastavro

from harness import canary, storage
from harness.canary import CANARIES
from harness.tables import ago

COLUMNS = "id INT, created_at TIMESTAMP, region STRING, note STRING"
COW, MOR = "copy-on-write", "merge-on-read"
DATA, POSITIONS, EQUALITY = 0, 1, 2
OLD, NEW = (ago(days).replace(microsecond=0) for days in (60, 1))


def row(number, created_at=NEW, **others):
    region = ("eu", "us")[number % 2]
    return {"id": number, "created_at": created_at, "region": region, "note": f"n{number}"} | others


def literal(value):
    if value is None:
        return "NULL"
    if isinstance(value, int | str):
        return repr(value)
    return f"TIMESTAMP '{value:%Y-%m-%d %H:%M:%S}'"


def values(rows):
    return "VALUES " + ", ".join(f"({', '.join(map(literal, each.values()))})" for each in rows)


def without(rows, *ids):
    return [each for each in rows if each["id"] not in ids]


def properties(version, mode):
    return (
        f"'format-version' = '{version}', 'write.delete.mode' = '{mode}', "
        "'iceberg.deletedFileRetentionDuration' = '0 hours'"
    )


class Table:
    """One table, which Spark calls `name` and lakesweep `ref` in SQL and `target` in `run`."""

    def __init__(self, spark, lakesweep, name, folder, by_name=False):
        self.spark, self.lakesweep, self.name, self.folder = spark, lakesweep, name, folder
        self.ref = name if by_name else f"iceberg.`{folder}`"
        self.target = name if by_name else folder

    def in_spark(self, statement):
        return self.spark.sql(statement.format(t=self.name))

    def in_lakesweep(self, statement, **options):
        return self.lakesweep.sql(statement.format(t=self.ref), **options)

    def create(self, version, mode, rows, partition_by=None, more=""):
        partitioning = f"PARTITIONED BY ({partition_by})" if partition_by else ""
        self.in_spark(
            f"CREATE TABLE {{t}} ({COLUMNS}) USING iceberg {partitioning} "
            f"TBLPROPERTIES ({properties(version, mode)}{more})"
        )
        self.insert(rows)

    def insert(self, rows):
        self.in_spark(f"INSERT INTO {{t}} SELECT /*+ COALESCE(1) */ * FROM {values(rows)}")

    def expire(self, **options):
        self.in_lakesweep("ALTER TABLE {t} DELETE ROWS 30 DAYS AFTER created_at")
        return self.lakesweep.run(self.target, **options)

    def purge(self):
        self.in_lakesweep("REORG TABLE {t} APPLY (PURGE)")

    def rows(self, columns="*"):
        found = self.spark.session.sql(f"SELECT {columns} FROM {self.name}").toArrow()
        return sorted(found.to_pylist(), key=lambda each: each["id"])

    def lineage(self):
        rows = self.rows("id, _row_id, _last_updated_sequence_number")
        return {number: tuple(rest) for number, *rest in map(dict.values, rows)}

    def files(self):
        return self.in_spark("SELECT content, file_format, file_path FROM {t}.files")

    def kinds(self):
        return {(file["content"], file["file_format"]) for file in self.files()}

    def paths(self, *contents):
        return {Path(file["file_path"]) for file in self.files() if file["content"] in contents}

    def stored(self):
        """The data and delete files on disk."""
        return {path for path in storage.objects(self.folder / "data") if path.suffix != ".crc"}

    def delete_equal(self, keys, partition=None):
        """Commits an equality delete file through the Java API, as Flink does."""
        context = self.spark.session.sparkContext
        java, array = context._jvm, context._gateway.new_array
        iceberg = java.org.apache.iceberg
        table = iceberg.spark.Spark3Util.loadIcebergTable(
            self.spark.session._jsparkSession, self.name
        )

        def record(struct, fields):
            made = iceberg.data.GenericRecord.create(struct)
            for name, value in fields.items():
                made.setField(name, value)
            return made

        schema = table.schema().select(list(keys[0]))
        ids = array(java.int, len(keys[0]))
        for index, name in enumerate(keys[0]):
            ids[index] = schema.findField(name).fieldId()
        output = table.io().newOutputFile(f"{table.location()}/data/{uuid.uuid4()}-eq.parquet")
        writer = iceberg.data.GenericAppenderFactory(
            table.schema(), table.spec(), ids, schema, None
        ).newEqDeleteWriter(
            iceberg.encryption.EncryptedFiles.plainAsEncryptedOutput(output),
            iceberg.FileFormat.PARQUET,
            partition and record(table.spec().partitionType(), partition),
        )
        for key in keys:
            writer.write(record(schema, key))
        writer.close()
        table.newRowDelta().addDeletes(writer.toDeleteFile()).commit()

    def assert_spark_carries_on(self, rows):
        self.insert([row(100), row(101)])
        self.in_spark(f"DELETE FROM {{t}} WHERE id IN ({rows[0]['id']}, 101)")
        catalog = self.name.partition(".")[0]
        self.in_spark(
            f"CALL {catalog}.system.expire_snapshots(table => '{{t}}', "
            f"older_than => {literal(ago(-1))})"
        )
        assert self.rows() == [*rows[1:], row(100)]


def files_with_a_canary(folder):
    files = storage.objects(folder)
    found = {sighting.file for sighting in canary.find(files)}
    for file in files:
        if file.suffix == ".avro":
            records = repr(list(fastavro.reader(io.BytesIO(file.read_bytes()))))
            if any(each in records for each in CANARIES):
                found.add(file)
    return found


def suffixes(files):
    return {file.suffix for file in files}
