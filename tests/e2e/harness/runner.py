"""Runs the lakesweep binary as a user does."""

import json
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from bench.servers import without_cloud_settings
from harness import REPOSITORY

BINARY = Path(os.environ.get("LAKESWEEP_BIN", REPOSITORY / "build/lakesweep")).resolve()
HANG_SECONDS = 120


class Exit(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    PARTLY_DONE = 3
    REFUSED = 4
    RETRY = 5
    OVERDUE = 6
    DIFFERS = 7


# For failures to which the specification gives no one code.
ANY_FAILURE = frozenset({Exit.FAILED, Exit.USAGE, Exit.PARTLY_DONE, Exit.REFUSED})
ANY_EXIT = frozenset(Exit)


@dataclass(frozen=True)
class Outcome:
    stdout: str
    stderr: str
    code: int

    @property
    def rows(self):
        """The results of a command that was given --json."""
        return [json.loads(line) for line in self.stdout.splitlines()]

    @property
    def error_class(self):
        match = re.search(r"^error: \[([\w.]+)\] \S", self.stderr, re.MULTILINE)
        return match and match[1]

    def step(self, name):
        """The row of one step of a pass over one table."""
        [row] = [row for row in self.rows if row["step"] == name]
        return row


def ref(table):
    """Names a table in SQL, for lakesweep and for Spark."""
    return f"delta.`{table}`"


class Lakesweep:
    """The binary, with a home of its own. Every call checks the exit code against `expect`."""

    def __init__(self, home, env=None):
        self.home = home
        self.env = without_cloud_settings(os.environ) | (env or {})
        self.launcher = []  # A command that starts it, such as `setpriv`.

    def command(self, *arguments):
        return [*self.launcher, str(BINARY), "--home", str(self.home), *map(str, arguments)]

    def __call__(self, *arguments, expect=Exit.DONE, stdin="", env=None, cwd=None):
        command = self.command(*arguments)
        done = subprocess.run(
            command,
            input=stdin,
            env=self.env | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        assert done.returncode in (expect if isinstance(expect, frozenset) else {expect}), (
            f"{shlex.join(command)} exited with {done.returncode}, not {expect}\n"
            f"{done.stdout}{done.stderr}"
        )
        return Outcome(done.stdout, done.stderr, done.returncode)

    def sql(self, statements, *arguments, **options):
        return self("--json", "sql", statements, *arguments, **options)

    def run(self, *arguments, **options):
        return self("--json", "run", *arguments, **options)

    def verify(self, table, *arguments, **options):
        """The receipt, with its findings by place."""
        [receipt] = self("--json", "verify", table, *arguments, **options).rows
        return receipt | {"findings": {each["place"]: each for each in receipt["findings"]}}

    def set_policy(self, table, days=30, column="created_at", **options):
        statement = f"ALTER TABLE {ref(table)} DELETE ROWS {days} DAYS AFTER {column}"
        return self.sql(statement, **options)

    def set_property(self, table, key, value):
        return self.sql(f"ALTER TABLE {ref(table)} SET TBLPROPERTIES ('{key}' = '{value}')")

    def expire(self, table, days=30, column="created_at", **options):
        """Sets a policy and makes one pass."""
        self.set_policy(table, days, column, **options)
        return self.run(table, **options)
