"""Times lakesweep beside other engines, and checks that all leave the same result."""

import argparse
import os
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from bench import checksum, iceberg, ingest, vacuum
from bench.contenders import CONTENDERS, Contender
from bench.measure import measure, warm_memory
from bench.report import Result, markdown_table
from bench.workloads import WORKLOADS, Workload


def compare(
    workload: Workload,
    contenders: list[Contender],
    scratch: Path,
    *,
    rows: int,
    repeat: int,
    warm: bool,
) -> str:
    original = scratch / "original"
    policy = workload.build(original, rows)
    megabytes = sum(file.stat().st_size for file in original.glob("*.parquet")) / 1e6
    expected = checksum.of_delta_table(
        original, f"{policy.column} >= TIMESTAMPTZ '{policy.cutoff.isoformat()}'"
    )

    results = [Result(each.name, each.is_peer, []) for each in contenders]
    # Contenders take turns, so that a slow spell of the machine does not fall on one of them.
    for _ in range(repeat):
        for contender, result in zip(contenders, results, strict=True):
            with tempfile.TemporaryDirectory(dir=scratch) as folder:
                table = shutil.copytree(original, Path(folder) / "table")
                command = contender.prepare(table, policy)
                if warm:
                    warm_memory(scratch, round(megabytes * 2))
                usage = measure(command)
                if (left := contender.result(table)) != expected:
                    sys.exit(f"error: {contender.name} left {left}, not {expected}")
            result.runs.append(usage)
            print(f"{workload.name}: {contender.name} {usage.wall_seconds:.2f} s", file=sys.stderr)

    return (
        f"### {workload.name}\n\n"
        f"{rows:,} rows in {workload.files} files, {megabytes:.0f} MB. "
        f"Every run left the expected {expected.rows:,} rows, by count and checksum.\n\n"
        f"{markdown_table(results)}"
    )


def compare_ingestion(name: str, contenders: list[str], arguments: argparse.Namespace) -> str:
    scale, repeat = arguments.scale, arguments.repeat
    with tempfile.TemporaryDirectory(prefix="lakesweep-bench-", dir=arguments.dir) as scratch:
        if name == ingest.ONE_NEW:
            return ingest.compare_with_listing(Path(scratch), scale=scale, repeat=repeat)
        return ingest.compare_loads(
            name, contenders, Path(scratch), scale=scale, repeat=repeat, warm=not arguments.cold
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--rows", type=int, default=20_000_000, help="rows per table (default: %(default)s)")
    add("--partitions", type=int, default=5000, help=f"of {vacuum.NAME} (default: %(default)s)")
    add("--scale", type=float, default=1, help="of the ingest workloads (default: %(default)s)")
    add("--repeat", type=int, default=3, help="runs per contender (default: %(default)s)")
    add("--dir", type=Path, default="/dev/shm", help="a memory file system (default: %(default)s)")
    add("--cold", action="store_true", help="do not warm the memory before each run")
    workloads = [*(each.name for each in WORKLOADS), iceberg.NAME, vacuum.NAME, *ingest.NAMES]
    add("--workload", nargs="+", choices=workloads, default=workloads, help="only these")
    contenders = sorted({*(each.name for each in CONTENDERS), *iceberg.CONTENDERS})
    add("--contender", nargs="+", choices=contenders, default=contenders, help="only these")
    arguments = parser.parse_args()
    if arguments.rows < 1000 or arguments.rows % 1000:
        parser.error("--rows must be a positive multiple of 1000")
    if arguments.repeat < 1 or arguments.partitions < 1:
        parser.error("--repeat and --partitions must be at least 1")
    if arguments.scale <= 0:
        parser.error("--scale must be positive")
    if not arguments.dir.is_dir():
        parser.error(f"{arguments.dir} is not a folder; name one with --dir")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    workloads = [w for w in WORKLOADS if w.name in arguments.workload]
    contenders = [c for c in CONTENDERS if c.name in arguments.contender]
    print(
        f"Whole processes, medians of {arguments.repeat}, {os.cpu_count()} cores, {arguments.dir}; "
        f"deltalake {version('deltalake')}, DuckDB {version('duckdb')}, "
        f"pyiceberg {version('pyiceberg')}."
    )
    for workload in workloads:
        with tempfile.TemporaryDirectory(prefix="lakesweep-bench-", dir=arguments.dir) as scratch:
            section = compare(
                workload,
                contenders,
                Path(scratch),
                rows=arguments.rows,
                repeat=arguments.repeat,
                warm=not arguments.cold,
            )
        print(f"\n{section}", flush=True)
    expirers = [name for name in iceberg.CONTENDERS if name in arguments.contender]
    if iceberg.NAME in arguments.workload and expirers:
        with tempfile.TemporaryDirectory(prefix="lakesweep-bench-", dir=arguments.dir) as scratch:
            section = iceberg.compare(
                expirers,
                Path(scratch),
                rows=arguments.rows,
                repeat=arguments.repeat,
                warm=not arguments.cold,
            )
        print(f"\n{section}", flush=True)
    vacuumers = [each.name for each in contenders if each.name in vacuum.CONTENDERS]
    if vacuum.NAME in arguments.workload and vacuumers:
        with tempfile.TemporaryDirectory(prefix="lakesweep-bench-", dir=arguments.dir) as scratch:
            section = vacuum.compare(
                vacuumers, Path(scratch), partitions=arguments.partitions, repeat=arguments.repeat
            )
        print(f"\n{section}", flush=True)
    loaders = [each.name for each in contenders if each.name in ingest.CONTENDERS]
    for name in ingest.NAMES:
        if name in arguments.workload and loaders:
            print(f"\n{compare_ingestion(name, loaders, arguments)}", flush=True)


if __name__ == "__main__":
    main()
