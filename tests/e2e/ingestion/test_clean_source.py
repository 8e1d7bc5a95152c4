"""Every rule of cleanSource, and cloud_files_state."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from harness.runner import Exit, ref
from harness.stores import S3Bucket, on
from ingestion.landing import AT_ONCE, DELETE, csv_of

everywhere = on("local", "s3", "azure")


def load_and_commit(stream, *ids, options=None):
    """Runs N and N+1, after which these files have a commit time."""
    stream.land(*ids)
    stream.run(options)
    stream.run(options)


@everywhere
def test_file_is_loaded_in_n_committed_in_n_plus_1_and_moved_in_n_plus_2(stream, bucket):
    key = stream.source.put("a b/100% é.csv", csv_of(0))
    stream.run(stream.move)
    assert stream.state()[key]["commit_time"] is None

    stream.land(1)
    stream.run(stream.move)
    assert stream.state()[key]["commit_time"] is not None
    assert stream.source.keys() == {key, "1.csv"}

    stream.land(2)
    stream.run(stream.move)
    assert stream.source.keys() == {"1.csv", "2.csv"}
    assert stream.archive.contents() == {key: csv_of(0)}
    assert stream.ids() == [0, 1, 2]
    moved = stream.state()[key]
    assert (moved["archive_mode"], moved["move_location"]) == ("MOVE", str(stream.archive / key))


@everywhere
def test_delete_takes_only_what_is_due_and_unchanged(stream, bucket):
    load_and_commit(stream, 0, 1)
    stream.age(days=9)
    load_and_commit(stream, 2)
    stream.source.put("1.csv", csv_of(7))
    stream.land(3)
    stream.run(DELETE)

    assert stream.source.keys() == {"1.csv", "2.csv", "3.csv"}
    assert stream.ids() == [0, 1, 2, 3]
    modes = {key: row["archive_mode"] for key, row in stream.state().items()}
    assert modes == {"0.csv": "DELETE", "1.csv": None, "2.csv": None, "3.csv": None}


@pytest.mark.parametrize(
    ("retention", "days"), [(None, 30), ("14 days", 14), ("2 weeks", 14), ("1 month", 31)]
)
def test_retention_counts_from_the_commit_time(stream, tmp_path, retention, days):
    options = AT_ONCE | {"cleanSource": "DELETE"}
    if retention:
        options["cloudFiles.cleanSource.retentionDuration"] = retention
    stream.land(0)
    os.utime(tmp_path / "landing/0.csv", (0, 0))
    stream.run(options)
    stream.age(days=days, hours=-1)
    stream.run(options)
    assert stream.source.keys() == {"0.csv"}

    stream.age(hours=2)
    stream.run(options)
    assert not stream.source.keys()


@pytest.mark.parametrize("retention", ["7 days", "1 week", "0 seconds"])
def test_delete_needs_more_than_seven_days(stream, retention):
    stream.land(0)
    stream.run(DELETE | {"cleanSource.retentionDuration": retention}, expect=Exit.REFUSED)
    assert (stream.source.keys(), stream.ids()) == ({"0.csv"}, [])


@pytest.mark.parametrize(
    ("at_load", "at_cleanup"),
    [("OFF", "MOVE"), ("MOVE", "DELETE"), ("DELETE", "MOVE"), ("DELETE", "OFF"), ("MOVE", None)],
)
def test_mode_at_cleanup_time_decides(stream, at_load, at_cleanup):
    load_and_commit(stream, 0, options=stream.move | DELETE | {"cleanSource": at_load})
    stream.age(days=99)
    stream.land(1)
    stream.run(at_cleanup and stream.move | DELETE | {"cleanSource": at_cleanup})

    assert stream.source.keys() - {"1.csv"} == ({"0.csv"} if at_cleanup in {"OFF", None} else set())
    assert stream.archive.keys() == ({"0.csv"} if at_cleanup == "MOVE" else set())


def test_idle_run_cleans_nothing_and_says_how_to(stream):
    load_and_commit(stream, 0, options=stream.move)
    assert "whenIdle" in stream.run(stream.move).stderr
    assert stream.source.keys() == {"0.csv"}

    stream.run(stream.move | AT_ONCE)
    assert (stream.source.keys(), stream.archive.keys()) == (set(), {"0.csv"})


def test_when_idle_as_a_setting_cleans_in_the_run_that_loads(stream):
    stream.land(0)
    stream.lakesweep(
        "--conf", "lakesweep.cleanSource.whenIdle=true", *stream.arguments(stream.move)
    )
    assert (stream.source.keys(), stream.archive.keys(), stream.ids()) == (set(), {"0.csv"}, [0])


def test_a_streams_own_when_idle_wins_over_the_setting(stream):
    stream.land(0)
    arguments = stream.arguments(stream.move | {"cleanSource.whenIdle": "false"})
    stream.lakesweep("--conf", "lakesweep.cleanSource.whenIdle=true", *arguments)
    assert (stream.source.keys(), stream.ids()) == ({"0.csv"}, [0])


def test_cleanup_stops_with_loading_unless_the_run_waits(stream):
    count = 4000
    load_and_commit(stream, *range(count))
    stream.land(count)
    outcome = stream.run(stream.move)
    moved = len(stream.archive.keys())
    assert moved >= 500
    assert ("waitForCompletion" in outcome.stderr) == (moved < count)

    stream.land(count + 1)
    stream.run(stream.move | {"cleanSource.waitForCompletion": "true"})
    assert stream.source.keys() == {f"{count}.csv", f"{count + 1}.csv"}
    assert len(stream.archive.keys()) == count


def assert_refused(stream, destination):
    stream.land(0)
    before = stream.source.contents()
    options = stream.move | AT_ONCE | {"cleanSource.moveDestination": destination}
    assert stream.run(options, expect=Exit.REFUSED).error_class in {
        "CLEAN_SOURCE_BAD_DESTINATION",
        "INVALID_STREAM_LAYOUT",
    }
    assert (stream.source.contents(), stream.ids()) == (before, [])


@pytest.mark.parametrize(
    "place",
    ["landing", "landing/done/", "x/../landing/done", "link/done", "events/done", "file/done"],
)
def test_destination_in_the_source_or_table_or_unwritable_is_refused(stream, tmp_path, place):
    (tmp_path / "link").symlink_to(tmp_path / "landing")
    (tmp_path / "file").write_text("not a folder")
    assert_refused(stream, f"{tmp_path}/{place}")


def test_destination_on_another_file_system_is_refused(stream, tmp_path):
    memory = Path("/dev/shm")
    if not memory.is_dir() or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("needs a second file system")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        assert_refused(stream, folder)


@on("s3")
def test_destination_outside_the_bucket_is_refused(stream, bucket, minio, tmp_path):
    for destination in (S3Bucket(minio) / "archive", tmp_path / "archive", stream.source / "done"):
        assert_refused(stream, destination)


def test_destination_may_start_with_the_name_of_the_source(stream):
    done = stream.bucket / "landing-done"
    stream.land(0)
    stream.run(stream.move | AT_ONCE | {"cleanSource.moveDestination": done})
    assert done.keys() == {"0.csv"}


def test_file_changed_with_its_size_and_time_kept_is_not_cleaned(stream, tmp_path):
    load_and_commit(stream, 0)
    file, newer = tmp_path / "landing/0.csv", tmp_path / "newer"
    newer.write_bytes(csv_of(7))
    shutil.copystat(file, newer)
    newer.replace(file)
    stream.run(stream.move | AT_ONCE)
    assert (stream.source.contents(), stream.archive.keys()) == ({"0.csv": csv_of(7)}, set())


@everywhere
def test_move_never_overwrites(stream, bucket):
    stream.archive.put("0.csv", csv_of(7))
    stream.land(0, 1)
    assert "0.csv" in stream.run(stream.move | AT_ONCE, expect=Exit.PARTLY_DONE).stderr
    assert stream.source.contents() == {"0.csv": csv_of(0)}
    assert stream.archive.contents() == {"0.csv": csv_of(7), "1.csv": csv_of(1)}


@pytest.mark.parametrize("source", ["landing", "landing/sub"])
def test_file_stays_until_every_stream_has_loaded_it(stream, source):
    slow = stream.sibling("slow", source)
    stream.source.put("sub/0.csv", csv_of(0))
    slow.run()
    stream.source.put("sub/1.csv", csv_of(1))
    assert str(slow.checkpoint) in stream.run(stream.move | AT_ONCE).stderr
    assert stream.source.keys() == {"sub/1.csv"}

    slow.run()
    stream.run(stream.move | AT_ONCE)
    assert not stream.source.keys()
    assert stream.ids() == slow.ids() == [0, 1]


def test_stream_whose_checkpoint_is_deleted_holds_nothing_back(stream):
    retired = stream.sibling("retired")
    stream.land(0)
    retired.run()
    shutil.rmtree(str(retired.checkpoint))
    stream.land(1)
    stream.run(stream.move | AT_ONCE)
    assert stream.archive.keys() == {"0.csv", "1.csv"}


@on("local", "s3")
@pytest.mark.parametrize(
    "marker", ["in/_delta_log/0", "in/_spark_metadata/0", "in/sub/_delta_log/0", "_delta_log/0"]
)
def test_output_of_a_table_or_a_sink_is_not_cleaned(stream, bucket, marker):
    stream.source.put(marker)
    stream.source.put("in/0.csv", csv_of(0))
    before = stream.source.contents()
    outcome = stream.run(stream.move | AT_ONCE, stream.source / "in", expect=Exit.REFUSED)
    assert outcome.error_class == "CLEAN_SOURCE_OF_TABLE"
    assert stream.source.contents() == before


def test_state_has_the_columns_of_databricks_by_checkpoint_and_by_table(stream):
    load_and_commit(stream, 0)
    stream.land(10)
    stream.run()
    state = stream.state()

    times = ["create_time", "discovery_time", "processed_time", "commit_time"]
    assert list(state["0.csv"]) == [
        *("path", "size", *times, "archive_time", "archive_mode", "move_location"),
        *("source_id", "flow_name", "ingestion_state"),
    ]
    moments = [state["0.csv"][name] for name in times]
    assert moments == sorted(moments)
    assert {key: row["size"] for key, row in state.items()} == {
        key: len(content) for key, content in stream.source.contents().items()
    }
    constant = {"source_id": "0", "flow_name": None, "ingestion_state": "INGESTED"}
    assert all(row.items() >= constant.items() for row in state.values())
    by_table = f"cloud_files_state(TABLE({ref(stream.table)}))"
    waiting = stream.lakesweep.sql(f"SELECT path FROM {by_table} WHERE commit_time IS NULL")
    assert waiting.rows == [{"path": str(stream.source / "10.csv")}]
