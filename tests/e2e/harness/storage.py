"""Looks at a table's folder, and makes it older."""

import hashlib
import os

from harness import delta_log


def objects(table):
    return {path for path in table.rglob("*") if path.is_file()}


def data_files(table):
    """Every object outside the log and lakesweep's own folder, but for Hadoop's checksums."""
    return {
        path
        for path in objects(table)
        if path.relative_to(table).parts[0] not in {"_delta_log", "_lakesweep"}
        and path.suffix != ".crc"
    }


def fingerprint(table):
    """Equal before and after exactly when no file or folder came, went or changed."""
    return {
        path: path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in table.rglob("*")
    }


def backdate_file(path, age):
    modified = path.stat().st_mtime - age.total_seconds()
    os.utime(path, (modified, modified))


def backdate(table, age):
    """Moves all that has happened to a table, but not its rows, `age` into the past."""
    assert not delta_log.checkpoints(table), "times inside checkpoints are not moved"
    times = {"commitInfo": "timestamp", "add": "modificationTime", "remove": "deletionTimestamp"}
    for commit in delta_log.commits(table):
        for kind, key in times.items():
            for action in commit.all(kind):
                action[key] -= int(age.total_seconds() * 1000)
        written = commit.file.stat().st_mtime
        delta_log.write_actions(commit.file, commit.actions)
        os.utime(commit.file, (written, written))
    for path in objects(table):
        backdate_file(path, age)


def plant(path, age):
    """Leaves a file that no commit names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("not part of the table")
    backdate_file(path, age)
    return path
