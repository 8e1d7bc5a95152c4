"""Faults that other Iceberg tools have had. Cases 6 to 8 need Spark, and are with its tests."""

import json
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pytest
from pyiceberg.transforms import DayTransform
from rest_mock import NO_REPLY

from bench import servers
from harness import storage
from harness.canary import HIGH
from harness.iceberg import (
    MERGE_ON_READ,
    NO_RETENTION,
    expire,
    ids_of,
    local,
    read_path,
)
from harness.runner import Exit
from harness.tables import TIMESTAMP, TIMESTAMP_NTZ, events, with_column

OLD = timedelta(days=10)
# Keeps any request for a made-up bucket on loopback.
NO_S3 = servers.s3_options(servers.free_port())


def test_01_row_with_a_null_time_stays(sweeper, lake):
    table = lake.create(events([60, 1, None]), events([60, None], 10))
    expire(sweeper, table)
    assert table.ids() == [1, 2, 11]


@pytest.mark.parametrize("where", ["x != 5", "x NOT IN (5, 6)"])
def test_02_null_or_nan_does_not_make_a_whole_file_match(sweeper, lake, where):
    files = {0: [None, 5.0], 2: [float("nan"), 5.0], 4: [None, 7.0]}
    table = lake.create(*(pa.table({"id": [n, n + 1], "x": x}) for n, x in files.items()))
    sweeper.sql(f"DELETE FROM {table} WHERE {where}")
    assert table.ids() == [0, 1, 3, 4]


@pytest.mark.parametrize("kind", [TIMESTAMP, TIMESTAMP_NTZ], ids=["zoned", "local"])
@pytest.mark.parametrize("zone", ["CST-8", "PST8"])
def test_03_process_zone_does_not_move_the_cutoff(sweeper, lake, zone, kind):
    data = events([30 + 1 / 24, 30 - 1 / 24])
    data = with_column(data, "created_at", data["created_at"].cast(kind))
    table = lake.create(data[:1], data[1:], data)
    expire(sweeper, table, env={"TZ": zone})
    assert table.ids() == [1, 1]


def test_04_files_without_bounds_expire(sweeper, lake):
    properties = NO_RETENTION | MERGE_ON_READ | {"write.metadata.metrics.default": "none"}
    table = lake.create(events([60, 60]), events([60, 1], 10), properties=properties)
    sweeper.sql(f"DELETE FROM {table} WHERE id = 0")
    table.edit_entries(
        lambda file: file.update(lower_bounds=None, upper_bounds=None, null_value_counts=None)
    )

    expire(sweeper, table)

    assert table.ids() == [11]
    assert len(table.stored_files()) == 1


def test_05_second_run_changes_nothing(sweeper, lake):
    table = lake.create(events([8, 2]), properties=NO_RETENTION)
    table.backdate(timedelta(days=7))
    expire(sweeper, table, days=3)
    before = table.load().metadata_location

    sweeper.run(table)

    assert table.load().metadata_location == before
    assert table.ids() == [1]


@pytest.mark.parametrize("status", [NO_REPLY, 500, 502, 503, 504, 409])
def test_09_commit_that_landed_unseen_keeps_its_files(configured, lake, rest, status):
    table = lake.create(events([60, 1]))
    rest.faults = [(True, status)]

    configured({"uri": rest.uri}).sql(f"DELETE FROM {table} WHERE id = 0")

    assert rest.faults == []
    assert table.ids() == [1]
    assert len(table.snapshots()) == 2


def with_a_gap(sweeper, lake):
    """S1, which is tagged, adds A; S2 removes it; S3 adds B; and a vacuum follows."""
    table = lake.create(events([1]), properties=NO_RETENTION)
    first, [a] = table.head(), table.live_files()
    table.tag(first, "audit")
    table.delete("id = 0")
    table.append(events([1], 10))
    sweeper.sql(f"VACUUM {table}")
    return table, first, a


def test_10_expiring_a_middle_snapshot_spares_an_older_one(sweeper, lake):
    table, first, _ = with_a_gap(sweeper, lake)
    assert table.snapshots() == {first, table.head()}
    assert (table.ids(first), table.ids()) == ([0], [10])


def test_11_tag_that_ages_out_takes_no_live_file(sweeper, lake):
    table = lake.create(events([1]))
    table.tag(table.head(), "ageing", max_ref_age_ms=86_400_000)
    table.append(events([1], 10))
    table.append(events([1], 20))
    table.delete("id = 10")
    table.backdate(OLD)

    sweeper.sql(f"VACUUM {table}")

    assert set(table.load().refs()) == {"main"}
    assert table.snapshots() == {table.head()}
    assert table.stored_files() == table.live_files()
    assert table.ids() == [0, 20]


def test_12_file_behind_a_gap_goes_with_its_tag(sweeper, lake):
    table, _, a = with_a_gap(sweeper, lake)
    assert local(a).exists()
    table.load().manage_snapshots().remove_tag("audit").commit()

    sweeper.sql(f"VACUUM {table} LITE")

    assert not local(a).exists()
    assert table.ids() == [10]


def test_13_old_tag_stays_and_is_named(sweeper, lake):
    table = lake.create(events([60, 1]), properties=NO_RETENTION)
    first = table.head()
    table.tag(first, "audit")
    table.backdate(OLD)

    outcome = expire(sweeper, table)

    assert table.load().refs()["audit"].snapshot_id == first
    assert (table.ids(first), table.ids()) == ([0, 1], [1])
    assert "tag audit" in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
def test_14_expiry_frees_files(sweeper, lake, mode):
    table = lake.create(events([1]), properties=NO_RETENTION)
    manifest_list = local(table.load().current_snapshot().manifest_list)
    table.delete("id = 0")

    sweeper.sql(f"VACUUM {table} {mode}")

    assert table.stored_files() == set()
    assert not manifest_list.exists()
    assert table.ids() == []


def test_15_flinks_last_snapshot_stays_for_a_bounded_time(sweeper, lake):
    table = lake.create(properties=NO_RETENTION)
    checkpoint = {"flink.max-committed-checkpoint-id": "7"}
    flinks = table.append(events([60, 1]), snapshot_properties=checkpoint)

    outcome = expire(sweeper, table)
    assert table.ids(flinks) == [0, 1]
    assert "Flink" in outcome.stdout + outcome.stderr

    table.backdate(OLD)
    sweeper.run(table)
    assert flinks not in table.snapshots()
    assert table.stored_files() == table.live_files()


def test_16_table_in_the_same_folder_is_spared(sweeper, lake):
    table = lake.create(events([1]))
    neighbour = lake.create(events([1], 10), name="other", location=table.load().location())
    table.backdate(OLD)
    before = storage.objects(table.path)

    sweeper.sql(f"VACUUM {table} FULL")

    assert storage.objects(table.path) >= before
    assert (table.ids(), neighbour.ids()) == ([0], [10])


@pytest.mark.parametrize(
    ("spelling", "expect"),
    [("file:", Exit.DONE), ("", Exit.DONE), ("s3://elsewhere", Exit.REFUSED)],
)
def test_17_live_file_under_another_spelling_stays(sweeper, lake, spelling, expect):
    table = lake.create(events([1]))
    [file] = map(local, table.live_files())
    table.edit_entries(lambda entry: entry.update(file_path=f"{spelling}{file}"))
    table.backdate(OLD)

    sweeper.sql(f"VACUUM {table} FULL", expect=expect, env=NO_S3)

    assert file.exists()


@pytest.mark.parametrize("lake", ["s3"], indirect=True)
def test_17_live_file_stored_as_s3a_stays(sweeper, lake):
    data = {"write.data.path": f"s3a://{lake.bucket.name}/events/data"}
    table = lake.create(
        events([1]), location=f"{lake.bucket.uri}/events", properties=NO_RETENTION | data
    )
    orphan = table.folder().put("data/orphan.parquet")

    sweeper.sql(f"VACUUM {table} FULL", "--conf", "lakesweep.vacuum.orphanMinAge=0 hours")

    assert orphan not in table.folder().contents()
    assert table.ids() == [0]


def test_18_statistics_files_stay_as_long_as_their_snapshot(sweeper, lake):
    table = lake.create(events([1]))
    files = [storage.plant(table.path / f"metadata/{name}", OLD) for name in ("a.stats", "b.stats")]
    puffin, partitions = (
        {"snapshot-id": table.head(), "statistics-path": f"file://{file}", "file-size-in-bytes": 21}
        for file in files
    )
    puffin |= {"file-footer-size-in-bytes": 1, "blob-metadata": []}
    table.edit(lambda it: it.update({"statistics": [puffin], "partition-statistics": [partitions]}))
    table.backdate(OLD)

    sweeper.sql(f"VACUUM {table} FULL")
    assert all(file.exists() for file in files)

    table.append(events([1], 10))
    table.backdate(OLD)
    sweeper.sql(f"VACUUM {table} FULL")
    assert not any(file.exists() for file in files)
    assert table.load().metadata.statistics == table.load().metadata.partition_statistics == []


@pytest.mark.parametrize("slash", ["", "/"])
def test_19_version_hint_stays(lakesweep, table, slash):
    name = f"iceberg.`{table}{slash}`"
    lakesweep.sql(f"CREATE TABLE {name} (id BIGINT) USING ICEBERG; INSERT INTO {name} VALUES (1)")
    current = local(read_path(table).metadata_location)
    metadata = json.loads(current.read_text())
    current.write_text(
        json.dumps(metadata | {"location": metadata["location"].rstrip("/") + slash})
    )
    for file in storage.objects(table):
        storage.backdate_file(file, OLD)

    lakesweep.sql(f"VACUUM {name} FULL")

    assert ids_of(read_path(table)) == [1]


def test_20_each_run_sees_what_others_have_written(sweeper, lake):
    table = lake.create(events([1]))
    expire(sweeper, table)
    table.append(events([1], 10))
    table.backdate(OLD)

    sweeper.run(table)
    sweeper.sql(f"VACUUM {table} FULL")

    assert table.ids() == [0, 10]


def test_21_erasure_that_a_tag_blocks_is_reported(sweeper, lake):
    table = lake.create(with_column(events([1, 1]), "note", [HIGH, "a"]), properties=NO_RETENTION)
    table.tag(table.head(), "audit")
    sweeper.sql(f"DELETE FROM {table} WHERE note = '{HIGH}'")

    outcome = expire(sweeper, table)
    assert table.canaries() != set()
    assert "tag audit" in outcome.stdout + outcome.stderr

    table.load().manage_snapshots().remove_tag("audit").commit()
    outcome = sweeper.run(table)
    assert table.canaries() == set()
    assert "audit" not in outcome.stdout + outcome.stderr


def test_22_expired_days_go_unread_and_the_boundary_day_is_trimmed(sweeper, lake):
    data = events([11, 10, 9, 7.01, 6.99, 6, 5, 3, 1, 0])
    table = lake.create(data, spec=[("created_at", DayTransform())])
    table.edit_entries(lambda file: file.update(lower_bounds=None, upper_bounds=None))
    boundary = str((datetime.now(UTC) - timedelta(days=7, hours=1)).date())
    unread = [
        file
        for file in table.path.rglob("*.parquet")
        if file.parent.name.partition("=")[2] < boundary
    ]
    assert len(unread) == 3
    for file in unread:
        file.write_text("cannot be read")

    expire(sweeper, table, days=7)

    assert table.ids() == [4, 5, 6, 7, 8, 9]
