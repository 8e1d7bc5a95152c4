"""REORG ... APPLY (PURGE) turns soft deletes into rewritten files, which VACUUM can then drop."""

from harness import canary, delta_log, storage
from harness.canary import HIGH
from harness.runner import ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events, with_column

DATA = with_column(events([1] * 4), "note", ["kept", HIGH, "kept", "kept"])


def test_soft_deleted_row_leaves_storage_only_after_purge_and_vacuum(
    lakesweep, table, spark, deltalake
):
    spark.create(table, DATA, DELETION_VECTORS | NO_RETENTION, partition_by=["region"])
    spark.sql(f"DELETE FROM {ref(table)} WHERE id = 1")

    lakesweep.sql(f"VACUUM {ref(table)}")
    assert canary.find_in_data(table)
    assert deltalake.ids(table) == [0, 2, 3]

    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE)")
    reorg = delta_log.only_commit(table, "REORG")
    [add], [remove] = reorg.all("add"), reorg.all("remove")
    assert (add["dataChange"], remove["dataChange"]) == (False, False)
    assert canary.find_in_data(table)

    lakesweep.sql(f"VACUUM {ref(table)}")
    assert canary.find_in_data(table) == set()
    assert storage.data_files(table) == delta_log.live_files(table)
    for reader in (spark, deltalake):
        assert reader.ids(table) == [0, 2, 3]


def test_nothing_to_purge_commits_nothing(lakesweep, table, deltalake):
    deltalake.create(table, DATA, DELETION_VECTORS)
    before = storage.fingerprint(table)

    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE)")

    assert storage.fingerprint(table) == before
