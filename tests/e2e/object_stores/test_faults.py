"""Whatever the network or the store does, no row is lost and the exit code says what to do."""

import json
import time

import pytest

from harness import canary, delta_log, faults
from harness.canary import HIGH
from harness.runner import Exit, ref
from harness.stores import on
from harness.tables import NO_RETENTION, events, with_column

IMPATIENT = ("--conf", "lakesweep.storage.maxAttempts=2")
ALL_IDS, UNEXPIRED_IDS = [0, 1, 2, 3], [2, 3]


@pytest.fixture(autouse=True)
def originals(lakesweep, table, deltalake):
    """The two files of a table with a policy. Each has an expired row and another."""
    data = with_column(events([40, 40, 1, 1]), "note", [HIGH, HIGH, "kept", "kept"])
    deltalake.create(table, data, NO_RETENTION, ["region"])
    lakesweep.set_policy(table)
    return sorted(table.data_keys())


@pytest.fixture
def garbage(lakesweep, table, originals):
    """The same two files, once a commit has removed them."""
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id < 2")
    return originals


@pytest.fixture
def is_erased(table, deltalake, download):
    def check():
        return deltalake.ids(table) == UNEXPIRED_IDS and not canary.find_in_data(download(table))

    return check


@pytest.fixture
def converges(lakesweep, table, is_erased):
    """Whether one pass without faults finishes the job."""

    def check():
        lakesweep.run(table)
        return is_erased()

    return check


@pytest.mark.parametrize("fault", ["throttle", "hang_up", "lose_reply"])
def test_passing_fault_is_ridden_out(proxied, proxy, table, is_erased, download, fault):
    met = set()

    def is_first_attempt(request):
        identity = request.method, request.target
        is_new = identity not in met
        met.add(identity)
        return is_new

    rule = proxy.on(is_first_attempt, getattr(proxy, fault))

    proxied.run(table)

    assert rule.hits > 5
    assert is_erased()
    assert delta_log.only_commit(download(table), "DELETE")


@pytest.mark.parametrize(
    ("matches", "fault", "error_class", "code"),
    [
        (faults.anything, "throttle", "STORAGE_BUSY", Exit.RETRY),
        (faults.anything, "hang_up", "STORAGE_UNREACHABLE", Exit.RETRY),
        (faults.is_data_write, "throttle", "STORAGE_BUSY", Exit.RETRY),
        (faults.is_data_read, "deny", "STORAGE_DENIED", Exit.PARTLY_DONE),
        (faults.is_commit, "deny", "STORAGE_DENIED", Exit.FAILED),
    ],
)
def test_lasting_fault_is_named_and_loses_nothing(
    proxied, proxy, table, deltalake, converges, matches, fault, error_class, code
):
    proxy.on(matches, getattr(proxy, fault))

    failure = proxied.run(table, *IMPATIENT, expect=code)

    assert failure.error_class == error_class
    assert str(table) in failure.stderr
    assert deltalake.ids(table) == ALL_IDS
    assert converges()


def test_denial_after_a_lost_reply_does_not_hide_the_commit(proxied, proxy, table, deltalake):
    proxy.on(faults.is_commit, proxy.lose_reply, times=1)
    proxy.on(faults.is_commit, proxy.deny)

    [row] = proxied.sql(f"DELETE FROM {ref(table)} WHERE id < 2").rows

    assert (row["num_affected_rows"], deltalake.ids(table)) == (2, UNEXPIRED_IDS)


def test_throttled_request_waits_longer_each_time(proxied, proxy, table):
    times = []

    def throttle(request):
        times.append(time.monotonic())
        return proxy.throttle(request)

    proxy.on(lambda request: faults.is_data_read(request) and "=eu/" in request.path, throttle)

    proxied.run(table, "--conf", "lakesweep.storage.maxAttempts=5", expect=Exit.RETRY)

    assert len(times) == 5
    # Without doubling, four waits of 50 ms would be all.
    assert times[-1] - times[0] > 0.25


def test_commit_whose_reply_is_lost_lands_once(proxied, proxy, table, deltalake):
    rule = proxy.on(faults.is_commit, proxy.lose_reply, times=1)

    proxied.sql(f"INSERT INTO {ref(table)} VALUES (4, now(), 'eu', 'new')")

    assert rule.hits == 1
    assert deltalake.ids(table) == [*ALL_IDS, 4]


def test_commit_that_lost_both_race_and_reply_is_made_again(proxied, proxy, table, deltalake):
    def lose_both(_):
        deltalake.append(table, events([1], first_id=4))

    proxy.on(faults.is_commit, lose_both, times=1)

    proxied.sql(f"INSERT INTO {ref(table)} VALUES (5, now(), 'eu', 'new')")

    assert deltalake.ids(table) == [*ALL_IDS, 4, 5]


@pytest.mark.parametrize("lands", [True, False])
def test_nothing_is_removed_after_a_commit_of_unknown_state(
    proxied, proxy, table, deltalake, originals, converges, lands
):
    def go_dark(request):
        proxy.on(faults.anything, proxy.hang_up)
        if lands:
            proxy.forward(request)

    proxy.on(faults.is_commit, go_dark, times=1)

    failure = proxied.run(table, *IMPATIENT, expect=Exit.RETRY)

    assert failure.error_class == "COMMIT_STATE_UNKNOWN"
    assert not proxy.seen(lambda each: each.method == "DELETE" or faults.is_batch_delete(each))
    assert table.data_keys() > set(originals)
    assert deltalake.ids(table) == (UNEXPIRED_IDS if lands else ALL_IDS)
    assert converges()


@on("s3")
def test_store_that_ignores_the_condition_gets_no_commit(proxied, proxy, table, deltalake):
    proxy.on(faults.is_conditional_put, proxy.ignore_condition)

    refusal = proxied.run(table, expect=Exit.REFUSED)

    assert refusal.error_class == "CONDITIONAL_WRITES_UNSUPPORTED"
    assert not proxy.seen(faults.is_commit)
    assert deltalake.ids(table) == ALL_IDS


@on("s3")
def test_nothing_is_deleted_on_the_strength_of_an_overwritten_commit(
    proxied, proxy, bucket, table, deltalake, originals, converges
):
    def overwrite(request):
        reply = proxy.forward(request)
        theirs = {"commitInfo": {"operation": "WRITE", "engineInfo": "delta-rs:1.0"}}
        bucket.put(proxy.key_of(request), json.dumps(theirs).encode())
        return reply

    proxy.on(faults.is_commit, overwrite, times=1)

    failure = proxied.run(table, expect=Exit.RETRY)

    assert failure.error_class == "DELTA_COMMIT_OVERWRITTEN"
    assert table.data_keys() >= set(originals)
    assert deltalake.ids(table) == ALL_IDS
    assert converges()


@on("s3")
@pytest.mark.parametrize("code", ["AccessDenied", "InternalError"])
def test_key_that_fails_inside_a_batch_is_a_failure(
    proxied, proxy, table, garbage, converges, code
):
    proxy.on(faults.is_batch_delete, proxy.fail_key(table.key(garbage[0]), code))

    failure = proxied.run(table, *IMPATIENT, expect=Exit.PARTLY_DONE)

    assert failure.error_class == "DELETE_FAILED"
    assert table.data_keys() & set(garbage) == {garbage[0]}
    assert failure.step("VACUUM")["files_removed"] == 1
    assert converges()


@on("s3")
@pytest.mark.parametrize("code", ["SlowDown", "InternalError"])
def test_key_that_is_busy_inside_a_batch_is_tried_again(
    proxied, proxy, table, garbage, is_erased, code
):
    key = table.key(garbage[0])
    rule = proxy.on(lambda each: key.encode() in each.body, proxy.fail_key(key, code), times=2)

    proxied.sql(f"VACUUM {ref(table)}")

    assert rule.hits == 2
    assert is_erased()


@on("azure")
def test_leased_blob_fails_alone(lakesweep, bucket, table, garbage, converges):
    lease = bucket.client.get_blob_client(table.key(garbage[0])).acquire_lease()

    failure = lakesweep.run(table, expect=Exit.PARTLY_DONE)

    assert failure.error_class == "DELETE_FAILED"
    assert table.data_keys() & set(garbage) == {garbage[0]}
    assert failure.step("VACUUM")["files_removed"] == 1
    lease.release()
    assert converges()


def test_failed_listing_page_stops_the_vacuum(proxied, proxy, table, garbage, converges):
    rule = proxy.on(faults.is_promised_page, lambda _: faults.error(500, "InternalError"))
    proxy.on(faults.is_data_listing, proxy.promise_another_page)
    before = table.data_keys()

    failure = proxied.sql(f"VACUUM {ref(table)} FULL", *IMPATIENT, expect=Exit.RETRY)

    assert rule.hits > 0
    assert failure.error_class == "STORAGE_BUSY"
    assert table.data_keys() == before
    assert converges()


def test_archived_object_is_named(proxied, proxy, table, deltalake, originals):
    archived = (403, "InvalidObjectState") if proxy.is_s3 else (409, "BlobArchived")
    proxy.on(faults.is_data_read, lambda _: faults.error(*archived))

    failure = proxied.run(table, expect=Exit.PARTLY_DONE)

    assert failure.error_class == "STORAGE_OBJECT_ARCHIVED"
    assert table.data_keys() == set(originals)
    assert deltalake.ids(table) == ALL_IDS
