"""Spark can commit to S3 without a condition, and so overwrite a commit of ours."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from bench import servers
from harness import delta_log, faults
from harness.runner import ANY_FAILURE, Exit, ref
from harness.stores import on
from harness.tables import NO_RETENTION, ago, events

SAFE = "lakesweep.otherWritersAreSafe"
SPARKS_COMMIT = f"_delta_log/{1:020}.json"


@pytest.fixture
def spark_commits(table, deltalake):
    def commit(days_ago=0):
        deltalake.create(table, events([1, 1]), NO_RETENTION)
        info = {
            "timestamp": int(ago(days_ago).timestamp() * 1000),
            "operation": "WRITE",
            "engineInfo": "Apache-Spark/4.1.1 Delta-Lake/4.4.1",
        }
        table.put(SPARKS_COMMIT, json.dumps({"commitInfo": info}).encode())
        deltalake.append(table, events([1], first_id=2))

    return commit


@on("s3")
def test_commit_beside_spark_waits_for_the_property(lakesweep, table, deltalake, spark_commits):
    spark_commits()
    delete = f"DELETE FROM {ref(table)} WHERE id = 0"

    for statement in (delete, f"ALTER TABLE {ref(table)} SET TBLPROPERTIES ('{SAFE}' = 'false')"):
        refusal = lakesweep.sql(statement, expect=Exit.REFUSED)
        assert refusal.error_class == "UNSAFE_CONCURRENT_WRITER"
        assert SAFE in refusal.stderr
    assert deltalake.open(table).version() == 2

    lakesweep.set_property(table, SAFE, "true")
    lakesweep.sql(delete)
    assert deltalake.ids(table) == [1, 2]


@pytest.fixture
def s3_spark(spark, proxy):
    settings = {
        "endpoint": f"http://127.0.0.1:{proxy.port}",
        "endpoint.region": servers.REGION,
        "path.style.access": "true",
        "access.key": servers.ACCESS_KEY,
        "secret.key": servers.SECRET_KEY,
        "aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
    }
    with spark.configured({f"fs.s3a.{key}": value for key, value in settings.items()}):
        yield spark


@on("s3")
def test_spark_with_the_conditional_log_store_needs_no_pause(
    lakesweep, s3_spark, proxy, table, deltalake
):
    address, appends = str(table).replace("s3:", "s3a:"), 4
    s3_spark.create(address, events([40, 1]))
    lakesweep.set_policy(table)

    def pass_first(request):
        lakesweep.run(table)
        return proxy.forward(request)

    # So one pass is sure to take the very version that Spark is about to write.
    rule = proxy.on(faults.is_commit, pass_first, times=1)
    batches = [events([40, 1], first_id=2 * number) for number in range(1, appends + 1)]
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [s3_spark.append(address, batch) for batch in batches])
        while not writing.done():
            if rule.hits:
                lakesweep.run(table)
            wait([writing], timeout=0.3)
        writing.result()
    lakesweep.run(table)

    assert len(proxy.seen(faults.is_commit)) > 1 + appends
    assert s3_spark.ids(address) == deltalake.ids(table) == list(range(1, 2 * appends + 2, 2))


@on("s3")
def test_spark_with_the_default_log_store_is_refused(lakesweep, s3_spark, table):
    s3_spark.create(table, events([40, 1]))
    before = table.keys()

    refusal = lakesweep.set_policy(table, expect=Exit.REFUSED)

    assert "io.delta:delta-storage:4.5.0" in refusal.stderr
    assert "spark.delta.logStore.s3a.impl=io.delta.storage.S3LogStore" in refusal.stderr
    assert table.keys() - before <= {"_delta_log/.lakesweep-probe"}


@on("s3")
def test_spark_of_long_ago_is_no_danger(proxied, proxy, table, deltalake, spark_commits):
    spark_commits(days_ago=40)
    proxy.backdate({table.key(SPARKS_COMMIT)}, ago(40))

    proxied.sql(f"DELETE FROM {ref(table)} WHERE id = 0")

    assert deltalake.ids(table) == [1, 2]


@on("azure", "gcs")
def test_spark_on_other_stores_is_no_danger(lakesweep, table, deltalake, spark_commits):
    spark_commits()

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")

    assert deltalake.ids(table) == [1, 2]


def test_vacuum_commits_by_default_except_on_s3(proxied, proxy, table, deltalake, download):
    deltalake.create(table, events([1]), NO_RETENTION)
    deltalake.overwrite(table, events([1], first_id=1))

    proxied.sql(f"VACUUM {ref(table)}")

    operations = [commit.operation for commit in delta_log.commits(download(table), after=1)]
    assert operations == ([] if proxy.is_s3 else ["VACUUM START", "VACUUM END"])
    assert len(table.data_keys()) == 1


@on("s3")
def test_restore_is_refused_during_a_vacuum_that_made_no_commit(
    lakesweep, proxied, proxy, table, deltalake
):
    deltalake.create(table, events([1]), NO_RETENTION)
    deltalake.overwrite(table, events([1], first_id=1))
    refusals = []

    def restore_first(request):
        restore = f"RESTORE TABLE {ref(table)} TO VERSION AS OF 0"
        refusals.append(lakesweep.sql(restore, expect=ANY_FAILURE | {Exit.RETRY}))
        return proxy.forward(request)

    proxy.on(faults.is_batch_delete, restore_first, times=1)

    proxied.sql(f"VACUUM {ref(table)}")

    assert len(refusals) == 1
    assert deltalake.ids(table) == [1]
