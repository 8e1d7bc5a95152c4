"""Readers that skip by statistics, page indexes and bloom filters get right answers.

A wrong offset or a stale index goes unnoticed by a full scan: only a filtered query uses it.
"""

import math
import random
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import delta_log
from harness.engines import rows_of
from harness.parquet_layout import Layout
from harness.tables import append_file, create_empty, events, unexpired

SEED = 7
GROUP = 500

# Dropped, cut and copied row groups alternate, so that every copied one moves.
AGES = (
    [60] * GROUP
    + [60] * 170 + [1] * (GROUP - 170)
    + [1] * GROUP
    + [60, 1, 1, None] * (GROUP // 4)
    + [60] * GROUP
    + [1] * GROUP
)  # fmt: skip

FILTERS = [
    "id = 100",
    "id = 670",
    "id BETWEEN 990 AND 1010",
    "id BETWEEN 1700 AND 1740",
    "id >= 2950",
    "token IN ('token-00600', 'token-00999', 'token-01234', 'token-01501', 'token-02999')",
    "created_at IS NULL",
    "score IS NULL AND id > 1400",
    "score < 0.01",
    "place.floor = 17",
]


def sample_rows():
    generator = random.Random(SEED)
    ids = range(len(AGES))

    def sometimes(value):
        return None if generator.random() < 0.1 else value

    columns = {
        "token": [f"token-{row:05}" for row in ids],
        "score": [sometimes(math.nan if row % 211 == 0 else generator.random()) for row in ids],
        "price": pa.array([sometimes(Decimal(row) / 100) for row in ids], pa.decimal128(20, 2)),
        "flag": [sometimes(row % 3 == 0) for row in ids],
        "tags": [sometimes([sometimes(f"tag {n}") for n in range(row % 4)]) for row in ids],
        "place": [sometimes({"floor": row // 100, "rooms": [[row], []]}) for row in ids],
        "counts": pa.array(
            [sometimes([("seen", sometimes(row))]) for row in ids], pa.map_(pa.string(), pa.int64())
        ),
    }
    data = events(AGES)
    for name, values in columns.items():
        data = data.append_column(name, [values])
    return data


DATA = sample_rows()
EXPECTED = unexpired(DATA)


def expected_ids(duckdb, filters):
    """The answers on rows in memory, which no Parquet index can have touched."""
    rows = duckdb.connection.from_arrow(EXPECTED)
    return {
        where: sorted(id for (id,) in rows.filter(where).select("id").fetchall())
        for where in filters
    }


def indexed_table(table, **options):
    create_empty(table, DATA.schema)
    return append_file(
        table,
        DATA,
        row_group_size=GROUP,
        max_rows_per_page=50,
        write_page_index=True,
        bloom_filter_options={name: {"ndv": GROUP, "fpp": 0.01} for name in ("id", "token")},
        **options,
    )


@pytest.mark.parametrize(
    ("codec", "page_version", "dictionary"),
    [
        ("snappy", "1.0", True),
        ("zstd", "2.0", True),
        ("gzip", "1.0", False),
        ("lz4", "2.0", False),
        ("none", "2.0", True),
    ],
)
def test_filtered_queries_on_a_file_from_pyarrow(
    lakesweep, table, spark, duckdb, codec, page_version, dictionary
):
    indexed_table(
        table, compression=codec, data_page_version=page_version, use_dictionary=dictionary
    )

    lakesweep.expire(table)

    for reader in (spark, duckdb):
        assert reader.ids_by_filter(table, FILTERS) == expected_ids(duckdb, FILTERS)
    assert duckdb.rows(table) == rows_of(EXPECTED)


@pytest.mark.parametrize("writer_version", ["v1", "v2"])
def test_filtered_queries_on_a_file_from_spark(lakesweep, table, spark, duckdb, writer_version):
    settings = {
        "parquet.block.row.count.limit": GROUP,
        "parquet.page.row.count.limit": 50,
        "parquet.page.size.row.check.min": 10,
        "parquet.bloom.filter.enabled#token": "true",
        "parquet.bloom.filter.expected.ndv#token": GROUP,
        "parquet.writer.version": writer_version,
    }
    with spark.configured(settings):
        spark.create(table, DATA)
    [original] = delta_log.live_files(table)
    assert sum(bool(chunk.bloom_filter) for chunk in Layout(original).chunks) == len(AGES) / GROUP

    lakesweep.expire(table)

    for reader in (spark, duckdb):
        assert reader.ids_by_filter(table, FILTERS) == expected_ids(duckdb, FILTERS)
        assert reader.rows(table) == rows_of(EXPECTED)


def test_columns_stay_aligned_when_spark_skips_pages(lakesweep, table, spark):
    indexed_table(table)

    lakesweep.expire(table)

    wanted = [669, 670, 777, 1234, 1500, 1751, 1999, 2500, 2999]
    found = spark.query(table, f"SELECT * FROM t WHERE id IN {tuple(wanted)}")
    assert rows_of(found) == [row for row in rows_of(EXPECTED) if row["id"] in wanted]


def test_nan_is_still_found(lakesweep, table, spark, duckdb):
    indexed_table(table)
    filters = ["isnan(score)", "score = CAST('NaN' AS DOUBLE)", "score > 2"]
    # pyarrow's bounds leave NaN out, which hides it from some filters. A copied row group keeps
    # those bounds, so it answers as it did. The row groups that lakesweep encodes hide nothing.
    before = {reader: reader.ids_by_filter(table, filters) for reader in (spark, duckdb)}

    lakesweep.expire(table)

    nans = {row["id"] for row in rows_of(EXPECTED) if row["score"] == "NaN"}
    encoded = {row for row in nans if row // GROUP in (1, 3)}
    assert encoded
    for reader, found in before.items():
        expected = {where: sorted(encoded | (nans & set(found[where]))) for where in filters}
        assert expected["isnan(score)"] == sorted(nans)
        assert reader.ids_by_filter(table, filters) == expected


def test_untouched_row_groups_are_copied_with_their_indexes(lakesweep, table):
    before = Layout(indexed_table(table, compression="zstd", compression_level=19))

    lakesweep.expire(table)

    [after] = map(Layout, delta_log.live_files(table))
    old, new = (
        [chunk for chunk in layout.chunks if chunk.column == "token"][-1]
        for layout in (before, after)
    )
    for part in ("pages", "column_index", "bloom_filter"):
        assert after.data[getattr(new, part)] == before.data[getattr(old, part)], part
    assert {chunk.codec for chunk in after.chunks} == {"zstd"}
    assert after.unreferenced_bytes() == 0
    for chunk in (chunk for chunk in after.chunks if chunk.offset_index):
        data_pages = [page.offset for page in after.pages(chunk) if not page.is_dictionary]
        assert after.indexed_page_offsets(chunk) == data_pages
