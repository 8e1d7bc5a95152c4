"""Spark with Delta, as a session that is already running."""

import os
import sys
import time
from pathlib import Path

from pyspark.sql import SparkSession

from bench.measure import Usage

JARS = Path(os.environ.get("LAKESWEEP_JARS", Path(sys.prefix) / "jars"))
CORES = str(os.cpu_count())

SETTINGS: dict[str, str | int | float | bool | None] = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "8g",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # The defaults are for clusters, and would cost one machine hundreds of empty tasks.
    "spark.sql.shuffle.partitions": CORES,
    "spark.databricks.delta.snapshotPartitions": CORES,
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": CORES,
    "spark.databricks.delta.vacuum.parallelDelete.enabled": "true",
}


class WarmSpark:
    """Starts on first use, which `race` does not count."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._session: SparkSession | None = None

    def close(self) -> None:
        if self._session:
            self._session.stop()

    def measure(self, *statements: str) -> Usage:
        self._session = self._session or self._start()
        java = self._session._jvm
        assert java is not None
        java.org.apache.spark.sql.delta.DeltaLog.clearCache()
        process = Path(f"/proc/{java.ProcessHandle.current().pid()}")
        # This starts the record of peak memory afresh.
        (process / "clear_refs").write_text("5")
        start, cpu_before = time.perf_counter(), _cpu_seconds(process)
        for statement in statements:
            self._session.sql(statement).collect()
        peak_kib = (process / "status").read_text().partition("VmHWM:")[2].split()[0]
        usage = Usage(
            time.perf_counter() - start, _cpu_seconds(process) - cpu_before, int(peak_kib) << 10
        )
        _await_rest(process)
        return usage

    def write_delta(self, source: Path, table: Path, codec: str) -> None:
        """Writes each Parquet file of `source` again, as Spark does by default."""
        self._session = self._session or self._start()
        settings = {
            "spark.sql.parquet.outputTimestampType": "INT96",
            "spark.sql.parquet.compression.codec": codec,
            # So that a task takes one whole file.
            "spark.sql.files.maxPartitionBytes": "8g",
            "spark.sql.files.openCostInBytes": "8g",
        }
        before = {key: self._session.conf.get(key) for key in settings}
        for key, value in settings.items():
            self._session.conf.set(key, value)
        self._session.read.parquet(str(source)).write.save(str(table), "delta")
        for key, earlier in before.items():
            self._session.conf.set(key, str(earlier))

    def _start(self) -> SparkSession:
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", AWS_EC2_METADATA_DISABLED="true")
        settings = SETTINGS | {
            "spark.driver.extraClassPath": str(JARS / "*"),
            "spark.sql.warehouse.dir": str(self._scratch / "warehouse"),
        }
        return SparkSession.builder.config(map=settings).getOrCreate()


def _await_rest(process: Path) -> None:
    """The JVM goes on compiling after a statement, which would slow the next contender."""
    for _ in range(100):
        before = _cpu_seconds(process)
        time.sleep(0.2)
        if _cpu_seconds(process) - before < 0.03:
            return


def _cpu_seconds(process: Path) -> float:
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
