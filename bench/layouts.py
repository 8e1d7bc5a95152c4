"""How the events lie in a table's files."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum, auto
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench.events import FILES, SEED, Policy, events

COLUMNS = ["event_id", "created_at", "user_id", "event_type", "country", "page", "amount"]
PAGE_ROWS = 20_000


class Expired(Enum):
    FIRST_26_PERCENT = auto()
    FIVE = auto()
    RANDOM_1_PERCENT = auto()
    # Five rows of any age, as erasure requests pick them.
    FIVE_USERS = auto()


@dataclass(frozen=True)
class Layout:
    """The rows to delete lie alike in each file. They alone have an odd `user_id`."""

    expired: Expired
    codec: str = "snappy"
    row_groups: int = 1
    columns: int = len(COLUMNS)

    def write(self, table: Path, rows: int, *, field_ids: bool = False) -> Policy:
        policy, each = Policy.as_of_now(), max(5, rows // FILES)
        table.mkdir(parents=True)

        def write_file(index: int) -> None:
            data = self._rows(np.random.default_rng([SEED, index]), index * each, each, policy)
            pq.write_table(
                _with_field_ids(data) if field_ids else data,
                table / f"part-{index:05}.parquet",
                compression=self.codec,
                row_group_size=-(-each // self.row_groups),
                max_rows_per_page=PAGE_ROWS,
                write_page_index=True,
            )

        with ThreadPoolExecutor(os.cpu_count()) as threads:
            list(threads.map(write_file, range(FILES)))
        return policy

    def _rows(self, random: np.random.Generator, first: int, rows: int, policy: Policy) -> pa.Table:
        share = {Expired.FIRST_26_PERCENT: 0.26, Expired.RANDOM_1_PERCENT: 0.01}
        data = events(random, first, rows, policy, share.get(self.expired, 0)).select(COLUMNS)
        times = data[policy.column].to_numpy().copy()
        cutoff = np.datetime64(policy.cutoff.replace(tzinfo=None))
        if self.expired is Expired.RANDOM_1_PERCENT:
            random.shuffle(times)
        if self.expired is Expired.FIVE:
            times[random.choice(rows, 5, replace=False)] = cutoff - np.timedelta64(timedelta(1))
        users = data["user_id"].to_numpy() // 2 * 2 + (times < cutoff)
        if self.expired is Expired.FIVE_USERS:
            users[random.choice(rows, 5, replace=False)] += 1
        data = data.set_column(1, policy.column, pa.array(times, data.field(1).type))
        data = data.set_column(2, "user_id", [users])
        while data.num_columns < self.columns:
            more = events(random, first, rows, policy).drop_columns(["event_id", policy.column])
            for column in more.columns[: self.columns - data.num_columns]:
                data = data.append_column(f"c{data.num_columns}", column)
        return data


def _with_field_ids(data: pa.Table) -> pa.Table:
    fields = [
        field.with_metadata({"PARQUET:field_id": str(number)})
        for number, field in enumerate(data.schema, 1)
    ]
    return data.cast(pa.schema(fields))
