"""A hold keeps its rows' values, whatever another engine does, and nobody else's."""

import pytest

from harness import canary, storage
from harness.canary import HIGH, LOW
from harness.runner import ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events, with_column

DATA = with_column(events([1] * 6), "note", [LOW, HIGH, *"abcd"])
FEATURES = {"delta.columnMapping.mode": "name", "delta.enableRowTracking": "true"}


def stored(table):
    return {each.canary for each in canary.find_in_data(table)}


@pytest.mark.parametrize("features", [{}, DELETION_VECTORS | FEATURES], ids=["plain", "vectors"])
def test_neighbours_leave_and_storage_does_not_grow(lakesweep, spark, table, features):
    spark.create(table, DATA, NO_RETENTION | features)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE id = 0")

    for number in range(1, 6):
        lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = {number}")
        lakesweep.run(table)
        assert len([file for file in storage.data_files(table) if file.suffix == ".parquet"]) == 1

    assert stored(table) == {LOW}
    assert spark.ids(table) == [0]


@pytest.mark.parametrize(
    ("features", "statement"),
    [
        ({}, "UPDATE {} SET note = 'other' WHERE id = 0"),
        (DELETION_VECTORS, "DELETE FROM {} WHERE id = 0"),
        (FEATURES, "ALTER TABLE {} DROP COLUMN note"),
    ],
    ids=["update", "delete", "drop"],
)
def test_a_value_that_spark_takes_out_stays_stored(lakesweep, spark, table, features, statement):
    spark.create(table, DATA, NO_RETENTION | features)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE id = 0")
    spark.sql(statement.format(ref(table)))
    spark.sql(f"REORG TABLE {ref(table)} APPLY (PURGE)")

    lakesweep.run(table)
    assert LOW in stored(table)

    lakesweep.sql(f"ALTER TABLE {ref(table)} DROP HOLD h")
    lakesweep.run(table)
    assert LOW not in stored(table)


@pytest.mark.parametrize(
    ("change", "partition_by"),
    [
        (lambda data: data.drop_columns("note"), None),
        (lambda data: data.drop_columns("region"), ["region"]),
        (lambda data: with_column(data, "score", data["score"].cast("float32")), None),
    ],
    ids=["column", "partition", "narrowed"],
)
def test_what_an_overwrite_left_out_stays_stored(
    lakesweep, spark, deltalake, table, change, partition_by
):
    data = DATA.slice(0, 1).append_column("score", [[0.1]])
    deltalake.create(table, data, NO_RETENTION, partition_by)
    lakesweep.sql(f"ALTER TABLE {ref(table)} SET HOLD h WHERE id = 0")
    [original] = storage.data_files(table)
    rows = spark.session.sql(spark.staged(change(data)))
    rows.write.save(str(table), "delta", "overwrite", overwriteSchema="true")

    lakesweep.sql(f"VACUUM {ref(table)}")

    assert original.exists()
