"""Usage: TABLE. Joins small files with the deltalake wheel."""

import sys

from deltalake import DeltaTable, WriterProperties

if __name__ == "__main__":
    # The inputs' codec, which is also faster than its default.
    snappy = WriterProperties(compression="SNAPPY")
    DeltaTable(sys.argv[1]).optimize.compact(target_size=256 << 20, writer_properties=snappy)
