"""Times lakesweep beside other engines, and checks that all leave the same result."""

import argparse
import os
import tempfile
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench import (
    erasure,
    expiry,
    expiry_on_s3,
    iceberg,
    idle,
    ingest,
    key_set,
    large_log,
    optimize,
    queries,
    report,
    rules,
    streaming,
    vacuum,
)
from bench.race import Options, Workload
from bench.spark import WarmSpark

WORKLOADS: dict[str, Workload] = {
    **expiry.WORKLOADS,
    "first-s3": expiry_on_s3.compare,
    "key-set": key_set.compare,
    "erase": erasure.erasing,
    "receipts": erasure.receipts,
    "erase-million": erasure.erasing_a_million,
    "rule-on-epochs": rules.on_epochs,
    "rule-on-partition": rules.on_a_text_partition,
    "clear-column": rules.clearing,
    "optimize-tiny": partial(optimize.compare, 3000, 50),
    "optimize-small": partial(optimize.compare, 40, 200_000),
    "snapshots-run": partial(streaming.snapshots, "run"),
    "snapshots-verify": partial(streaming.snapshots, "verify"),
    "equality-deletes": streaming.equality_deletes,
    "history": queries.last_day_of_history,
    "count": queries.count_of_tiny_files,
    "limit": queries.first_row,
    "verify-tiny": queries.verify_tiny_files,
    "vacuum": vacuum.on_disk,
    "large-log": large_log.compare,
    "iceberg": iceberg.compare,
    "vacuum-s3": vacuum.on_s3,
    "ingest-csv": ingest.of_csv,
    "ingest-json": ingest.of_json,
    "ingest-one-new": ingest.of_one_new_file,
    "idle-tables": idle.compare,
}
PEERS = ["deltalake", "duckdb", "polars", "pyiceberg", "spark"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--workload", nargs="+", choices=WORKLOADS, default=WORKLOADS, help="only these")
    add("--peers", nargs="*", choices=PEERS, default=PEERS, help="only these, or none")
    add("--scale", type=float, default=1, help="of each workload's size (default: %(default)s)")
    add("--repeat", type=int, default=3, help="runs per contender (default: %(default)s)")
    add("--dir", type=Path, default="/dev/shm", help="where tables go (default: %(default)s)")
    add("--cold", action="store_true", help="do not warm the memory before each run")
    add("--chart", type=Path, help="write an SVG chart of the results here")
    arguments = parser.parse_args()
    if arguments.repeat < 1 or not arguments.scale > 0:
        parser.error("--repeat and --scale must be positive")
    if not arguments.dir.is_dir():
        parser.error(f"{arguments.dir} is not a folder; name one with --dir")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    packages = ["deltalake", "duckdb", "polars", "pyiceberg", "pyspark"]
    print(
        f"Medians of {arguments.repeat}, {os.cpu_count()} cores, {arguments.dir}; "
        f"{', '.join(f'{name} {version(name)}' for name in packages)}."
    )
    outcomes = {}
    for name in arguments.workload:
        with (
            tempfile.TemporaryDirectory(prefix="lakesweep-bench-", dir=arguments.dir) as folder,
            closing(WarmSpark(Path(folder))) as spark,
        ):
            options = Options(
                scratch=Path(folder),
                scale=arguments.scale,
                repeat=arguments.repeat,
                peers=arguments.peers,
                warms_memory=not arguments.cold,
                spark=spark,
            )
            outcomes[name] = WORKLOADS[name](options)
        print(f"\n### {name}\n\n{report.as_markdown(outcomes[name])}", flush=True)
    if arguments.chart:
        arguments.chart.write_text(report.as_chart(outcomes))


if __name__ == "__main__":
    main()
