"""Usage: CATALOG_URI TABLE COLUMN CUTOFF. Deletes the expired rows with pyiceberg."""

import sys

from pyiceberg.catalog.sql import SqlCatalog

if __name__ == "__main__":
    uri, table, column, cutoff = sys.argv[1:]
    SqlCatalog("bench", uri=uri).load_table(table).delete(f"{column} < '{cutoff}'")
