"""On a versioned bucket a delete erases nothing, unless it names the version."""

import re
from dataclasses import replace

import pytest

from harness import canary, faults
from harness.canary import HIGH
from harness.runner import Exit, ref
from harness.stores import is_data, on
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events, with_column

SETTING = "lakesweep.vacuum.deleteVersions"
DELETE_VERSIONS = ("--conf", f"{SETTING}=true")
DATA = with_column(events([40, 1]), "note", [HIGH, "kept"])


@pytest.fixture
def sightings(bucket, table, tmp_path):
    """Searches every version of every object, or of those whose key passes `where`."""

    def find(where=is_data):
        files = []
        for version in bucket.versions(table):
            if where(version.key) and not version.is_marker:
                files.append(tmp_path / version.id)
                files[-1].write_bytes(bucket.read(table.key(version.key), VersionId=version.id))
        return canary.find(files)

    return find


def data_versions(table):
    return {version for version in table.bucket.versions(table) if is_data(version.key)}


@on("s3")
@pytest.mark.parametrize(
    ("properties", "arguments"),
    [({}, DELETE_VERSIONS), (DELETION_VECTORS, DELETE_VERSIONS), ({SETTING: "true"}, ())],
    ids=["rewrite", "vectors", "by-property"],
)
def test_no_version_holds_the_canary_after_a_pass(
    lakesweep, bucket, table, deltalake, sightings, properties, arguments
):
    bucket.enable_versioning()
    deltalake.create(table, DATA, NO_RETENTION)
    [original] = table.data_keys()
    table.put(original, table.read(original))
    for key, value in properties.items():
        lakesweep.set_property(table, key, value)
    lakesweep.set_policy(table)
    assert sightings()

    lakesweep.run(table, *arguments)

    assert sightings() == set()
    assert [version.key for version in data_versions(table)] == list(table.data_keys())
    assert deltalake.ids(table) == [1]


@on("s3")
@pytest.mark.parametrize("mode", ["FULL", "LITE", "INVENTORY"])
def test_vacuum_erases_versions_in_each_mode(lakesweep, bucket, table, deltalake, sightings, mode):
    bucket.enable_versioning()
    deltalake.create(table, DATA, NO_RETENTION)
    [removed] = table.data_keys()
    table.put(removed, table.read(removed))
    deltalake.overwrite(table, DATA.slice(1))
    if mode == "INVENTORY":
        columns = f"'{table}/{removed}' AS path, 1 AS length, false AS isDir, 0 AS modificationTime"
        mode = f"USING INVENTORY (SELECT {columns})"

    lakesweep.sql(f"VACUUM {ref(table)} {mode}", *DELETE_VERSIONS)

    assert sightings() == set()
    assert removed not in {version.key for version in data_versions(table)}
    assert deltalake.ids(table) == [1]


@on("s3")
def test_versioning_is_reported_and_a_full_vacuum_makes_up_for_it(
    lakesweep, bucket, table, deltalake, sightings
):
    bucket.enable_versioning()
    deltalake.create(table, DATA, NO_RETENTION)

    warning = lakesweep.expire(table).stderr
    assert "versioning" in warning
    assert SETTING in warning
    assert sightings()

    lakesweep.sql(f"VACUUM {ref(table)} FULL", *DELETE_VERSIONS)
    assert sightings() == set()
    assert [version.key for version in data_versions(table)] == list(table.data_keys())


def test_plain_bucket_draws_no_warning(lakesweep, table, deltalake):
    deltalake.create(table, DATA, NO_RETENTION)

    assert SETTING not in lakesweep.expire(table).stderr


@on("azure")
def test_soft_delete_is_reported(proxied, proxy, table, deltalake):
    # Azurite has no soft delete, so the proxy adds the signs that Azure gives of it.
    def soften(request):
        reply = proxy.forward(request)
        header = "x-ms-delete-type-permanent"
        policy = b"<DeleteRetentionPolicy><Enabled>true</Enabled><Days>7</Days>"
        body = reply.body.replace(f"{header}: true".encode(), f"{header}: false".encode())
        if request.query.get("restype") == "service":
            body = re.sub(rb"<DeleteRetentionPolicy>.*</DeleteRetentionPolicy>", b"", body)
            end = b"</StorageServiceProperties>"
            body = body.replace(end, policy + b"</DeleteRetentionPolicy>" + end)
        return replace(reply, body=body, headers=reply.headers | {header: "false"})

    deltalake.create(table, DATA, NO_RETENTION)
    proxy.on(faults.anything, soften)

    assert "soft delete" in proxied.expire(table).stderr


@on("s3")
def test_versions_of_needed_files_stay(lakesweep, bucket, table, deltalake):
    bucket.enable_versioning()
    deltalake.create(table, events([1]))
    [within_retention] = table.data_keys()
    deltalake.overwrite(table, events([1], first_id=1))
    for key in table.data_keys():
        table.put(key, table.read(key))
    table.delete(within_retention)
    table.delete(table.put("young-orphan"))
    before = data_versions(table)

    lakesweep.sql(f"VACUUM {ref(table)}", *DELETE_VERSIONS)

    assert data_versions(table) == before


@on("s3")
def test_live_file_under_a_delete_marker_can_still_be_recovered(
    lakesweep, bucket, table, deltalake
):
    bucket.enable_versioning()
    deltalake.create(table, events([1, 1]), NO_RETENTION, ["region"])
    marked, rewritten = table.data_keys()
    table.delete(marked)
    table.put(rewritten, table.read(rewritten))
    before = data_versions(table)

    unchecked = ("--conf", "spark.databricks.delta.retentionDurationCheck.enabled=false")
    lakesweep.sql(f"VACUUM {ref(table)}", *DELETE_VERSIONS, *unchecked)

    assert data_versions(table) == before


@on("s3")
def test_log_cleanup_erases_versions(proxied, proxy, bucket, table, deltalake, sightings):
    bucket.enable_versioning()
    deltalake.create(table, DATA, NO_RETENTION)
    proxied.set_policy(table)
    proxied.run(table, *DELETE_VERSIONS)
    assert sightings(where=faults.anything)
    proxy.backdate(bucket.keys(""), ago(40))

    proxied.run(table, *DELETE_VERSIONS)

    assert sightings(where=faults.anything) == set()
    assert f"_delta_log/{0:020}.json" not in {version.key for version in bucket.versions(table)}
    assert deltalake.ids(table) == [1]


@on("s3-object-lock")
def test_object_lock_is_named(lakesweep, bucket, table, deltalake, sightings):
    deltalake.create(table, DATA, NO_RETENTION)
    [locked] = data_versions(table)
    lakesweep.set_policy(table)

    def hold(status):
        bucket.client.put_object_legal_hold(
            Bucket=bucket.name,
            Key=table.key(locked.key),
            VersionId=locked.id,
            LegalHold={"Status": status},
        )

    hold("ON")
    failure = lakesweep.run(table, *DELETE_VERSIONS, expect=Exit.PARTLY_DONE)
    assert failure.error_class == "DELETE_FAILED"
    assert "Object Lock" in failure.stderr
    assert failure.step("VACUUM")["files_removed"] == 0
    assert locked in data_versions(table)

    hold("OFF")
    lakesweep.run(table, *DELETE_VERSIONS)
    assert sightings() == set()
    assert deltalake.ids(table) == [1]
