"""The history table, by the queries that the docs give."""

import re
import sqlite3
from contextlib import closing
from decimal import Decimal

import pytest

from harness import REPOSITORY, storage
from harness.runner import Exit, Lakesweep
from harness.tables import events

HISTORY = "system.storage.predictive_optimization_operations_history"
PAGE = (REPOSITORY / "docs/monitoring.md").read_text()
EXAMPLES = re.findall(r"^```sql\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
STEPS, COST, FAILURES = (example for example in EXAMPLES if HISTORY in example)


def age_history(lakesweep, days):
    with closing(sqlite3.connect(lakesweep.home / "home.db")) as home, home:
        home.execute("UPDATE operations SET started = started - ?", [days * 86_400_000_000])


def test_steps_of_the_last_week(lakesweep, register):
    lakesweep.run(register("earlier"))
    age_history(lakesweep, 9)
    table = register("events")
    [file] = storage.data_files(table)
    size = file.stat().st_size
    lakesweep.run("events")
    lakesweep.run("--dry-run")

    rows = lakesweep.sql(STEPS).rows

    assert {row["table_name"] for row in rows} == {"events"}
    metrics = {row["operation_type"]: row["operation_metrics"] for row in rows}
    assert (len(rows), metrics.keys()) == (3, {"DELETE", "PURGE", "VACUUM"})
    assert metrics["DELETE"]["number_of_deleted_rows"] == "1"
    assert metrics["VACUUM"]["amount_of_data_deleted_bytes"] == str(size)
    assert not file.exists()


def test_cost_is_cpu_time_at_the_set_rate(lakesweep, register):
    lakesweep.run(register("earlier"))
    age_history(lakesweep, 32)
    lakesweep.run(register("events"), "--conf", "lakesweep.usage.dbuPerCpuHour=3600")

    [cost] = lakesweep.sql(COST).rows
    [cpu] = lakesweep.sql(f"""SELECT sum(operation_metrics['cpu_time_micros']) / 1e6 AS seconds
        FROM {HISTORY} WHERE table_name = 'events'""").rows

    assert cpu["seconds"] > 0
    assert float(Decimal(cost["dbus"])) == pytest.approx(cpu["seconds"])


def test_failed_steps(lakesweep, register, deltalake):
    register("good")
    table = register("changed")
    deltalake._write(table, events([1]).select(["id"]), mode="overwrite", schema_mode="overwrite")
    lakesweep.run(expect=Exit.PARTLY_DONE)

    [row] = lakesweep.sql(FAILURES).rows

    assert row["table_name"] == "changed"
    assert row["operation_status"] == "FAILED: AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR"


def test_history_has_no_partition_values_and_is_pruned(lakesweep, deltalake, table):
    deltalake.create(table, events([100, 100, 1]), partition_by=["region"])
    lakesweep.set_policy(table)
    for file in storage.data_files(table):
        file.write_text("damaged")
    lakesweep.run(expect=Exit.PARTLY_DONE)
    assert b"region=" in (home := (lakesweep.home / "home.db").read_bytes())
    assert b"region=eu" not in home

    age_history(lakesweep, 366)
    steps = lakesweep.run(expect=Exit.PARTLY_DONE).rows
    assert len(lakesweep.sql(f"SELECT * FROM {HISTORY}").rows) == len(steps)


def test_pass_runs_where_no_home_can_be_made(register, deltalake, tmp_path):
    table = register("events")
    (tmp_path / "file").touch()
    assert "missing from the history" in Lakesweep(tmp_path / "file/home").run(table).stderr
    assert deltalake.ids(table) == [1]
