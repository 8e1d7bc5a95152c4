"""On a table with each Delta feature, lakesweep's statements do what Spark's do."""

import shutil
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import pyarrow.parquet as pq
import pytest
from pyspark.errors import PySparkException

from harness import canary, delta_log, storage
from harness.runner import Exit, ref
from harness.tables import DELETION_VECTORS
from spark_features import EXPIRED_ID, FEATURES, FEED, ROW_TRACKING, Feature

CHECK = "spark.databricks.delta.retentionDurationCheck.enabled"


@pytest.mark.sampled
@pytest.mark.parametrize("name", FEATURES)
def test_feature_is_handled_as_spark_handles_it(lakesweep, tmp_path, table, spark, name):
    feature = FEATURES[name]
    feature.build(spark, table)
    assert set(feature.needs) <= set(last(table, "protocol").get("writerFeatures", []))
    built = delta_log.version(table)
    theirs = shutil.copytree(table, tmp_path / "theirs")
    statements = [f"DELETE FROM {{}} WHERE {predicate}" for predicate in feature.deletes]

    for statement in [*statements, "REORG TABLE {} APPLY (PURGE)"]:
        lakesweep.sql(statement.format(ref(table)))
        spark.sql(statement.format(ref(theirs)))

    expected = contents(spark, theirs, feature)
    assert deleted_rows(table, built) == deleted_rows(theirs, built) > 0
    assert file_shapes(table) == file_shapes(theirs)
    if feature.has(FEED):
        assert changes(spark, table, built) == changes(spark, theirs, built)
    vacuum_like_spark(lakesweep, spark, table)
    assert contents(spark, table, feature) == expected
    assert canary.find_in_data(table, ("dropped secret", "dropped street")) == set()

    vacuumed = delta_log.version(table)
    lakesweep.expire(table)
    del expected[EXPIRED_ID]
    if feature.has(FEED):
        assert [row["id"] for row in changes(spark, table, vacuumed).elements()] == [EXPIRED_ID]
    check_commit_times(table, feature)
    domains = live_domains(table)
    delta_log.cut_to_last_checkpoint(table)
    assert delta_log.commits(table)[0].version > built
    spark.forget_logs()
    assert spark_domains(spark, table) == domains

    feature.append(spark, table, first_id=100, count=2)
    # Spark finds this row by the statistics in our checkpoint.
    spark.sql(f"DELETE FROM {ref(table)} WHERE id = 7")
    del expected[7]
    final = contents(spark, table, feature)
    assert sorted(final) == [*sorted(expected), 100, 101]
    assert {key: final[key] for key in expected} == expected
    if feature.has(ROW_TRACKING):
        handed_out = max(row["row_id"] for row in expected.values())
        assert handed_out < final[100]["row_id"] < final[101]["row_id"]


@pytest.mark.sampled
@pytest.mark.parametrize("name", FEATURES)
def test_optimize_changes_no_row_id_or_change(lakesweep, table, spark, name):
    feature = FEATURES[name]
    feature.build(spark, table)
    feature.append(spark, table, first_id=20, count=4)
    spark.sql(f"DELETE FROM {ref(table)} WHERE note = 'note 5'")
    version, expected = delta_log.version(table), contents(spark, table, feature)

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    assert contents(spark, table, feature) == expected
    files = delta_log.live_files(table)
    # Its files are joined only with their like, and Spark's DELETE writes another Parquet schema.
    apart = name == "iceberg-compat-v2"
    assert len(files) == (2 if "PARTITIONED" in feature.layout else 1) + apart
    assert not canary.find(files, ("note 5", "dropped secret", "dropped street"))
    commit = delta_log.only_commit(table, "OPTIMIZE", after=version)
    assert not any(action["dataChange"] for action in commit.all("add") + commit.all("remove"))
    spark.sql(f"DELETE FROM {ref(table)} WHERE id = 7")
    del expected[7]
    assert contents(spark, table, feature) == expected
    if feature.has(FEED):
        assert [row["id"] for row in changes(spark, table, version).elements()] == [7]


def test_optimize_leaves_the_files_that_spark_clustered(lakesweep, table, spark):
    spark.sql(f"CREATE TABLE {ref(table)} (id BIGINT, other BIGINT) USING delta CLUSTER BY (id)")
    insert = f"INSERT INTO {ref(table)} VALUES (1, 2)"
    spark.sql(insert)
    spark.sql(insert)
    spark.sql(f"OPTIMIZE {ref(table)}")
    [clustered] = delta_log.live_files(table)
    spark.sql(insert)
    spark.sql(insert)

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    files = delta_log.live_files(table)
    assert len(files) == 2
    assert clustered in files


def test_optimize_keeps_sparks_calendar_for_old_dates(lakesweep, table, spark):
    spark.sql(f"CREATE TABLE {ref(table)} USING delta AS SELECT 0 AS id, DATE'0001-01-01' AS day")
    spark.sql(f"ALTER TABLE {ref(table)} ADD COLUMN note STRING")
    spark.sql(f"INSERT INTO {ref(table)} VALUES (1, NULL, 'new')")

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    assert len(delta_log.live_files(table)) == 1
    with spark.configured({"spark.sql.parquet.datetimeRebaseModeInRead": "LEGACY"}):
        found = spark.sql(f"SELECT string(max(day)) AS day FROM {ref(table)}")
    assert found == [{"day": "0001-01-01"}]


def test_optimize_keeps_the_nested_ids_that_iceberg_readers_need(lakesweep, table, spark):
    spark.sql(f"""CREATE TABLE {ref(table)} (tags ARRAY<STRING>) USING delta TBLPROPERTIES
        (delta.enableIcebergCompatV2 = true, delta.columnMapping.mode = 'name')""")
    for _ in range(2):
        spark.sql(f"INSERT INTO {ref(table)} VALUES (array('a'))")
    spark.sql(f"ALTER TABLE {ref(table)} ADD COLUMN note STRING")
    spark.sql(f"INSERT INTO {ref(table)} VALUES (array('b'), 'new')")

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    files = delta_log.live_files(table)
    assert len(files) == 2
    for file in files:
        assert pq.read_schema(file).field(0).type.value_field.metadata[b"PARQUET:field_id"]


def test_running_stream_sees_no_new_rows_after_optimize(lakesweep, table, spark, tmp_path):
    feature = FEATURES["row-tracking"]
    feature.build(spark, table)

    with spark.following(spark.session.readStream.load(str(table), "delta"), tmp_path) as read_ids:
        assert read_ids() == list(range(12))
        lakesweep.sql(f"OPTIMIZE {ref(table)}")
        assert len(delta_log.live_files(table)) == 1
        feature.append(spark, table, first_id=12, count=1)
        assert read_ids() == list(range(13))


def test_append_only_table_refuses_delete_in_both_engines(lakesweep, table, spark):
    feature = Feature({"delta.appendOnly": "true"} | DELETION_VECTORS)
    feature.build(spark, table)
    before = storage.fingerprint(table)
    delete = f"DELETE FROM {ref(table)} WHERE id = 1"

    outcome = lakesweep.sql(delete, expect=Exit.REFUSED)

    assert storage.fingerprint(table) == before
    with pytest.raises(PySparkException) as refusal:
        spark.sql(delete)
    assert outcome.error_class == refusal.value.getCondition() == "DELTA_CANNOT_MODIFY_APPEND_ONLY"
    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE); VACUUM {ref(table)}")
    assert spark.ids(table) == list(range(12))


def contents(spark, table, feature):
    """Each row by id. As text, because a variant has no Arrow form to compare."""
    tracked = feature.has(ROW_TRACKING)
    tracking = ", _metadata.row_id, _metadata.row_commit_version" if tracked else ""
    rows = spark.sql(f"SELECT id, string(struct(*)) AS text{tracking} FROM {ref(table)}")
    by_id = {row["id"]: row for row in rows}
    assert len(by_id) == len(rows), "a row is there twice"
    return by_id


def changes(spark, table, after):
    """Without versions: lakesweep may take two commits for one DELETE."""
    feed = spark.session.read.load(
        str(table), "delta", readChangeFeed=True, startingVersion=after + 1
    )
    found = Counter(feed.drop("_commit_version", "_commit_timestamp").collect())
    assert {row["_change_type"] for row in found} == {"delete"}
    return found


def deleted_rows(table, after):
    deletes = [each for each in delta_log.commits(table, after) if each.operation == "DELETE"]
    return sum(int(each.info["operationMetrics"]["numDeletedRows"]) for each in deletes)


def file_shapes(table):
    """The field ids that live files store, and whether a vector still hides rows."""
    adds = delta_log.live_adds(table)
    schemas = [pq.read_metadata(delta_log.path_of(table, add)).schema for add in adds]
    return {
        "vectors": any(add.get("deletionVector") for add in adds),
        "field ids": {field_ids(schema.to_arrow_schema()) for schema in schemas},
    }


def field_ids(fields):
    found = set()
    for field in fields:
        found.add((field.metadata or {}).get(b"PARQUET:field_id"))
        found |= field_ids(field.type.field(child) for child in range(field.type.num_fields))
    return frozenset(found - {None, b"-1"})


def vacuum_like_spark(lakesweep, spark, table):
    # Not a table retention of 0 hours, with which Spark refuses to read the change feed.
    vacuum = f"VACUUM {ref(table)} RETAIN 0 HOURS"
    with spark.configured({CHECK: "false"}):
        theirs = {row["path"].removeprefix("file:") for row in spark.sql(f"{vacuum} DRY RUN")}
    candidates = {Path(unquote(path)) for path in theirs}
    before = storage.data_files(table)

    ours = lakesweep.sql(f"SET {CHECK}=false; {vacuum} DRY RUN").rows
    assert {Path(row["path"]) for row in ours} == candidates != set()

    lakesweep.sql(f"SET {CHECK}=false; {vacuum}")
    assert storage.data_files(table) == before - candidates == delta_log.live_files(table)


def last(table, kind):
    return [action for commit in delta_log.commits(table) for action in commit.all(kind)][-1]


def check_commit_times(table, feature):
    if "inCommitTimestamp" in feature.needs:
        firsts = [commit.actions[0] for commit in delta_log.commits(table)]
        times = [action["commitInfo"]["inCommitTimestamp"] for action in firsts]
        assert times == sorted(set(times))


def live_domains(table):
    actions = [each for commit in delta_log.commits(table) for each in commit.all("domainMetadata")]
    latest = {each["domain"]: each for each in actions}
    return {name: each["configuration"] for name, each in latest.items() if not each["removed"]}


def spark_domains(spark, table):
    """No statement shows domains, so this asks Spark's snapshot."""
    log = spark.session._jvm.org.apache.spark.sql.delta.DeltaLog
    snapshot = log.forTable(spark.session._jsparkSession, str(table)).unsafeVolatileSnapshot()
    domains = snapshot.domainMetadata()
    found = [domains.apply(index) for index in range(domains.size())]
    return {each.domain(): each.configuration() for each in found}
