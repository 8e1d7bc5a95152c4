"""Ingestion says when it makes text of numbers, and what it has set aside."""

import json

import pytest

from harness.runner import Exit
from ingestion.landing import TYPED, csv_of, json_of

ROWS = "".join(f"{number},{number}.50,2030-01-{number + 1:02},0{number}\n" for number in range(9))


@pytest.mark.parametrize(
    ("last", "column", "value"),
    [
        ("Total,45.00,,", "id", "Total"),
        ('9,"1,234.50",2030-02-01,09', "amount", "1,234.50"),
        ("9,1.00,soon,09", "day", "soon"),
    ],
)
def test_column_that_is_nearly_all_numbers_or_times(stream, last, column, value):
    stream.source.put("a.csv", f"id,amount,day,postcode\n{ROWS}{last}\n".encode())

    [warning] = stream.run(TYPED).stderr.splitlines()

    assert stream.data().schema.field(column).type == "string_view"
    assert f"column {column} became text" in warning
    assert f"Line 11 of {stream.source}/a.csv" in warning
    assert value not in warning


def test_odd_value_in_another_file_or_a_new_column(stream):
    stream.source.put("a.json", json_of(*({"id": n, "size": n} for n in range(9))))
    stream.source.put("b.json", json_of({"id": 9, "size": "large"}))
    assert "b.json" in stream.run(TYPED).stderr

    stream.source.put("c.json", json_of(*({"id": n, "age": n or "?"} for n in range(9))))
    assert "column age became text" in stream.run(TYPED).stderr


@pytest.mark.parametrize("options", [{}, TYPED | {"schemaHints": "id STRING"}])
def test_text_that_was_asked_for_draws_no_warning(stream, options):
    stream.source.put("a.csv", csv_of(*range(9), "x"))

    assert not stream.run(options).stderr


def test_bad_file_is_set_aside_until_it_is_mended(stream):
    aside = stream.bucket / "bad"
    options = {"badRecordsPath": aside}
    stream.land(1)
    stream.source.put("2.csv", b'id,note\n2,"secret\n')

    skipped = [stream.run(options).rows[0]["files_skipped"] for _ in range(2)]

    assert skipped == [1, 0]
    [(key, record)] = aside.contents().items()
    assert "/bad_files/" in key
    assert json.loads(record)["path"].endswith("/landing/2.csv")
    assert b"MALFORMED_FILE" in record
    assert b"secret" not in record
    stream.land(2)
    stream.run(options)
    assert stream.ids() == [1, 2]


def test_records_of_bad_files_are_never_loaded_or_vacuumed(stream):
    stream.land(1)
    for folder in (stream.source, stream.table):
        refused = stream.run({"badRecordsPath": folder / "bad"}, expect=Exit.REFUSED)
        assert refused.error_class == "INVALID_STREAM_LAYOUT"
