"""Spark with delta-spark and Iceberg's runtime: the reference reader and writer."""

import os
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from harness.catalog_servers import CLASSES
from harness.engines import Reader
from harness.runner import ref

JARS = Path(os.environ.get("LAKESWEEP_JARS", Path(sys.prefix) / "jars"))

ICEBERG_CATALOG = "org.apache.iceberg.spark.SparkCatalog"

SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    # Iceberg's DELETE and CALL need no extension, whose parser would see Delta's statements too.
    "spark.sql.catalog.hadoop": ICEBERG_CATALOG,
    "spark.sql.catalog.hadoop.type": "hadoop",
    "spark.sql.catalog.hadoop.cache-enabled": "false",
    "spark.sql.session.timeZone": "UTC",
    # So it commits conditionally at s3a://, and with its default log store at s3://.
    "spark.delta.logStore.s3a.impl": "io.delta.storage.S3LogStore",
    "spark.hadoop.fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem",
    # With tiny tables the time goes into planning and compiling, which these cut down.
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": (
        "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC -Xms1g"
    ),
    "spark.sql.shuffle.partitions": "1",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "2",
    "spark.sql.ui.explainMode": "simple",
    "spark.sql.artifact.isolation.enabled": "false",
}


class Spark(Reader):
    def __init__(self, scratch):
        jars = sorted(JARS.glob("*.jar"))
        assert jars, f"no jars in {JARS}: run scripts/fetch_jars.py {JARS}"
        jars += CLASSES.parent.glob("logstore/*.jar")
        os.environ.update(
            SPARK_LOCAL_IP="127.0.0.1",
            AWS_EC2_METADATA_DISABLED="true",
            PYSPARK_PYTHON=sys.executable,
        )
        self.iceberg_warehouse = scratch / "iceberg"
        settings = SETTINGS | {
            "spark.sql.catalog.hadoop.warehouse": str(self.iceberg_warehouse),
            "spark.driver.extraClassPath": os.pathsep.join(map(str, [*jars, CLASSES])),
            "spark.sql.warehouse.dir": str(scratch / "warehouse"),
            "spark.local.dir": str(scratch / "local"),
        }
        self.session = SparkSession.builder.config(map=settings).getOrCreate()
        self._staging_files = (scratch / f"staged-{number}.parquet" for number in count())

    def stop(self):
        self.session.stop()

    def sql(self, statement):
        return [row.asDict(recursive=True) for row in self.session.sql(statement).collect()]

    def forget_logs(self):
        """Call after changing a log other than by a commit: Spark only looks for new commits."""
        self.session._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()

    @contextmanager
    def configured(self, settings):
        before = {key: self.session.conf.get(key, None) for key in settings}
        for key, value in settings.items():
            self.session.conf.set(key, value)
        try:
            yield
        finally:
            for key, value in before.items():
                if value is None:
                    self.session.conf.unset(key)
                else:
                    self.session.conf.set(key, value)

    @contextmanager
    def following(self, stream, scratch):
        """Runs a stream, and yields a function that waits for it and gives the ids it has seen."""
        options = {"queryName": "seen", "checkpointLocation": str(scratch / "stream")}
        running = stream.select("id").writeStream.start(format="memory", **options)

        def read_ids():
            running.processAllAvailable()
            return sorted(row["id"] for row in self.sql("SELECT id FROM seen"))

        try:
            yield read_ids
        finally:
            running.stop()

    def query(self, table, sql, version=None):
        # A cached snapshot would let Spark answer without reading the checkpoint under test.
        self.forget_logs()
        as_of = {} if version is None else {"versionAsOf": version}
        self.session.read.load(str(table), "delta", **as_of).createOrReplaceTempView("t")
        return self.session.sql(sql).toArrow()

    def create(self, table, data, properties=None, partition_by=None):
        clauses = ""
        if partition_by:
            clauses += f" PARTITIONED BY ({', '.join(partition_by)})"
        if properties:
            pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
            clauses += f" TBLPROPERTIES ({pairs})"
        self.sql(f"CREATE TABLE {ref(table)} USING delta{clauses} AS {self.staged(data)}")

    def append(self, table, data):
        self.sql(f"INSERT INTO {ref(table)} BY NAME {self.staged(data)}")

    def staged(self, data):
        # Going through a file keeps the types exact and starts no Python worker.
        file = next(self._staging_files)
        pq.write_table(data, file)
        return f"SELECT * FROM parquet.`{file}`"
