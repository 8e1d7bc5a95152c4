"""PURGE takes dropped columns out of storage, and keeps to the partitions that it is given."""

import json

import pytest

from harness import canary, delta_log, storage
from harness.canary import HIGH
from harness.runner import ANY_FAILURE, ref
from harness.tables import DELETION_VECTORS, events, with_column


def create(lakesweep, table, columns, rows, mode="name", clauses=""):
    lakesweep.sql(f"""
        CREATE TABLE t ({columns}) {clauses} LOCATION '{table}' TBLPROPERTIES (
            'delta.columnMapping.mode' = '{mode}',
            'delta.deletedFileRetentionDuration' = 'interval 0 hours');
        INSERT INTO t VALUES {rows}""")


def add_field(table, parent=None):
    """Adds the INT field `later` to the table or to a struct column, as ADD COLUMN does."""
    *_, metadata = (each for commit in delta_log.commits(table) for each in commit.all("metaData"))
    schema = json.loads(metadata["schemaString"])
    struct = {field["name"]: field["type"] for field in schema["fields"]}.get(parent, schema)
    mapping = {"delta.columnMapping.id": 99, "delta.columnMapping.physicalName": "col-later"}
    struct["fields"].append(
        {"name": "later", "type": "integer", "nullable": True, "metadata": mapping}
    )
    metadata["schemaString"] = json.dumps(schema)
    metadata["configuration"]["delta.columnMapping.maxColumnId"] = "99"
    delta_log.commit(table, [{"metaData": metadata}])


def purge_dropped(lakesweep, table, column):
    lakesweep.sql(f"ALTER TABLE t DROP COLUMN {column}; VACUUM t")
    assert canary.find_in_data(table)

    lakesweep.sql("REORG TABLE t APPLY (PURGE); VACUUM t")
    assert canary.find_in_data(table) == set()

    version = delta_log.version(table)
    lakesweep.sql("REORG TABLE t APPLY (PURGE)")
    assert delta_log.version(table) == version, "the file was purged twice"


PAIR = f"named_struct('secret', '{HIGH}', 'n', 7)"
PAIR_TYPE = "STRUCT<secret: STRING, n: INT>"


@pytest.mark.parametrize("mode", ["name", "id"])
@pytest.mark.parametrize(
    ("kind", "value", "dropped", "left"),
    [
        ("STRING", f"'{HIGH}'", "c", {}),
        (PAIR_TYPE, PAIR, "c", {}),
        (PAIR_TYPE, PAIR, "c.secret", {"c": {"n": 7}}),
        (
            f"ARRAY<{PAIR_TYPE}>",
            f"array({PAIR}, NULL)",
            "c.element.secret",
            {"c": [{"n": 7}, None]},
        ),
        (f"MAP<INT, {PAIR_TYPE}>", f"map(1, {PAIR})", "c.value.secret", {"c": [[1, {"n": 7}]]}),
    ],
    ids=["column", "struct", "field", "in-array", "in-map"],
)
def test_dropped_column_leaves_storage(lakesweep, table, duckdb, mode, kind, value, dropped, left):
    create(lakesweep, table, f"id INT, c {kind}", f"(0, {value}), (1, NULL)", mode)

    purge_dropped(lakesweep, table, dropped)

    assert duckdb.rows(table) == [{"id": 0} | left, {"id": 1} | dict.fromkeys(left)]


def test_structs_last_stored_field(lakesweep, table, duckdb):
    rows = f"(0, named_struct('secret', '{HIGH}')), (1, NULL)"
    create(lakesweep, table, "id INT, c STRUCT<secret: STRING>", rows)
    add_field(table, "c")

    purge_dropped(lakesweep, table, "c.secret")

    assert duckdb.rows(table) == [{"id": 0, "c": {"later": None}}, {"id": 1, "c": None}]


def test_files_last_stored_column(lakesweep, table, duckdb):
    rows = f"('{HIGH}', 5), (NULL, 5)"
    create(lakesweep, table, "secret STRING, id INT", rows, clauses="PARTITIONED BY (id)")
    add_field(table)

    purge_dropped(lakesweep, table, "secret")

    assert duckdb.rows(table) == [{"id": 5, "later": None}] * 2


def test_renamed_column_needs_no_purge(lakesweep, table):
    create(lakesweep, table, "id INT, a STRING", "(0, 'a')")
    lakesweep.sql("ALTER TABLE t RENAME COLUMN a TO b")
    before = storage.fingerprint(table)

    lakesweep.sql("REORG TABLE t APPLY (PURGE)")

    assert storage.fingerprint(table) == before


@pytest.fixture
def soft_deleted(lakesweep, table, deltalake):
    data = with_column(events([1] * 6), "region", ["eu", "us", None] * 2)
    deltalake.create(table, data, DELETION_VECTORS, partition_by=["region"])
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id < 3")
    return table


@pytest.mark.parametrize(
    ("where", "unpurged"),
    [
        ("region = 'eu'", {"us", None}),
        ("region <> 'eu'", {"eu", None}),
        ("region IS NULL OR upper(region) IN ('US')", {"eu"}),
        ("region = 'absent'", {"eu", "us", None}),
    ],
)
def test_where_limits_the_purge(lakesweep, soft_deleted, deltalake, where, unpurged):
    lakesweep.sql(f"REORG TABLE {ref(soft_deleted)} WHERE {where} APPLY (PURGE)")

    marked = [add for add in delta_log.live_adds(soft_deleted) if add.get("deletionVector")]
    assert {add["partitionValues"]["region"] for add in marked} == unpurged
    assert deltalake.ids(soft_deleted) == [3, 4, 5]


def test_where_takes_only_partition_columns(lakesweep, soft_deleted):
    before = storage.fingerprint(soft_deleted)
    statement = f"REORG TABLE {ref(soft_deleted)} WHERE region = 'eu' AND id = 0 APPLY (PURGE)"

    failure = lakesweep.sql(statement, expect=ANY_FAILURE)

    assert failure.error_class == "DELTA_NON_PARTITION_COLUMN_REFERENCE"
    assert storage.fingerprint(soft_deleted) == before
