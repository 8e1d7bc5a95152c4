"""Looks for strings that should be gone, in every form that storage can hold them."""

import gzip
import io
from base64 import b64decode
from dataclasses import dataclass
from enum import StrEnum, auto
from functools import cache
from pathlib import Path

import fastavro
import pyarrow.parquet as pq

from harness import storage
from harness.engines import connect_duckdb
from harness.parquet_layout import MAGIC, Layout

# They sort below and above ordinary test values, so they become minimums and maximums, and are
# short enough for no writer to truncate them.
LOW = "!canary-7f3a91c2"
HIGH = "~canary-d04be658"
CANARIES = (LOW, HIGH)

_duckdb = cache(connect_duckdb)


class Place(StrEnum):
    RAW_BYTES = auto()
    ROWS = auto()
    DATA_PAGE = auto()
    DICTIONARY_PAGE = auto()
    PAGE_HEADER = auto()
    PAGE_INDEX = auto()
    FOOTER = auto()
    BLOOM_FILTER = auto()


@dataclass(frozen=True)
class Sighting:
    file: Path
    place: Place
    canary: str


def find(files, canaries=CANARIES):
    """Every sighting in these files. A Parquet file that cannot be decoded is an error."""
    found = set()
    for file in files:
        for place, content in contents(file):
            found |= {Sighting(file, place, each) for each in canaries if each.encode() in content}
        if _is_parquet(file):
            passed = [each for each in canaries if _passes_a_bloom_filter(file, each)]
            found |= {Sighting(file, Place.BLOOM_FILTER, each) for each in passed}
    return found


def find_in_data(table, canaries=CANARIES):
    """Searches all but the log, whose older commits keep bounds until log cleanup."""
    return find(storage.data_files(table), canaries)


def holders(folder):
    """The files and folders whose name or decoded content holds a canary, relative to `folder`."""
    # Names and JSON may have the first character escaped.
    stems = [each[1:] for each in CANARIES]
    found = {each.file for each in find(storage.objects(folder), [*CANARIES, *stems])}
    found |= {path for path in folder.rglob("*") if any(each in path.name for each in stems)}
    return {path.relative_to(folder) for path in found}


def places(sightings):
    return {sighting.place for sighting in sightings}


def _is_parquet(file):
    with file.open("rb") as stream:
        return stream.read(len(MAGIC)) == MAGIC


def contents(file):
    content = file.read_bytes()
    yield Place.RAW_BYTES, content
    if content.startswith(b"\x1f\x8b\x08"):
        yield Place.ROWS, gzip.decompress(content)
    if content.startswith(b"Obj\x01"):
        yield Place.ROWS, repr(list(fastavro.reader(io.BytesIO(content)))).encode()
    if not _is_parquet(file):
        return
    # Prefix encodings leave a value whole in no page, so rows are decoded too.
    parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
    yield Place.ROWS, repr(parquet.read().to_pylist()).encode()
    # Arrow repeats the footer's keys and values inside its stored schema.
    yield Place.FOOTER, b64decode((parquet.metadata.metadata or {}).get(b"ARROW:schema", b""))
    layout = Layout(file)
    yield Place.FOOTER, layout.data[layout.footer]
    for chunk in layout.chunks:
        if chunk.column_index:
            yield Place.PAGE_INDEX, layout.data[chunk.column_index]
        for page in layout.pages(chunk):
            yield Place.PAGE_HEADER, page.header
            yield Place.DICTIONARY_PAGE if page.is_dictionary else Place.DATA_PAGE, page.body


def _passes_a_bloom_filter(file, canary):
    # A chunk without a filter excludes nothing either, so only chunks with one are counted.
    filtered = _duckdb().execute(
        """SELECT path_in_schema, list(row_group_id) FROM parquet_metadata(?)
           WHERE bloom_filter_offset IS NOT NULL AND type = 'BYTE_ARRAY' GROUP BY ALL""",
        [str(file)],
    )
    for column, row_groups in filtered.fetchall():
        probed = _duckdb().execute(
            "SELECT row_group_id FROM parquet_bloom_probe(?, ?, ?) WHERE NOT bloom_filter_excludes",
            [str(file), column, canary],
        )
        if any(row_group in row_groups for (row_group,) in probed.fetchall()):
            return True
    return False
