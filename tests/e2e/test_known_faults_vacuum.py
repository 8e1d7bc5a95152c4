"""Faults that the VACUUM and log cleanup of other Delta tools have had."""

import io
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, ref
from harness.tables import (
    DELETION_VECTORS,
    NO_RETENTION,
    ago,
    create_empty,
    events,
    protocol_with,
    with_column,
)

PAST_FILE_RETENTION = timedelta(days=8)
PAST_LOG_RETENTION = timedelta(days=40)


def append_rows(deltalake, table, count):
    for row in range(count):
        deltalake.append(table, events([1], first_id=row))


def replace_rows(deltalake, table, first_id):
    """Returns the file that this removes."""
    [removed] = DeltaTable(table).file_uris()
    deltalake.overwrite(table, events([1], first_id=first_id))
    return table / removed


def expire_a_file(deltalake, table):
    deltalake.create(table, events([1]))
    removed = replace_rows(deltalake, table, first_id=1)
    storage.backdate(table, PAST_FILE_RETENTION)
    return removed


def versions(table):
    return [commit.version for commit in delta_log.commits(table)]


@pytest.mark.parametrize("source", ["listing", "inventory"])
def test_uniforms_iceberg_metadata_is_kept(lakesweep, table, source):
    """https://github.com/delta-io/delta/issues/2273"""
    lakesweep.sql(
        f"CREATE TABLE {ref(table)} (id BIGINT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    )
    [metadata] = delta_log.commits(table)[0].all("metaData")
    metadata["configuration"] |= {
        "delta.universalFormat.enabledFormats": "iceberg",
        "delta.enableIcebergCompatV2": "true",
    }
    protocol = protocol_with(reader=["columnMapping"], writer=["icebergCompatV2"])
    delta_log.commit(table, [{"protocol": protocol}, {"metaData": metadata}])
    iceberg = storage.plant(table / "metadata/v1.metadata.json", PAST_FILE_RETENTION)
    orphan = storage.plant(table / "orphan.parquet", PAST_FILE_RETENTION)
    inventory = " UNION ALL ".join(
        f"SELECT '{file.as_uri()}' AS path, 1 AS length, false AS isDir, 0 AS modificationTime"
        for file in (iceberg, orphan)
    )

    clause = "FULL" if source == "listing" else f"USING INVENTORY ({inventory})"
    lakesweep.sql(f"VACUUM {ref(table)} {clause}")

    assert storage.data_files(table) == {iceberg}


def test_old_files_that_were_just_compacted_are_kept(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta-rs/issues/3989"""
    append_rows(deltalake, table, 2)
    storage.backdate(table, timedelta(days=100))
    DeltaTable(table).optimize.compact()
    before = storage.data_files(table)

    lakesweep.sql(f"VACUUM {ref(table)} FULL")

    assert len(before) == 3
    assert storage.data_files(table) == before
    assert deltalake.ids(table, version=1) == [0, 1]


def test_expired_commits_stay_while_no_checkpoint_replaces_them(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta-rs/issues/2016"""
    append_rows(deltalake, table, 3)
    storage.backdate(table, PAST_LOG_RETENTION)
    DeltaTable(table).optimize.compact()

    lakesweep.expire(table)

    assert versions(table)[:4] == [0, 1, 2, 3]
    assert deltalake.ids(table, version=2) == deltalake.ids(table) == [0, 1, 2]


def test_unexpired_version_below_the_checkpoint_still_reads(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta/issues/606"""
    append_rows(deltalake, table, 11)
    deltalake.checkpoint(table)
    for commit in delta_log.commits(table)[:9]:
        storage.backdate_file(commit.file, PAST_LOG_RETENTION)

    lakesweep.expire(table)

    assert deltalake.ids(table, version=9) == list(range(10))


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
def test_old_change_file_goes_and_its_readers_get_an_error(lakesweep, table, deltalake, mode):
    """https://github.com/delta-io/delta/issues/1365
    https://github.com/delta-io/delta-rs/issues/3392
    """
    deltalake.create(table, events([1, 1]), {"delta.enableChangeDataFeed": "true"})
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
    delete = delta_log.only_commit(table, "DELETE")
    [change_file] = [delta_log.path_of(table, action) for action in delete.all("cdc")]
    storage.backdate(table, PAST_FILE_RETENTION)

    lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    assert storage.data_files(table) == delta_log.live_files(table)
    assert delete.file.exists()
    with pytest.raises(Exception, match=change_file.name):
        DeltaTable(table).load_cdf(starting_version=delete.version).read_all()
    outcome = lakesweep.sql(f"SELECT * FROM {ref(table)} VERSION AS OF 0", expect=ANY_FAILURE)
    assert "vacuum" in outcome.stderr.replace(str(table), "").lower()


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
@pytest.mark.parametrize("region", ["a b", "a%20b", "a+b:c/d"])
def test_file_in_an_escaped_partition_is_really_deleted(lakesweep, table, deltalake, region, mode):
    """https://github.com/delta-io/delta-rs/issues/4646"""
    deltalake.create(table, with_column(events([1]), "region", [region]), NO_RETENTION, ["region"])
    deltalake.overwrite(table, with_column(events([1], first_id=1), "region", [region]))

    lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    assert len(storage.data_files(table)) == 1
    assert deltalake.ids(table) == [1]


def test_lite_finds_a_file_whose_tombstone_left_the_checkpoint(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta-rs/issues/3644"""
    expire_a_file(deltalake, table)
    deltalake.checkpoint(table)
    [checkpoint] = delta_log.checkpoints(table)
    assert not any(pq.read_table(checkpoint)["remove"].to_pylist())

    lakesweep.sql(f"VACUUM {ref(table)} LITE")

    assert storage.data_files(table) == delta_log.live_files(table)


@pytest.mark.parametrize(("mode", "orphan_stays"), [("FULL", False), ("", False), ("LITE", True)])
def test_only_lite_leaves_orphans(lakesweep, table, deltalake, mode, orphan_stays):
    """https://github.com/delta-io/delta-rs/issues/2349"""
    removed = expire_a_file(deltalake, table)
    orphan = storage.plant(table / "orphan.parquet", PAST_FILE_RETENTION)

    lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    assert (removed.exists(), orphan.exists()) == (False, orphan_stays)


def test_full_makes_lite_possible_on_a_pruned_log(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta/issues/4162"""
    deltalake.create(table, events([1]), NO_RETENTION)
    replace_rows(deltalake, table, first_id=1)
    deltalake.checkpoint(table)
    delta_log.cut_to_last_checkpoint(table)
    refusal = lakesweep.sql(f"VACUUM {ref(table)} LITE", expect=ANY_FAILURE)
    assert refusal.error_class == "DELTA_CANNOT_VACUUM_LITE"

    lakesweep.sql(f"VACUUM {ref(table)} FULL")
    removed = replace_rows(deltalake, table, first_id=2)
    lakesweep.sql(f"VACUUM {ref(table)} LITE")

    assert not removed.exists()
    assert deltalake.ids(table) == [2]


@pytest.mark.parametrize("spelling", ["./events", "events/", "../{parent}/events", "{absolute}"])
def test_relative_path_vacuums_like_the_absolute(lakesweep, table, deltalake, spelling):
    """https://github.com/delta-io/delta-rs/issues/663"""
    expire_a_file(deltalake, table)
    path = spelling.format(parent=table.parent.name, absolute=table)

    lakesweep.sql(f"VACUUM '{path}'", cwd=table.parent)

    assert storage.data_files(table) == delta_log.live_files(table)


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
def test_replaced_vector_goes_and_the_live_one_stays(lakesweep, table, deltalake, mode):
    """https://github.com/delta-io/delta-rs/issues/3454
    https://github.com/trinodb/trino/pull/30741
    """
    deltalake.create(table, events([1] * 4), DELETION_VECTORS)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
    [replaced] = table.rglob("deletion_vector_*.bin")
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 2")
    storage.backdate(table, PAST_FILE_RETENTION)
    before = storage.data_files(table)

    lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    assert storage.data_files(table) == before - {replaced}
    assert deltalake.ids(table) == [1, 3]


def test_emptied_folder_goes_unless_a_writer_has_put_a_file_there(lakesweep, table, deltalake):
    """https://github.com/trinodb/trino/issues/12018"""
    deltalake.create(table, events([1, 1]), NO_RETENTION, partition_by=["region"])
    DeltaTable(table).delete()
    uncommitted = storage.plant(table / "region=us/being-written.parquet", timedelta())

    # LITE lists nothing, so this file is as unknown to it as one that arrives meanwhile.
    lakesweep.sql(f"VACUUM {ref(table)} LITE")

    assert not (table / "region=eu").exists()
    assert storage.data_files(table) == {uncommitted}


def test_thousands_of_partitions_are_vacuumed_right(lakesweep, table):
    """https://github.com/delta-io/delta/issues/1248"""
    schema = pa.schema({"id": pa.int64(), "top": pa.int64(), "leaf": pa.int64()})
    create_empty(table, schema, NO_RETENTION, partition_by=["top", "leaf"])
    content = io.BytesIO()
    pq.write_table(pa.table({"id": [0]}), content)
    then = int(ago(1).timestamp() * 1000)
    files = [
        {
            "path": f"top={leaf % 2}/leaf={leaf}/part.parquet",
            "partitionValues": {"top": str(leaf % 2), "leaf": str(leaf)},
            "size": content.tell(),
            "dataChange": True,
        }
        for leaf in range(4000)
    ]
    for file in files:
        path = delta_log.path_of(table, file)
        path.parent.mkdir(parents=True)
        path.write_bytes(content.getvalue())
    delta_log.commit(table, [{"add": file | {"modificationTime": then}} for file in files])
    delta_log.commit(table, [{"remove": file | {"deletionTimestamp": then}} for file in files[::3]])
    storage.plant(table / "top=1/leaf=3997/orphan.parquet", PAST_FILE_RETENTION)

    lakesweep.sql(f"VACUUM {ref(table)} FULL")

    live = delta_log.live_files(table)
    assert storage.data_files(table) == live
    assert set(table.glob("top=*/leaf=*")) == {file.parent for file in live}


def test_vacuum_leaves_the_log_and_says_so(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta-rs/issues/3058"""
    append_rows(deltalake, table, 20)
    DeltaTable(table).optimize.compact()
    storage.backdate(table, PAST_LOG_RETENTION)
    deltalake.checkpoint(table)
    log = storage.objects(delta_log.folder(table))

    outcome = lakesweep.sql(f"VACUUM {ref(table)}")

    assert len(storage.data_files(table)) == 1
    assert log <= storage.objects(delta_log.folder(table))
    assert "leaves the log" in outcome.stderr
