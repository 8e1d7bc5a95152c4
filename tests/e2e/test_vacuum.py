"""VACUUM deletes the files that are both unreferenced and old enough, and no others."""

from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import delta_log, storage
from harness.runner import Exit, ref
from harness.tables import NO_RETENTION, events

NO_CHECK = "SET spark.databricks.delta.retentionDurationCheck.enabled=false"


@pytest.fixture
def files(table, deltalake):
    """Three files, all written over 20 days ago: removed 10 days ago, 2 days ago, and live."""
    written = []
    for row in range(3):
        deltalake.overwrite(table, events([1], first_id=row))
        written += delta_log.live_files(table)
        storage.backdate(table, timedelta(days=(20, 8, 2)[row]))
    for file in written:
        storage.backdate_file(file, timedelta(days=20))
    return SimpleNamespace(old=written[0], recent=written[1], live=written[2], all=set(written))


def paths(outcome):
    return [Path(row["path"]) for row in outcome.rows]


@pytest.mark.parametrize("mode", ["", "FULL"])
def test_file_is_judged_by_its_removal_time(lakesweep, table, files, deltalake, mode):
    outcome = lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    assert paths(outcome) == [table]
    assert storage.data_files(table) == {files.recent, files.live}
    assert (deltalake.ids(table, version=1), deltalake.ids(table)) == ([1], [2])


def test_dry_run_lists_what_spark_lists_and_changes_nothing(lakesweep, table, files, spark):
    orphan = storage.plant(table / "orphan.parquet", timedelta(days=8))
    before = storage.fingerprint(table)

    ours = paths(lakesweep.sql(f"VACUUM '{table}' DRY RUN"))

    assert storage.fingerprint(table) == before
    assert sorted(ours) == sorted([files.old, orphan])
    sparks = spark.sql(f"VACUUM {ref(table)} DRY RUN")
    assert sorted(Path(row["path"].removeprefix("file:")) for row in sparks) == sorted(ours)


def test_clauses_come_in_any_order(lakesweep, table, files):
    outcome = lakesweep.sql(f"VACUUM {ref(table)} DRY RUN RETAIN 200 HOURS FULL")

    assert paths(outcome) == [files.old]


def test_retain_longer_than_the_tables_is_honoured(lakesweep, table, files):
    lakesweep.sql(f"VACUUM {ref(table)} RETAIN {15 * 24} HOURS")

    assert storage.data_files(table) == files.all


def test_retain_shorter_than_the_tables_is_refused(lakesweep, table, files):
    before = storage.fingerprint(table)

    outcome = lakesweep.sql(f"VACUUM {ref(table)} RETAIN 167 HOURS", expect=Exit.REFUSED)

    assert outcome.error_class == "DELTA_VACUUM_RETENTION_PERIOD_TOO_SHORT"
    assert storage.fingerprint(table) == before


def test_short_retain_is_honoured_with_the_check_off(lakesweep, table, files, deltalake):
    lakesweep.sql(f"{NO_CHECK}; VACUUM {ref(table)} RETAIN 72 HOURS")
    assert storage.data_files(table) == {files.recent, files.live}

    setting = NO_CHECK.removeprefix("SET ")
    lakesweep.sql(f"VACUUM {ref(table)} RETAIN 0 HOURS", "--conf", setting)
    assert storage.data_files(table) == {files.live}
    assert deltalake.ids(table) == [2]


def test_audit_commits_record_what_was_deleted(lakesweep, table, files):
    version, size = delta_log.version(table), files.old.stat().st_size

    lakesweep.sql(f"VACUUM {ref(table)}")

    start, end = delta_log.commits(table, after=version)
    assert (start.operation, end.operation) == ("VACUUM START", "VACUUM END")
    assert int(start.info["operationMetrics"]["numFilesToDelete"]) == 1
    assert int(start.info["operationMetrics"]["sizeOfDataToDelete"]) == size
    assert int(end.info["operationMetrics"]["numDeletedFiles"]) == 1
    assert end.info["operationParameters"]["status"] == "COMPLETED"
    assert len(start.actions) == len(end.actions) == 1


def test_audit_commits_can_be_switched_off(lakesweep, table, files):
    version = delta_log.version(table)

    lakesweep.sql(f"SET spark.databricks.delta.vacuum.logging.enabled=false; VACUUM {ref(table)}")

    assert delta_log.version(table) == version
    assert not files.old.exists()


def test_young_orphan_outlives_a_retention_of_zero(lakesweep, table, deltalake):
    deltalake.create(table, events([1]), NO_RETENTION)
    young = storage.plant(table / "being-written.parquet", timedelta(days=2))
    storage.plant(table / "abandoned.parquet", timedelta(days=4))

    lakesweep.sql(f"VACUUM {ref(table)}")
    assert storage.data_files(table) == delta_log.live_files(table) | {young}

    lakesweep.sql(f"{NO_CHECK}; VACUUM {ref(table)}")
    assert storage.data_files(table) == delta_log.live_files(table)


def test_orphan_younger_than_the_retention_stays(lakesweep, table, files):
    orphan = storage.plant(table / "orphan.parquet", timedelta(days=5))

    lakesweep.sql(f"VACUUM {ref(table)}")

    assert storage.data_files(table) == {orphan, files.recent, files.live}


def test_hidden_names_are_left_alone(lakesweep, table, files):
    age = timedelta(days=100)
    hidden = {storage.plant(table / name, age) for name in ("_stream/0", ".keep", "sub/_SUCCESS")}
    for name in ("sub/stray.csv", "_change_data/cdc.parquet"):
        storage.plant(table / name, age)

    lakesweep.sql(f"VACUUM {ref(table)}")

    assert storage.data_files(table) == hidden | {files.recent, files.live}


def test_table_inside_the_table_is_left_alone(lakesweep, table, files, deltalake):
    inner = table / "archive"
    deltalake.create(inner, events([1]))
    storage.backdate(inner, timedelta(days=100))
    before = storage.fingerprint(inner)

    lakesweep.sql(f"VACUUM {ref(table)}")

    assert storage.fingerprint(inner) == before
    assert not files.old.exists()


def test_pass_vacuums_even_when_no_row_is_due(lakesweep, table, files):
    lakesweep.expire(table)

    assert storage.data_files(table) == {files.recent, files.live}
