"""A stream as its user has it: a landing folder, a table, a checkpoint and an archive."""

import io
import json
from datetime import timedelta

from harness.engines import Deltalake
from harness.runner import Lakesweep

RESCUED = "_rescued_data"
TYPED = {"inferColumnTypes": "true"}
AT_ONCE = {"lakesweep.cleanSource.whenIdle": "true"}
DELETE = {"cleanSource": "DELETE", "cleanSource.retentionDuration": "8 days"}


def csv_of(*ids):
    return ("id,note\n" + "".join(f"{number},note {number}\n" for number in ids)).encode()


def json_of(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


def written(write):
    """The bytes that `write` puts into the file it is given."""
    file = io.BytesIO()
    write(file)
    return file.getvalue()


class Stream:
    def __init__(self, home, bucket, name="events", source="landing"):
        self.lakesweep = Lakesweep(home, bucket.env())
        self.bucket = bucket
        self.source = bucket / source
        self.table = bucket / name
        self.checkpoint = bucket / "checkpoints" / name
        self.archive = bucket / "archive"
        self.move = {
            "cleanSource": "MOVE",
            "cleanSource.retentionDuration": "0 seconds",
            "cleanSource.moveDestination": self.archive,
        }

    def sibling(self, name, source="landing"):
        """Another stream of the same home."""
        return Stream(self.lakesweep.home, self.bucket, name, source)

    def land(self, *ids):
        """One file of one row for each id."""
        for number in ids:
            self.source.put(f"{number}.csv", csv_of(number))

    def arguments(self, options=None, source=None):
        pairs = [f"--option={key}={value}" for key, value in (options or {}).items()]
        places = [source or self.source, self.table, "--checkpoint", self.checkpoint]
        return ["--json", "ingest", *places, *pairs]

    def run(self, options=None, source=None, **how):
        return self.lakesweep(*self.arguments(options, source), **how)

    def has_table(self):
        return bool((self.table / "_delta_log").keys() & {f"{0:020}.json"})

    def data(self):
        return Deltalake().query(self.table, "SELECT * FROM t")

    def rows(self):
        """Without the column of rescued data, which must hold nothing."""
        rows = Deltalake().rows(self.table)
        assert not any(row.pop(RESCUED, None) for row in rows)
        return rows

    def ids(self):
        """As numbers, with any duplicates. A table that is not there has none."""
        return sorted(map(int, Deltalake().ids(self.table))) if self.has_table() else []

    def state(self):
        found = self.lakesweep.sql(f"SELECT * FROM cloud_files_state('{self.checkpoint}')")
        return {row["path"].removeprefix(f"{self.source}/"): row for row in found.rows}

    def age(self, **duration):
        """Moves the files' commit times into the past."""
        log = self.checkpoint / "log"
        for key, content in log.contents().items():
            if not key.endswith(".jsonl"):
                continue
            first, rest = content.split(b"\n", 1)
            if "commitTime" in (header := json.loads(first)):
                header["commitTime"] -= timedelta(**duration) // timedelta(microseconds=1)
                log.put(key, json_of(header) + rest)
