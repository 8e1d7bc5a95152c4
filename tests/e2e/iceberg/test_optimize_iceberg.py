"""OPTIMIZE on Spark's Iceberg tables, and dropping their tags and branches."""

import pytest

from harness import canary, iceberg
from harness.canary import HIGH, LOW
from harness.iceberg import NO_RETENTION
from harness.runner import Exit
from harness.tables import events
from iceberg.spark_table import COW, DATA, MOR, files_with_a_canary, row


@pytest.mark.parametrize(
    ("version", "mode", "partition_by"),
    [(1, COW, None), (2, MOR, "region"), (3, MOR, "months(created_at)"), (3, COW, "region")],
)
def test_spark_reads_the_same_rows_and_lineage(spark_events, version, mode, partition_by):
    table = spark_events
    table.create(version, mode, [row(0), row(1), row(2, note=LOW)], partition_by)
    table.insert([row(3, note=HIGH), row(4), row(5)])
    table.in_spark("DELETE FROM {t} WHERE id = 2")
    if mode == MOR and partition_by == "region":
        table.delete_equal([{"id": 3}], {"region": "us"})
    else:
        table.in_spark("DELETE FROM {t} WHERE id = 3")
    table.insert([row(3), row(6)])
    rows, lineage = table.rows(), version == 3 and table.lineage()

    table.in_lakesweep("OPTIMIZE {t}")

    assert table.rows() == rows
    assert version < 3 or table.lineage() == lineage
    assert len(table.files()) == len(table.paths(DATA)) == (2 if partition_by == "region" else 1)
    assert not canary.find(table.paths(DATA))
    assert len(table.in_spark("SELECT path FROM {t}.manifests")) == 1
    kinds = table.in_spark("SELECT operation FROM {t}.snapshots ORDER BY committed_at")
    assert {each["operation"] for each in kinds[5:]} == {"replace"}
    table.in_lakesweep("VACUUM {t}")
    assert files_with_a_canary(table.folder) == set()
    table.assert_spark_carries_on(rows)


def test_running_stream_sees_no_new_rows(spark_events, spark, tmp_path):
    table = spark_events
    table.create(2, COW, [row(0)])
    table.insert([row(1)])

    with spark.following(spark.session.readStream.table(table.name), tmp_path) as read_ids:
        assert read_ids() == [0, 1]
        table.in_lakesweep("OPTIMIZE {t}")
        table.insert([row(2)])
        assert read_ids() == [0, 1, 2]

    assert len(table.files()) == 2


@pytest.mark.parametrize("lake", ["local", "rest"], indirect=True)
def test_dropped_tag_and_branch_release_their_files(lake, sweeper):
    table = lake.create(events([1, 1]), properties=NO_RETENTION)
    table.tag(table.head(), "audit")
    table.load().manage_snapshots().create_branch(table.head(), "draft").commit()
    table.delete("id = 0")

    for wrong in ("TAG draft", "BRANCH main", "TAG absent"):
        sweeper.sql(f"ALTER TABLE {table} DROP {wrong}", expect=frozenset(Exit) - {Exit.DONE})
    sweeper.sql(f"ALTER TABLE {table} DROP TAG IF EXISTS absent; VACUUM {table}")
    assert len(table.stored_files()) == 2
    sweeper.sql(
        f"ALTER TABLE {table} DROP TAG audit; ALTER TABLE {table} DROP BRANCH draft; VACUUM {table}"
    )

    assert set(table.load().refs()) == {"main"}
    assert table.stored_files() == table.live_files()
    assert iceberg.ids_of(table.load()) == [1]
