"""SparkExecutor on a master and two workers on loopback, with a table on MinIO."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyspark
import pytest

import lakesweep
from bench.proxy import Proxy
from bench.servers import free_port
from harness.runner import HANG_SECONDS
from harness.service import eventually
from harness.stores import on
from harness.tables import NO_RETENTION, events

SPARK_HOME = Path(pyspark.__file__).parent
FILES = 12


@contextmanager
def daemon(role, log, *arguments):
    java_class = f"org.apache.spark.deploy.{role.lower()}.{role}"
    command = [SPARK_HOME / "bin/spark-class", java_class, "--host", "127.0.0.1", *arguments]
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """The master's address, and the workers' processes."""
    for name, value in {
        "SPARK_HOME": SPARK_HOME,
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": tmp_path,
        "SPARK_DAEMON_JAVA_OPTS": "-XX:TieredStopAtLevel=1 -Dspark.master.rest.enabled=false",
        "PYSPARK_PYTHON": sys.executable,
    }.items():
        monkeypatch.setenv(name, str(value))
    port, log = free_port(), tmp_path / "master.log"
    master = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        stack.enter_context(daemon("Master", log, "--port", str(port), "--webui-port", "0"))
        eventually(lambda: "ALIVE" in log.read_text())
        sizes = ["--cores", "1", "--memory", "1g", "--webui-port", "0"]
        workers = [
            stack.enter_context(
                daemon("Worker", tmp_path / f"{n}.log", *sizes, "-d", tmp_path / str(n), master)
            )
            for n in range(2)
        ]
        eventually(lambda: log.read_text().count("Registering worker") == 2)
        yield master, workers


class Assassin(Proxy):
    """Kills a worker, with its executor, while that is writing one of the rewritten files."""

    victim = None

    def answer(self, request):
        reply = super().answer(request)
        writes = [r for r in self.requests if r.method == "PUT" and "/part-" in r.path]
        if self.victim and len(writes) >= FILES // 3:
            victim, self.victim = self.victim, None
            os.killpg(victim.pid, signal.SIGKILL)
        return reply


@on("s3")
@pytest.mark.spark
@pytest.mark.sampled
@pytest.mark.parametrize("kill", [True, False], ids=["worker-killed", "steady"])
def test_result_equals_the_local_one(bucket, deltalake, cluster, tmp_path, kill):
    master, workers = cluster
    data = events([100, 1] * FILES).append_column("shard", [[n // 2 for n in range(2 * FILES)]])
    local, spread = bucket / "local", bucket / "spread"
    options = {"storage_options": local.storage_options}
    for table in (local, spread):
        deltalake.create(table, data, NO_RETENTION, partition_by=["shard"])
        lakesweep.sql(f"ALTER TABLE '{table}' DELETE ROWS 30 DAYS AFTER created_at", **options)
    small = bucket / "spread-small"
    for first in (0, 2, 4):
        deltalake.append(small, events([1, 1], first))
    originals = spread.data_keys()
    [expected] = lakesweep.verify(str(local), **options)["findings"][0].as_py()
    steps = lakesweep.run(str(local), **options).to_pylist()

    with Assassin(bucket.port) as proxy:
        proxy.victim = workers[0] if kill else None
        arguments = [master, str(spread), json.dumps(bucket.env(proxy.port))]
        driver = [sys.executable, Path(__file__).with_name("cluster_driver.py"), *arguments]
        results = json.loads(subprocess.check_output(driver, timeout=3 * HANG_SECONDS))

    assert deltalake.rows(spread) == deltalake.rows(local)[2:]
    assert deltalake.ids(spread) == list(range(5, 2 * FILES, 2))
    assert deltalake.ids(small) == list(range(6))
    assert len(deltalake.open(small).file_uris()) == 1
    assert results["optimize"][0]["metrics"]["numFilesRemoved"] == 3
    assert results["erased"] == [1, 1]
    assert all("removed files" in row["detail"] for row in results["verdicts"])
    assert spread.data_keys().isdisjoint(originals)
    assert results["before"][0]["overdue_rows"] == expected["overdue_rows"] == FILES
    for key in ("step", "rows", "files_removed", "files_added"):
        assert [step[key] for step in results["steps"]] == [step[key] for step in steps]
    assert (workers[0].poll() is not None) == kill
    logs = [file.read_text() for file in tmp_path.glob("[01]/*/*/stderr")]
    assert sum("Finished task" in log for log in logs) == 2
