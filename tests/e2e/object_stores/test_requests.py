"""Requests cost time and money: how many there are, and what they carry."""

import re
import threading
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest

from bench import vacuum
from harness import faults
from harness.engines import rows_of
from harness.runner import Exit, ref
from harness.stores import KMS_KEY, on
from harness.tables import NO_RETENTION, append_file, create_empty, events, unexpired

MIB = 2**20
NO_COPY = ("--conf", "lakesweep.storage.serverSideCopy=false")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A local table and its rows. Its file has 24 row groups of 1 MiB, the first partly expired."""
    random = np.random.default_rng(4)
    data = events([40] * 8 + [1] * 376)
    data = data.append_column("blob", pa.array([random.bytes(MIB // 16) for _ in data["id"]]))
    local = tmp_path_factory.mktemp("large")
    create_empty(local, data.schema, NO_RETENTION)
    append_file(local, data, row_group_size=16, use_dictionary=False)
    return local, data


@pytest.fixture
def large_rows(lakesweep, table, large):
    """Uploads that table, and gives it a policy."""
    local, data = large
    table.upload(local)
    lakesweep.set_property(table, "lakesweep.otherWritersAreSafe", "true")
    lakesweep.set_policy(table)
    return data


def total(report, column):
    return sum(row[column] for row in report.rows)


def test_steps_count_every_request(lakesweep, proxied, proxy, table, deltalake):
    deltalake.create(table, events([40, 1]), NO_RETENTION)
    lakesweep.set_policy(table)
    [original] = table.data_keys()
    size = len(table.read(original))
    proxy.on(faults.is_data_read, proxy.throttle, times=1)

    report = proxied.run(table)

    assert total(report, "requests") == len(proxy.requests)
    [rewritten] = table.data_keys()
    assert report.step("DELETE")["bytes_read"] >= size
    assert report.step("DELETE")["bytes_written"] >= len(table.read(rewritten))
    assert total(report, "bytes_written") <= sum(len(each.body) for each in proxy.requests)


@on("s3")
def test_vacuum_lists_flat_and_deletes_in_batches(proxied, proxy, bucket, table):
    live = vacuum.upload(bucket.client, bucket.name, partitions=210)

    note = proxied.sql(f"VACUUM {ref(table)}").stderr

    assert vacuum.data_keys(bucket.client, bucket.name) == live
    assert len(proxy.requests) < 100
    assert re.search(rf"\b{len(proxy.requests)} (\w+ )?requests", note)


@on("azure")
def test_more_blobs_than_one_batch_holds_are_deleted(proxied, proxy, table, deltalake):
    deltalake.create(table, events([1]), NO_RETENTION)
    live = table.data_keys()
    for number in range(260):
        table.put(f"p={number}/orphan", b"")

    proxied.sql(f"VACUUM {ref(table)}", "--conf", "lakesweep.vacuum.orphanMinAge=0 hours")

    assert table.data_keys() == live
    assert len(proxy.requests) < 100


def test_files_are_read_side_by_side(lakesweep, proxied, proxy, table, deltalake):
    files = 8
    data = events([40] * files + [1] * files).append_column("shard", [[*range(files)] * 2])
    deltalake.create(table, data, partition_by=["shard"])
    lakesweep.set_policy(table)
    all_in_flight = threading.Barrier(files)

    def wait_for_the_others(request):
        with suppress(threading.BrokenBarrierError):
            all_in_flight.wait(timeout=5)
        return proxy.forward(request)

    proxy.on(faults.is_data_read, wait_for_the_others, times=files)

    proxied.run(table)

    assert not all_in_flight.broken
    assert deltalake.ids(table) == list(range(files, 2 * files))


def test_large_file_moves_in_few_ranges_and_parts(proxied, proxy, table, deltalake, large_rows):
    proxied.run(table, *NO_COPY)

    assert deltalake.rows(table) == rows_of(unexpired(large_rows))
    reads = proxy.seen(faults.is_data_read)
    assert all({"range", "x-ms-range"} & set(read.headers) for read in reads)
    assert len(reads) <= 12
    assert len(proxy.seen(faults.is_data_write)) > 1
    assert not proxy.seen(faults.is_part_copy)


@on("s3")
def test_untouched_ranges_are_copied_by_the_server(proxied, proxy, table, deltalake, large_rows):
    report = proxied.run(table)

    assert deltalake.rows(table) == rows_of(unexpired(large_rows))
    assert proxy.seen(faults.is_part_copy)
    assert sum(len(request.body) for request in proxy.requests) < 12 * MIB
    assert total(report, "bytes_read") < 12 * MIB


@on("s3")
@pytest.mark.parametrize("arguments", [(), NO_COPY], ids=["copied", "uploaded"])
def test_failed_upload_is_aborted(proxied, proxy, bucket, table, large_rows, arguments):
    before = table.data_keys()
    proxy.on(lambda request: request.query.get("partNumber") == "2", proxy.throttle)

    impatient = ("--conf", "lakesweep.storage.maxAttempts=2")
    failure = proxied.run(table, *impatient, *arguments, expect=Exit.RETRY)

    assert failure.error_class == "STORAGE_BUSY"
    assert bucket.unfinished_uploads() == []
    assert table.data_keys() == before
    assert not proxy.seen(faults.is_commit)


def encryption(table):
    [key] = table.data_keys()
    head = table.bucket.client.head_object(Bucket=table.bucket.name, Key=table.key(key))
    return head.get("ServerSideEncryption"), head.get("SSEKMSKeyId")


def check_rewrite_keeps(headers, lakesweep, table):
    [original] = table.data_keys()
    table.bucket.put(table.key(original), table.read(original), **headers)
    before = encryption(table)

    lakesweep.expire(table)

    assert original not in table.data_keys()
    assert encryption(table) == before != (None, None)


KMS = {"ServerSideEncryption": "aws:kms", "SSEKMSKeyId": KMS_KEY}


@on("s3")
@pytest.mark.parametrize("headers", [{"ServerSideEncryption": "AES256"}, KMS], ids=["s3", "kms"])
def test_rewrite_keeps_encryption(lakesweep, table, deltalake, headers):
    deltalake.create(table, events([40, 1]), NO_RETENTION)

    check_rewrite_keeps(headers, lakesweep, table)

    assert deltalake.ids(table) == [1]


@on("s3")
def test_rewrite_in_parts_keeps_encryption(lakesweep, table, deltalake, large_rows):
    check_rewrite_keeps(KMS, lakesweep, table)

    assert deltalake.rows(table) == rows_of(unexpired(large_rows))


@on("s3")
def test_options_encrypt_new_files(lakesweep, table):
    lakesweep.sql(f"""SET aws_server_side_encryption = aws:kms; SET aws_sse_kms_key_id = {KMS_KEY};
        CREATE TABLE {ref(table)} AS SELECT 1 AS id""")

    assert encryption(table) == ("aws:kms", f"arn:aws:kms:{KMS_KEY}")
