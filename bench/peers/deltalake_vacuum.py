"""Usage: TABLE. Vacuums by listing, with the deltalake wheel."""

import sys

from deltalake import DeltaTable

if __name__ == "__main__":
    DeltaTable(sys.argv[1]).vacuum(dry_run=False, full=True)
