"""Faults that other Delta tools have had with time, and the expiry that their users asked for."""

import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from harness import delta_log
from harness.runner import ref
from harness.tables import TIMESTAMP, ago, append_file, create_empty, events, with_column

MELBOURNE = "Australia/Melbourne"


def timed(*times):
    return with_column(events([0] * len(times)), "created_at", pa.array(times, TIMESTAMP))


def edit_newest_commit(table, kind, change):
    commit = delta_log.commits(table)[-1]
    [action] = commit.all(kind)
    action.update(change)
    delta_log.write_actions(commit.file, commit.actions)


@pytest.mark.parametrize("writers_zone", ["Etc/GMT+12", "UTC", "Pacific/Kiritimati"])
def test_zoneless_partition_does_not_expire_early(lakesweep, table, deltalake, writers_zone):
    """https://github.com/delta-io/delta/issues/420"""
    times = [ago(32), ago(30, hours=-0.25)]
    data = timed(*times)
    create_empty(table, data.schema, partition_by=["created_at"])
    for row, time in enumerate(times):
        value = f"{time.astimezone(ZoneInfo(writers_zone)):%Y-%m-%d %H:%M:%S}"
        append_file(table, data.slice(row, 1).drop_columns("created_at"), {"created_at": value})

    lakesweep.expire(table)

    assert deltalake.ids(table) == [1]


@pytest.mark.parametrize(("writers_zone", "our_zone"), [("UTC", MELBOURNE), (MELBOURNE, "UTC")])
def test_timestamp_decides_and_not_its_generated_date(
    lakesweep, table, deltalake, writers_zone, our_zone
):
    """https://github.com/delta-io/delta/issues/2343"""
    near_midnight = ago(5).replace(hour=23, minute=30, second=0, microsecond=0)
    times = [near_midnight, ago(30, hours=0.25), ago(30, hours=-0.25)]
    data = timed(*times)
    generated = {"delta.generationExpression": "CAST(created_at AS DATE)"}
    schema = data.schema.append(pa.field("day", pa.date32(), metadata=generated))
    create_empty(table, schema, {"lakesweep.timeZone": our_zone}, partition_by=["day"])
    edit_newest_commit(table, "protocol", {"minWriterVersion": 4})
    for row, time in enumerate(times):
        day = time.astimezone(ZoneInfo(writers_zone)).date()
        append_file(table, data.slice(row, 1), {"day": day.isoformat()})

    literal = f"TIMESTAMP '{near_midnight.astimezone(ZoneInfo(our_zone))}'"
    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE created_at = {literal}", env={"TZ": our_zone})
    assert deltalake.ids(table) == [1, 2]

    lakesweep.expire(table, env={"TZ": our_zone})
    assert deltalake.ids(table) == [2]


def test_bounds_that_lost_the_seconds_of_their_offset_hide_no_row(lakesweep, table, deltalake):
    """https://github.com/delta-io/delta/issues/5249"""
    # Midnight in Stockholm, which was 1:12:12 ahead. The bound, as written, is 12 seconds later.
    data = timed(datetime(1849, 12, 31, 22, 47, 48, tzinfo=UTC))
    bound = {"created_at": "1850-01-01T00:00:00.000+01:12"}
    stats = {"numRecords": 1, "minValues": bound, "maxValues": bound}
    create_empty(table, data.schema)
    append_file(table, data)
    edit_newest_commit(table, "add", {"stats": json.dumps(stats)})
    deltalake.append(table, events([1], first_id=1))

    lakesweep.sql(f"DELETE FROM {ref(table)} WHERE created_at = TIMESTAMP '1849-12-31 22:47:48'")

    assert deltalake.ids(table) == [1]


def test_declared_expiry_needs_no_job_for_the_table(lakesweep, table, deltalake):
    """https://github.com/Mmodarre/Lakehouse_Plumber/issues/112
    https://github.com/delta-io/delta/issues/920
    """
    deltalake.create(table, events([99, 101]))
    lakesweep.set_policy(table, days=100)

    lakesweep.run()

    assert deltalake.ids(table) == [0]
