"""`verify` on other engines' tables. The unit tests go through the hiding places on a clock."""

import json
import shutil

import pytest

from harness import storage, tables
from harness.canary import HIGH
from harness.runner import Exit, Lakesweep, ref
from harness.stores import on
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events, with_column

# Without these, the log has no values to wait for.
NO_STATISTICS = {"delta.dataSkippingNumIndexedCols": "0"}


def test_finds_what_spark_leaves_behind(lakesweep, spark, table):
    properties = DELETION_VECTORS | {"delta.enableChangeDataFeed": "true"}
    spark.create(table, events([100, 101, 102, 1]), properties)
    spark.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
    spark.sql(f"UPDATE {ref(table)} SET note = 'new' WHERE id = 1")
    lakesweep.set_policy(table)

    found = lakesweep.verify(table, expect=Exit.OVERDUE)["findings"]

    rows = {place: finding["rows"] for place, finding in found.items() if finding["rows"]}
    assert rows == {"live files": 2, "deletion vectors": 2, "change feed": 2}
    assert found["predicates"]["clears"] > str(ago(-29).date())


def test_erasure_request_is_followed_to_the_end_and_never_quoted(lakesweep, deltalake, table):
    data = with_column(events([1, 1]), "note", [HIGH, "kept"])
    deltalake.create(table, data, NO_RETENTION | NO_STATISTICS)
    request = ("--where", f"note = '{HIGH}'")

    before = lakesweep.verify(table, *request, expect=Exit.OVERDUE)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE {request[1]}")
    deleted = lakesweep.verify(table, *request)
    lakesweep.run(table)
    after = lakesweep.verify(table, *request)

    assert before["findings"]["live files"]["rows"] == 1
    assert (deleted["verdict"], deleted["findings"]["removed files"]["rows"]) == ("pending", 1)
    assert (after["verdict"], after["request"]) == ("clean", "note = ?")
    assert "Backups" in after["not_covered"]
    assert HIGH not in json.dumps([before, deleted, after], ensure_ascii=False)
    assert HIGH.encode() not in (lakesweep.home / "home.db").read_bytes()


@pytest.mark.parametrize("damage", ["live", "missing", "stray", "log", "predicate"])
def test_what_cannot_be_read_is_unknown(lakesweep, deltalake, table, damage):
    deltalake.create(table, events([1]))
    lakesweep.set_policy(table)
    assert lakesweep.verify(table)["verdict"] == "clean"
    [file] = storage.data_files(table)
    match damage:
        case "live":
            file.write_text("damaged")
        case "missing":
            file.unlink()
        case "stray":
            (table / "part-lost.parquet").write_text("damaged")
        case "log":
            shutil.rmtree(table / "_delta_log")
    request = ["--where", "absent = 1"] if damage == "predicate" else []

    assert lakesweep.verify(table, *request, expect=Exit.FAILED)["verdict"] == "unknown"


def test_reads_only_what_statistics_leave_open(lakesweep, deltalake, table):
    deltalake.create(table, events([1, 2]))
    deltalake.append(table, events([33, 2]))
    lakesweep.set_policy(table)

    assert lakesweep.verify(table)["files_read"] == 1
    assert lakesweep.verify(table, "--every-file")["files_read"] == 2
    assert "live files, pending: 1 row" in lakesweep("verify").stdout


@on("s3")
def test_old_versions(bucket, deltalake, tmp_path):
    lakesweep, table = Lakesweep(tmp_path / "home", bucket.env()), bucket / "events"
    bucket.enable_versioning()
    deltalake.create(table, events([100, 1]), NO_RETENTION | NO_STATISTICS)
    lakesweep.expire(table)

    finding = lakesweep.verify(table, expect=Exit.OVERDUE)["findings"]["old object versions"]
    assert finding["rows"] == 1
    assert "lakesweep.vacuum.deleteVersions to true, then run VACUUM FULL" in finding["remedy"]

    lakesweep.set_property(table, "lakesweep.vacuum.deleteVersions", "true")
    lakesweep.sql(f"VACUUM {ref(table)} FULL")
    assert lakesweep.verify(table)["verdict"] == "clean"


@on("s3", "azure")
def test_on_object_stores(bucket, deltalake, tmp_path):
    lakesweep, table = Lakesweep(tmp_path / "home", bucket.env()), bucket / "lake/events"
    deltalake.create(table, events([100, 1]), NO_RETENTION | NO_STATISTICS)
    [found] = lakesweep("--json", "discover", bucket / "lake").rows
    lakesweep.set_policy(table)
    lakesweep.verify(found["table"], expect=Exit.OVERDUE)
    lakesweep.run()
    assert lakesweep.verify(table)["verdict"] == "clean"


def test_table_without_a_policy_reports_its_removed_files(lakesweep, deltalake, table):
    tables.create_empty(table, events([1]).schema)
    assert lakesweep.verify(table)["verdict"] == "clean"
    deltalake.append(table, events([1]))
    deltalake.overwrite(table, events([1]))

    receipt = lakesweep.verify(table)

    assert (receipt["verdict"], receipt["policy"]) == ("pending", None)
    assert receipt["findings"]["removed files"]["clears"] == str(ago(-7).date())
