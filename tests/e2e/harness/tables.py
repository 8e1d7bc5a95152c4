"""Rows for tests, and Delta tables around Parquet files that pyarrow writes to order."""

import json
import uuid
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import Schema

from harness import delta_log

TIMESTAMP = pa.timestamp("us", "UTC")
TIMESTAMP_NTZ = pa.timestamp("us")

NO_RETENTION = {"delta.deletedFileRetentionDuration": "interval 0 hours"}
DELETION_VECTORS = {"delta.enableDeletionVectors": "true"}


def ago(days=0, hours=0):
    return datetime.now(UTC) - timedelta(days=days, hours=hours)


def events(ages, first_id=0):
    """One row for each age in days; None gives a NULL time."""
    ids = range(first_id, first_id + len(ages))
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "created_at": pa.array([None if age is None else ago(age) for age in ages], TIMESTAMP),
            "region": [("eu", "us")[number % 2] for number in ids],
            "note": [f"note {number}" for number in ids],
        }
    )


def unexpired(data, days=30, column="created_at"):
    """The rows that a policy must leave. No row may be within minutes of the cutoff."""
    return data.filter(pc.field(column).is_null() | (pc.field(column) >= ago(days)))


def with_column(data, name, values):
    return data.set_column(data.schema.get_field_index(name), name, [values])


def create_empty(table, schema, properties=None, partition_by=()):
    protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
    if TIMESTAMP_NTZ in schema.types:
        protocol = protocol_with(reader=["timestampNtz"])
    metadata = {
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, str(table))),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": Schema.from_arrow(schema).to_json(),
        "partitionColumns": list(partition_by),
        "configuration": properties or {},
        "createdTime": _now_millis(),
    }
    delta_log.commit(table, [_info("CREATE TABLE"), {"protocol": protocol}, {"metaData": metadata}])


def protocol_with(reader=(), writer=()):
    return {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": [*reader],
        "writerFeatures": [*reader, *writer],
    }


def append_file(table, data, partition_values=None, **parquet_options):
    """Commits one file, without bounds in the log, so that readers have to open it."""
    file = table / f"part-{delta_log.version(table) + 1:05}.parquet"
    pq.write_table(data, file, **parquet_options)
    add = {
        "path": file.name,
        "partitionValues": partition_values or {},
        "size": file.stat().st_size,
        "modificationTime": _now_millis(),
        "dataChange": True,
        "stats": json.dumps({"numRecords": data.num_rows}),
    }
    delta_log.commit(table, [_info("WRITE"), {"add": add}])
    return file


def _info(operation):
    info = {"timestamp": _now_millis(), "operation": operation, "operationParameters": {}}
    return {"commitInfo": info}


def _now_millis():
    return int(ago().timestamp() * 1000)
