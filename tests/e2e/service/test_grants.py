"""SQL over HTTP reaches nothing beyond the caller's grants."""

import pytest

from harness import storage

SET_POLICY = "ALTER TABLE events DELETE ROWS 400 DAYS AFTER created_at"
DROP_POLICY = "ALTER TABLE events DROP ROW DELETION"
HISTORY = "system.storage.predictive_optimization_operations_history"


@pytest.mark.parametrize("securable", ["TABLE events", "SCHEMA default", "CATALOG main"])
def test_policy_needs_modify(lakesweep, register, service, principal, deltalake, securable):
    table = register("events", policy="")
    reader = principal("reader", f"SELECT ON {securable}")
    owner = principal("owner", f"MODIFY ON {securable}")

    def days():
        return deltalake.properties(table).get("autottl.expireInDays")

    assert service.sql(reader, SET_POLICY, expect=403)["class"] == "PERMISSION_DENIED"
    assert days() is None
    service.sql(owner, SET_POLICY)
    for statement in (DROP_POLICY, "ALTER TABLE events UNSET TBLPROPERTIES (autottl.expireInDays)"):
        service.sql(reader, statement, expect=403)
    assert days() == "400"
    service.sql(owner, DROP_POLICY)
    assert days() is None

    lakesweep.sql(f"REVOKE MODIFY ON {securable} FROM owner")
    service.sql(owner, SET_POLICY, expect=403)
    assert [row["principal"] for row in lakesweep.sql("SHOW GRANTS ON events").rows] == ["reader"]


def test_caller_reaches_nothing_else(register, service, principal, tmp_path):
    mine, theirs = register("events", policy=""), register("events2", policy="")
    [file] = storage.data_files(theirs)
    token = principal("ana", "SELECT, MODIFY ON events")
    before = storage.fingerprint(mine), storage.fingerprint(theirs)

    for statement in [
        "SELECT * FROM events2",
        "SELECT (SELECT max(note) FROM events2) FROM events",
        "WITH t AS (SELECT * FROM main.default.events2) SELECT * FROM t",
        "INSERT INTO events SELECT * FROM events2",
        "DELETE FROM events WHERE id IN (SELECT id FROM events2)",
        "VACUUM events USING INVENTORY events2",
        "DESCRIBE DETAIL events2",
        "SELECT * FROM absent.events",
        f"SELECT * FROM delta.`{theirs}`",
        f"SELECT * FROM '{mine}'",
        f"SELECT * FROM read_parquet('{file}')",
        f"SELECT * FROM `read_text`('{file}')",
        f"SELECT * FROM glob('{tmp_path}/*')",
        f"SELECT * FROM cloud_files_state('{tmp_path}')",
        "SELECT current_setting('threads')",
        "SELECT ('threads').current_setting()",
        "SELECT * FROM duckdb_settings()",
        "SELECT * FROM (FROM pg_settings)",
        "SELECT * FROM (SHOW ALL TABLES)",
        "SELECT * FROM query('SELECT 1')",
        "SET aws_secret_access_key",
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false",
        f"CREATE TABLE copy LOCATION '{theirs}'",
        "DROP TABLE events",
        f"ALTER TABLE events SET TBLPROPERTIES ('write.data.path' = '{theirs}')",
        "ALTER TABLE events SET HOLD h",
        "GRANT SELECT ON events2 TO ana",
        "CREATE PRINCIPAL other",
        "SHOW ALERTS",
    ]:
        service.sql(token, statement, expect=403)

    assert (storage.fingerprint(mine), storage.fingerprint(theirs)) == before
    assert service.sql(token, "SELECT count(*) AS n FROM events") == [{"n": 2}]
    assert [row["tableName"] for row in service.sql(token, "SHOW TABLES")] == ["events"]


def test_history_shows_only_the_callers_tables(register, principal, service):
    register("events")
    register("other")
    service.await_passes(2)
    query = f"SELECT DISTINCT table_name FROM {HISTORY} ORDER BY 1"
    assert service.sql(principal("ana", "SELECT ON events"), query) == [{"table_name": "events"}]
    assert len(service.sql(principal("audit", "SELECT ON METASTORE"), query)) == 2


def test_manage_covers_holds_and_grants(register, service, principal, deltalake):
    table = register("events", policy="")
    counsel, ana = principal("counsel", "MANAGE ON events"), principal("ana")
    service.sql(counsel, "ALTER TABLE events SET HOLD h; GRANT SELECT, MODIFY ON events TO ana")
    service.sql(ana, "DELETE FROM events WHERE TRUE")
    service.sql(ana, "ALTER TABLE events DROP HOLD h", expect=403)
    assert deltalake.ids(table) == [0, 1]


def test_tokens_are_hashed_and_can_be_withdrawn(lakesweep, service, principal):
    token = principal("ana")
    assert service.sql(token, "SELECT 1 AS one") == [{"one": 1}]
    assert token.encode() not in (lakesweep.home / "home.db").read_bytes()
    assert token not in service.log.read_text()

    [renewed] = lakesweep.sql("CREATE OR REPLACE PRINCIPAL ana").rows
    for stale in (token, None, "lsw_guess"):
        service.sql(stale, "SELECT 1", expect=401)
    service.sql(renewed["token"], "SELECT 1")
    lakesweep.sql("DROP PRINCIPAL ana")
    service.sql(renewed["token"], "SELECT 1", expect=401)


def test_next_table_of_a_name_does_not_inherit_its_grants(lakesweep, register, service, principal):
    register("events", policy="")
    token = principal("ana", "SELECT ON events")
    lakesweep.sql("DROP TABLE events")
    register("events", policy="")
    service.sql(token, "SELECT * FROM events", expect=403)


def test_limits(service, principal):
    token = principal("ana")
    assert service.sql(token, "SELECT 1 AS one" + " " * 500_000) == [{"one": 1}]
    assert service.sql(token, "SELECT 1" + " " * 2**20, expect=413)["class"] == "LIMIT_EXCEEDED"
    for rows in (200_000, 10**12):
        refusal = service.sql(token, f"SELECT * FROM range({rows})", expect=409)
        assert refusal["class"] == "LIMIT_EXCEEDED"
