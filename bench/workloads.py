"""The tables that contenders work on."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import convert_to_deltalake

SEED = 20
EXPIRED_FRACTION = 0.26

# lakesweep takes its cutoff from the clock and the peers are given one. No row is this close to
# it, so they all delete the same rows.
GAP = timedelta(hours=6)

EVENT_TYPES = ["page_view", "click", "scroll", "search", "add_to_cart", "login", "purchase"]
COUNTRIES = ["US", "IN", "BR", "DE", "GB", "JP", "FR", "CA", "MX", "ES", "IT", "AU", "NL", "SE"]
DEVICES = ["android", "ios", "windows", "macos", "linux"]
PAGES = [f"/catalog/{number % 40}/item/{number * 7919 % 100_000}" for number in range(2000)]


@dataclass(frozen=True)
class Policy:
    column: str
    days: int
    cutoff: datetime


@dataclass(frozen=True)
class Workload:
    """An events table whose files are each sorted by time and each partly expired."""

    name: str
    files: int
    row_groups_per_file: int

    def build(self, table: Path, rows: int) -> Policy:
        policy = self.write_files(table, rows)
        convert_to_deltalake(table)
        return policy

    def write_files(self, table: Path, rows: int, *, field_ids: bool = False) -> Policy:
        policy = Policy("created_at", 30, datetime.now(UTC) - timedelta(days=30))
        random = np.random.default_rng(SEED)
        rows_per_file = rows // self.files
        table.mkdir()
        for index in range(self.files):
            data = events(random, index * rows_per_file, rows_per_file, policy)
            pq.write_table(
                _with_field_ids(data) if field_ids else data,
                table / f"part-{index:05}.snappy.parquet",
                row_group_size=-(-rows_per_file // self.row_groups_per_file),
            )
        return policy


WORKLOADS = [
    Workload("eight-row-groups", files=20, row_groups_per_file=8),
    Workload("one-row-group", files=20, row_groups_per_file=1),
]


def events(random: np.random.Generator, first_id: int, rows: int, policy: Policy) -> pa.Table:
    event_type = _skewed(random, EVENT_TYPES, rows)
    amount = random.lognormal(3, 1, rows).round(2)
    return pa.table(
        {
            "event_id": np.arange(first_id, first_id + rows),
            policy.column: _times(random, rows, policy),
            "user_id": random.integers(1, 5_000_000, rows),
            "event_type": event_type,
            "country": _skewed(random, COUNTRIES, rows),
            "device": _skewed(random, DEVICES, rows),
            "page": _skewed(random, PAGES, rows),
            "session_id": random.integers(0, 2**31, rows, dtype=np.int32),
            "scroll_px": random.integers(0, 20_000, rows, dtype=np.int32),
            "duration_ms": random.lognormal(6, 1, rows).astype(np.int32),
            "amount": pa.array(amount, mask=random.random(rows) < 0.8),
        }
    )


def _with_field_ids(data: pa.Table) -> pa.Table:
    fields = [
        field.with_metadata({"PARQUET:field_id": str(number)})
        for number, field in enumerate(data.schema, 1)
    ]
    return data.cast(pa.schema(fields))


def _times(random: np.random.Generator, rows: int, policy: Policy) -> pa.Array:
    def between(start: datetime, end: datetime, count: int) -> np.ndarray:
        return random.integers(int(start.timestamp() * 1e6), int(end.timestamp() * 1e6), count)

    expired = round(rows * EXPIRED_FRACTION)
    old = between(policy.cutoff - timedelta(days=10), policy.cutoff - GAP, expired)
    new = between(policy.cutoff + GAP, policy.cutoff + timedelta(policy.days), rows - expired)
    return pa.array(np.sort(np.concatenate([old, new])), pa.timestamp("us", "UTC"))


def _skewed(random: np.random.Generator, values: list[str], rows: int) -> pa.Array:
    weights = 1 / np.arange(1, len(values) + 1)
    return pa.array(values).take(random.choice(len(values), rows, p=weights / weights.sum()))
