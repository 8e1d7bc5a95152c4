"""Usage: TABLE COLUMN CUTOFF. Deletes the expired rows with the deltalake wheel."""

import sys

from deltalake import DeltaTable

if __name__ == "__main__":
    table, column, cutoff = sys.argv[1:]
    DeltaTable(table).delete(f"{column} < '{cutoff}'")
