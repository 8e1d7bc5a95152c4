"""Each option of `ingest`, and which files a run takes."""

import math
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness import delta_log
from harness.runner import Exit
from ingestion.landing import RESCUED, TYPED, csv_of, json_of

NOON = datetime(2030, 2, 1, 12, tzinfo=UTC)


def hint(kind, **options):
    return {"schemaHints": f"v {kind}", **options}


@pytest.mark.parametrize(
    ("options", "content", "value"),
    [
        ({}, b"id,v\n1,2\n", "2"),
        ({}, b"id,v\n1,\n", None),
        (TYPED, b"id,v\n1,2.5\n", 2.5),
        (TYPED, b"id,v\n1,007\n", "007"),
        (TYPED, b"id,v\n1,2030-02-01\n", NOON.date()),
        (TYPED, b"id,v\n1,2030-02-01T13:00:00+01:00\n", NOON),
        ({"inferSchema": "true"}, b"id,v\n1,true\n", True),
        ({"cloudFiles.INFERcolumnTypes": "true"}, b"id,v\n1,2\n", 2),
        (hint("DECIMAL(5,2)"), b"id,v\n1,2.5\n", Decimal("2.50")),
        ({"schema": "id INT, v DOUBLE"}, b"id,v\n1,2\n", 2.0),
        ({"schema": "id INT, v INT", "header": "false"}, b"1,2\n", 2),
        ({"encoding": "windows-1252"}, "id,v\n1,€é\n".encode("cp1252"), "€é"),
        ({"charset": "UTF-16LE"}, "id,v\n1,東\n".encode("utf-16-le"), "東"),
        (hint("DATE", dateFormat="d/M/yyyy"), b"id,v\n1,1/2/2030\n", date(2030, 2, 1)),
        (hint("TIMESTAMP", timestampFormat="M/d/yy h a"), b"id,v\n1,2/1/30 12 PM\n", NOON),
        (
            hint("TIMESTAMP_NTZ", timestampNTZFormat="yyyyMMdd HH"),
            b"id,v\n1,20300201 12\n",
            NOON.replace(tzinfo=None),
        ),
        (hint("TIMESTAMP"), b"id,v\n1,2030-02-01 12:00:00\n", NOON),
        (hint("TIMESTAMP", timeZone="Europe/Paris"), b"id,v\n1,2030-02-01 13:00:00\n", NOON),
        (hint("DOUBLE", decimalSeparator=","), b"id;v\n1;1,234\n", 1.234),
        (hint("DOUBLE"), b"id;v\n1;-0,125\n", -0.125),
        (hint("DOUBLE"), b"id;v\n1;1234,567\n", 1234.567),
        (hint("DOUBLE", nanValue="?"), b"id,v\n1,?\n", "NaN"),
        (hint("DOUBLE", nanValue="-999"), b"id,v\n1,-999\n", "NaN"),
        (hint("DOUBLE", positiveInf="max"), b"id,v\n1,max\n", math.inf),
        (hint("DOUBLE", negativeInf="min"), b"id,v\n1,min\n", -math.inf),
        ({"sep": ":"}, b"id:v\n1:a,b\n", "a,b"),
        ({"delimiter": "\\t"}, b"id\tv\n1\ta,b\n", "a,b"),
        ({"skipRows": 2}, b"Report\nof today\nid,v\n1,a\n", "a"),
        ({"quote": "'"}, b"id,v\n1,'a,\"b'\n", 'a,"b'),
        ({"escape": "\\"}, b'id,v\n1,"a\\"b"\n', 'a"b'),
        ({"comment": "#"}, b"# first\nid,v\n#2,b\n1,a#\n", "a#"),
        ({"nullValue": "NA"}, b"id,v\n1,NA\n", None),
        ({"ignoreLeadingWhiteSpace": "true"}, b"id,v\n1, a \n", "a "),
        ({"ignoreTrailingWhiteSpace": "true"}, b"id,v\n1, a \n", " a"),
        ({"multiLine": "true", "schemaLocation": "unused"}, b'id,v\n1,"a\nb"\n', "a\nb"),
        ({"format": "json", "primitivesAsString": "true"} | TYPED, b'{"id":1,"v":[2]}', ["2"]),
    ],
    ids=lambda given: "+".join(given) if isinstance(given, dict) else "",
)
def test_reader_option(stream, options, content, value):
    stream.source.put("a.csv", content)
    stream.run(options, env={"TZ": "Australia/Melbourne"})
    [row] = stream.rows()
    assert row["v"] == value
    assert type(row["v"]) is type(value)


def test_columns_without_a_header_are_numbered(stream):
    stream.source.put("a.csv", b"1,a\n")
    stream.run({"header": "false"})
    assert stream.data().to_pylist() == [{"_c0": "1", "_c1": "a", RESCUED: None}]


@pytest.mark.parametrize(
    ("option", "value", "advice"),
    [
        ("cloudFiles.maxFilePerTrigger", "1", "Did you mean maxFilesPerTrigger"),
        ("retentionDuration", "9 days", "Did you mean cleanSource.retentionDuration"),
        ("format", "xml", "csv, json"),
        ("maxFilesPerTrigger", "0", "1 or more"),
        ("header", "perhaps", "true or false"),
        ("cleanSource", "ARCHIVE", "MOVE"),
        ("cleanSource", "MOVE", "moveDestination"),
        ("cleanSource.retentionDuration", "soon", "14 days"),
        ("useNotifications", "true", "useNotifications"),
    ],
)
def test_bad_option_gets_advice_and_writes_nothing(stream, option, value, advice):
    stream.land(1)
    assert advice in stream.run({option: value}, expect=Exit.USAGE).stderr
    assert not stream.table.keys() | stream.checkpoint.keys()


@pytest.mark.parametrize(
    ("options", "name", "ids"),
    [
        ({}, None, [1, 2, 3]),
        ({"pathGlobFilter": "{a,c}*.csv"}, None, [1, 3]),
        ({"recursiveFileLookup": "false"}, None, [1, 2]),
        ({}, "b*.csv", [2]),
        ({}, "a.csv", [1]),
    ],
)
def test_choice_of_files(stream, options, name, ids):
    for number, key in enumerate(["a.csv", "b.csv", "deep/er/c.csv"], 1):
        stream.source.put(key, csv_of(number))
    stream.run(options, source=name and stream.source / name)
    assert stream.ids() == ids


def test_hidden_unfinished_empty_and_linked_files_wait(stream, tmp_path):
    stream.land(1)
    for key in [".a.csv", "_a.csv", "_temporary/a.csv", "a.csv.tmp", "a.csv.part", "../other.csv"]:
        stream.source.put(key, csv_of(9))
    (tmp_path / "landing/link.csv").symlink_to(tmp_path / "other.csv")
    stream.source.put("2.csv", b"")
    stream.run({"format": "csv"})
    assert stream.ids() == [1]

    stream.land(2)
    stream.run({"format": "csv"})
    assert stream.ids() == [1, 2]


def test_format_is_not_guessed_among_several(stream):
    stream.land(1)
    stream.source.put("a.json", json_of({"id": 2}))
    assert stream.run(expect=Exit.USAGE).error_class == "CANNOT_INFER_FORMAT"
    assert stream.ids() == []


def test_include_existing_files_counts_only_in_the_first_run(stream):
    stream.land(1)
    stream.run({"includeExistingFiles": "false"})
    stream.land(2)
    stream.run({"includeExistingFiles": "false"})
    stream.land(3)
    stream.run({"includeExistingFiles": "true"})
    assert stream.ids() == [2, 3]


def test_changed_file_loads_again_only_with_allow_overwrites(stream):
    stream.land(1)
    stream.run()
    stream.source.put("1.csv", csv_of(20))
    assert "allowOverwrites" in stream.run().stderr
    assert stream.ids() == [1]

    for _ in range(2):
        stream.run({"allowOverwrites": "true"})
        assert stream.ids() == [1, 20]


@pytest.mark.parametrize(
    ("options", "sizes"),
    [
        ({"maxFilesPerTrigger": 2}, [2, 2, 1]),
        ({"maxBytesPerTrigger": 3 * len(csv_of(1))}, [3, 2]),
        ({"maxBytesPerTrigger": 1, "maxFilesPerTrigger": 2}, [1] * 5),
    ],
)
def test_triggers_bound_each_commit(stream, deltalake, table, options, sizes):
    stream.land(*range(5))
    stream.run(options)
    versions = [commit.version for commit in delta_log.commits(table) if commit.all("add")]
    totals = [len(deltalake.ids(table, version=version)) for version in versions]
    assert totals == [sum(sizes[: n + 1]) for n in range(len(sizes))]


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({}, {"year": "2030", "city": "a b"}),
        ({"partitionColumns": "year"}, {"year": "2030"}),
        ({"partitionColumns": ""}, {}),
    ],
)
def test_partition_columns_come_from_folders(stream, deltalake, options, columns):
    stream.source.put("year=2030/city=a%20b/note=folder/a.csv", csv_of(1))
    stream.run(options)
    assert stream.rows() == [{"id": "1", "note": "note 1"} | columns]
    assert deltalake.open(stream.table).metadata().partition_columns == []
