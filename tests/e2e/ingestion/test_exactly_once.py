"""Runs that overlap, are killed or are told to stop."""

import random
import signal
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from harness import processes
from harness.runner import Exit, Lakesweep
from harness.stores import on
from ingestion.landing import AT_ONCE, DELETE, csv_of


def race(stream, options, homes):
    with ExitStack() as stack:
        runs = [
            stack.enter_context(
                processes.started(Lakesweep(home, stream.bucket.env()), *stream.arguments(options))
            )
            for home in homes
        ]
        assert Exit.DONE in [processes.finish(run, {Exit.DONE, Exit.RETRY}) for run in runs]


@pytest.mark.parametrize("attempt", range(6))
def test_first_runs_at_once_load_each_file_once(stream, tmp_path, attempt):
    stream.land(*range(12))
    homes = [tmp_path / "home", tmp_path / ("home", "other-home")[attempt % 2]]
    race(stream, {"maxFilesPerTrigger": 1 + attempt}, homes)
    assert stream.ids() == list(range(12))


@on("local", "s3", "azure")
def test_runs_at_once_load_and_move_each_file_once(stream, bucket):
    for first in (0, 8):
        stream.land(*range(first, first + 8))
        race(stream, stream.move | AT_ONCE | {"maxFilesPerTrigger": 2}, [stream.lakesweep.home] * 2)
        assert stream.ids() == list(range(first + 8))
    stream.run(stream.move | AT_ONCE)
    assert not stream.source.keys()
    assert stream.archive.contents() == {f"{n}.csv": csv_of(n) for n in range(16)}


def kill_after(stream, options, happened, seconds):
    """Returns whether the run was still going."""
    with processes.started(stream.lakesweep, *stream.arguments(options)) as run:
        processes.wait_for(run, happened)
        time.sleep(seconds)
        run.kill()
        return processes.finish(run, {Exit.DONE, -signal.SIGKILL}) != Exit.DONE


def assert_nothing_lost_or_doubled(stream, count, moves):
    ids, waiting = stream.ids(), stream.source.keys()
    assert len(ids) == len(set(ids))
    gone = {n for n in range(count) if f"{n}.csv" not in waiting}
    assert gone <= set(ids)
    assert not moves or {f"{n}.csv" for n in gone} <= stream.archive.keys()


@on("local", "s3")
def test_kills_during_loads_and_moves(stream, bucket):
    seed = random.randrange(2**32)
    print(f"seed {seed}")
    chance, count, kills = random.Random(seed), 0, 0
    options = stream.move | AT_ONCE | {"maxFilesPerTrigger": 2}
    stream.land(-1)
    started = time.monotonic()
    stream.sibling("timed").run(options | {"pathGlobFilter": "-1.csv"})
    seconds = time.monotonic() - started
    for _ in range(8):
        stream.land(*range(count, count + 4))
        count += 4
        kills += kill_after(stream, options, lambda: True, chance.uniform(0, 1.5 * seconds))
        assert_nothing_lost_or_doubled(stream, count, moves=True)

    stream.run(options)
    assert kills
    assert stream.ids() == list(range(count))
    assert not stream.source.keys()
    assert all(stream.archive.read(f"{n}.csv") == csv_of(n) for n in range(count))


@pytest.mark.parametrize("mode", ["MOVE", "DELETE"])
def test_kills_in_the_middle_of_cleanup(stream, mode):
    due = count = 1500
    stream.land(*range(due))
    stream.run(AT_ONCE)
    stream.age(days=9)
    options = stream.move | DELETE | {"cleanSource": mode, "cleanSource.waitForCompletion": "true"}
    kills = 0
    for _ in range(6):
        stream.land(count)
        count += 1
        # Files go in the order of their names, so this is some way into the work that is left.
        left = sorted(stream.source.keys() & {f"{n}.csv" for n in range(due)})
        if left:
            watched = Path(str(stream.source / random.choice(left[:200])))
            kills += kill_after(stream, options, lambda file=watched: not file.exists(), 0)
        assert_nothing_lost_or_doubled(stream, count, moves=mode == "MOVE")

    stream.run(options | AT_ONCE)
    assert kills
    assert stream.ids() == list(range(count))
    assert stream.source.keys() == {f"{n}.csv" for n in range(due, count)}
    moved = range(due if mode == "MOVE" else 0)
    assert stream.archive.contents() == {f"{n}.csv": csv_of(n) for n in moved}
    assert {row["archive_mode"] for row in stream.state().values()} == {mode, None}


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT], ids=lambda stop: stop.name)
def test_watch_outlives_a_bad_file_and_ends_on_a_signal(stream, tmp_path, stop):
    def deliver(name, content):
        (tmp_path / "upload").write_bytes(content)
        (tmp_path / "upload").replace(tmp_path / "landing" / name)

    stream.land(0)
    arguments = [*stream.arguments(stream.move | AT_ONCE), "--watch", "--interval", "0.02"]
    with processes.started(stream.lakesweep, *arguments) as run:
        deliver("bad.csv", csv_of(9) + b"a,b,c\n")
        for number in (1, 2):
            deliver(f"{number}.csv", csv_of(number))
            processes.wait_for(run, (tmp_path / f"archive/{number}.csv").exists)
        run.send_signal(stop)
        processes.finish(run, {Exit.DONE})
    assert stream.ids() == [0, 1, 2]
    assert stream.source.keys() == {"bad.csv"}


def test_signal_ends_a_run_that_waits_for_cleanup(stream, tmp_path):
    count = 4000
    stream.land(*range(count))
    stream.run(AT_ONCE)
    stream.land(count)
    options = stream.move | {"cleanSource.waitForCompletion": "true"}
    with processes.started(stream.lakesweep, *stream.arguments(options)) as run:
        processes.wait_for(run, (tmp_path / "archive/0.csv").exists)
        run.terminate()
        processes.finish(run, {Exit.DONE})
    assert 0 < len(stream.archive.keys()) < count
    assert_nothing_lost_or_doubled(stream, count + 1, moves=True)
