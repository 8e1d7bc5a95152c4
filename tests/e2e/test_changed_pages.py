"""Work follows the pages that change, and the others are safe to copy or skip unread."""

import json
import math
import struct
from datetime import UTC, datetime, timedelta
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness import canary, delta_log
from harness.engines import rows_of
from harness.parquet_layout import Layout
from harness.runner import ANY_FAILURE, ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, TIMESTAMP, append_file, create_empty

ROWS, PAGE = 4000, 100
START = datetime(2024, 1, 1, tzinfo=UTC)
GOING = (150, 1234, 1235, 3999)
# Longer than the 64 bytes to which parquet-java cuts the bounds of a page.
STEM = "x" * 70


def marked(value, row):
    return {150: canary.LOW, 1234: canary.HIGH}.get(row, value)


DATA = pa.table(
    {
        "id": range(ROWS),
        "seen": pa.array([START + timedelta(hours=row) for row in range(ROWS)], TIMESTAMP),
        # New entries keep coming, so that those which fill the holes are in few pages.
        "label": [marked(f"label {row // 50}", row) for row in range(ROWS)],
        "token": [marked(f"token {row:04}", row) for row in range(ROWS)],
        "long": [None if row % 7 == 0 else f"{STEM}{row:04}" for row in range(ROWS)],
        "tags": [[marked(f"tag {row % 5}", row)] * (row % 3 + 1) for row in range(ROWS)],
    }
)
FILTERS = {
    "label = 'label 79'": range(3950, 3999),
    "label = 'label 3'": range(151, 200),
    "token >= 'token 3990'": range(3990, 3999),
    f"long = '{STEM}2005'": [2005],
    f"long > '{STEM}3996'": [3998],
    "long IS NULL AND id < 15": [0, 7, 14],
    "seen BETWEEN '2024-01-07 05:00:00' AND '2024-01-07 07:00:00'": [149, 151],
}


def without(ids, data=DATA):
    return data.filter(pc.invert(pc.is_in(data["id"], pa.array(ids))))


def write_by_spark(spark, table, version="v1", codec="zstd", data=DATA):
    settings = {
        "parquet.page.row.count.limit": 2 * PAGE,
        "parquet.page.size.row.check.min": 10,
        "parquet.writer.version": version,
        "spark.sql.parquet.compression.codec": codec,
    }
    with spark.configured(settings):
        spark.create(table, data, NO_RETENTION)
    [file] = delta_log.live_files(table)
    return file


def stored_pages(file):
    """Each data page as it is stored, with its header."""
    layout, found = Layout(file), []
    for chunk in layout.chunks:
        starts = layout.indexed_page_offsets(chunk)
        ends = [*starts[1:], chunk.pages.stop]
        found += [layout.data[start:end] for start, end in zip(starts, ends, strict=True)]
    return found


@pytest.mark.parametrize(("version", "codec"), [("v1", "zstd"), ("v1", "snappy"), ("v2", "zstd")])
def test_a_few_rows_leave_sparks_file_and_most_pages_stay(
    lakesweep, table, spark, duckdb, version, codec
):
    before = set(stored_pages(write_by_spark(spark, table, version, codec)))

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id IN {GOING}; VACUUM {ref(table)}")

    assert canary.find_in_data(table) == set()
    [file] = delta_log.live_files(table)
    after = stored_pages(file)
    assert sum(page in before for page in after) > 0.7 * len(after)
    assert Layout(file).unreferenced_bytes() == 0
    pq.read_table(file, page_checksum_verification=True)
    entries = pq.read_table(file, read_dictionary=["label"])["label"].chunk(0).dictionary
    assert sorted(entries.to_pylist()) == sorted(set(without(GOING)["label"].to_pylist()))
    for reader in (spark, duckdb):
        assert reader.rows(table) == rows_of(without(GOING))
        assert reader.ids_by_filter(table, [*FILTERS]) == {
            key: [*ids] for key, ids in FILTERS.items()
        }


@pytest.mark.parametrize("going", [2000, 0, ROWS - 1])
def test_the_logs_bounds_of_int96_are_those_of_the_rows_that_stay(lakesweep, table, spark, going):
    write_by_spark(spark, table)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = {going}")

    [add] = delta_log.live_adds(table)
    stats, kept = json.loads(add["stats"]), without([going])["seen"].to_pylist()
    assert datetime.fromisoformat(stats["minValues"]["seen"]) == kept[0]
    assert datetime.fromisoformat(stats["maxValues"]["seen"]) == kept[-1]
    assert stats["nullCount"]["seen"] == 0


def write_by_pyarrow(table, **options):
    data = DATA.select(["id", "token"])
    create_empty(table, data.schema)
    options = {"max_rows_per_page": PAGE, "use_dictionary": False} | options
    return append_file(table, data, write_page_index=True, write_page_checksum=True, **options)


def test_a_page_that_its_bounds_rule_out_is_not_read(lakesweep, table):
    file = write_by_pyarrow(table)
    lakesweep.set_property(table, *DELETION_VECTORS, "true")
    layout = Layout(file)
    damaged = bytearray(layout.data)
    damaged[layout.indexed_page_offsets(layout.chunks[0])[11] - 1] ^= 1
    file.write_bytes(damaged)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id IN (999, 1100)")
    failed = lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 1050", expect=ANY_FAILURE)

    assert "checksum" in failed.stderr
    [add] = delta_log.live_adds(table)
    assert add["deletionVector"]["cardinality"] == 2


@pytest.mark.parametrize("true_max", [ROWS - 1, 599])
def test_a_wrong_page_index_deletes_no_other_row(lakesweep, table, duckdb, true_max):
    file = write_by_pyarrow(table)
    layout = Layout(file)
    index = layout.chunks[0].column_index
    stated = true_max - 49
    lying = bytearray(layout.data)
    lying[index] = layout.data[index].replace(
        struct.pack("<q", true_max), struct.pack("<q", stated)
    )
    assert lying != layout.data
    file.write_bytes(lying)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id <= {stated}")

    assert [row["id"] for row in duckdb.rows(table)] == list(range(stated + 1, ROWS))


def test_a_short_page_of_deltas_is_not_copied_with_its_padding(lakesweep, table, spark):
    random = Random(1)
    data = pa.table({"id": range(605), "secret": [random.getrandbits(60) for _ in range(605)]})
    before = stored_pages(write_by_spark(spark, table, "v2", "uncompressed", data))

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 580")

    [file] = delta_log.live_files(table)
    after = stored_pages(file)
    # Its last 100 bytes pad 5 values to 32, with deltas of rows 529 to 600.
    assert any(before[-1][-100:])
    assert not any(after[-1][-100:])
    assert after[-3] == before[-3]
    assert spark.rows(table) == rows_of(without([580], data))


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_copied_page_does_not_hide_its_nan(lakesweep, table, spark, use_dictionary):
    scores = [{3: 1e6, 500: math.nan}.get(row, row % 7) for row in range(1000)]
    data = pa.table({"id": range(1000), "score": scores})
    create_empty(table, data.schema)
    append_file(
        table, data, max_rows_per_page=PAGE, write_page_index=True, use_dictionary=use_dictionary
    )

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 3")

    assert spark.ids_by_filter(table, ["score > 5000"]) == {"score > 5000": [500]}


def test_a_bloom_filter_spares_a_row_group_its_reading(lakesweep, table, duckdb):
    filters = {"token": {"ndv": ROWS, "fpp": 1e-6}}
    write_by_pyarrow(table, bloom_filter_options=filters)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE token IN ('token 0005', 'token 0005x')")
    assert len(duckdb.rows(table)) == ROWS - 1
    [file] = delta_log.live_files(table)
    layout = Layout(file)
    damaged = bytearray(layout.data)
    damaged[layout.indexed_page_offsets(layout.chunks[1])[1] - 1] ^= 1
    file.write_bytes(damaged)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE token IN ('token 0005', 'token 0005x')")
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE token = 'token 0006'", expect=ANY_FAILURE)


def test_a_file_of_thousands_of_row_groups(lakesweep, table, spark):
    write_by_pyarrow(table, row_group_size=2)
    going = tuple(range(3, ROWS, 97))

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id IN {going}")

    assert spark.rows(table) == rows_of(without(going, DATA.select(["id", "token"])))
    assert spark.ids_by_filter(table, ["token = 'token 3998'"]) == {"token = 'token 3998'": [3998]}
