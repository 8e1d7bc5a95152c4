"""Named rules: how they are stored, what they take, and their guards."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from harness import delta_log, iceberg, storage
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref
from harness.service import serving
from harness.tables import NO_RETENTION, TIMESTAMP, ago, events


@pytest.fixture
def alter(lakesweep, table):
    return lambda clause, **options: lakesweep.sql(f"ALTER TABLE {ref(table)} {clause}", **options)


@pytest.mark.parametrize(
    "rule",
    [
        "30 DAYS AFTER created_at WHERE region = 'eu'",
        "30 DAYS AFTER created_at BY KEY (note)",
        "1 MONTH AFTER created_at",
        "30 DAYS AFTER coalesce(created_at, created_at)",
    ],
)
def test_only_databricks_own_form_is_in_its_properties(table, deltalake, alter, rule):
    deltalake.create(table, events([1]))
    alter("DELETE ROWS 7 DAYS AFTER created_at")

    replaced = alter(f"DELETE ROWS {rule}")

    assert deltalake.properties(table) == {"lakesweep.rule.default": f"DELETE ROWS {rule}"}
    assert "replaces the rule default: 7 days after created_at" in replaced.stderr
    alter("SET RULE default DELETE ROWS 9 DAYS AFTER CREATED_AT")
    assert deltalake.properties(table) == {
        "autottl.expireInDays": "9",
        "autottl.timestampColumn": "created_at",
    }


def test_rules_are_independent_and_named_everywhere(lakesweep, table, deltalake, alter):
    deltalake.create(table, events([40, 40, 100, 100, 1, 1]), NO_RETENTION)
    alter("SET RULE EU DELETE ROWS 30 DAYS AFTER created_at WHERE region = 'eu'")
    alter("SET RULE rest DELETE ROWS 12 WEEKS AFTER created_at WHERE region <> 'eu'")
    alter("SET RULE gone DELETE ROWS 0 HOURS AFTER created_at")
    alter("DROP RULE gone")
    alter("DROP RULE IF EXISTS gone")
    assert alter("DROP RULE gone", expect=Exit.FAILED).error_class == "RULE_NOT_FOUND"

    assert [row["name"] for row in lakesweep.sql("SHOW RULES").rows] == ["eu", "rest"]
    [status] = lakesweep("--json", "status").rows
    assert status["rows_by_rule"] == "eu: 2 expired, 2 overdue; rest: 1 expired, 1 overdue"
    shares = lakesweep.verify(table, expect=Exit.OVERDUE)["findings"]["live files"]["rules"]
    assert {share["name"]: share["rows"] for share in shares} == {"eu": 2, "rest": 1}
    assert lakesweep.run().step("DELETE")["detail"] == "eu: 2 rows, rest: 1 row"

    assert deltalake.ids(table) == [1, 4, 5]
    [step] = lakesweep.sql(
        "SELECT operation_metrics['rule.eu.rows'] AS eu FROM "
        "system.storage.predictive_optimization_operations_history WHERE operation_type = 'DELETE'"
    ).rows
    assert step == {"eu": "2"}


def test_metrics_name_the_rule(lakesweep, table, deltalake, alter):
    deltalake.create(table, events([90, 1]))
    alter("SET RULE old DELETE ROWS 30 DAYS AFTER created_at")
    alter("DISABLE PREDICTIVE OPTIMIZATION")

    with serving(lakesweep) as service:
        service.await_passes(1)
        _, metrics = service.request("/metrics")

    assert f'lakesweep_rule_overdue_rows{{table="{table}",rule="old"}} 1' in metrics


def test_months_follow_the_calendar_in_the_tables_zone(lakesweep, table, deltalake, alter):
    times = [datetime(2031, 2, 28, hour, tzinfo=UTC) for hour in (10, 12)]
    deltalake.create(table, pa.table({"id": [0, 1], "at": pa.array(times, TIMESTAMP)}))
    lakesweep.set_property(table, "lakesweep.timeZone", "Europe/Paris")
    alter("DELETE ROWS 1 MONTH AFTER at")

    def due(time):
        return lakesweep.run(table, "--dry-run", "--as-of", time).step("DELETE")["rows"]

    assert [due(f"2031-03-28T{hour}:00Z") for hour in ("09", "11", "13")] == [0, 1, 2]
    # Summer time has begun, so 10:00 UTC is noon in Paris.
    assert due("2031-03-31T10:00Z") == 1


def test_value_that_does_not_parse_stays_and_is_reported(lakesweep, table, deltalake, alter):
    days = [f"{ago(50):%Y%m%d}", f"{ago(1):%Y%m%d}", "unknown", None]
    data = pa.table({"id": range(4), "dt": days})
    deltalake.create(table, data, NO_RETENTION, partition_by=["dt"])
    alter("SET RULE r DELETE ROWS 30 DAYS AFTER to_date(dt, 'yyyyMMdd')")

    assert "1 row kept whose time does not parse" in lakesweep.run(table).step("DELETE")["detail"]

    assert deltalake.ids(table) == [1, 2, 3]
    assert lakesweep.verify(table, expect=Exit.FAILED)["verdict"] == "unknown"


@pytest.mark.parametrize("partitions", [["dt"], None], ids=["partition", "statistics"])
@pytest.mark.parametrize("kind", ["text", "epoch"])
def test_files_are_judged_unread(lakesweep, table, deltalake, alter, partitions, kind):
    def row(number, age):
        value = f"{ago(age):%Y%m%d}" if kind == "text" else int(ago(age).timestamp() * 1000)
        return pa.table({"id": [number], "dt": [value]})

    deltalake.create(table, row(0, 50), None, partitions)
    # Bounds cannot show that each text between them parses.
    needed = storage.data_files(table) if kind == "text" and not partitions else set()
    deltalake.append(table, row(1, 1))
    time = "to_date(dt, 'yyyyMMdd')" if kind == "text" else "timestamp_millis(dt)"
    alter(f"SET RULE r DELETE ROWS 30 DAYS AFTER {time}")
    contents = {file: file.read_bytes() for file in storage.data_files(table) - needed}
    for file, content in contents.items():
        file.write_bytes(bytes(len(content)))

    lakesweep.run(table)

    for file, content in contents.items():
        file.write_bytes(content)
    assert deltalake.ids(table) == [1]


@pytest.mark.parametrize(
    ("time", "error"),
    [
        ("ts", "AUTO_TTL_INVALID_COLUMN_TYPE"),
        ("timestamp_micros(ts)", "RULE_IMPLAUSIBLE_TIMES"),
        ("timestamp_seconds(ts)", "RULE_IMPLAUSIBLE_TIMES"),
    ],
)
def test_wrong_unit_is_refused_with_the_right_one(table, deltalake, alter, time, error):
    deltalake.create(table, pa.table({"id": [0], "ts": [int(ago(1).timestamp() * 1000)]}))
    before = storage.fingerprint(table)

    failure = alter(f"SET RULE r DELETE ROWS 30 DAYS AFTER {time}", expect=ANY_FAILURE)

    assert failure.error_class == error
    assert "fit timestamp_millis(ts)" in failure.stderr
    assert storage.fingerprint(table) == before


def test_wrong_unit_on_an_empty_table_stops_the_pass(lakesweep, table, deltalake):
    lakesweep.sql(f"""
        CREATE TABLE t (id INT, ts BIGINT) LOCATION '{table}'
            RULE r DELETE ROWS 30 DAYS AFTER timestamp_millis(ts);
        INSERT INTO t VALUES (0, {int(ago(1).timestamp())})""")

    assert lakesweep.run(expect=Exit.REFUSED).error_class == "RULE_IMPLAUSIBLE_TIMES"
    assert deltalake.ids(table) == [0]
    lakesweep.set_property(table, "lakesweep.allowImplausibleTimes", "true")
    lakesweep.run()
    assert deltalake.ids(table) == []


def test_key_takes_an_accounts_history(lakesweep, table, writer, alter):
    def part(first_id, ages, accounts):
        return events(ages, first_id).append_column("account", [pa.array(accounts, pa.string())])

    writer.create(table, part(0, [None, None, None], ["a", "b", None]))
    writer.append(table, part(3, [40, 1, 40], ["a", "b", None]))
    alter("SET RULE closed DELETE ROWS WITHIN 33 DAYS AFTER created_at BY KEY (account)")
    lakesweep.set_property(table, "lakesweep.maxDeleteFraction", 0.4)
    assert "closed: 3 rows" in lakesweep.run(table, expect=Exit.REFUSED).stderr
    lakesweep.set_property(table, "lakesweep.maxDeleteFraction", 0.5)

    lakesweep.run(table)

    assert writer.ids(table) == [1, 2, 4]


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("DELETE ROWS 3 FORTNIGHTS AFTER created_at", "HOURS, DAYS"),
        ("DELETE ROWS 3 DAYS AFTER now()", "time"),
        ("DELETE ROWS 3 DAYS AFTER created_at WHERE created_at < current_date", "time"),
        ("DELETE ROWS 3 DAYS AFTER created_at WHERE regoin = 'eu'", "regoin"),
        ("DELETE ROWS 3 DAYS AFTER created_at WHERE id IN (SELECT 1)", "subquery"),
        ("DELETE ROWS 3 DAYS AFTER created_at BY KEY (nobody)", "nobody"),
        ("DELETE ROWS WITHIN 12 HOURS AFTER created_at", "cannot be kept"),
        ("CLEAR COLUMNS (note) 3 DAYS AFTER created_at BY KEY (id)", "BY KEY"),
    ],
)
def test_mistake_changes_nothing(table, deltalake, alter, rule, cause):
    deltalake.create(table, events([50]))
    before = storage.fingerprint(table)

    assert cause in alter(f"SET RULE r {rule}", expect=ANY_FAILURE).stderr
    assert storage.fingerprint(table) == before


def test_streaming_table_takes_rules_from_its_definition(lakesweep, tmp_path, table, deltalake):
    deltalake.create(tmp_path / "source", events([40, 40, 1]))
    define = f"""CREATE OR REFRESH STREAMING TABLE s LOCATION '{table}' {{}}
        AS SELECT * FROM STREAM({ref(tmp_path / "source")})"""
    lakesweep.sql(define.format("RULE a DELETE ROWS 9 DAYS AFTER created_at"))
    lakesweep.sql(
        define.format("""RULE b DELETE ROWS 9 DAYS AFTER created_at WHERE region = 'eu'
            RULE c CLEAR COLUMNS (note) 9 DAYS AFTER created_at""")
    )

    refusal = lakesweep.sql("ALTER TABLE s DROP RULE b", expect=Exit.REFUSED)
    lakesweep.run()

    assert refusal.error_class == "STREAMING_TABLE_OPERATION_NOT_ALLOWED"
    assert [(row["id"], row["note"]) for row in deltalake.rows(table)] == [(1, None), (2, "note 2")]


def test_hold_binds_after_sparks_create_or_replace(lakesweep, table, spark, alter):
    spark.create(table, events([50]))
    held = storage.data_files(table)
    spark.append(table, events([50], first_id=1))
    alter("SET HOLD case_7 WHERE id = 0")
    alter("SET RULE old DELETE ROWS 30 DAYS AFTER created_at")
    spark.forget_logs()
    spark.sql(
        f"CREATE OR REPLACE TABLE {ref(table)} USING delta TBLPROPERTIES "
        f"('delta.deletedFileRetentionDuration' = '0 hours') AS {spark.staged(events([50], 2))}"
    )
    names = "the rule old and the hold case_7 vanished"

    assert names in lakesweep.run(expect=Exit.PARTLY_DONE).stderr

    assert held < storage.data_files(table)
    assert len(storage.data_files(table)) == 2
    assert spark.ids(table) == [2]
    assert names in lakesweep("--json", "status").rows[0]["blockers"]
    assert names in lakesweep.verify(table, expect=Exit.FAILED)["findings"]["unchecked"]["reason"]
    [hold] = lakesweep.sql(f"SHOW HOLDS ON {ref(table)}").rows
    assert (hold["condition"], hold["status"]) == ("id = 0", "vanished")

    alter("SET HOLD case_7 WHERE id = 99", expect=Exit.REFUSED)
    alter("SET RULE old DELETE ROWS 30 DAYS AFTER created_at")
    alter("DROP HOLD case_7")
    lakesweep.run()
    assert storage.data_files(table) == set()


def test_table_of_the_last_release_gets_its_copy_from_a_pass(lakesweep, table, deltalake):
    policy = {"autottl.expireInDays": "30", "autottl.timestampColumn": "created_at"}
    deltalake.create(table, events([1]), policy)
    lakesweep.run(table)

    [metadata] = delta_log.commits(table)[0].all("metaData")
    delta_log.commit(table, [{"metaData": metadata | {"configuration": {}}}])

    assert lakesweep.run(table, expect=Exit.PARTLY_DONE).error_class == "RULES_VANISHED"


def test_rule_that_sparks_restore_brings_back_deletes_nothing(lakesweep, table, spark, alter):
    spark.create(table, events([50]))
    alter("SET RULE r DELETE ROWS 1 MONTH AFTER created_at")
    lakesweep.run()
    alter("SET RULE r DELETE ROWS 7 YEARS AFTER created_at")
    spark.sql(f"RESTORE {ref(table)} TO VERSION AS OF 1")

    assert lakesweep.run(expect=Exit.PARTLY_DONE).error_class == "RULES_VANISHED"

    assert spark.ids(table) == [0]
    assert [row["status"] for row in lakesweep.sql("SHOW RULES").rows] == ["suspended", "vanished"]
    alter("SET RULE r DELETE ROWS 7 YEARS AFTER created_at")
    lakesweep.run()


def test_vanished_hold_binds_when_its_field_gets_a_new_id(lakesweep, spark):
    folder = spark.iceberg_warehouse / "db/replaced"

    def replace(field, first):
        spark.sql(f"""
            CREATE OR REPLACE TABLE hadoop.db.replaced USING iceberg
            TBLPROPERTIES ('iceberg.deletedFileRetentionDuration' = '0 hours')
            AS SELECT named_struct('{field}', id, 'x', 1) AS s FROM range({first}, 20, 1, 1)""")

    replace("u", 0)
    [held] = folder.rglob("*.parquet")
    lakesweep.sql(f"ALTER TABLE '{folder}' SET HOLD h WHERE s.u = 1")
    replace("v", 10)
    replace("u", 10)

    lakesweep.run(folder)

    assert held.exists()


def test_verify_reports_what_a_tag_keeps_of_an_account(tmp_path, lake):
    table = lake.create(events([None]), properties=iceberg.NO_RETENTION)
    table.tag(table.head(), "audit")
    table.append(events([50]))
    lakesweep = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))

    lakesweep.sql(f"ALTER TABLE {table} DELETE ROWS 30 DAYS AFTER created_at BY KEY (id)")
    lakesweep.run(table)

    assert table.ids() == []
    assert lakesweep.verify(table)["findings"]["tags and branches"]["files"] == 1


def test_row_waits_for_a_held_row_of_any_of_its_keys(lakesweep, table, deltalake, alter):
    deltalake.create(table, events([99, None]).append_column("account", [[10, 10]]))
    alter("SET RULE a DELETE ROWS 30 DAYS AFTER created_at BY KEY (id)")
    alter("SET RULE b DELETE ROWS 30 DAYS AFTER created_at BY KEY (account)")
    alter("SET HOLD h WHERE id = 1")
    lakesweep.run()
    alter("DROP HOLD h")

    lakesweep.run()

    assert deltalake.ids(table) == []


@pytest.mark.parametrize(
    "time",
    [
        "timestamp_millis(bigint(text))",
        "timestamp_millis(pairs['ts'])",
        "coalesce(timestamp_millis(rare), timestamp_millis(ts))",
    ],
)
def test_wrong_unit_is_seen_inside_any_expression(lakesweep, table, alter, time):
    now = int(ago().timestamp())
    lakesweep.sql(f"""
        CREATE TABLE {ref(table)} AS SELECT {now}L AS ts, '{now}' AS text,
            map('ts', {now}L) AS pairs, if(id = 0, {now}000, NULL) AS rare FROM range(4)""")

    failure = alter(f"DELETE ROWS 30 DAYS AFTER {time}", expect=Exit.REFUSED)

    assert failure.error_class == "RULE_IMPLAUSIBLE_TIMES"
