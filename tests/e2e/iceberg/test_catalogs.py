"""Finding tables, signing in to catalogs, and the statements in each kind of catalog."""

from datetime import UTC, datetime

import pytest
import rest_mock
from rest_mock import CLIENT_ID, CLIENT_SECRET, SIGNING_SECRET, TOKEN

from bench import servers
from harness import storage
from harness.iceberg import NO_RETENTION, RETENTION, expire, ids_of, read_path
from harness.runner import ANY_FAILURE, Exit
from harness.tables import events

DEFINITION = f"""(id BIGINT, created_at TIMESTAMP, region STRING, note STRING) USING ICEBERG
    PARTITIONED BY (region) TBLPROPERTIES ('{RETENTION}' = '0 hours')"""
VALUES = """VALUES (1, TIMESTAMP '2001-02-03 04:05:06', 'eu', 'a'), (2, now(), 'eu', 'b'),
    (3, NULL, NULL, 'c')"""

SIGNER = {"access-key-id": rest_mock.SIGNING_KEY, "region": rest_mock.SIGNING_REGION}


def sign_in(way, uri, secret):
    match way:
        case "token":
            return {"uri": uri, "token": secret}
        case "oauth2":
            return {"uri": uri, "credential": f"{CLIENT_ID}:{secret}"}
        case "oauth2-basic":
            client = {"client_id": CLIENT_ID, "client_secret": secret}
            return {"uri": uri} | {f"auth.oauth2.{key}": value for key, value in client.items()}
        case "oauth2-after-stale-token":
            server = {"oauth2-server-uri": f"{uri}/other/tokens", "token": "stale"}
            return sign_in("oauth2", uri, secret) | server
    keys = SIGNER | {"secret-access-key": secret}
    return {f"client.{key}": value for key, value in keys.items()} | {
        "uri": uri,
        "warehouse": "123:catalog/a b",
        "rest.sigv4-enabled": "true",
        "rest.signing-name": "glue",
        "rest.signing-region": rest_mock.SIGNING_REGION,
    }


def assert_not_leaked(secrets, outcomes, *folders):
    files = [file for folder in folders for file in storage.objects(folder)]
    for secret in secrets:
        assert not any(secret in outcome.stdout + outcome.stderr for outcome in outcomes)
        assert [file for file in files if secret.encode() in file.read_bytes()] == []


@pytest.mark.parametrize("variable", ["PYICEBERG_HOME", "HOME"])
def test_catalog_from_yaml(lakesweep, lake, tmp_path, variable):
    table = lake.create(events([60, 1]))
    (tmp_path / ".pyiceberg.yaml").write_text(
        "# Ours\ndefault-catalog: prod\ncatalog:\n  prod:\n    type: sql\n"
        f"    uri: {lake.settings['uri']}\n    warehouse: '{lake.settings['warehouse']}'\n"
    )
    env = {"PYICEBERG_HOME": str(tmp_path / "nothing"), variable: str(tmp_path)}

    expire(lakesweep, "db.events", env=env)

    assert table.ids() == [1]


def test_variables_override_yaml(sweeper, lake, tmp_path):
    table = lake.create(events([60, 1]))
    (tmp_path / ".pyiceberg.yaml").write_text(f"catalog:\n  prod:\n    uri: sqlite:///{tmp_path}/x")

    expire(sweeper, table, env={"PYICEBERG_HOME": str(tmp_path)})

    assert table.ids() == [1]


@pytest.mark.parametrize(
    ("way", "secret", "check"),
    [
        pytest.param(way, secret, check, id=way)
        for way, secret, check in [
            ("token", TOKEN, rest_mock.has_token),
            ("oauth2", CLIENT_SECRET, rest_mock.has_token),
            ("oauth2-basic", CLIENT_SECRET, rest_mock.has_token),
            ("oauth2-after-stale-token", CLIENT_SECRET, rest_mock.has_token),
            ("sigv4", SIGNING_SECRET, rest_mock.is_signed_for_glue),
        ]
    ],
)
def test_rest_sign_in(configured, lake, rest, tmp_path, way, secret, check):
    table = lake.create(events([60, 1]), properties=NO_RETENTION)
    rest.admits = check
    wrong = "wrong-secret-77c1"

    denied = configured(sign_in(way, rest.uri, wrong)).sql(
        f"DELETE FROM {table} WHERE id = 1", expect=Exit.FAILED
    )
    done = expire(configured(sign_in(way, rest.uri, secret)), table)

    assert denied.error_class == "CATALOG_DENIED"
    assert table.ids() == [1]
    assert table.stored_files() == table.live_files()
    assert_not_leaked([wrong, secret, TOKEN], [denied, done], tmp_path)


@pytest.mark.parametrize("lake", ["s3"], indirect=True)
@pytest.mark.parametrize("field", ["config", "storage-credentials"])
def test_vended_credentials(configured, lake, rest, tmp_path, field):
    table = lake.create(events([60, 1]), properties=NO_RETENTION)
    vended = {key: value for key, value in lake.settings.items() if key.startswith("s3.")}
    own = vended | {"s3.secret-access-key": "not-the-secret"}
    scoped = [
        {"prefix": lake.bucket.uri, "config": own},
        {"prefix": table.load().location(), "config": vended},
    ]
    rest.vended = {field: vended if field == "config" else scoped}

    done = expire(configured(own | {"uri": rest.uri}), table)

    assert table.ids() == [1]
    assert table.stored_files() == table.live_files()
    assert_not_leaked([servers.SECRET_KEY], [done], tmp_path)


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_rest_conflict_is_planned_again(configured, lake, rest):
    table = lake.create(events([60, 1, 1]))
    rest.before_commit = [lambda: (table.delete("id = 1"), table.append(events([1], 10)))]

    expire(configured({"uri": rest.uri}), table)

    assert table.ids() == [2, 10]


@pytest.mark.parametrize("lake", ["rest"], indirect=True)
def test_rest_commit_that_failed_unseen_is_worth_retrying(configured, lake, rest):
    table = lake.create(events([60, 1]))
    lakesweep, statement = configured({"uri": rest.uri}), f"DELETE FROM {table} WHERE id = 0"
    rest.faults = [(False, 503)]

    assert lakesweep.sql(statement, expect=Exit.RETRY).error_class == "COMMIT_STATE_UNKNOWN"
    assert table.ids() == [0, 1]
    lakesweep.sql(statement)
    assert table.ids() == [1]


@pytest.mark.parametrize("by", ["file", "folder"])
def test_table_without_its_catalog_is_read_only(lakesweep, lake, by):
    table = lake.create(events([60, 1]), properties=NO_RETENTION)
    name = f"iceberg.`{table.load().metadata_location if by == 'file' else table.path}`"
    before = storage.fingerprint(table.path)

    assert lakesweep.sql(f"SELECT id FROM {name} ORDER BY id").rows == [{"id": 0}, {"id": 1}]
    for statement in (
        f"DELETE FROM {name} WHERE id = 0",
        f"INSERT INTO {name} {VALUES}",
        f"ALTER TABLE {name} DELETE ROWS 30 DAYS AFTER created_at",
        f"VACUUM {name}",
    ):
        lakesweep.sql(statement, expect=Exit.REFUSED)

    assert storage.fingerprint(table.path) == before


@pytest.mark.parametrize("lake", ["local", "s3", "rest", "seaweedfs"], indirect=True)
def test_create_in_a_catalog(sweeper, lake):
    table = lake["visits"]

    sweeper.sql(f"CREATE TABLE {table} {DEFINITION}; INSERT INTO {table} {VALUES}")
    assert table.ids() == [1, 2, 3]
    table.append(events([60, 1], 10))
    expire(sweeper, table)
    sweeper.sql(f"CREATE TABLE {table} {DEFINITION}", expect=ANY_FAILURE)

    assert table.ids() == [2, 3, 11]
    assert table.load().scan("region = 'eu'").to_arrow()["id"].to_pylist() == [2]
    assert table.stored_files() == table.live_files()


@pytest.mark.parametrize("by", ["hadoop-catalog", "path", "location"])
def test_create_hadoop_style(configured, tmp_path, by):
    lakesweep = configured({"type": "hadoop", "warehouse": str(tmp_path)})
    folder = tmp_path / "db/visits"
    name, location = {
        "hadoop-catalog": ("prod.db.visits", ""),
        "path": (f"iceberg.`{folder}`", ""),
        "location": ("visits", f"LOCATION '{folder}'"),
    }[by]

    lakesweep.sql(
        f"CREATE TABLE {name} {DEFINITION} {location} DELETE ROWS 30 DAYS AFTER created_at;"
        f"INSERT INTO {name} {VALUES}"
    )
    assert ids_of(read_path(folder)) == [1, 2, 3]
    lakesweep.run(folder)

    assert ids_of(read_path(folder)) == [2, 3]
    assert len(list(folder.rglob("*.parquet"))) == 2


def test_create_with_transforms(sweeper, lake):
    sweeper.sql(
        f"CREATE TABLE {lake['t']} (id BIGINT, created_at TIMESTAMP, region STRING, note STRING) "
        "USING ICEBERG PARTITIONED BY (days(created_at), bucket(4, id), truncate(2, note))"
    )
    lake["t"].append(events([60, 1]))

    transforms = [str(field.transform) for field in lake["t"].load().spec().fields]
    assert transforms == ["day", "bucket[4]", "truncate[2]"]
    assert lake["t"].ids() == [0, 1]


def test_history_time_travel_and_restore(sweeper, lake):
    table = lake.create(events([60, 1]))
    first = table.head()
    expire(sweeper, table)

    def selected(clause):
        rows = sweeper.sql(f"SELECT id FROM {table} {clause} ORDER BY id").rows
        return [row["id"] for row in rows]

    history = [row["version"] for row in sweeper.sql(f"DESCRIBE HISTORY {table}").rows]
    assert history == [entry.snapshot_id for entry in reversed(table.load().history())]
    made = table.load().snapshot_by_id(first).timestamp_ms
    time = datetime.fromtimestamp((made + 1) / 1000, UTC).isoformat()
    assert selected(f"VERSION AS OF {first}") == selected(f"TIMESTAMP AS OF '{time}'") == [0, 1]
    assert selected("") == table.ids() == [1]

    sweeper.sql(f"RESTORE TABLE {table} TO VERSION AS OF {first}")
    sweeper.run(table)

    assert table.ids() == [0, 1]
    table.append(events([1], 10))
    assert table.ids() == [0, 1, 10]
