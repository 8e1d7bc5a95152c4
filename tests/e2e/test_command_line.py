"""Help, exit codes, the ways to give statements, and the demo table."""

from datetime import timedelta

import pytest

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import ago, events


@pytest.fixture
def table(table, deltalake):
    deltalake.create(table, events([60, 1]))
    return table


def script(table):
    return (
        "-- a comment; with a semicolon\r\n"
        f"alter table DELTA.`{table}` /* another; */ delete rows 30 days after CREATED_AT;\r\n"
        f"ALTER TABLE '{table}' SET TBLPROPERTIES (\"team\" = 'a;b');\r\n"
    )


def test_help_names_the_commands(lakesweep):
    words = lakesweep("--help").stdout.split()

    assert {"sql", "run", "demo"} <= set(words)


@pytest.mark.parametrize("command", ["sql", "run", "demo"])
def test_help_of_a_command_has_an_example_and_exit_codes(lakesweep, command):
    text = lakesweep(command, "--help").stdout.lower()

    assert "example" in text
    assert "exit code" in text


@pytest.mark.parametrize(
    "arguments",
    [["sweep"], ["run", "--no-such-option"], ["demo"], ["sql", "VACUUM"], ["sql", "EXPIRE t"]],
    ids=" ".join,
)
def test_bad_usage_exits_2(lakesweep, arguments):
    outcome = lakesweep(*arguments, expect=Exit.USAGE)

    assert outcome.stderr
    assert outcome.stdout == ""


def test_folder_that_is_not_a_table_is_named_and_left_alone(lakesweep, tmp_path):
    folder = tmp_path / "photos"
    photo = storage.plant(folder / "old.jpg", timedelta(days=400))

    for outcome in (
        lakesweep.run(folder, expect=Exit.FAILED),
        lakesweep.sql(f"VACUUM {ref(folder)}", expect=Exit.FAILED),
    ):
        assert outcome.error_class
        assert str(folder) in outcome.stderr
    assert list(folder.iterdir()) == [photo]


@pytest.mark.parametrize("source", ["argument", "file", "stdin"])
def test_statements_come_from(lakesweep, tmp_path, table, deltalake, source):
    file = tmp_path / "policy.sql"
    file.write_bytes(script(table).encode())

    match source:
        case "argument":
            lakesweep("sql", "--", script(table))
        case "file":
            lakesweep("sql", "-f", file)
        case "stdin":
            lakesweep("sql", stdin=script(table))

    assert deltalake.properties(table) == {
        "autottl.expireInDays": "30",
        "autottl.timestampColumn": "created_at",
        "team": "a;b",
    }


def test_script_stops_at_the_first_error(lakesweep, table, deltalake):
    alter = f"ALTER TABLE {ref(table)}"

    lakesweep.sql(
        f"{alter} SET TBLPROPERTIES ('first' = '1');"
        f"{alter} DELETE ROWS 30 DAYS AFTER no_such_column;"
        f"{alter} SET TBLPROPERTIES ('third' = '3')",
        expect=Exit.FAILED,
    )

    assert deltalake.properties(table) == {"first": "1"}


def test_options_work_after_the_command(lakesweep, table):
    lakesweep.set_policy(table)

    assert lakesweep("run", table, "--dry-run", "--json").step("DELETE")["rows"] == 1


def test_results_are_a_plain_table_without_json(lakesweep, table):
    lakesweep.set_policy(table)

    outcome = lakesweep("sql", f"SHOW TBLPROPERTIES {ref(table)}")

    [line] = [line for line in outcome.stdout.splitlines() if "autottl.timestampColumn" in line]
    assert "created_at" in line
    assert "{" not in line
    assert "\x1b" not in outcome.stdout + outcome.stderr


@pytest.mark.parametrize("spelling", ["events", "./events/", "file://{table}"])
def test_table_is_a_path_or_a_uri(lakesweep, table, deltalake, spelling):
    lakesweep.set_policy(table)

    lakesweep.run(spelling.format(table=table), cwd=table.parent)

    assert deltalake.ids(table) == [1]


def test_demo_table_expires_in_one_pass(lakesweep, tmp_path, duckdb):
    demo = tmp_path / "demo"

    def count(where):
        return duckdb.query(demo, f"SELECT count(*) FROM t WHERE {where}")[0][0].as_py()

    def newer_than(days):
        return f"created_at >= TIMESTAMPTZ '{ago(days).isoformat()}'"

    lakesweep("demo", demo)
    assert count(f"NOT {newer_than(91)} OR {newer_than(0)}") == 0
    assert count(f"NOT {newer_than(80)}") > 0
    due, safe = f"NOT {newer_than(30)}", newer_than(29.9)
    safe_rows = count(safe)

    lakesweep.expire(demo)

    assert count(due) == 0
    assert count(safe) == safe_rows > 0
    assert storage.data_files(demo) == delta_log.live_files(demo)


def test_demo_does_not_overwrite_a_table(lakesweep, table):
    before = storage.fingerprint(table)

    outcome = lakesweep("demo", table, expect=ANY_FAILURE)

    assert str(table) in outcome.stderr
    assert storage.fingerprint(table) == before
