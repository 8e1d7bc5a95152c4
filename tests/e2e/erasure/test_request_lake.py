"""5,000 requests over 15 tables of both formats, from the file to clean receipts."""

import json
import re
from collections import Counter
from decimal import Decimal
from random import Random

import pyarrow as pa
from pyiceberg.transforms import IdentityTransform

from harness import canary, iceberg, storage
from harness.clock import ANY_SKEW
from harness.engines import rows_of
from harness.tables import DELETION_VECTORS, NO_RETENTION, ago

PEOPLE, ROWS, FIRST = 12_000, 1500, 7_340_000_000
SUBJECTS = set(Random(1).sample(range(PEOPLE), 5000))
MATCH = ["--id", "request", "--match", "user=user_id,customer,usr.id,account"]
MATCH += ["--match", "email=email,lower(contact)"]
DELTA = ANY_SKEW | NO_RETENTION | {"delta.logRetentionDuration": "interval 1 days"}
ICEBERG = ANY_SKEW | iceberg.NO_RETENTION


def address(person):
    # Those of subjects sort first, and so become bounds.
    return f"{'!gone' if person in SUBJECTS else 'stays'}{person}@x.org"


KEYS = {
    "user_id": lambda people: [FIRST + each for each in people],
    "customer": lambda people: [str(FIRST + each) for each in people],
    "usr": lambda people: [{"id": FIRST + each} for each in people],
    "account": lambda people: pa.array([Decimal(FIRST + n) for n in people], pa.decimal128(38, 0)),
    "email": lambda people: list(map(address, people)),
    "contact": lambda people: [address(each).upper() for each in people],
}
# The key columns of each writer's tables. The last has the same person in two of them.
SHAPES = [["user_id"], ["customer"], ["usr"], ["account"], ["contact"], ["user_id", "email"]]


def data_of(columns, people):
    keys = {name: KEYS[name](people) for name in columns}
    parts = {"id": range(len(people)), "part": [n % 3 for n in range(len(people))]}
    return pa.table(parts | keys | {"note": list(map(address, people))})


def traces(folder):
    """The files that have a subject's address or number in any decoded byte."""
    found = set()
    for file in storage.objects(folder):
        for _, content in canary.contents(file):
            numbers = {int(each) - FIRST for each in re.findall(rb"\b73400\d{5}\b", content)}
            if b"!gone" in content.lower() or numbers & SUBJECTS:
                found.add(file)
    return found


def test_rows_go_and_every_receipt_is_clean(lakesweep, requests, tmp_path, spark, deltalake, lake):
    def delta_by(engine, properties):
        def write(name, data):
            engine.create(tmp_path / "lake" / name, data, DELTA | properties, ["part"])
            lakesweep.sql(f"CREATE TABLE {name} LOCATION '{tmp_path / 'lake' / name}'")
            return lambda: engine.rows(tmp_path / "lake" / name)

        return write

    def by_pyiceberg(name, data):
        spec = [("part", IdentityTransform())]
        return lake.create(data, name=name, spec=spec, properties=ICEBERG).rows

    features = DELETION_VECTORS | {"delta.enableChangeDataFeed": "true"}
    writers = [(delta_by(deltalake, {}), SHAPES), (delta_by(spark, features), SHAPES[1::2])]
    random, readers, expected, counts = Random(2), {}, {}, Counter()
    for write, shapes in [*writers, (by_pyiceberg, SHAPES)]:
        for columns in shapes:
            name, people = f"t{len(readers)}", random.choices(range(PEOPLE), k=ROWS)
            readers[name] = write(name, data := data_of(columns, people))
            expected[name] = rows_of(data.filter([each not in SUBJECTS for each in people]))
            counts.update((f"r{each}", name) for each in people if each in SUBJECTS)
    assert len(readers) == 15
    lake.create(pa.table({"id": [1]}), name="reference")
    lakesweep("discover", iceberg.CATALOG)
    file = requests("request,user,email", *(f"r{n},{FIRST + n},{address(n)}" for n in SUBJECTS))
    names = [str(lake[f"t{n}"]) if n > 8 else f"t{n}" for n in range(15)]
    everywhere = [*names, str(lake["reference"])]

    erased = lakesweep("--json", "erase", file, *everywhere, *MATCH)

    assert {name: read() for name, read in readers.items()} == expected
    done = [row for row in erased.rows if row["status"] == "done"]
    assert {(row["id"], row["table"].split(".")[-1]): row["rows"] for row in done} == counts
    assert {row["gone_by"] for row in done} <= {f"{ago(hours=n):%F}" for n in (0, 1)}
    assert len({row["id"] for row in erased.rows if row["id"]}) == len(SUBJECTS)
    assert [row["table"] for row in erased.rows if row["status"] == "left out"] == everywhere[-1:]
    assert not re.search("!gone|73400", erased.stdout + erased.stderr)
    check = ["--json", "verify", *everywhere, "--requests", file, *MATCH]
    pending = {row["id"] for row in lakesweep(*check).rows if row["verdict"] != "clean"}
    assert pending == {request for request, _ in counts}
    assert traces(tmp_path / "lake")

    for day in (0, 2, 4):
        lakesweep.go_to(day, hours=1)
        lakesweep.run(*names)
    lakesweep(*check, "--receipts", tmp_path / "proof")

    for folder in ("lake", "warehouse", "home"):
        assert traces(tmp_path / folder) == set()
    receipts = [json.loads(each.read_text()) for each in (tmp_path / "proof").iterdir()]
    assert {each["id"]: each["verdict"] for each in receipts} == {
        f"r{n}": "clean" for n in SUBJECTS
    }
    assert (len(receipts[0]["tables"]), len(receipts[0]["left_out"])) == (15, 1)
    assert {name: read() for name, read in readers.items()} == expected
