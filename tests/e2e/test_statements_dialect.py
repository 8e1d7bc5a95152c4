"""Monitoring queries in Spark's dialect give the answers that Spark's manual defines."""

import pytest

from harness.runner import ANY_FAILURE
from harness.tables import events

HISTORY = """
    CREATE TABLE history (name STRING, operation STRING, started TIMESTAMP,
        metrics MAP<STRING, STRING>, usage DECIMAL(10, 2));
    INSERT INTO history VALUES
        ('a', 'DELETE', now() - INTERVAL 50 HOURS, map('rows', '10'), 1.25),
        ('a', 'VACUUM', now() - INTERVAL 26 HOURS, map('files', '2'), 0.50),
        ('b', 'DELETE', now() - INTERVAL 40 DAYS, map('rows', '5'), 2.00),
        ('b', 'DELETE', now() - INTERVAL 1 HOUR, map('rows', '1'), NULL)"""

QUERIES = {
    "SELECT DISTINCT name FROM history ORDER BY name DESC": [("b",), ("a",)],
    """SELECT name, SUM(usage) AS total FROM history WHERE operation IN ("DELETE", 'VACUUM')
       GROUP BY name HAVING SUM(usage) < 2""": [("a", "1.75")],
    """SELECT SUM(CAST(metrics['rows'] AS BIGINT)) FROM history
       WHERE started >= now() - INTERVAL 30 DAYS""": [(11,)],
    "SELECT SUM(metrics['rows']) FROM history": [(16,)],
    "SELECT name FROM history WHERE metrics['rows'] > 6": [("a",)],
    "SELECT count(*) FROM history WHERE metrics['absent'] IS NULL": [(4,)],
    "SELECT timestampdiff(day, started, now()) FROM history ORDER BY 1": [(0,), (1,), (2,), (40,)],
    """WITH latest AS (SELECT name, max(started) AS at FROM history GROUP BY name)
       SELECT h.name, h.operation FROM main.default.history h
       JOIN latest l ON h.name = l.name AND h.started = l.at ORDER BY 1""": [
        ("a", "VACUUM"),
        ("b", "DELETE"),
    ],
    """SELECT DISTINCT d.name, v.operation FROM history d LEFT JOIN history v
       ON d.name = v.name AND v.operation = 'VACUUM' ORDER BY 2""": [("b", None), ("a", "VACUUM")],
    "WITH history AS (SELECT 1 AS n) SELECT n FROM history": [(1,)],
    """WITH history AS (SELECT name FROM history WHERE usage > 1), b (n) AS (SELECT 2 FROM history)
       SELECT sum(n) FROM b""": [(4,)],
    """WITH RECURSIVE history (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM history WHERE n < 3)
       SELECT max(n) FROM history""": [(3,)],
    """SELECT operation FROM (SELECT *, row_number() OVER (ORDER BY started) AS n FROM history)
       WHERE n = 3""": [("VACUUM",)],
}

EXPRESSIONS = {
    "7 / 2": 3.5,
    "CAST(1.9 AS INT)": 1,
    "CAST('12' AS INT) + 1": 13,
    "try_cast('x' AS INT)": None,
    "concat('a', NULL)": None,
    r"'a\tb;--'": "a\tb;--",
    "substring('lakesweep', -5, 3)": "swe",
    "substr('lakesweep', 0, 4)": "lake",
    "substr('lakesweep', 2, -1)": "",
    "substr('lakesweep', NULL)": None,
    "substr('lakesweep', 1, NULL)": None,
    "datediff('2024-03-01', '2024-02-01')": 29,
    "date_add(DATE '2024-02-28', 2)": "2024-03-01",
    "timestampdiff(DAY, '2024-01-01 23:00:00', '2024-01-02 22:59:59')": 0,
    "timestampdiff(HOUR, '2024-01-02', '2024-01-01')": -24,
    "CAST(TIMESTAMP '2024-01-01 00:00:00+01:00' + INTERVAL 1 DAY 2 HOURS AS STRING)": (
        "2024-01-02 01:00:00"
    ),
    "now() - INTERVAL '1' DAY = current_timestamp() - INTERVAL '24 hours'": True,
    "current_date() - INTERVAL 7 DAYS < now()": True,
}


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: " ".join(query.split())[:60])
def test_query(lakesweep, query):
    lakesweep.sql(HISTORY)

    assert [tuple(row.values()) for row in lakesweep.sql(query).rows] == QUERIES[query]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_expression(lakesweep, expression):
    assert lakesweep.sql(f"SELECT {expression} AS v").rows == [{"v": EXPRESSIONS[expression]}]


def test_every_way_to_name_a_table(lakesweep, table, deltalake):
    deltalake.create(table, events([1, 1]))
    lakesweep.sql(f"CREATE TABLE t LOCATION '{table}'")
    names = ["T", "`t`", "default.t", "Main.`default`.t", f"DELTA.`{table}`", f"'file://{table}/'"]

    script = ";\r\n".join(f"select count(*) as n /* rows */ from {name} -- ;\r\n" for name in names)

    assert lakesweep.sql(script).rows == [{"n": 2}] * len(names)


@pytest.mark.parametrize(
    "query", ["SELECT", "SELECT 1 +", "SELECT absent", "SELECT absent(1)", "SELECT * FROM absent"]
)
def test_bad_query_fails_with_a_class_and_no_rows(lakesweep, query):
    failure = lakesweep.sql(query, expect=ANY_FAILURE)

    assert failure.error_class not in (None, "INTERNAL_ERROR")
    assert failure.stdout == ""
