"""Pipelines, from the command and from Python."""

import subprocess

import pytest

from harness import storage
from harness.runner import ANY_FAILURE, BINARY, Exit
from harness.tables import ago, events
from lakesweep import pipelines as dp

IMPORT = "from pyspark import pipelines as dp\n"


@pytest.fixture
def publish(lakesweep, tmp_path):
    def run(text, suffix="py", **options):
        file = tmp_path / f"a $pipeline's file.{suffix}"
        file.write_text(IMPORT + text if suffix == "py" else text)
        return lakesweep("--json", "pipeline", "run", file, **options)

    return run


@pytest.fixture
def source(lakesweep, deltalake, table):
    deltalake.create(table, events([100, 40, 1]))
    lakesweep.sql(f"CREATE TABLE events LOCATION '{table}'")
    return table


def test_publishing_again_changes_the_policy_and_reloads_nothing(
    publish, source, deltalake, tmp_path
):
    def days_after(auto_ttl):
        [row] = publish(f"""
@dp.table(path="copy", auto_ttl={auto_ttl})
def copy():
    return spark.readStream.table("events")
""").rows
        return row["rows"], deltalake.properties(tmp_path / "copy").get("autottl.expireInDays")

    assert days_after({"timestamp_column": "created_at", "expire_in_days": 30}) == (3, "30")
    files = storage.data_files(tmp_path / "copy")
    assert days_after({"timestamp_column": "created_at", "expire_in_days": 90}) == (0, "90")
    assert days_after(None) == (0, None)
    assert storage.data_files(tmp_path / "copy") == files
    assert deltalake.ids(tmp_path / "copy") == [0, 1, 2]


@pytest.mark.parametrize(
    ("change", "columns", "cause"),
    [
        ("path='copy'", "'created_at AS renamed'", "AUTO_TTL_COLUMN_IN_USE"),
        ("path='elsewhere'", "'created_at'", "LOCATION_CHANGED"),
        ("partition_cols=['id']", "'created_at'", "PARTITIONING_CHANGED"),
    ],
)
def test_change_that_could_not_hold_is_refused(
    publish, source, deltalake, tmp_path, change, columns, cause
):
    pipeline = """
@dp.table({}, auto_ttl=dict(timestamp_column="created_at", expire_in_days={}))
def copy():
    events = spark.readStream.option("maxFilesPerTrigger", 9).table("LIVE.events")
    return events.selectExpr("CAST(id AS STRING)", {})
"""
    publish(pipeline.format("path='copy'", 30, "'created_at'"))

    assert cause in publish(pipeline.format(change, 1, columns), expect=Exit.REFUSED).stderr

    assert deltalake.properties(tmp_path / "copy")["autottl.expireInDays"] == "30"
    assert deltalake.query(tmp_path / "copy", "SELECT * FROM t").column_names == [
        "id",
        "created_at",
    ]


def test_tables_run_after_those_that_they_read(publish, lakesweep, deltalake, tmp_path):
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/a.csv").write_text(f"id;at\n1;{ago(100)}\n2;{ago(1)}\n3;{ago(1)}\n")
    pipeline = """
print("chatter")

@dp.table(path="gold", comment="It's the last")
def gold():
    return spark.sql("SELECT id FROM STREAM(silver) WITH (skipChangeCommits);").where("id < 30")

@dp.table(name="silver", auto_ttl={"timestamp_column": "at", "expire_in_days": 30})
def cleaned():
    return (spark.readStream.format("delta").table("bronze")
            .selectExpr("CAST(id AS INT) * 10 AS id -- scaled", "CAST(`at` AS TIMESTAMP) AS `at`")
            .where("id >= 10").select("id", "at"))

@dp.table
def bronze():
    return (spark.readStream.format("cloudFiles").option("cloudFiles.format", "csv")
            .option("cloudFiles.schemaLocation", "unused").option("sep", ";").load("landing"))
"""
    assert [row["table"] for row in publish(pipeline).rows] == ["bronze", "silver", "gold"]
    assert lakesweep.run().step("DELETE")["rows"] == 1
    (tmp_path / "landing/b.csv").write_text(f"id;at\n2;{ago(1)}\n")
    publish(pipeline)

    assert deltalake.ids(tmp_path / "gold") == [10, 20, 20]


def test_sql_file_with_a_failing_table(publish, source, deltalake, tmp_path):
    outcome = publish(
        """CREATE SCHEMA IF NOT EXISTS s; USE s;
        CREATE STREAMING TABLE joined LOCATION 'joined' AS
          SELECT e.id FROM STREAM(default.events) e JOIN young y ON e.id = y.id;
        CREATE STREAMING TABLE after_bad AS SELECT * FROM STREAM(bad);
        CREATE STREAMING TABLE bad AS SELECT absent FROM STREAM(default.events);
        CREATE STREAMING TABLE young AS SELECT id FROM STREAM(default.events) WHERE id > 0""",
        "sql",
        expect=Exit.PARTLY_DONE,
    )
    assert "Skipped after_bad" in outcome.stderr
    assert deltalake.ids(tmp_path / "joined") == [1, 2]


@pytest.mark.parametrize(
    ("decorator", "query", "cause"),
    [
        ("dp.table", "spark.readStream.table('t')", "PIPELINE_CYCLE"),
        ("dp.table", "spark.readStream.table('events').groupBy('id')", "no groupBy"),
        ("dp.table", "spark.read.table('events')", "no read"),
        ("dp.table", "spark.sql('SELECT * FROM events')", "NOT_INCREMENTAL"),
        ("dp.table", "EVENTS.selectExpr('count(*) AS n').where('n > 0')", "aggregates"),
        ("dp.table(auto_ttl={'expire_in_days': 1})", "EVENTS", "INVALID_AUTO_TTL"),
        ("dp.table(auto_tll=None)", "EVENTS", "not auto_tll"),
    ],
)
def test_slip_is_named_and_makes_no_table(publish, lakesweep, source, decorator, query, cause):
    text = f"EVENTS = spark.readStream.table('events')\n@{decorator}\ndef t(): return {query}"
    refusal = publish(text, expect=frozenset({Exit.FAILED, Exit.USAGE, Exit.REFUSED}))
    assert cause in refusal.stderr
    assert "CYCLE" in cause or ".py, line " in refusal.stderr
    assert [row["tableName"] for row in lakesweep.sql("SHOW TABLES").rows] == ["events"]


def test_statements_run_in_their_turn(publish, source, deltalake, tmp_path):
    publish("""
from pyspark.sql.functions import col, explode, lit
from pyspark.sql.types import *

spark.sql("-- As the source keeps them\\nALTER TABLE events DELETE ROWS 5 DAYS AFTER created_at")
spark.sql("DELETE FROM events WHERE id = 0")

dp.create_streaming_table("gold", path="gold")

@dp.append_flow(target="gold")
def flow():
    kept = spark.readStream.table("silver").where(col("id").isin(1, 2) & ~col("note").isNull())
    return kept.select((col("id") * 10).alias("id"), lit("it's").alias("tag"))

spark.sql("ALTER TABLE gold SET HOLD audit")

@dp.table
def silver():
    return spark.readStream.table("events")

spark.sql("DELETE FROM events WHERE id = 1")
""")

    assert deltalake.properties(source)["autottl.expireInDays"] == "5"
    assert deltalake.ids(source) == [2]
    assert deltalake.rows(tmp_path / "gold") == [{"id": n, "tag": "it's"} for n in (10, 20)]
    assert "lakesweep.hold.audit" in deltalake.properties(tmp_path / "gold")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("spark.sql('ALTER TABLE absent DELETE ROWS 5 DAYS AFTER t')", "TABLE_OR_VIEW_NOT_FOUND"),
        ("spark.sql('MERGE INTO events')", "MERGE"),
        ("spark.sql('WITH x AS (SELECT 1) INSERT INTO events SELECT * FROM x')", "query"),
        ("spark.sql('SELECT 1; DELETE FROM absent WHERE true')", "query"),
        ("# MAGIC %sql", "%sql cell"),
        ("spark.sql('SHOW TABLES').show()", "no show"),
        ("dp.table(name='u')(lambda: spark.sql('DELETE FROM events WHERE true'))", "function"),
        ("dp.expect_or_drop('valid', 'id > 0')", "no expect_or_drop"),
        ("dp.append_flow(target='t')(lambda: None)", "create_streaming_table"),
        ("dp.create_streaming_table('u')", "append_flow"),
        ("from pyspark.sql.functions import explode; explode('a')", "no explode"),
        ("import absent_module", "ModuleNotFoundError"),
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(0)", "SystemExit"),
    ],
)
def test_what_cannot_be_done_is_an_error_with_its_line(
    publish, lakesweep, source, deltalake, line, cause
):
    text = f"\n{line}\n@dp.table\ndef t(): return spark.readStream.table('events')"

    [error] = publish(text, expect=ANY_FAILURE).stderr.splitlines()

    assert "file.py, line 3: " in error
    assert cause in error
    assert [row["tableName"] for row in lakesweep.sql("SHOW TABLES").rows] == ["events"]
    assert deltalake.ids(source) == [0, 1, 2]


def test_notebook_cell_replaces_its_table(source, deltalake, tmp_path):
    for condition in ("id = 0", "id > 0"):

        @dp.table(path=tmp_path / "copy")
        def copy(condition=condition):
            return dp.spark.readStream.load(source).filter(condition)

    assert dp.publish()["rows"].to_pylist() == [2]
    assert deltalake.ids(tmp_path / "copy") == [1, 2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ve", "verify"),
        ("--json run --dr", "--dry-run"),
        ("run ''", ""),
        ("pipeline r", "run"),
        ("pipeline run r", ""),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""source <("$0" completion bash); COMP_WORDS=(lakesweep {typed})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _lakesweep; echo "${{COMPREPLY[@]}}" """
    assert subprocess.check_output(["bash", "-c", script, BINARY], text=True).strip() == offered


def test_python_float_is_a_double(publish, source, deltalake, tmp_path):
    publish(f"""
from pyspark.sql.functions import col
@dp.table(path='{tmp_path}/t')
def t(): return spark.readStream.table('events').select((col('id') * 0.5).alias('half'))
""")

    assert str(deltalake.query(tmp_path / "t", "SELECT half FROM t").schema.types[0]) == "double"
