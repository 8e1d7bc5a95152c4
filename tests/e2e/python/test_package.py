"""`import lakesweep`."""

import pickle
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import lakesweep
from harness import REPOSITORY, storage
from harness.runner import BINARY, HANG_SECONDS
from harness.stores import on
from harness.tables import NO_RETENTION, ago, events
from lakesweep import executors

POLICY = "DELETE ROWS 30 DAYS AFTER created_at"


def test_results_go_straight_into_pandas_and_polars(deltalake, table):
    deltalake.create(table, events([100, 1]), NO_RETENTION)
    lakesweep.sql(f"ALTER TABLE '{table}' {POLICY}")
    assert lakesweep.verify(table)["verdict"].to_pylist() == ["overdue"]
    assert lakesweep.run(table, dry_run=True, as_of=ago(-40))["rows"][0].as_py() == 2

    steps = lakesweep.run([table])

    assert deltalake.ids(table) == [1]
    assert pd.DataFrame.from_arrow(steps).set_index("step").loc["DELETE", "rows"] == 1
    assert pl.DataFrame(lakesweep.verify())["verdict"].to_list() == ["pending"]
    assert lakesweep.sql(f"SELECT id FROM '{table}'").to_pandas()["id"].to_list() == [1]


def test_retention_file(deltalake, table, tmp_path):
    deltalake.create(table, events([100, 1]), NO_RETENTION)
    file = tmp_path / "retention.yaml"
    file.write_text(f"version: 1\nsources: [.]\ntables: [{{match: ev*, rules: {{r: {POLICY}}}}}]")

    assert lakesweep.plan(file)["rows_deleted"].to_pylist() == [1]
    assert lakesweep.apply(file)["status"].to_pylist() == ["applied"]
    assert lakesweep.verify(retention=file)["verdict"].to_pylist() == ["overdue"]
    lakesweep.run(retention=file)

    assert deltalake.ids(table) == [1]


@on("s3", "azure")
def test_storage_options_as_in_deltalake(bucket, deltalake):
    table = bucket / "events"
    deltalake.create(table, events([1]), NO_RETENTION)
    [removed] = table.data_keys()
    deltalake.overwrite(table, events([1]))
    options = {"storage_options": table.storage_options}

    [path] = lakesweep.vacuum(str(table), dry_run=True, **options)["path"].to_pylist()
    assert path.endswith(removed)
    assert removed in table.data_keys()
    lakesweep.vacuum(str(table), retain_hours=0, **options)
    assert removed not in table.data_keys()


def test_ingest_into_a_path_with_quotes(deltalake, tmp_path):
    (tmp_path / "landing").mkdir()
    (tmp_path / "landing/a.csv").write_text("id\n1\n2\n")
    table = tmp_path / "it's; DRY RUN"
    for _ in range(2):
        lakesweep.ingest("landing", table, checkpoint="point", options={"inferColumnTypes": True})
    assert deltalake.ids(table) == [1, 2]
    assert lakesweep.vacuum(table)["path"].to_pylist() == [str(table)]


def test_errors_carry_their_class_and_the_rows_so_far(deltalake, table, tmp_path):
    deltalake.create(table, events([1]))
    with pytest.raises(lakesweep.RefusedError) as refusal:
        lakesweep.vacuum(table, retain_hours=1)
    assert refusal.value.error_class.startswith("DELTA_")
    with pytest.raises(lakesweep.UsageError, match="PARSE_SYNTAX_ERROR"):
        lakesweep.sql("VACUUM")
    with pytest.raises(lakesweep.PartlyDoneError) as partly:
        lakesweep.run([tmp_path / "absent", table])
    again = pickle.loads(pickle.dumps(partly.value))
    assert again.error_class == "DELTA_MISSING_DELTA_TABLE"
    assert again.result["status"][0].as_py() == "failed"


@pytest.mark.parametrize("mistake", [{"table": []}, {"as_of": ago(-400)}])
def test_slip_in_the_arguments_deletes_nothing(deltalake, table, mistake):
    deltalake.create(table, events([100, 1]))
    lakesweep.sql(f"ALTER TABLE '{table}' {POLICY}")
    with pytest.raises(lakesweep.UsageError):
        lakesweep.run(**mistake)
    assert deltalake.ids(table) == [0, 1]


def test_other_threads_run_and_ctrl_c_stops_it():
    # The thread can only speak if the endless query has let go of the GIL.
    script = """if True:
        import threading, lakesweep
        lakesweep.sql("SELECT 1")
        threading.Timer(0.5, print, ["running"], {"flush": True}).start()
        try:
            lakesweep.sql("SELECT sum(id % 7) FROM range(1000000000000000)")
        except KeyboardInterrupt:
            print(lakesweep.sql("SELECT 'stopped'")[0][0])"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=-1, text=True) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=HANG_SECONDS)[0] == "stopped\n"
        finally:
            process.kill()


class Speculating:
    """Runs all tasks twice at once."""

    def map(self, tasks, access):
        with ThreadPoolExecutor() as threads:
            runs = [threads.submit(lambda: list(executors.answer(tasks, access))) for _ in range(2)]
        return runs[1].result()

    def cancel(self):
        pass


def test_tasks_that_run_twice_are_harmless(deltalake, table):
    deltalake.create(table, events([100, 100, 1, 1, 100]), NO_RETENTION, partition_by=["region"])
    lakesweep.sql(f"ALTER TABLE '{table}' {POLICY}; ALTER TABLE '{table}' SET HOLD h WHERE id = 9")

    lakesweep.run(table, executor=Speculating())

    assert deltalake.ids(table) == [2, 3]
    [receipt] = lakesweep.verify(table, executor=Speculating()).to_pylist()
    assert sum(finding["rows"] for finding in receipt["findings"]) == 0


def test_erasure_on_an_executor(deltalake, table, tmp_path):
    deltalake.create(table, events([1] * 4), NO_RETENTION, partition_by=["region"])
    lakesweep.sql(f"ALTER TABLE '{table}' SET HOLD h WHERE id = 2")
    (file := tmp_path / "requests.csv").write_text("name;who\na;NOTE 0\nb;NOTE 2\nc;NOTE 22")
    common = {"id": "name", "match": {"who": ["upper(note)", "email"]}, "executor": Speculating()}

    erased = lakesweep.erase(file, table, **common)
    lakesweep.vacuum(table, executor=Speculating())
    verdicts = lakesweep.verify(table, requests=file, receipts=tmp_path / "proof", **common)

    assert deltalake.ids(table) == [1, 2, 3]
    assert erased["status"].to_pylist() == ["done", "held", "no rows"]
    assert verdicts["verdict"].to_pylist() == ["pending", "held", "clean"]
    assert len(storage.objects(tmp_path / "proof")) == 3


def test_failure_of_a_task_or_of_the_executor_is_raised(deltalake, table):
    deltalake.create(table, events([100, 100, 1, 1]), partition_by=["region"])
    lakesweep.sql(f"ALTER TABLE '{table}' {POLICY}")
    broken = Speculating()
    broken.map = lambda *_: 1 / 0
    with pytest.raises(lakesweep.RetryableError, match="EXECUTOR_FAILED"):
        lakesweep.run(table, executor=broken)
    assert deltalake.ids(table) == [0, 1, 2, 3]

    min(storage.data_files(table)).unlink()
    with pytest.raises(lakesweep.PartlyDoneError, match="FILE_NOT_FOUND"):
        lakesweep.run(table, executor=Speculating())


class WithoutTheDisk(Speculating):
    def __init__(self, folder):
        self.folder = folder

    def map(self, tasks, access):
        away = self.folder.rename(self.folder.with_name("away"))
        answers = list(executors.answer(tasks, access))
        away.rename(self.folder)
        return answers


@pytest.mark.parametrize("mode", ["full", "lite"])
def test_executor_that_cannot_see_the_table_proves_nothing(deltalake, table, mode):
    deltalake.create(table, events([1, 1]), NO_RETENTION, partition_by=["region"])
    lakesweep.sql(f"DELETE FROM '{table}' WHERE TRUE")

    with pytest.raises(lakesweep.LakesweepError, match="cannot see"):
        lakesweep.vacuum(table, mode=mode, executor=WithoutTheDisk(table))

    lakesweep.vacuum(table, mode=mode)
    assert not storage.data_files(table)


def test_warning_may_name_a_file_that_is_not_utf8(tmp_path, caplog):
    (tmp_path / "landing").mkdir()
    for name in ("b\udce9.json", "c\udce9.json"):
        (tmp_path / "landing" / name).write_text("{")
    options = {"schema": "id INT", "mode": "FAILFAST"}

    with pytest.raises(lakesweep.LakesweepError, match="Nothing was loaded"):
        lakesweep.ingest("landing", tmp_path / "t", checkpoint="point", options=options)

    assert "\ufffd.json" in caplog.text


def test_examples_of_the_docs(deltalake, tmp_path):
    page = (REPOSITORY / "docs/python.md").read_text()
    calls, pipeline = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "pipeline.py").write_text(pipeline)

    subprocess.run([BINARY, "demo", "events"], check=True)
    subprocess.run([sys.executable, "-c", calls], check=True)
    subprocess.run([BINARY, "pipeline", "run", "pipeline.py"], check=True)

    [folder] = tmp_path.glob("home/tables/main/default/purchases*")
    assert 7900 < deltalake.query(folder, "SELECT count(*) FROM t")[0][0].as_py() <= 8000
