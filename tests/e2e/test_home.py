"""The home: names, enrolment and the switch, for one process or several."""

import shutil
import sqlite3
from contextlib import ExitStack, closing

import pytest

from harness import delta_log, storage
from harness.processes import finish, started
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref
from harness.tables import events

POLICY = "DELETE ROWS 30 DAYS AFTER created_at"
SWEPT, UNTOUCHED = [0], [0, 1]


@pytest.fixture
def make(tmp_path, deltalake):
    """Makes a table with one fresh row and one old row."""

    def make(name):
        deltalake.create(tmp_path / name, events([1, 40]))
        return tmp_path / name

    return make


def names(lakesweep, schema="default"):
    return [row["tableName"] for row in lakesweep.sql(f"SHOW TABLES IN {schema}").rows]


def test_one_name_means_another_table_in_each_schema(lakesweep, make, deltalake):
    first, second, third = make("first"), make("second"), make("third")
    lakesweep.sql(f"""
        CREATE CATALOG prod; CREATE SCHEMA prod.web; CREATE SCHEMA IF NOT EXISTS PROD.Web;
        CREATE TABLE t LOCATION '{first}';
        CREATE TABLE prod.web.t LOCATION '{second}';
        USE CATALOG prod; CREATE SCHEMA app; USE SCHEMA app;
        CREATE TABLE t LOCATION '{third}'""")

    lakesweep.sql("DELETE FROM t WHERE id = 0; DELETE FROM Prod.App.T WHERE id = 1")

    assert [deltalake.ids(table) for table in (first, second, third)] == [[1], [0, 1], [0]]
    assert names(lakesweep, "prod.web") == ["t"]


@pytest.mark.parametrize(
    ("statement", "error_class"),
    [
        ("CREATE CATALOG main", "CATALOG_ALREADY_EXISTS"),
        ("CREATE SCHEMA Default", "SCHEMA_ALREADY_EXISTS"),
        ("CREATE SCHEMA absent.web", "CATALOG_NOT_FOUND"),
        ("CREATE TABLE absent.t (id INT)", "SCHEMA_NOT_FOUND"),
        ("CREATE TABLE a.b.c.d (id INT)", "INVALID_NAME"),
        ("CREATE TABLE `../t` (id INT)", "INVALID_NAME"),
        ("SHOW TABLES IN absent", "SCHEMA_NOT_FOUND"),
        ("USE CATALOG absent", "CATALOG_NOT_FOUND"),
        ("ALTER SCHEMA absent DISABLE PREDICTIVE OPTIMIZATION", "SCHEMA_NOT_FOUND"),
    ],
)
def test_bad_name(lakesweep, tmp_path, statement, error_class):
    assert lakesweep.sql(statement, expect=ANY_FAILURE).error_class == error_class
    assert not list(tmp_path.rglob("_delta_log"))


def test_run_visits_the_enrolled_tables_only(lakesweep, make, tmp_path, deltalake):
    by_path, by_name, adopted, dropped, foreign = map(make, "abcde")
    for table in (adopted, foreign):
        Lakesweep(tmp_path / "other-home").set_policy(table)
    lakesweep.sql(f"""
        ALTER TABLE {ref(by_path)} {POLICY};
        CREATE TABLE b LOCATION '{by_name}'; ALTER TABLE b {POLICY};
        CREATE TABLE c LOCATION '{adopted}';
        CREATE TABLE d LOCATION '{dropped}' {POLICY}; DROP TABLE d""")

    lakesweep.run()

    assert [deltalake.ids(table) for table in (by_path, by_name, adopted)] == [SWEPT] * 3
    assert [deltalake.ids(table) for table in (dropped, foreign)] == [UNTOUCHED] * 2


def test_table_known_by_several_names_is_visited_once(lakesweep, make, tmp_path):
    table, link = make("t"), tmp_path / "link"
    link.symlink_to(table)
    lakesweep.sql(f"""CREATE TABLE a LOCATION '{table}' {POLICY};
        CREATE TABLE b LOCATION 'file://{table}/'; CREATE TABLE c LOCATION '{link}';
        DROP TABLE a""")

    assert lakesweep.run().step("DELETE")["rows"] == 1


@pytest.mark.parametrize(
    ("catalog", "schema", "own", "expected"),
    [
        ("INHERIT", "INHERIT", "INHERIT", SWEPT),
        ("DISABLE", "INHERIT", "INHERIT", UNTOUCHED),
        ("DISABLE", "ENABLE", "INHERIT", SWEPT),
        ("ENABLE", "DISABLE", "INHERIT", UNTOUCHED),
        ("DISABLE", "DISABLE", "ENABLE", SWEPT),
        ("ENABLE", "ENABLE", "DISABLE", UNTOUCHED),
    ],
)
def test_nearest_switch_decides(lakesweep, make, deltalake, catalog, schema, own, expected):
    table, bystander = make("t"), make("bystander")
    lakesweep.sql(f"""
        CREATE CATALOG c; CREATE SCHEMA c.s; CREATE TABLE c.s.t LOCATION '{table}' {POLICY};
        CREATE SCHEMA s; CREATE TABLE s.t LOCATION '{bystander}' {POLICY}""")
    # Each starts disabled, so that INHERIT has something to undo.
    for values in (["DISABLE"] * 3, [catalog, schema, own]):
        targets = zip(["CATALOG c", "SCHEMA c.s", "TABLE c.s.t"], values, strict=True)
        lakesweep.sql(
            ";".join(f"ALTER {each} {value} PREDICTIVE OPTIMIZATION" for each, value in targets)
        )

    lakesweep.run()

    assert (deltalake.ids(table), deltalake.ids(bystander)) == (expected, SWEPT)


def test_tables_own_switch_holds_from_an_empty_home(lakesweep, make, tmp_path):
    table = make("t")
    lakesweep.set_policy(table)
    lakesweep.sql(f"ALTER TABLE {ref(table)} DISABLE PREDICTIVE OPTIMIZATION")
    before = storage.fingerprint(table)

    [row] = Lakesweep(tmp_path / "empty").run(table).rows

    assert row["status"] == "skipped"
    assert storage.fingerprint(table) == before


@pytest.mark.parametrize("damage", ["folder", "log", "data"])
def test_broken_table_does_not_stop_the_others(lakesweep, make, deltalake, damage):
    first, broken, last = map(make, "abc")
    for table in (first, broken, last):
        lakesweep.set_policy(table)
    if damage == "folder":
        shutil.rmtree(broken)
    else:
        [file] = [delta_log.commits(broken)[-1].file] if damage == "log" else broken.glob("part*")
        file.write_text("{ damaged")

    outcome = lakesweep.run(expect=Exit.PARTLY_DONE)

    assert [row["table"] for row in outcome.rows if row["status"] == "failed"] == [str(broken)]
    assert str(broken) in outcome.stderr
    assert (deltalake.ids(first), deltalake.ids(last)) == (SWEPT, SWEPT)


def run_at_once(lakesweep, scripts, expect):
    with ExitStack() as stack:
        processes = [stack.enter_context(started(lakesweep, "sql", each)) for each in scripts]
        return [finish(process, expect) for process in processes]


def test_several_processes_fill_a_new_home(lakesweep, make, deltalake):
    tables = [make(f"t{number}") for number in range(8)]
    scripts = [
        f"CREATE SCHEMA IF NOT EXISTS s; CREATE TABLE s.{table.name} LOCATION '{table}' {POLICY}"
        for table in tables
    ]

    run_at_once(lakesweep, scripts, {Exit.DONE})
    lakesweep.run()

    assert names(lakesweep, "s") == [table.name for table in tables]
    assert [deltalake.ids(table) for table in tables] == [SWEPT] * len(tables)


def test_one_of_several_processes_gets_a_contested_name(lakesweep, make):
    tables = [make(f"t{number}") for number in range(6)]
    scripts = [f"CREATE TABLE t LOCATION '{table}'" for table in tables]

    codes = run_at_once(lakesweep, scripts, {Exit.DONE, Exit.FAILED})

    assert codes.count(Exit.DONE) == 1
    [row] = lakesweep.sql("SHOW TABLES").rows
    assert row["location"] == str(tables[codes.index(Exit.DONE)])


def test_home_from_a_later_version_is_refused_and_left_alone(lakesweep, make, deltalake):
    table = make("t")
    lakesweep.set_policy(table)
    with closing(sqlite3.connect(lakesweep.home / "home.db")) as database:
        database.execute("PRAGMA user_version = 999")
    before = storage.fingerprint(lakesweep.home)

    for arguments in (["run"], ["run", table], ["sql", "CREATE SCHEMA s"]):
        refusal = lakesweep(*arguments, expect=Exit.REFUSED)
        assert refusal.error_class == "UNSUPPORTED_FORMAT_VERSION"

    assert storage.fingerprint(lakesweep.home) == before
    assert deltalake.ids(table) == UNTOUCHED


def test_damaged_home_is_reported_and_not_replaced(lakesweep):
    lakesweep.home.mkdir()
    database = lakesweep.home / "home.db"
    database.write_text("not a database" * 100)

    assert lakesweep.run(expect=Exit.FAILED).error_class == "HOME_DATABASE_ERROR"
    assert database.read_text() == "not a database" * 100
