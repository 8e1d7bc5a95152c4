"""Erases a file of requests, and writes their receipts."""

import json
from functools import partial
from pathlib import Path

import numpy as np
from deltalake import convert_to_deltalake

from bench import checksum
from bench.events import ROWS, SEED
from bench.layouts import Expired, Layout
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, peer, race, require, untimed

# Each has an even number below twice this, and 8 rows anywhere in the table.
USERS = 2_500_000
REQUESTS = 5000
ONE_PREDICATE = "as many rows with one predicate"


class Requests:
    def __init__(self, options: Options, count: int) -> None:
        self.options, self.original = options, options.scratch / "original"
        Layout(Expired.FIVE, row_groups=8).write(self.original, options.scaled(ROWS))
        convert_to_deltalake(self.original)
        self.size = sum(file.stat().st_size for file in self.original.glob("*.parquet"))
        users = 2 * np.random.default_rng(SEED).choice(USERS, count, replace=False)
        self.file = options.scratch / "requests.csv"
        self.file.write_text("request,user_id\n" + "".join(f"r{n},{n}\n" for n in users))
        self.match = ["--id", "request", "--match", "user_id"]
        self.listed = f"user_id IN (SELECT user_id FROM '{self.file}')"
        self.ranged = f"user_id BETWEEN {USERS} AND {USERS + 2 * count - 1}"
        self.expected = {
            where: checksum.of_delta_table(self.original, f"NOT ({where})")
            for where in (self.listed, self.ranged)
        }

    def erase(self, folder: Path) -> Usage:
        command = lakesweep(folder, "erase", self.file, self._copy(folder), *self.match)
        return self._checked(folder, self.listed, measure(command))

    def delete(self, folder: Path) -> Usage:
        statement = f"DELETE FROM '{self._copy(folder)}' WHERE {self.ranged}"
        return self._checked(folder, self.ranged, measure(lakesweep(folder, "sql", statement)))

    def with_deltalake(self, how: str, folder: Path) -> Usage:
        command = peer("deltalake_erase.py", self._copy(folder), self.file, how)
        return self._checked(folder, self.listed, measure(command))

    def write_receipts(self, options: list[object], folder: Path) -> Usage:
        table, proof = self._copy(folder), folder / "proof"
        untimed(lakesweep(folder, "erase", self.file, table, *self.match))
        arguments = ["--requests", self.file, *self.match, "--receipts", proof, *options]
        usage = measure(lakesweep(folder, "verify", table, *arguments))
        tables = [json.loads(file.read_text())["tables"][0] for file in proof.glob("*.json")]
        rows = sum(finding["rows"] for each in tables for finding in each["findings"])
        erased = self.options.scaled(ROWS) - self.expected[self.listed].rows
        require(OURS, (len(tables), rows), (REQUESTS, erased))
        return usage

    def verify(self, folder: Path) -> Usage:
        table = self._copy(folder)
        untimed(lakesweep(folder, "sql", f"DELETE FROM '{table}' WHERE {self.ranged}"))
        return measure(lakesweep(folder, "verify", table, "--where", self.ranged))

    def describe(self) -> str:
        rows = self.options.scaled(ROWS)
        listed, ranged = (rows - each.rows for each in self.expected.values())
        return f"{listed:,} of {rows:,} rows go, and {ranged:,} by the predicate."

    def _copy(self, folder: Path) -> Path:
        self.options.warm_memory(self.size * 3 // 2)
        return linked_copy(self.original, folder / "table")

    def _checked(self, folder: Path, where: str, usage: Usage) -> Usage:
        require("a run", checksum.of_delta_table(folder / "table"), self.expected[where])
        return usage


def erasing(options: Options) -> Outcome:
    job = Requests(options, REQUESTS)
    peers = {f"deltalake {how}": partial(job.with_deltalake, how) for how in ("delete", "merge")}
    return Outcome(
        job.describe(), race(options, {OURS: job.erase, **peers}, {ONE_PREDICATE: job.delete})
    )


def receipts(options: Options) -> Outcome:
    job, key = Requests(options, REQUESTS), options.scratch / "key.pem"
    untimed(["openssl", "genpkey", "-algorithm", "ed25519", "-out", str(key)])
    contenders = {
        OURS: partial(job.write_receipts, []),
        f"{OURS} signing": partial(job.write_receipts, ["--sign", key]),
    }
    return Outcome(job.describe(), race(options, contenders, {ONE_PREDICATE: job.verify}))


def erasing_a_million(options: Options) -> Outcome:
    job = Requests(options, 1_000_000)
    return Outcome(job.describe(), race(options, {OURS: job.erase}))
