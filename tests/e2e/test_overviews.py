"""`discover` and `status`."""

from harness import delta_log, tables
from harness.runner import Exit, Lakesweep
from harness.tables import ago, events


def by_table(outcome):
    return {row["table"].removeprefix("main.default."): row for row in outcome.rows}


def test_discover_names_and_enrols_what_it_finds(lakesweep, deltalake, tmp_path):
    lake = tmp_path / "lake"
    for path in ("sales.db/Orders", "sales_db/orders", "logs", "odd", "_hidden/t"):
        deltalake.create(lake / path, events([100, 1]))
    Lakesweep(tmp_path / "elsewhere").set_policy(lake / "logs")
    delta_log.commit(lake / "odd", [{"protocol": tables.protocol_with(writer=["novelty"])}])
    lakesweep.sql(f"CREATE TABLE iceberg.`{lake}/ice` (id BIGINT)")

    found = by_table(lakesweep("--json", "discover", lake))

    assert found.keys() == {"sales_db_orders", "sales_db_orders_2", "logs", "odd", "ice"}
    assert found["logs"]["policy"] == "30 days after created_at"
    assert found["ice"]["format"] == "iceberg"
    assert "novelty" in found["odd"]["blockers"]
    assert by_table(lakesweep("--json", "discover", lake)) == found
    lakesweep.run()
    assert deltalake.ids(lake / "logs") == [1]
    assert deltalake.ids(lake / "sales_db/orders") == [0, 1]
    lakesweep("discover", tmp_path / "absent", expect=Exit.FAILED)


def test_status_tells_what_is_due_and_what_blocks_it(lakesweep, deltalake, tmp_path):
    for name in ("ran", "paused"):
        deltalake.create(tmp_path / name, events([100, 31, 1]))
        lakesweep.sql(f"""CREATE TABLE {name} LOCATION '{tmp_path / name}'
            DELETE ROWS 30 DAYS AFTER created_at""")
    lakesweep.sql("""ALTER TABLE paused DISABLE PREDICTIVE OPTIMIZATION;
        ALTER TABLE paused SET HOLD audit WHERE id = 2""")
    lakesweep.run()

    status = by_table(lakesweep("--json", "status"))

    ran, paused = status["ran"], status["paused"]
    assert (ran["expired_rows"], ran["blockers"]) == (0, "")
    assert ran["last_run"] > ago(hours=1).isoformat()
    assert ran["next_run"] > ago(hours=-23).isoformat()
    assert (paused["expired_rows"], paused["overdue_rows"]) == (2, 1)
    assert (paused["last_run"], paused["next_run"]) == (None, None)
    assert paused["blockers"] == "the hold audit; predictive optimization is disabled"
