"""Times a pass over many tables that have nothing due."""

import subprocess
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow.compute as pc
from deltalake import write_deltalake

from bench.contenders import lakesweep_command
from bench.measure import measure
from bench.workloads import SEED, Policy, events

NAME = "idle-tables"
COMMITS = 10


def time_passes(scratch: Path, *, tables: int, repeat: int) -> str:
    lake, lakesweep = scratch / "lake", lakesweep_command(scratch / "home")
    policy = Policy("created_at", 30, datetime.now(UTC))
    first = lake / "t0"
    for commit in range(COMMITS):
        data = events(np.random.default_rng(SEED), commit * 100, 100, policy)
        young = data.filter(pc.field(policy.column) > policy.cutoff)
        write_deltalake(first, young, mode="append")
    alter = f"ALTER TABLE '{first}' DELETE ROWS {policy.days} DAYS AFTER {policy.column}"
    subprocess.run([*lakesweep, "sql", alter], stdout=subprocess.DEVNULL, check=True)
    for number in range(1, tables):
        subprocess.run(["cp", "-al", first, lake / f"t{number}"], check=True)
    subprocess.run([*lakesweep, "discover", str(lake)], stdout=subprocess.DEVNULL, check=True)

    # The first pass lists each table and writes its checkpoint.
    initial = measure([*lakesweep, "run"])
    before = sorted(lake.rglob("*"))
    runs = [measure([*lakesweep, "run"]) for _ in range(repeat)]
    if sorted(lake.rglob("*")) != before:
        raise SystemExit("error: a pass with nothing due changed a table")
    cpu = median(run.cpu_seconds for run in runs)
    return (
        f"### {NAME}\n\n{tables:,} tables of {COMMITS} files: {cpu / tables * 1000:.1f} ms of CPU "
        f"each, {median(run.wall_seconds for run in runs):.2f} s in all. The first pass took "
        f"{initial.cpu_seconds / tables * 1000:.1f} ms each."
    )
