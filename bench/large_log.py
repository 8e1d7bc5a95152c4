"""A pass with nothing due, on a table whose checkpoint lists very many files."""

import json
import time
import uuid
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import delta_log, limits
from bench.events import SEED, Policy, events
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, peer, race, require, untimed

FILES = 1_000_000
VERSION = 100
CHECKPOINT = f"_delta_log/{VERSION:020}.checkpoint.parquet"

TEXTS = pa.map_(pa.string(), pa.string())
FILE = {"path": pa.string(), "partitionValues": TEXTS, "size": pa.int64(), "dataChange": pa.bool_()}
ACTIONS = {
    "protocol": {"minReaderVersion": pa.int32(), "minWriterVersion": pa.int32()},
    "metaData": {
        "id": pa.string(),
        "format": pa.struct({"provider": pa.string(), "options": TEXTS}),
        "schemaString": pa.string(),
        "partitionColumns": pa.list_(pa.string()),
        "configuration": TEXTS,
    },
    "txn": {"appId": pa.string(), "version": pa.int64(), "lastUpdated": pa.int64()},
    "add": FILE | {"modificationTime": pa.int64(), "stats": pa.string(), "tags": TEXTS},
    "remove": FILE | {"deletionTimestamp": pa.int64(), "extendedFileMetadata": pa.bool_()},
}
SCHEMA = pa.schema({name: pa.struct(fields) for name, fields in ACTIONS.items()})


def compare(options: Options) -> Outcome:
    original, policy, files = (
        options.scratch / "original",
        Policy.as_of_now(),
        options.scaled(FILES),
    )
    _write_log(original, policy, files)
    # The first pass lists the folder, as one does every three days.
    untimed(lakesweep(options.scratch, "run", original))

    def checked(name: str, table: Path, usage: Usage) -> Usage:
        commits = [file.read_text() for file in (table / "_delta_log").glob("0*.json")]
        require(name, [each for each in commits if '"add"' in each or '"remove"' in each], [])
        return usage

    def with_lakesweep(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        return checked(OURS, table, measure(lakesweep(folder, "run", table)))

    def with_deltalake(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        usage = measure(peer("deltalake_pass.py", table, *policy.arguments))
        return checked("deltalake", table, usage)

    def with_spark(folder: Path) -> Usage:
        table = linked_copy(original, folder / "table")
        usage = options.spark.measure(
            f"DELETE FROM delta.`{table}` WHERE {policy.expired}", f"VACUUM delta.`{table}` LITE"
        )
        return checked("spark", table, usage)

    checkpoint = original / CHECKPOINT
    return Outcome(
        f"A checkpoint of {files:,} files, {checkpoint.stat().st_size / 1e6:,.0f} MB. "
        "No run added or removed a file.",
        race(
            options,
            {OURS: with_lakesweep, "deltalake": with_deltalake, "spark": with_spark},
            {"reading the checkpoint": lambda _: limits.read_column([checkpoint], "add")},
        ),
    )


def _write_log(table: Path, policy: Policy, files: int) -> None:
    """The data files themselves are left out: with nothing due, nobody opens one."""
    (table / "_delta_log").mkdir(parents=True)
    random = np.random.default_rng(SEED)
    properties = {
        "autottl.expireInDays": str(policy.days),
        "autottl.timestampColumn": policy.column,
    }
    definition = delta_log.definition(events(random, 0, 1, policy).schema, [], properties)
    rows = pa.Table.from_pylist(definition, SCHEMA)
    with pq.ParquetWriter(table / CHECKPOINT, SCHEMA) as writer:
        for first in range(0, files, FILES):
            adds = _adds(random, first, min(FILES, files - first), policy)
            columns = {field.name: pa.nulls(len(adds), field.type) for field in SCHEMA}
            writer.write_table(pa.concat_tables([rows, pa.table(columns | {"add": adds})]))
            rows = rows.slice(0, 0)
    info = {"commitInfo": {"timestamp": int(time.time() * 1000), "operation": "WRITE"}}
    (table / f"_delta_log/{VERSION:020}.json").write_bytes(delta_log.as_commit([info]))
    hint = {"version": VERSION, "size": files + len(definition)}
    (table / "_delta_log/_last_checkpoint").write_text(json.dumps(hint))


def _adds(random: np.random.Generator, first: int, count: int, policy: Policy) -> pa.Array:
    """Each file has bounds of its own, for each of the events' columns."""
    ahead = Policy(policy.column, policy.days, policy.cutoff + timedelta(days=1))
    one, other = (events(random, first, count, ahead, expired_fraction=0) for _ in range(2))
    stats: list[object] = ['{"numRecords":1000000']
    for section, is_kept in ("minValues", pc.less), ("maxValues", pc.greater):
        for index, name in enumerate(one.column_names):
            stats.append(f',"{name}":' if index else f',"{section}":{{"{name}":')
            bounds = pc.if_else(is_kept(one[name], other[name]), one[name], other[name])
            stats += _as_json(bounds.combine_chunks())
        stats.append("}")
    nulls = json.dumps(dict.fromkeys(one.column_names, 0), separators=(",", ":"))
    values = {
        "path": pa.array([f"part-00000-{uuid.uuid4()}-c000.snappy.parquet" for _ in range(count)]),
        "partitionValues": pa.repeat(pa.scalar([], TEXTS), count),
        "size": pa.array(random.integers(20 << 20, 40 << 20, count)),
        "dataChange": pa.repeat(False, count),
        "modificationTime": pa.repeat(int(time.time() * 1000), count),
        "stats": pc.binary_join_element_wise(*stats, f',"nullCount":{nulls}}}', ""),
        "tags": pa.nulls(count, TEXTS),
    }
    return pa.table(values).to_struct_array()


def _as_json(values: pa.Array) -> list[object]:
    if pa.types.is_timestamp(values.type):
        millis = np.datetime_as_string(values.to_numpy(), "ms")
        return ['"', pa.array(millis), 'Z"']
    if pa.types.is_string(values.type):
        return ['"', values, '"']
    return [values.fill_null(0).cast(pa.string())]
