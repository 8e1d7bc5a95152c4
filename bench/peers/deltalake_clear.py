"""Usage: TABLE COLUMN. Sets the column to NULL with the deltalake wheel."""

import sys

from deltalake import DeltaTable

if __name__ == "__main__":
    table, column = sys.argv[1:]
    DeltaTable(table).update({column: "NULL"}, predicate=f"{column} IS NOT NULL")
