"""Addresses, options and credentials, and what is said when they are wrong."""

import socket
from base64 import b64encode
from urllib.parse import parse_qs, quote

import pytest

from harness import canary, storage
from harness.runner import Exit, Lakesweep, ref
from harness.stores import AZURE_ACCOUNT, on
from harness.tables import NO_RETENTION, events


@pytest.fixture(autouse=True)
def _rows(table, deltalake):
    deltalake.create(table, events([40, 1]), NO_RETENTION)


@pytest.fixture
def bare(tmp_path):
    """A lakesweep with no credentials in its environment."""
    return Lakesweep(tmp_path / "home")


def as_conf(options):
    return [part for key, value in options.items() for part in ("--conf", f"{key}={value}")]


@pytest.mark.parametrize(
    ("bucket", "address"),
    [
        ("s3", "s3a://{}/events"),
        ("s3", "s3://{}/events/"),
        ("azure", f"abfss://{{}}@{AZURE_ACCOUNT}.dfs.core.windows.net/events"),
        ("azure", "abfss://{}@onelake.dfs.fabric.microsoft.com/events"),
        ("azure", "abfss://{}@0a1b2c.z0a.dfs.fabric.microsoft.com/events"),
    ],
    indirect=["bucket"],
)
def test_other_spelling_is_the_same_table(lakesweep, proxy, bucket, table, deltalake, address):
    # Should the endpoint be ignored, the request ends at the proxy, which opens no tunnels.
    lakesweep.env["https_proxy"] = f"http://127.0.0.1:{proxy.port}"

    lakesweep.expire(address.format(bucket.name))

    assert deltalake.ids(table) == [1]
    assert len(table.data_keys()) == 1


@on("s3")
def test_live_file_named_by_s3a_stays(lakesweep, bucket, table, deltalake):
    [live] = table.data_keys()
    commit = f"_delta_log/{0:020}.json"
    absolute = f"s3a://{bucket.name}/{table.key(live)}"
    table.put(commit, table.read(commit).replace(live.encode(), absolute.encode()))

    lakesweep.sql(f"VACUUM {ref(table)}", "--conf", "lakesweep.vacuum.orphanMinAge=0 hours")

    assert table.data_keys() == {live}


@pytest.mark.parametrize("way", ["environment", "conf", "set"])
def test_deltalakes_options_work_and_their_secret_is_kept(bare, bucket, table, deltalake, way):
    options = table.storage_options
    env = {key.upper(): value for key, value in options.items()} if way == "environment" else {}
    conf = as_conf({key.lower(): value for key, value in options.items() if way == "conf"})
    sets = "".join(f"SET {key} = {value};" for key, value in options.items() if way == "set")
    shows = "".join(f"SET {key};" for key in options)

    outcome = bare.sql(
        f"""{sets} CREATE TABLE t LOCATION '{table}'; ALTER TABLE t DELETE ROWS 9 DAYS AFTER
        created_at; DELETE FROM t WHERE id = 0; VACUUM t; DESCRIBE HISTORY t; DESCRIBE DETAIL t;
        DESCRIBE TABLE EXTENDED t; {shows}""",
        *conf,
        env=env,
    )

    assert deltalake.ids(table) == [1]
    assert bucket.secret not in outcome.stdout + outcome.stderr
    assert canary.find(storage.objects(bare.home), [bucket.secret]) == set()
    assert not any(bucket.secret.encode() in content for content in table.contents().values())


def test_pass_keeps_the_secret(bare, bucket, table, download):
    conf = as_conf(bucket.env())
    shows = "".join(f"SET {key};" for key in bucket.env())

    outcomes = [
        bare.sql(f"{shows} ALTER TABLE {ref(table)} DELETE ROWS 9 DAYS AFTER created_at", *conf),
        bare.run(table, *conf),
    ]

    assert not any(bucket.secret in each.stdout + each.stderr for each in outcomes)
    written = storage.objects(bare.home) | storage.objects(download(table))
    assert canary.find(written, [bucket.secret]) == set()


@on("azure")
def test_sas_token_works_and_is_kept_secret(bare, bucket, table, deltalake):
    def delete(token, expect):
        env = {
            "AZURE_STORAGE_ACCOUNT_NAME": AZURE_ACCOUNT,
            "AZURE_STORAGE_ENDPOINT": table.storage_options["azure_storage_endpoint"],
            "AZURE_STORAGE_SAS_TOKEN": token,
        }
        statements = f"SET AZURE_STORAGE_SAS_TOKEN; DELETE FROM {ref(table)} WHERE id = 0"
        outcome = bare.sql(f"{statements}; VACUUM {ref(table)}", env=env, expect=expect)
        [signature] = parse_qs(token)["sig"]
        for spelling in (signature, quote(signature), quote(signature, safe="")):
            assert spelling not in outcome.stdout + outcome.stderr
        return outcome

    assert delete(bucket.sas_token("rl"), Exit.FAILED).error_class == "STORAGE_DENIED"
    delete(bucket.sas_token(), Exit.DONE)

    assert deltalake.ids(table) == [1]
    assert len(table.data_keys()) == 1


def test_wrong_secret_is_denied_and_not_repeated(bare, bucket, table):
    wrong = b64encode(b"not the secret of this account").decode()
    env = {key: value.replace(bucket.secret, wrong) for key, value in bucket.env().items()}

    failure = bare.run(table, env=env, expect=Exit.FAILED)

    assert failure.error_class == "STORAGE_DENIED"
    assert wrong not in failure.stdout + failure.stderr


def test_missing_bucket_is_named(lakesweep, bucket):
    failure = lakesweep.run(f"{bucket.uri}-absent/events", expect=Exit.FAILED)

    assert failure.error_class == "BUCKET_NOT_FOUND"


def test_unreachable_endpoint_is_named(bare, bucket, table):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        env = bucket.env(deaf.getsockname()[1])
        impatient = ("--conf", "lakesweep.storage.maxAttempts=2")

        failure = bare.run(table, *impatient, env=env, expect=Exit.RETRY)

    assert failure.error_class == "STORAGE_UNREACHABLE"
    assert bucket.secret not in failure.stdout + failure.stderr
