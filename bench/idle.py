"""A pass over many tables that have nothing due."""

from pathlib import Path

import numpy as np
from deltalake import write_deltalake

from bench.events import SEED, Policy, events
from bench.measure import Usage, measure
from bench.race import OURS, Options, Outcome, lakesweep, linked_copy, race, require, untimed

TABLES, COMMITS = 1000, 10


def compare(options: Options) -> Outcome:
    lake, tables, policy = options.scratch / "lake", options.scaled(TABLES), Policy.as_of_now()
    random = np.random.default_rng(SEED)
    for commit in range(COMMITS):
        data = events(random, commit * 100, 100, policy, expired_fraction=0)
        write_deltalake(lake / "t0", data, mode="append")
    untimed(lakesweep(options.scratch, "sql", policy.declared_on(f"delta.`{lake}/t0`")))
    for number in range(1, tables):
        linked_copy(lake / "t0", lake / f"t{number}")
    untimed(lakesweep(options.scratch, "discover", lake))
    # The first pass lists each table and writes its checkpoint.
    first = measure(lakesweep(options.scratch, "run"))
    require("the first pass", len(list(lake.glob("*/_lakesweep/vacuum.json"))), tables)
    before = sorted(lake.rglob("*"))

    def with_lakesweep(_: Path) -> Usage:
        usage = measure(lakesweep(options.scratch, "run"))
        require(OURS, sorted(lake.rglob("*")), before)
        return usage

    return Outcome(
        f"{tables:,} tables of {COMMITS} files. "
        f"The first pass over them took {first.cpu_seconds:.2f} s of CPU.",
        race(options, {OURS: with_lakesweep}),
    )
