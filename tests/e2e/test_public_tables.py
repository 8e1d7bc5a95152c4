"""Every public table is read right or refused rightly, and outlives a delete and a pass."""

import json
from datetime import date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import DeltaError
from duckdb import Error as DuckDbError

from harness import delta_log, json_rows, storage
from harness import public_tables as public
from harness.runner import ANY_FAILURE, Exit, ref

pytestmark = pytest.mark.skipif(
    public.ROOT is None,
    reason=f"{public.VARIABLE} must name the folder that holds dat/, delta-golden/, delta-rs/ "
    "and delta-spark/",
)

DAT = {name for name in public.NAMES if name.startswith("dat/")}
VALID = set(public.NAMES) - public.INVALID.keys() - public.LOG_ONLY
# Arrow cannot carry DuckDB's variants, so these rows are compared as text.
VARIANTS = public.SHREDDED | {public.UNSHREDDED}
NO_CHECK = "spark.databricks.delta.retentionDurationCheck.enabled=false"


def each(names):
    return pytest.mark.parametrize("name", sorted(names))


@pytest.fixture
def table(table, name):
    public.copy(name, table)
    return table


@pytest.fixture
def judge(name, deltalake, duckdb):
    return duckdb if name in public.WIDENED | VARIANTS else deltalake


def select_all(lakesweep, table, clause="", **options):
    return lakesweep.sql(f"SELECT * FROM {ref(table)} {clause}", **options)


def assert_same(outcome, expected):
    assert json_rows.from_json(outcome.rows, expected.schema) == json_rows.from_arrow(expected)


def test_the_collection_is_whole():
    listed = public.INVALID.keys() | public.LOG_ONLY | public.VECTORS_MISPLACED | public.EMPTY
    assert (len(public.NAMES), len(DAT)) == (186, 19)
    assert listed | VARIANTS | public.WIDENED <= set(public.NAMES)


@each(DAT)
def test_acceptance_table_has_its_expected_rows_at_each_version(lakesweep, table, name):
    cases = sorted((public.ROOT / name).parent.glob("expected/*"))
    assert cases
    for case in cases:
        version = json.loads((case / "table_version_metadata.json").read_text())["version"]
        clause = "" if case.name == "latest" else f"VERSION AS OF {version}"
        expected = pq.read_table(case / "table_content", coerce_int96_timestamp_unit="us")
        assert_same(select_all(lakesweep, table, clause), expected)


@each(VALID - DAT - VARIANTS)
def test_rows_are_those_that_another_engine_reads(lakesweep, table, name, judge):
    if name in public.VECTORS_MISPLACED:
        public.place_vectors(table)
    expected = judge.query(table, "SELECT * FROM t")

    assert_same(select_all(lakesweep, table), expected)
    assert (expected.num_rows == 0) == (name in public.EMPTY)


@each([public.UNSHREDDED])
def test_unshredded_variant_is_its_two_binaries(lakesweep, table):
    files = sorted(table.glob("*.parquet"))
    expected = pa.concat_tables(pq.read_table(file) for file in files)

    assert_same(select_all(lakesweep, table), expected)


@each(public.SHREDDED)
def test_shredded_variant_is_counted_but_not_selected(lakesweep, table, judge):
    refusal = select_all(lakesweep, table, expect=Exit.REFUSED)
    counted = lakesweep.sql(f"SELECT count(*) AS n FROM {ref(table)}")

    assert refusal.error_class == "UNSUPPORTED_DATATYPE"
    assert any("typed_value" in str(pq.read_schema(file)) for file in table.glob("*.parquet"))
    assert counted.rows == judge.query(table, "SELECT count(*) AS n FROM t").to_pylist()


@each(public.INVALID)
def test_invalid_table_is_refused_by_name_and_left_alone(lakesweep, table, name, deltalake, duckdb):
    before = storage.fingerprint(table)

    outcomes = [
        select_all(lakesweep, table, expect=ANY_FAILURE),
        lakesweep.sql(
            f"VACUUM {ref(table)} RETAIN 0 HOURS", "--conf", NO_CHECK, expect=ANY_FAILURE
        ),
        lakesweep.run(table, expect=ANY_FAILURE),
    ]

    assert {outcome.error_class for outcome in outcomes} == {public.INVALID[name]}
    assert storage.fingerprint(table) == before
    for engine in (deltalake, duckdb):
        with pytest.raises((DeltaError, DuckDbError)):
            engine.query(table, "SELECT * FROM t")


@each(public.LOG_ONLY | public.VECTORS_MISPLACED)
def test_log_is_read_and_the_missing_file_is_named(lakesweep, table, duckdb):
    [detail] = lakesweep.sql(f"DESCRIBE DETAIL {ref(table)}").rows
    refusal = select_all(lakesweep, table, expect=Exit.FAILED)

    assert detail["numFiles"] == len(DeltaTable(table).file_uris())
    assert refusal.error_class == "FILE_NOT_FOUND"
    with pytest.raises(DuckDbError, match=r"No such file|File not found"):
        duckdb.query(table, "SELECT * FROM t")


@each([public.READ_ONLY])
def test_undefined_writer_feature_is_refused_by_name(lakesweep, table):
    before = storage.fingerprint(table)

    refusal = lakesweep.sql(f"DELETE FROM {ref(table)} WHERE id = 0", expect=Exit.REFUSED)

    assert refusal.error_class == "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE"
    assert "uses liquid" in refusal.stderr
    assert storage.fingerprint(table) == before


def literal(value):
    if isinstance(value, datetime):
        return f"{'TIMESTAMP' if value.tzinfo else 'TIMESTAMP_NTZ'} '{value.isoformat()}'"
    if isinstance(value, date):
        return f"DATE '{value}'"
    if isinstance(value, str):
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return str(value) if isinstance(value, int) else format(value, "f")


def scalars(expression, values):
    """Each scalar that a predicate can reach from this column, with its values."""
    kind = values.type
    if pa.types.is_struct(kind):
        for field in kind:
            yield from scalars(f"{expression}.`{field.name}`", pc.struct_field(values, field.name))
    elif pa.types.is_list(kind):
        firsts = [items[0] if items else None for items in values.to_pylist()]
        if not pa.types.is_nested(kind.value_type):
            yield f"{expression}[0]", firsts
    elif not pa.types.is_nested(kind):
        yield expression, values.to_pylist()


def choose_rows(data):
    """A predicate for up to half of the most varied column's values, and the rows that it keeps."""
    candidates = [
        (expression, values)
        for column in data.column_names
        for expression, values in scalars(f"`{column}`", data[column])
        if any(value is not None for value in values)
        and not any(isinstance(value, float | bytes) for value in values)
    ]
    if not candidates:
        return "TRUE", [False] * data.num_rows
    expression, values = max(candidates, key=lambda candidate: len(set(candidate[1])))
    doomed = sorted(set(values) - {None})[::2][:50]
    predicate = f"{expression} IN ({', '.join(map(literal, doomed))})"
    return predicate, [value not in doomed for value in values]


def stored_rows(table):
    files = [file for file in storage.data_files(table) if file.suffix == ".parquet"]
    return sum(pq.read_metadata(file).num_rows for file in files)


@each(VALID - public.EMPTY - {public.READ_ONLY})
def test_table_survives_delete_purge_vacuum_and_a_pass(lakesweep, table, name, judge):
    if name in public.VECTORS_MISPLACED:
        public.place_vectors(table)
    for file in storage.objects(table):
        storage.backdate_file(file, timedelta(days=40))
    query = "SELECT * FROM t"
    if name in VARIANTS:
        query = "SELECT COLUMNS('^(id|i|text)$') FROM (SELECT *, t::VARCHAR AS text FROM t)"
    data = judge.query(table, query)
    predicate, kept = choose_rows(data.drop_columns("text") if name in VARIANTS else data)
    rows = zip(data.to_pylist(), kept, strict=True)
    expected = json_rows.from_json([row for row, keep in rows if keep], data.schema)

    deleted = lakesweep.sql(
        f"DELETE FROM {ref(table)} WHERE {predicate}; REORG TABLE {ref(table)} APPLY (PURGE); "
        f"VACUUM {ref(table)} RETAIN 0 HOURS",
        "--conf",
        NO_CHECK,
    )
    lakesweep.run(table)

    assert deleted.rows[0] == {"num_affected_rows": kept.count(False)}
    assert stored_rows(table) == kept.count(True)
    assert json_rows.from_arrow(judge.query(table, query)) == expected
    delta_log.cut_to_last_checkpoint(table)
    assert json_rows.from_arrow(judge.query(table, query)) == expected
