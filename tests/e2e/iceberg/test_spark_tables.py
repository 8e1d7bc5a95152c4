"""Iceberg tables that Spark writes, and judges after lakesweep has changed them."""

from itertools import count

import pytest

from bench import servers
from harness import faults, storage
from harness.canary import HIGH, LOW
from harness.faults import FaultyProxy
from harness.runner import Exit, Lakesweep
from harness.spark import ICEBERG_CATALOG
from harness.stores import on
from iceberg.spark_table import (
    COLUMNS,
    COW,
    DATA,
    EQUALITY,
    MOR,
    OLD,
    POSITIONS,
    Table,
    files_with_a_canary,
    properties,
    row,
    suffixes,
    values,
    without,
)

_numbers = count()


@pytest.fixture
def events(spark, tmp_path):
    """A table of Spark's Hadoop catalog, not yet created."""
    name = f"events_{next(_numbers)}"
    folder = spark.iceberg_warehouse / "db" / name
    return Table(spark, Lakesweep(tmp_path / "home"), f"hadoop.db.{name}", folder)


@pytest.fixture
def s3_proxy(bucket):
    with FaultyProxy(bucket) as proxy:
        yield proxy


@pytest.fixture
def s3_events(spark, bucket, s3_proxy, tmp_path):
    """A table of a JDBC catalog on SQLite. Only lakesweep's requests go through the proxy."""
    catalog, database = f"jdbc{next(_numbers)}", tmp_path / "catalog.db"
    options = {
        "type": "jdbc",
        "uri": f"jdbc:sqlite:{database}",
        "warehouse": bucket.uri,
        "cache-enabled": "false",
        "io-impl": "org.apache.iceberg.aws.s3.S3FileIO",
        "client.region": "us-east-1",
        "s3.endpoint": f"http://127.0.0.1:{bucket.port}",
        "s3.path-style-access": "true",
        "s3.access-key-id": servers.ACCESS_KEY,
        "s3.secret-access-key": servers.SECRET_KEY,
    }
    prefix = f"spark.sql.catalog.{catalog}"
    settings = {prefix: ICEBERG_CATALOG} | {f"{prefix}.{k}": v for k, v in options.items()}
    env = bucket.env(s3_proxy.port) | {
        f"PYICEBERG_CATALOG__{catalog.upper()}__URI": f"sqlite:///{database}",
        f"PYICEBERG_CATALOG__{catalog.upper()}__WAREHOUSE": bucket.uri,
    }
    lakesweep = Lakesweep(tmp_path / "home", env)
    with spark.configured(settings):
        yield Table(spark, lakesweep, f"{catalog}.db.events", bucket / "db/events", by_name=True)


# Rows 0 and 1 have expired, the writer deletes 2, and 3 has no time.
ROWS = [
    row(0, OLD, note=LOW),
    row(1, OLD, note=HIGH),
    row(2, note=HIGH),
    row(3, None),
    *map(row, range(4, 8)),
]
KEPT = ROWS[3:]
DELETE_FILE = {2: (POSITIONS, "PARQUET"), 3: (POSITIONS, "PUFFIN")}
ONLY_DATA = {(DATA, "PARQUET")}


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("version", "mode", "partition_by"),
    [
        (1, COW, None),
        (1, COW, "days(created_at)"),
        (2, COW, "bucket(2, id)"),
        (2, MOR, None),
        (2, MOR, "region"),
        (3, COW, None),
        (3, MOR, None),
        (3, MOR, "region, months(created_at)"),
    ],
)
def test_one_pass_erases_expired_and_deleted_rows(events, version, mode, partition_by):
    events.create(version, mode, ROWS, partition_by)
    events.in_spark("DELETE FROM {t} WHERE id = 2")
    if mode == MOR:
        assert DELETE_FILE[version] in events.kinds()
    assert suffixes(files_with_a_canary(events.folder)) == {".parquet", ".avro"}

    events.expire()

    assert events.rows() == KEPT
    assert files_with_a_canary(events.folder) == set()
    assert events.stored() == events.paths(DATA)
    events.assert_spark_carries_on(KEPT)


@pytest.mark.parametrize("version", [2, 3])
def test_spark_reads_our_deletes_on_top_of_its_own_before_any_purge(events, version):
    events.create(version, MOR, ROWS, "region")
    events.in_spark("DELETE FROM {t} WHERE id = 2")
    data_files = events.paths(DATA)

    events.in_lakesweep("DELETE FROM {t} WHERE id IN (4, 5)")

    assert events.rows() == without(ROWS, 2, 4, 5)
    assert events.paths(DATA) == data_files
    assert events.kinds() == ONLY_DATA | {DELETE_FILE[version]}
    events.assert_spark_carries_on(without(ROWS, 2, 4, 5))


@pytest.mark.parametrize(("version", "mode"), [(2, COW), (3, MOR)])
def test_equality_deletes_apply_to_older_rows_only(events, version, mode):
    events.create(version, mode, ROWS)
    events.delete_equal([{"id": 2, "note": HIGH}, {"id": 4, "note": "n4"}, {"id": 5, "note": "x"}])
    events.insert([row(4)])
    assert events.rows() == without(ROWS, 2)

    events.expire()

    assert events.rows() == KEPT
    assert files_with_a_canary(events.folder) == set()
    assert events.stored() == events.paths(DATA)
    events.assert_spark_carries_on(KEPT)


def test_equality_delete_with_a_null_key_stays_in_its_partition(events):
    rows = [row(0, note=None), row(1, note=None), row(2), row(3)]
    events.create(2, MOR, rows, "region")
    events.delete_equal([{"note": None}], partition={"region": "eu"})
    assert events.rows() == rows[1:]

    events.expire()

    assert events.rows() == rows[1:]
    assert events.stored() == events.paths(DATA)


def test_equality_delete_on_a_dropped_column_still_counts(events):
    events.create(2, MOR, [row(1), row(2, note=HIGH), row(3)])
    events.delete_equal([{"note": HIGH}])
    events.in_spark("ALTER TABLE {t} DROP COLUMN note")

    events.expire()

    assert events.rows("id") == [{"id": 1}, {"id": 3}]
    assert files_with_a_canary(events.folder) == set()
    assert events.stored() == events.paths(DATA)


def test_equality_delete_that_matches_no_row_goes_without_a_rewrite(events):
    rows = [row(1), row(3)]
    events.create(2, MOR, rows)
    data_files = events.stored()
    # The second key is within the file's bounds, so only reading it tells.
    events.delete_equal([{"note": HIGH}, {"note": "n2"}])

    events.expire()

    assert events.rows() == rows
    assert events.stored() == data_files
    assert files_with_a_canary(events.folder) == set()


def test_row_lineage_survives_two_rewrites(events):
    events.create(3, MOR, ROWS[:6])
    events.insert(ROWS[6:])
    events.in_spark("UPDATE {t} SET note = 'changed' WHERE id = 6")
    events.in_spark("DELETE FROM {t} WHERE id = 2")
    before = events.lineage()

    events.expire()
    assert events.lineage() == {number: before[number] for number in range(3, 8)}

    events.in_lakesweep("DELETE FROM {t} WHERE id IN (3, 7)")
    events.purge()
    events.insert([row(8)])
    after = events.lineage()
    assert after.pop(8)[0] > max(row_id for row_id, _ in before.values())
    assert after == {number: before[number] for number in (4, 5, 6)}
    assert events.kinds() == ONLY_DATA


@pytest.mark.parametrize("first_to_commit", ["spark", "lakesweep"])
def test_row_lineage_of_an_upgraded_table_with_old_position_deletes(events, first_to_commit):
    events.create(2, MOR, ROWS)
    events.in_spark("DELETE FROM {t} WHERE id = 2")
    events.in_spark("ALTER TABLE {t} SET TBLPROPERTIES ('format-version' = '3')")
    # The first commit after an upgrade numbers the old rows.
    if first_to_commit == "spark":
        events.insert([row(8)])
        kept = [*KEPT, row(8)]
    else:
        events.in_lakesweep("DELETE FROM {t} WHERE id = 7")
        assert events.kinds() == ONLY_DATA | {DELETE_FILE[3]}
        kept = without(KEPT, 7)
    before = events.lineage()
    assert len({row_id for row_id, _ in before.values()} - {None}) == len(kept) + 2

    events.expire()

    assert events.rows() == kept
    assert events.lineage() == {each["id"]: before[each["id"]] for each in kept}
    assert events.stored() == events.paths(DATA)
    events.assert_spark_carries_on(kept)


@pytest.mark.parametrize(("version", "mode"), [(1, COW), (2, MOR), (3, MOR)])
def test_spark_reads_and_writes_a_table_of_ours(events, version, mode):
    events.in_lakesweep(
        f"CREATE TABLE events ({COLUMNS}) USING ICEBERG PARTITIONED BY (region) "
        f"LOCATION '{events.folder}' TBLPROPERTIES ({properties(version, mode)}); "
        f"INSERT INTO events {values(ROWS)}"
    )

    assert events.rows() == ROWS
    # Spark prunes by our partition values and bounds.
    found = events.in_spark("SELECT id FROM {t} WHERE region = 'us' AND note = 'n5' AND id > 4")
    assert found == [{"id": 5}]
    events.assert_spark_carries_on(ROWS)
    ours = events.in_lakesweep("SELECT id FROM {t} ORDER BY id").rows
    assert [each["id"] for each in ours] == [*range(1, 8), 100]


ORC = ", 'write.format.default' = 'orc'"


def test_orc_file_of_expired_rows_is_dropped_whole(events):
    events.create(2, COW, ROWS[4:], more=ORC)
    young = events.stored()
    events.insert(ROWS[:2])
    assert suffixes(events.stored()) == {".orc"}

    events.expire()

    assert events.rows() == ROWS[4:]
    assert events.stored() == young
    assert files_with_a_canary(events.folder) == set()


def test_orc_file_that_needs_reading_is_refused_by_name(events):
    events.create(2, COW, ROWS, more=ORC)
    before = storage.fingerprint(events.folder / "data")

    refusal = events.in_lakesweep("DELETE FROM {t} WHERE id = 4", expect=Exit.REFUSED)

    assert "ORC" in refusal.stderr
    assert storage.fingerprint(events.folder / "data") == before
    assert events.rows() == ROWS


@on("s3")
def test_one_pass_on_s3_with_every_kind_of_delete_file(s3_events, tmp_path):
    events = s3_events
    events.create(2, MOR, [*ROWS, row(8), row(9)], "region")
    events.in_spark("DELETE FROM {t} WHERE id = 9")
    events.delete_equal([{"note": HIGH}], partition={"region": "eu"})
    events.in_spark("ALTER TABLE {t} SET TBLPROPERTIES ('format-version' = '3')")
    events.in_spark("DELETE FROM {t} WHERE id = 8")
    assert events.kinds() == ONLY_DATA | {*DELETE_FILE.values(), (EQUALITY, "PARQUET")}

    events.expire()

    assert events.rows() == KEPT
    copy = events.folder.download(tmp_path / "copy")
    assert files_with_a_canary(copy) == set()
    stored = {file.name for file in storage.objects(copy / "data")}
    assert stored == {file.name for file in events.paths(DATA)}
    events.assert_spark_carries_on(KEPT)


@on("s3")
@pytest.mark.parametrize("mode", [COW, MOR])
def test_fault_6_equality_delete_committed_during_a_rewrite_stays(s3_events, s3_proxy, mode):
    events = s3_events
    events.create(2, mode, [row(0), row(1), row(2), row(3)])
    [original] = events.paths(DATA)
    delete = "DELETE FROM {t} WHERE id = 0"
    if mode == MOR:
        events.in_spark(delete)

    def delete_first(request):
        events.delete_equal([{"id": 2}])
        return s3_proxy.forward(request)

    # The upload of the rewritten file, which still has row 2, waits for the other commit.
    race = s3_proxy.on(faults.is_data_write, delete_first, times=1)
    if mode == MOR:
        events.purge()
    else:
        events.in_lakesweep(delete)

    assert race.hits == 1
    assert events.rows() == [row(1), row(3)]
    assert original not in events.paths(DATA)


@on("s3")
def test_equality_delete_during_a_purge_is_not_taken_for_a_harmless_one(s3_events, s3_proxy):
    events = s3_events
    events.create(2, MOR, [row(0), row(1)])
    events.in_spark("ALTER TABLE {t} SET TBLPROPERTIES ('write.delete.granularity' = 'partition')")
    for first in (2, 4):
        events.insert([row(first), row(first + 1)])
    # One delete file, which may apply to the third data file but deletes none of its rows.
    events.in_spark("DELETE FROM {t} WHERE id IN (0, 2)")

    def delete_first(request):
        events.delete_equal([{"id": 4}])
        return s3_proxy.forward(request)

    race = s3_proxy.on(faults.is_data_write, delete_first, times=1)
    events.purge()

    assert race.hits == 1
    assert events.rows() == [row(1), row(3), row(5)]


@pytest.mark.parametrize("kind", ["position", "equality"])
def test_fault_7_delete_file_leaves_the_table_and_storage(events, kind):
    events.create(2, MOR, [row(1), row(2), row(3)])
    if kind == "position":
        events.in_spark("DELETE FROM {t} WHERE id = 2")
    else:
        events.delete_equal([{"id": 2}])
    [delete_file] = events.paths(POSITIONS, EQUALITY)

    events.purge()
    assert events.kinds() == ONLY_DATA
    assert delete_file.exists()
    events.in_lakesweep("VACUUM {t}")

    assert not delete_file.exists()
    assert events.rows() == [row(1), row(3)]


def test_fault_8_copy_on_write_delete_keeps_the_lineage_of_survivors(events):
    events.create(3, COW, [row(10), row(11), row(12)])
    assert events.lineage() == {10: (0, 1), 11: (1, 1), 12: (2, 1)}

    events.in_lakesweep("DELETE FROM {t} WHERE id = 10")

    assert events.kinds() == ONLY_DATA
    assert events.lineage() == {11: (1, 1), 12: (2, 1)}
