"""Usage: TABLE CONDITION CODEC OUTPUT. Leaves the rows that stay as Parquet files in OUTPUT.

DuckDB cannot delete from a Delta table, so it is spared the log: it neither reads nor commits.
The options are the fastest that were found.
"""

import sys

import duckdb

if __name__ == "__main__":
    table, condition, codec, output = sys.argv[1:]
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "preserve_insertion_order": False,
        "enable_external_file_cache": False,
    }
    level = ", COMPRESSION_LEVEL 1" if codec == "zstd" else ""
    # The statement holds its values, since binding one would import pandas and NumPy.
    duckdb.connect(config=config).execute(
        f"""COPY (FROM read_parquet('{table}/*.parquet') WHERE NOT ({condition}))
            TO '{output}' (FORMAT parquet, COMPRESSION {codec}{level}, PER_THREAD_OUTPUT,
                           WRITE_BLOOM_FILTER false, PARQUET_VERSION v2,
                           DICTIONARY_SIZE_LIMIT 2048)"""
    )
