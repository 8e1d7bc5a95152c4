"""Usage: csv|json SOURCE TABLE. Loads a folder with pyarrow's readers and the deltalake wheel."""

import sys
from collections.abc import Iterator
from itertools import batched
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.json
from deltalake import ColumnProperties, WriterProperties, write_deltalake

STRINGS = ["event_type", "country", "device", "page"]
SCHEMA = pa.schema(
    {
        "event_id": pa.int64(),
        "created_at": pa.timestamp("us", "UTC"),
        "user_id": pa.int64(),
        **dict.fromkeys(STRINGS, pa.string()),
        **dict.fromkeys(["session_id", "scroll_px", "duration_ms"], pa.int32()),
        "amount": pa.float64(),
    }
)

# Dictionaries for the numbers too, which is the default, cost about a quarter more CPU time.
WRITER = WriterProperties(
    compression="SNAPPY",
    default_column_properties=ColumnProperties(dictionary_enabled=False),
    column_properties={name: ColumnProperties(dictionary_enabled=True) for name in STRINGS},
)


def read_csv(files: list[Path]) -> Iterator[pa.RecordBatch]:
    types = pyarrow.csv.ConvertOptions(column_types=SCHEMA)
    for file in files:
        yield from pyarrow.csv.read_csv(file, convert_options=types).to_batches()


def read_json(files: list[Path]) -> Iterator[pa.RecordBatch]:
    # Parsing many small files as one is ten times faster than pyarrow.dataset.
    types = pyarrow.json.ParseOptions(explicit_schema=SCHEMA)
    for some in batched(files, 1000):
        joined = pa.BufferReader(b"".join(file.read_bytes() for file in some))
        yield from pyarrow.json.read_json(joined, parse_options=types).to_batches()


if __name__ == "__main__":
    kind, source, table = sys.argv[1:]
    batches = {"csv": read_csv, "json": read_json}[kind](sorted(Path(source).iterdir()))
    write_deltalake(
        table, pa.RecordBatchReader.from_batches(SCHEMA, batches), writer_properties=WRITER
    )
