"""What a load commits, into tables that are new, partitioned, constrained or too narrow."""

import json

import pyarrow.parquet as pq
import pytest

from harness import delta_log
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import events
from ingestion.landing import RESCUED, TYPED, csv_of, json_of


def test_each_commit_has_a_rising_txn_and_true_statistics(stream, deltalake, table):
    stream.source.put("a.csv", b"id,note\n3,b\n1,\n2,a\n")
    stream.run(TYPED)
    stream.land(4)
    stream.run(TYPED)

    loads = [commit for commit in delta_log.commits(table) if commit.all("add")]
    [[first], [second]] = [commit.all("txn") for commit in loads]
    assert first["appId"] == second["appId"]
    assert first["version"] < second["version"]
    assert deltalake.open(table).transaction_version(first["appId"]) == second["version"]
    [add] = loads[0].all("add")
    stats = json.loads(add["stats"])
    assert stats["numRecords"] == 3
    assert stats["minValues"] == {"id": 1, "note": "a"}
    assert stats["maxValues"] == {"id": 3, "note": "b"}
    assert stats["nullCount"] == {"id": 0, "note": 1, RESCUED: 3}


def test_small_files_share_a_data_file_and_a_row_group(stream, table):
    stream.land(*range(300))
    stream.run()
    assert stream.ids() == list(range(300))
    assert [pq.read_metadata(file).num_row_groups for file in delta_log.live_files(table)] == [1]


def test_partitioned_table(stream, deltalake, table):
    deltalake.create(table, events([1]), partition_by=["region"])
    stream.source.put("a.csv", b"id,region\n1,eu\n2,a b/c\n3,\n")
    stream.source.put("region=us/b.csv", csv_of(4))
    stream.run()

    assert [row["region"] for row in stream.rows()] == ["eu", "eu", "a b/c", None, "us"]
    assert deltalake.ids(table, "region = 'a b/c'") == [2]


@pytest.mark.parametrize("row", [b"-77123,a", b"5,"], ids=["check", "not null"])
def test_file_that_breaks_a_constraint_is_left_out(stream, deltalake, table, row):
    stream.lakesweep.sql(f"CREATE TABLE {ref(table)} (id BIGINT, note STRING NOT NULL)")
    deltalake.open(table).alter.add_constraint({"positive": "id > 0"})
    stream.land(1)
    stream.source.put("bad.csv", csv_of(2) + row)

    message = stream.run(expect=Exit.PARTLY_DONE).stderr
    assert "bad.csv" in message
    assert "-77123" not in message
    assert stream.ids() == [1]


def test_names_with_spaces_get_column_mapping(stream, deltalake):
    stream.source.put("a.csv", b"id,Full Name\n1,Al\n")
    stream.run()
    assert stream.rows() == [{"id": "1", "Full Name": "Al"}]
    assert deltalake.properties(stream.table)["delta.columnMapping.mode"] == "name"


def load_a_new_column(stream, mode, **how):
    options = TYPED | ({"schemaEvolutionMode": mode} if mode else {})
    stream.land(1)
    stream.run(options)
    stream.source.put("wide.csv", b"id,note,extra\n2,b,7\n")
    return stream.run(options, **how)


@pytest.mark.parametrize("mode", [None, "addNewColumns"])
def test_new_column_is_added(stream, mode):
    load_a_new_column(stream, mode)
    assert [row["extra"] for row in stream.rows()] == [None, 7]


def test_new_column_is_rescued(stream, deltalake):
    load_a_new_column(stream, "rescue")
    old, new = deltalake.rows(stream.table)
    rescued = json.loads(new[RESCUED])
    assert (old[RESCUED], "extra" in new, str(rescued["extra"])) == (None, False, "7")
    assert rescued["_file_path"].endswith("wide.csv")


def test_new_column_fails_its_file(stream):
    assert "extra" in load_a_new_column(stream, "failOnNewColumns", expect=Exit.FAILED).stderr
    assert stream.rows() == [{"id": 1, "note": "note 1"}]


def test_new_column_is_ignored(stream):
    load_a_new_column(stream, "none")
    assert stream.rows() == [{"id": 1, "note": "note 1"}, {"id": 2, "note": "b"}]


def test_values_that_do_not_fit_are_rescued(stream, deltalake):
    schema = "id INT, n INT, user STRUCT<name: STRING>"
    rows = [{"id": 1, "n": "many"}, {"id": 2, "n": 2**40}, {"id": 3, "n": 1.5}]
    stream.source.put("a.json", json_of(*rows, {"id": 4, "user": {"name": "a", "age": 3}}))
    assert "rest" in stream.run({"schema": schema, "rescuedDataColumn": "rest"}).stderr

    *misfits, nested = deltalake.rows(stream.table)
    assert [(row["n"], str(json.loads(row["rest"])["n"])) for row in misfits] == [
        (None, str(row["n"])) for row in rows
    ]
    assert nested["user"] == {"name": "a"}
    assert "age" in nested["rest"]


def test_time_that_the_policy_needs_is_never_rescued(stream, table):
    stream.lakesweep.sql(
        f"CREATE TABLE {ref(table)} (id INT, created_at TIMESTAMP, {RESCUED} STRING)"
    )
    stream.lakesweep.set_policy(table)
    stream.source.put("a.csv", b"id,created_at\n1,yesterday\n")
    assert "created_at" in stream.run(expect=Exit.FAILED).stderr
    assert stream.ids() == []


def test_checkpoint_serves_one_source_and_one_table(stream):
    stream.land(1)
    stream.run()
    other = stream.sibling("other")
    other.checkpoint = stream.checkpoint
    other.run(expect=Exit.REFUSED)
    elsewhere = stream.bucket / "elsewhere"
    elsewhere.put("2.csv", csv_of(2))
    stream.run(source=elsewhere, expect=Exit.REFUSED)
    assert (stream.ids(), other.ids()) == ([1], [])


def test_missing_source_makes_nothing(stream):
    assert stream.run(expect=ANY_FAILURE).error_class == "PATH_NOT_FOUND"
    assert not stream.table.keys() | stream.checkpoint.keys()
