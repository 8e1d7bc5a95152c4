"""With a retention of 0 hours, one pass leaves no trace of an expired value in any data file."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import canary, delta_log
from harness.canary import HIGH, LOW, Place
from harness.engines import rows_of
from harness.parquet_layout import Layout
from harness.tables import (
    DELETION_VECTORS,
    NO_RETENTION,
    append_file,
    create_empty,
    events,
    unexpired,
    with_column,
)

# In groups of 100 rows: one all expired, one mixed, two with no expired row.
AGES = [60] * 130 + [1] * 270
NOTES = [(LOW, HIGH)[row % 2] if age > 30 else f"note {row % 7}" for row, age in enumerate(AGES)]
DATA = with_column(events(AGES), "note", NOTES)

BLOOM_FILTER = {"note": {"ndv": 100, "fpp": 0.0001}}


def pyarrow_table(table, data, **options):
    create_empty(table, data.schema, NO_RETENTION)
    append_file(table, data, row_group_size=100, **options)


@pytest.mark.parametrize(
    ("options", "hiding_place"),
    [
        pytest.param({}, Place.DICTIONARY_PAGE, id="dictionary"),
        pytest.param({"use_dictionary": False}, Place.DATA_PAGE, id="plain"),
        pytest.param({"data_page_version": "2.0"}, Place.PAGE_HEADER, id="page-statistics"),
        pytest.param({"write_page_index": True}, Place.PAGE_INDEX, id="page-index"),
        pytest.param({"bloom_filter_options": BLOOM_FILTER}, Place.BLOOM_FILTER, id="bloom-filter"),
    ],
)
def test_canary_leaves_every_part_of_a_file(lakesweep, table, deltalake, options, hiding_place):
    pyarrow_table(table, DATA, **options)
    assert canary.places(canary.find_in_data(table)) >= {hiding_place, Place.FOOTER}

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()
    assert [Layout(file).unreferenced_bytes() for file in delta_log.live_files(table)] == [0]
    assert deltalake.rows(table) == rows_of(unexpired(DATA))


@pytest.mark.parametrize(
    "options", [{}, {"bloom_filter_options": BLOOM_FILTER}], ids=["alone", "with-bloom-filter"]
)
def test_canary_leaves_the_dictionaries_of_row_groups_that_never_used_it(
    lakesweep, table, deltalake, options
):
    create_empty(table, DATA.schema, NO_RETENTION)
    encoded = with_column(DATA, "note", pa.array(NOTES).dictionary_encode())
    layout = Layout(append_file(table, encoded, row_group_size=100, **options))
    last_chunk = layout.chunks[-1]
    assert HIGH.encode() in next(layout.pages(last_chunk)).body

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()
    assert deltalake.rows(table) == rows_of(unexpired(DATA))


def test_canary_leaves_dictionaries_that_the_footers_arrow_schema_denies(
    lakesweep, table, tmp_path
):
    create_empty(table, DATA.schema, NO_RETENTION)
    pq.write_table(DATA, tmp_path / "plain.parquet")
    borrowed = pq.read_metadata(tmp_path / "plain.parquet").metadata
    encoded = with_column(DATA, "note", pa.array(NOTES).dictionary_encode())
    append_file(table, encoded.replace_schema_metadata(borrowed), row_group_size=100)
    assert Place.DICTIONARY_PAGE in canary.places(canary.find_in_data(table))

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()


def test_canary_leaves_nested_columns(lakesweep, table, deltalake):
    notes = pa.array(NOTES)
    offsets = list(range(len(NOTES) + 1))

    def nested(values):
        return (
            DATA.append_column("list", pa.ListArray.from_arrays(offsets, values))
            .append_column("struct", pa.StructArray.from_arrays([values], ["inner"]))
            .append_column("map", pa.MapArray.from_arrays(offsets, notes, values))
        )

    create_empty(table, nested(notes).schema, NO_RETENTION)
    append_file(table, nested(notes.dictionary_encode()), row_group_size=100, store_schema=False)
    assert Place.DICTIONARY_PAGE in canary.places(canary.find_in_data(table))

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()
    assert deltalake.rows(table) == rows_of(unexpired(nested(notes)))


def test_canary_leaves_unknown_footer_keys(lakesweep, table, deltalake):
    pyarrow_table(table, events(AGES).replace_schema_metadata({"app.largest": HIGH}))
    assert Place.FOOTER in canary.places(canary.find_in_data(table))

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()
    assert deltalake.ids(table) == list(range(130, 400))


@pytest.mark.parametrize("vectors", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_canary_leaves_tables_of_other_engines(lakesweep, table, writer, duckdb, vectors):
    writer.create(table, DATA, vectors | NO_RETENTION)
    assert Place.ROWS in canary.places(canary.find_in_data(table))

    lakesweep.expire(table)

    assert canary.find_in_data(table) == set()
    assert duckdb.rows(table) == rows_of(unexpired(DATA))


def test_canary_is_in_nothing_that_lakesweep_writes(lakesweep, table, deltalake):
    deltalake.create(table, DATA, NO_RETENTION)
    writers_commit = delta_log.commits(table)[0].file
    assert canary.find([writers_commit])

    report = lakesweep.expire(table)

    written = [*delta_log.folder(table).rglob("*"), *lakesweep.home.rglob("*")]
    ours = [file for file in written if file.is_file() and file != writers_commit]
    assert canary.find(ours) == set()
    assert not any(each in report.stdout + report.stderr for each in canary.CANARIES)
