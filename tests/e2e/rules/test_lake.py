"""One retention file over tables of every time layout, from every writer."""

from datetime import timedelta

import pyarrow as pa
import pytest
from pyiceberg.transforms import IdentityTransform

from harness import iceberg
from harness.engines import rows_of
from harness.runner import Exit, Lakesweep
from harness.tables import TIMESTAMP, ago

AGES = [3, 20, 45, 45, 200, 200, 500, 3]
HELD = 3
TIMES = [ago(age).replace(microsecond=0) for age in AGES]


def spelled(pattern, convert=str):
    return [convert(time.strftime(pattern)) for time in TIMES]


def epoch(scale):
    return [int(time.timestamp()) * scale for time in TIMES]


# By name: the columns that hold the time, whether they partition the table, and the rule's time.
LAYOUTS = {
    "plain": ({"at": pa.array(TIMES, TIMESTAMP)}, False, "at"),
    "text_day": ({"dt": spelled("%Y%m%d")}, True, "to_date(dt, 'yyyyMMdd')"),
    "number_day": ({"dt": pa.array(spelled("%Y%m%d", int), pa.int32())}, True, "to_date(dt)"),
    "iso_text": ({"at": spelled("%Y-%m-%dT%H:%M:%SZ")}, False, "to_timestamp(at)"),
    "seconds": ({"ts": epoch(1)}, False, "timestamp_seconds(ts)"),
    "millis": ({"ts": epoch(1000)}, False, "timestamp_millis(ts)"),
    "parts": (
        {name: spelled(code, int) for name, code in [("y", "%Y"), ("m", "%m"), ("d", "%d")]},
        True,
        "make_date(y, m, d)",
    ),
    "nested": (
        {"meta": pa.StructArray.from_arrays([pa.array(TIMES, TIMESTAMP)], ["at"])},
        False,
        "meta.at",
    ),
    "fallback": (
        {
            "closed_at": pa.array([None if n % 2 else t for n, t in enumerate(TIMES)], TIMESTAMP),
            "opened_at": pa.array(
                [t if n % 2 else t - timedelta(900) for n, t in enumerate(TIMES)], TIMESTAMP
            ),
        },
        False,
        "coalesce(closed_at, opened_at)",
    ),
}


def data_of(layout):
    ids = range(len(AGES))
    # The person is a number in some tables, and text or a field in others.
    person = [
        {"user_id": [100 + n for n in ids]},
        {"customer_id": [str(100 + n) for n in ids]},
        {"usr": [{"id": 100 + n} for n in ids]},
    ][list(LAYOUTS).index(layout) % 3]
    common = {
        "id": list(ids),
        "region": ["EU", "EU", "EU", "EU", "US", "EU", "US", "US"],
        "ip": [f"10.0.0.{n}" for n in ids],
    }
    return pa.table(common | person | LAYOUTS[layout][0])


def expected(layout):
    """EU rows stay for 30 days, others for 13 months, and addresses for 2 weeks."""
    rows = []
    for row, age in zip(rows_of(data_of(layout)), AGES, strict=True):
        if row["id"] == HELD or age < 14:
            rows.append(row)
        elif age < (30 if row["region"] == "EU" else 390):
            rows.append(row | {"ip": None})
    return rows


def schedule(sources):
    entries = "".join(
        f"""
  - match: "*{layout}"
    rules:
      eu: DELETE ROWS 30 DAYS AFTER {time} WHERE region = 'EU'
      others: DELETE ROWS 13 MONTHS AFTER {time}
      address: CLEAR COLUMNS (ip) 2 WEEKS AFTER {time}"""
        for layout, (_, _, time) in LAYOUTS.items()
    )
    return f"""version: 1
sources: [{", ".join(map(str, sources))}]
tables:{entries}
  - match: "*"
    properties:
      delta.deletedFileRetentionDuration: 0 hours
subjects:
  person: [user_id, customer_id, usr.id]
holds:
  case_7: {{subject: {{person: [{100 + HELD}]}}}}
"""


@pytest.fixture
def writers(tmp_path, spark, deltalake, lake):
    """Each makes a table, and returns what reads it."""

    def delta_by(engine, folder):
        def write(name, data, partitions):
            path = tmp_path / "lake" / folder / name
            engine.create(path, data, partition_by=partitions or None)
            return lambda: engine.rows(path)

        return write

    def iceberg_by_spark(name, data, partitions):
        clause = f"PARTITIONED BY ({', '.join(partitions)})" if partitions else ""
        table = f"hadoop.scheduled.{name}"
        spark.sql(f"CREATE TABLE {table} USING iceberg {clause} AS {spark.staged(data)}")
        return lambda: rows_of(spark.session.table(table).toArrow())

    def iceberg_by_pyiceberg(name, data, partitions):
        spec = [(column, IdentityTransform()) for column in partitions]
        return lake.create(data, name=name, spec=spec).rows

    return {
        "deltalake": delta_by(deltalake, "rust"),
        "spark": delta_by(spark, "jvm"),
        "spark on iceberg": iceberg_by_spark,
        "pyiceberg": iceberg_by_pyiceberg,
    }


def test_each_writer_reads_what_the_schedule_leaves(tmp_path, spark, lake, writers):
    readers = {
        (writer, layout): write(layout, data_of(layout), list(columns) if partitions else [])
        for writer, write in writers.items()
        for layout, (columns, partitions, _) in LAYOUTS.items()
    }
    file = tmp_path / "retention.yaml"
    file.write_text(schedule(["lake", spark.iceberg_warehouse / "scheduled", iceberg.CATALOG]))
    lakesweep = Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))

    planned = lakesweep("--json", "plan", file, "--check", expect=Exit.DIFFERS).rows
    lakesweep.run("--retention", file)

    assert {key: read() for key, read in readers.items()} == {
        key: expected(key[1]) for key in readers
    }
    assert [(row["rows_deleted"], row["rows_cleared"]) for row in planned] == [(3, 2)] * 36
    lakesweep("plan", file, "--check")
    again = lakesweep.run("--retention", file).rows
    assert {row["status"] for row in again} == {"nothing due"}
    receipts = lakesweep("--json", "verify", "--retention", file).rows
    assert [receipt["verdict"] for receipt in receipts] == ["held"] * 36

    read_later = writers["deltalake"]("later_millis", data_of("millis"), [])
    lakesweep.run("--retention", file)
    assert read_later() == expected("millis")
