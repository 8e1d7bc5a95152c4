"""Usage: TABLE CONDITION [CODEC]. Deletes rows with the deltalake wheel."""

import sys

from deltalake import DeltaTable, WriterProperties

if __name__ == "__main__":
    table, condition, *codec = sys.argv[1:]
    zstd = WriterProperties(compression="ZSTD", compression_level=1)
    DeltaTable(table).delete(condition, writer_properties=zstd if codec == ["zstd"] else None)
