"""Streaming tables, and streams that read a table whose rows expire."""

import pyarrow as pa
import pytest
from pyspark.errors import StreamingQueryException

from harness import delta_log
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref
from harness.stores import on
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events
from ingestion.landing import AT_ONCE, TYPED, csv_of

SKIP = "OPTIONS (skipChangeCommits)"
EXPIRY = "autottl.expireInDays"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


def define(target, query, policy=""):
    return f"CREATE OR REFRESH STREAMING TABLE {ref(target)} {policy} AS {query}"


def refresh(target):
    return f"REFRESH STREAMING TABLE {ref(target)}"


def everything(source, options=""):
    return f"SELECT * FROM STREAM({ref(source)}) {options}"


def test_refresh_appends_what_is_new_from_any_home(lakesweep, deltalake, table, target, tmp_path):
    deltalake.create(table, events([1] * 4), partition_by=["region"])
    deltalake.create(tmp_path / "regions", pa.table({"region": ["eu"], "label": ["Europe"]}))
    query = f"""SELECT id, upper(label) AS label FROM STREAM({ref(table)}) e
        LEFT JOIN {ref(tmp_path / "regions")} r ON e.region = r.region WHERE id % 3 = 0"""
    lakesweep.sql(define(target, query))
    deltalake.append(table, events([1] * 4, first_id=4))
    Lakesweep(tmp_path / "other-home").sql(refresh(target))
    version = delta_log.version(target)
    lakesweep.sql(refresh(target))

    labels = [(row["id"], row["label"]) for row in deltalake.rows(target)]
    assert labels == [(0, "EUROPE"), (3, None), (6, "EUROPE")]
    assert delta_log.version(target) == version


@on("local", "s3", "azure")
def test_read_files_infers_types_and_cleans(stream, bucket):
    options = ", ".join(f"`{key}` => '{value}'" for key, value in (stream.move | AT_ONCE).items())
    stream.land(1, 2)
    stream.lakesweep.sql(f"""CREATE STREAMING TABLE t LOCATION '{stream.table}' AS
        SELECT id, _metadata.file_name AS file FROM STREAM read_files('{stream.source}', {options})
        WHERE id > 1""")
    stream.land(3)
    stream.lakesweep.sql("REFRESH STREAMING TABLE t")

    assert stream.rows() == [{"id": 2, "file": "2.csv"}, {"id": 3, "file": "3.csv"}]
    assert not stream.source.keys()
    state = stream.lakesweep.sql("SELECT * FROM cloud_files_state(TABLE(t))").rows
    assert {row["move_location"] for row in state} == {
        str(stream.archive / key) for key in stream.archive.contents()
    }
    assert len(state) == 3


def test_read_files_leaves_a_bad_file_out(stream):
    stream.land(1)
    stream.source.put("bad.csv", csv_of(2) + b"3\n")
    statement = define(stream.table, f"SELECT * FROM STREAM read_files('{stream.source}')")
    assert "bad.csv" in stream.lakesweep.sql(statement, expect=Exit.PARTLY_DONE).stderr
    assert stream.ids() == [1]


def test_policy_changes_only_through_the_definition(lakesweep, deltalake, table, target):
    def redefine(policy):
        lakesweep.sql(define(target, everything(table), policy))
        lakesweep.run()
        return deltalake.properties(target).get(EXPIRY), deltalake.ids(target)

    deltalake.create(table, events([1, 20, 40]))
    assert redefine("DELETE ROWS 30 DAYS AFTER created_at") == ("30", [0, 1])

    version = delta_log.version(target)
    for statement in [
        "ALTER TABLE {} DELETE ROWS 5 DAYS AFTER created_at",
        "ALTER TABLE {} DROP ROW DELETION",
        f"ALTER TABLE {{}} SET TBLPROPERTIES ('{EXPIRY}' = '5')",
        f"ALTER TABLE {{}} UNSET TBLPROPERTIES ('{EXPIRY}')",
        "ALTER STREAMING TABLE {} DELETE ROWS 5 DAYS AFTER created_at",
        "ALTER STREAMING TABLE {} DROP ROW DELETION",
    ]:
        outcome = lakesweep.sql(statement.format(ref(target)), expect=Exit.REFUSED)
        assert "CREATE OR REFRESH" in outcome.stderr
    assert delta_log.version(target) == version

    assert redefine("DELETE ROWS 10 DAYS AFTER created_at") == ("10", [0])
    deltalake.append(table, events([99], first_id=3))
    assert redefine("") == (None, [0, 3])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n FROM {s}",
        "SELECT region, max(id) AS id FROM {s} GROUP BY region",
        "SELECT DISTINCT region FROM {s}",
        "SELECT row_number() OVER (ORDER BY id) AS n FROM {s}",
        "SELECT * FROM {s} ORDER BY id",
        "SELECT * FROM {s} LIMIT 1",
        "SELECT id FROM {s} UNION ALL SELECT 1",
        "SELECT a.id FROM {s} a JOIN {s} b ON a.id = b.id",
        "SELECT a.id FROM {s} a RIGHT JOIN {t} b ON a.id = b.id",
        "SELECT * FROM {t}",
    ],
)
def test_query_that_needs_all_rows_is_refused(lakesweep, deltalake, table, target, query):
    deltalake.create(table, events([1, 2]))
    statement = define(target, query.format(s=f"STREAM({ref(table)})", t=ref(table)))
    outcome = lakesweep.sql(statement, expect=Exit.REFUSED)
    assert outcome.error_class == "STREAMING_QUERY_NOT_INCREMENTAL"
    assert not target.exists()


def test_other_refusals_change_nothing(lakesweep, deltalake, table, target, tmp_path):
    other = tmp_path / "other"
    deltalake.create(table, events([1]))
    deltalake.create(other, events([1], first_id=7))
    lakesweep.sql(define(target, everything(table)))
    policy = "DELETE ROWS 1 DAYS AFTER created_at"
    for statement, cause in {
        define(target, everything(other)): "SOURCE_CHANGED",
        define(other, everything(table)): "not a streaming table",
        refresh(other): "not a streaming table",
        f"CREATE STREAMING TABLE {ref(target)} AS {everything(table)}": "CREATE OR REFRESH",
        f"CREATE MATERIALIZED VIEW v {policy} AS SELECT 1": "takes no policy",
        f"ALTER MATERIALIZED VIEW v {policy}": "takes no policy",
    }.items():
        assert cause in lakesweep.sql(statement, expect=ANY_FAILURE).stderr
    lakesweep.sql(f"{refresh(target)} FULL", expect=ANY_FAILURE)
    assert (deltalake.ids(target), deltalake.ids(other)) == ([0], [7])


def create_source(lakesweep, deltalake, table, properties):
    deltalake.create(table, events([1, 40, 1]))
    for key, value in properties.items():
        lakesweep.set_property(table, key, value)


@pytest.mark.parametrize("properties", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_expiry_fails_a_stream_until_it_skips_changes(
    lakesweep, deltalake, table, target, properties
):
    create_source(lakesweep, deltalake, table, properties)
    lakesweep.sql(define(target, everything(table)))
    lakesweep.expire(table)
    lakesweep.sql(f"INSERT INTO {ref(table)} VALUES (3, now(), 'eu', 'a')")

    assert "skipChangeCommits" in lakesweep.sql(refresh(target), expect=Exit.FAILED).stderr
    assert deltalake.ids(target) == [0, 1, 2]
    lakesweep.sql(define(target, everything(table, SKIP)))
    assert deltalake.ids(target) == [0, 1, 2, 3]


def purge_and_append(lakesweep, table):
    before = delta_log.version(table)
    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE)")
    assert any(commit.all("remove") for commit in delta_log.commits(table, before))
    lakesweep.sql(f"INSERT INTO {ref(table)} VALUES (3, now(), 'eu', 'a')")


def test_purge_does_not_disturb_a_stream(lakesweep, deltalake, table, target):
    create_source(lakesweep, deltalake, table, DELETION_VECTORS)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 1")
    lakesweep.sql(define(target, everything(table)))
    purge_and_append(lakesweep, table)
    lakesweep.sql(refresh(target))
    assert deltalake.ids(target) == [0, 2, 3]


def test_chain_keeps_flowing_while_rows_expire(stream, lakesweep, deltalake, target):
    for turn in range(3):
        lines = [f"{3 * turn + n},{ago(age).isoformat()}\n" for n, age in enumerate([1, 40, 400])]
        stream.source.put(f"{turn}.csv", "".join(["id,created_at\n", *lines]).encode())
        stream.run(TYPED | stream.move | AT_ONCE)
        if turn == 0:
            lakesweep.set_policy(stream.table)
            lakesweep.set_property(stream.table, *next(iter(NO_RETENTION.items())))
            policy = "DELETE ROWS 365 DAYS AFTER created_at"
            lakesweep.sql(define(target, everything(stream.table, SKIP), policy))
        lakesweep.sql(refresh(target))
        lakesweep.run()

        assert not stream.source.keys()
        assert stream.ids() == list(range(0, 3 * turn + 3, 3))
        assert deltalake.ids(target) == [n for n in range(3 * turn + 3) if n % 3 < 2]


def spark_stream(spark, table, sink, **options):
    """Lets a Structured Streaming query catch up, and returns all the ids that it has seen."""
    rows = spark.session.readStream.load(str(table), "delta", **options)
    writer = rows.writeStream.trigger(availableNow=True)
    writer.start(str(sink), "parquet", checkpointLocation=f"{sink}-checkpoint").awaitTermination()
    return sorted(row.id for row in spark.session.read.parquet(str(sink)).collect())


def test_spark_streams_past_our_purge_and_skips_our_expiry(
    lakesweep, deltalake, spark, table, target
):
    create_source(lakesweep, deltalake, table, DELETION_VECTORS)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 2")
    assert spark_stream(spark, table, target) == [0, 1]
    purge_and_append(lakesweep, table)
    assert spark_stream(spark, table, target) == [0, 1, 3]

    lakesweep.expire(table)
    lakesweep.sql(f"INSERT INTO {ref(table)} VALUES (4, now(), 'eu', 'a')")
    assert deltalake.ids(table) == [0, 3, 4]
    with pytest.raises(StreamingQueryException, match="skipChangeCommits"):
        spark_stream(spark, table, target)
    assert spark_stream(spark, table, target, skipChangeCommits="true") == [0, 1, 3, 4]
