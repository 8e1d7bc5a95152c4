"""What is particular to Google Cloud Storage, against fake-gcs-server."""

import json
import os
from base64 import urlsafe_b64decode
from dataclasses import replace
from urllib.parse import parse_qsl

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from bench.proxy import Proxy, Reply
from harness import canary, faults, iceberg
from harness.canary import HIGH
from harness.runner import ANY_EXIT, Exit, Lakesweep, ref
from harness.sampling import sample
from harness.stores import on
from harness.tables import DELETION_VECTORS, NO_RETENTION, events, with_column

ROWS = with_column(events([40, 40, 1, 1]), "note", [HIGH, HIGH, "kept", "kept"])


@on("gcs")
def test_spark_reads_its_table_after_the_main_job(lakesweep, table, spark, download, tmp_path):
    spark.create(tmp_path / "original", ROWS, NO_RETENTION | DELETION_VECTORS, ["region"])
    table.upload(tmp_path / "original")

    lakesweep.expire(table)

    copy = download(table)
    assert spark.ids(copy) == [2, 3]
    assert canary.find_in_data(copy) == set()
    assert lakesweep.verify(table)["findings"].keys() <= {"metadata"}


@pytest.mark.parametrize("lake", ["gcs"], indirect=True)
def test_pyiceberg_reads_its_table_after_the_main_job(lake, tmp_path):
    table = lake.create(ROWS, properties=iceberg.NO_RETENTION)
    sweeper = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))

    iceberg.expire(sweeper, table)

    assert table.ids() == [2, 3]
    assert table.stored_files() == table.live_files()
    assert not any(name.endswith(".parquet") for name in table.canaries())


@on("gcs")
@pytest.mark.parametrize("fault", ["hang_up", "lose_reply"])
def test_fault_at_each_request_loses_nothing(
    lakesweep, proxied, proxy, bucket, deltalake, download, fault
):
    deltalake.create(original := bucket / "original", ROWS, NO_RETENTION, ["region"])
    lakesweep.set_policy(original)
    start = download(original)
    proxied.run(original)

    for step in sample(range(len(proxy.requests)), seed=fault):
        (table := bucket / f"t{step}").upload(start)
        proxy.heal()
        proxy.on(faults.anything, proxy.forward, times=step)
        proxy.on(faults.anything, getattr(proxy, fault), times=1)

        proxied.run(table, "--conf", "lakesweep.storage.maxAttempts=1", expect=ANY_EXIT)

        assert deltalake.ids(table) in ([0, 1, 2, 3], [2, 3]), step
        lakesweep.run(table)
        assert deltalake.ids(table) == [2, 3], step
        assert canary.find_in_data(download(table)) == set(), step


@on("gcs-versioned")
def test_versions_go_only_when_asked(lakesweep, bucket, table, deltalake):
    def stored():
        names = (item["name"] for item in bucket.objects(versions="true"))
        return sum(name.endswith(".parquet") and "_delta_log" not in name for name in names)

    deltalake.create(table, ROWS, NO_RETENTION)
    assert "versioning keeps" in lakesweep.expire(table).stderr
    assert stored() == 2
    assert "old object versions" in lakesweep.verify(table, expect=ANY_EXIT)["findings"]

    lakesweep.set_property(table, "lakesweep.vacuum.deleteVersions", "true")
    lakesweep.sql(f"VACUUM {ref(table)} FULL", "--conf", "lakesweep.vacuum.orphanMinAge=0 hours")

    assert stored() == 1
    assert deltalake.ids(table) == [2, 3]


@on("gcs")
@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"softDeletePolicy": {"retentionDurationSeconds": "604800"}}, "soft delete keeps"),
        (None, "does not tell"),
    ],
)
def test_soft_delete_and_hidden_settings_are_reported(
    proxied, proxy, bucket, table, deltalake, settings, reason
):
    deltalake.create(table, events([1]))
    body = json.dumps({"name": bucket.name} | (settings or {})).encode()
    reply = Reply(200 if settings else 403, body)
    proxy.on(lambda each: each.path.endswith(bucket.name), lambda _: reply)

    receipt = proxied.verify(table, expect=ANY_EXIT)

    assert receipt["verdict"] == "unknown"
    assert reason in receipt["findings"]["unchecked"]["reason"]


@on("gcs-versioned")
def test_old_versions_do_not_settle_hidden_settings(proxied, proxy, bucket, table, deltalake):
    deltalake.create(table, events([1]))
    table.put("_note"), table.put("_note")
    proxy.on(lambda each: each.path.endswith(bucket.name), proxy.deny)

    receipt = proxied.verify(table, expect=ANY_EXIT)

    assert "does not tell" in receipt["findings"]["unchecked"]["reason"]


@on("gcs")
def test_large_file_keeps_its_kms_key_and_goes_up_in_parts(proxied, proxy, table, deltalake):
    notes = [os.urandom(1 << 17).hex() for _ in range(48)]
    deltalake.create(table, with_column(events([1] * len(notes)), "note", notes))

    def add_key(request):
        reply = proxy.forward(request)
        stored = json.loads(reply.body) | {"kmsKeyName": "keys/k/cryptoKeyVersions/3"}
        return replace(reply, body=json.dumps(stored).encode())

    proxy.on(lambda each: faults.is_data_read(each) and "alt" not in each.query, add_key)
    proxy.on(lambda each: each.method == "PUT", proxy.throttle, times=1)

    proxied.sql(f"DELETE FROM {ref(table)} WHERE id = 0")

    [start] = proxy.seen(lambda each: each.method == "POST" and "kmsKeyName" in each.query)
    assert (start.query["uploadType"], start.query["kmsKeyName"]) == ("resumable", "keys/k")
    assert [row["note"] for row in deltalake.rows(table)] == notes[1:]
    [stored] = table.bucket.objects(prefix=start.query["name"])
    last = proxy.seen(lambda each: each.method == "PUT")[-1]
    assert last.headers["x-goog-hash"] == f"crc32c={stored['crc32c']}"


@on("gcs")
def test_ingestion_cleans_its_source(lakesweep, bucket, table, deltalake):
    landing, archive = bucket / "landing", bucket / "archive"
    options = {
        "format": "json",
        "inferColumnTypes": "true",
        "cleanSource": "MOVE",
        "cleanSource.moveDestination": archive,
        "cleanSource.retentionDuration": "0 seconds",
        "cleanSource.waitForCompletion": "true",
    }
    flags = [part for k, v in options.items() for part in ("--option", f"cloudFiles.{k}={v}")]

    for number in range(3):
        landing.put(f"{number}.json", json.dumps({"id": number}).encode())
        lakesweep("ingest", landing, table, "--checkpoint", bucket / "checkpoint", *flags)

    assert deltalake.ids(table) == [0, 1, 2]
    assert landing.keys().isdisjoint({"0.json"})
    assert archive.read("0.json") == b'{"id": 0}'


class Tokens(Proxy):
    """Google's sign-in services. A token tells how it came."""

    def __init__(self):
        super().__init__(0)
        self.key = rsa.generate_private_key(65537, 2048)

    def answer(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if request.path == "/impersonate":
            token = request.headers["authorization"].removeprefix("Bearer ") + "-as-other"
            return Reply(200, json.dumps({"accessToken": token}).encode())
        token = form.get("refresh_token") or form.get("subject_token")
        if "assertion" in form:
            signed, _, signature = form["assertion"].rpartition(".")
            proof = urlsafe_b64decode(signature + "=="), signed.encode()
            self.key.public_key().verify(*proof, padding.PKCS1v15(), hashes.SHA256())
            token = json.loads(urlsafe_b64decode(signed.partition(".")[2] + "=="))["iss"]
        if request.headers.get("metadata-flavor") == "Google":
            if len(self.requests) < 3:
                return Reply(503)
            token = "machine"
        if token == "revoked-secret":
            return Reply(400, json.dumps({"error": "invalid_grant", "detail": form}).encode())
        return Reply(200, json.dumps({"access_token": token, "expires_in": 3600}).encode())


@on("gcs")
def test_each_kind_of_credentials_signs_in(proxy, table, deltalake, tmp_path):
    deltalake.create(table, events([1]))

    def saved(content, name="credentials.json"):
        (tmp_path / name).write_text(json.dumps(content))
        return str(tmp_path / name)

    def read(expect=Exit.DONE, **env):
        proxy.requests.clear()
        env |= {
            "GOOGLE_BASE_URL": f"http://127.0.0.1:{proxy.port}",
            "GCE_METADATA_HOST": f"127.0.0.1:{tokens.port}",
            "CLOUDSDK_CONFIG": str(tmp_path),
        }
        done = Lakesweep(tmp_path / "home", env).sql(f"SELECT id FROM {ref(table)}", expect=expect)
        signed = {request.headers.get("authorization") for request in proxy.requests}
        return signed if expect == Exit.DONE else done.stderr

    with Tokens() as tokens:
        url = f"http://127.0.0.1:{tokens.port}"
        formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        pem = tokens.key.private_bytes(*formats, serialization.NoEncryption()).decode()
        account = {"type": "service_account", "client_email": "robot", "private_key": pem}
        account["token_uri"] = url
        user = {"type": "authorized_user", "client_id": "a", "client_secret": "b", "token_uri": url}
        other = {"service_account_impersonation_url": f"{url}/impersonate"}
        source = {"format": {"type": "json", "subject_token_field_name": "id"}}
        source["file"] = saved({"id": "workload"}, "subject")
        external = {"type": "external_account", "audience": "a", "subject_token_type": "jwt"}
        external |= {"token_url": url, "credential_source": source}
        borrowed = {"type": "impersonated_service_account", "source_credentials": account}

        assert read() == {"Bearer machine"}
        saved(user | {"refresh_token": "person"}, "application_default_credentials.json")
        assert read() == {"Bearer person"}
        assert read(GOOGLE_SKIP_SIGNATURE="true") == {None}
        assert read(GOOGLE_BEARER_TOKEN="given") == {"Bearer given"}
        assert read(GOOGLE_SERVICE_ACCOUNT=saved(account)) == {"Bearer robot"}
        assert read(GOOGLE_SERVICE_ACCOUNT_KEY=json.dumps(account)) == {"Bearer robot"}
        for file, token in [
            (external, "workload"),
            (external | other, "workload-as-other"),
            (borrowed | other, "robot-as-other"),
        ]:
            assert read(GOOGLE_APPLICATION_CREDENTIALS=saved(file)) == {f"Bearer {token}"}

        revoked = saved(user | {"refresh_token": "revoked-secret"})
        denial = read(Exit.FAILED, GOOGLE_APPLICATION_CREDENTIALS=revoked)
        assert ("invalid_grant" in denial, "revoked-secret" in denial) == (True, False)
        program = saved(external | {"credential_source": {"executable": {}}})
        assert "executable" in read(Exit.USAGE, GOOGLE_APPLICATION_CREDENTIALS=program)
        assert "PRIVATE" not in read(Exit.USAGE, GOOGLE_SERVICE_ACCOUNT=json.dumps(account))
