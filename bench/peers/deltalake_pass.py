"""Usage: TABLE COLUMN CUTOFF. Deletes the expired rows, then vacuums from the log alone."""

import sys

from deltalake import DeltaTable

if __name__ == "__main__":
    location, column, cutoff = sys.argv[1:]
    table = DeltaTable(location)
    table.delete(f"{column} < '{cutoff}'")
    table.vacuum(dry_run=False)
