"""Which rows have expired, for each type of time column and each zone."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta_log
from harness.tables import (
    TIMESTAMP,
    TIMESTAMP_NTZ,
    ago,
    append_file,
    create_empty,
    events,
    with_column,
)

TYPES = {"DATE": pa.date32(), "TIMESTAMP": TIMESTAMP, "TIMESTAMP_NTZ": TIMESTAMP_NTZ}
FAR_EAST, FAR_WEST = "Pacific/Kiritimati", "Pacific/Pago_Pago"  # UTC+14 and UTC-11, all year.
NEVER = datetime(9999, 12, 31, tzinfo=UTC)


def timed(values, kind):
    return with_column(events([0] * len(values)), "created_at", pa.array(values, kind))


def around_cutoff(hours):
    """Clock readings in UTC, without a zone, this many hours after the cutoff."""
    return [(ago(30) + timedelta(hours=each)).replace(tzinfo=None) for each in hours]


def partitioned_table(table, kind, values, properties=None):
    """One file for each partition value, which goes into the log exactly as given."""
    data = timed([None] * len(values), kind)
    create_empty(table, data.schema, properties, partition_by=["created_at"])
    for row, value in enumerate(values):
        append_file(table, data.slice(row, 1).drop_columns("created_at"), {"created_at": value})


def one_of_each(kind):
    """Rows 0 and 1 have expired. Rows 2 to 4 stay."""
    times = [datetime(1969, 7, 20, 20, 17, tzinfo=UTC), ago(33), ago(27), None, ago(-400)]
    return timed(pa.array(times, TIMESTAMP).cast(kind), kind)


@pytest.mark.parametrize("partition_by", [None, ["created_at"]], ids=["data", "partition"])
@pytest.mark.parametrize("kind", TYPES)
def test_each_type_expires_and_null_stays(lakesweep, table, writer, duckdb, kind, partition_by):
    writer.create(table, one_of_each(TYPES[kind]), partition_by=partition_by)

    lakesweep.expire(table)

    assert duckdb.ids(table) == [2, 3, 4]


@pytest.mark.parametrize("unit", ["ms", "us"])
def test_cutoff_is_an_instant_not_a_day(lakesweep, table, deltalake, unit):
    data = timed(around_cutoff([-0.25, 0.25]), TIMESTAMP)
    create_empty(table, data.schema)
    append_file(table, data, coerce_timestamps=unit, allow_truncated_timestamps=True)

    lakesweep.expire(table)

    assert deltalake.ids(table) == [1]


def test_null_stays_when_the_bounds_say_that_all_has_expired(lakesweep, table, deltalake):
    deltalake.create(table, events([60, None, 50]))
    deltalake.append(table, events([None, None], first_id=3))

    lakesweep.expire(table, days=0)

    assert deltalake.ids(table) == [1, 3, 4]


def test_rows_of_a_file_older_than_the_column_stay(lakesweep, table, deltalake):
    data = events([60, 60, 60, 1])
    create_empty(table, data.schema)
    append_file(table, data.slice(0, 2).drop_columns("created_at"))
    append_file(table, data.slice(2))

    lakesweep.expire(table)

    assert deltalake.ids(table) == [0, 1, 3]


def test_int96_sentinel_neither_expires_nor_changes(lakesweep, table, spark):
    # Decoded to nanoseconds, the sentinel wraps around to the year 1816.
    data = timed([ago(60), NEVER, ago(1)], TIMESTAMP)
    with spark.configured({"spark.sql.parquet.outputTimestampType": "INT96"}):
        spark.create(table, data)
    assert physical_types(table) == {"INT96"}

    lakesweep.expire(table)

    assert physical_types(table) == {"INT96"}
    assert [row["created_at"] for row in spark.rows(table)] == data["created_at"].to_pylist()[1:]


def physical_types(table):
    return {pq.read_metadata(file).schema[1].physical_type for file in delta_log.live_files(table)}


@pytest.mark.parametrize(
    ("zone", "kept"), [(None, [2, 3]), (FAR_EAST, [3]), (FAR_WEST, [1, 2, 3])], ids=str
)
@pytest.mark.parametrize("partition_by", [None, ["created_at"]], ids=["data", "partition"])
def test_ntz_is_read_in_the_tables_zone(lakesweep, table, deltalake, partition_by, zone, kept):
    data = timed(around_cutoff([-12, -1, 1, 15]), TIMESTAMP_NTZ)
    deltalake.create(table, data, partition_by=partition_by)
    if zone:
        lakesweep.set_property(table, "lakesweep.timeZone", zone)

    lakesweep.expire(table)

    assert deltalake.ids(table) == kept


def test_date_counts_from_its_midnight_in_the_tables_zone(lakesweep, table, deltalake):
    # A zone whose date is not UTC's, and where midnight is at least an hour away.
    zone = "Etc/GMT+12" if ago().hour < 11 else FAR_EAST
    cutoff_day = ago(30).astimezone(ZoneInfo(zone)).date()
    deltalake.create(table, timed([cutoff_day, cutoff_day + timedelta(days=1)], pa.date32()))
    lakesweep.set_property(table, "lakesweep.timeZone", zone)

    lakesweep.expire(table)

    assert deltalake.ids(table) == [1]


def test_timestamp_ignores_the_tables_zone(lakesweep, table, deltalake):
    deltalake.create(table, timed(around_cutoff([-1, 1]), TIMESTAMP))
    lakesweep.set_property(table, "lakesweep.timeZone", FAR_EAST)

    lakesweep.expire(table)

    assert deltalake.ids(table) == [1]


@pytest.mark.parametrize(
    ("pattern", "properties", "kept"),
    [
        pytest.param("%Y-%m-%dT%H:%M:%S.%fZ", {}, [2, 3], id="utc"),
        pytest.param("%Y-%m-%d %H:%M:%S", {}, [1, 2, 3], id="waits-for-every-zone"),
        pytest.param("%Y-%m-%d %H:%M:%S", {"lakesweep.timeZone": "UTC"}, [2, 3], id="zone-utc"),
        pytest.param("%Y-%m-%d %H:%M:%S", {"lakesweep.timeZone": FAR_EAST}, [3], id="zone-east"),
    ],
)
def test_timestamp_partition_value(lakesweep, table, deltalake, pattern, properties, kept):
    values = [time.strftime(pattern) for time in around_cutoff([-20, -11, 1, 15])]
    partitioned_table(table, TIMESTAMP, values, properties)

    lakesweep.expire(table)

    assert deltalake.ids(table) == kept


def test_empty_partition_value_is_null_and_stays(lakesweep, table, duckdb):
    partitioned_table(table, pa.date32(), ["", None, "2001-02-03"])

    lakesweep.expire(table)

    assert duckdb.ids(table) == [0, 1]


@pytest.mark.parametrize("zone", [FAR_EAST, FAR_WEST])
@pytest.mark.parametrize("kind", ["TIMESTAMP", "TIMESTAMP_NTZ"])
def test_zone_of_the_process_has_no_effect(lakesweep, table, deltalake, kind, zone):
    deltalake.create(table, timed(around_cutoff([-1, 1]), TYPES[kind]))

    lakesweep.expire(table, env={"TZ": zone})

    assert deltalake.ids(table) == [1]
