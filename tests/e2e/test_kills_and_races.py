"""A pass that is killed, or that races another writer, loses no row and brings none back."""

import random
import shutil
import signal
import time
from contextlib import ExitStack
from datetime import timedelta

import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError

from harness import delta_log, storage
from harness.engines import rows_of
from harness.processes import finish, started, wait_for
from harness.runner import Exit, ref
from harness.tables import DELETION_VECTORS, NO_RETENTION, events, unexpired

VARIANTS = {
    "rewrite": {},
    "rewrite-no-retention": NO_RETENTION,
    "vectors": DELETION_VECTORS,
    "vectors-no-retention": DELETION_VECTORS | NO_RETENTION,
}
KILLS_PER_VARIANT = 25
RACES_PER_VARIANT = 3
COMMIT_PER_FILE = ("--conf", "lakesweep.batchFiles=1")
DONE_OR_RETRY = {Exit.DONE, Exit.RETRY}
UNEXPIRED = "created_at IS NULL OR created_at > now() - INTERVAL '30 days'"

# Five files lose some rows, one loses all, and one loses none.
FILES = [[1, 40, None, 50] * 5] * 5 + [[40] * 20, [1] * 20]


class Scene:
    """A table with work for every step of a pass, of which each round gets a fresh copy."""

    def __init__(self, folder, properties, lakesweep, deltalake):
        self.template, self.table = folder / "template", folder / "events"
        self.lakesweep, self.deltalake = lakesweep, deltalake
        self.has_retention = not NO_RETENTION.items() <= properties.items()
        batches = [events(ages, first_id=100 * number) for number, ages in enumerate(FILES)]
        deltalake.create(self.template, batches[0], properties)
        for batch in batches[1:]:
            deltalake.append(self.template, batch)
        deltalake.checkpoint(self.template)
        lakesweep.set_policy(self.template)
        for file in storage.objects(self.template):
            storage.backdate_file(file, timedelta(days=40))
        self.version = delta_log.version(self.template)
        self.all_rows = rows_of(pa.concat_tables(batches))
        self.kept = rows_of(unexpired(pa.concat_tables(batches)))
        self.doomed_files = [
            self.table / add["path"]
            for commit in delta_log.commits(self.template)[:6]
            for add in commit.all("add")
        ]

    def reset(self):
        shutil.rmtree(self.table, ignore_errors=True)
        shutil.copytree(self.template, self.table)

    def start_pass(self):
        return started(self.lakesweep, "run", self.table, *COMMIT_PER_FILE)

    def commit_file(self, nth):
        return delta_log.folder(self.table) / f"{self.version + nth:020}.json"

    def assert_nothing_lost_or_made_up(self):
        rows = self.deltalake.rows(self.table)
        ids = {row["id"] for row in self.kept + rows}
        assert rows == [row for row in self.all_rows if row["id"] in ids]

    def assert_converges(self, expected):
        self.lakesweep.run(self.table)
        assert self.deltalake.rows(self.table) == expected
        assert delta_log.commits(self.table)[0].version > 0, "the log was not cleaned"
        left = [file for file in self.doomed_files if file.exists()]
        assert left == (self.doomed_files if self.has_retention else [])
        assert not DeltaTable(self.table).deletion_vectors().read_all().num_rows


@pytest.fixture(params=VARIANTS)
def scene(request, tmp_path, lakesweep, deltalake):
    return Scene(tmp_path, VARIANTS[request.param], lakesweep, deltalake)


@pytest.fixture
def chance(request):
    return random.Random(request.node.name)


def test_pass_killed_at_any_moment_is_finished_by_the_next(scene, chance):
    # The moments follow what a whole pass writes, so they stay inside it on a machine of any speed.
    scene.reset()
    before = storage.objects(scene.table)
    scene.lakesweep.run(scene.table, *COMMIT_PER_FILE)
    written = storage.objects(scene.table) - before
    in_log = sorted(file for file in written if file.parent.name == "_delta_log")
    moments = [lambda: any(file not in before for file in scene.table.glob("*.*"))]
    moments += [file.exists for file in in_log]
    moments += [lambda: not scene.commit_file(-scene.version).exists()]
    if not scene.has_retention:
        moments += [lambda: not all(file.exists() for file in scene.doomed_files)]
    chance.shuffle(moments)

    kills = 0
    for turn in range(4 * KILLS_PER_VARIANT):
        scene.reset()
        with scene.start_pass() as process:
            wait_for(process, moments[turn % len(moments)])
            time.sleep(chance.random() ** 2 * 0.003)
            process.kill()
            if finish(process, {Exit.DONE, -signal.SIGKILL}) == Exit.DONE:
                continue
        scene.assert_nothing_lost_or_made_up()
        scene.assert_converges(scene.kept)
        if (kills := kills + 1) == KILLS_PER_VARIANT:
            break
    assert kills == KILLS_PER_VARIANT


def test_overlapping_passes(scene, chance):
    for _ in range(RACES_PER_VARIANT):
        scene.reset()
        with ExitStack() as stack:
            processes = []
            for _ in range(3):
                processes.append(stack.enter_context(scene.start_pass()))
                time.sleep(chance.random() * 0.02)
            for process in processes:
                finish(process, DONE_OR_RETRY)
        scene.assert_nothing_lost_or_made_up()
        scene.assert_converges(scene.kept)


def test_pass_against_delete_statements(scene, chance):
    for _ in range(RACES_PER_VARIANT):
        scene.reset()
        ids = chance.sample([row["id"] for row in scene.kept], 8)
        script = "; ".join(f"DELETE FROM {ref(scene.table)} WHERE id = {id_}" for id_ in ids)
        with started(scene.lakesweep, "sql", script) as rival, scene.start_pass() as process:
            finish(process, DONE_OR_RETRY)
            must_retry = finish(rival, DONE_OR_RETRY) == Exit.RETRY
        if must_retry:
            scene.lakesweep.sql(script)
        scene.assert_converges([row for row in scene.kept if row["id"] not in ids])


def append(scene, expected, chance):
    data = events([1, None], first_id=expected[-1]["id"] + 1)
    landed = lands(scene, lambda: scene.deltalake.append(scene.table, data))
    return expected + rows_of(data) if landed else expected


def delete(scene, expected, chance):
    doomed = chance.choice(expected)
    landed = lands(scene, lambda: DeltaTable(scene.table).delete(f"id = {doomed['id']}"))
    return [row for row in expected if row != doomed] if landed else expected


def compact(scene, expected, chance):
    lands(scene, lambda: DeltaTable(scene.table).optimize.compact())
    return expected


def lands(scene, write):
    """Whether a write by deltalake, which may lose the race, was committed."""
    version = delta_log.commits(scene.table, after=scene.version - 1)[-1].version
    try:
        write()
    except (DeltaError, OSError) as error:
        # Besides a conflict, a file that it has listed can be cleaned away before it is read.
        if not isinstance(error, CommitFailedError) and "not found" not in str(error).lower():
            raise
        # That can happen after the commit too, so only the log knows.
        newer = delta_log.commits(scene.table, after=version)
        return any("delta-rs" in commit.info["engineInfo"] for commit in newer)
    return True


@pytest.mark.parametrize("write", [append, delete, compact])
def test_pass_against_deltalake(scene, chance, write):
    for _ in range(RACES_PER_VARIANT):
        scene.reset()
        expected = scene.kept
        with scene.start_pass() as process:
            wait_for(process, scene.commit_file(chance.randrange(4)).exists)
            for _ in range(10):
                expected = write(scene, expected, chance)
                if process.poll() is not None:
                    break
            finish(process, DONE_OR_RETRY)
        ids = scene.deltalake.ids(scene.table, UNEXPIRED)
        assert ids == [row["id"] for row in expected]
        scene.assert_converges(expected)
