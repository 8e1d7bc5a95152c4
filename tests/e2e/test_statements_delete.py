"""DELETE removes just the rows for which its predicate is true, whatever statistics suggest."""

import random
import shutil
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import canary, delta_log, storage
from harness.engines import rows_of
from harness.parquet_layout import Layout
from harness.runner import ANY_FAILURE, ref
from harness.tables import DELETION_VECTORS, TIMESTAMP, TIMESTAMP_NTZ, events, with_column

NOON = datetime(2024, 3, 10, 12, tzinfo=UTC)
LONG = "x" * 70  # Longer than any writer's string bounds.
NAMES = ["", "Ada", "a%b", "a_b", "axb", "o'k", f"{LONG}a", f"{LONG}z", "é", "😀"]
BIG = Decimal("1234567890123456789.00")  # A double cannot tell it from its neighbours.
ROWS, ROWS_PER_FILE = 40, 5


def make_data():
    chance = random.Random(1)

    def column(make, kind=None):
        # Sorted values give each file narrow bounds; the last file is all NULL.
        holes = {*chance.sample(range(ROWS), 3), *range(ROWS - ROWS_PER_FILE, ROWS)}
        return pa.array([None if n in holes else make(n) for n in range(ROWS)], kind)

    return pa.table(
        {
            "id": range(ROWS),
            "part": [[None, "eu", "us", "a b"][n // 10] for n in range(ROWS)],
            "n": column(lambda n: n // 2 - 5, pa.int32()),
            "x": column(lambda n: float("nan") if n % 10 == 7 else n / 4),
            "price": column(lambda n: BIG + Decimal(n) / 100, pa.decimal128(22, 2)),
            "name": column(lambda n: NAMES[n * 2 // 7]),
            "ok": column(lambda n: n % 3 == 0),
            "day": column(lambda n: date(2024, 2, 20) + timedelta(n)),
            "ts": column(lambda n: NOON + timedelta(hours=n - 20, microseconds=999), TIMESTAMP),
            "ntz": column(lambda n: datetime(2024, 3, 10) + timedelta(hours=n), TIMESTAMP_NTZ),
            "who": column(lambda n: {"n": 100 - n, "home": {"city": "ab"[n % 2]}}),
            "tags": column(lambda n: list(range(n % 4, 3))),
            "attrs": column(lambda n: {"k": n % 5}, pa.map_(pa.string(), pa.int64())),
        }
    )


DATA = make_data()

# These mean the same to deltalake, which evaluates them row by row.
SHARED = [
    "TRUE",
    "FALSE",
    "n = 4",
    "n <> 4",
    "4 > n",
    "n <= 2",
    "n > 4.5",
    "n < -4 OR n >= 12",
    "NOT (n > 0 AND n < 10)",
    "n = NULL",
    "NOT (n = NULL)",
    "n IS NULL",
    "NOT (n IS NULL) AND ok",
    "n IN (1, 7, NULL)",
    "n NOT IN (1, 2, 3, 4)",
    "n NOT IN (1, NULL)",
    "n BETWEEN 2 AND 5",
    "n NOT BETWEEN 2 AND 5",
    "n BETWEEN 0 AND 9 AND ok OR id = 39",
    "id = 0 OR id = 20 AND n = 99",
    "(n > 3) IS NOT TRUE",
    "n = 3 IS NULL",
    "n IS DISTINCT FROM 3",
    "n % 3 = -1",
    "n + 10 < id",
    "coalesce(n, 99) > 11",
    "CASE WHEN n < 0 THEN ok WHEN n > 8 AND ok THEN false ELSE true END",
    "CASE part WHEN 'eu' THEN 1 END = 1",
    "NOT ok",
    "x < 1.0",
    "name = ''",
    "name > 'z'",
    "name LIKE 'a_b'",
    "name NOT LIKE '%b'",
    "name ILIKE 'A%'",
    f"name = '{LONG}z'",
    f"name > '{LONG}b'",
    f"name <= '{LONG}'",
    "upper(name) = 'ADA' OR length(name) = 1",
    "day >= DATE '2024-02-29'",
    "day < '2024-03-01'",
    "part IS NULL",
    "part <> 'eu'",
    "part = 'a b' OR n = 0",
    "NOT (part = 'us' AND n > 6)",
    "who.n > 90",
    "who IS NULL",
]

# Spark's own spellings, and values that deltalake would round, are evaluated in Python.
SPARK = {
    "n <=> NULL": ("n", lambda n: False, True),
    "!(n <=> 3)": ("n", lambda n: n != 3, True),
    "n == '4'": ("n", lambda n: n == 4, False),
    "id BETWEEN 10 AND 20 IS FALSE": ("id", lambda n: not 10 <= n <= 20, False),
    "id NOT BETWEEN 10 AND 20 IS FALSE": ("id", lambda n: 10 <= n <= 20, False),
    "n / 2 = 1.5": ("n", lambda n: n == 3, False),
    "CAST(n / 2 AS BIGINT) = -1": ("n", lambda n: n in (-2, -3), False),
    "x > 100": ("x", lambda x: x == "NaN", False),
    "substr('abc', n) <> ''": ("n", lambda n: n <= 3, False),
    "CAST(id / 4 AS INT) = 1": ("id", lambda n: 4 <= n < 8, False),
    f"price = {BIG + Decimal('0.11')}": ("price", lambda p: p == BIG + Decimal("0.11"), False),
    f"price > {BIG}5": ("price", lambda p: p > BIG, False),
    f"price <= {BIG + Decimal('0.2')}": ("price", lambda p: p <= BIG + Decimal("0.2"), False),
    'name = "o\'k"': ("name", lambda s: s == "o'k", False),
    r"name = 'o\'k'": ("name", lambda s: s == "o'k", False),
    r"name LIKE 'a\_b'": ("name", lambda s: s == "a_b", False),
    "name LIKE 'a!%b' ESCAPE '!'": ("name", lambda s: s == "a%b", False),
    "name RLIKE 'd|z$'": ("name", lambda s: "d" in s or s.endswith("z"), False),
    "concat(name, '!') IS NULL": ("name", lambda s: False, True),
    "ts < '2024-03-10T14:00:00+02:00'": ("ts", lambda t: t < NOON, False),
    "ts >= TIMESTAMP '2024-03-10 07:00:00-05:00'": ("ts", lambda t: t >= NOON, False),
    "ts > '2024-03-10 11:00:00.000500'": ("ts", lambda t: t > NOON - timedelta(hours=1), False),
    "ts <= '2024-03-10 11:00:00'": ("ts", lambda t: t <= NOON - timedelta(hours=1), False),
    "ts < DATE '2024-03-10'": ("ts", lambda t: t.day < 10, False),
    "to_date(ts) = '2024-03-11'": ("ts", lambda t: t.day == 11, False),
    "ts + INTERVAL 12 HOURS < '2024-03-11'": ("ts", lambda t: t < NOON, False),
    "ntz < TIMESTAMP_NTZ '2024-03-10 03:00:00'": (
        "ntz",
        lambda t: (t.day, t.hour) < (10, 3),
        False,
    ),
    "day < TIMESTAMP '2024-02-25 00:00:01'": ("day", lambda d: d <= date(2024, 2, 25), False),
    "dayofweek(day) = 1": ("day", lambda d: d.isoweekday() == 7, False),
    "E.WHO.`home`.City = 'a'": ("who", lambda who: who["home"]["city"] == "a", False),
    "tags[0] = 1": ("tags", lambda tags: tags[:1] == [1], False),
    "size(tags) = 0": ("tags", lambda tags: not tags, False),
    "array_contains(tags, 1)": ("tags", lambda tags: 1 in tags, False),
    "attrs['k'] = 2": ("attrs", lambda attrs: attrs == [["k", 2]], False),
}


@pytest.fixture(scope="module", params=[{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def template(request, tmp_path_factory, deltalake):
    table = tmp_path_factory.mktemp("template")
    deltalake.create(table, DATA[:ROWS_PER_FILE], request.param, partition_by=["part"])
    for start in range(ROWS_PER_FILE, ROWS, ROWS_PER_FILE):
        # A copy, since deltalake aborts on a slice of nested structs.
        deltalake.append(table, DATA.take(list(range(start, start + ROWS_PER_FILE))))
    return table


@pytest.fixture
def filled(template, table):
    return shutil.copytree(template, table)


def assert_deletes(lakesweep, table, reader, predicate, doomed):
    # The process's zone, which changes its clocks on that day, must not matter.
    outcome = lakesweep.sql(
        f"DELETE FROM {ref(table)} AS e WHERE {predicate}", env={"TZ": "America/New_York"}
    )

    assert reader.rows(table) == [row for row in rows_of(DATA) if row["id"] not in doomed]
    assert outcome.rows == [{"num_affected_rows": len(doomed)}]
    assert delta_log.commits(table)[-1].operation == ("DELETE" if doomed else "WRITE")


@pytest.mark.parametrize("predicate", SHARED)
def test_rows_go_as_deltalake_evaluates(lakesweep, filled, deltalake, predicate):
    # As a column, not a filter, so that the judge prunes nothing.
    verdicts = deltalake.query(filled, f"SELECT id, ({predicate}) AS doomed FROM t")
    doomed = {row["id"] for row in verdicts.to_pylist() if row["doomed"]}

    assert_deletes(lakesweep, filled, deltalake, predicate, doomed)


@pytest.mark.parametrize("predicate", SPARK)
def test_rows_go_as_spark_defines(lakesweep, filled, deltalake, predicate):
    column, holds, holds_for_null = SPARK[predicate]
    doomed = {
        row["id"]
        for row in rows_of(DATA)
        if (holds_for_null if row[column] is None else holds(row[column]))
    }

    assert doomed
    assert_deletes(lakesweep, filled, deltalake, predicate, doomed)


@pytest.mark.parametrize(
    ("predicate", "doomed"),
    [
        ("id IN (SELECT id FROM requests)", {3, 21}),
        ("id NOT IN (SELECT id FROM requests)", set()),
        ("id NOT IN (SELECT id FROM requests WHERE id > 0)", set(range(ROWS)) - {3, 21}),
        ("EXISTS (SELECT 1 FROM requests r WHERE r.id = e.id)", {3, 21}),
        ("id > (SELECT max(id) FROM requests)", set(range(22, ROWS))),
        ("id = (SELECT max(id) FROM {table})", {ROWS - 1}),
    ],
)
def test_subqueries(lakesweep, filled, deltalake, predicate, doomed):
    lakesweep.sql(
        "CREATE TABLE requests (id BIGINT); INSERT INTO requests VALUES (3), (21), (NULL)"
    )

    assert_deletes(lakesweep, filled, deltalake, predicate.format(table=ref(filled)), doomed)


@pytest.mark.parametrize("predicate", ["rand() < 0.5", "name", "n > 'many'", "count(*) > 0"])
def test_predicate_without_a_sure_meaning_deletes_nothing(lakesweep, filled, predicate):
    before = storage.fingerprint(filled)

    lakesweep.sql(f"DELETE FROM {ref(filled)} WHERE {predicate}", expect=ANY_FAILURE)

    assert storage.fingerprint(filled) == before


@pytest.mark.parametrize(
    "predicate",
    [
        "id = 12",
        "id IN (11, 13)",
        "id BETWEEN 11 AND 12 AND name LIKE '%'",
        "id = 11 OR id = 14",
        "part = 'eu' AND id < 13",
        "day = '2024-03-03'",
        "ts > '2024-03-10 03:00:00' AND ts < '2024-03-10 05:30:00'",
    ],
)
def test_files_that_cannot_match_are_not_opened(lakesweep, filled, deltalake, predicate):
    doomed = deltalake.ids(filled, predicate)
    [needed] = delta_log.commits(filled)[2].all("add")
    others = storage.data_files(filled) - {delta_log.path_of(filled, needed)}
    saved = {file: file.read_bytes() for file in others}
    for file in others:
        file.write_bytes(b"unreadable")

    lakesweep.sql(f"DELETE FROM {ref(filled)} WHERE {predicate}")

    for file, content in saved.items():
        file.write_bytes(content)
    assert doomed
    assert deltalake.ids(filled) == sorted(set(range(ROWS)) - set(doomed))


def test_only_the_predicates_columns_are_read(lakesweep, table, deltalake):
    deltalake.create(table, events([1] * 4), DELETION_VECTORS)
    [file] = storage.data_files(table)
    layout = Layout(file)
    damaged = bytearray(layout.data)
    for chunk in layout.chunks:
        if chunk.column != "id":
            damaged[chunk.pages] = b"\xff" * len(damaged[chunk.pages])
    file.write_bytes(damaged)

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 2")

    file.write_bytes(layout.data)
    assert deltalake.ids(table) == [0, 1, 3]


@pytest.mark.parametrize("properties", [{}, DELETION_VECTORS], ids=["rewrite", "vectors"])
def test_no_literal_reaches_the_log_or_the_home(lakesweep, table, deltalake, properties):
    secrets = ("m-secret", "987654321", "2031-07-19")
    deltalake.create(
        table, with_column(events([1] * 3), "note", ["a", "m-secret", "z"]), properties
    )

    lakesweep.sql(
        f"""DELETE FROM {ref(table)} WHERE note IN ('m-secret', "m-secret") /* m-secret */
        OR id = 987654321 OR created_at = TIMESTAMP '2031-07-19'"""
    )

    assert deltalake.ids(table) == [0, 2]
    assert "note" in delta_log.only_commit(table, "DELETE").info["operationParameters"]["predicate"]
    records = storage.objects(delta_log.folder(table)) | storage.objects(lakesweep.home)
    assert canary.find(records, secrets) == set()
