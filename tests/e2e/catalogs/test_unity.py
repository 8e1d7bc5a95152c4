"""Unity Catalog: managed tables, grants, volumes and credentials."""

import json
import time
import uuid
from base64 import b64encode

import pytest

from bench import servers
from bench.proxy import Reply
from catalogs.gateways import Gateway, json_reply
from catalogs.test_every_catalog import create, stored_canaries
from harness import canary, faults, iceberg, storage, stores
from harness.clock import ANY_SKEW, ShiftedLakesweep
from harness.iceberg import expire, set_policy
from harness.runner import ANY_EXIT, Exit, ref
from harness.tables import NO_RETENTION, events, with_column

GRANTS = {"PURGE": "DATA_REORGANIZATION", "VACUUM": "DATA_CLEANUP"}
GRANTS["LOG CLEANUP"] = "METADATA_CLEANUP"


@pytest.fixture
def gateway(unity):
    with Gateway(unity.port) as started:
        yield started


def granting(names):
    def edit(_, body):
        if body.pop("allowed-maintenance-operations", None) and names:
            body["allowed-maintenance-operations"] = names

    return edit


def test_sparks_managed_table(unity, connect, spark, tmp_path):
    name, table = f"{unity.for_spark(spark)}.events", unity["events"]
    data = with_column(events([60, 1, 1, 60]), "note", [canary.LOW, "b", "c", canary.HIGH])
    spark.sql(
        f"CREATE TABLE {name} (id BIGINT, created_at TIMESTAMP, region STRING, note STRING) USING "
        "delta TBLPROPERTIES ('delta.feature.catalogManaged' = 'supported')"
    )
    spark.sql(f"INSERT INTO {name} {spark.staged(data)}")
    lakesweep = ShiftedLakesweep(tmp_path / "home", table.path, connect(unity).env)

    def ids():
        return [row["id"] for row in spark.sql(f"SELECT id FROM {name} ORDER BY id")]

    for key, value in (NO_RETENTION | ANY_SKEW).items():
        lakesweep.sql(f"ALTER TABLE {table} SET TBLPROPERTIES ('{key}' = '{value}')")
    expire(lakesweep, table)
    assert not stored_canaries(table)
    assert list(lakesweep.verify(table)["findings"]) == ["metadata"]
    assert ids() == [1, 2]
    spark.sql(f"INSERT INTO {name} {spark.staged(events([None], 10))}")
    spark.sql(f"DELETE FROM {name} WHERE id IN (1, 2)")
    lakesweep.run(table)
    lakesweep.go_to(day=32)
    lakesweep.run(table)

    assert lakesweep.verify(table)["verdict"] == "clean"
    assert not canary.holders(table.path)
    spark.forget_logs()
    spark.sql(f"INSERT INTO {name} {spark.staged(events([1], 20))}")
    assert ids() == [10, 20]
    assert table.load()["metadata"]["properties"]["autottl.expireInDays"] == "30"


def test_spark_reads_a_managed_table_that_we_create(unity, connect, spark):
    name, table = f"{unity.for_spark(spark)}.visits", unity["visits"]
    features = "delta.enableRowTracking = true, delta.columnMapping.mode = 'name'"

    connect(unity).sql(
        f"CREATE TABLE {table} (id BIGINT, tags MAP<STRING, ARRAY<INT>>, region STRING) "
        f"PARTITIONED BY (region) TBLPROPERTIES ({features});"
        f"INSERT INTO {table} (id, region) VALUES (1, 'eu'), (2, 'eu');"
        f"DELETE FROM {table} WHERE id = 1; REORG TABLE {table} APPLY (PURGE);"
        f"ALTER TABLE {table} RENAME COLUMN region TO area"
    )
    spark.sql(f"INSERT INTO {name} VALUES (3, NULL, 'us')")

    rows = spark.sql(f"SELECT id, area FROM {name} ORDER BY id")
    assert rows == [{"id": 2, "area": "eu"}, {"id": 3, "area": "us"}]
    assert table.load()["metadata"]["partition-columns"] == ["area"]


@pytest.mark.parametrize("granted", [[], ["DATA_REORGANIZATION"], ["DATA_CLEANUP", "NEW"]])
def test_pass_does_only_what_is_granted(unity, connect, gateway, granted):
    table, lakesweep = create(unity), connect(unity, gateway.port)
    gateway.edit = granting(granted)
    before = set(storage.objects(table.path))

    done = expire(lakesweep, table)

    assert table.ids() == [1, 2]
    assert before <= set(storage.objects(table.path))
    assert len(list(table.path.glob("*.parquet"))) == 1 + (GRANTS["PURGE"] in granted)
    for step, grant in GRANTS.items():
        row = done.step(step)
        assert (row["status"] == "skipped") == (grant in row["detail"]) == (grant not in granted)
    assert not any(row["gone_by"] for row in done.rows)
    findings = lakesweep.verify(table, expect=Exit.OVERDUE)["findings"].values()
    assert all("does not grant" in each["reason"] and not each["clears"] for each in findings)
    assert "METADATA_CLEANUP" in lakesweep("--json", "status").rows[0]["blockers"]


def test_statements_need_the_grant(unity, connect, gateway):
    table, lakesweep = create(unity), connect(unity, gateway.port)
    gateway.edit = granting([])
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 0")
    before = storage.fingerprint(table.path)

    for statement in (f"VACUUM {table}", f"REORG TABLE {table} APPLY (PURGE)", f"OPTIMIZE {table}"):
        refused = lakesweep.sql(statement, expect=Exit.REFUSED)
        assert refused.error_class == "MAINTENANCE_NOT_GRANTED"

    assert storage.fingerprint(table.path) == before


def test_managed_table_is_refused_by_path_and_keeps_its_terms(unity, connect, tmp_path):
    table, lakesweep = create(unity), connect(unity)
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 0")
    before = storage.fingerprint(table.path)

    for statement in (
        f"VACUUM {ref(table.path)}",
        f"SELECT * FROM {ref(table.path)}",
        f"CREATE TABLE {ref(tmp_path / 'clone')} SHALLOW CLONE {table}",
        f"ALTER TABLE {table} UNSET TBLPROPERTIES (delta.enableInCommitTimestamps)",
    ):
        lakesweep.sql(statement, expect=Exit.REFUSED)

    assert storage.fingerprint(table.path) == before


def test_catalogs_commits_win_and_are_published_in_order(unity, connect, gateway):
    table = unity.create(events([1]), events([1], 1))
    log = table.path / "_delta_log"
    for version in (2, 3, 9):
        (log / f"{version:020}.json").write_text("never ratified")
    reports = []

    def check_report(request):
        if b"backfilled" in request.body:
            commits = table.commits().items()
            reports.append(
                all((log / f"{n:020}.json").read_text() == file.read_text() for n, file in commits)
            )

    gateway.intercept = check_report
    lakesweep = connect(unity, gateway.port)

    assert lakesweep.sql(f"SELECT count(*) AS n FROM {table}").rows == [{"n": 2}]
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 0")

    assert reports == [True, True]
    assert not table.load().get("commits")
    assert table.ids() == [1]


def test_unknown_outcome_keeps_the_commits_files(unity, connect, gateway):
    table, lakesweep = create(unity), connect(unity, gateway.port)

    def go_down_after_the_commit(request):
        if b"add-commit" in request.body:
            gateway.forward(request)
            gateway.intercept = lambda _: json_reply(503, {})
            return json_reply(504, {})

    gateway.intercept = go_down_after_the_commit
    unknown = lakesweep.sql(f"DELETE FROM {table} WHERE id = 0", expect=Exit.RETRY)

    assert unknown.error_class == "COMMIT_STATE_UNKNOWN"
    assert table.ids() == [1, 2, 3]
    expire(connect(unity), table)
    assert table.ids() == [1, 2]


@pytest.mark.parametrize("status", [204, 400])
def test_commit_that_landed_counts_whatever_the_reply(unity, connect, gateway, status):
    table = create(unity)

    def misreport(request):
        if b"add-commit" in request.body:
            gateway.forward(request)
            return Reply(status, b"")

    gateway.intercept = misreport
    connect(unity, gateway.port).sql(f"INSERT INTO {table} (id) VALUES (9)")

    assert table.ids() == [0, 1, 2, 3, 9]


def test_create_outlasts_a_lost_reply(unity, connect, gateway):
    def lose_reply(request):
        if request.path.endswith("/tables") and request.body:
            gateway.forward(request)
            return json_reply(504, {})

    gateway.intercept = lose_reply
    connect(unity, gateway.port).sql("CREATE TABLE prod.db.made AS SELECT 5 AS id")

    assert unity["made"].ids() == [5]


def test_leftovers_of_commits_are_reported_and_cleaned(unity, connect, tmp_path):
    table = create(unity, properties=ANY_SKEW)
    lakesweep = ShiftedLakesweep(tmp_path / "home", table.path, connect(unity).env)
    expire(lakesweep, table)
    log, line = table.path / "_delta_log", json.dumps({"add": {"path": "x", "stats": canary.LOW}})
    (unratified := log / f"{99:020}.json").write_text(line)
    (abandoned := log / f"_staged_commits/{99:020}.{uuid.uuid4()}.json").write_text(line)

    lakesweep.go_to(day=40)
    lakesweep.run(table)

    assert not abandoned.exists()
    assert unratified.exists()
    assert "never ratified" in lakesweep("verify", table, expect=ANY_EXIT).stdout


def test_external_and_iceberg_tables(unity, connect, deltalake, tmp_path):
    folder, lakesweep = tmp_path / "web logs", connect(unity)
    deltalake.create(folder, events([60, 1]), NO_RETENTION)
    unity.register("logs", folder.as_uri())
    rest = {"uri": f"{unity.settings['uri']}/api/2.1/unity-catalog/iceberg"}
    lake = iceberg.Lake(rest | {"warehouse": unity.name}, None, "ice")
    table = lake.create(events([60, 1]), properties=iceberg.NO_RETENTION)

    lakesweep.sql(f"CREATE TABLE prod.db.made LOCATION '{tmp_path}/made' AS SELECT 5 AS id")
    for name in ("prod.db.logs", table):
        set_policy(lakesweep, name)
    lakesweep.run()

    assert deltalake.ids(folder) == table.ids() == [1]
    assert len(list(folder.glob("*.parquet"))) == len(list(table.path.rglob("*.parquet"))) == 1
    made = unity.call(f"/tables/{unity.name}.db.made")
    assert deltalake.ids(iceberg.local(made["storage_location"])) == [5]


def test_volume_streams_into_a_managed_table(unity, connect):
    landing, archive = unity.add_volume("landing"), unity.add_volume("archive")
    lakesweep = connect(unity)
    (landing / "in").mkdir()
    (landing / "in/a.json").write_text('{"id": 1}\n')

    lakesweep.sql(
        "CREATE OR REFRESH STREAMING TABLE prod.db.clicks AS SELECT id FROM STREAM read_files("
        "'/Volumes/prod/db/landing/in', format => 'json', cleanSource => 'MOVE', "
        "`cleanSource.retentionDuration` => '0 seconds', "
        "`cleanSource.moveDestination` => '/Volumes/prod/db/archive/done')"
    )
    for number in (2, 3):
        (landing / f"in/{number}.json").write_text(f'{{"id": {number}}}\n')
        lakesweep.sql("REFRESH STREAMING TABLE prod.db.clicks")

    assert unity["clicks"].ids() == [1, 2, 3]
    assert (archive / "done/a.json").exists()
    assert not (landing / "in/a.json").exists()
    assert len(lakesweep.sql("SELECT * FROM cloud_files_state(TABLE(prod.db.clicks))").rows) == 3


def test_oauth_client_from_databricks_variables(unity, connect, gateway):
    table, tokens = create(unity), []

    def sign_in(request):
        given = request.headers.get("authorization")
        if request.path == "/oidc/v1/token":
            assert given == "Basic " + b64encode(b"robot:s3cret").decode()
            assert request.body == b"grant_type=client_credentials&scope=all-apis"
            tokens.append(f"token-{len(tokens)}")
            return json_reply(200, {"access_token": tokens[-1], "expires_in": 0})
        return None if given == f"Bearer {tokens[-1]}" else json_reply(403, {})

    gateway.intercept = sign_in
    env = {"DATABRICKS_CLIENT_ID": "robot", "DATABRICKS_CLIENT_SECRET": "s3cret"}
    connect(unity, gateway.port).sql(f"DELETE FROM {table} WHERE id = 0", env=env)

    assert table.ids() == [1, 2, 3]
    assert len(tokens) > 1


@pytest.mark.parametrize("end", ["announced", "sudden"])
def test_vended_credentials_are_renewed_during_the_work(
    unity, connect, gateway, minio, deltalake, end
):
    bucket = stores.S3Bucket(minio)
    folder, ends, late = bucket / "events", {}, []
    deltalake.create(folder, events([60, 1]), NO_RETENTION)
    unity.register("events", folder)

    def vend(request):
        if not request.path.endswith("temporary-table-credentials"):
            return None
        role = {"RoleArn": "arn:aws:iam::123456789012:role/any", "RoleSessionName": "vended"}
        keys = servers.s3_client(minio.port, "sts").assume_role(**role)["Credentials"]
        ends[keys["SessionToken"]] = time.time() + (2 if end == "announced" else 3600)
        names = {"access_key_id": "AccessKeyId", "secret_access_key": "SecretAccessKey"}
        vended = {ours: keys[theirs] for ours, theirs in names.items()}
        vended["session_token"] = keys["SessionToken"]
        expiry = int(ends[keys["SessionToken"]] * 1000)
        return json_reply(200, {"aws_temp_credentials": vended, "expiration_time": expiry})

    def check(request):
        token = request.headers["x-amz-security-token"]
        if end == "sudden" and faults.is_data_listing(request) and not late:
            ends[token] = 0
        if time.time() > ends[token]:
            late.append(request)
            return faults.error(400, "ExpiredToken")
        time.sleep(0.06 * (end == "announced"))
        return proxy.forward(request)

    gateway.intercept = vend
    with faults.FaultyProxy(bucket) as proxy:
        store = {"s3.endpoint": f"http://127.0.0.1:{proxy.port}", "s3.region": servers.REGION}
        lakesweep = connect(unity, gateway.port, **store)
        set_policy(lakesweep, "prod.db.events")
        ends.clear()
        proxy.on(faults.anything, check)
        done = lakesweep.run()

    assert len(ends) > 1
    assert bool(late) == (end == "sudden")
    assert deltalake.ids(folder) == [1]
    assert len(folder.data_keys()) == 1
    stored = b"".join(file.read_bytes() for file in storage.objects(lakesweep.home))
    assert not any(token in done.stdout + done.stderr or token.encode() in stored for token in ends)
