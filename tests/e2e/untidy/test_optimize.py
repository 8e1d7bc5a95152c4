"""OPTIMIZE joins small files, and changes no row."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import canary, delta_log, storage, tables
from harness.parquet_layout import Layout
from harness.runner import Exit, ref
from harness.tables import events
from untidy import damage
from untidy.formats import POLICY, DeltaSubject, noted, parquet_files, stored_ids

HISTORY = "system.storage.predictive_optimization_operations_history"


def small(count, rows=4):
    return [events([1] * rows, first_id=rows * number) for number in range(count)]


def optimize(lakesweep, subject, clauses="", **options):
    [row] = lakesweep.sql(f"OPTIMIZE {subject.ref} {clauses}", **options).rows
    return row["metrics"]


def set_target(lakesweep, subject, size):
    is_delta = isinstance(subject, DeltaSubject)
    key = "delta.targetFileSize" if is_delta else "write.target-file-size-bytes"
    lakesweep.sql(f"ALTER TABLE {subject.ref} SET TBLPROPERTIES ('{key}' = '{size}')")


def ids_in(file):
    return pq.ParquetFile(file).read(["id"])["id"].to_pylist()


def size_of(files):
    return sum(file.stat().st_size for file in files)


def test_each_partition_gets_one_file_and_the_second_time_does_nothing(lakesweep, subject):
    subject.create(*small(5), partition_by="region")
    old, untouched = subject.live_files(), storage.fingerprint(subject.path)
    planned = optimize(lakesweep, subject, "DRY RUN")
    assert storage.fingerprint(subject.path) == untouched

    done = optimize(lakesweep, subject)

    new = subject.live_files()
    assert sorted(map(ids_in, new)) == [list(range(0, 20, 2)), list(range(1, 20, 2))]
    assert [pq.read_metadata(file).num_row_groups for file in new] == [1, 1]
    assert subject.ids() == list(range(20))
    for metrics in (planned, done):
        assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (10, 2)
        assert metrics["filesRemoved"]["totalSize"] == size_of(old)
        assert metrics["partitionsOptimized"] == 2
    assert done["filesAdded"]["totalSize"] == size_of(new)
    untouched = storage.fingerprint(subject.path)
    assert optimize(lakesweep, subject)["numFilesRemoved"] == 0
    assert storage.fingerprint(subject.path) == untouched


def test_where_takes_only_partitions(lakesweep, subject):
    subject.create(*small(3), partition_by="region")

    for clauses, named in (("WHERE id = 1", "partition columns"), ("ZORDER BY (id)", "ZORDER")):
        statement = f"OPTIMIZE {subject.ref} {clauses}"
        assert named in lakesweep.sql(statement, expect=frozenset(Exit) - {Exit.DONE}).stderr
    optimize(lakesweep, subject, "WHERE region = 'eu'")

    folders = sorted(file.parent.name for file in subject.live_files())
    assert folders == ["region=eu"] + ["region=us"] * 3


def test_files_fill_up_in_the_order_of_the_rules_time(lakesweep, subject):
    ages = [50, 10, 60, 20, 40, 30]
    subject.create(*(events([age] * 2000, 2000 * age) for age in ages), properties=POLICY)
    target = size_of(subject.live_files()) * 21 // 60
    set_target(lakesweep, subject, target)

    optimize(lakesweep, subject)

    files = subject.live_files()
    found = sorted(sorted({number // 2000 for number in ids_in(file)}) for file in files)
    assert found == [[10, 20], [30, 40], [50, 60]]


def test_pass_compacts_between_purge_and_vacuum(lakesweep, subject):
    properties = POLICY | subject.retention(days=0) | {"lakesweep.autoOptimize": "true"}
    expired = noted([canary.LOW, "kept", canary.HIGH], [100, 1, 100], first_id=50)
    subject.create(*small(3), expired, properties=properties)
    planned = lakesweep.run(subject, "--dry-run")

    done = lakesweep.run(subject)

    assert [row["step"] for row in done.rows][:4] == ["DELETE", "PURGE", "OPTIMIZE", "VACUUM"]
    assert planned.step("OPTIMIZE")["files_removed"] == done.step("OPTIMIZE")["files_removed"] == 4
    [file] = parquet_files(subject.path)
    assert sorted(ids_in(file)) == subject.ids() == [*range(12), 51]
    assert not canary.find([file])
    kinds = lakesweep.sql(f"SELECT operation_type FROM {HISTORY}").rows
    assert {"operation_type": "COMPACTION"} in kinds


def test_held_rows_are_carried_over(lakesweep, subject):
    subject.create(*small(3), properties=subject.retention(days=0))
    lakesweep.sql(f"ALTER TABLE {subject.ref} SET HOLD inquiry WHERE id = 5")

    lakesweep.sql(f"OPTIMIZE {subject.ref}; VACUUM {subject.ref}")

    assert len(parquet_files(subject.path)) == 1
    assert sorted(stored_ids(subject.path)) == subject.ids() == list(range(12))


@pytest.mark.parametrize("spoil", [damage.cut, damage.remove], ids=["truncated", "missing"])
def test_bad_file_costs_only_itself(lakesweep, subject, spoil):
    subject.create(*small(4))
    restore = spoil(bad := min(subject.live_files()))

    outcome = lakesweep.sql(f"OPTIMIZE {subject.ref}", expect=Exit.PARTLY_DONE)

    restore()
    assert bad.name in outcome.stderr
    assert bad in subject.live_files()
    assert len(subject.live_files()) == 2
    assert subject.ids() == list(range(16))


def test_file_with_other_rows_than_the_table_says_stays(lakesweep, subject):
    subject.create(*small(3))
    bad = min(subject.live_files())
    pq.write_table(pq.ParquetFile(bad).read().slice(0, 1), bad)

    outcome = lakesweep.sql(f"OPTIMIZE {subject.ref}", expect=Exit.PARTLY_DONE)

    assert bad.name in outcome.stderr
    assert bad in subject.live_files()


def test_file_that_lacks_a_struct_with_a_required_member(lakesweep, table, deltalake):
    place = pa.struct([pa.field("city", pa.string(), nullable=False)])
    rows = pa.table({"id": [0, 1], "place": pa.array([None, {"city": "Oslo"}], place)})
    tables.create_empty(table, rows.schema)
    tables.append_file(table, rows.slice(0, 1).select(["id"]))
    tables.append_file(table, rows.slice(1))

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    assert len(delta_log.live_files(table)) == 1
    assert deltalake.rows(table) == rows.to_pylist()


def test_useful_row_groups_are_copied_and_tiny_ones_merged(lakesweep, table, deltalake):
    large = [pa.table({"id": range(start, start + 100_000)}) for start in (100, 200_000)]
    tables.create_empty(table, large[0].schema)
    inputs = [tables.append_file(table, data) for data in large]
    tables.append_file(table, pa.table({"id": range(100)}), row_group_size=10)

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    [file] = delta_log.live_files(table)
    groups = pq.read_metadata(file).to_dict()["row_groups"]
    assert [group["num_rows"] for group in groups] == [100_000, 100_000, 100]
    for source in inputs:
        assert source.read_bytes()[4 : Layout(source).footer.start] in file.read_bytes()
    assert deltalake.ids(table, "id BETWEEN 98 AND 101") == [98, 99, 100, 101]


@pytest.mark.parametrize("rows", [5, 100_000])
def test_files_of_other_codecs_and_schemas(lakesweep, table, deltalake, duckdb, rows):
    data = events([1]).take([0] * 5 * rows).set_column(0, "id", [range(5 * rows)])
    tables.create_empty(table, data.schema)
    parts = [data.slice(number * rows, rows) for number in range(5)]
    tables.append_file(table, parts[0], compression="zstd")
    tables.append_file(table, parts[1], compression="gzip", use_dictionary=False)
    tables.append_file(table, parts[2].drop_columns("note"), data_page_version="2.0")
    tables.append_file(table, parts[3].select([3, 2, 1, 0]), compression="none")
    tables.append_file(table, parts[4], use_deprecated_int96_timestamps=True)
    before = deltalake.query(table, "SELECT * FROM t ORDER BY id")

    lakesweep.sql(f"OPTIMIZE {ref(table)}")

    assert len(delta_log.live_files(table)) == 1
    assert deltalake.query(table, "SELECT * FROM t ORDER BY id") == before
    assert duckdb.ids(table, "note IS NULL") == list(range(2 * rows, 3 * rows))


def test_files_that_another_engine_ordered_stay(lakesweep, table, deltalake):
    subject = DeltaSubject(deltalake, table)
    subject.create(*small(2))
    subject.load().optimize.z_order(["id", "note"])
    [ordered] = subject.live_files()
    for first in (100, 200):
        subject.append(events([1], first))

    optimize(lakesweep, subject)

    assert ordered in subject.live_files()
    assert len(subject.live_files()) == 2
