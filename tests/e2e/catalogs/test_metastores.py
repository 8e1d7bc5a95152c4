"""What is particular to Hive, Glue and PostgreSQL, and to the settings of catalogs."""

import pytest
from hive_metastore.ttypes import SerDeInfo, StorageDescriptor, Table, UnlockRequest

from catalogs.gateways import Gateway, json_reply
from catalogs.test_every_catalog import create, within
from harness import storage
from harness.iceberg import expire, set_policy
from harness.runner import Exit
from harness.tables import NO_RETENTION, events


@within("glue", "hive")
@pytest.mark.parametrize("by", ["spark", "athena"])
def test_delta_table_by_its_name(catalog, connect, deltalake, table, by):
    deltalake.create(table, events([60, 1]), NO_RETENTION)
    marks = {"spark.sql.sources.provider": "delta"} if by == "spark" else {"table_type": "DELTA"}
    serde = {"path": f"file:{table}"} if by == "spark" else {}
    location = f"file:{table}" + "-__PLACEHOLDER__" * (by == "spark")
    if "glue.endpoint" in catalog.settings:
        stored = {"Location": location, "SerdeInfo": {"Parameters": serde}}
        entry = {"Name": "clicks", "Parameters": marks, "StorageDescriptor": stored}
        catalog.catalog.glue.create_table(DatabaseName=catalog.namespace, TableInput=entry)
    else:
        stored = StorageDescriptor([], location, serdeInfo=SerDeInfo(parameters=serde))
        with catalog.catalog._client as client:
            client.create_table(Table("clicks", catalog.namespace, sd=stored, parameters=marks))
    lakesweep = connect(catalog)

    set_policy(lakesweep, catalog["clicks"])
    lakesweep.run()

    assert deltalake.ids(table) == [1]
    assert len(list(table.glob("*.parquet"))) == 1


@within("glue", "hive")
def test_entry_follows_the_table_and_keeps_the_rest(catalog, connect):
    table, lakesweep = create(catalog, properties={"team": "web"}), connect(catalog)
    lakesweep.sql(f"ALTER TABLE {table} SET HOLD inquiry WHERE id = 1")
    table.append(events([1], 10))

    lakesweep.sql(f"ALTER TABLE {table} DROP HOLD inquiry; ALTER TABLE {table} DROP COLUMN note")

    if "glue.endpoint" in catalog.settings:
        entry = catalog.catalog.glue.get_table(DatabaseName=catalog.namespace, Name="events")
        parameters = entry["Table"]["Parameters"]
        columns = [each["Name"] for each in entry["Table"]["StorageDescriptor"]["Columns"]]
    else:
        with catalog.catalog._client as client:
            entry = client.get_table(catalog.namespace, "events")
        parameters, columns = entry.parameters, [each.name for each in entry.sd.cols]
    assert columns == ["id", "created_at", "region"]
    assert parameters["team"] == "web"
    assert "lakesweep.hold.inquiry" not in parameters
    last = table.load().metadata.metadata_log[-1].metadata_file
    assert parameters["previous_metadata_location"] == last


@within("hive")
def test_hive_commit_waits_for_the_lock(catalog, connect):
    table, lakesweep = create(catalog), connect(catalog, **{"lock-check-retries": "2"})
    statement = f"DELETE FROM {table} WHERE id = 0"

    with catalog.catalog._client as client:
        lock = client.lock(catalog.catalog._create_lock_request(catalog.namespace, "events"))
        assert lakesweep.sql(statement, expect=Exit.RETRY).error_class == "CATALOG_LOCKED"
        client.unlock(UnlockRequest(lock.lockid))
    assert table.ids() == [0, 1, 2, 3]
    lakesweep.sql(statement)

    assert table.ids() == [1, 2, 3]


@within("glue")
def test_glue_commit_outlasts_throttling(catalog, connect):
    table = create(catalog)
    refusals = [json_reply(400, {"__type": "com.amazonaws#ThrottlingException"})] * 2

    with Gateway(catalog.port) as gateway:
        gateway.intercept = lambda asked: (
            b"TableInput" in asked.body and refusals and refusals.pop()
        )
        expire(connect(catalog, gateway.port), table)

    assert not refusals
    assert table.ids() == [1, 2]
    assert all("/glue/aws4_request" in each.headers["authorization"] for each in gateway.requests)


@pytest.mark.parametrize(
    ("entry", "code", "named"),
    [
        ("{uri: 'thrift://127.0.0.1:1', hive.kerberos-authentication: true}", 4, "Kerberos"),
        ("{type: hive, uri: localhost}", 2, "thrift://host:9083"),
        ("{type: unity}", 2, "DATABRICKS_HOST"),
        ("{type: dynamodb}", 4, "unity, glue, hive"),
        ("{type: sql, uri: 'mysql://me:hunter2@127.0.0.1/db'}", 4, "postgresql://"),
        ("{uri: 'postgresql://me:a@hunter2@127.0.0.1:1/db'}", 2, "Percent-encode"),
        ("{uri: 'postgresql://me:hunter2%zz@127.0.0.1:1/db'}", 2, "Percent-encode"),
    ],
)
def test_wrong_settings_are_named(lakesweep, entry, code, named):
    lakesweep.home.mkdir()
    (lakesweep.home / "catalogs.yaml").write_text(f"catalog:\n  prod: {entry}\n")

    refused = lakesweep.run("prod.db.events", expect=Exit(code))

    assert named in refused.stderr
    assert "hunter2" not in refused.stdout + refused.stderr


def test_own_catalog_may_be_named_main(lakesweep, unity):
    lakesweep.sql("CREATE TABLE kept (id BIGINT); INSERT INTO kept VALUES (7)")
    table = create(unity)
    (lakesweep.home / "catalogs.yaml").write_text(
        f"catalog:\n  main:\n    type: unity\n    warehouse: {unity.name}\n"
    )
    env = {"DATABRICKS_HOST": unity.settings["uri"] + "/", "DATABRICKS_TOKEN": "dapi-5d20c8"}

    expire(lakesweep, "main.db.events", env=env)

    assert table.ids() == [1, 2]
    assert lakesweep.sql("SELECT * FROM main.default.kept", env=env).rows == [{"id": 7}]
    assert not any(b"dapi-5d20c8" in each.read_bytes() for each in storage.objects(lakesweep.home))
