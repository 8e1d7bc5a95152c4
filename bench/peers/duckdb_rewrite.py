"""Usage: TABLE COLUMN CUTOFF OUTPUT. Leaves the rows that stay as Parquet files in OUTPUT.

DuckDB cannot delete from a Delta table, so it is spared the log: it neither reads nor commits.
The options are the fastest that were found for the events workload with Snappy.
"""

import sys
from pathlib import Path

import duckdb

if __name__ == "__main__":
    table, column, cutoff, output = sys.argv[1:]
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": False,
        "enable_external_file_cache": False,
    }
    connection = duckdb.connect(config=config)
    # The statements hold their values, since binding one would import pandas and NumPy.
    files = connection.execute(
        f"""SELECT file_name, min(stats_min_value::TIMESTAMPTZ) < '{cutoff}'
            FROM parquet_metadata('{table}/*.parquet') WHERE path_in_schema = '{column}'
            GROUP BY file_name"""
    ).fetchall()
    connection.execute(
        f"""COPY (FROM read_parquet({[name for name, has_expired in files if has_expired]})
                  WHERE {column} >= TIMESTAMPTZ '{cutoff}')
            TO '{output}' (FORMAT parquet, COMPRESSION snappy, PER_THREAD_OUTPUT,
                           WRITE_BLOOM_FILTER false, PARQUET_VERSION v2,
                           DICTIONARY_SIZE_LIMIT 2048)"""
    )
    for name, has_expired in files:
        if not has_expired:
            Path(output, Path(name).name).hardlink_to(name)
