"""Whoever could read a file reads its rewrite, and finds the right rows.

Each seed is a table of up to 24 files. LAKESWEEP_MATRIX_TABLES says how many seeds run, and
LAKESWEEP_MATRIX_SEED which is the first. With `-rP`, pytest shows who could not read an input.
"""

import os
import re
from decimal import Decimal
from functools import partial
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from duckdb import Error as DuckDbError
from judged_tables import file_readers
from random_rows import FIRST, SECOND, STAYS, random_rows

from harness.runner import ref

# Both go round with the seed. Their lengths have no common factor, so every pair comes up.
ORIGINS = ["delta", "imported", "iceberg", "delta", "imported", "from pyarrow", "inserted"]
CODECS = ["snappy", "lz4", "zstd", "uncompressed", "lz4_raw", "gzip"]

FIRST_SEED = int(os.environ.get("LAKESWEEP_MATRIX_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("LAKESWEEP_MATRIX_TABLES", len(ORIGINS))))


class Case:
    """A seed's choices, and the rows that its table should have."""

    def __init__(self, seed):
        self.random = Random(seed)
        self.origin, self.codec = ORIGINS[seed % len(ORIGINS)], CODECS[seed % len(CODECS)]
        self.is_delta = self.origin == "delta" or (self.origin == "inserted" and self.chance())
        self.has_large_pages = self.chance(0.25)
        self.page_rows = 20_000 if self.has_large_pages else self.pick(10, 40, 130)
        self.page_bytes = self.pick(1 << 20, 8 << 20 if self.has_large_pages else 1024)
        self.dictionary_bytes = self.pick(1 << 20, 1 << 20, 1024)
        self.group_bytes = self.pick(128 << 20, 128 << 20 if self.has_large_pages else 16 << 10)
        self.has_dictionary = self.chance(0.75)
        self.page_version = self.pick(1, 2)
        self.changes_schema = self.chance(0.6)
        self.iceberg_version = self.pick(1, 2, 3, 3)
        self.files, size = (3, 6000) if self.has_large_pages else (24, 500)
        self.rows = random_rows(seed, self.files, size, self.has_large_pages)
        self.settings = None

    def __str__(self):
        return str(
            {key: value for key, value in vars(self).items() if isinstance(value, int | str)}
        )

    def chance(self, share=0.5):
        return self.random.random() < share

    def pick(self, *choices):
        return self.random.choice(choices)

    def spark_settings(self):
        settings = {
            "spark.sql.parquet.compression.codec": self.codec,
            "spark.sql.parquet.outputTimestampType": self.pick("INT96", "TIMESTAMP_MICROS"),
            "spark.sql.parquet.writeLegacyFormat": self.chance(0.25),
            "parquet.writer.version": f"v{self.page_version}",
            "parquet.enable.dictionary": self.has_dictionary,
            "parquet.page.row.count.limit": self.page_rows,
            "parquet.page.size": self.page_bytes,
            "parquet.page.size.row.check.min": 10,
            "parquet.dictionary.page.size": self.dictionary_bytes,
            "parquet.block.size": self.group_bytes,
            "parquet.page.write-checksum.enabled": self.chance(),
            "parquet.bloom.filter.enabled": self.chance(0.25),
            "parquet.bloom.filter.max.bytes": 4096,
        }
        return {
            key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in settings.items()
        }

    def pyarrow_options(self):
        codec = {"uncompressed": "none", "lz4": "brotli", "lz4_raw": "lz4"}
        encodings = {
            "text": self.pick("DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"),
            "number": "DELTA_BINARY_PACKED",
            "real": "BYTE_STREAM_SPLIT",
        }
        return {
            "compression": codec.get(self.codec, self.codec),
            "data_page_version": f"{self.page_version}.0",
            "data_page_size": self.page_bytes,
            "max_rows_per_page": self.page_rows,
            "dictionary_pagesize_limit": self.dictionary_bytes,
            "row_group_size": self.pick(300, 1 << 20),
            "use_dictionary": self.has_dictionary,
            "column_encoding": None if self.has_dictionary else encodings,
            "write_page_index": self.chance(),
        }

    def properties(self):
        if self.is_delta:
            modes = ["name", "id"] if self.changes_schema else ["none", "none", "id"]
            return {
                "delta.columnMapping.mode": self.pick(*modes),
                "delta.enableRowTracking": self.pick("true", "false"),
            }
        return {
            "format-version": self.iceberg_version,
            "write.parquet.compression-codec": self.codec,
            "write.parquet.page-version": f"v{self.page_version}",
            "write.parquet.page-row-limit": self.page_rows,
            "write.parquet.page-size-bytes": self.page_bytes,
            "write.parquet.dict-size-bytes": self.dictionary_bytes,
            "write.parquet.row-group-size-bytes": self.group_bytes,
        }

    def write(self, table, scratch, deltalake):
        staged, imported = scratch / "staged.parquet", scratch / "imported"
        pq.write_table(self.rows, staged)
        query = f"SELECT /*+ COALESCE(1) */ * FROM parquet.`{staged}` SORT BY part, id"
        create = partial(table.create, "{using} PARTITIONED BY (part)", self.properties())
        self.settings = self.spark_settings()
        with table.spark.configured(self.settings):
            if self.origin in ("delta", "iceberg"):
                return create(query)
            if self.origin == "imported":
                table.spark.session.sql(query).write.partitionBy("part").parquet(str(imported))
        create(f"SELECT * FROM parquet.`{staged}` LIMIT 0")
        if self.origin == "inserted":
            deltalake.create(imported, self.rows)
            return table.in_lakesweep(f"INSERT INTO {{t}} SELECT * FROM {ref(imported)}")
        if self.origin == "from pyarrow":
            options = self.pyarrow_options()
            for part in range(self.files):
                (imported / f"part={part}").mkdir(parents=True)
                rows = self.rows.filter(pc.field("part") == part).drop_columns("part")
                pq.write_table(rows, imported / f"part={part}/rows.parquet", **options)
        return table.add_files(imported)

    def append(self, table, rows):
        """Spark adds a file to each partition, mostly with the settings of the first."""
        with table.spark.configured(self.settings if self.chance(0.7) else self.spark_settings()):
            table.in_spark(f"INSERT INTO {{t}} BY NAME {table.spark.staged(rows)}")

    def change_schema(self, table):
        """Returns the rows as they then read."""
        table.in_spark("ALTER TABLE {t} RENAME COLUMN small TO renamed")
        rows = self.rows.rename_columns({"small": "renamed"})
        # Java's name mapping would hand an imported file's old column to a new one of its name.
        new = "added" if self.origin in ("imported", "from pyarrow") else "small"
        if self.is_delta or self.iceberg_version < 3:
            table.in_spark(f"ALTER TABLE {{t}} ADD COLUMN {new} STRING")
            added = pa.scalar(None, pa.string())
        else:
            kind, added = self.pick(
                ("string", pa.scalar("new")),
                ("decimal(9, 2)", pa.scalar(Decimal("1.50"), pa.decimal128(9, 2))),
                ("decimal(20, 2)", pa.scalar(Decimal("-1.50"), pa.decimal128(20, 2))),
            )
            table.add_column(new, kind, str(added.as_py()))
        dropped = self.pick("text", "tags", "scores")
        table.in_spark(f"ALTER TABLE {{t}} DROP COLUMNS {dropped}, user.secret, items.element.qty")
        user, item = (pa.struct([rows["user"].type[name]]) for name in ("qty", "secret"))
        changed = {"user": rows["user"].cast(user), "items": rows["items"].cast(pa.list_(item))}
        columns = {name: rows[name] for name in rows.column_names if name != dropped}
        return pa.table(columns | changed | {new: pa.repeat(added, len(rows))})


# In place of a column's name, for a reader that gives nothing.
EVERYTHING = "*"


def faults_of(read, expected, columns=None):
    """What is wrong with what `read` gives, by column. The first column orders the rows."""
    try:
        found = read()
    except Exception as error:  # Each engine has its own kinds.
        causes = re.findall(r"Caused by: (.*\n.*\n.*)", str(error)) or [str(error)]
        return {EVERYTHING: f"{type(error).__name__}: {causes[-1][:600]}"}
    if len(found) != len(expected):
        return {EVERYTHING: f"{len(found)} rows, not {len(expected)}"}
    found, expected = (each.sort_by(expected.column_names[0]) for each in (found, expected))
    return {
        name: "other values"
        for name in columns or found.column_names
        if not comparable(found[name].cast(expected[name].type)).equals(comparable(expected[name]))
    }


def comparable(column):
    return pc.if_else(pc.is_nan(column), -1.0, column) if column.type == pa.float64() else column


def read_table(table, rows, only=None):
    """The faults of each of the table's readers, or of those in `only`."""
    checks = {reader: (read, rows) for reader, read in table.readers().items()}
    # Statistics, page indexes, dictionaries and bloom filters all have a say in this one.
    checks["Spark, with a filter"] = (
        partial(table.select, where="label = 'w3'"),
        rows.filter(pc.field("label") == "w3"),
    )
    return {reader: faults_of(*checks[reader]) for reader in only or checks}


def read_feed(table, version, deleted):
    feed = table.spark.session.sql(f"FROM table_changes('{table.name}', {version + 1})")
    return faults_of(feed.select(deleted.column_names).toArrow, deleted)


def read_files(read, old_files, new_files, deleted):
    """The faults in the new files, or None if the old ones cannot be read."""
    try:
        old = read(old_files)
    except (OSError, pa.ArrowException, DuckDbError):
        return None
    kept = old.filter(pc.invert(pc.is_in(old.column(0), deleted["id"].combine_chunks())))
    # The columns that lost a field are for the table's readers to judge.
    before, after = (pq.read_schema(files[0]) for files in (old_files, new_files))
    same = [field.name for field in before if field in list(after)]
    assert len(same) >= len(before) - 3
    return faults_of(partial(read, new_files), kept, same)


def without_those_of_the_input(faults, table, version, rows):
    """The input is read only by those who failed on the output."""
    if failed := [reader for reader in faults if faults[reader]]:
        table.roll_back(version)
        for reader, old in read_table(table, rows, failed).items():
            print(f"{reader} on the input: {old}")
            new = faults.pop(reader)
            if EVERYTHING not in old:
                faults[reader] = {name: fault for name, fault in new.items() if name not in old}
    return faults


@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_reader_of_the_input_reads_the_output(seed, request, tmp_path, deltalake, duckdb):
    case = Case(seed)
    print(case)
    table = request.getfixturevalue("delta_table" if case.is_delta else "iceberg_table")
    case.write(table, tmp_path, deltalake)
    old_files, faults = table.files(), {}
    assert len(old_files) == case.files
    if case.origin == "inserted":
        faults = {
            f"{key}, after INSERT": each for key, each in read_table(table, case.rows).items()
        }
        # Whoever wrote the file, pyiceberg gives an empty list of structs for a null one.
        faults.get("pyiceberg, after INSERT", {}).pop("items", None)
    rows = case.change_schema(table) if case.changes_schema else case.rows
    if case.is_delta:
        table.in_lakesweep("ALTER TABLE {t} SET TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    version = table.version()

    # The second delete rewrites our own output.
    for wave in (FIRST, SECOND):
        table.in_lakesweep(f"DELETE FROM {{t}} WHERE wave = {wave}")

    kept, deleted = rows.filter(pc.field("wave") == STAYS), rows.filter(pc.field("wave") != STAYS)
    new_files = table.files()
    assert len(set(new_files) - set(old_files)) == case.files
    for reader, read in file_readers(duckdb).items():
        if (found := read_files(read, old_files, new_files, deleted)) is not None:
            faults[reader] = found
    if case.is_delta:
        faults["Spark's change feed"] = read_feed(table, version, deleted)
    faults |= without_those_of_the_input(read_table(table, kept), table, version, rows)

    print(f"{case.files} files judged by {list(faults)}")
    assert not any(faults.values()), "\n".join(map(str, faults.items()))
    assert len(faults) >= 2


@pytest.mark.sampled
@pytest.mark.usefixtures("spark")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_reader_of_the_inputs_reads_them_joined(seed, request, tmp_path, deltalake):
    case = Case(seed)
    print(case)
    table = request.getfixturevalue("delta_table" if case.is_delta else "iceberg_table")
    rows, wave = case.rows, pc.field("wave")
    case.rows = rows.filter(wave == STAYS)
    case.write(table, tmp_path, deltalake)
    case.rows = rows
    case.append(table, rows.filter(wave == FIRST))
    rows = case.change_schema(table) if case.changes_schema else rows
    case.append(table, rows.filter(wave == SECOND))
    version = table.version()

    table.in_lakesweep("OPTIMIZE {t}")

    assert len(table.files()) == case.files
    faults = without_those_of_the_input(read_table(table, rows), table, version, rows)
    assert not any(faults.values()), "\n".join(map(str, faults.items()))
    assert faults
