"""Commits whose checks no longer stand. A REST catalog has no requirement for properties."""

from datetime import timedelta

import pytest

from harness.iceberg import MERGE_ON_READ, NO_RETENTION, local, set_policy
from harness.runner import ANY_FAILURE, Exit
from harness.tables import events

EITHER = ANY_FAILURE | {Exit.DONE, Exit.RETRY}

# The mock only times the rival. Iceberg's own server judges each commit.
in_real_server = pytest.mark.parametrize("lake", ["rest"], indirect=True)


@pytest.fixture
def by_rest(configured, rest):
    return configured({"uri": rest.uri})


def hold(lakesweep, table):
    return lambda: lakesweep.sql(f"ALTER TABLE {table} SET HOLD inquiry WHERE id = 1")


@in_real_server
def test_delete_spares_a_row_that_was_held_meanwhile(by_rest, lake, rest):
    table = lake.create(events([1, 1, 1]))
    rest.before_any_commit = [hold(by_rest, table)]

    by_rest.sql(f"DELETE FROM {table} WHERE id < 2", expect=EITHER)

    assert not rest.before_any_commit
    assert 1 in table.ids()


@in_real_server
def test_restore_is_refused(by_rest, lake, rest):
    table = lake.create(events([1]))
    first = table.head()
    table.append(events([1], 1))
    rest.before_any_commit = [hold(by_rest, table)]

    by_rest.sql(f"RESTORE TABLE {table} TO VERSION AS OF {first}", expect=Exit.RETRY)

    assert table.ids() == [0, 1]


@pytest.mark.parametrize(
    "change",
    ["SET HOLD inquiry", "SET TBLPROPERTIES ('iceberg.deletedFileRetentionDuration' = '30 days')"],
)
@in_real_server
def test_snapshot_does_not_expire_on_the_old_rules(by_rest, lake, rest, change):
    table = lake.create(events([1, 1]), properties=NO_RETENTION)
    first = table.head()
    table.delete("id = 1")
    table.backdate(timedelta(days=1))
    rest.before_any_commit = [lambda: by_rest.sql(f"ALTER TABLE {table} {change}")]

    by_rest.sql(f"VACUUM {table}", expect=Exit.RETRY)

    assert table.ids(first) == [0, 1]


@in_real_server
def test_pass_obeys_a_policy_that_was_lengthened_meanwhile(by_rest, lake, rest):
    table = lake.create(events([100, 40, 1]))
    set_policy(by_rest, table)
    rest.before_any_commit = [lambda: set_policy(by_rest, table, days=90)]

    by_rest.run(table)

    assert table.ids() == [1, 2]


@in_real_server
def test_other_changes_add_no_snapshot(by_rest, lake):
    table = lake.create(events([1]))
    before = table.snapshots()

    set_policy(by_rest, table)
    by_rest.sql(f"ALTER TABLE {table} SET TBLPROPERTIES (team = 'a')")

    assert table.snapshots() == before


def test_hold_is_set_on_a_table_that_takes_no_snapshot(by_rest, lake):
    table = lake.create(events([1]))
    [manifest_list] = table.path.glob("metadata/snap-*")
    manifest_list.unlink()

    by_rest.sql(f"ALTER TABLE {table} SET HOLD inquiry")

    assert "lakesweep.hold.inquiry" in table.load().properties


@pytest.mark.parametrize("lost", ["data", "deletes"])
def test_restore_needs_the_files_that_it_brings_back(sweeper, lake, lost):
    table = lake.create(events([1, 1]), properties=MERGE_ON_READ)
    [data] = table.live_files()
    sweeper.sql(f"DELETE FROM {table} WHERE id = 0")
    earlier, [deletes] = table.head(), table.live_files() - {data}
    sweeper.sql(f"REORG TABLE {table} APPLY (PURGE)")
    local({"data": data, "deletes": deletes}[lost]).unlink()

    refused = sweeper.sql(f"RESTORE TABLE {table} TO VERSION AS OF {earlier}", expect=Exit.FAILED)

    assert refused.error_class == "ICEBERG_SNAPSHOT_VACUUMED"
    assert table.ids() == [1]
