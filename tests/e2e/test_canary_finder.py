"""The finder sees a canary wherever one can hide; otherwise its silence would prove nothing."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import canary
from harness.canary import HIGH, Place
from harness.parquet_layout import Layout

BLOOM_FILTER = {"note": {"ndv": 100, "fpp": 0.0001}}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "part.parquet"


def places_in(file):
    return canary.places(canary.find([file]))


def test_finds_an_unused_dictionary_entry_that_no_reader_shows(file):
    notes = pa.array(["kept " * 20, HIGH, "also kept " * 20]).dictionary_encode()
    pq.write_table(pa.table({"note": notes.take([0, 2])}), file, compression="gzip")

    assert places_in(file) == {Place.DICTIONARY_PAGE}


@pytest.mark.parametrize("page_version", ["1.0", "2.0"])
@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
def test_finds_a_nested_value_in_a_data_page(file, codec, page_version):
    data = pa.table({"notes": [["padding " * 50, None, HIGH], None]})
    pq.write_table(
        data, file, compression=codec, data_page_version=page_version, use_dictionary=False
    )

    assert places_in(file) >= {Place.DATA_PAGE, Place.ROWS}


def test_finds_a_value_that_prefix_encoding_has_split(file):
    pq.write_table(
        pa.table({"note": [HIGH[:-4], HIGH[:-4] + "!", HIGH]}),
        file,
        use_dictionary=False,
        write_statistics=False,
        column_encoding="DELTA_BYTE_ARRAY",
    )

    assert places_in(file) == {Place.ROWS}


@pytest.mark.parametrize(
    ("page_index", "place"), [(True, Place.PAGE_INDEX), (False, Place.PAGE_HEADER)]
)
def test_finds_statistics(file, page_index, place):
    pq.write_table(pa.table({"note": ["kept", HIGH]}), file, write_page_index=page_index)

    assert places_in(file) >= {Place.FOOTER, place}


def test_finds_a_value_that_only_a_bloom_filter_remembers(file):
    options = {"compression": "none", "bloom_filter_options": BLOOM_FILTER}
    pq.write_table(pa.table({"note": ["kept", HIGH]}), file, **options)
    file.write_bytes(file.read_bytes().replace(HIGH.encode(), b"x" * len(HIGH)))

    assert places_in(file) == {Place.BLOOM_FILTER}


def test_finds_a_value_inside_the_stored_arrow_schema(file):
    pq.write_table(pa.table({"note": ["kept"]}, metadata={"largest": HIGH}), file)
    file.write_bytes(file.read_bytes().replace(HIGH.encode(), b"x" * len(HIGH)))

    assert places_in(file) == {Place.FOOTER}


def test_finds_a_value_in_a_file_that_is_not_parquet(tmp_path):
    (tmp_path / "leftover.tmp").write_text(f"before {HIGH} after")

    assert canary.places(canary.find_in_data(tmp_path)) == {Place.RAW_BYTES}


def test_finds_nothing_in_a_clean_file(file):
    data = pa.table({"note": ["kept", "also kept"], "unfiltered": ["a", "b"]})
    pq.write_table(data, file, write_page_index=True, bloom_filter_options=BLOOM_FILTER)

    assert places_in(file) == set()
    assert Layout(file).unreferenced_bytes() == 0


def test_counts_bytes_that_the_footer_does_not_lead_to(file):
    pq.write_table(pa.table({"note": ["kept"]}), file)
    layout = Layout(file)
    file.write_bytes(layout.data[: layout.footer.start] + b"stale" + layout.data[layout.footer])

    assert Layout(file).unreferenced_bytes() == len("stale")
