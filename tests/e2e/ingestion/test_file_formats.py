"""Each format loads as its own library wrote it."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.orc as orc
import pyarrow.parquet as pq
import pytest

from harness.engines import rows_of
from harness.runner import Exit
from harness.tables import TIMESTAMP
from ingestion.landing import RESCUED, TYPED, csv_of, json_of, written

NOON = datetime(2030, 1, 31, 12, 0, 0, 123456, UTC)
ROWS = [{"id": number, "note": f"note {number}"} for number in range(500)]


def avro_of(fields, rows, **options):
    listed = [{"name": name, "type": kind} for name, kind in fields.items()]
    schema = {"type": "record", "name": "row", "fields": listed}
    return written(lambda file: fastavro.writer(file, schema, rows, **options))


def plain_avro(**options):
    return avro_of({"id": "long", "note": "string"}, ROWS, sync_interval=500, **options)


FILES = {
    "csv": csv_of(*range(500)),
    "json": json_of(*ROWS),
    "parquet": written(lambda file: pq.write_table(pa.Table.from_pylist(ROWS), file)),
    "orc": written(lambda file: orc.write_table(pa.Table.from_pylist(ROWS), file)),
    "avro": plain_avro(),
}
CODECS = {"gz": "gzip", "bz2": "bz2", "zst": "zstd", "lz4": "lz4", "br": "brotli"}


def compressed(content, ending):
    sink = pa.BufferOutputStream()
    with pa.CompressedOutputStream(sink, CODECS[ending]) as file:
        file.write(content)
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("kind", FILES)
def test_format_is_inferred_and_loaded_once(stream, kind):
    stream.source.put(f"a.{kind}", FILES[kind])
    stream.run(TYPED)
    before = stream.table.contents()
    stream.run(TYPED)

    assert stream.rows() == ROWS
    assert stream.table.contents() == before


@pytest.mark.parametrize(
    ("kind", "ending"),
    [*(("csv", ending) for ending in CODECS), *((kind, "gz") for kind in FILES if kind != "csv")],
)
def test_compressed_file_loads(stream, kind, ending):
    stream.source.put(f"a.{kind}.{ending}", compressed(FILES[kind], ending))
    stream.run(TYPED)
    assert stream.rows() == ROWS


def test_concatenated_gzip_members_all_load(stream):
    stream.source.put("a.csv.gz", compressed(csv_of(1), "gz") + compressed(b"2,two\n", "gz"))
    stream.run()
    assert stream.ids() == [1, 2]


@pytest.mark.parametrize("name", ["parquet", "orc", "avro", *(f"csv.{end}" for end in CODECS)])
def test_truncated_file_loads_nothing(stream, name):
    content = FILES.get(name) or compressed(FILES["csv"], name.removeprefix("csv."))
    stream.source.put(f"cut.{name}", content[:-5])
    assert f"cut.{name}" in stream.run(expect=Exit.FAILED).stderr
    assert stream.ids() == []


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2"])
def test_avro_codec(stream, codec):
    stream.source.put("a.avro", plain_avro(codec=codec))
    stream.run()
    assert stream.rows() == ROWS


def test_unknown_avro_codec_fails_with_the_cause(stream):
    stream.source.put("a.avro", plain_avro(codec="xz"))
    assert "codec" in stream.run(expect=Exit.FAILED).stderr
    assert stream.ids() == []


def test_avro_types(stream):
    def logical(base, meaning, **more):
        return {"type": base, "logicalType": meaning, **more}

    point = {"type": "record", "name": "point", "fields": [{"name": "x", "type": ["null", "int"]}]}
    money = {"precision": 10, "scale": 2}
    columns = {
        "id": ("int", 1),
        "flag": ("boolean", True),
        "single": ("float", 0.5),
        "raw": ("bytes", b"\x00\xff"),
        "pair": ({"type": "fixed", "name": "two", "size": 2}, b"ab"),
        "suit": ({"type": "enum", "name": "suit", "symbols": ["A", "B"]}, "B"),
        "day": (logical("int", "date"), date(1969, 12, 31)),
        "micros": (logical("long", "timestamp-micros"), NOON),
        "millis": (logical("long", "timestamp-millis"), NOON.replace(microsecond=123000)),
        "wall": (logical("long", "local-timestamp-micros"), NOON.replace(tzinfo=None)),
        "price": (logical("bytes", "decimal", **money), Decimal("-12.34")),
        "cost": (logical("fixed", "decimal", name="cost", size=8, **money), Decimal("-0.01")),
        "key": (logical("string", "uuid"), str(UUID(int=7))),
        "null_first": (["null", "string"], "a"),
        "null_last": (["string", "null"], None),
        "point": (point, {"x": None}),
        "points": ({"type": "array", "items": ["null", "point"]}, [{"x": 1}, None]),
        "counts": ({"type": "map", "values": "long"}, {"a": 1}),
    }
    row = {name: value for name, (_, value) in columns.items()}
    stream.source.put("a.avro", avro_of({name: kind for name, (kind, _) in columns.items()}, [row]))
    stream.run()
    assert stream.rows() == [row | {"counts": [["a", 1]]}]


def test_avro_unions_load_as_in_spark(stream):
    fields = {"id": "long", "wide": ["int", "long"], "either": ["null", "long", "string"]}
    rows = [
        {"id": 0, "wide": 1, "either": 5},
        {"id": 1, "wide": 2**40, "either": "five"},
        {"id": 2, "wide": -1, "either": None},
    ]
    stream.source.put("a.avro", avro_of(fields, rows))
    stream.run()
    assert [(row["wide"], row["either"]) for row in stream.rows()] == [
        (1, {"member0": 5, "member1": None}),
        (2**40, {"member0": None, "member1": "five"}),
        (-1, None),
    ]


@pytest.mark.parametrize("library", [pq, orc], ids=["parquet", "orc"])
def test_columnar_files_keep_their_types(stream, library):
    data = pa.table(
        {
            "id": pa.array([1, 2], pa.int32()),
            "at": pa.array([NOON, None], TIMESTAMP),
            "day": [NOON.date(), None],
            "price": pa.array([Decimal("1.50"), None], pa.decimal128(10, 2)),
            "raw": [b"\xff", None],
            "user": [{"name": "a", "tags": ["x", None]}, None],
            "items": [[{"n": 1}], []],
            "counts": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int64())),
        }
    )
    stream.source.put("a.data", written(lambda file: library.write_table(data, file)))
    stream.run({"format": library.__name__.removeprefix("pyarrow.")})
    assert stream.rows() == rows_of(data)


def test_nested_json(stream):
    rows = [
        {"id": 1, "user": {"name": "é\n", "tags": ["x"]}, "items": [{"n": 1.5}], "ok": True},
        {"id": 2**53 + 1, "user": None, "items": [], "ok": None},
    ]
    stream.source.put("a.json", json_of(*rows))
    stream.run(TYPED)
    assert stream.rows() == rows

    untyped = stream.sibling("untyped")
    untyped.run()
    first = untyped.rows()[0]
    assert (first["id"], first["ok"], json.loads(first["user"])) == ("1", "true", rows[0]["user"])


def test_text_loads_by_line_or_whole(stream):
    stream.source.put("a.txt", b'one, "1\r\n\nthree')
    stream.run()
    assert stream.data().to_pydict() == {"value": ['one, "1', "", "three"]}

    whole = stream.sibling("whole")
    whole.run({"wholeText": "true"})
    assert whole.data().to_pydict() == {"value": ['one, "1\r\n\nthree']}


def test_binary_files_load_as_they_are(stream):
    content = compressed(b"abc", "gz")
    stream.source.put("a.gz", content)
    stream.run({"format": "binaryFile"})

    [row] = stream.data().to_pylist()
    assert (row["content"], row["length"]) == (content, len(content))
    assert row["path"].endswith("landing/a.gz")
    assert row["modificationTime"] <= datetime.now(UTC)
    assert RESCUED not in row
