"""What must hold in each kind of catalog: the main job, races, faults, listings and errors."""

import re
from contextlib import suppress
from itertools import count

import pytest
from pyiceberg.exceptions import CommitFailedException

from bench.proxy import Reply
from bench.servers import SECRET_KEY, free_port
from catalogs.gateways import LOSE_REPLY, LOSE_REQUEST, Gateway, SmallPages, Wire, json_reply
from catalogs.unity import Unity
from harness import canary, iceberg, storage, tables
from harness.iceberg import expire, set_policy
from harness.runner import Exit
from harness.sampling import sample
from harness.tables import events, with_column

ICEBERG = ["glue", "hive", "postgres", "rest"]
COMMITS = re.compile(rb"^POST /(api|v1)|UpdateTable|UPDATE iceberg|alter_table|\0lock|unlock")


def within(*kinds):
    return pytest.mark.parametrize("catalog", kinds, indirect=True)


def create(catalog, name="events", properties=None):
    """Rows 0 and 3 have expired, and hold the canaries."""
    data = with_column(events([60, 1, 1, 60]), "note", [canary.LOW, "b", "c", canary.HIGH])
    retention = tables.NO_RETENTION if isinstance(catalog, Unity) else iceberg.NO_RETENTION
    return catalog.create(data, name=name, properties=retention | (properties or {}))


def stored_canaries(table):
    return canary.find(file for file in table.path.rglob("*.parquet") if "_log" not in str(file))


@within("unity", *ICEBERG)
def test_pass_takes_expired_rows_out_of_storage(catalog, connect):
    table, lakesweep = create(catalog), connect(catalog)

    set_policy(lakesweep, table)
    assert lakesweep.verify(table, expect=Exit.OVERDUE)["verdict"] == "overdue"
    [name] = {row["table"] for row in lakesweep.run().rows}
    table.append(events([1], 10))

    assert name == str(table)
    assert table.ids() == [1, 2, 10]
    assert not stored_canaries(table)
    assert "live files" not in lakesweep.verify(table)["findings"]


@within("unity", *ICEBERG)
def test_each_statement_that_changes_a_table(catalog, connect):
    table, lakesweep = catalog["visits"], connect(catalog)
    mapping = "TBLPROPERTIES (delta.columnMapping.mode = 'name')" * isinstance(catalog, Unity)

    lakesweep.sql(
        f"CREATE TABLE {table} (id BIGINT, note STRING, tags ARRAY<STRING>, old INT) {mapping};"
        f"INSERT INTO {table} (id, note) VALUES (1, 'a'), (2, 'b'), (3, 'c')"
    )
    first = lakesweep.sql(f"DESCRIBE HISTORY {table}").rows[0]["version"]
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 1; REORG TABLE {table} APPLY (PURGE)")
    assert table.ids() == [2, 3]
    lakesweep.sql(
        f"RESTORE TABLE {table} TO VERSION AS OF {first};"
        f"ALTER TABLE {table} RENAME COLUMN note TO remark; ALTER TABLE {table} DROP COLUMN old;"
        f"ALTER TABLE {table} SET HOLD inquiry WHERE id = 3; DELETE FROM {table} WHERE id > 1;"
        f"ALTER TABLE {table} DROP HOLD inquiry; VACUUM {table}"
    )

    assert table.ids() == [1, 3]
    lakesweep.sql(f"INSERT INTO {table} (id) VALUES (4)")
    assert lakesweep.sql(f"OPTIMIZE {table}").rows[0]["metrics"]["numFilesRemoved"] == 2
    assert table.ids() == [1, 3, 4]
    lakesweep.sql(f"CREATE TABLE {table} (id BIGINT)", expect=Exit.FAILED)


def sweep(catalog, connect, act, properties=None):
    """Yields the table of a pass, and how that ended, for each step at which `act` was called."""
    names = (f"t{number}" for number in count())
    with Wire(catalog.port) as wire:
        through_wire = connect(catalog, wire.port)

        def run(step):
            table = create(catalog, next(names), properties)
            set_policy(connect(catalog), table)
            wire.steps = []
            wire.at_step = lambda number, _: act(table) if number == step else None
            return table, through_wire.run(table, expect=frozenset({Exit.DONE, Exit.RETRY}))

        run(None)
        steps = list(enumerate(wire.steps))
        commits = [number for number, request in steps if COMMITS.search(request)]
        assert commits
        others = sample([number for number, _ in steps if number not in commits], "steps")
        for step in sorted({*commits[:3], *sample(commits, "commits"), *sample(others, "fewer")}):
            yield run(step)


@pytest.mark.parametrize(
    ("catalog", "properties"),
    [
        *((kind, {}) for kind in ["unity", *ICEBERG]),
        ("hive", {"engine.hive.lock-enabled": "false"}),
    ],
    indirect=["catalog"],
)
def test_rivals_commit_at_each_step_loses_nothing(catalog, connect, properties):
    landed = set()

    def rival(table):
        # It gives up at once if we hold Hive's lock.
        with suppress(CommitFailedException):
            table.append(events([1], 10))
            landed.add(table.name)

    if not isinstance(catalog, Unity):
        catalog.catalog._lock_check_retries = 1
        properties = properties | {"commit.retry.num-retries": "0"}
    for table, outcome in sweep(catalog, connect, rival, properties):
        assert outcome.code == Exit.DONE
        assert table.ids() == [1, 2] + [10] * (table.name in landed)
    assert landed


@within("unity", *ICEBERG)
@pytest.mark.parametrize("loss", [LOSE_REQUEST, LOSE_REPLY])
def test_fault_at_each_step_loses_nothing(catalog, connect, loss):
    # A lock that the failed run left behind would fail the next one.
    lakesweep = connect(catalog, **{"lock-check-retries": "1"})
    for table, outcome in sweep(catalog, connect, lambda _: loss):
        reported = sum(row["rows"] for row in outcome.rows if row["step"] == "DELETE")
        assert table.ids() in ([[1, 2]] if reported else [[1, 2], [0, 1, 2, 3]])
        if outcome.code != Exit.DONE:
            assert outcome.error_class in {"CATALOG_UNREACHABLE", "COMMIT_STATE_UNKNOWN"}
            lakesweep.run(
                table, "--conf", "spark.databricks.delta.retentionDurationCheck.enabled=false"
            )
        assert table.ids() == [1, 2]
        assert not stored_canaries(table)


def add_other(catalog, kind, tmp_path):
    """Adds something named `other` that is no Delta or Iceberg table, and returns its format."""
    if kind == "unity":
        catalog.register("other", f"file://{tmp_path}/other", "PARQUET")
        return "parquet"
    if kind == "glue":
        view = {"Name": "other", "TableType": "VIRTUAL_VIEW"}
        catalog.catalog.glue.create_table(DatabaseName=catalog.namespace, TableInput=view)
    elif kind == "hive":
        with catalog.catalog._client as client:
            view = client.get_table(catalog.namespace, "t0")
            view.tableName, view.tableType, view.parameters = "other", "VIRTUAL_VIEW", {}
            client.create_table(view)
    elif kind == "postgres":
        with catalog.catalog.engine.begin() as database:
            database.exec_driver_sql(
                "ALTER TABLE iceberg_tables ADD COLUMN IF NOT EXISTS iceberg_type VARCHAR(5);"
                "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                f"iceberg_type) VALUES ('prod', '{catalog.namespace}', 'other', 'VIEW')"
            )
    else:
        version = {"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}}
        query = {"type": "sql", "sql": "SELECT 1", "dialect": "spark"}
        version |= {"representations": [query], "default-namespace": []}
        schema = {"type": "struct", "schema-id": 0, "fields": []}
        catalog.catalog._session.post(
            f"{catalog.settings['uri']}/v1/namespaces/{catalog.namespace}/views",
            json={"name": "other", "schema": schema, "view-version": version, "properties": {}},
        ).raise_for_status()
    return "view"


@within("unity", *ICEBERG)
def test_discover_and_sources_list_every_page(catalog, connect, tmp_path, request):
    kind = request.node.callspec.params["catalog"]
    made = [create(catalog, f"t{number}") for number in range(5)]
    schema = str(made[0]).rpartition(".")[0]
    other = add_other(catalog, kind, tmp_path)
    file = tmp_path / "retention.yaml"
    file.write_text(
        f"version: 1\nsources: [{schema}]\ntables:\n  - match: {schema}.*\n"
        "    rules: {old: DELETE ROWS 30 DAYS AFTER created_at}\n"
    )

    with SmallPages(catalog.port) as pages:
        lakesweep = connect(catalog, pages.port if kind in {"unity", "rest"} else None)
        rows = lakesweep("--json", "discover", "prod").rows
        done = lakesweep.run("--retention", file)
        refused = lakesweep.sql(f"VACUUM {schema}.other", expect=Exit.FAILED)

    own = "delta" if kind == "unity" else "iceberg"
    found = {row["table"]: row["format"] for row in rows if row["table"].startswith(f"{schema}.")}
    assert found == {str(table): own for table in made} | {f"{schema}.other": other}
    assert [table.ids() for table in made] == [[1, 2]] * 5
    assert f"{schema}.other" in done.stderr
    assert refused.error_class in {"WRONG_TABLE_FORMAT", "TABLE_OR_VIEW_NOT_FOUND"}
    if kind in {"unity", "rest"}:
        assert any({"page_token", "pageToken"} & each.query.keys() for each in pages.requests)


@within("unity", *ICEBERG)
def test_catalog_that_is_down_and_unknown_names(catalog, connect):
    table = create(catalog)
    before = storage.fingerprint(table.path)

    down = set_policy(connect(catalog, free_port()), table, expect=Exit.RETRY)
    unknown = set_policy(connect(catalog), f"{table}_not", expect=Exit.FAILED)
    no_schema = set_policy(connect(catalog), "prod.nowhere.events", expect=Exit.FAILED)
    nothing = connect(catalog)("discover", "prod.nowhere", expect=Exit.FAILED)

    assert down.error_class == "CATALOG_UNREACHABLE"
    assert unknown.error_class == no_schema.error_class == "TABLE_OR_VIEW_NOT_FOUND"
    assert nothing.error_class in {"SCHEMA_NOT_FOUND", "TABLE_OR_VIEW_NOT_FOUND"}
    assert storage.fingerprint(table.path) == before


@within("unity", "glue", "postgres")
def test_denial_names_no_secret(catalog, connect, tmp_path, request):
    table, wrong = create(catalog), "wrong-secret-77c1"
    before = storage.fingerprint(table.path)

    def deny(asked):
        quoted = {"message": f"Not valid: {asked.headers} {wrong}"}
        if "x-amz-target" in asked.headers:
            return json_reply(400, quoted | {"__type": "UnrecognizedClientException"})
        return Reply(401, json_reply(401, quoted).body)

    with Gateway(catalog.port) as gateway:
        gateway.intercept = deny
        if request.node.callspec.params["catalog"] == "postgres":
            lakesweep = connect(catalog, uri=catalog.settings["uri"].replace(SECRET_KEY, wrong))
        else:
            lakesweep = connect(catalog, gateway.port, token=wrong)
        denied = lakesweep.run(table, expect=Exit.FAILED)

    assert denied.error_class == "CATALOG_DENIED"
    assert wrong not in denied.stdout + denied.stderr
    assert not any(wrong.encode() in each.read_bytes() for each in storage.objects(tmp_path))
    assert storage.fingerprint(table.path) == before


@within("hive", "postgres", "rest")
def test_spark_writes_before_and_after_a_pass(catalog, connect, spark, request):
    kind, name = request.node.callspec.params["catalog"], f"{catalog.namespace}.events"
    settings = {"type": kind, "uri": catalog.settings["uri"], "cache-enabled": "false"}
    # The JDBC catalog stores its name with each table.
    alias = f"by_{kind}"
    if kind == "postgres":
        settings |= {"type": "jdbc", "uri": f"jdbc:postgresql://127.0.0.1:{catalog.port}/postgres"}
        settings |= {"jdbc.user": "sweeper", "jdbc.password": SECRET_KEY}
        settings["warehouse"] = catalog.settings["warehouse"]
    prefix = f"spark.sql.catalog.{alias}"
    spark.session.conf.set(prefix, "org.apache.iceberg.spark.SparkCatalog")
    for key, value in settings.items():
        spark.session.conf.set(f"{prefix}.{key}", value)
    lakesweep = connect(catalog)
    lakesweep.env = {k.replace("__PROD__", f"__{alias}__"): v for k, v in lakesweep.env.items()}
    table = f"{alias}.{name}"
    spark.sql(
        f"CREATE TABLE {table} USING iceberg TBLPROPERTIES ('{iceberg.RETENTION}' = '0 hours') "
        f"AS {spark.staged(events([60, 1]))}"
    )

    expire(lakesweep, table)
    spark.sql(f"INSERT INTO {table} {spark.staged(events([1, 60], 10))}")
    lakesweep.run(table)

    assert sorted(row["id"] for row in spark.sql(f"SELECT id FROM {table}")) == [1, 10]
    files = [iceberg.local(row["file_path"]) for row in spark.sql(f"FROM {table}.files SELECT *")]
    assert set(files[0].parent.glob("*.parquet")) == set(files)
