"""The pages, /metrics, system.lakesweep.tables and `status` tell one truth about a table."""

import re
import shlex
import shutil
from datetime import UTC, datetime

import pytest

from harness import iceberg, storage
from harness.clock import ANY_SKEW, ShiftedLakesweep
from harness.runner import Exit, Lakesweep, ref
from harness.service import eventually, serving, webhook
from harness.tables import NO_RETENTION, events

NAME = "main.default.t"
PAGE = f"/table?name={NAME}"
POLICY = "30 days after created_at"


@pytest.fixture
def state(lakesweep):
    """Gives the one row of system.lakesweep.tables."""

    def read():
        [row] = lakesweep.sql("SELECT * FROM system.lakesweep.tables").rows
        return row

    return read


@pytest.fixture
def checked(state):
    """Waits for a check that is up to date and began after `since`, and gives the row."""

    def wait(since=None):
        def row_if_fresh():
            row = state()
            time = row["checked_at"] and datetime.fromisoformat(row["checked_at"])
            return time and not row["out_of_date"] and (since is None or time > since) and row

        return eventually(row_if_fresh)

    return wait


def now():
    return datetime.now(UTC)


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        (["run"], "all expired and deleted rows are gone"),
        (["sql", "DELETE FROM t WHERE id = 1"], "removed from the table, but not vacuumed"),
        (["sql", "ALTER TABLE t SET HOLD audit WHERE note = 'private'"], "audit hold note = ?"),
    ],
    ids=["run", "delete", "hold"],
)
def test_own_change_brings_a_new_check(lakesweep, register, checked, command, shown):
    register("t", policy="DELETE ROWS 300 DAYS AFTER created_at")
    with serving(lakesweep) as service:
        service.await_passes(1)
        before = now()
        lakesweep(*command)
        checked(since=before)
        assert shown.lower() in service.text_of(PAGE).lower()
    assert b"private" not in (lakesweep.home / "home.db").read_bytes()


def test_other_writers_change_puts_the_verdict_out_of_date(lakesweep, register, deltalake, state):
    table = register("t", policy="DELETE ROWS 300 DAYS AFTER created_at")
    with serving(lakesweep) as service:
        service.await_passes(1)
        assert "clean: 1" in service.text_of("/")

        deltalake.append(table, events([400], first_id=2))

        assert "out of date was clean" in service.text_of(PAGE)
        assert "clean: 1" not in service.text_of("/")
        assert service.metrics()["verdict_out_of_date", NAME] == 1
    row, metadata = state(), deltalake.open(table).metadata()
    assert (row["out_of_date"], row["table_id"]) == (True, metadata.id)
    assert row["checked_version"] == deltalake.open(table).version() - 1
    assert lakesweep("--json", "status").rows[0]["out_of_date"]


def test_checks_keep_their_schedule_while_cron_takes_the_passes(lakesweep, register, checked):
    register("t")
    lakesweep.run()
    with serving(lakesweep) as service:
        checked()
        for _ in range(2):
            before = now()
            lakesweep.run()
            checked(since=before)
        assert "the verdict is" not in service.log.read_text()


@pytest.mark.parametrize(
    ("change", "cause", "next_step", "has_pass"),
    [
        (
            "ALTER TABLE t DISABLE PREDICTIVE OPTIMIZATION",
            "disabled on the table",
            f"ALTER TABLE {NAME} ENABLE",
            False,
        ),
        (
            "ALTER SCHEMA default DISABLE PREDICTIVE OPTIMIZATION",
            "disabled on its schema",
            "ALTER SCHEMA main.default ENABLE",
            False,
        ),
        (
            "ALTER TABLE t SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '50 days')",
            "deadline cannot be kept",
            "set a later deadline",
            True,
        ),
        ("ALTER TABLE t SET HOLD audit", "covers the whole table", "DROP HOLD audit", True),
    ],
    ids=["table", "schema", "deadline", "hold"],
)
def test_table_that_will_not_expire_is_flagged_everywhere(
    lakesweep, register, checked, change, cause, next_step, has_pass
):
    register("t", policy="DELETE ROWS WITHIN 300 DAYS AFTER created_at")
    with webhook() as (url, calls), serving(lakesweep) as service:
        service.await_passes(1)
        assert service.metrics()["needs_attention", NAME] == 0

        lakesweep.sql(f"""{change}; CREATE ALERT a EVERY 1 SECOND WEBHOOK '{url}' AS
            SELECT attention FROM system.lakesweep.tables WHERE attention IS NOT NULL""")

        row, [status] = checked(), lakesweep("--json", "status").rows
        for told in (service.text_of("/"), service.text_of(PAGE), str(row), str(status)):
            assert cause in told
            assert next_step in told
        assert cause in eventually(lambda: calls)[0]["rows"][0]["attention"]
        assert service.metrics()["needs_attention", NAME] == 1
    assert (row["next_run"] is not None, status["next_run"] is not None) == (has_pass, has_pass)


@pytest.mark.parametrize("by", ["lakesweep", "deltalake"])
def test_table_in_anothers_folder_has_its_own_state(lakesweep, register, deltalake, state, by):
    table = register("t")
    with serving(lakesweep) as service:
        service.await_passes(1)
        assert "Rows deleted 1 " in service.text_of(PAGE)

        shutil.rmtree(table)
        deltalake.create(table, events([1]))
        if by == "lakesweep":
            lakesweep.sql(f"""DROP TABLE t; CREATE TABLE t LOCATION '{table}'
                DELETE ROWS 7 DAYS AFTER created_at""")
            service.await_passes(2)

        page = service.text_of(PAGE)
    assert POLICY not in page
    assert "Rows deleted 0 " in page
    if by == "lakesweep":
        assert state()["table_id"] == deltalake.open(table).metadata().id
        assert page.count(" DELETE ") == 1
    else:
        assert "not checked" in page
        assert "Next pass none" in page
        assert "Recent steps" not in page


def test_table_of_fresh_rows_is_clean_and_has_no_deadline(lakesweep, register, state):
    properties = NO_RETENTION | {"lakesweep.bufferDays": "0"}
    register("t", "DELETE ROWS 300 DAYS AFTER created_at", properties)
    with serving(lakesweep) as service:
        service.await_passes(1)
        assert "clean: 1" in service.text_of("/")
        assert service.metrics()["oldest_overdue_seconds", NAME] == 0
    assert (state()["verdict"], state()["deadline"]) == ("clean", None)


@pytest.mark.parametrize("is_named", [True, False])
def test_findings_and_totals_outlast_the_policy(lakesweep, deltalake, table, checked, is_named):
    deltalake.create(table, events([31, 1]))
    if is_named:
        lakesweep.sql(f"CREATE TABLE t LOCATION '{table}'")
    lakesweep.set_policy(table)
    with serving(lakesweep) as service:
        service.await_passes(1)
        lakesweep.sql(f"ALTER TABLE {ref(table)} DROP ROW DELETION")

        row = checked()
        page = service.text_of(PAGE if is_named else f"/table?name={table}")
        assert (row["verdict"], row["policy"], row["next_run"]) == ("pending", None, None)
        for told in ("Rows deleted 1 ", "removed files pending", "no pass will come"):
            assert told in page

        lakesweep.sql(f"DROP TABLE {ref(table)}")
        assert "No tables yet" in service.text_of("/")


def test_policy_from_another_home_is_shown_as_not_enrolled(
    lakesweep, register, deltalake, tmp_path, checked
):
    table = register("t", policy="")
    Lakesweep(tmp_path / "elsewhere").set_policy(table)
    with serving(lakesweep) as service:
        eventually(lambda: "not enrolled" in service.text_of("/"))
        assert (checked()["policy"], checked()["verdict"]) == (POLICY, "overdue")
        assert deltalake.ids(table) == [0, 1]

        lakesweep(*shlex.split(checked()["next_step"].rpartition(": lakesweep ")[2]))
        service.await_passes(1)
        assert "not enrolled" not in service.text_of("/")
    assert deltalake.ids(table) == [1]


def test_failure_shows_its_real_class_and_verdict(lakesweep, register):
    register("t", properties=NO_RETENTION | {"lakesweep.maxDeleteFraction": "0.1"})
    shutil.rmtree(register("gone"))
    refusal = lakesweep.run("t", "--dry-run", expect=Exit.REFUSED).error_class
    with serving(lakesweep) as service:
        service.await_passes(4)
        assert "failing: 2" in service.text_of("/")
        for name, error, verdict in [
            ("gone", "DELTA_MISSING_DELTA_TABLE", "unknown"),
            ("t", refusal, "overdue"),
        ]:
            steps = service.text_of(f"/table?name=main.default.{name}").partition("Recent steps")[2]
            assert error in steps
            assert verdict in steps
            assert "INTERNAL_ERROR" not in steps
            assert "SUCCESSFUL" not in steps


def test_cron_alone_keeps_the_state(lakesweep, register, state, tmp_path):
    table = register("t", properties=NO_RETENTION | ANY_SKEW)
    assert (state()["policy"], state()["verdict"]) == (POLICY, None)
    lakesweep.verify("t", expect=Exit.OVERDUE)
    assert (state()["verdict"], state()["out_of_date"]) == ("overdue", False)
    lakesweep.run()
    assert state()["out_of_date"]
    before = storage.fingerprint(table)
    receipt = lakesweep.verify("t")
    lakesweep.verify("t", "--where", "id = 1", expect=Exit.OVERDUE)
    row = state()
    assert (row["verdict"], row["out_of_date"]) == (receipt["verdict"], False)
    assert row["attention"] is None
    assert storage.fingerprint(table) == before

    later = ShiftedLakesweep(lakesweep.home, tmp_path)
    later.go_to(day=3)
    [status] = later("--json", "status").rows
    assert status["out_of_date"]
    assert "no pass since" in status["attention"]


def test_commit_to_another_branch_is_a_change(lake, tmp_path):
    table = lake.create(events([1]))
    lakesweep = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))
    lakesweep.sql(f"ALTER TABLE {table} DELETE ROWS 30 DAYS AFTER created_at")
    assert lakesweep.verify(table)["verdict"] == "clean"

    table.load().manage_snapshots().create_branch(table.head(), "side").commit()
    table.append(events([400], first_id=1), branch="side")

    assert lakesweep("--json", "status").rows[0]["out_of_date"]


def test_paused_passes_are_flagged_and_checks_go_on(lakesweep, deltalake, tmp_path, checked):
    deltalake.create(table := tmp_path / "lake/t", events([1, 1]))
    rule = "DELETE ROWS 30 DAYS AFTER created_at"
    text = f"version: 1\nsources: [lake]\ntables:\n  - {{match: t, rules: {{all: {rule}}}}}\n"
    (file := tmp_path / "retention.yaml").write_text(text)
    with serving(lakesweep, "--retention", file) as service:
        service.await_passes(1)
        file.write_text("{")
        eventually(lambda: "passes are paused" in service.text_of("/"))
        before = now()
        lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
        assert checked(since=before)["next_run"] is None

        file.write_text(text)
        eventually(lambda: "none needs attention" in service.text_of("/"))


def test_status_judges_by_the_interval_of_serve(lakesweep, register):
    register("t", "DELETE ROWS WITHIN 300 DAYS AFTER created_at", properties=None)
    with serving(lakesweep, "--conf", "lakesweep.passInterval=7 days") as service:
        service.await_passes(1)

    assert "too rare" in lakesweep("--json", "status").rows[0]["attention"]


def test_deadline_outlasts_an_unrelated_change(lakesweep, register, state):
    register("t", "DELETE ROWS 99 DAYS AFTER created_at", properties=None)
    lakesweep.verify("t")
    deadline = state()["deadline"]

    lakesweep.sql("INSERT INTO t VALUES (2, now(), 'eu', 'new')")

    assert deadline is not None
    assert (state()["deadline"], state()["out_of_date"]) == (deadline, True)


def test_next_steps_work_as_typed_and_end_the_flag(lakesweep, register, state):
    register("`2024`", properties=NO_RETENTION | {"lakesweep.maxDeleteFraction": "0.1"})
    lakesweep.run(expect=Exit.REFUSED)
    lakesweep.sql("""ALTER TABLE `2024` SET HOLD `17`;
        ALTER TABLE `2024` DISABLE PREDICTIVE OPTIMIZATION""")

    for statement in re.findall(r"(ALTER .*?)\.(?: |$)", state()["next_step"]):
        lakesweep.sql(statement)

    assert state()["attention"].startswith("failing")
    assert re.search("disabled|held", state()["attention"]) is None
    lakesweep.sql("ALTER TABLE `2024` DROP ROW DELETION")
    assert lakesweep("--json", "status").rows[0]["attention"] is None
