"""Faults that the DELETE and PURGE of other Delta tools have had."""

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from harness import canary, delta_log
from harness.canary import HIGH
from harness.engines import rows_of
from harness.runner import ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events, with_column

FEED = {"delta.enableChangeDataFeed": "true"}

either_way = pytest.mark.parametrize("vectors", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])


def delete(lakesweep, table, predicate):
    """Returns the number of rows reported and the commit."""
    [row] = lakesweep.sql(f"DELETE FROM {ref(table)} WHERE {predicate}").rows
    return row["num_affected_rows"], delta_log.commits(table)[-1]


def test_second_vector_replaces_the_first(lakesweep, table, deltalake, duckdb):
    """https://github.com/trinodb/trino/issues/24648"""
    deltalake.create(table, events([1] * 10, first_id=1), DELETION_VECTORS)

    _, first = delete(lakesweep, table, "id = 5")
    _, second = delete(lakesweep, table, "id = 9")

    [add], [remove] = first.all("add"), second.all("remove")
    assert remove["deletionVector"] == add["deletionVector"]
    for reader in (deltalake, duckdb):
        assert reader.ids(table) == [1, 2, 3, 4, 6, 7, 8, 10]


@pytest.mark.parametrize("everything", ["true", "id >= 0", "note LIKE 'note%'"])
def test_file_with_a_vector_can_be_deleted_whole(lakesweep, table, deltalake, everything):
    """https://github.com/trinodb/trino/pull/30343"""
    deltalake.create(table, events([1] * 3), DELETION_VECTORS)
    delete(lakesweep, table, "id = 1")

    reported, _ = delete(lakesweep, table, everything)

    assert reported == 2
    assert deltalake.ids(table) == []
    assert delta_log.live_adds(table) == []


@either_way
@pytest.mark.parametrize("form", ["created_at < {}", "NOT (created_at >= {})"])
def test_row_whose_predicate_is_null_stays(lakesweep, table, deltalake, vectors, form):
    """https://github.com/lakehq/sail/pull/2321"""
    deltalake.create(table, events([60, 1, None]), vectors)

    delete(lakesweep, table, form.format(f"TIMESTAMP '{ago(30):%Y-%m-%d %H:%M:%S}'"))

    assert deltalake.ids(table) == [1, 2]


def test_partition_delete_writes_no_change_files(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta-rs/issues/3687"""
    deltalake.create(table, events([1] * 4), FEED, partition_by=["region"])

    _, commit = delete(lakesweep, table, "region = 'us'")

    assert {kind for action in commit.actions for kind in action} == {"commitInfo", "remove"}
    assert list(table.glob("_change_data/**/*.parquet")) == []
    feed = pa.table(DeltaTable(table).load_cdf(starting_version=commit.version).read_all())
    assert [(row["id"], row["_change_type"]) for row in rows_of(feed)] == [
        (1, "delete"),
        (3, "delete"),
    ]


@either_way
def test_deleted_rows_are_counted_with_a_change_feed(lakesweep, table, deltalake, vectors):
    """https://github.com/delta-io/delta-rs/issues/4353"""
    deltalake.create(table, events([1] * 5), FEED | vectors)

    reported, commit = delete(lakesweep, table, "id IN (1, 3)")

    assert reported == int(commit.info["operationMetrics"]["numDeletedRows"]) == 2
    assert deltalake.ids(table) == [0, 2, 4]


def test_purge_removes_a_dropped_column(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta/issues/3228"""
    lakesweep.sql(
        f"""CREATE TABLE {ref(table)} (id BIGINT, secret STRING) TBLPROPERTIES (
                'delta.columnMapping.mode' = 'name',
                'delta.deletedFileRetentionDuration' = 'interval 0 hours');
            INSERT INTO {ref(table)} VALUES (1, '{HIGH}'), (2, 'other');
            ALTER TABLE {ref(table)} DROP COLUMN secret"""
    )
    assert canary.find_in_data(table)

    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE); VACUUM {ref(table)}")

    assert canary.find_in_data(table) == set()
    assert deltalake.rows(table) == [{"id": 1}, {"id": 2}]


def test_row_under_a_vector_needs_a_purge_and_delete_says_so(lakesweep, table, deltalake):
    """https://github.com/databrickslabs/discoverx/issues/60"""
    data = with_column(events([1, 1]), "note", ["kept", HIGH])
    deltalake.create(table, data, DELETION_VECTORS | NO_RETENTION)

    outcome = lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 1; VACUUM {ref(table)}")
    assert canary.find_in_data(table)
    assert "PURGE" in outcome.stderr

    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE); VACUUM {ref(table)}")
    assert canary.find_in_data(table) == set()
    assert deltalake.ids(table) == [0]
