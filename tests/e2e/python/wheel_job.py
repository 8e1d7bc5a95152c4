"""Usage: FIRST OPTIONS. The main job, as a user with the wheel runs it. FIRST is imported first."""

import importlib
import json
import sys
from datetime import datetime, timedelta
from pathlib import Path

importlib.import_module(sys.argv[1])

import pyarrow as pa  # noqa: E402
from deltalake import DeltaTable, QueryBuilder, write_deltalake  # noqa: E402
from pyspark.sql import SparkSession  # noqa: E402

import lakesweep  # noqa: E402


def expire(table, storage_options=None, executor=None):
    times = [datetime.now() - timedelta(days) for days in (100, 100, 1, 1)]
    data = pa.table({"id": range(4), "shard": [0, 1, 0, 1], "created_at": times})
    common = {"storage_options": storage_options}
    retention = {"delta.deletedFileRetentionDuration": "interval 0 hours"}
    write_deltalake(table, data, partition_by=["shard"], configuration=retention, **common)
    lakesweep.sql(f"ALTER TABLE '{table}' DELETE ROWS 30 DAYS AFTER created_at", **common)
    lakesweep.run(table, executor=executor, **common)
    assert lakesweep.sql(f"SELECT count(*) FROM '{table}'", **common)[0].to_pylist() == [2]
    # After `to_pyarrow_table`, Python 3.15 can hang as it exits, with or without lakesweep.
    left = QueryBuilder().register("t", DeltaTable(table, **common)).execute("SELECT id FROM t")
    assert sorted(pa.table(left.read_all())["id"].to_pylist()) == [2, 3]


assert Path(lakesweep.__file__).is_relative_to(sys.prefix)
expire(f"./{sys.argv[1]}")
if sys.argv[2:]:
    expire("s3://wheel/events", json.loads(sys.argv[2]))
    settings = {"spark.driver.host": "127.0.0.1", "spark.ui.enabled": "false"}
    spark = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    expire("./spread", executor=lakesweep.SparkExecutor(spark))
    assert spark.sparkContext.statusTracker().getJobIdsForGroup(None)
    spark.stop()
