"""Usage: TABLE REQUESTS delete|merge. Erases the users of a CSV file with the deltalake wheel."""

import sys

from deltalake import DeltaTable
from pyarrow import csv

if __name__ == "__main__":
    path, requests, how = sys.argv[1:]
    table, users = DeltaTable(path), csv.read_csv(requests).select(["user_id"])
    if how == "merge":
        table.merge(users, "t.user_id = s.user_id", "s", "t").when_matched_delete().execute()
    else:
        table.delete(f"user_id IN ({', '.join(map(str, users['user_id'].to_pylist()))})")
