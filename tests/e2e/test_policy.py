"""Setting, showing and dropping a policy, and the guards around it."""

import pytest

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref
from harness.tables import NO_RETENTION, ago, events

POLICY = {"autottl.expireInDays": "30", "autottl.timestampColumn": "created_at"}


@pytest.fixture
def table(table, deltalake):
    """Rows 0 to 2 have expired, in a file of their own. Row 3 has not."""
    deltalake.create(table, events([45, 50, 60]), NO_RETENTION)
    deltalake.append(table, events([1], first_id=3))
    return table


def test_setting_stores_the_policy_in_the_table_and_deletes_nothing(lakesweep, table, deltalake):
    [row] = lakesweep.set_policy(table).rows

    assert deltalake.properties(table) == NO_RETENTION | POLICY
    assert deltalake.ids(table) == [0, 1, 2, 3]
    assert str(table) in row["table"]
    assert (row["column"], row["expire_in_days"]) == ("created_at", 30)
    assert row["estimated_expired_rows"] == 3


def test_policy_is_shown(lakesweep, table):
    lakesweep.set_policy(table)

    shown = lakesweep.sql(f"SHOW TBLPROPERTIES {ref(table)}").rows
    assert {row["key"]: row["value"] for row in shown}.items() >= POLICY.items()

    described = lakesweep.sql(f"DESCRIBE TABLE EXTENDED {ref(table)}").rows
    by_name = {row["col_name"]: row["data_type"] for row in described}
    assert (by_name["id"], by_name["created_at"]) == ("bigint", "timestamp")
    pairs = by_name["Table Properties"].removeprefix("[").removesuffix("]").split(",")
    assert set(pairs) >= {f"{key}={value}" for key, value in POLICY.items()}


def test_history_agrees_with_sparks(lakesweep, table, spark):
    lakesweep.expire(table)

    ours = lakesweep.sql(f"DESCRIBE HISTORY {ref(table)}").rows
    sparks = spark.sql(f"DESCRIBE HISTORY {ref(table)}")

    def outline(history):
        return [(row["version"], row["operation"]) for row in history]

    assert outline(ours) == outline(sparks)
    [delete] = [row for row in sparks if row["operation"] == "DELETE"]
    assert delete["operationMetrics"]["numDeletedRows"] == "3"


def test_dropped_policy_deletes_nothing(lakesweep, table, deltalake):
    lakesweep.set_policy(table)

    lakesweep.sql(f"ALTER TABLE {ref(table)} DROP ROW DELETION")
    lakesweep.run(table)

    assert deltalake.properties(table) == NO_RETENTION
    assert deltalake.ids(table) == [0, 1, 2, 3]


def test_newer_policy_replaces_the_older(lakesweep, table, deltalake):
    lakesweep.set_policy(table, days=0)

    lakesweep.expire(table, days=55)

    assert deltalake.ids(table) == [0, 1, 3]


def test_policy_works_from_an_empty_home(lakesweep, tmp_path, table, deltalake):
    lakesweep.set_policy(table)

    Lakesweep(home=tmp_path / "another home").run(table)

    assert deltalake.ids(table) == [3]


@pytest.mark.parametrize(
    ("days", "column", "code"),
    [
        (30, "no_such_column", Exit.FAILED),
        (30, "note", ANY_FAILURE),
        (-1, "created_at", Exit.USAGE),
        (1.5, "created_at", Exit.USAGE),
    ],
    ids=["missing-column", "string-column", "negative", "fraction"],
)
def test_bad_policy_is_not_stored(lakesweep, table, days, column, code):
    before = storage.fingerprint(table)

    outcome = lakesweep.set_policy(table, days, column, expect=code)

    assert outcome.error_class
    assert storage.fingerprint(table) == before


def test_run_fails_after_another_engine_renames_the_column(lakesweep, tmp_path, spark):
    table = tmp_path / "mapped"
    spark.create(table, events([60, 1]), {"delta.columnMapping.mode": "name"} | NO_RETENTION)
    lakesweep.set_policy(table)
    spark.sql(f"ALTER TABLE {ref(table)} RENAME COLUMN created_at TO seen_at")
    before = storage.fingerprint(table)

    outcome = lakesweep.run(table, expect=Exit.FAILED)

    assert outcome.error_class == "AUTO_TTL_COLUMN_DOES_NOT_EXIST_ERROR"
    assert "created_at" in outcome.stderr
    assert storage.fingerprint(table) == before


def test_pass_over_the_delete_fraction_is_refused(lakesweep, table):
    lakesweep.set_property(table, "lakesweep.maxDeleteFraction", "0.7")
    lakesweep.set_policy(table)
    before = storage.fingerprint(table)

    outcome = lakesweep.run(table, expect=Exit.REFUSED)

    assert "lakesweep.maxDeleteFraction" in outcome.stderr
    assert storage.fingerprint(table) == before


def test_pass_at_the_delete_fraction_goes_ahead(lakesweep, table, deltalake):
    lakesweep.set_property(table, "lakesweep.maxDeleteFraction", "0.75")

    lakesweep.expire(table)

    assert deltalake.ids(table) == [3]


def test_only_a_dry_run_may_look_ahead(lakesweep, table):
    lakesweep.set_policy(table)
    version = delta_log.version(table)
    as_of = ["--as-of", ago(-40).strftime("%Y-%m-%dT%H:%M:%SZ")]

    assert lakesweep.run(table, "--dry-run", *as_of).step("DELETE")["rows"] == 4
    lakesweep.run(table, *as_of, expect=Exit.USAGE)

    assert delta_log.version(table) == version
