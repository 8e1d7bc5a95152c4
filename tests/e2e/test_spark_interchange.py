"""Spark works on tables that lakesweep made, and lakesweep spares the clones that Spark made."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from harness import delta_log, storage
from harness.engines import rows_of
from harness.runner import ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events

MANY_FEATURES = DELETION_VECTORS | {
    "delta.columnMapping.mode": "name",
    "delta.enableChangeDataFeed": "true",
    "delta.enableRowTracking": "true",
    "delta.enableInCommitTimestamps": "true",
}
COLUMNS = (
    "id BIGINT NOT NULL, region STRING, seen TIMESTAMP, wall TIMESTAMP_NTZ, day DATE, "
    "price DECIMAL(9, 2), tags ARRAY<STRING>, place STRUCT<city: STRING>"
)


def values(number):
    return (
        f"({number}, 'a b:{number % 2}', TIMESTAMP '2024-02-29 01:02:03.456789', "
        f"TIMESTAMP_NTZ '2024-02-29 04:05:06', DATE '2024-02-29', {number}.25, array('x', NULL), "
        f"named_struct('city', 'city {number}'))"
    )


def row(number):
    return {
        "id": number,
        "region": f"a b:{number % 2}",
        "seen": datetime(2024, 2, 29, 1, 2, 3, 456789, UTC),
        "wall": datetime(2024, 2, 29, 4, 5, 6),
        "day": date(2024, 2, 29),
        "price": Decimal(f"{number}.25"),
        "tags": ["x", None],
        "place": {"city": f"city {number}"},
    }


def insert(table, *numbers):
    return f"INSERT INTO {ref(table)} VALUES {', '.join(map(values, numbers))}"


def row_ids(spark, table):
    found = spark.sql(f"SELECT id, _metadata.row_id FROM {ref(table)}")
    return {each["id"]: each["row_id"] for each in found}


@pytest.mark.parametrize("properties", [{}, MANY_FEATURES], ids=["plain", "many-features"])
def test_spark_works_on_what_we_create_clone_and_restore(
    lakesweep, tmp_path, table, spark, properties
):
    clone = tmp_path / "clone"
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    lakesweep.sql(
        f"""CREATE TABLE {ref(table)} ({COLUMNS}) PARTITIONED BY (region)
                {f"TBLPROPERTIES ({pairs})" if pairs else ""};
            {insert(table, 0, 1, 2, 3)}"""
    )
    full = delta_log.version(table)
    lakesweep.sql(
        f"""DELETE FROM {ref(table)} WHERE id = 1;
            CREATE TABLE {ref(clone)} SHALLOW CLONE {ref(table)};
            {insert(clone, 5)};
            {insert(table, 4)};
            RESTORE TABLE {ref(table)} TO VERSION AS OF {full}"""
    )

    for each in (table, clone):
        spark.sql(insert(each, 6))

    assert spark.rows(table) == [row(number) for number in (0, 1, 2, 3, 6)]
    assert spark.rows(clone) == [row(number) for number in (0, 2, 3, 5, 6)]
    # Wrong bounds would make Spark skip the file.
    assert spark.ids(table, "price = 3.25 AND seen = '2024-02-29 01:02:03.456789'") == [3]
    if properties:
        for each in (table, clone):
            assert len(set(row_ids(spark, each).values())) == 5


def test_sparks_clone_keeps_its_files_once_registered(lakesweep, tmp_path, table, spark, deltalake):
    clone = tmp_path / "clone"
    data = events([1] * 4)
    deltalake.create(table, data, DELETION_VECTORS | NO_RETENTION)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
    spark.sql(f"CREATE TABLE {ref(clone)} SHALLOW CLONE {ref(table)}")
    borrowed = storage.data_files(table)
    deltalake.append(table, events([1], first_id=4))

    lakesweep.sql(f"CREATE TABLE c LOCATION '{clone}'")
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE true; VACUUM {ref(table)}")

    assert storage.data_files(table) == borrowed
    assert spark.rows(clone) == rows_of(data.slice(1))
