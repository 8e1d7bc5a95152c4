"""The rows that contenders work on."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
import pyarrow as pa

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
        """In every contender's dialect. Their sessions must be in UTC."""
        return f"{self.column} < '{self.cutoff:%F %T}'"

    @property
    def arguments(self) -> tuple[str, str]:
        return self.column, self.cutoff.isoformat()

    def declared_on(self, table: str) -> str:
        return f"ALTER TABLE {table} DELETE ROWS {self.days} DAYS AFTER {self.column}"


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


def _times(random: np.random.Generator, rows: int, expired: int, policy: Policy) -> pa.Array:
    def between(start: datetime, end: datetime, count: int) -> np.ndarray:
        return random.integers(int(start.timestamp() * 1e6), int(end.timestamp() * 1e6), count)

    old = between(policy.cutoff - timedelta(days=10), policy.cutoff - GAP, expired)
    new = between(policy.cutoff + GAP, policy.cutoff + timedelta(policy.days), rows - expired)
    return pa.array(np.sort(np.concatenate([old, new])), pa.timestamp("us", "UTC"))


def _skewed(random: np.random.Generator, values: list[str], rows: int) -> pa.Array:
    weights = 1 / np.arange(1, len(values) + 1)
    return pa.array(values).take(random.choice(len(values), rows, p=weights / weights.sum()))
