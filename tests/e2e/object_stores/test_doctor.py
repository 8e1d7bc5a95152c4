"""`lakesweep doctor` names what is wrong and what mends it, and leaves nothing behind."""

from dataclasses import replace
from email.utils import format_datetime

import pytest

from harness import faults, profiles
from harness.runner import Exit, Lakesweep
from harness.stores import on
from harness.tables import ago


def troubles(outcome):
    return {row["check"]: row for row in outcome.rows if row["result"] in {"failed", "warning"}}


@on("local", "s3", "azure", "gcs")
def test_sound_store_passes_and_is_left_as_it_was(lakesweep, bucket, table):
    table.put("neighbour")

    outcome = lakesweep("--json", "doctor", table)

    assert {row["result"] for row in outcome.rows} == {"ok"}
    assert len(outcome.rows) == 9
    assert bucket.keys("") == {table.key("neighbour")}
    assert getattr(bucket, "secret", "no secret") not in outcome.stdout + outcome.stderr


@on("s3")
def test_versioning_draws_a_warning_and_keeps_no_scratch_object(lakesweep, bucket, table):
    bucket.enable_versioning()

    outcome = lakesweep("--json", "doctor", table, env={"AWS_S3_EXPRESS": "true"})

    [warning] = troubles(outcome).values()
    assert "lakesweep.vacuum.deleteVersions" in warning["remedy"]
    assert bucket.versions(table) == set()


@on("s3")
@pytest.mark.parametrize(
    ("matches", "fault", "check", "remedy"),
    [
        (faults.is_listing, "deny", "listing", "s3:ListBucket"),
        (faults.is_conditional_put, "ignore_condition", "conditional writes", "in a catalog"),
        (faults.is_batch_delete, "deny", "batch delete", "s3:DeleteObject"),
        (lambda request: "range" in request.headers, "deny", "writing", "s3:GetObject"),
        (faults.anything, "deny", "identity", "credentials"),
    ],
)
def test_fault_is_named_with_its_remedy(proxied, proxy, table, matches, fault, check, remedy):
    proxy.on(matches, getattr(proxy, fault))

    found = troubles(proxied("--json", "doctor", table, expect=Exit.FAILED))

    assert remedy in found[check]["remedy"]
    assert ("identity" in found) == (check == "identity")
    assert bool(table.keys()) == ("clean-up" in found) == (check == "batch delete")


@on("s3")
def test_versions_that_it_cannot_see_are_not_called_gone(proxied, proxy, table):
    proxy.on(lambda request: request.query.keys() & {"versions", "versioning"}, proxy.deny)

    assert troubles(proxied("--json", "doctor", table)).keys() == {"versioning", "clean-up"}


@on("s3")
def test_store_that_wants_equal_parts_is_mended_by_the_remedy(bucket, table, tmp_path):
    with profiles.R2(bucket) as proxy:
        lakesweep = Lakesweep(tmp_path / "home", bucket.env(proxy.port))
        found = troubles(lakesweep("--json", "doctor", table, expect=Exit.FAILED))
        assert "lakesweep.storage.serverSideCopy" in found["multipart copy"]["remedy"]

        lakesweep("doctor", table, "--conf", "lakesweep.storage.serverSideCopy=false")

    assert bucket.unfinished_uploads() == []


@on("s3")
def test_wrong_clock_is_named(proxied, proxy, table):
    def backdate(request):
        reply = proxy.forward(request)
        return replace(reply, headers=reply.headers | {"Date": format_datetime(ago(1), True)})

    proxy.on(lambda request: request.path.endswith("clock"), backdate)

    found = troubles(proxied("--json", "doctor", table, expect=Exit.FAILED))

    assert found.keys() == {"clock"}
