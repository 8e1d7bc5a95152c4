"""The main job through catalogs that behave as those of the clouds are documented to."""

from uuid import uuid4

import pytest
from rest_mock import TOKEN, RestMock

from harness import iceberg, profiles, tls
from harness.iceberg import NO_RETENTION
from harness.runner import ANY_EXIT, Exit
from harness.stores import KMS_KEY
from harness.tables import events


def in_lake(kind):
    return pytest.mark.parametrize("lake", [kind], indirect=True)


@in_lake("s3-tables")
def test_s3_tables_loses_its_rows_and_keeps_its_own_vacuum(lake, rest, configured):
    table = lake.create(events([40, 1]), location=lake.bucket.uri, properties=NO_RETENTION)
    before = lake.bucket.keys("")

    with profiles.S3Tables(lake.bucket) as proxy:
        sweeper = configured({"uri": rest.uri} | iceberg.s3_settings(proxy.port))
        report = iceberg.expire(sweeper, table)
        receipt = sweeper.verify(table, expect=ANY_EXIT)
        refusal = sweeper.sql(f"VACUUM {table}", expect=Exit.REFUSED)

    assert table.ids() == [1]
    assert lake.bucket.keys("") > before
    assert (report.step("VACUUM")["status"], report.step("DELETE")["gone_by"]) == ("skipped", None)
    assert "S3 Tables lets only" in refusal.stderr
    assert "S3 Tables" in receipt["findings"]["unchecked"]["reason"]


def test_nessie_loses_its_rows_while_its_branch_moves(lake, rest, configured):
    table = lake.create(events([40, 1]), properties=NO_RETENTION)
    rest.added_properties = lambda: {"nessie.commit.id": uuid4().hex, "gc.enabled": "false"}
    before = table.stored_files()

    report = iceberg.expire(configured({"uri": rest.uri}), table, expect=ANY_EXIT)

    assert table.ids() == [1]
    assert table.stored_files() > before
    assert "Nessie's own garbage collector" in report.stderr


@in_lake("s3")
def test_credentials_that_expire_in_the_middle_are_renewed(lake, rest, configured):
    table = lake.create(events([40, 1]), properties=NO_RETENTION)
    iceberg.set_policy(configured(lake.settings), table)

    with profiles.ExpiringTokens(lake.bucket) as proxy:
        proxy.vended |= iceberg.s3_settings(proxy.port)
        rest.vended = {"config": proxy.vended}
        configured({"uri": rest.uri}).run(table)

    assert {request.headers["x-amz-security-token"] for request in proxy.requests} == {"0", "1"}
    assert table.ids() == [1]
    assert table.stored_files() == table.live_files()


@in_lake("s3")
@pytest.mark.parametrize(
    "encryption",
    [
        {"s3.sse.type": "kms", "s3.sse.key": KMS_KEY},
        {"s3.server-side-encryption": "aws:kms", "s3.sse-kms-key-id": KMS_KEY},
    ],
)
def test_new_files_get_the_catalogs_key(lake, rest, configured, encryption):
    table, bucket = lake.create(events([1, 1])), lake.bucket
    before = bucket.keys("")
    rest.defaults = {"s3.sse.type": "none"} if "s3.sse.type" in encryption else {}
    rest.vended = {"config": iceberg.s3_settings(bucket.port) | encryption}

    configured({"uri": rest.uri}).sql(f"DELETE FROM {table} WHERE id = 0")

    ours = [key for key in bucket.keys("") - before if not key.endswith(".json")]
    stored = [bucket.client.head_object(Bucket=bucket.name, Key=key) for key in ours]
    assert {each["SSEKMSKeyId"].rpartition(":")[2] for each in stored} == {KMS_KEY}


@in_lake("s3")
@pytest.mark.parametrize(
    ("own", "vended"),
    [
        ({"auth.type": "entra"}, {}),
        ({"ssl.cabundle": "false"}, {}),
        ({}, {"s3.acl": "bucket-owner-full-control"}),
        ({}, {"s3.remote-signing-enabled": "true"}),
    ],
)
def test_setting_that_is_not_honoured_is_refused_by_name(lake, rest, configured, own, vended):
    table, [name] = lake.create(events([1])), own | vended
    rest.vended = {"config": vended | {"s3.endpoint": lake.settings["s3.endpoint"]}}

    refusal = configured({"uri": rest.uri} | own).sql(f"DESCRIBE {table}", expect=Exit.REFUSED)

    assert name in refusal.stderr
    if vended:
        waived = iceberg.s3_settings(lake.bucket.port) | {"uri": rest.uri, name: "none"}
        assert configured(waived).sql(f"SELECT id FROM {table}").rows == [{"id": 0}]


@in_lake("s3")
def test_catalog_that_forbids_deletes_is_obeyed_until_the_user_lifts_it(lake, rest, configured):
    table = lake.create(events([40, 1]), properties=NO_RETENTION)
    before = table.stored_files()
    rest.vended = {"config": iceberg.s3_settings(lake.bucket.port) | {"s3.delete-enabled": "false"}}
    iceberg.set_policy(sweeper := configured({"uri": rest.uri}), table)

    report = sweeper.run(table, expect=Exit.PARTLY_DONE)

    assert "s3.delete-enabled" in report.stderr
    assert table.stored_files() > before
    lifted = configured({"uri": rest.uri, "s3.delete-enabled": "none"})
    lifted.sql(f"VACUUM {table} FULL", "--conf", "lakesweep.vacuum.orphanMinAge=0 hours")
    assert table.stored_files() == table.live_files()


def test_commits_with_the_tables_own_token(lake, rest, configured):
    table = lake.create(events([1, 1]))
    rest.vended = {"config": {"token": "of-the-table"}}
    tokens = {"GET": TOKEN, "POST": "of-the-table"}
    rest.admits = lambda request: (
        request.headers["Authorization"] == f"Bearer {tokens[request.command]}"
        and request.headers["User-Agent"].startswith("lakesweep/")
    )

    configured({"uri": rest.uri, "token": TOKEN}).sql(f"DELETE FROM {table} WHERE id = 0")

    assert table.ids() == [1]


def test_takes_the_certificates_of_its_settings(lake, configured, tmp_path):
    table = lake.create(events([1]))
    server, client = (tls.make_certificate(tmp_path / name) for name in ("server", "client"))
    files = {"ssl.cabundle": server, "ssl.client.cert": client}
    files["ssl.client.key"] = client.with_name("private.key")

    with tls.secure(RestMock(lake), server, client) as rest:
        settings = {name: str(file) for name, file in files.items()}
        sweeper = configured(settings | {"uri": rest.uri.replace("http", "https")})
        assert sweeper.sql(f"SELECT id FROM {table}").rows == [{"id": 0}]


def test_table_for_glue_goes_under_its_namespaces_location(lake, rest, configured, tmp_path):
    sweeper, create = configured({"uri": rest.uri}), f"CREATE TABLE {lake['new']} (id BIGINT)"
    assert "LOCATION" in sweeper.sql(create, expect=Exit.FAILED).stderr

    rest.namespace_location = f"file://{tmp_path}/database/"
    sweeper.sql(create)

    assert lake["new"].path == tmp_path / "database/new"


@in_lake("s3")
def test_path_with_an_empty_name_is_refused(lake, rest, configured):
    table = lake.create(events([40, 1]))
    rest.added_properties = lambda: {"write.data.path": f"{lake.bucket.uri}/wide//apart"}
    sweeper = configured({"uri": rest.uri} | iceberg.s3_settings(lake.bucket.port))

    refusal = iceberg.set_policy(sweeper, table, expect=Exit.REFUSED)

    assert refusal.error_class == "ICEBERG_AMBIGUOUS_PATH"
