"""The main job under the profile of each service."""

from datetime import timedelta

import pytest

from bench import servers
from harness import canary, faults, profiles
from harness.canary import HIGH
from harness.runner import Exit, Lakesweep, ref
from harness.stores import KMS_KEY, on
from harness.tables import NO_RETENTION, ago, events, with_column


def behind(proxy, tmp_path):
    env = proxy.bucket.env(proxy.port)
    if isinstance(proxy, profiles.R2):
        env["AWS_ENDPOINT_URL"] = f"http://{proxy.HOST}:{proxy.port}"
    return Lakesweep(tmp_path / "home", env | {"no_proxy": "*"})


@on("s3")
@pytest.mark.parametrize("profile", [profiles.S3Express, profiles.R2])
def test_main_job_and_doctor(bucket, table, deltalake, download, tmp_path, profile):
    data = with_column(events([40, 40, 1, 1]), "note", [HIGH, HIGH, "kept", "kept"])
    deltalake.create(table, data, NO_RETENTION, ["region"])
    neighbour = (bucket / "events-2").put("object")

    with profile(bucket) as proxy:
        lakesweep = behind(proxy, tmp_path)
        address = f"{bucket.uri}{getattr(profile, 'SUFFIX', '')}/{table.path}"
        lakesweep.expire(address)
        receipt = lakesweep.verify(address)
        diagnoses = lakesweep("--json", "doctor", address).rows

    assert deltalake.ids(table) == [2, 3]
    assert canary.find_in_data(download(table)) == set()
    assert receipt["findings"].keys() <= {"metadata"}
    assert {row["result"] for row in diagnoses} == {"ok"}
    assert (bucket / "events-2").keys() == {neighbour}


@on("s3")
def test_large_vacuum_outlasts_the_rate_limit(bucket, table, deltalake, tmp_path):
    deltalake.create(table, events([1]))
    live = table.data_keys()
    orphans = {table.key(f"orphan-{number}"): b"" for number in range(7000)}
    servers.put_many(bucket.client, bucket.name, orphans, ago() - timedelta(days=30))

    with profiles.RateLimit(bucket) as proxy:
        attempts = ("--conf", "lakesweep.storage.maxAttempts=6")
        behind(proxy, tmp_path).sql(f"VACUUM {ref(table)}", *attempts)

    assert len(proxy.seen(faults.is_batch_delete)) > 2 * 7
    assert table.data_keys() == live


@on("s3")
@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        ("aws_server_side_encryption=aws:kms", "aws_sse_kms_key_id"),
        ("spark.hadoop.fs.s3a.encryption.algorithm=SSE-KMS", "spark.hadoop.fs.s3a.encryption.key"),
    ],
)
def test_kms_option_beats_the_encryption_that_every_object_has(
    lakesweep, bucket, table, deltalake, algorithm, key
):
    deltalake.create(table, events([1, 1]))
    [old] = table.data_keys()
    bucket.put(table.key(old), table.read(old), ServerSideEncryption="AES256")

    conf = ("--conf", algorithm, "--conf", f"{key}={KMS_KEY}")
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0", *conf)

    [new] = table.data_keys() - {old}
    stored = bucket.client.head_object(Bucket=bucket.name, Key=table.key(new))
    assert stored["SSEKMSKeyId"].endswith(KMS_KEY)
    unknown = ("--conf", algorithm.partition("=")[0] + "=CSE-KMS")
    refusal = lakesweep.sql(f"SELECT * FROM {ref(table)}", *unknown, expect=Exit.USAGE)
    assert "AWS_SERVER_SIDE_ENCRYPTION" in refusal.stderr


@on("s3")
def test_conflict_in_completing_an_upload_starts_a_new_one(proxied, proxy, bucket, tmp_path):
    landing, archive = bucket / "landing", bucket / "archive"
    content = b'{"id": 1}' + b"\n" * (9 << 20)
    landing.put("large.json", content)

    def conflict(request):
        key, upload = proxy.key_of(request), request.query["uploadId"]
        bucket.client.abort_multipart_upload(Bucket=bucket.name, Key=key, UploadId=upload)
        return faults.error(409, "ConditionalRequestConflict")

    rule = proxy.on(lambda each: each.method == "POST" and "uploadId" in each.query, conflict, 1)
    options = {
        "format": "json",
        "cleanSource": "MOVE",
        "cleanSource.moveDestination": archive,
        "cleanSource.retentionDuration": "0 seconds",
        "cleanSource.waitForCompletion": "true",
    }
    flags = [part for k, v in options.items() for part in ("--option", f"cloudFiles.{k}={v}")]
    for run in range(3):
        landing.put(f"small-{run}.json", b'{"id": 2}')
        proxied("ingest", landing, tmp_path / "t", "--checkpoint", tmp_path / "checkpoint", *flags)

    assert rule.hits == 1
    assert archive.read("large.json") == content
    assert landing.keys().isdisjoint({"large.json"})
