"""Inputs and mishaps that could lose a row, or misread one, without a word."""

import shutil

import pytest

from harness import delta_log
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import events
from ingestion.landing import AT_ONCE, RESCUED, TYPED, csv_of, json_of


@pytest.mark.parametrize(
    ("content", "options", "notes"),
    [
        (b'id,note\r1,"two\nlines"\r2,b\r', {}, ["two\nlines", "b"]),
        (b"id,note\n1,a\n\xef\xbb\xbfID, note\n2,b\n", {}, ["a", "b"]),
        (b'id,note\n1,C:\\new\n2,"C:\\t \\"x\\""\n', {"escape": "\\"}, ["C:\\new", 'C:\\t "x"']),
        (b'"id","note"\n"1","a"\n\xef\xbb\xbf"id","note"\n"2","b"\n', {}, ["a", "b"]),
    ],
    ids=["CR with a quoted LF", "joined files", "backslashes", "joined quoted files"],
)
def test_csv_keeps_every_row_as_written(stream, content, options, notes):
    stream.source.put("a.csv", content)
    stream.run(options)
    assert [row["note"] for row in stream.rows()] == notes


@pytest.mark.parametrize(
    ("content", "advice"),
    [(b"2,note\n3,b\n", "header"), (b"id\n5\n6\nid,note\n7,x\n", "skipRows")],
    ids=["a record with a column's name", "records above a second header"],
)
def test_records_are_not_taken_for_a_header_or_title(stream, content, advice):
    stream.land(1)
    stream.run()
    stream.source.put("b.csv", content)

    assert advice in stream.run(expect=Exit.FAILED).stderr
    assert stream.rows() == [{"id": "1", "note": "note 1"}]


def test_point_beside_a_decimal_comma_is_refused(stream):
    stream.source.put("a.csv", b"id;amount\n1;12,50\n2;1.234\n")
    assert "decimalSeparator" in stream.run(TYPED, expect=Exit.FAILED).stderr
    assert stream.ids() == []


def test_skipped_file_is_tried_again_with_other_options(stream):
    options = {"schemaHints": "day DATE", "ignoreCorruptFiles": "true"}
    stream.source.put("a.csv", b"id,day\n1,1/2/2030\n")
    stream.run(options)
    assert stream.ids() == []

    stream.run(options | {"dateFormat": "d/M/yyyy"})
    assert stream.ids() == [1]


def test_one_odd_file_among_many_tiny_ones_affects_only_itself(stream):
    for number in range(400):
        stream.source.put(f"{number}.json", json_of({"id": number}))
    stream.source.put("100.json", b'{"id": 100}\n{"id": }\n')
    stream.source.put("300.json", json_of({"id": 300}, {"id": "x"}))

    failure = stream.run({"schema": "id BIGINT"}, expect=Exit.PARTLY_DONE).stderr

    assert "100.json: Line 2" in failure
    data = stream.data()
    assert sorted(data["id"].drop_null().to_pylist()) == [n for n in range(400) if n != 100]
    [rescued] = filter(None, data[RESCUED].to_pylist())
    assert "300.json" in rescued


def test_table_put_back_from_a_backup_cleans_nothing(stream, tmp_path):
    stream.land(1)
    stream.run()
    shutil.copytree(str(stream.table), tmp_path / "backup")
    stream.land(2)
    stream.run()
    shutil.rmtree(str(stream.table))
    shutil.copytree(tmp_path / "backup", str(stream.table))

    outcome = stream.run(stream.move | AT_ONCE, expect=Exit.REFUSED)

    assert outcome.error_class == "CHECKPOINT_AHEAD_OF_TABLE"
    assert stream.source.keys() == {"1.csv", "2.csv"}


def test_dropped_streaming_table_holds_back_no_file(stream):
    stream.land(1)
    stream.lakesweep.sql(
        f"CREATE STREAMING TABLE s AS SELECT * FROM STREAM read_files('{stream.source}');"
        "DROP TABLE s"
    )
    stream.land(2)
    stream.run(stream.move | AT_ONCE)
    assert stream.source.keys() == set()


@pytest.mark.parametrize("query", ["count(*) AS n FROM {}", "* FROM {} LIMIT '1'"])
def test_refused_definition_leaves_the_old_one(lakesweep, deltalake, table, tmp_path, query):
    deltalake.create(table, events([1, 2]))
    target, source = tmp_path / "target", f"STREAM({ref(table)})"
    define = f"CREATE OR REFRESH STREAMING TABLE {ref(target)}"
    lakesweep.sql(f"{define} DELETE ROWS 9 DAYS AFTER created_at AS SELECT * FROM {source}")
    version = delta_log.version(target)

    lakesweep.sql(f"{define} AS SELECT {query.format(source)}", expect=ANY_FAILURE)

    assert delta_log.version(target) == version


def test_time_that_feeds_a_policy_is_never_rescued(stream):
    stream.source.put("a.csv", b"id,at\n1,yesterday\n")
    stream.lakesweep.sql(
        f"""CREATE STREAMING TABLE {ref(stream.table)} DELETE ROWS 9 DAYS AFTER created AS
        SELECT id, `at` AS created, _rescued_data
        FROM STREAM read_files('{stream.source}', schemaHints => 'at TIMESTAMP')""",
        expect=Exit.FAILED,
    )
    assert stream.ids() == []


def test_open_quote_after_another_line_break_merges_no_rows(stream):
    stream.source.put("a.csv", b'email\na\r"b\nc\nd\n')
    assert "quote" in stream.run(expect=ANY_FAILURE).stderr


def test_points_far_from_a_decimal_comma_are_ambiguous_too(stream):
    stream.source.put(
        "a.csv", b"id;price\n" + b"1;1.234\n" * 300_000 + b"2;7\n" * 600_000 + b"3;12,50\n"
    )
    outcome = stream.run({"schema": "id BIGINT, price DOUBLE"}, expect=ANY_FAILURE)
    assert "decimalSeparator" in outcome.stderr


def test_tiny_files_of_many_shapes_keep_their_own_values(stream):
    expected = []
    # Enough for them to be loaded together.
    for n in range(400):
        row = [{"id": n, "a": f"a{n}"}, {"b": n / 2, "ID": n}, {"a": None, "id": n}][n % 3]
        if n == 200:
            row["late"] = "x"
        content = json_of(row)
        stream.source.put(f"{n:03}.json", b"[" + content + b"]" if n % 2 else content)
        expected.append({"id": n} | {key: row.get(key) for key in ("a", "b", "late")})

    stream.run({"schema": "id BIGINT, a STRING, b DOUBLE", "schemaEvolutionMode": "addNewColumns"})

    assert stream.rows() == expected


def test_file_too_large_to_hold_in_memory_loads_whole_or_not_at_all(stream):
    options = stream.move | AT_ONCE | {"schema": "id BIGINT, note STRING"}
    good = b"id,note\n" + b"".join(b"%d,%0200d\n" % (n, n) for n in range(1, 260_000))
    stream.source.put("small.csv", csv_of(0))
    stream.source.put("large.csv", good + b"1,2,3\n")
    stream.run(options, expect=Exit.PARTLY_DONE)
    assert (stream.ids(), stream.source.keys()) == ([0], {"large.csv"})

    stream.source.put("large.csv", good)
    stream.run(options)
    assert stream.ids() == list(range(260_000))
