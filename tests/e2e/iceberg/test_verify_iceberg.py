"""`verify` and `discover` on pyiceberg's tables."""

import pyarrow.parquet as pq
import pytest

from harness import iceberg
from harness.runner import Exit
from harness.tables import events

NO_RETENTION = {"iceberg.deletedFileRetentionDuration": "0 hours"}


@pytest.mark.parametrize("kind", ["tag", "branch"])
def test_row_behind_a_reference(sweeper, lake, kind):
    table = lake.create(events([100, 1]), properties=NO_RETENTION)
    getattr(table.load().manage_snapshots(), f"create_{kind}")(table.head(), "audit").commit()
    iceberg.expire(sweeper, table)

    finding = sweeper.verify(table, expect=Exit.OVERDUE)["findings"]["tags and branches"]
    assert (finding["rows"], finding["clears"]) == (1, None)
    assert "audit" in finding["reason"]
    assert "DROP TAG or DROP BRANCH" in finding["remedy"]

    getattr(table.load().manage_snapshots(), f"remove_{kind}")("audit").commit()
    sweeper.run(table)
    assert sweeper.verify(table)["verdict"] == "clean"
    assert table.stored_files() == table.live_files()


def test_imported_file_is_remembered_after_its_snapshots_expire(sweeper, lake, tmp_path):
    table, outside = lake.create(properties=NO_RETENTION), tmp_path / "imported.parquet"
    pq.write_table(events([100, 1]), outside)
    table.load().add_files([str(outside)])
    iceberg.expire(sweeper, table)

    assert sweeper.verify(table, expect=Exit.OVERDUE)["findings"]["imported files"]["rows"] == 1
    outside.unlink()
    assert sweeper.verify(table)["verdict"] == "clean"


def test_request_finds_its_value_in_a_dropped_hold(sweeper, lake):
    table = lake.create(events([1]))
    sweeper.sql(f"ALTER TABLE {table} SET HOLD h WHERE note = 'x'; ALTER TABLE {table} DROP HOLD h")
    assert "predicates" in sweeper.verify(table, "--where", "note = 'x'")["findings"]


@pytest.mark.parametrize("lake", ["local", "rest", "seaweedfs"], indirect=True)
def test_discover_enrols_a_catalogs_tables(sweeper, lake):
    policy = {"autottl.expireInDays": "30", "autottl.timestampColumn": "created_at"}
    expiring = lake.create(events([100, 1]), properties=policy)
    plain = lake.create(events([100, 1]), name="plain")

    rows = sweeper("--json", "discover", f"{iceberg.CATALOG}.{lake.namespace}").rows
    sweeper.run()

    policies = {row["table"]: row["policy"] for row in rows}
    assert policies == {str(expiring): "30 days after created_at", str(plain): None}
    assert (expiring.ids(), plain.ids()) == ([1], [0, 1])


def test_discover_walks_a_hadoop_catalog(configured, tmp_path):
    lakesweep = configured({"type": "hadoop", "warehouse": str(tmp_path / "warehouse")})
    name = f"{iceberg.CATALOG}.db.events"
    lakesweep.sql(f"CREATE TABLE {name} (id BIGINT)")
    assert [row["table"] for row in lakesweep("--json", "discover", iceberg.CATALOG).rows] == [name]
