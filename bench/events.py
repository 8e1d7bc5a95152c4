"""The rows that contenders work on, and how they lie in files."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum, auto
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SEED = 20
ROWS, FILES = 20_000_000, 20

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

    @classmethod
    def as_of_now(cls) -> Self:
        return cls("created_at", 30, datetime.now(UTC) - timedelta(days=30))

    @property
    def expired(self) -> str:
        """In the dialects of both Spark and DuckDB, whose sessions must be in UTC."""
        return f"{self.column} < TIMESTAMP '{self.cutoff:%F %T}'"

    @property
    def arguments(self) -> tuple[str, str]:
        return self.column, self.cutoff.isoformat()

    def declared_on(self, table: str) -> str:
        return f"ALTER TABLE {table} DELETE ROWS {self.days} DAYS AFTER {self.column}"


class Order(Enum):
    WITHIN_FILES = auto()
    ACROSS_FILES = auto()
    NONE = auto()


@dataclass(frozen=True)
class Layout:
    order: Order
    row_groups: int
    expired_fraction: float

    def write(self, table: Path, rows: int, *, field_ids: bool = False) -> Policy:
        policy, each = Policy.as_of_now(), max(1, rows // FILES)
        table.mkdir(parents=True)

        def write_file(index: int) -> None:
            random = np.random.default_rng([SEED, index])
            expired = self.expired_fraction
            if self.order is Order.ACROSS_FILES:
                expired = min(max(expired * FILES - index, 0), 1)
            data = events(random, index * each, each, policy, expired)
            if self.order is Order.NONE:
                times = data[policy.column].take(random.permutation(each))
                data = data.set_column(1, policy.column, times)
            pq.write_table(
                _with_field_ids(data) if field_ids else data,
                table / f"part-{index:05}.snappy.parquet",
                row_group_size=-(-each // self.row_groups),
            )

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(write_file, range(FILES)))
        return policy


def events(
    random: np.random.Generator,
    first_id: int,
    rows: int,
    policy: Policy,
    expired_fraction: float = 0.26,
) -> pa.Table:
    """Sorted by time."""
    event_type = _skewed(random, EVENT_TYPES, rows)
    amount = random.lognormal(3, 1, rows).round(2)
    return pa.table(
        {
            "event_id": np.arange(first_id, first_id + rows),
            policy.column: _times(random, rows, round(rows * expired_fraction), policy),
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


def _times(random: np.random.Generator, rows: int, expired: int, policy: Policy) -> pa.Array:
    def between(start: datetime, end: datetime, count: int) -> np.ndarray:
        return random.integers(int(start.timestamp() * 1e6), int(end.timestamp() * 1e6), count)

    old = between(policy.cutoff - timedelta(days=10), policy.cutoff - GAP, expired)
    new = between(policy.cutoff + GAP, policy.cutoff + timedelta(policy.days), rows - expired)
    return pa.array(np.sort(np.concatenate([old, new])), pa.timestamp("us", "UTC"))


def _skewed(random: np.random.Generator, values: list[str], rows: int) -> pa.Array:
    weights = 1 / np.arange(1, len(values) + 1)
    return pa.array(values).take(random.choice(len(values), rows, p=weights / weights.sum()))
