"""Where other engines' types are looser than Spark's, DELETE follows Spark or refuses."""

import pytest

from harness.runner import ANY_FAILURE, Exit


@pytest.fixture
def filled(lakesweep, table):
    lakesweep.sql(f"""
        CREATE TABLE t (id INT, n INT, price DECIMAL(5, 2), f FLOAT, ts TIMESTAMP)
            LOCATION '{table}';
        INSERT INTO t VALUES (1, 0, 1.25, 0.1, '2024-01-31'), (2, 5, 2.50, 0.5, '2024-02-29')""")
    return table


@pytest.mark.parametrize(
    "predicate",
    [
        "n",
        "id = 1 OR 2",
        "id = 2 AND n",
        "NOT n",
        "CASE WHEN n THEN true END",
        "rowid = 0",
        "f DIV 2 < 1",
        "CASE WHEN abs(id) = 9 OR 2 THEN true END",
        "CASE WHEN id > 0 THEN id = 9 OR 2 END",
        "id <=> '1.5'",
        "'1.5' = id + 0",
        "if(id = '1.5', true, false)",
        "id IN (SELECT 1 FROM (SELECT '6.5' AS code) WHERE code = 7)",
        "id IN (SELECT 1 FROM (SELECT '6.5' AS code) WHERE code IN (7, 8))",
        "id IN (SELECT '1.4')",
        "id IN (SELECT id FROM t WHERE abs(id) = '1.4')",
        "id IN (SELECT 1 FROM (SELECT 1.10 AS x) WHERE x = '1.104')",
        "id IN (SELECT 1 FROM (SELECT 0.1F AS x) WHERE x = 0.1)",
        "id IN (SELECT 1.10 / 1.10)",
        "id IN (SELECT id FROM t WHERE id)",
        "id < (SELECT DATE '2024-02-01' - DATE '2024-01-01')",
        "string(id) IN (SELECT 1 UNION SELECT '02')",
        "EXISTS (SELECT x AS id FROM (SELECT 2 AS x) WHERE id = 2)",
        "EXISTS (SELECT 1 FROM (SELECT 2 AS x) id WHERE id IS NULL)",
        r"'José' RLIKE '\\bJos\\b'",
        r"'a' RLIKE '\\141'",
        r"'a\r\n' RLIKE 'a\\r$'",
        "id IN (SELECT id FROM t WHERE id = '1.4')",
        "id IN (SELECT id FROM t WHERE n | 2 & 1 = 1)",
        "EXISTS (SELECT 1 FROM (SELECT '0.6' AS code) k WHERE k.code = t.id)",
        "ts < now() - INTERVAL 1 MONTH 2 DAYS",
        pytest.param("CASE WHEN " * 5000 + "id = 1" + " THEN true END" * 5000, id="deep CASE"),
    ],
)
def test_what_spark_rejects_or_reads_otherwise_is_refused(lakesweep, filled, deltalake, predicate):
    lakesweep.sql(f"DELETE FROM t WHERE {predicate}", expect=ANY_FAILURE)

    assert deltalake.ids(filled) == [1, 2]


# Spark fails on these in ANSI mode, or matches nothing.
@pytest.mark.parametrize(
    "predicate",
    ["id / n > 100", "f / n > 100", "id = '0.6'", "price = '1.254'", "f <= 0.1"],
)
def test_no_row_goes_by_rounding_or_infinity(lakesweep, filled, deltalake, predicate):
    lakesweep.sql(f"DELETE FROM t WHERE {predicate}", expect=ANY_FAILURE | {Exit.DONE})

    assert deltalake.ids(filled) == [1, 2]


@pytest.mark.parametrize(
    "predicate",
    [
        "date_trunc('MONTH', ts) = '2024-01-01'",
        "date_trunc('MM', ts) = '2024-01-01'",
        "date_trunc('DD', ts) = '2024-01-31'",
        "price = '1.25'",
        "id IN (SELECT a FROM (SELECT 1 AS a) x, (SELECT true AS ok) y WHERE a > 0 AND ok)",
        "CASE WHEN n = 0 AND NOT isnull(f) THEN CASE id WHEN 1 THEN true END ELSE false END",
    ],
)
def test_row_that_spark_matches_goes(lakesweep, filled, deltalake, predicate):
    lakesweep.sql(f"DELETE FROM t WHERE {predicate}")

    assert deltalake.ids(filled) == [2]
