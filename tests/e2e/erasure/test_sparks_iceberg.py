"""`erase` on Iceberg tables that Spark wrote, and goes on using."""

import pytest

from iceberg.spark_table import Table, row, without


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (3, "merge-on-read")])
def test_spark_reads_the_rows_that_stay(lakesweep, requests, spark, version, mode):
    name = f"requested{version}"
    table = Table(spark, lakesweep, f"hadoop.db.{name}", spark.iceberg_warehouse / "db" / name)
    rows = [row(number) for number in range(5)]
    table.create(version, mode, rows)

    lakesweep("erase", requests("id", 1, 3, 9), table.folder, "--match", "id")

    assert table.rows() == without(rows, 1, 3)
    assert table.kinds() == {(0, "PARQUET")}
    table.assert_spark_carries_on(without(rows, 1, 3))
