"""After a pass, other engines read exactly the rows that have not expired, and go on writing."""

import pyarrow as pa
import pytest

from harness import delta_log, storage
from harness.engines import rows_of
from harness.runner import ANY_FAILURE, ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events, unexpired

MIXED = events([45, 1, 31, None, 29, 400, 0, -5])
ALL_EXPIRED = events([60, 50], first_id=10)
NONE_EXPIRED = events([2, 3], first_id=20)
EVERYTHING = pa.concat_tables([MIXED, ALL_EXPIRED, NONE_EXPIRED])


def three_files(writer, table, properties=None):
    writer.create(table, MIXED, properties)
    writer.append(table, ALL_EXPIRED)
    writer.append(table, NONE_EXPIRED)


@pytest.mark.parametrize("properties", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_engines_read_the_unexpired_rows_and_can_append(
    lakesweep, table, writer, spark, deltalake, duckdb, properties
):
    three_files(writer, table, properties | NO_RETENTION)

    lakesweep.expire(table)

    expected = rows_of(unexpired(EVERYTHING))
    assert storage.data_files(table) == delta_log.live_files(table)
    for reader in (spark, deltalake, duckdb):
        assert reader.rows(table) == expected

    from_spark, from_deltalake = events([1], first_id=30), events([1], first_id=31)
    spark.append(table, from_spark)
    deltalake.append(table, from_deltalake)
    for reader in (spark, deltalake):
        assert reader.rows(table) == expected + rows_of(from_spark) + rows_of(from_deltalake)


def test_engines_read_our_deletion_vectors_merged_with_sparks(
    lakesweep, table, spark, deltalake, duckdb
):
    spark.create(table, MIXED, DELETION_VECTORS)
    spark.sql(f"DELETE FROM {ref(table)} WHERE id IN (1, 2)")
    before = delta_log.version(table)

    lakesweep.expire(table)

    delete = delta_log.only_commit(table, "DELETE", after=before)
    assert [add["deletionVector"]["cardinality"] for add in delete.all("add")] == [4]
    for reader in (spark, deltalake, duckdb):
        assert reader.ids(table, version=delete.version) == [3, 4, 6, 7]
        assert reader.ids(table) == [3, 4, 6, 7]
    assert not any(add.get("deletionVector") for add in delta_log.live_adds(table))


def test_previous_version_still_reads_with_the_default_retention(
    lakesweep, table, spark, deltalake
):
    three_files(deltalake, table)
    before = delta_log.version(table)

    lakesweep.expire(table)

    assert deltalake.rows(table) == rows_of(unexpired(EVERYTHING))
    for reader in (spark, deltalake):
        assert reader.rows(table, version=before) == rows_of(EVERYTHING)


def test_file_without_expired_rows_is_left_alone(lakesweep, table, deltalake):
    deltalake.create(table, NONE_EXPIRED, NO_RETENTION)
    [untouched] = delta_log.live_files(table)
    deltalake.append(table, MIXED)

    lakesweep.expire(table)

    assert untouched in delta_log.live_files(table)
    assert deltalake.ids(table) == [1, 3, 4, 6, 7, 20, 21]


def test_table_that_expires_whole_is_empty_and_writable(lakesweep, table, deltalake):
    deltalake.create(table, ALL_EXPIRED, NO_RETENTION)

    lakesweep.expire(table)

    assert storage.data_files(table) == set()
    deltalake.append(table, NONE_EXPIRED)
    assert deltalake.rows(table) == rows_of(NONE_EXPIRED)


def test_partition_values_that_need_escaping_survive(lakesweep, table, deltalake, duckdb):
    regions = ["a b", "50%", "x:y=z", "a+b", "ü/ñ", None]
    data = events([45, 1] * len(regions)).drop_columns("region")
    data = data.append_column("region", [[region for region in regions for _ in range(2)]])
    deltalake.create(table, data, NO_RETENTION, partition_by=["region"])

    lakesweep.expire(table)

    assert storage.data_files(table) == delta_log.live_files(table)
    for reader in (deltalake, duckdb):
        assert reader.rows(table) == rows_of(unexpired(data))


def test_report_matches_storage(lakesweep, table, deltalake):
    three_files(deltalake, table)

    report = lakesweep.expire(table)

    assert [row["step"] for row in report.rows] == ["DELETE", "PURGE", "VACUUM", "LOG CLEANUP"]
    commit, step = delta_log.only_commit(table, "DELETE"), report.step("DELETE")
    assert (step["status"], step["rows"]) == ("done", 5)
    assert step["files_removed"] == len(commit.all("remove")) == 2
    assert step["files_added"] == len(commit.all("add")) == 1
    for key, kind in [("bytes_removed", "remove"), ("bytes_added", "add")]:
        files = [delta_log.path_of(table, action) for action in commit.all(kind)]
        assert step[key] == sum(file.stat().st_size for file in files)


@pytest.mark.parametrize("retention", [{}, NO_RETENTION], ids=["7-days", "0-hours"])
@pytest.mark.parametrize("vectors", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_second_run_commits_nothing(lakesweep, table, deltalake, vectors, retention):
    three_files(deltalake, table, vectors | retention)
    lakesweep.expire(table)
    version, files = delta_log.version(table), storage.data_files(table)

    report = lakesweep.run(table)

    assert (delta_log.version(table), storage.data_files(table)) == (version, files)
    assert report.step("DELETE")["status"] == "nothing due"


@pytest.mark.parametrize("vectors", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_dry_run_counts_the_rows_and_changes_nothing(lakesweep, table, deltalake, vectors):
    three_files(deltalake, table, vectors | NO_RETENTION)
    lakesweep.set_policy(table)
    before = storage.fingerprint(table)

    report = lakesweep.run(table, "--dry-run")

    assert storage.fingerprint(table) == before
    assert (report.step("DELETE")["status"], report.step("DELETE")["rows"]) == ("planned", 5)
    assert any(row["gone_by"] for row in report.rows)


def test_one_tables_failure_does_not_stop_the_next(lakesweep, tmp_path, table, deltalake):
    deltalake.create(table, MIXED)
    lakesweep.set_policy(table)

    lakesweep.run(tmp_path / "missing", table, expect=ANY_FAILURE)

    assert deltalake.rows(table) == rows_of(unexpired(MIXED))
