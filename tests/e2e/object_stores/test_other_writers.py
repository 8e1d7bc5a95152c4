"""Spark can commit to S3 without a condition, and so overwrite a commit of ours."""

import json

import pytest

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


@on("s3")
def test_spark_of_long_ago_is_no_danger(proxied, proxy, table, deltalake, spark_commits):
    spark_commits(days_ago=40)
    proxy.backdate({table.key(SPARKS_COMMIT)}, ago(40))

    proxied.sql(f"DELETE FROM {ref(table)} WHERE id = 0")

    assert deltalake.ids(table) == [1, 2]


@on("azure")
def test_spark_on_azure_is_no_danger(lakesweep, table, deltalake, spark_commits):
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
