"""Usage: TABLE COLUMN CUTOFF OUTPUT. Writes the rows that stay as Parquet files in OUTPUT.

DuckDB cannot delete from a Delta table, so it is spared the log: it neither reads nor commits.
The options are the fastest that were found for the events workload with Snappy.
"""

import sys

import duckdb

if __name__ == "__main__":
    table, column, cutoff, output = sys.argv[1:]
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": False,
        "enable_external_file_cache": False,
    }
    duckdb.connect(config=config).execute(
        f"""COPY (FROM read_parquet($files) WHERE {column} >= TIMESTAMPTZ '{cutoff}')
            TO $output (FORMAT parquet, COMPRESSION snappy, PER_THREAD_OUTPUT,
                        WRITE_BLOOM_FILTER false, PARQUET_VERSION v2,
                        DICTIONARY_SIZE_LIMIT 2048)""",
        {"files": f"{table}/*.parquet", "output": output},
    )
