"""Work follows the pages that change, and the others are safe to copy or skip unread."""

import json
import struct
from datetime import UTC, datetime, timedelta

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


def write_by_spark(spark, table, version="v1", codec="zstd"):
    settings = {
        "parquet.page.row.count.limit": PAGE,
        "parquet.page.size.row.check.min": 10,
        "parquet.writer.version": version,
        "spark.sql.parquet.compression.codec": codec,
    }
    with spark.configured(settings):
        spark.create(table, DATA, NO_RETENTION)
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
    assert sum(page in before for page in after) > 0.8 * len(after)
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
    assert (
        timedelta(0)
        <= datetime.fromisoformat(stats["maxValues"]["seen"]) - kept[-1]
        < timedelta(seconds=1)
    )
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


def test_page_bounds_that_contradict_the_footer_are_not_believed(lakesweep, table, duckdb):
    file = write_by_pyarrow(table)
    layout = Layout(file)
    index = layout.chunks[0].column_index
    lying = bytearray(layout.data)
    # The last page then seems to end at 3,950.
    lying[index] = layout.data[index].replace(struct.pack("<q", 3999), struct.pack("<q", 3950))
    assert lying != layout.data
    file.write_bytes(lying)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id <= 3950")

    assert [row["id"] for row in duckdb.rows(table)] == list(range(3951, ROWS))


def test_a_file_of_thousands_of_row_groups(lakesweep, table, spark):
    write_by_pyarrow(table, row_group_size=2)
    going = tuple(range(3, ROWS, 97))

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id IN {going}")

    assert spark.rows(table) == rows_of(without(going, DATA.select(["id", "token"])))
    assert spark.ids_by_filter(table, ["token = 'token 3998'"]) == {"token = 'token 3998'": [3998]}
