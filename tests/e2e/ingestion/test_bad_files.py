"""Files as people save them load as the clean file does, or fail with the cause."""

import re
from datetime import date

import pytest

from harness import canary, delta_log, storage
from harness.runner import Exit, ref
from ingestion.landing import AT_ONCE, TYPED, csv_of, json_of

CLEAN = "id,name,day,price\n1,Zoë,2030-01-31,1.5\n2,Bo,2030-12-25,20.25\n"
ROWS = [
    {"id": 1, "name": "Zoë", "day": date(2030, 1, 31), "price": 1.5},
    {"id": 2, "name": "Bo", "day": date(2030, 12, 25), "price": 20.25},
]
HEADER, FIRST, SECOND = CLEAN.splitlines(keepends=True)
SEMICOLONS = CLEAN.replace(",", ";")
PRIVATE = "private-value"


def with_days(first, second):
    return CLEAN.replace("2030-01-31", first).replace("2030-12-25", second)


LIKE_CLEAN = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line break": CLEAN.rstrip(),
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "sep line": "sep=;\n" + SEMICOLONS,
    "Excel in Germany": "\ufeff"
    + SEMICOLONS.replace(".", ",").replace("2030-01-31", "31.01.2030").replace("\n", "\r\n"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "empty lines": f"\n{HEADER}\n{FIRST}\r\n{SECOND}\n\n",
    "empty rows": f"{HEADER}{FIRST},,,\n{SECOND},,,\n",
    "repeated header": HEADER + FIRST + HEADER + SECOND,
    "column order": "price,day,name,id\n1.5,2030-01-31,Zoë,1\n20.25,2030-12-25,Bo,2\n",
    "year first": with_days("2030/1/31", "2030/12/25"),
    "month names": with_days("31 Jan 2030", "25 Dec 2030"),
    "month first": with_days("1/31/2030", "12/25/2030"),
}
TITLES = {"title": "Sales report\n\n" + CLEAN, "padded title": "Sales report,,,\n" + CLEAN}
GIVEN_COLUMNS = TITLES | {
    "header case": HEADER.upper() + FIRST + SECOND,
    "spaces in the header": HEADER.replace(",", ", ") + FIRST + SECOND,
}
FAILING = {
    "no header": (FIRST + SECOND, "header"),
    "ambiguous date": (with_days("1/2/2030", "3/4/2030"), "dateFormat"),
    "two-digit year": (with_days("1/31/30", "12/25/30"), "dateFormat"),
    "ambiguous comma": (SEMICOLONS.replace("1.5", "1,234"), "decimalSeparator"),
    "other encoding": (CLEAN.encode("cp1252"), "(?s)(?=.*Line 2)(?=.*encoding)"),
    "UTF-16": (CLEAN.encode("utf-16"), "encoding"),
    "another header": (CLEAN + ",".join(reversed(CLEAN.split("\n")[0].split(","))), "order"),
    "stray quote": (CLEAN.replace("Zoë", '"Zoë'), "(?s)(?=.*Line 2)(?=.*quot)"),
    "two stray quotes": (CLEAN.replace("Zoë", '"Zoë').replace("Bo", '"Bo'), "quot"),
    "quote after a lone CR": (
        HEADER + FIRST.replace("\n", '\r"') + SECOND + '3"x,Al,2030-12-25,1\n',
        "quot|line break",
    ),
    "too few values": (CLEAN + "3,Al\n", "Line 4"),
    "too many values": (CLEAN.replace("Bo", "Bo,Jr"), "Line 3"),
    "column named twice": (CLEAN.replace("price", "NAME"), "(?i)name"),
}


def put(stream, content, name="saved.csv"):
    stream.source.put(name, content.encode() if isinstance(content, str) else content)


def create(stream):
    columns = "id BIGINT, name STRING, day DATE, price DOUBLE"
    stream.lakesweep.sql(f"CREATE TABLE {ref(stream.table)} ({columns})")


@pytest.mark.parametrize("how", LIKE_CLEAN)
def test_saved_file_makes_the_table_that_the_clean_one_does(stream, how):
    put(stream, LIKE_CLEAN[how])
    stream.run(TYPED)
    assert stream.rows() == ROWS


@pytest.mark.parametrize("how", LIKE_CLEAN | GIVEN_COLUMNS)
def test_saved_file_loads_into_a_table_as_the_clean_one_does(stream, how):
    create(stream)
    put(stream, (LIKE_CLEAN | GIVEN_COLUMNS)[how])
    stream.run()
    assert stream.rows() == ROWS


@pytest.mark.parametrize("how", FAILING)
def test_doubtful_file_fails_with_the_cause(stream, how):
    content, cause = FAILING[how]
    create(stream)
    put(stream, content)
    message = stream.run(expect=Exit.FAILED).stderr
    assert "saved.csv" in message
    assert re.search(cause, message), message
    assert stream.ids() == []


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        *((title, "skipRows") for title in TITLES.values()),
        (FIRST + SECOND, "header"),
        ("a,b;c\nd,e;f\n", "sep"),
    ],
    ids=[*TITLES, "no header", "two separators"],
)
def test_doubtful_first_file_makes_no_table(stream, content, advice):
    put(stream, content)
    assert advice in stream.run(TYPED, expect=Exit.FAILED).stderr
    assert not stream.has_table()


def test_hints_tell_a_header_from_a_title(stream):
    put(stream, TITLES["title"])
    stream.run(TYPED | {"schemaHints": "id BIGINT, day DATE"})
    assert stream.rows() == ROWS


def test_quoted_line_breaks_survive_in_a_file_of_many_blocks(stream):
    note = 'a "b",\r\n7,c;\n' + "d" * 500
    quoted = note.replace('"', '""')
    put(stream, "id,note\r\n" + "".join(f'{n},"{quoted}"\r\n' for n in range(20_000)))
    stream.run()
    assert stream.ids() == list(range(20_000))
    assert stream.data()["note"].unique().to_pylist() == [note]


@pytest.mark.parametrize(
    "content",
    [
        '\ufeff{"id":1,"a":"x"}\r\n\r\n{"id":2,"a":"y"}',
        '{\n  "id": 1,\n  "a": "x"\n}\n{\n  "a": "y",\n  "ID": 2\n}\n',
        '[\n  {"id": 1, "a": "x"},\n  {"id": 2, "a": "y"}\n]\n',
    ],
    ids=["mark and CRLF", "indented, other order and case", "array"],
)
def test_saved_json(stream, content):
    put(stream, content, "saved.json")
    stream.run(TYPED)
    assert stream.rows() == [{"id": 1, "a": "x"}, {"id": 2, "a": "y"}]


@pytest.mark.parametrize(
    ("kind", "third_line"),
    [
        ("csv", f"3,{PRIVATE},{PRIVATE}"),
        ("csv", f'3,"{PRIVATE}'),
        ("csv", f"{PRIVATE},{PRIVATE}"),
        ("json", f'{{"id": 3, "note": {PRIVATE}}}'),
        ("json", f'{{"id": 3, "note": "{PRIVATE}'),
        ("json", f'{{"id": "{PRIVATE}"}}'),
        ("json", f'"{PRIVATE}"'),
    ],
)
def test_bad_file_is_named_left_out_and_kept_until_mended(stream, kind, third_line):
    good, start = {
        "csv": (csv_of(1), csv_of(2)),
        "json": (json_of({"id": 1}), b"\n" + json_of({"id": 2})),
    }[kind]
    options = stream.move | AT_ONCE | {"schema": "id INT, note STRING", "mode": "FAILFAST"}
    put(stream, good, f"good.{kind}")
    put(stream, start + third_line.encode() + b"\n", f"bad.{kind}")

    for code in (Exit.PARTLY_DONE, Exit.FAILED):
        outcome = stream.run(options, expect=code)
        assert re.search(rf"bad\.{kind}.*Line 3\b.* \w+", outcome.stderr), outcome.stderr
        assert PRIVATE not in outcome.stdout + outcome.stderr
        assert stream.ids() == [1]
        assert stream.source.keys() == {f"bad.{kind}"}

    put(stream, start, f"bad.{kind}")
    stream.run(options)
    assert stream.ids() == [1, 2]


def test_large_file_that_goes_bad_late_leaves_no_row(stream, table):
    rows = 600_000
    stream.land(1)
    lines = "".join(f"{n},{canary.HIGH} {n:040}\n" for n in range(10, rows + 10))
    put(stream, f"id,note\n{lines}{PRIVATE}\n", "large.csv")
    stream.land(2)

    message = stream.run(expect=Exit.PARTLY_DONE).stderr
    assert re.search(rf"large\.csv.*Line {rows + 2}\b", message), message
    assert PRIVATE not in message
    assert stream.ids() == [1, 2]
    assert storage.data_files(table) == delta_log.live_files(table)


def test_corrupt_file_is_skipped_whole_and_kept_until_it_changes(stream):
    options = stream.move | AT_ONCE | {"ignoreCorruptFiles": "true"}
    stream.land(1)
    put(stream, csv_of(2) + b"3,a,b\n")
    assert "saved.csv" in stream.run(options).stderr
    stream.run(options)
    assert stream.ids() == [1]
    assert stream.source.keys() == {"saved.csv"}
    assert stream.state()["saved.csv"]["ingestion_state"] == "SKIPPED_CORRUPTED"

    put(stream, csv_of(2, 3))
    stream.run(options)
    assert stream.ids() == [1, 2, 3]
