"""The statements that define, fill and describe tables, as users type them."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from deltalake import DeltaTable

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import NO_RETENTION, ago, events

MAPPED = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"


@pytest.fixture
def registered(lakesweep, table, deltalake):
    """`t`: ids 0 and 1 in version 0, and 2 and 3 in version 1."""
    deltalake.create(table, events([1, 40]), partition_by=["region"])
    deltalake.append(table, events([1, 40], first_id=2))
    lakesweep.sql(f"CREATE TABLE t LOCATION '{table}'")
    return table


def ids(outcome):
    return sorted(row["id"] for row in outcome.rows)


def test_created_table_holds_every_type(lakesweep, table, deltalake):
    lakesweep.sql(f"""
        CREATE TABLE t (id BIGINT NOT NULL COMMENT 'the key', tiny TINYINT, ratio DOUBLE,
            price DECIMAL(20, 2), ok BOOLEAN, raw BINARY, day DATE, at TIMESTAMP,
            local TIMESTAMP_NTZ, tags ARRAY<STRING>, counts MAP<STRING, INT>,
            who STRUCT<name: STRING, age: INT>)
        USING DELTA LOCATION '{table}';
        INSERT INTO t VALUES (1, -128, 0.5, 123456789012345678.91, true, X'00ff', '2024-02-29',
            '2024-02-29T01:00:00+02:00', '2024-02-29 01:00:00', array('a', NULL), map('k', 1),
            named_struct('name', "O'Neil", 'age', 3));
        INSERT INTO t (ok, id) VALUES (false, 2);""")

    full, sparse = deltalake.rows(table)
    assert full == {
        "id": 1,
        "tiny": -128,
        "ratio": 0.5,
        "price": Decimal("123456789012345678.91"),
        "ok": True,
        "raw": b"\x00\xff",
        "day": date(2024, 2, 29),
        "at": datetime(2024, 2, 28, 23, tzinfo=UTC),
        "local": datetime(2024, 2, 29, 1),
        "tags": ["a", None],
        "counts": [["k", 1]],
        "who": {"name": "O'Neil", "age": 3},
    }
    assert sparse == dict.fromkeys(full) | {"id": 2, "ok": False}


def test_partition_values_survive_their_escaping(lakesweep, table, deltalake, duckdb):
    regions = ["a b", "a/b", "50%", "x=y:z", "é+", None]
    values = ", ".join(f"({n}, '{each}')" for n, each in enumerate(regions[:-1]))
    lakesweep.sql(
        f"CREATE TABLE {ref(table)} (id INT, region STRING) PARTITIONED BY (region); "
        f"INSERT INTO {ref(table)} VALUES {values}, (5, NULL)"
    )

    assert DeltaTable(table).metadata().partition_columns == ["region"]
    for reader in (deltalake, duckdb):
        assert [row["region"] for row in reader.rows(table)] == regions


def test_large_insert_keeps_each_row_once(lakesweep, table, deltalake):
    count = 2_500_000
    lakesweep.sql(
        f"CREATE TABLE {ref(table)} PARTITIONED BY (odd) "
        f"AS SELECT id, id % 2 AS odd FROM range({count})"
    )

    query = "SELECT count(*) AS n, count(DISTINCT id) AS ids FROM t WHERE odd = id % 2"
    assert deltalake.query(table, query).to_pylist() == [{"n": count, "ids": count}]


def test_create_as_select_with_a_policy(lakesweep, registered, tmp_path, deltalake):
    copy = tmp_path / "copy"
    lakesweep.sql(f"""CREATE TABLE c PARTITIONED BY (region) LOCATION '{copy}'
        TBLPROPERTIES ('team' = 'web') DELETE ROWS 30 DAYS AFTER created_at
        AS SELECT * FROM t WHERE id > 0""")
    assert deltalake.rows(copy) == deltalake.rows(registered)[1:]
    assert deltalake.properties(copy)["team"] == "web"

    lakesweep.run()
    assert deltalake.ids(copy) == [2]


def test_table_without_a_location_lives_in_the_home(lakesweep, deltalake):
    lakesweep.sql("CREATE TABLE t (id INT); INSERT INTO t SELECT id FROM range(3)")
    lakesweep.sql("CREATE TABLE IF NOT EXISTS t (other STRING)")

    [log] = lakesweep.home.rglob("_delta_log")
    assert deltalake.ids(log.parent) == [0, 1, 2]


def test_registering_and_dropping_leave_the_table_alone(lakesweep, registered):
    before = storage.fingerprint(registered)

    lakesweep.sql(f"CREATE TABLE u USING delta LOCATION '{registered}'; DROP TABLE t")
    lakesweep.sql("DROP TABLE IF EXISTS t")

    assert [row["tableName"] for row in lakesweep.sql("SHOW TABLES").rows] == ["u"]
    assert storage.fingerprint(registered) == before


def test_properties_are_set_shown_and_unset(lakesweep, registered, deltalake):
    lakesweep.set_property(registered, "owner", "ada")
    lakesweep.sql("""ALTER TABLE t SET TBLPROPERTIES (team.name = "it's", 'tier' = 2);
        ALTER TABLE t UNSET TBLPROPERTIES IF EXISTS ('owner', 'absent')""")

    assert deltalake.properties(registered) == {"team.name": "it's", "tier": "2"}
    assert {"key": "team.name", "value": "it's"} in lakesweep.sql("SHOW TBLPROPERTIES t").rows
    assert lakesweep.sql("SHOW TBLPROPERTIES t ('tier')").rows == [{"key": "tier", "value": "2"}]


def test_columns_are_renamed_and_dropped(lakesweep, table, duckdb):
    lakesweep.sql(f"""
        CREATE TABLE t (id INT, a STRING, b STRING, s STRUCT<x: INT, y: INT>)
            LOCATION '{table}' {MAPPED};
        INSERT INTO t VALUES (1, 'a', 'b', named_struct('x', 2, 'y', 3));
        ALTER TABLE t DROP COLUMNS (b, s.x);
        ALTER TABLE t RENAME COLUMN a TO b;
        ALTER TABLE t RENAME COLUMN s.y TO `y z`;
        ALTER TABLE t DROP COLUMN IF EXISTS a""")

    expected = [{"id": 1, "b": "a", "s": {"y z": 3}}]
    assert duckdb.rows(table) == lakesweep.sql("SELECT * FROM t").rows == expected


def test_describe_shows_columns_and_policy(lakesweep, registered):
    lakesweep.set_policy(registered)

    plain = lakesweep.sql("DESCRIBE TABLE t").rows
    extended = lakesweep.sql("DESCRIBE TABLE EXTENDED t").rows

    assert [(row["col_name"], row["data_type"]) for row in plain[:4]] == [
        ("id", "bigint"),
        ("created_at", "timestamp"),
        ("region", "string"),
        ("note", "string"),
    ]
    facts = {row["col_name"]: row["data_type"] for row in extended}
    assert facts["Location"].endswith(str(registered))
    assert "autottl.expireInDays=30" in facts["Table Properties"]


def test_detail_and_history_agree_with_storage(lakesweep, registered):
    [detail] = lakesweep.sql("DESCRIBE DETAIL t").rows
    history = lakesweep.sql("DESCRIBE HISTORY t").rows

    files = storage.data_files(registered)
    assert detail["id"] == DeltaTable(registered).metadata().id
    assert (detail["numFiles"], detail["partitionColumns"]) == (len(files), ["region"])
    assert detail["sizeInBytes"] == sum(file.stat().st_size for file in files)
    assert [(row["version"], row["operation"]) for row in history] == [
        (entry["version"], entry["operation"]) for entry in DeltaTable(registered).history()
    ]
    assert lakesweep.sql("DESCRIBE HISTORY t LIMIT 1").rows == history[:1]


def test_time_travel(lakesweep, registered):
    storage.backdate_file(delta_log.commits(registered)[0].file, timedelta(days=2))

    assert ids(lakesweep.sql("SELECT id FROM t VERSION AS OF 0")) == [0, 1]
    assert ids(lakesweep.sql(f"SELECT id FROM t TIMESTAMP AS OF '{ago(1)}'")) == [0, 1]
    newer = "SELECT id FROM t EXCEPT SELECT old.id FROM t VERSION AS OF 0 AS old"
    assert ids(lakesweep.sql(newer)) == [2, 3]


@pytest.mark.parametrize("point", ["VERSION AS OF 2", "TIMESTAMP AS OF '{yesterday}'"])
def test_restore_undoes_a_mistyped_policy_and_stops_passes(lakesweep, registered, deltalake, point):
    lakesweep.set_policy(registered, days=0)
    storage.backdate(registered, timedelta(days=2))
    lakesweep.run()
    assert deltalake.ids(registered) == []

    restored = lakesweep.sql(f"RESTORE TABLE t TO {point.format(yesterday=ago(1))}")
    lakesweep.run()

    assert "disabled" in restored.stderr
    assert deltalake.ids(registered) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "statement", ["SELECT * FROM {} VERSION AS OF 0", "RESTORE TABLE {} TO VERSION AS OF 0"]
)
def test_going_back_to_a_vacuumed_version_says_so(lakesweep, table, deltalake, statement):
    deltalake.create(table, events([1, 40]), NO_RETENTION)
    lakesweep.expire(table)

    failure = lakesweep.sql(statement.format(ref(table)), expect=ANY_FAILURE)

    assert "vacuum" in failure.stderr.lower()
    assert deltalake.ids(table) == [0]


BAD_STATEMENTS = {
    "CREATE TABLE t (id INT)": "TABLE_OR_VIEW_ALREADY_EXISTS",
    "CREATE TABLE u (id INT, ID INT)": "DELTA_DUPLICATE_COLUMNS_FOUND",
    "CREATE TABLE u (id INT) PARTITIONED BY (id)": "DELTA_CANNOT_USE_ALL_COLUMNS_FOR_PARTITION",
    "CREATE TABLE u (id INT) USING parquet": "UNSUPPORTED_TABLE_FORMAT",
    "CREATE TABLE u (id INT) DELETE ROWS 1 DAYS AFTER id": "AUTO_TTL_INVALID_COLUMN_TYPE",
    "CREATE TABLE u (id INT) LOCATION '{table}'": "DELTA_CREATE_TABLE_SCHEME_MISMATCH",
    "CREATE TABLE u LOCATION '{table}' AS SELECT 1 AS id": "DELTA_TABLE_ALREADY_EXISTS",
    "CREATE TABLE u LOCATION '{table}/none'": "DELTA_CREATE_EXTERNAL_TABLE_WITHOUT_TXN_LOG",
    "CREATE TABLE u (id INT) LOCATION '{table}/region=eu'": (
        "DELTA_CREATE_TABLE_WITH_NON_EMPTY_LOCATION"
    ),
    "CREATE TABLE u (id INT": "PARSE_SYNTAX_ERROR",
    "INSERT INTO t VALUES (1)": "INSERT_COLUMN_ARITY_MISMATCH",
    "INSERT INTO t (absent) VALUES (1)": "UNRESOLVED_COLUMN",
    "INSERT INTO t (id, id) VALUES (1, 2)": "COLUMN_ALREADY_EXISTS",
    "INSERT OVERWRITE t SELECT * FROM t": "PARSE_SYNTAX_ERROR",
    "ALTER TABLE t SET TBLPROPERTIES ('delta.apendOnly' = 'true')": "DELTA_UNKNOWN_CONFIGURATION",
    "ALTER TABLE t SET TBLPROPERTIES ('delta.appendOnly' = 'maybe')": "INVALID_PROPERTY_VALUE",
    "ALTER TABLE t UNSET TBLPROPERTIES ('absent')": "DELTA_UNSET_NON_EXISTENT_PROPERTY",
    "ALTER TABLE t DROP COLUMN note": "DELTA_UNSUPPORTED_COLUMN_CHANGE",
    "ALTER TABLE t RENAME COLUMN note TO text": "DELTA_UNSUPPORTED_COLUMN_CHANGE",
    "DELETE FROM t": "PARSE_SYNTAX_ERROR",
    "DELETE FROM t WHERE": "PARSE_SYNTAX_ERROR",
    "DELETE FROM t WHERE note = 'open": "PARSE_SYNTAX_ERROR",
    "DELETE FROM t WHERE absent = 1": "UNRESOLVED_COLUMN",
    "DELETE FROM absent WHERE id = 1": "TABLE_OR_VIEW_NOT_FOUND",
    "DROP TABLE absent": "TABLE_OR_VIEW_NOT_FOUND",
    "DESCRIBE DETAIL '{table}/none'": "DELTA_MISSING_DELTA_TABLE",
    "RESTORE TABLE t": "PARSE_SYNTAX_ERROR",
    "RESTORE TABLE t TO VERSION AS OF 9": "DELTA_VERSION_NOT_FOUND",
    "SELECT * FROM t VERSION AS OF 9": "DELTA_VERSION_NOT_FOUND",
    "SELECT * FROM t TIMESTAMP AS OF '2001-01-01'": "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
    "SELECT * FROM t TIMESTAMP AS OF '2999-01-01'": "DELTA_TIMESTAMP_GREATER_THAN_COMMIT",
    "SELECT * FROM t TIMESTAMP AS OF 'last week'": "DELTA_TIMESTAMP_INVALID",
    "UPDATE t SET id = 1": "PARSE_SYNTAX_ERROR",
}


@pytest.mark.parametrize(("statement", "error_class"), BAD_STATEMENTS.items())
def test_bad_statement_is_named_and_changes_nothing(lakesweep, registered, statement, error_class):
    before = storage.fingerprint(registered)

    failure = lakesweep.sql(statement.format(table=registered), expect=ANY_FAILURE)

    assert failure.error_class == error_class
    assert storage.fingerprint(registered) == before
    assert not list(lakesweep.home.rglob("_delta_log"))


@pytest.mark.parametrize("row", ["NULL, 1", "2, 128", "2, 'many'"])
def test_one_row_that_does_not_fit_fails_the_whole_insert(lakesweep, table, row):
    lakesweep.sql(f"CREATE TABLE t (id INT NOT NULL, n TINYINT) LOCATION '{table}'")
    before = storage.fingerprint(table)

    lakesweep.sql(f"INSERT INTO t VALUES (1, 1), ({row})", expect=ANY_FAILURE)

    assert storage.fingerprint(table) == before


def test_insert_obeys_another_engines_constraint(lakesweep, registered, deltalake):
    DeltaTable(registered).alter.add_constraint({"small": "id < 10"})

    lakesweep.sql("INSERT INTO t (id) VALUES (9)")
    failure = lakesweep.sql("INSERT INTO t (id) VALUES (10)", expect=Exit.FAILED)

    assert failure.error_class == "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"
    assert deltalake.ids(registered) == [0, 1, 2, 3, 9]
