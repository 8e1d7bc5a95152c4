"""What a vacuum must keep, and the tables and files that are refused."""

from datetime import timedelta

import pytest

from harness import storage
from harness.iceberg import NO_RETENTION, expire, set_policy
from harness.runner import ANY_FAILURE, Exit
from harness.tables import events


def test_retention_counts_from_when_a_snapshot_was_replaced(sweeper, lake):
    table = lake.create(events([60, 1]))
    first = table.head()
    table.backdate(timedelta(days=30))

    expire(sweeper, table)
    assert table.ids(first) == [0, 1]

    table.backdate(timedelta(days=8))
    sweeper.run(table)
    assert first not in table.snapshots()
    assert table.stored_files() == table.live_files()
    assert table.ids() == [1]


def test_branch_keeps_its_rows_and_is_named(sweeper, lake):
    table = lake.create(events([60, 1]), properties=NO_RETENTION)
    table.load().manage_snapshots().create_branch(table.head(), "trial").commit()
    table.append(events([60], 10), branch="trial")

    outcome = expire(sweeper, table)

    assert table.ids() == [1]
    assert table.ids(table.load().refs()["trial"].snapshot_id) == [0, 1, 10]
    assert "branch trial" in outcome.stdout + outcome.stderr


def test_only_old_orphans_go_and_none_in_a_dry_run(sweeper, lake):
    table = lake.create(events([1]), properties=NO_RETENTION)
    old = [
        storage.plant(table.path / name, timedelta(days=10))
        for name in ("data/lost.parquet", "metadata/lost.avro")
    ]
    young = storage.plant(table.path / "data/young.parquet", timedelta(hours=1))
    before = storage.fingerprint(table.path)

    sweeper.sql(f"VACUUM {table} DRY RUN")
    assert storage.fingerprint(table.path) == before
    sweeper.sql(f"VACUUM {table} FULL")

    assert [file.exists() for file in (*old, young)] == [False, False, True]
    assert table.ids() == [0]


def test_gc_disabled_keeps_every_file(sweeper, lake):
    table = lake.create(events([60, 1]), properties=NO_RETENTION | {"gc.enabled": "false"})
    first, before = table.head(), storage.objects(table.path)
    set_policy(sweeper, table)

    passed = sweeper.run(table, expect=ANY_FAILURE | {Exit.DONE})
    refused = sweeper.sql(f"VACUUM {table}", expect=Exit.REFUSED)

    assert "gc.enabled" in passed.stdout + passed.stderr
    assert "gc.enabled" in refused.stderr
    assert storage.objects(table.path) >= before
    assert (table.ids(first), table.ids()) == ([0, 1], [1])


@pytest.mark.parametrize("name", ["ORC", "AVRO"])
def test_other_file_formats_are_dropped_whole_but_not_read(sweeper, lake, name):
    table = lake.create(events([60, 60]), events([1, 1], 10))
    table.edit_entries(lambda file: file.update(file_format=name))

    expire(sweeper, table)
    [_] = live = table.live_files()
    refused = sweeper.sql(f"DELETE FROM {table} WHERE id = 10", expect=Exit.REFUSED)

    assert name in refused.stderr.upper()
    assert table.live_files() == live


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"properties": {"encryption.key-id": "k"}}, "encrypted"),
        ({"encryption-keys": [{"key-id": "k", "encrypted-key-metadata": "AA=="}]}, "encrypted"),
        ({"format-version": 4}, "version"),
    ],
    ids=["key-id", "keys", "v4"],
)
def test_unsupported_table_is_refused_by_name(sweeper, lake, change, word):
    table = lake.create(events([60, 1]))
    folder = table.path
    table.edit(lambda metadata: metadata.update(change))
    before = storage.fingerprint(folder)

    for statement in (f"DELETE FROM {table} WHERE id = 0", f"VACUUM {table}"):
        assert word in sweeper.sql(statement, expect=Exit.REFUSED).stderr

    assert storage.fingerprint(folder) == before


def test_stale_catalog_entry_spares_what_was_written_since(sweeper, lake):
    table = lake.create(events([1]))
    lake.catalog.register_table((lake.namespace, "moved"), table.load().metadata_location)
    lake["moved"].append(events([1], 10))
    table.backdate(timedelta(days=10))

    assert "another catalog" in sweeper.sql(f"VACUUM {table} FULL").stderr
    assert lake["moved"].ids() == [0, 10]


def test_neighbour_is_spared_when_our_metadata_lies_elsewhere(sweeper, lake, tmp_path):
    elsewhere = {"write.metadata.path": f"file://{tmp_path}/metadata"}
    table = lake.create(events([1]), properties=elsewhere)
    neighbour = lake.create(events([1], 10), name="other", location=table.load().location())
    table.backdate(timedelta(days=10))

    sweeper.sql(f"VACUUM {table} FULL")

    assert (table.ids(), neighbour.ids()) == ([0], [10])


@pytest.mark.parametrize("folder", ["table/_data", "outside"])
def test_expired_files_leave_a_data_path_that_no_listing_sees(sweeper, lake, tmp_path, folder):
    properties = NO_RETENTION | {"write.data.path": f"file://{tmp_path}/{folder}"}
    table = lake.create(events([60, 1]), properties=properties, location=f"file://{tmp_path}/table")

    expire(sweeper, table)

    assert {f"file://{file}" for file in storage.objects(tmp_path / folder)} == table.live_files()
    assert table.ids() == [1]


def test_rewritten_file_has_no_bounds_that_pass_over_nan(sweeper, lake):
    table = lake.create(events([60, 1, 1]).append_column("x", [[0.0, 1.0, float("nan")]]))

    expire(sweeper, table)

    [task] = table.load().scan().plan_files()
    assert table.load().schema().find_field("x").field_id not in task.file.upper_bounds
    assert table.load().schema().find_field("id").field_id in task.file.upper_bounds


@pytest.mark.parametrize("name", ["v1.metadata.json", "v1.metadata.json.gz"])
def test_no_orphan_goes_beside_what_may_be_another_tables_metadata(sweeper, lake, name):
    table = lake.create(events([1]), properties=NO_RETENTION)
    theirs = [
        storage.plant(table.path / key, timedelta(days=10))
        for key in (f"other/{name}", "data/theirs.parquet")
    ]

    outcome = sweeper.sql(f"VACUUM {table} FULL")

    assert all(file.exists() for file in theirs)
    assert "another table" in outcome.stderr
