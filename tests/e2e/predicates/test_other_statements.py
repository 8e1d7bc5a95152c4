"""REORG, holds, constraints and `verify` read predicates as DELETE does."""

import pyarrow as pa
import pytest

from harness import delta_log
from harness.runner import ANY_FAILURE, ref


@pytest.mark.parametrize("where", ["p = ''", "p IS NULL"])
def test_reorg_tells_an_empty_partition_value_from_null(lakesweep, table, where):
    lakesweep.sql(f"""
        CREATE TABLE t (id INT, p STRING) USING ICEBERG PARTITIONED BY (p) LOCATION '{table}'
            TBLPROPERTIES ('write.delete.mode' = 'merge-on-read');
        INSERT INTO t VALUES (1, ''), (2, ''), (3, NULL), (4, NULL);
        DELETE FROM t WHERE id IN (1, 3)""")
    before = set(table.glob("data/*/part-*.parquet"))

    lakesweep.sql(f"REORG TABLE t WHERE {where} APPLY (PURGE)")

    [written] = set(table.glob("data/*/part-*.parquet")) - before
    assert written.parent.name == ("p=null" if "NULL" in where else "p=")


@pytest.mark.parametrize(
    "hold",
    [
        "day - DATE '2024-01-01' > 30",
        "day > DATE '2024-01-01' + INTERVAL '1 month 2 days'",
        "flags[0] = 1",
        "try_cast(replace(string(day), '-', '/') AS DATE) = DATE '2024-03-05'",
        "to_date(replace(string(day), '-', '/')) = DATE '2024-03-05'",
        "day > try_cast('2024/02/01' AS DATE)",
    ],
)
def test_hold_that_the_first_release_stored_keeps_its_rows(lakesweep, table, deltalake, hold):
    days = pa.array(["2024-01-05", "2024-03-05"]).cast(pa.date32())
    deltalake.create(table, pa.table({"id": [1, 2], "day": days, "flags": [[], [1]]}))
    [metadata] = delta_log.commits(table)[0].all("metaData")
    holds = {"lakesweep.hold.old": hold, "lakesweep.hold.new": "sha2(string(id), 256) = ''"}
    delta_log.commit(table, [{"metaData": metadata | {"configuration": holds}}])

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE TRUE")

    assert deltalake.ids(table) == [2]


def test_new_hold_has_sparks_meaning(lakesweep, table, deltalake):
    deltalake.create(table, pa.table({"id": [1, 2], "day": ["2024/03/05", "2024-3-5 noon"]}))
    hold = f"ALTER TABLE {ref(table)} SET HOLD h WHERE try_cast(day AS DATE) = '2024-03-05'"

    lakesweep.sql(f"{hold}; {hold}; DELETE FROM {ref(table)} WHERE TRUE")

    assert deltalake.ids(table) == [2]


def test_constraint_has_sparks_precedence(lakesweep, table, spark):
    spark.sql(f"CREATE TABLE delta.`{table}` (id INT) USING delta")
    spark.sql(f"ALTER TABLE delta.`{table}` ADD CONSTRAINT c CHECK (id | 2 & 1 = 0)")

    failure = lakesweep.sql(f"INSERT INTO {ref(table)} VALUES (4)", expect=ANY_FAILURE)
    lakesweep.sql(f"INSERT INTO {ref(table)} VALUES (0)")

    assert failure.error_class == "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
    assert spark.ids(table) == [0]


def test_value_that_a_predicate_fails_on_is_not_in_the_message(lakesweep, table, deltalake):
    deltalake.create(table, pa.table({"id": [1, 2], "code": ["7", "secret-6.5"]}))

    failure = lakesweep.sql(f"DELETE FROM {ref(table)} WHERE code = 7", expect=ANY_FAILURE)

    assert "try_cast" in failure.stderr
    assert "secret" not in failure.stderr
    assert deltalake.ids(table) == [1, 2]


def test_deleted_value_does_not_fail_a_later_predicate(lakesweep, table, deltalake):
    lakesweep.sql(f"""
        CREATE TABLE t (id INT, code STRING) LOCATION '{table}'
            TBLPROPERTIES ('delta.enableDeletionVectors' = 'true');
        INSERT INTO t VALUES (1, '7'), (2, 'junk'), (3, '8');
        DELETE FROM t WHERE code = 'junk';
        DELETE FROM t WHERE code = 7""")

    assert deltalake.ids(table) == [3]


def test_longest_chain_of_operators_runs(lakesweep, table, deltalake):
    deltalake.create(table, pa.table({"id": [1, 2]}))
    nested = "CASE WHEN " * 290 + "id" + " + 1" * 700 + " = 701" + " THEN true END" * 290

    lakesweep("sql", stdin=f"DELETE FROM {ref(table)} WHERE {nested}")

    assert deltalake.ids(table) == [2]
