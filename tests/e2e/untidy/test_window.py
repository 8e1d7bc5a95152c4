"""`run --all` and `run --max-duration`."""

from collections import Counter

from harness import delta_log, storage
from harness.runner import Exit, ref
from harness.tables import NO_RETENTION, events
from untidy.formats import EXPIRED, POLICY, regions, stored_ids

# So short that a run does only the one batch that it always starts.
INSTANT = ("--max-duration", "1 microsecond", "--conf", "lakesweep.batchFiles=2")


def test_successive_runs_finish_every_table(lakesweep, warehouse, deltalake):
    lake = {f"main.default.{name}": warehouse / name for name in "abc"}
    for table in lake.values():
        deltalake.create(table, regions(5), POLICY | NO_RETENTION, ["region"])
    lakesweep("discover", warehouse)
    reported, served = Counter(), []

    while (done := lakesweep.run(*INSTANT, expect=frozenset({0, Exit.PARTLY_DONE}))).code:
        assert "postponed" in {row["status"] for row in done.rows}
        served.append(done.rows[0]["table"])
        for row in done.rows:
            reported[row["table"]] += row["rows"] if row["step"] == "DELETE" else 0
        assert reported == {name: 10 - len(deltalake.ids(table)) for name, table in lake.items()}
        assert len(served) < 30

    assert sorted(served[:3]) == list(lake)
    for table in lake.values():
        assert sorted(stored_ids(table)) == deltalake.ids(table) == [1, 3, 5, 7, 9]


def test_table_that_is_longest_overdue_goes_first(lakesweep, warehouse, deltalake):
    for name, age in {"fresh": 1, "late": EXPIRED + 20, "latest": EXPIRED + 200}.items():
        deltalake.create(warehouse / name, events([age, 1]), POLICY)
    lakesweep("discover", warehouse)

    done = lakesweep.run("--max-duration", "1 hour")

    order = dict.fromkeys(row["table"].rpartition(".")[2] for row in done.rows)
    assert list(order) == ["latest", "late", "fresh"]


def test_all_takes_tables_without_a_rule(lakesweep, table, deltalake):
    deltalake.create(table, events([500, 1]), NO_RETENTION)
    lakesweep.sql(f"CREATE TABLE plain LOCATION '{table}'; DELETE FROM {ref(table)} WHERE id = 1")
    lakesweep.run()
    assert stored_ids(table) == {0, 1}

    lakesweep.run("--all")

    assert stored_ids(table) == {0}
    assert storage.data_files(table) == delta_log.live_files(table)


def test_window_needs_an_interval(lakesweep):
    for text in ("soon", "0 hours"):
        assert "interval" in lakesweep.run("--max-duration", text, expect=Exit.USAGE).stderr
