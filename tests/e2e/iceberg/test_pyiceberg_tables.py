"""After a pass over a table that pyiceberg wrote, it reads the right rows and can still write."""

from contextlib import ExitStack
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import (
    BucketTransform,
    DayTransform,
    HourTransform,
    IdentityTransform,
    MonthTransform,
    TruncateTransform,
    YearTransform,
)
from pyiceberg.types import LongType, StringType

from harness import processes
from harness.canary import HIGH, LOW
from harness.engines import rows_of
from harness.iceberg import MERGE_ON_READ, NO_RETENTION, expire, local, set_policy, variables
from harness.runner import Exit, Lakesweep
from harness.tables import events, unexpired, with_column

everywhere = pytest.mark.parametrize("lake", ["local", "s3", "rest", "seaweedfs"], indirect=True)
each_kind = pytest.mark.parametrize(
    "kind",
    [{"format-version": "1"}, {"format-version": "2"}, MERGE_ON_READ],
    ids=["v1", "v2", "v2-merge-on-read"],
)

MIXED = events([400, 60, 60, 1, 1, None])
SECRETS = with_column(events([60, 60, 1, 1]), "note", [LOW, HIGH, "a", "b"])


@pytest.mark.filterwarnings("ignore:Merge on read is not yet supported")
@everywhere
@each_kind
def test_pass_leaves_the_unexpired_rows_and_no_canary(sweeper, lake, kind):
    old = with_column(events([90, 90], 10), "note", [LOW, HIGH])
    batches = [SECRETS, old, events([1, None], 20)]
    table = lake.create(*batches, properties=kind | NO_RETENTION)
    assert table.load().format_version == int(kind.get("format-version", 2))
    assert {key.rpartition(".")[2] for key in table.canaries()} == {"parquet", "avro"}

    expire(sweeper, table)

    assert table.rows() == rows_of(unexpired(pa.concat_tables(batches)))
    assert table.canaries() == set()
    assert table.stored_files() == table.live_files()
    assert table.snapshots() == {table.head()}
    table.append(events([1], 30))
    table.delete("id = 2")
    assert table.ids() == [3, 20, 21, 30]


@pytest.mark.parametrize("where", ["id < 2", "id < 4"], ids=["rewritten", "dropped"])
@pytest.mark.parametrize("version", ["1", "2"])
def test_canary_that_pyiceberg_deleted_leaves(sweeper, lake, version, where):
    properties = NO_RETENTION | {"format-version": version}
    table = lake.create(SECRETS, events([1], 10), properties=properties)
    table.delete(where)
    expected = table.rows()

    expire(sweeper, table)

    assert table.canaries() == set()
    assert table.rows() == expected


@each_kind
def test_canary_that_is_a_partition_value_leaves(sweeper, lake, kind):
    spec = [("note", IdentityTransform())]
    table = lake.create(SECRETS, spec=spec, properties=kind | NO_RETENTION)

    expire(sweeper, table)

    assert table.canaries() == set()
    assert list(table.path.rglob("*canary*")) == []
    assert table.ids() == [2, 3]


@pytest.mark.parametrize("mode", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
@pytest.mark.parametrize(
    "spec",
    [
        [("created_at", YearTransform()), ("region", IdentityTransform())],
        [("created_at", MonthTransform()), ("note", TruncateTransform(2))],
        [("created_at", DayTransform()), ("id", TruncateTransform(4))],
        [("created_at", HourTransform())],
        [("created_at", IdentityTransform())],
        [("created_at", BucketTransform(2)), ("id", BucketTransform(2))],
    ],
    ids=lambda spec: "+".join(str(transform) for _, transform in spec),
)
def test_partition_transforms(sweeper, lake, spec, mode):
    data = events([25_000, 400, 30.1, 30.1, 29.9, 29.9, 1, None])
    table = lake.create(data, spec=spec, properties=mode | NO_RETENTION)

    expire(sweeper, table)

    assert table.rows() == rows_of(unexpired(data))
    for row in table.rows():  # A wrong partition value or bound would hide the row.
        where = f"id = {row['id']} and region = '{row['region']}' and note = '{row['note']}'"
        if row["created_at"]:
            where += f" and created_at = '{row['created_at'].isoformat()}'"
        assert table.load().scan(where).to_arrow().to_pylist() == [row]


@each_kind
def test_spec_evolution(sweeper, lake, kind):
    table = lake.create(MIXED, properties=kind | NO_RETENTION)
    table.load().update_spec().add_identity("region").commit()
    table.append(events([60, 60, 1, 1], 10))
    table.load().update_spec().remove_field("region").add_field("id", BucketTransform(2)).commit()
    table.append(events([60, 60, 1, 1], 20))

    expire(sweeper, table)
    assert table.ids() == [3, 4, 5, 12, 13, 22, 23]

    sweeper.sql(f"DELETE FROM {table} WHERE region = 'us'")
    assert table.ids() == [4, 12, 22]


def test_schema_evolution(sweeper, lake):
    data = with_column(MIXED, "id", MIXED["id"].cast(pa.int32()))
    table = lake.create(with_column(data, "note", [HIGH] * 6), properties=NO_RETENTION)
    with table.load().update_schema() as update:
        update.update_column("id", LongType())
        update.rename_column("created_at", "seen_at")
        update.delete_column("note")
    table.load().update_schema().add_column("note", StringType()).move_first("note").commit()
    table.append(events([60, 1], 2**40).rename_columns({"created_at": "seen_at"}))
    expected = rows_of(unexpired(table.load().scan().to_arrow(), column="seen_at"))

    selected = sweeper.sql(f"SELECT id FROM {table} WHERE note IS NULL AND id > 3 ORDER BY id")
    expire(sweeper, table, column="seen_at")

    assert selected.rows == [{"id": 4}, {"id": 5}]
    assert table.rows() == expected
    assert table.canaries() == set()


@each_kind
def test_nested_decimal_and_uuid_columns(sweeper, lake, kind):
    numbers = range(len(MIXED))
    columns = {
        "small": pa.array([Decimal(n - 4) / 4 for n in numbers], pa.decimal128(9, 2)),
        "large": pa.array([Decimal(-(10**24) * n) for n in numbers], pa.decimal128(38, 3)),
        "key": pa.array([UUID(int=n << 125).bytes for n in numbers], pa.uuid()),
        "clock": pa.array(numbers, pa.time64("us")),
        "fixed": pa.array([bytes([n, 255]) for n in numbers], pa.binary(2)),
        "ratio": [float("nan") if n % 2 else n / 2 for n in numbers],
        "person": [{"name": f"n{n}", "pets": [{"age": n}] * (n % 3)} for n in numbers],
        "labels": pa.array([{"k": n} for n in numbers], pa.map_(pa.string(), pa.int64())),
    }
    data = MIXED
    for name, values in columns.items():
        data = data.append_column(name, [values])
    table = lake.create(data, properties=kind | NO_RETENTION)
    expected = table.rows()[3:]

    expire(sweeper, table)

    assert table.rows() == expected
    assert table.load().scan("small < 0.00").to_arrow()["id"].to_pylist() == [3]


@pytest.mark.parametrize("inside", [True, False], ids=["inside", "outside"])
def test_imported_file_is_read_by_its_name_mapping(sweeper, lake, tmp_path, inside):
    table = lake.create(properties=NO_RETENTION)
    file = (table.path if inside else tmp_path) / "imported.parquet"
    pq.write_table(MIXED.select(["note", "created_at", "region", "id"]), file)
    table.load().add_files([f"file://{file}"])
    table.load().update_schema().rename_column("note", "remark").commit()
    expected = table.rows()[3:]

    expire(sweeper, table)

    assert table.rows() == expected
    assert file.exists() != inside
    [written] = table.live_files()
    assert all(b"PARQUET:field_id" in field.metadata for field in pq.read_schema(local(written)))


def test_merge_on_read_writes_position_deletes_until_a_purge(sweeper, lake):
    table = lake.create(MIXED, properties=MERGE_ON_READ)
    [original] = table.live_files()

    sweeper.sql(f"DELETE FROM {table} WHERE id = 1; DELETE FROM {table} WHERE id = 4")

    deletes = [pq.read_table(local(file)) for file in table.live_files() - {original}]
    marked = {(row["file_path"], row["pos"]) for each in deletes for row in each.to_pylist()}
    assert marked == {(original, 1), (original, 4)}
    assert table.ids() == [0, 2, 3, 5]

    sweeper.sql(f"REORG TABLE {table} APPLY (PURGE)")

    [purged] = table.live_files()
    assert pq.read_table(local(purged))["id"].to_pylist() == table.ids() == [0, 2, 3, 5]
    assert table.load().current_snapshot().summary.operation.value == "replace"


@pytest.mark.parametrize("mode", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
def test_racing_processes_lose_and_revive_no_row(sweeper, lake, tmp_path, mode):
    table = lake.create(*(events([60, 1, 1, 1], 10 * n) for n in range(3)), properties=mode)
    set_policy(sweeper, table)
    jobs = [
        ("run", table),
        ("run", table),
        ("sql", f"DELETE FROM {table} WHERE id % 10 = 1"),
        ("sql", f"DELETE FROM {table} WHERE id % 10 = 2"),
        ("sql", f"INSERT INTO {table} VALUES (99, now(), 'eu', 'new')"),
    ]

    with ExitStack() as stack:
        racers = [
            stack.enter_context(
                processes.started(Lakesweep(tmp_path / f"home-{n}", variables(lake.settings)), *job)
            )
            for n, job in enumerate(jobs)
        ]
        for racer in racers:
            processes.finish(racer, {Exit.DONE})

    assert table.ids() == [3, 13, 23, 99]
