"""A pass ends with a checkpoint and log cleanup, so that erased values leave the log too."""

import os
import uuid
from datetime import timedelta

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from harness import canary, delta_log, storage
from harness.canary import HIGH
from harness.runner import ANY_FAILURE, Exit
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events, protocol_with, with_column

PAST_RETENTION = timedelta(days=32)


def age_log(table, age=PAST_RETENTION):
    for file in storage.objects(delta_log.folder(table)):
        storage.backdate_file(file, age)


def versions(table):
    return [commit.version for commit in delta_log.commits(table)]


def checkpoint_versions(table):
    return sorted({int(file.name[:20]) for file in delta_log.checkpoints(table)})


def build(deltalake, table, properties=None):
    """Versions 0 to 5, each of which adds its id, with checkpoints at 1 and 3."""
    deltalake.create(table, events([1]), properties)
    for version in range(1, 6):
        deltalake.append(table, events([1], first_id=version))
        if version in (1, 3):
            deltalake.checkpoint(table)


def upgrade(table, protocol, properties):
    [metadata] = delta_log.commits(table)[0].all("metaData")
    changed = metadata | {"configuration": properties}
    delta_log.commit(table, [{"protocol": protocol}, {"metaData": changed}])


@pytest.mark.parametrize("logging", ["true", "false"])
@pytest.mark.parametrize(
    ("properties", "partition_by"),
    [({}, None), (DELETION_VECTORS, None), ({}, ["note"])],
    ids=["bounds", "vectors", "partition"],
)
def test_erased_value_leaves_an_idle_tables_log(
    lakesweep, table, deltalake, duckdb, properties, partition_by, logging
):
    data = with_column(events([1, 40]), "note", ["kept", HIGH])
    deltalake.create(table, data, NO_RETENTION | properties, partition_by)
    deltalake.checkpoint(table)
    lakesweep.set_policy(table)
    setting = f"spark.databricks.delta.vacuum.logging.enabled={logging}"
    lakesweep.run(table, "--conf", setting)
    assert canary.find(storage.objects(delta_log.folder(table)))

    age_log(table)
    lakesweep.run(table, "--conf", setting)

    assert canary.find(storage.objects(table)) == set()
    assert deltalake.ids(table) == duckdb.ids(table) == [0]


def test_another_engines_last_delete_is_pushed_out_of_the_log(lakesweep, table, deltalake):
    deltalake.create(table, with_column(events([1, 1]), "note", ["kept", HIGH]), NO_RETENTION)
    DeltaTable(table).delete(f"note = '{HIGH}'")
    no_audit = ("--conf", "spark.databricks.delta.vacuum.logging.enabled=false")

    lakesweep.run(table, *no_audit)
    cleanup = delta_log.only_commit(table, "LOG CLEANUP")
    assert [list(action) for action in cleanup.actions] == [["commitInfo"]]

    age_log(table)
    lakesweep.run(table, *no_audit)
    assert versions(table) == [cleanup.version]
    assert canary.find(storage.objects(table)) == set()
    assert deltalake.ids(table) == [0]


def test_idle_table_is_checkpointed_once(lakesweep, table, deltalake):
    build(deltalake, table)

    lakesweep.run(table)
    after_one_pass = storage.fingerprint(delta_log.folder(table))
    lakesweep.run(table)

    assert (versions(table), checkpoint_versions(table)) == ([0, 1, 2, 3, 4, 5], [1, 3, 5])
    assert storage.fingerprint(delta_log.folder(table)) == after_one_pass
    delta_log.cut_to_last_checkpoint(table)
    assert deltalake.ids(table) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(("last_old", "first_kept"), [(0, 0), (1, 1), (2, 1), (4, 3), (5, 5)])
def test_every_version_within_the_retention_stays_readable(
    lakesweep, table, deltalake, last_old, first_kept
):
    build(deltalake, table)
    for commit in delta_log.commits(table)[: last_old + 1]:
        storage.backdate_file(commit.file, PAST_RETENTION)

    lakesweep.run(table)

    assert versions(table) == list(range(first_kept, 6))
    assert checkpoint_versions(table) == [each for each in (1, 3, 5) if each >= first_kept]
    for version in versions(table):
        assert deltalake.ids(table, version=version) == list(range(version + 1))


@pytest.mark.parametrize(("seconds", "first_kept"), [(-10, 3), (10, 0)])
def test_cutoff_is_a_midnight_in_utc(lakesweep, table, deltalake, seconds, first_kept):
    # This retention ends at noon, so the test does not depend on when it runs.
    retention = f"interval {10 * 24 + ago().hour - 12} hours"
    build(deltalake, table, {"delta.logRetentionDuration": retention})
    midnight = ago(10).replace(hour=0, minute=0, second=0, microsecond=0)
    for commit in delta_log.commits(table)[:4]:
        written = midnight.timestamp() + seconds + commit.version
        os.utime(commit.file, (written, written))

    lakesweep.run(table, env={"TZ": "Pacific/Kiritimati"})

    assert versions(table)[0] == first_kept


def test_cleanup_can_be_switched_off(lakesweep, table, deltalake):
    build(deltalake, table, {"delta.enableExpiredLogCleanup": "false"})
    age_log(table)
    before = storage.objects(table)

    lakesweep.run(table)

    assert before <= storage.objects(table)
    assert checkpoint_versions(table) == [1, 3, 5]


def test_dry_run_counts_the_log_files_and_keeps_them(lakesweep, table, deltalake):
    build(deltalake, table)
    age_log(table)
    before = storage.objects(table)

    planned = lakesweep.run(table, "--dry-run").step("LOG CLEANUP")
    assert storage.objects(table) == before

    lakesweep.run(table)
    assert planned["files_removed"] == len(before - storage.objects(table))


def test_checksums_and_compacted_logs_go_with_their_commits(lakesweep, table, deltalake):
    build(deltalake, table)
    DeltaTable(table).compact_logs(1, 2)
    log = delta_log.folder(table)
    storage.plant(log / f"{2:020}.crc", timedelta())
    storage.plant(log / "notes.txt", timedelta())
    assert list(log.glob("*.compacted.json"))
    age_log(table)

    lakesweep.run(table)

    left = {file.name for file in log.iterdir() if not file.name.startswith(("_", f"{5:020}"))}
    assert left == {"notes.txt"}
    assert deltalake.ids(table) == [0, 1, 2, 3, 4, 5]


def test_damaged_checkpoint_is_not_made_the_only_record(lakesweep, table, deltalake):
    build(deltalake, table)
    deltalake.checkpoint(table)
    for commit in delta_log.commits(table)[:5]:
        storage.backdate_file(commit.file, PAST_RETENTION)
    delta_log.checkpoints(table)[1].write_bytes(b"damaged")

    lakesweep.run(table, expect=ANY_FAILURE | {Exit.DONE})

    assert deltalake.ids(table, version=2) == [0, 1, 2]


@pytest.mark.parametrize(("protected_before", "first_kept"), [(3, 3), (4, 0)])
def test_protected_history_goes_all_at_once_or_not_at_all(
    lakesweep, table, deltalake, protected_before, first_kept
):
    build(deltalake, table)
    for commit in delta_log.commits(table)[:5]:
        storage.backdate_file(commit.file, PAST_RETENTION)
    upgrade(
        table,
        protocol_with(writer=["checkpointProtection"]),
        {"delta.requireCheckpointProtectionBeforeVersion": str(protected_before)},
    )

    lakesweep.run(table)

    assert versions(table) == list(range(first_kept, 7))
    assert checkpoint_versions(table) == [each for each in (1, 3, 6) if each >= first_kept]


def write_v2_checkpoint(table, deltalake):
    """Checkpoints the newest version as JSON with one sidecar, which it returns."""
    log, version = delta_log.folder(table), delta_log.version(table)
    deltalake.checkpoint(table)
    [classic] = log.glob(f"{version:020}.checkpoint.*")
    actions = pq.read_table(classic, columns=["add", "remove"]).filter(pc.field("add").is_valid())
    classic.unlink()
    (log / "_last_checkpoint").unlink()
    sidecar = log / "_sidecars" / f"{uuid.UUID(int=version)}.parquet"
    sidecar.parent.mkdir(exist_ok=True)
    pq.write_table(actions, sidecar)
    pointer = {"path": sidecar.name, "sizeInBytes": sidecar.stat().st_size, "modificationTime": 0}
    delta_log.write_actions(
        log / f"{version:020}.checkpoint.{uuid.UUID(int=version)}.json",
        [
            {"checkpointMetadata": {"version": version}},
            *delta_log.commits(table)[1].actions,
            {"sidecar": pointer},
        ],
    )
    return sidecar


def test_sidecars_go_when_no_checkpoint_needs_them(lakesweep, table, deltalake, duckdb):
    deltalake.create(table, events([1]))
    upgrade(table, protocol_with(reader=["v2Checkpoint"]), {"delta.checkpointPolicy": "v2"})
    write_v2_checkpoint(table, deltalake)
    deltalake.append(table, events([1], first_id=1))
    needed = write_v2_checkpoint(table, deltalake)
    age_log(table)
    being_written = storage.plant(needed.with_name("young.parquet"), timedelta(hours=1))
    deltalake.append(table, events([1], first_id=2))

    lakesweep.run(table)

    assert set(needed.parent.iterdir()) == {needed, being_written}
    assert versions(table) == [2, 3]
    assert duckdb.ids(table, version=2) == [0, 1]
    delta_log.cut_to_last_checkpoint(table)
    assert deltalake.ids(table) == duckdb.ids(table) == [0, 1, 2]
