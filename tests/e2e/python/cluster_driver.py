"""Usage: MASTER TABLE OPTIONS. Runs each command on a cluster, and prints the results."""

import json
import sys
from pathlib import Path

from pyspark.sql import SparkSession

import lakesweep

master, table, options = sys.argv[1:]
settings = {
    "spark.master": master,
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.executor.memory": "512m",
    "spark.executor.extraJavaOptions": "-XX:TieredStopAtLevel=1",
    "spark.cores.max": "2",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
}
spark = SparkSession.builder.config(map=settings).getOrCreate()
common = {"executor": lakesweep.SparkExecutor(spark), "storage_options": json.loads(options)}
requests = Path("requests.csv")
requests.write_text("id\n1\n3\n")
results = {
    "before": lakesweep.verify(table, **common)["findings"][0].as_py(),
    "steps": lakesweep.run(table, **common).to_pylist(),
    "erased": lakesweep.erase(requests, table, match="id", **common)["rows"].to_pylist(),
    "verdicts": lakesweep.verify(table, requests=requests, match="id", **common).to_pylist(),
    "vacuum": lakesweep.vacuum(table, **common).to_pylist(),
    "optimize": lakesweep.optimize(f"{table}-small", **common).to_pylist(),
}
print(json.dumps(results, default=str))
spark.stop()
