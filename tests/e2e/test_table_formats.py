"""Column mapping, every kind of checkpoint, and the feature gate."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta_log, storage
from harness.engines import rows_of
from harness.runner import ANY_FAILURE, Exit, ref
from harness.tables import NO_RETENTION, events, protocol_with, unexpired

DATA = events([45, 1, 60, 2, None])
MORE = events([50, 3], first_id=10)


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_is_followed(lakesweep, table, spark, deltalake, mode):
    data = DATA.append_column("place", [[{"city": f"city {row}"} for row in range(5)]])
    properties = {"delta.columnMapping.mode": mode} | NO_RETENTION
    spark.create(table, data, properties, partition_by=["region"])
    spark.sql(f"ALTER TABLE {ref(table)} RENAME COLUMN created_at TO `seen at`")

    lakesweep.expire(table, column="`seen at`")

    expected = rows_of(unexpired(data).rename_columns({"created_at": "seen at"}))
    # Not DuckDB: 1.5.5 reads a mapped partition column as NULL, whoever wrote the table.
    for reader in (spark, deltalake):
        assert reader.rows(table) == expected
    # Bounds under the wrong name, or wrong ones, would make Spark skip the new files.
    assert spark.ids(table, "`seen at` > now() - INTERVAL 5 DAYS AND region = 'us'") == [1, 3]
    for file in delta_log.live_files(table):
        assert all(b"PARQUET:field_id" in field.metadata for field in pq.read_schema(file))


def test_classic_checkpoint_is_read(lakesweep, table, deltalake):
    deltalake.create(table, events([1], first_id=99), NO_RETENTION)
    deltalake.overwrite(table, DATA)
    deltalake.checkpoint(table)
    deltalake.append(table, MORE)
    delta_log.cut_to_last_checkpoint(table)

    lakesweep.expire(table)

    assert deltalake.rows(table) == rows_of(unexpired(pa.concat_tables([DATA, MORE])))


@pytest.mark.parametrize(
    ("properties", "settings", "pattern"),
    [
        pytest.param(
            {"delta.checkpoint.writeStatsAsJson": "false"},
            {"spark.databricks.delta.checkpoint.partSize": 1},
            "*.checkpoint.0000000002.*.parquet",
            id="multi-part",
        ),
        pytest.param(
            {"delta.checkpointPolicy": "v2"},
            {"spark.databricks.delta.checkpointV2.topLevelFileFormat": "json"},
            "*.checkpoint.*-*.json",
            id="v2-json",
        ),
        pytest.param(
            {"delta.checkpointPolicy": "v2"},
            {"spark.databricks.delta.checkpointV2.topLevelFileFormat": "parquet"},
            "*.checkpoint.*-*.parquet",
            id="v2-parquet",
        ),
    ],
)
def test_sparks_checkpoint_is_read(lakesweep, table, spark, duckdb, properties, settings, pattern):
    with spark.configured(settings):
        spark.create(table, DATA, properties | NO_RETENTION | {"delta.checkpointInterval": 1})
        spark.append(table, MORE)
    delta_log.cut_to_last_checkpoint(table)
    assert any(file.match(pattern) for file in delta_log.checkpoints(table))

    lakesweep.expire(table)

    for reader in (spark, duckdb):
        assert reader.rows(table) == rows_of(unexpired(pa.concat_tables([DATA, MORE])))


def test_engines_go_on_from_our_checkpoint_alone(lakesweep, table, spark, deltalake, duckdb):
    deltalake.create(table, DATA, partition_by=["region"])

    lakesweep.expire(table)

    delta_log.cut_to_last_checkpoint(table)
    spark.append(table, MORE)
    assert delta_log.commits(table)[0].version > 0
    assert deltalake.properties(table)["autottl.expireInDays"] == "30"
    for reader in (spark, deltalake, duckdb):
        assert reader.rows(table) == rows_of(unexpired(DATA)) + rows_of(MORE)


@pytest.mark.parametrize("side", ["reader", "writer"])
@pytest.mark.parametrize(
    "command",
    [
        ["run", "{path}"],
        ["sql", "VACUUM {ref}"],
        ["sql", "VACUUM {ref} DRY RUN"],
        ["sql", "REORG TABLE {ref} APPLY (PURGE)"],
        ["sql", "ALTER TABLE {ref} DELETE ROWS 1 DAYS AFTER created_at"],
    ],
    ids=["run", "vacuum", "vacuum-dry-run", "reorg", "alter"],
)
def test_unknown_feature_is_refused_by_name(lakesweep, table, deltalake, command, side):
    deltalake.create(table, MORE, NO_RETENTION)
    deltalake.overwrite(table, DATA)
    lakesweep.set_policy(table)
    delta_log.commit(table, [{"protocol": protocol_with(**{side: ["timeMachine"]})}])
    before = storage.fingerprint(table)

    arguments = [word.format(path=table, ref=ref(table)) for word in command]
    outcome = lakesweep(*arguments, expect=Exit.REFUSED)

    assert outcome.error_class
    assert "timeMachine" in outcome.stderr
    assert storage.fingerprint(table) == before


def test_gap_in_the_log_stops_the_table(lakesweep, table, deltalake):
    deltalake.create(table, DATA, NO_RETENTION)
    deltalake.append(table, MORE)
    lakesweep.set_policy(table)
    delta_log.commits(table)[1].file.unlink()
    before = storage.fingerprint(table)

    outcome = lakesweep.run(table, expect=ANY_FAILURE)

    assert outcome.error_class
    assert storage.fingerprint(table) == before
