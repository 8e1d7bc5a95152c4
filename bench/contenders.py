"""The programs that are timed. Each gets a folder of its own, with a fresh `table` in it."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Protocol

from bench import checksum
from bench.checksum import Checksum
from bench.workloads import Policy

PEERS = Path(__file__).parent / "peers"
BINARY = Path(os.environ.get("LAKESWEEP_BIN", Path(__file__).parents[1] / "build/lakesweep"))


class Contender(Protocol):
    name: str
    is_peer: bool

    def prepare(self, table: Path, policy: Policy) -> list[str]:
        """Does the set-up that is not timed, and returns the command that is."""

    def result(self, table: Path) -> Checksum:
        """Reads the rows that the command left."""


class Lakesweep:
    name = "lakesweep"
    is_peer = False

    def prepare(self, table: Path, policy: Policy) -> list[str]:
        lakesweep = lakesweep_command(table.parent / "home")
        alter = f"ALTER TABLE delta.`{table}` DELETE ROWS {policy.days} DAYS AFTER {policy.column}"
        subprocess.run([*lakesweep, "sql", alter], stdout=subprocess.DEVNULL, check=True)
        return [*lakesweep, "run", str(table)]

    def result(self, table: Path) -> Checksum:
        return checksum.of_delta_table(table)


class Deltalake:
    name = "deltalake"
    is_peer = True

    def prepare(self, table: Path, policy: Policy) -> list[str]:
        return _peer_command("deltalake_delete.py", table, policy)

    def result(self, table: Path) -> Checksum:
        return checksum.of_delta_table(table)


class DuckDb:
    name = "duckdb"
    is_peer = True

    def prepare(self, table: Path, policy: Policy) -> list[str]:
        return [*_peer_command("duckdb_rewrite.py", table, policy), str(table.parent / "output")]

    def result(self, table: Path) -> Checksum:
        return checksum.of_parquet_folder(table.parent / "output")


CONTENDERS: list[Contender] = [Lakesweep(), Deltalake(), DuckDb()]


def lakesweep_command(home: Path) -> list[str]:
    if not BINARY.exists():
        sys.exit(f"error: {BINARY} does not exist. Run `make build` or set LAKESWEEP_BIN.")
    return [str(BINARY.resolve()), "--home", str(home)]


def _peer_command(script: str, table: Path, policy: Policy) -> list[str]:
    arguments = [str(table), policy.column, policy.cutoff.isoformat()]
    return [sys.executable, str(PEERS / script), *arguments]
