"""The scheduler, alerts and metrics of a real `lakesweep serve`."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from harness import storage
from harness.runner import Exit, Lakesweep
from harness.service import eventually, serving, webhook
from harness.tables import events


def test_broken_table_raises_an_alert_and_holds_up_no_other(lakesweep, register, deltalake):
    broken, good = register("broken"), register("good")
    shutil.rmtree(broken / "_delta_log")
    size = sum(file.stat().st_size for file in storage.data_files(good))
    lakesweep.sql("CREATE ALERT failures EVERY 1 SECOND WEBHOOK '$HOOK' ON FAILED STEPS")

    with webhook() as (url, calls), serving(lakesweep, env={"HOOK": url}) as service:
        service.await_passes(3)
        [row, *_] = eventually(lambda: calls)[0]["rows"]
        values = service.metrics()
        assert service.request("/healthz") == (200, "ok\n")
        assert service.terminate() == Exit.DONE

    assert (row["table_name"], row["operation_status"]) == ("broken", "FAILED: INTERNAL_ERROR")
    assert deltalake.ids(good) == [1]
    assert values["deleted_rows_total", "main.default.good"] == 1
    assert values["reclaimed_bytes_total", "main.default.good"] == size
    assert values["last_success_timestamp_seconds", "main.default.good"] > 0
    assert values["last_success_timestamp_seconds", "main.default.broken"] == 0
    assert values["failures_total", "main.default.broken"] >= 1
    assert "secret-path" not in service.log.read_text()
    assert b"secret-path" not in (lakesweep.home / "home.db").read_bytes()


def test_disabled_table_is_left_alone_and_alerts_when_overdue(lakesweep, register, deltalake):
    table = register("paused")
    with webhook() as (url, calls):
        lakesweep.sql(f"""ALTER TABLE paused DISABLE PREDICTIVE OPTIMIZATION;
            CREATE ALERT late EVERY 1 SECOND WEBHOOK '{url}' ON OVERDUE TABLES;
            CREATE ALERT own WEBHOOK '{url}' AS SELECT id FROM paused WHERE id = 1;
            CREATE ALERT quiet WEBHOOK '{url}' AS SELECT id FROM paused WHERE id = 9""")
        with serving(lakesweep) as service:
            service.await_passes(1)
            eventually(lambda: {call["alert"] for call in calls} == {"late", "own"})
            overdue = service.metrics()["oldest_overdue_seconds", "main.default.paused"]

    assert deltalake.ids(table) == [0, 1]
    assert round(overdue / 86400) == 100 - 30 - 6
    assert [call["rows"] for call in calls if call["alert"] == "own"] == [[{"id": 1}]]
    assert "secret-path" not in lakesweep.sql("SHOW ALERTS").stdout


def test_carries_on_after_being_killed_and_refreshes_streams(
    lakesweep, register, deltalake, tmp_path
):
    source, target = register("source", policy=""), tmp_path / "stream"
    lakesweep.sql(f"""CREATE STREAMING TABLE stream LOCATION '{target}'
        DELETE ROWS 30 DAYS AFTER created_at AS SELECT * FROM STREAM(source)""")
    often = ("--conf", "lakesweep.passInterval=1 second")
    with serving(lakesweep, *often) as service:
        service.await_passes(1)

    deltalake.append(source, events([100, 1], first_id=2))
    with serving(lakesweep, *often) as service:
        service.await_passes(1)

    assert deltalake.ids(target) == [1, 3]
    assert deltalake.ids(source) == [0, 1, 2, 3]


def test_stream_declared_again_is_refreshed_and_keeps_its_schedule(
    lakesweep, register, deltalake, tmp_path
):
    source, target = register("source", policy=""), tmp_path / "stream"
    declare = f"""CREATE OR REFRESH STREAMING TABLE stream LOCATION '{target}'
        DELETE ROWS WITHIN 60 DAYS AFTER created_at AS SELECT * FROM STREAM(source)"""
    lakesweep.sql(f"{declare}; DROP TABLE stream; {declare}")
    deltalake.append(source, events([1], first_id=2))
    with serving(lakesweep) as service:
        service.await_passes(1)
        assert service.terminate() == Exit.DONE
    assert deltalake.ids(target) == [1, 2]

    schedule = "SELECT next_run FROM system.lakesweep.tables WHERE next_run > now()"
    [before] = lakesweep.sql(schedule).rows
    assert lakesweep.sql(f"{declare}; {schedule}").rows[-1] == before


def test_history_counts_the_rows_of_a_refresh_that_partly_fails(lakesweep, deltalake, tmp_path):
    landing, target = tmp_path / "landing", tmp_path / "stream"
    landing.mkdir()
    (landing / "first.json").write_text('{"id": 0}')
    lakesweep.sql(f"""CREATE STREAMING TABLE stream LOCATION '{target}'
        AS SELECT id FROM STREAM read_files('{landing}', format => 'json')""")
    (landing / "good.json").write_text('{"id": 1}\n{"id": 2}')
    (landing / "bad.json").write_text('{"id": ')
    with serving(lakesweep) as service:
        service.await_passes(1)

    [loaded] = lakesweep.sql("""SELECT max(operation_metrics['number_of_inserted_rows']) AS n
        FROM system.storage.predictive_optimization_operations_history
        WHERE operation_type = 'REFRESH' AND operation_status <> 'SUCCESSFUL'""").rows
    assert (int(loaded["n"]), deltalake.ids(target)) == (2, [0, 1, 2])


def test_port_in_use_is_an_error(service, tmp_path):
    port = service.url.rpartition(":")[2]
    second = Lakesweep(tmp_path / "other")("serve", "--port", port, expect=Exit.FAILED)
    assert "[CANNOT_LISTEN]" in second.stderr


def test_alert_with_a_slip_is_refused_at_once(lakesweep):
    lakesweep.sql("CREATE ALERT a WEBHOOK 'file:///a' ON FAILED STEPS", expect=Exit.USAGE)
    lakesweep.sql("CREATE ALERT a WEBHOOK '$A' AS SELECT * FROM absent", expect=Exit.FAILED)
    assert lakesweep.sql("SHOW ALERTS").rows == []


def test_pages_need_a_token_once_there_are_principals(register, service, principal):
    register("mine")
    register("theirs")
    assert service.request("/")[0] == 200
    assert service.request("/", headers={"Host": "rebound.example"})[0] == 401

    token = principal("ana", "SELECT ON mine")

    for path in ("/", "/metrics", "/table?name=main.default.mine"):
        assert service.request(path)[0] == 401
        status, text = service.request(path, token)
        assert (status, "main.default.mine" in text, "theirs" in text) == (200, True, False)
    assert service.request("/table?name=main.default.theirs", token)[0] == 404
    assert service.request("/healthz")[0] == 200


def test_burst_of_scripts_is_answered_or_told_to_wait(service, principal):
    token = principal("ana")

    with ThreadPoolExecutor(120) as pool:
        replies = pool.map(lambda _: service.request("/sql", token, b"SELECT 1"), range(240))
        statuses = {status for status, _ in replies}

    assert statuses == {200, 429}
