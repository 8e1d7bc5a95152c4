"""One subject hides in one place. The other request lies between the bounds of every file.

The unit tests plant a row in each place that lakesweep itself can leave one.
"""

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from pyiceberg.transforms import IdentityTransform

from harness import iceberg
from harness.runner import ANY_EXIT, ref
from harness.stores import on
from harness.tables import NO_RETENTION, with_column
from iceberg.spark_table import Table, row

ANN, BOB = "ann o'neil@x.org", "bob@x.org"
DATA = pa.table({"id": [1, 2], "email": [ANN, "zoe@x.org"], "user": [10, 30]})
# Her value is no bound here.
AMID = pa.table({"id": [0, 1, 2], "email": ["abe@x.org", ANN, "zoe@x.org"], "user": [5, 10, 30]})
HER = "email = 'ann o''neil@x.org'"


@pytest.fixture
def places(lakesweep, requests):
    """Where she is found. He must be clean."""

    def check(table, match="email", lines=(f"ann,{ANN},10", f"bob,{BOB},20"), **options):
        file = requests("request,email,user", *lines)
        arguments = ["--requests", file, "--id", "request", "--match", match]
        ann, bob = lakesweep("--json", "verify", table, *arguments, expect=ANY_EXIT, **options).rows
        assert bob["verdict"] == "clean", bob
        assert (ann["verdict"] == "clean") == (ann["detail"] == "")
        return {each.rpartition(": ")[2] for each in ann["detail"].split("; ") if each}

    return check


def delete_her(lakesweep, table, **options):
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 1; VACUUM {table}", **options)


@pytest.mark.parametrize("match", ["email", "user", "email=lower(email)"])
@pytest.mark.parametrize(("data", "found"), [(DATA, {"metadata"}), (AMID, set())])
def test_statistics_count_only_if_they_are_her_value(
    lakesweep, deltalake, table, places, match, data, found
):
    deltalake.create(table, data, NO_RETENTION)
    delete_her(lakesweep, ref(table))
    assert places(table, match) == found


@pytest.mark.parametrize("kind", [pa.decimal128(38, 0), pa.float64()], ids=str)
def test_statistics_that_pruning_does_not_trust(lakesweep, deltalake, table, places, kind):
    deltalake.create(table, DATA.set_column(2, "user", DATA["user"].cast(kind)), NO_RETENTION)
    delete_her(lakesweep, ref(table))
    assert places(table, "user") == {"metadata"}


def test_bound_that_iceberg_cut_short(lakesweep, lake, places):
    long = ["ann.longname@example.org", "bob.longname@example.org", "zoe.longname@example.org"]
    table = lake.create(pa.table({"id": [1, 2], "email": long[::2]}))
    [file] = table.live_files()
    lakesweep.sql(f"DELETE FROM {table} WHERE TRUE")
    iceberg.local(file).unlink()
    for her in long[::2]:
        assert places(table, lines=[f"ann,{her},", f"bob,{long[1]},"]) == {"metadata"}


@pytest.mark.parametrize(("where", "match"), [(HER, "email"), ("user IN (10, 120)", "user")])
def test_another_engines_predicate(
    lakesweep, writer, deltalake, spark, table, places, where, match
):
    writer.create(table, AMID, NO_RETENTION)
    if writer is spark:
        where = where.replace("''", "\\'").replace("user", "`user`")
        spark.sql(f"DELETE FROM {ref(table)} WHERE {where}")
    else:
        deltalake.open(table).delete(where.replace("user", '"user"'))
    lakesweep.sql(f"VACUUM {ref(table)}")
    assert places(table, match) == {"predicates"}


def test_condition_of_a_hold(lakesweep, lake, places):
    table = lake.create(DATA.slice(1))
    lakesweep.sql(f"ALTER TABLE {table} SET HOLD h WHERE user IN (10, 200)")
    assert places(table, "user") == {"predicates"}
    lakesweep.sql(f"ALTER TABLE {table} DROP HOLD h")
    assert places(table, "user") == {"predicates"}


def test_partition_value_and_folder_name(lakesweep, deltalake, table, places):
    deltalake.create(table, AMID, NO_RETENTION, partition_by=["email"])
    [folder] = table.glob("email=ann*")
    delete_her(lakesweep, ref(table))
    assert places(table) == {"metadata"}
    folder.mkdir()
    assert places(table) == {"metadata", "folder names"}


def test_partition_of_an_expired_iceberg_snapshot(lakesweep, lake, places):
    properties = iceberg.NO_RETENTION | {"write.summary.partition-limit": "10"}
    table = lake.create(AMID, spec=[("email", IdentityTransform())], properties=properties)
    table.delete("id = 1")
    assert places(table) >= {"removed files", "metadata"}
    lakesweep.run(table)
    lakesweep.run(table)
    assert places(table) == set()


def test_dropped_key_column(lakesweep, spark, table, places):
    data = AMID.append_column("contact", [["a@x.org"] * 3])
    spark.create(table, data, NO_RETENTION | {"delta.columnMapping.mode": "name"})
    spark.sql(f"ALTER TABLE {ref(table)} DROP COLUMN email")
    assert places(table, "email=email,contact") == {"dropped columns"}
    lakesweep.sql(f"REORG TABLE {ref(table)} APPLY (PURGE)")
    assert places(table, "email=email,contact") == {"removed files"}
    lakesweep.sql(f"VACUUM {ref(table)}")
    assert places(table, "email=email,contact") == set()


@pytest.mark.parametrize(
    ("column", "match"), [("email", "email=lower(email),id_text"), ("user", "user=user,id")]
)
def test_column_that_an_overwrite_left_out(deltalake, table, places, column, match):
    data = with_column(DATA, "email", pc.utf8_upper(DATA["email"])).append_column(
        "id_text", [["", ""]]
    )
    deltalake.create(table, with_column(data, "user", data["user"].cast(pa.decimal128(22, 2))))
    write_deltalake(table, data.drop_columns(column), mode="overwrite", schema_mode="overwrite")
    assert places(table, match) == {"removed files", "metadata"}


def test_table_that_has_none_of_the_columns_any_more(
    lakesweep, deltalake, table, tmp_path, requests
):
    deltalake.create(tmp_path / "other", DATA.slice(1))
    deltalake.create(table, AMID)
    write_deltalake(table, pa.table({"n": [1]}), mode="overwrite", schema_mode="overwrite")
    check = ["--requests", requests("email", ANN, BOB), "--match", "email"]
    verdicts = lakesweep("--json", "verify", table, tmp_path / "other", *check).rows
    assert [each["verdict"] for each in verdicts] == ["pending", "clean"]


@pytest.mark.parametrize("partitioning", ["", "PARTITIONED BY (email)"])
def test_dropped_key_column_in_iceberg_manifests(lakesweep, spark, places, partitioning):
    name = f"hadoop.db.dropped{len(partitioning)}"
    folder = spark.iceberg_warehouse / name.removeprefix("hadoop.").replace(".", "/")
    data = DATA.append_column("contact", [["", ""]])
    spark.sql(f"CREATE TABLE {name} USING iceberg {partitioning} AS {spark.staged(data)}")
    java = spark.session._jvm.org.apache.iceberg.spark.Spark3Util
    if partitioning:
        java.loadIcebergTable(spark.session._jsparkSession, name).updateSpec().removeField(
            "email"
        ).commit()
    java.loadIcebergTable(spark.session._jsparkSession, name).updateSchema().deleteColumn(
        "email"
    ).commit()
    lakesweep.sql(f"REORG TABLE '{folder}' APPLY (PURGE)")
    assert "metadata" in places(folder, "email=email,contact")


def test_floating_point_key_on_iceberg(lakesweep, lake, places):
    table = lake.create(with_column(DATA, "user", [10.0, 30.0]))
    lakesweep.sql(f"DELETE FROM {table} WHERE id = 1")
    assert places(table, "user") == {"removed files", "metadata"}


def test_sparks_spelling_of_literals(lakesweep, spark, table, places):
    data = pa.table(
        {"email": ["a", "CORP\\ann", "z"], "user": [1, 12345678.0, 1e9], "username": 3 * [0]}
    )
    spark.create(table, data)
    spark.sql(f"DELETE FROM {ref(table)} WHERE email = 'CORP\\\\ann' OR `user` = 12345678")
    spark.sql(f"DELETE FROM {ref(table)} WHERE username < 20")
    for match in ("email", "user"):
        assert "predicates" in places(table, match, ["ann,CORP\\ann,12345678", f"bob,{BOB},20"])


def test_erase_gives_no_date_behind_a_tag(lakesweep, lake, requests):
    table = lake.create(AMID)
    table.tag(table.head(), "audit")
    [done] = lakesweep("--json", "erase", requests("user", 10), table, "--match", "user").rows
    assert (done["status"], done["gone_by"]) == ("done", None)


def test_tag(lakesweep, lake, places):
    table = lake.create(AMID, properties=iceberg.NO_RETENTION)
    table.tag(table.head(), "audit")
    delete_her(lakesweep, table)
    assert places(table) == {"tags and branches"}


def test_imported_file(lakesweep, lake, tmp_path, places):
    table = lake.create(schema=AMID.schema, properties=iceberg.NO_RETENTION)
    pq.write_table(AMID, tmp_path / "imported.parquet")
    table.load().add_files([str(tmp_path / "imported.parquet")])
    delete_her(lakesweep, table)
    assert places(table) == {"imported files"}


def test_equality_delete_file(lakesweep, spark, places):
    table = Table(spark, lakesweep, "hadoop.db.erased", spark.iceberg_warehouse / "db/erased")
    table.create(2, "merge-on-read", [row(5), row(30)])
    table.delete_equal([{"id": 10}])
    assert places(table.folder, "user=id") == {"delete files"}


@on("s3")
def test_old_object_version(lakesweep, deltalake, bucket, places):
    bucket.enable_versioning()
    deltalake.create(table := bucket / "events", AMID, NO_RETENTION)
    delete_her(lakesweep, f"'{table}'", env=bucket.env())
    assert places(table, env=bucket.env()) == {"old object versions"}


def test_source_path_in_a_stream_checkpoint(lakesweep, tmp_path, table, places):
    for user in (5, 10, 30):
        (tmp_path / f"landing/user={user}").mkdir(parents=True)
        (tmp_path / f"landing/user={user}/a.json").write_text(f'{{"id": {user // 10}}}')
    lakesweep("ingest", tmp_path / "landing", table, "--checkpoint", tmp_path / "checkpoint")
    assert places(table, "user") == {"live files", "stream checkpoints"}
