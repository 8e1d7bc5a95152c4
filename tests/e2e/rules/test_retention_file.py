"""`plan`, `apply` and `--retention`."""

import os
import pty
import subprocess

import pytest

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, ref
from harness.service import eventually, serving
from harness.tables import events

HEAD = "version: 1\nsources: [lake]\n"
TABLES = """tables:
  - match: web/*
    rules:
      old: DELETE ROWS 30 DAYS AFTER created_at
  - match: reference
    rules: {}
"""
SUBJECTS = "subjects: {person: [id]}\n"


@pytest.fixture
def folder(tmp_path, deltalake):
    for name in ("web/clicks", "web/eu/views", "reference"):
        deltalake.create(tmp_path / "lake" / name, events([50, 50, 1]))
    return tmp_path / "lake"


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "next.yaml").write_bytes(text.encode())
        return (tmp_path / "next.yaml").replace(tmp_path / "retention.yaml")

    return write


def statuses(outcome):
    return [row["status"] for row in outcome.rows]


def on_a_terminal(lakesweep, *arguments):
    reader, writer = pty.openpty()
    subprocess.run(lakesweep.command(*arguments), stdout=writer, env=lakesweep.env, check=True)
    os.close(writer)
    with os.fdopen(reader, "rb", buffering=0) as screen:
        return screen.read(4096).decode().splitlines()


@pytest.mark.parametrize(
    "save", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["LF", "BOM and CRLF"]
)
def test_plan_changes_nothing_and_apply_commits_once(lakesweep, folder, write, deltalake, save):
    more = "  - match: web/clicks\n    properties: {delta.deletedFileRetentionDuration: 3 days}\n"
    file = write(save(HEAD + TABLES + more + "holds: {h: {match: web/clicks, where: id = 0}}"))
    before = storage.fingerprint(folder)

    plan = lakesweep("--json", "plan", file, "--check", expect=Exit.DIFFERS)
    dry_run = lakesweep.run("--retention", file, "--dry-run")

    assert storage.fingerprint(folder) == before
    assert statuses(plan) == ["unchanged", "differs", "differs"]
    assert [row["rows_deleted"] for row in plan.rows] == [0, 1, 2]
    assert [row["rows"] for row in dry_run.rows if row["step"] == "DELETE"] == [0, 1, 2]
    assert statuses(lakesweep("--json", "apply", file)) == ["unchanged", "applied", "applied"]
    assert statuses(lakesweep("--json", "apply", file)) == ["unchanged"] * 3
    assert delta_log.version(folder / "web/clicks") == 1
    assert deltalake.properties(folder / "web/clicks") == {
        "delta.deletedFileRetentionDuration": "interval 3 days",
        "lakesweep.hold.h": "id = 0",
        "lakesweep.rule.old": "DELETE ROWS 30 DAYS AFTER created_at",
    }
    lakesweep("plan", file, "--check")


def test_uncovered_table_is_listed_and_left_alone(lakesweep, folder, write, deltalake):
    deltalake.create(folder / "new", events([50]))
    lakesweep.set_policy(folder / "new")
    file = write(HEAD + TABLES)
    before = storage.fingerprint(folder / "new")

    assert f"{folder}/new" in lakesweep.run("--retention", file).stderr

    assert storage.fingerprint(folder / "new") == before
    assert statuses(lakesweep("--json", "plan", file, "--check", expect=Exit.DIFFERS)) == [
        "uncovered",
        *["unchanged"] * 3,
    ]


def test_absent_rule_is_dropped_but_absent_hold_stays(lakesweep, folder, write, deltalake):
    table = folder / "reference"
    lakesweep.set_policy(table)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD by_hand")
    file = write(HEAD + TABLES)

    assert "the hold by_hand is not in the file" in lakesweep("plan", file).stdout
    lakesweep("apply", file)

    assert deltalake.properties(table) == {"lakesweep.hold.by_hand": "TRUE"}
    lakesweep.run(table)


def test_edit_widens_a_hold_but_never_narrows_it(lakesweep, folder, write, deltalake):
    def holding(people):
        return write(HEAD + TABLES + SUBJECTS + f"holds: {{h: {{subject: {{person: {people}}}}}}}")

    lakesweep("apply", holding("[0, someone]"))
    widened = lakesweep("apply", holding("[1]"))
    lakesweep.run("--retention", holding("[1]"))

    assert "widen hold h: `id` IN (?) OR `id` IN (?)" in widened.stdout
    assert "wider than in the file" in lakesweep("plan", holding("[1]"), "--check").stdout
    assert deltalake.ids(folder / "web/clicks") == [0, 1, 2]


def test_widened_hold_with_a_case_settles(lakesweep, folder, write, deltalake):
    for where in ("id = 0", "CASE WHEN id = 1 OR id = 7 THEN true END"):
        file = write(HEAD + TABLES + f"holds: {{h: {{match: '*', where: {where}}}}}")
        lakesweep("apply", file)

    lakesweep("plan", file, "--check")
    lakesweep.run("--retention", file)
    assert deltalake.ids(folder / "web/clicks") == [0, 1, 2]


@pytest.mark.parametrize("match", ["web/", "web", "Web/*", "{folder}/web/*"])
def test_hold_takes_the_tables_that_it_may_mean(lakesweep, folder, write, deltalake, match):
    hold = f"subjects:\nholds: {{h: {{match: {match.format(folder=folder)}}}}}"

    lakesweep.run("--retention", write(HEAD + TABLES + hold))

    assert deltalake.ids(folder / "web/eu/views") == [0, 1, 2]
    assert deltalake.properties(folder / "reference") == {}


def test_table_whose_subjects_cannot_be_found_gets_no_pass(lakesweep, folder, write, deltalake):
    deltalake.create(folder / "web/carts", events([50]).append_column("items", [[[{"u": 7}]]]))
    hold = "subjects: {person: [items.u]}\nholds: {h: {subject: {person: 7}}}"

    failure = lakesweep.run("--retention", write(HEAD + TABLES + hold), expect=Exit.PARTLY_DONE)

    assert "items.u" in failure.stderr
    assert deltalake.ids(folder / "web/carts") == [0]
    assert deltalake.ids(folder / "web/clicks") == [2]


def entry(rule):
    return f"  - match: web/eu/*\n    rules:\n      {rule}\n"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "needs keys"),
        ("version: 2\nsources: [lake]", 1, "version 1"),
        ("version: 1\nsources: [lake, pond]", 2, "pond"),
        (HEAD + TABLES + "hold: {}", 9, "hold is not a key"),
        (HEAD + TABLES + TABLES, 9, "twice"),
        (HEAD + TABLES + "---\nholds: {}", 10, "second document"),
        (HEAD + TABLES + "  - match: *\n", 9, "Quote"),
        (HEAD + TABLES + "  - match: x\n    rules:\n", 10, "{}"),
        (HEAD + TABLES + "  - match: web/clicks\n    rules: {}\n", 9, "disagrees with line 4"),
        (HEAD + TABLES + entry("old: DELETE ROWS 9 DAYS AFTER created_at"), 11, "line 6"),
        (HEAD + TABLES + entry("r: DELETE ROWS 9 DAYS AFTER made_at"), 11, "made_at"),
        (HEAD + TABLES + entry("r: DELETE ROWS 9 DAYS BEFORE created_at"), 11, "AFTER"),
        (
            HEAD + TABLES + entry("r: CLEAR COLUMNS (created_at) 1 DAY AFTER created_at"),
            11,
            "reads",
        ),
        (HEAD + TABLES + entry("r: DELETE ROWS 9 DAYS AFTER id -- x WHERE true"), 11, "comment"),
        (HEAD + TABLES + "    properties: {delta.retention: 1 day}", 9, "delta.retention"),
        (HEAD + TABLES + "    properties: {autottl.expireInDays: 1}", 9, "under rules"),
        (HEAD + TABLES + "holds: {h: {subject: {person: [1]}}}", 9, "person"),
        (HEAD + TABLES + "holds: {h: {match: web/*, where: year = 1}}", 9, "year"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_mistake_has_its_line_and_changes_nothing(lakesweep, folder, write, text, line, cause):
    before = storage.fingerprint(folder)

    failure = lakesweep.run("--retention", write(text), expect=ANY_FAILURE)

    message = failure.stderr.partition("error: ")[2]
    assert f"retention.yaml, line {line}: " in message
    assert cause in message
    assert storage.fingerprint(folder) == before


def test_aliases_cannot_blow_the_file_up(lakesweep, write):
    subjects = "".join(f"  s{number}: *many\n" for number in range(3000))
    text = f"{HEAD}subjects:\n  first: &many [{'x' * 10_000}]\n{subjects}"

    assert "too large" in lakesweep("plan", write(text), expect=Exit.USAGE).stderr


def test_damaged_table_does_not_hold_up_the_others(lakesweep, folder, write, deltalake):
    delta_log.commits(folder / "web/clicks")[0].file.write_text("{")

    failure = lakesweep.run("--retention", write(HEAD + TABLES), expect=Exit.PARTLY_DONE)

    assert "web/clicks" in failure.stderr
    assert deltalake.ids(folder / "web/eu/views") == [2]


@pytest.mark.usefixtures("folder")
def test_verify_is_not_clean_before_the_file_is_applied(lakesweep, write):
    receipts = lakesweep("--json", "verify", "--retention", write(HEAD + TABLES), expect=1).rows

    assert [receipt["verdict"] for receipt in receipts] == ["clean", "unknown", "unknown"]


def test_serve_follows_the_file_and_pauses_while_it_is_wrong(lakesweep, folder, write, deltalake):
    file = write(HEAD + TABLES)
    with serving(lakesweep, "--retention", file, "--conf", "lakesweep.passInterval=1 second") as up:
        eventually(lambda: deltalake.ids(folder / "web/clicks") == [2])
        write(HEAD + TABLES + "hold: {}")
        eventually(lambda: "Passes are paused" in up.log.read_text())
        deltalake.create(folder / "web/later", events([50, 50]))
        write(HEAD + TABLES + "holds: {h: {match: web/later, where: id = 1}}")

        eventually(lambda: deltalake.ids(folder / "web/later") == [1])


@pytest.mark.usefixtures("folder")
def test_terminal_gets_totals_and_a_pipe_the_plain_columns(lakesweep, write):
    file = write(HEAD + TABLES)

    plan = on_a_terminal(lakesweep, "plan", file)
    first = on_a_terminal(lakesweep, "run", "--retention", file)
    second = on_a_terminal(lakesweep, "run", "--retention", file)
    piped = lakesweep("run", "--retention", file).stdout.splitlines()

    assert plan[-1].startswith(
        "3 tables: 2 differ, 1 unchanged. The first pass would delete 4 rows"
    )
    assert first[-1].startswith("3 tables, 0 with errors: 4 rows deleted")
    assert any("DELETE" in line and " kB" in line for line in first)
    assert len(second) == 2 + 3 + 2
    assert len(piped) == 2 + 3 * 4
