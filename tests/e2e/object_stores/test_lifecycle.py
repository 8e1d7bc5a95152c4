"""What works on local disk works in object stores, and deltalake reads the result."""

from contextlib import ExitStack
from urllib.parse import quote

import pytest

from harness import canary, delta_log, processes, storage
from harness.canary import HIGH
from harness.engines import rows_of
from harness.runner import Exit, Lakesweep, ref
from harness.stores import on
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago, events, unexpired, with_column

everywhere = on("local", "s3", "azure", "gcs")

ANY_AGE = ("--conf", "spark.databricks.delta.retentionDurationCheck.enabled=false")
AWKWARD = ["a b", "100%", "a%20b", "a+b", "Zürich 東京", "a&b=<c>?#"]


def holds_only_live_files(copy):
    return storage.data_files(copy) == delta_log.live_files(copy)


@everywhere
@pytest.mark.parametrize("vectors", ["false", "true"], ids=["rewrite", "vectors"])
def test_table_lives_from_creation_to_erasure(lakesweep, table, deltalake, download, vectors):
    lakesweep.sql(f"""
        CREATE TABLE t (id BIGINT, created_at TIMESTAMP, note STRING) LOCATION '{table}'
        TBLPROPERTIES ('delta.enableDeletionVectors' = '{vectors}');
        INSERT INTO t VALUES (0, now() - INTERVAL 40 DAYS, '{HIGH}'),
            (1, now(), 'a'), (2, now(), 'b'), (3, NULL, 'c');
        ALTER TABLE t DELETE ROWS 30 DAYS AFTER created_at""")
    before = table.contents()
    assert lakesweep.run("--dry-run").step("DELETE")["rows"] == 1
    assert table.contents() == before

    lakesweep.run()
    assert deltalake.ids(table) == [1, 2, 3]
    assert deltalake.ids(table, version=1) == [0, 1, 2, 3]
    assert any(key.endswith(".bin") for key in table.data_keys()) == (vectors == "true")

    lakesweep.sql("DELETE FROM t WHERE id = 1; REORG TABLE t APPLY (PURGE)")
    assert deltalake.ids(table) == [2, 3]
    assert lakesweep.sql("SELECT id FROM t ORDER BY id").rows == [{"id": 2}, {"id": 3}]

    lakesweep.sql("RESTORE TABLE t TO VERSION AS OF 2")
    assert deltalake.ids(table) == [0, 1, 2, 3]

    lakesweep.set_property(table, *next(iter(NO_RETENTION.items())))
    lakesweep.sql("ALTER TABLE t INHERIT PREDICTIVE OPTIMIZATION")
    lakesweep.run("t")
    copy = download(table)
    assert deltalake.ids(table) == [1, 2, 3]
    assert canary.find_in_data(copy) == set()
    assert holds_only_live_files(copy)
    assert delta_log.checkpoints(copy)

    lakesweep.run("t")
    assert delta_log.version(download(table)) == delta_log.version(copy)


@everywhere
def test_awkward_partition_values_survive(lakesweep, table, deltalake, download):
    regions = AWKWARD * 2
    data = with_column(events([40] * len(AWKWARD) + [1] * len(AWKWARD)), "region", regions)
    deltalake.create(table, data, NO_RETENTION, ["region"])
    inserted = [f"({100 + n}, now(), '{region}', 'new')" for n, region in enumerate(AWKWARD)]

    lakesweep.sql(f"INSERT INTO {ref(table)} VALUES {', '.join(inserted)}")
    lakesweep.expire(table)

    rows = deltalake.rows(table)
    assert rows[: len(AWKWARD)] == rows_of(unexpired(data))
    assert [row["region"] for row in rows] == regions
    assert holds_only_live_files(download(table))


@everywhere
@pytest.mark.parametrize("mode", ["FULL", "LITE", "INVENTORY"])
def test_vacuum_takes_garbage_and_nothing_near_it(lakesweep, bucket, deltalake, mode):
    table = bucket / "t"
    deltalake.create(table, events([1]), NO_RETENTION)
    [removed] = table.data_keys()
    deltalake.overwrite(table, events([1], first_id=1))
    orphans = {table.put(f"p={value}/orphan") for value in AWKWARD}
    table.put("_hidden/file")
    deltalake.create(table / "nested", events([1]))
    # It sorts before the log that shows its folder to be a table.
    table.put("nested/A.parquet")
    (bucket / "t2").put("orphan")
    bucket.put("t.txt", b"")
    before = bucket.keys("")
    clause = mode
    if mode == "INVENTORY":
        root = f"file://{bucket.uri}" if bucket.uri.startswith("/") else bucket.uri
        rows = ", ".join(f"('{root}/{quote(key)}', 1, false, 0)" for key in before)
        columns = "path, length, isDir, modificationTime"
        clause = f"USING INVENTORY (SELECT * FROM (VALUES {rows}) AS i({columns}))"
    garbage = {removed} if mode == "LITE" else {removed, *orphans}

    planned = lakesweep.sql(f"VACUUM {ref(table)} {clause} DRY RUN", *ANY_AGE).rows
    assert len(planned) == len(garbage)
    assert {"path": f"{table}/{removed}"} in planned
    assert bucket.keys("") == before

    lakesweep.sql(f"VACUUM {ref(table)} {clause}", *ANY_AGE)
    assert before - bucket.keys("") == {table.key(key) for key in garbage}
    assert deltalake.ids(table) == [1]


def test_young_orphan_stays(lakesweep, table, deltalake):
    deltalake.create(table, events([1]), NO_RETENTION)
    table.put("being-written.parquet")
    before = table.data_keys()

    lakesweep.sql(f"VACUUM {ref(table)}")

    assert table.data_keys() == before


def test_folder_markers_are_not_taken_for_files(lakesweep, bucket, table, deltalake):
    deltalake.create(table, events([1, 40]), NO_RETENTION, ["region"])
    [live] = [key for key in table.data_keys() if key.startswith("region=eu/")]
    for folder in (table, table / "_delta_log", table / "region=eu", table / "region=us"):
        if bucket.uri.startswith("s3"):
            bucket.put(f"{folder.path}/", b"")
        else:
            bucket.put(folder.path, b"", metadata={"hdi_isfolder": "true"})
    lakesweep.set_policy(table)

    report = lakesweep.run(table, *ANY_AGE)

    assert report.step("VACUUM")["files_removed"] == 1
    assert {key for key in table.data_keys() if key.endswith(".parquet")} == {live}
    # An emptied folder's name is a partition value. The next listing finds its marker alone.
    lakesweep.sql(f"VACUUM {ref(table)} FULL")
    assert not any(key.startswith("region=us") for key in table.data_keys())
    assert lakesweep.sql(f"SELECT id FROM {ref(table)}").rows == [{"id": 0}]


@everywhere
def test_clone_keeps_its_files_while_it_needs_them(lakesweep, bucket, table, deltalake, tmp_path):
    clone = bucket / "clone"
    deltalake.create(table, events([1] * 3), NO_RETENTION | DELETION_VECTORS)
    lakesweep.sql(f"""DELETE FROM {ref(table)} WHERE id = 0;
        CREATE TABLE c SHALLOW CLONE {ref(table)} LOCATION '{clone}'""")
    borrowed = table.data_keys()
    stranger = Lakesweep(tmp_path / "empty-home", bucket.env())

    stranger.sql(f"DELETE FROM {ref(table)} WHERE true; VACUUM {ref(table)}")
    assert table.data_keys() == borrowed
    assert clone.data_keys() == set()

    stranger.sql(f"REORG TABLE {ref(clone)} APPLY (PURGE); VACUUM {ref(table)}")
    assert table.data_keys() == set()
    assert deltalake.ids(clone) == [1, 2]


@on("s3")
def test_log_is_cleaned(proxied, proxy, bucket, table, deltalake, download):
    deltalake.create(table, events([1]))
    deltalake.append(table, events([1], first_id=1))
    deltalake.checkpoint(table)
    proxy.backdate(bucket.keys(""), ago(40))

    proxied.run(table)

    assert delta_log.commits(download(table))[0].version == 1
    assert deltalake.ids(table) == [0, 1]


@on("s3", "azure", "gcs")
def test_eight_racing_committers_lose_no_commit(bucket, table, deltalake, download, tmp_path):
    racers, each = 8, 4
    deltalake.create(table, events([1]).select(["id"]))

    def race(racer):
        ids = range(1 + racer * each, 1 + (racer + 1) * each)
        inserts = ";".join(f"INSERT INTO {ref(table)} VALUES ({number})" for number in ids)
        lakesweep = Lakesweep(tmp_path / f"home-{racer}", bucket.env())
        return processes.started(lakesweep, "sql", inserts)

    with ExitStack() as stack:
        for process in [stack.enter_context(race(racer)) for racer in range(racers)]:
            processes.finish(process, {Exit.DONE})

    assert deltalake.ids(table) == list(range(1 + racers * each))
    commits = delta_log.commits(download(table))
    assert [len(commit.all("add")) for commit in commits] == [1] * (1 + racers * each)
