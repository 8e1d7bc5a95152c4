"""CLEAR COLUMNS sets values to NULL, and takes their bytes out of storage."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import canary, delta_log, iceberg, storage
from harness.canary import HIGH, LOW
from harness.clock import ANY_SKEW, ShiftedLakesweep
from harness.engines import rows_of
from harness.runner import ANY_FAILURE, Lakesweep, ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events

RULE = "SET RULE contact CLEAR COLUMNS (ip, usr.email, tags) 12 HOURS AFTER created_at"
CHANGE_FEED = {"delta.enableChangeDataFeed": "true"}


def people():
    users = [{"email": LOW, "name": "a"}, {"email": "kept", "name": "b"}, None]
    users += [{"email": HIGH, "name": "d"}]
    return (
        events([1, -400, 2, 3])
        .append_column("ip", [[HIGH, "10.0.0.1", LOW, None]])
        .append_column("usr", [users])
        .append_column("tags", [[[LOW, "x"], ["y"], [], None]])
    )


def cleared(data):
    def clear(row):
        return row | {"ip": None, "tags": None, "usr": row["usr"] and row["usr"] | {"email": None}}

    return [row if row["id"] == 1 else clear(row) for row in rows_of(data)]


@pytest.mark.parametrize(
    "features",
    [{}, CHANGE_FEED, DELETION_VECTORS | {"delta.columnMapping.mode": "name"}],
    ids=["plain", "change feed", "vectors and mapping"],
)
def test_values_leave_every_byte_after_the_retention(tmp_path, table, spark, deltalake, features):
    data = people()
    spark.create(table, data, features | ANY_SKEW)
    lakesweep = ShiftedLakesweep(tmp_path / "home", table)
    lakesweep.sql(f"ALTER TABLE {ref(table)} {RULE}")

    assert lakesweep.run(table).step("CLEAR")["rows"] == 3
    assert canary.find_in_data(table)
    assert lakesweep.verify(table)["verdict"] == "pending"
    for day in (8, 40):
        lakesweep.go_to(day)
        lakesweep.run(table)

    assert canary.holders(table) == set()
    assert lakesweep.verify(table)["verdict"] == "clean"
    assert spark.rows(table) == deltalake.rows(table) == cleared(data)
    assert spark.ids(table, "ip IS NULL AND usr.email IS NULL") == [0, 2, 3]


@pytest.mark.parametrize("vectors", [{}, DELETION_VECTORS], ids=["rewriting", "vectors"])
def test_spark_sees_updates_with_the_same_row_ids(lakesweep, table, spark, vectors):
    data = people()
    spark.create(table, data, CHANGE_FEED | vectors | {"delta.enableRowTracking": "true"})
    spark.sql(f"DELETE FROM {ref(table)} WHERE id = 2")
    lineage = f"SELECT id, _metadata.row_id, _metadata.row_commit_version FROM {ref(table)}"
    before = {row["id"]: row for row in spark.sql(lineage)}
    lakesweep.sql(f"ALTER TABLE {ref(table)} {RULE}")
    version = delta_log.version(table) + 1

    lakesweep.run(table)

    spark.forget_logs()
    feed = spark.session.read.load(
        str(table), "delta", readChangeFeed=True, startingVersion=version
    )
    changes = feed.drop("_commit_version", "_commit_timestamp").toArrow()
    for kind, rows in [("update_preimage", rows_of(data)), ("update_postimage", cleared(data))]:
        found = [row for row in rows_of(changes) if row.pop("_change_type") == kind]
        assert found == [rows[0], rows[3]]
    assert changes.num_rows == 4
    assert {row["id"]: row for row in spark.sql(lineage)} == {
        number: row if number == 1 else row | {"row_commit_version": version}
        for number, row in before.items()
    }


def test_iceberg_keeps_row_ids_and_loses_the_values(lakesweep, spark):
    data, name = people(), "hadoop.db.cleared"
    folder = spark.iceberg_warehouse / "db/cleared"
    spark.sql(
        f"CREATE TABLE {name} USING iceberg TBLPROPERTIES ('format-version' = '3', "
        f"'{iceberg.RETENTION}' = '0 hours') AS {spark.staged(data)}"
    )
    lineage = f"SELECT id, _row_id, _last_updated_sequence_number AS seq FROM {name} ORDER BY id"
    before = spark.sql(lineage)

    lakesweep.sql(f"ALTER TABLE '{folder}' {RULE}")
    lakesweep.run(folder)

    assert rows_of(spark.session.table(name).toArrow()) == cleared(data)
    after = spark.sql(lineage)
    assert [row["_row_id"] for row in after] == [row["_row_id"] for row in before]
    assert [row["id"] for row in after if row["seq"] == before[0]["seq"]] == [1]
    assert canary.holders(folder) == set()


def test_pyiceberg_reads_a_cleared_table(tmp_path, lake):
    data = people()
    table = lake.create(data, properties=iceberg.NO_RETENTION)
    lakesweep = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))

    lakesweep.sql(f"ALTER TABLE {table} {RULE}")
    lakesweep.run(table)

    assert table.rows() == cleared(data)
    assert table.canaries() == set()


def test_other_columns_keep_their_bytes(lakesweep, table, deltalake):
    data = events([1, 0] * 500).append_column("ip", [[f"ip {n}" for n in range(1000)]])
    deltalake.create(table, data, NO_RETENTION)

    def chunk_of_notes():
        [file] = storage.data_files(table)
        chunk = pq.read_metadata(file).row_group(0).column(3)
        return file.read_bytes()[chunk.dictionary_page_offset :][: chunk.total_compressed_size]

    before = chunk_of_notes()
    lakesweep.sql(
        f"ALTER TABLE {ref(table)} SET RULE r CLEAR COLUMNS (ip) 9 HOURS AFTER created_at"
    )
    lakesweep.run(table)

    assert deltalake.ids(table, "ip IS NULL") == list(range(0, 1000, 2))
    assert chunk_of_notes() == before


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ("region", "partitioned"),
        ("id", "NOT NULL"),
        ("created_at", "reads"),
        ("note", "the hold h"),
        ("amount", "positive"),
        ("nothing", "not a column"),
        ("s", "NOT NULL field"),
    ],
)
def test_column_that_something_needs_is_refused(lakesweep, table, deltalake, column, cause):
    strict = pa.array([{"a": "x"}], pa.struct([pa.field("a", pa.string(), nullable=False)]))
    data = events([50]).append_column("amount", [[1]]).append_column("s", strict)
    schema = data.schema.set(0, pa.field("id", pa.int64(), nullable=False))
    deltalake.create(table, data.cast(schema), partition_by=["region"])
    deltalake.open(table).alter.add_constraint({"positive": "amount > 0"})
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE note = 'x'")
    before = storage.fingerprint(table)

    failure = lakesweep.sql(
        f"ALTER TABLE {ref(table)} SET RULE r CLEAR COLUMNS ({column}) 1 DAY AFTER created_at",
        expect=ANY_FAILURE,
    )

    assert cause in failure.stderr
    assert storage.fingerprint(table) == before
