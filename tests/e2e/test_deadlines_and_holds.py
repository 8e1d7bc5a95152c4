"""DELETE ROWS WITHIN, and the statements of legal holds."""

import pytest

from harness import storage
from harness.runner import Exit, Lakesweep, ref
from harness.stores import on
from harness.tables import NO_RETENTION, events

RETENTION = "delta.deletedFileRetentionDuration"


def within(lakesweep, table, days, **options):
    statement = f"ALTER TABLE {ref(table)} DELETE ROWS WITHIN {days} DAYS AFTER created_at"
    return lakesweep.sql(statement, **options)


@pytest.mark.parametrize(
    ("deadline", "properties", "expiry"),
    [(30, {}, "17"), (90, {RETENTION: "interval 30 days"}, "54"), (13, {}, "0")],
)
def test_deadline_sets_the_expiry(lakesweep, deltalake, table, deadline, properties, expiry):
    deltalake.create(table, events([1]), properties)
    within(lakesweep, table, deadline)
    stored = deltalake.properties(table)
    assert stored["autottl.expireInDays"] == expiry
    assert stored["lakesweep.deadlineDays"] == str(deadline)

    lakesweep.set_policy(table, 400)
    assert "lakesweep.deadlineDays" not in deltalake.properties(table)


def test_impossible_deadline_is_refused(lakesweep, deltalake, table):
    deltalake.create(table, events([1]))
    refusal = within(lakesweep, table, 12, expect=Exit.REFUSED)
    assert refusal.error_class == "AUTO_TTL_DEADLINE_IMPOSSIBLE"
    assert deltalake.properties(table) == {}


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [(RETENTION, "20 days", "retention"), ("lakesweep.passInterval", "5 days", "too rare")],
)
def test_pass_runs_but_exits_3_when_the_deadline_breaks(
    lakesweep, deltalake, table, key, value, cause
):
    deltalake.create(table, events([18, 16]))
    within(lakesweep, table, 30)
    lakesweep.set_property(table, key, value)

    outcome = lakesweep.run(table, expect=Exit.PARTLY_DONE)

    assert outcome.error_class == "AUTO_TTL_DEADLINE_AT_RISK"
    assert cause in outcome.stderr
    assert deltalake.ids(table) == [1]


@on("s3")
def test_versioning_breaks_a_deadline(bucket, deltalake, tmp_path):
    lakesweep, table = Lakesweep(tmp_path / "home", bucket.env()), bucket / "events"
    deltalake.create(table, events([18, 16]))
    within(lakesweep, table, 30)
    lakesweep.run(table)
    bucket.enable_versioning()
    assert "version" in lakesweep.run(table, expect=Exit.PARTLY_DONE).stderr
    lakesweep.set_property(table, "lakesweep.vacuum.deleteVersions", "true")
    lakesweep.run(table)


def test_hold_counts_from_an_empty_home(lakesweep, deltalake, table, tmp_path):
    deltalake.create(table, events([100, 100, 1]), NO_RETENTION, partition_by=["region"])
    lakesweep.set_policy(table)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD `Case-7` WHERE region = 'us'")
    elsewhere = Lakesweep(tmp_path / "empty")

    assert elsewhere.run(table, "--dry-run").step("DELETE")["rows"] == 1
    elsewhere.run(table)
    assert deltalake.ids(table) == [1, 2]
    assert elsewhere.verify(table)["verdict"] == "held"

    lakesweep.sql(f"ALTER TABLE {ref(table)} DROP HOLD `case-7`")
    elsewhere.run(table)
    assert deltalake.ids(table) == [2]


@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE {} UNSET TBLPROPERTIES ('lakesweep.hold.h')",
        "ALTER TABLE {} SET HOLD h WHERE id = 2",
        "ALTER TABLE {} SET HOLD other WHERE id IN (SELECT 1)",
        "ALTER TABLE {} DROP COLUMN note",
        "ALTER TABLE {} RENAME COLUMN id TO number",
        "RESTORE TABLE {} TO VERSION AS OF 0",
    ],
)
def test_hold_cannot_be_got_round(lakesweep, table, statement):
    lakesweep.sql(f"""CREATE TABLE {ref(table)} (id BIGINT, note STRING)
        TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
        INSERT INTO {ref(table)} VALUES (1, 'a');
        ALTER TABLE {ref(table)} SET HOLD h WHERE id = 1""")
    before = storage.fingerprint(table)
    lakesweep.sql(statement.format(ref(table)), expect=Exit.REFUSED)
    assert storage.fingerprint(table) == before


def test_hold_on_a_former_partition_column_keeps_its_files(lakesweep, deltalake, table):
    deltalake.create(table, events([1, 1]), NO_RETENTION, partition_by=["region"])
    deltalake._write(
        table, events([1]), mode="overwrite", schema_mode="overwrite", partition_by=["id"]
    )
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE region = 'us'")
    lakesweep.run(table)
    assert {file.parent.name for file in storage.data_files(table)} == {"region=us", "id=0"}


def test_hold_on_a_column_that_another_engine_dropped_stops_the_pass(lakesweep, deltalake, table):
    deltalake.create(table, events([100]), NO_RETENTION)
    lakesweep.set_policy(table)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE note = 'x'")
    without = events([100]).drop_columns("note")
    deltalake._write(table, without, mode="overwrite", schema_mode="overwrite")
    before = storage.data_files(table)

    assert lakesweep.run(table, expect=Exit.REFUSED).error_class == "HOLD_NOT_APPLICABLE"
    assert storage.data_files(table) == before
