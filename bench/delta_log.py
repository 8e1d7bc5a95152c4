"""Delta logs written by hand, where no peer could write them or would take too long."""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import Schema

Action = dict[str, Any]
FIRST_COMMIT = f"_delta_log/{0:020}.json"


def definition(
    schema: pa.Schema, partition_by: list[str], properties: dict[str, str]
) -> list[Action]:
    metadata = {
        "id": str(uuid.UUID(int=1)),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": Schema.from_arrow(schema).to_json(),
        "partitionColumns": partition_by,
        "configuration": properties,
    }
    return [{"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}, {"metaData": metadata}]


def as_commit(actions: Iterable[Action]) -> bytes:
    return "\n".join(map(json.dumps, actions)).encode()


def enable_vectors(table: Path) -> None:
    features = {"readerFeatures": ["deletionVectors"], "writerFeatures": ["deletionVectors"]}
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7} | features
    _amend(table, _first_commit(table), protocol, {"delta.enableDeletionVectors": "true"})


def enable_row_tracking(table: Path) -> None:
    actions, rows = _first_commit(table), 0
    for add in (action["add"] for action in actions if "add" in action):
        add.update(baseRowId=rows, defaultRowCommitVersion=0)
        rows += json.loads(add["stats"])["numRecords"]
    mark = json.dumps({"rowIdHighWaterMark": rows - 1})
    domain = {"domain": "delta.rowTracking", "configuration": mark, "removed": False}
    protocol = {
        "minReaderVersion": 1,
        "minWriterVersion": 7,
        "writerFeatures": ["domainMetadata", "rowTracking"],
    }
    properties = {
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "_row-id-col",
        "delta.rowTracking.materializedRowCommitVersionColumnName": "_row-commit-version-col",
    }
    _amend(table, [*actions, {"domainMetadata": domain}], protocol, properties)


def _first_commit(table: Path) -> list[Action]:
    return [json.loads(line) for line in (table / FIRST_COMMIT).read_text().splitlines()]


def _amend(
    table: Path, actions: list[Action], protocol: Action, properties: dict[str, str]
) -> None:
    for action in actions:
        if "protocol" in action:
            action["protocol"] = protocol
        if "metaData" in action:
            action["metaData"]["configuration"] |= properties
    # The file may be a link to another copy's.
    (table / FIRST_COMMIT).unlink()
    (table / FIRST_COMMIT).write_bytes(as_commit(actions))
