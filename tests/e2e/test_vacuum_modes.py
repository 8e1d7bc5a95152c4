"""VACUUM by log and by inventory, and what every mode spares: other tables, links and clones."""

import shutil
from datetime import timedelta

import pyarrow as pa
import pytest

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events

OLD = timedelta(days=10)


@pytest.fixture
def removed(table, deltalake):
    """A file that was removed before the retention. Ids 1 and 2 are live."""
    deltalake.create(table, events([1]))
    [file] = storage.data_files(table)
    deltalake.overwrite(table, events([1, 1], first_id=1))
    storage.backdate(table, OLD)
    return file


@pytest.fixture
def inventory(tmp_path, deltalake):
    """Makes an inventory table of these files, and names it."""

    def make(files):
        rows = [
            {
                "path": file.as_uri(),
                "length": file.stat().st_size,
                "isDir": file.is_dir(),
                "modificationTime": int(file.stat().st_mtime * 1000),
                "owner": "an extra column",
            }
            for file in files
        ]
        deltalake.create(tmp_path / "inventory", pa.Table.from_pylist(rows))
        return ref(tmp_path / "inventory")

    return make


@pytest.fixture(params=["FULL", "INVENTORY"])
def vacuum_all(request, lakesweep, inventory):
    """Vacuums by each mode that sees files which the log does not name."""

    def vacuum(table):
        mode = request.param
        if mode == "INVENTORY":
            files = [
                folder / name
                for folder, _, names in table.walk(follow_symlinks=True)
                for name in names
            ]
            mode = f"USING INVENTORY {inventory(files)}"
        lakesweep.sql(f"VACUUM {ref(table)} {mode}")

    return vacuum


def test_lite_deletes_only_what_the_log_names(lakesweep, table, removed, deltalake):
    orphan = storage.plant(table / "orphan.parquet", OLD)

    planned = lakesweep.sql(f"VACUUM {ref(table)} LITE DRY RUN").rows
    lakesweep.sql(f"VACUUM {ref(table)} LITE")

    assert planned == [{"path": str(removed)}]
    assert storage.data_files(table) == delta_log.live_files(table) | {orphan}
    assert deltalake.ids(table) == [1, 2]


def test_lite_deletes_vectors_and_change_files(lakesweep, table, deltalake):
    feed = {"delta.enableChangeDataFeed": "true"}
    deltalake.create(table, events([1] * 4), NO_RETENTION | feed)
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0")
    lakesweep.set_property(table, "delta.enableDeletionVectors", "true")
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 1; DELETE FROM {ref(table)} WHERE id = 2")
    assert list(table.glob("_change_data/*"))
    assert len(list(table.rglob("*.bin"))) == 2

    lakesweep.sql(f"VACUUM {ref(table)} LITE")

    [vector] = table.rglob("*.bin")
    assert storage.data_files(table) == delta_log.live_files(table) | {vector}
    assert deltalake.ids(table) == [3]


def test_lite_on_a_cut_log_needs_one_full_vacuum(lakesweep, table, removed, deltalake):
    deltalake.checkpoint(table)
    delta_log.cut_to_last_checkpoint(table)

    refusal = lakesweep.sql(f"VACUUM {ref(table)} LITE", expect=ANY_FAILURE)
    assert refusal.error_class == "DELTA_CANNOT_VACUUM_LITE"
    assert removed.exists()

    lakesweep.sql(f"VACUUM {ref(table)} FULL")
    assert not removed.exists()
    lakesweep.set_property(table, *next(iter(NO_RETENTION.items())))
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE true; VACUUM {ref(table)} LITE")
    assert storage.data_files(table) == set()


def test_lite_comes_back_for_a_file_that_was_too_young(lakesweep, table, removed):
    lakesweep.sql(f"VACUUM {ref(table)} LITE RETAIN 480 HOURS")
    assert removed.exists()

    lakesweep.sql(f"VACUUM {ref(table)} LITE")
    assert not removed.exists()


@pytest.mark.parametrize(
    "source",
    [
        "{}",
        "(SELECT * FROM {})",
        "(SELECT replace(path, 'file://', 'file:') AS path, length, isDir, modificationTime "
        "FROM {})",
    ],
)
def test_inventory_replaces_the_listing(lakesweep, table, removed, inventory, tmp_path, source):
    listed = storage.plant(table / "a b" / "listed%20", OLD)
    spared = [
        storage.plant(table / "young", timedelta(hours=1)),
        storage.plant(table / "p=1" / "_hidden" / "file", OLD),
        storage.plant(tmp_path / "events-2" / "outside", OLD),
    ]
    source = source.format(inventory([*storage.objects(table), spared[-1]]))
    storage.plant(table / "unlisted", OLD)
    before = storage.objects(table)

    lakesweep.sql(f"VACUUM {ref(table)} USING INVENTORY {source}")

    assert before - storage.objects(table) == {removed, listed}
    assert all(file.exists() for file in spared)


def test_live_file_under_another_spelling_stays(lakesweep, table, removed, deltalake):
    [live] = delta_log.live_files(table)
    (table / "sub").mkdir()
    outside = storage.plant(table.parent / "outside", OLD)
    paths = [f"{table}//{live.name}", f"{table}/./{live.name}", f"{table}/sub/../{live.name}"]
    rows = ", ".join(f"('file://{path}', 1, false, 0)" for path in [*paths, table / "../outside"])
    query = f"SELECT * FROM (VALUES {rows}) AS i(path, length, isDir, modificationTime)"

    lakesweep.sql(f"VACUUM {ref(table)} USING INVENTORY ({query})")

    assert deltalake.ids(table) == [1, 2]
    assert outside.exists()


@pytest.mark.parametrize(
    ("clauses", "error_class"),
    [
        ("USING INVENTORY (SELECT path, length, isDir FROM {})", "DELTA_INVALID_INVENTORY_SCHEMA"),
        (
            "USING INVENTORY (SELECT path, length, isDir, now() AS modificationTime FROM {})",
            "DELTA_INVALID_INVENTORY_SCHEMA",
        ),
        ("USING INVENTORY absent", "TABLE_OR_VIEW_NOT_FOUND"),
        ("LITE USING INVENTORY {}", "PARSE_SYNTAX_ERROR"),
        ("LITE FULL", "PARSE_SYNTAX_ERROR"),
        ("RETAIN 7 DAYS", "PARSE_SYNTAX_ERROR"),
        ("RETAIN -1 HOURS", "DELTA_VACUUM_RETENTION_PERIOD_NEGATIVE"),
    ],
)
def test_bad_clause_deletes_nothing(lakesweep, table, removed, inventory, clauses, error_class):
    statement = f"VACUUM {ref(table)} {clauses.format(inventory([removed]))}"
    before = storage.fingerprint(table)

    assert lakesweep.sql(statement, expect=ANY_FAILURE).error_class == error_class
    assert storage.fingerprint(table) == before


def test_nested_tables_are_spared(table, removed, vacuum_all, deltalake):
    nested = table / "others" / "p=1"
    deltalake.create(nested / "delta", events([1]))
    storage.backdate(nested / "delta", OLD)
    for name in ("iceberg/metadata/v1.metadata.json", "iceberg/data/a", "hudi/.hoodie/a", "hudi/b"):
        storage.plant(nested / name, OLD)
    before = storage.fingerprint(nested)
    orphan = storage.plant(table / "others" / "orphan", OLD)

    vacuum_all(table)

    assert storage.fingerprint(nested) == before
    assert (removed.exists(), orphan.exists()) == (False, False)


def test_links_are_not_followed(table, removed, vacuum_all, tmp_path):
    outside = storage.plant(tmp_path / "elsewhere" / "file", OLD)
    (table / "folder-link").symlink_to(outside.parent)
    (table / "file-link").symlink_to(outside)

    vacuum_all(table)

    assert (removed.exists(), outside.exists()) == (False, True)


def test_live_partition_behind_a_link_is_spared(table, vacuum_all, deltalake):
    deltalake.create(table, events([1, 1]), partition_by=["region"])
    storage.backdate(table, OLD)
    (table / "region=eu").rename(table / "moved")
    (table / "region=eu").symlink_to("moved")

    vacuum_all(table)

    assert deltalake.ids(table) == [0, 1]


@pytest.fixture
def clone(lakesweep, table, tmp_path, deltalake):
    """A clone with ids 1 and 2, which borrows a file and a vector that its source has given up."""
    deltalake.create(table, events([1] * 3), NO_RETENTION | DELETION_VECTORS)
    lakesweep.sql(f"""DELETE FROM {ref(table)} WHERE id = 0;
        CREATE TABLE c SHALLOW CLONE {ref(table)} LOCATION '{tmp_path / "clone"}';
        DELETE FROM {ref(table)} WHERE true""")
    return tmp_path / "clone"


@pytest.mark.parametrize("mode", ["FULL", "LITE"])
def test_clone_keeps_its_files_while_it_needs_them(table, clone, tmp_path, deltalake, mode):
    stranger = Lakesweep(tmp_path / "empty-home")

    stranger.sql(f"VACUUM {ref(table)} {mode}")
    assert deltalake.ids(clone) == [1, 2]
    assert storage.data_files(clone) == set()

    stranger.sql(f"REORG TABLE {ref(clone)} APPLY (PURGE); VACUUM {ref(table)} {mode}")
    assert deltalake.ids(clone) == [1, 2]
    assert storage.data_files(table) == set()


def test_pass_over_a_clone_leaves_the_source_alone(lakesweep, table, clone, deltalake):
    before = storage.fingerprint(table)

    lakesweep.expire(clone, days=0)

    assert deltalake.ids(clone) == []
    assert storage.fingerprint(table) == before


def test_clone_of_a_clone_keeps_the_first_sources_files(
    lakesweep, table, clone, tmp_path, deltalake
):
    second = tmp_path / "second"
    lakesweep.sql(f"CREATE TABLE {ref(second)} SHALLOW CLONE c; DELETE FROM c WHERE true")

    lakesweep.run(clone, table)

    assert deltalake.ids(second) == [1, 2]


def test_clone_in_another_format_is_refused(lakesweep, clone, tmp_path):
    copy = tmp_path / "copy"
    refused = lakesweep.sql(f"CREATE TABLE iceberg.`{copy}` SHALLOW CLONE c", expect=Exit.FAILED)

    assert (refused.error_class, copy.exists()) == ("WRONG_TABLE_FORMAT", False)


def test_lost_clone_keeps_its_files_until_it_is_unregistered(lakesweep, table, clone):
    borrowed = storage.data_files(table)
    shutil.rmtree(clone)
    [registration] = table.glob("_lakesweep/clones/*")

    outcome = lakesweep.run(table)
    assert str(registration) in outcome.stderr
    assert storage.data_files(table) == borrowed

    registration.unlink()
    lakesweep.run(table)
    assert storage.data_files(table) == set()


def test_unreadable_clone_stops_the_vacuum(lakesweep, table, clone):
    borrowed = storage.data_files(table)
    delta_log.commits(clone)[0].file.write_text("{ damaged")

    failure = lakesweep.sql(f"VACUUM {ref(table)}", expect=Exit.FAILED)

    assert str(clone) in failure.stderr
    assert storage.data_files(table) == borrowed


def test_another_engines_clone_is_registered_by_location(lakesweep, table, tmp_path, deltalake):
    deltalake.create(table, events([1]), NO_RETENTION)
    [first], clone = delta_log.commits(table), tmp_path / "clone"
    for add in first.all("add"):
        add["path"] = delta_log.path_of(table, add).as_uri()
    delta_log.commit(clone, first.actions)

    lakesweep.sql(f"""CREATE TABLE c LOCATION '{clone}';
        DELETE FROM {ref(table)} WHERE true; VACUUM {ref(table)}""")

    assert deltalake.ids(clone) == [0]
