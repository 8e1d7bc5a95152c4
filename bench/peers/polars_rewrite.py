"""Usage: TABLE CONDITION CODEC OUTPUT. Leaves the rows that stay as Parquet files in OUTPUT.

Polars cannot delete from a table, so it is spared the log, and the statistics that a table needs.
The options are the fastest that were found.
"""

import sys
from ast import literal_eval
from datetime import datetime

import polars as pl

if __name__ == "__main__":
    table, condition, codec, output = sys.argv[1:]
    name, operator, operand = condition.split(" ", 2)
    rows, column = pl.scan_parquet(f"{table}/*.parquet"), pl.col(name)
    if operator == "IN":
        stays = ~column.is_in(literal_eval(operand))
    else:
        cutoff = pl.lit(datetime.fromisoformat(literal_eval(operand)))
        stays = column >= cutoff.cast(rows.collect_schema()[name])
    rows.filter(stays).sink_parquet(
        f"{output}/rows.parquet",
        compression="zstd" if codec == "zstd" else "snappy",
        compression_level=1 if codec == "zstd" else None,
        statistics=False,
        maintain_order=False,
        mkdir=True,
    )
