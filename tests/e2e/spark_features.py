"""One tiny table for each Delta feature, built by Spark."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness.runner import ref
from harness.tables import DELETION_VECTORS, ago

FEED = {"delta.enableChangeDataFeed": "true"}
ROW_TRACKING = {"delta.enableRowTracking": "true"}
MAPPING = {"delta.columnMapping.mode": "name"}
EVERY_COMMIT = {"delta.checkpointInterval": "1"}

# The one row that a 30-day policy expires. No DELETE below takes it.
EXPIRED_ID = 3
TODAY = f"TIMESTAMP '{ago():%Y-%m-%d} 00:00:00.123456'"
COLUMNS = {
    "id": "id",
    "created_at": f"{TODAY} - make_dt_interval(if(id = {EXPIRED_ID}, 60, id % 20))",
    "region": "if(id % 4 = 2, 'us', 'eu')",
    "note": "concat('note ', id)",
}

# The rows come in three files of four. This cuts one, leaves one and empties one.
MIXED = "id = 1 OR id >= 8"
# This cuts a file that MIXED has already cut.
AGAIN = "id = 0"


@dataclass(frozen=True)
class Feature:
    properties: dict = field(default_factory=dict)
    columns: dict = field(default_factory=dict)
    layout: str = ""
    # Run by Spark once the rows are in; {t} is the table and {rows} four more rows.
    then: tuple = ()
    # The extra columns of rows that are written after `then`, if it changes the schema.
    later_columns: dict | None = None
    deletes: tuple = (MIXED,)
    # Creates the empty table, where Spark's CREATE TABLE AS SELECT cannot.
    declare: Callable | None = None
    # The protocol must name these, or the case tests nothing.
    needs: tuple = ()

    def has(self, properties):
        return properties.items() <= self.properties.items()

    def build(self, spark, table):
        rows = _select(self.columns, 0, 12, files=3)
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in self.properties.items())
        clauses = f"{self.layout} TBLPROPERTIES ({pairs})" if pairs else self.layout
        if self.declare:
            self.declare(spark, table, clauses)
            spark.sql(_insert(table, self.columns, rows))
        else:
            spark.sql(f"CREATE TABLE {ref(table)} USING delta {clauses} AS {rows}")
        for statement in self.then:
            spark.sql(statement.format(t=ref(table), rows=_select(self._later, -4, 0)))

    def append(self, spark, table, first_id, count):
        spark.sql(_insert(table, self._later, _select(self._later, first_id, first_id + count)))

    @property
    def _later(self):
        return self.columns if self.later_columns is None else self.later_columns


def _select(columns, start, stop, files=1):
    values = ", ".join(f"{value} AS {name}" for name, value in (COLUMNS | columns).items())
    return f"SELECT {values} FROM range({start}, {stop}, 1, {files})"


def _insert(table, columns, rows):
    return f"INSERT INTO {ref(table)} ({', '.join(COLUMNS | columns)}) {rows}"


def _declare_with_secret(spark, table, clauses):
    columns = "id BIGINT, created_at TIMESTAMP, region STRING, note STRING, secret STRING"
    spark.sql(f"CREATE TABLE {ref(table)} ({columns}) USING delta {clauses}")


def _declare_computed_columns(spark, table, _clauses):
    api = spark.session._jvm.io.delta.tables.DeltaTable
    session = spark.session._jsparkSession

    def column(name, kind):
        return api.columnBuilder(session, name).dataType(kind)

    builder = api.create(session).location(str(table))
    for each in (
        column("id", "BIGINT").nullable(False),
        column("created_at", "TIMESTAMP"),
        column("region", "STRING"),
        column("note", "STRING"),
        column("doubled", "BIGINT").generatedAlwaysAs("id * 2"),
        column("serial", "BIGINT").generatedAlwaysAsIdentity(100, 5),
    ):
        builder = builder.addColumn(each.build())
    builder.execute()


BY_REGION = "PARTITIONED BY (region)"
PLACE = "named_struct('city', concat('city ', id), 'street', concat('dropped street ', id))"
VARIANT = """parse_json(if(id = 2, NULL, concat('{"a": [', id, ', "x"]}')))"""

FEATURES = {
    "plain": Feature(layout=BY_REGION),
    "deletion-vectors": Feature(
        DELETION_VECTORS, deletes=(MIXED, AGAIN), needs=("deletionVectors",)
    ),
    "change-feed": Feature(FEED),
    "change-feed-vectors": Feature(FEED | DELETION_VECTORS, deletes=(MIXED, AGAIN)),
    "change-feed-partitions": Feature(FEED, layout=BY_REGION, deletes=("region = 'us'", MIXED)),
    "row-tracking": Feature(ROW_TRACKING, deletes=(MIXED, AGAIN), needs=("rowTracking",)),
    "row-tracking-vectors": Feature(
        ROW_TRACKING | DELETION_VECTORS,
        # After Spark's own rewrites the ids are in columns of the file.
        then=("UPDATE {t} SET note = 'changed' WHERE id = 2", "OPTIMIZE {t}"),
        needs=("rowTracking", "deletionVectors"),
    ),
    "in-commit-timestamps": Feature(
        {"delta.enableInCommitTimestamps": "true"}, needs=("inCommitTimestamp",)
    ),
    "clustering": Feature(layout="CLUSTER BY (note)", needs=("clustering", "domainMetadata")),
    "type-widening": Feature(
        {"delta.enableTypeWidening": "true", "delta.feature.timestampNtz": "supported"},
        columns={"n": "int(id)", "day": "DATE '2001-02-03' + int(id)", "s": "array(float(id))"},
        then=(
            "ALTER TABLE {t} ALTER COLUMN n TYPE BIGINT, day TYPE TIMESTAMP_NTZ, "
            "s.element TYPE DOUBLE",
            "INSERT INTO {t} {rows}",
        ),
        later_columns={
            "n": "id * 10000000000",
            "day": "TIMESTAMP_NTZ '2001-02-03 04:05:06'",
            "s": "array(id / 3)",
        },
        deletes=(f"{MIXED} OR n = -20000000000 OR day = TIMESTAMP_NTZ '2001-02-08 00:00:00'",),
        needs=("typeWidening", "timestampNtz"),
    ),
    "variant": Feature(
        DELETION_VECTORS,
        columns={"v": VARIANT},
        needs=("variantType",),
    ),
    "variant-shredded": Feature(
        {"delta.enableVariantShredding": "true"},
        columns={"v": VARIANT},
        needs=("variantShredding-preview",),
    ),
    "v2-checkpoint": Feature(
        {"delta.checkpointPolicy": "v2"} | EVERY_COMMIT,
        then=("INSERT INTO {t} {rows}",),
        needs=("v2Checkpoint",),
    ),
    "stats-as-struct": Feature(
        {
            "delta.checkpoint.writeStatsAsJson": "false",
            "delta.checkpoint.writeStatsAsStruct": "true",
        }
        | EVERY_COMMIT,
        layout=BY_REGION,
        then=("INSERT INTO {t} {rows}",),
    ),
    "constraints-generated-identity": Feature(
        declare=_declare_computed_columns,
        then=("ALTER TABLE {t} ADD CONSTRAINT small CHECK (id < 1000)",),
    ),
    "dropped-columns": Feature(
        MAPPING,
        columns={"secret": "concat('dropped secret ', id)", "place": PLACE},
        then=("ALTER TABLE {t} DROP COLUMNS (secret, place.street)",),
        later_columns={"place": "named_struct('city', 'new')"},
    ),
    "iceberg-compat-v2": Feature(
        {"delta.enableIcebergCompatV2": "true"} | MAPPING,
        columns={"tags": "map('k', array(id))"},
        layout=BY_REGION,
        needs=("icebergCompatV2",),
    ),
    "many-at-once": Feature(
        FEED | ROW_TRACKING | DELETION_VECTORS | MAPPING | {"delta.checkpointPolicy": "v2"},
        columns={"secret": "concat('dropped secret ', id)"},
        layout=BY_REGION,
        then=("ALTER TABLE {t} DROP COLUMN secret",),
        later_columns={},
        declare=_declare_with_secret,
    ),
}
