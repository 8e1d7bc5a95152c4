"""A table that has a folder and a name in a catalog is one table."""

import pytest

from catalogs.test_every_catalog import create, within
from harness.iceberg import set_policy
from harness.runner import ANY_EXIT
from harness.tables import NO_RETENTION, events

RULE = "DELETE ROWS 30 DAYS AFTER created_at"


@pytest.fixture
def folder(unity, connect, deltalake, tmp_path):
    """Of the table prod.db.ref, whose row 0 is old."""
    deltalake.create(folder := tmp_path / "lake/ref", events([60, 1]), NO_RETENTION)
    connect(unity).sql(f"CREATE TABLE prod.db.ref LOCATION '{folder}'")
    assert unity.call(f"/tables/{unity.name}.db.ref")["table_type"] == "EXTERNAL"
    return folder


@pytest.mark.parametrize(
    "keeps", ["  - {match: prod.db.ref, rules: {}}", "holds: {audit: {match: prod.db.ref}}"]
)
def test_entry_for_its_name_binds_its_folder(unity, connect, folder, deltalake, tmp_path, keeps):
    (file := tmp_path / "retention.yaml").write_text(
        f"version: 1\nsources: [{folder.parent}, prod]\n"
        f"tables:\n  - {{match: 'r*', rules: {{old: {RULE}}}}}\n{keeps}\n"
    )

    connect(unity).run("--retention", file, expect=ANY_EXIT)

    assert deltalake.ids(folder) == [0, 1]


def test_disabled_schema_binds_its_other_name(unity, connect, folder, deltalake):
    lakesweep = connect(unity)
    lakesweep.sql(
        f"CREATE TABLE ref LOCATION '{folder}'; ALTER TABLE ref {RULE};"
        "ALTER SCHEMA main.default DISABLE PREDICTIVE OPTIMIZATION"
    )

    lakesweep.run("prod.db.ref")

    assert deltalake.ids(folder) == [0, 1]


@within("hive", "glue")
def test_letter_case_makes_no_second_table(catalog, connect):
    table, lakesweep = create(catalog), connect(catalog)

    for name in (table, f"prod.{catalog.namespace.upper()}.Events"):
        set_policy(lakesweep, name)

    assert {row["table"] for row in lakesweep.run().rows} == {str(table)}
    assert table.ids() == [1, 2]
