"""A request file as people save it gives the clean file's result, or stops before any delete."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import storage
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import NO_RETENTION

DATA = pa.table(
    {
        "id": range(5),
        "user_id": pa.array([7, 8, 9, 7, None], pa.int32()),
        "email": ["a@x.org", "b@x.org", "Zoë@x.org", "", None],
    }
)
MATCH = ["--id", "request", "--match", "user_id", "--match", "email"]
CLEAN = "request,user_id,email\nr1,7,a@x.org\nr2,,Zoë@x.org\nr3,5000000000,\n"
JSON = (
    '{"request": "r1", "user_id": 7, "email": "a@x.org"}\n\n'
    '{"Request": "r2", "user_id": null, "email": "Zo\\u00eb@x.org"}\n'
    '{"request": "r3", "user_id": "5000000000", "email": ""}'
)


@pytest.fixture
def erase(lakesweep, deltalake, table):
    deltalake.create(table, DATA, NO_RETENTION)
    return lambda file, *more, **options: lakesweep(
        "--json", "erase", file, table, *(more or MATCH), **options
    )


def counts(outcome):
    return [(row["id"], row["status"], row["rows"], row["held_rows"]) for row in outcome.rows]


RESULT = [("r1", "done", 2, 0), ("r2", "done", 1, 0), ("r3", "no rows", 0, 0)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN.encode()),
        ("excel.csv", CLEAN.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig")),
        ("tabs.txt", CLEAN.replace(",", "\t").encode()),
        (
            "titled.CSV",
            ("Erasures, week 7\n\n" + CLEAN.replace("user_id", "User_ID") + ",,\n").encode(),
        ),
        ("spaced.csv", CLEAN.replace(",", ", ").encode()),
        ("pasted.csv", CLEAN.replace(".org", ".org\u00a0\u200b").encode()),
        ("pandas.csv", CLEAN.replace(",7,", ",7.0,").encode()),
        ("two_lines.csv", CLEAN.replace("7,a@", "7,\nr1,,a@").encode()),
        ("lines.jsonl", JSON.encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_text_files(erase, deltalake, table, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert counts(erase(tmp_path / name)) == RESULT
    assert deltalake.ids(table) == [1, 4]


def test_another_encoding_must_be_named(erase, tmp_path):
    (file := tmp_path / "requests.csv").write_bytes(CLEAN.encode("cp1252"))
    assert "set the option encoding" in erase(file, expect=Exit.FAILED).stderr
    assert counts(erase(file, *MATCH, "--option", "encoding=windows-1252")) == RESULT


def test_parquet_from_pandas(erase, deltalake, table, tmp_path):
    columns = {"user_id": [7.0, float("nan"), 5e9], "email": ["a@x.org", "Zoë@x.org", None]}
    pq.write_table(pa.table({"request": ["r1", "r2", "r3"]} | columns), tmp_path / "r.parquet")
    assert counts(erase(tmp_path / "r.parquet")) == RESULT
    assert deltalake.ids(table) == [1, 4]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("r4,8.4,", "Line 5: its user_id is not exactly"),
        ("r4,8.00001E+11,", "Line 5: its user_id is not exactly"),
        ("r4,88888888888888888888,", "Line 5: its user_id is not exactly"),
        ("r4,8.000,", "Line 5: its user_id is not exactly"),
        ('r4,8, "b@x.org"', "Line 5: its email keeps its quotes"),
        ("r4,eighty8,", "Line 5: its user_id is not exactly"),
        (",8,", "Line 5: it has no request"),
        ("r4,8", "Line 5 has 2 values"),
        (f"{'/' * 61},8,", "Line 5: its id is too long"),
    ],
)
def test_a_bad_line_stops_everything(erase, requests, table, line, cause):
    before = storage.fingerprint(table)
    failed = erase(requests(CLEAN + line), expect=ANY_FAILURE)
    assert cause in failed.stderr
    assert line.split(",")[1] == "8" or line.split(",")[1] not in failed.stderr
    assert storage.fingerprint(table) == before


@pytest.mark.parametrize(
    ("match", "cause"),
    [
        ("phone=email", "has no field phone"),
        ("email=mail", "No table has a column to compare the field email with"),
        ("email=", "A match needs columns"),
        ("email='a@x.org'", "A match needs columns"),
    ],
)
def test_a_wrong_match_stops_everything(erase, requests, table, match, cause):
    before = storage.fingerprint(table)
    failed = erase(requests(CLEAN), "--match", "user_id", "--match", match, expect=ANY_FAILURE)
    assert cause in failed.stderr
    assert storage.fingerprint(table) == before


def test_dry_run_holds_and_history(lakesweep, erase, requests, deltalake, table):
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE id IN (2, 3)")
    before, file = storage.fingerprint(table), requests(CLEAN)
    planned = erase(file, *MATCH, "--dry-run")
    assert storage.fingerprint(table) == before

    done = erase(file)
    lakesweep("verify", table, "--requests", file, *MATCH)

    assert counts(done) == [("r1", "done", 1, 1), ("r2", "held", 0, 1), RESULT[2]]
    assert [each[2:] for each in counts(planned)] == [each[2:] for each in counts(done)]
    assert deltalake.ids(table) == [1, 2, 3, 4]
    history = lakesweep.sql(
        "SELECT operation_type AS type, operation_metrics['number_of_erasure_requests'] AS n "
        "FROM system.storage.predictive_optimization_operations_history ORDER BY start_time"
    )
    assert history.rows == [
        {"type": each, "n": "3"} for each in ("ERASE", "PURGE", "VERIFY_REQUESTS")
    ]


def test_a_table_that_cannot_be_served_does_not_stop_the_others(
    lakesweep, erase, requests, deltalake, table, tmp_path
):
    deltalake.create(tmp_path / "lists", pa.table({"id": [0], "email": [["a@x.org"]]}))
    others = [tmp_path / "lists", tmp_path / "missing"]

    done = erase(requests(CLEAN), *others, *MATCH, expect=Exit.PARTLY_DONE)

    assert [row["table"] for row in done.rows if row["status"] == "failed"] == list(
        map(str, others)
    )
    assert deltalake.ids(table) == [1, 4]
    check = ["verify", table, others[0], "--requests", requests(CLEAN), *MATCH]
    assert {row["verdict"] for row in lakesweep("--json", *check, expect=Exit.FAILED).rows} == {
        "unknown"
    }


def test_retention_file_gives_tables_columns_and_holds(lakesweep, requests, deltalake, tmp_path):
    tables = {"web": "user_id", "shop": "customer"}
    for name, column in tables.items():
        deltalake.create(tmp_path / "lake" / name, pa.table({"id": [0, 1, 2], column: [7, 8, 9]}))
    retention = requests(
        "version: 1",
        "sources: [lake]",
        "tables: [{match: web, rules: {}}]",
        "subjects: {user: [user_id, customer], phone: [phone]}",
        "holds: {case_7: {subject: {user: [8]}}}",
        name="retention.yaml",
    )
    file = requests("user", 7, 8)

    lakesweep("erase", file, "--retention", retention)

    assert [deltalake.ids(tmp_path / "lake" / name) for name in tables] == [[1, 2]] * 2
    verdicts = lakesweep("--json", "verify", "--requests", file, "--retention", retention).rows
    assert [(row["id"], row["verdict"]) for row in verdicts] == [("1", "pending"), ("2", "held")]
