"""Finds the tables that other projects test with, and says what is wrong with some of them."""

import os
import shutil
from pathlib import Path
from urllib.parse import quote

VARIABLE = "LAKESWEEP_PUBLIC_TABLES"
ROOT = Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None
NAMES = sorted(
    str(log.parent.relative_to(ROOT)) for log in (ROOT.rglob("_delta_log") if ROOT else [])
)


def _golden(*names):
    return {f"delta-golden/{name}" for name in names}


def _delta_rs(*names):
    return {f"delta-rs/{name}" for name in names}


def _delta_spark(*names):
    return {f"delta-spark/{name}" for name in names}


_INVALID_BY_CLASS = {
    "DELTA_SCHEMA_NOT_SET": _golden(
        "canonicalized-paths-normal-a",
        "canonicalized-paths-normal-b",
        "canonicalized-paths-special-a",
        "canonicalized-paths-special-b",
        "deltalog-commit-info",
        "update-deleted-directory",
    ),
    # No protocol action, or no metaData action.
    "DELTA_STATE_RECOVER_ERROR": _golden(
        "data-reader-absolute-paths-escaped-chars",
        "deltalog-state-reconstruction-from-checkpoint-missing-metadata",
        "deltalog-state-reconstruction-from-checkpoint-missing-protocol",
        "deltalog-state-reconstruction-without-metadata",
        "deltalog-state-reconstruction-without-protocol",
    ),
    # Reader versions 99 and 5.
    "DELTA_INVALID_PROTOCOL_VERSION": _golden("deltalog-invalid-protocol-version")
    | _delta_rs("simple_table_features"),
    "DELTA_VERSIONS_NOT_CONTIGUOUS": _golden("versions-not-contiguous"),
}
INVALID = {name: error for error, names in _INVALID_BY_CLASS.items() for name in names}

# The log is sound, but the files that it names were not published.
LOG_ONLY = _golden(
    "checkpoint",
    "delete-re-add-same-file-different-transactions",
    "log-replay-special-characters-b",
) | _delta_rs(
    "checkpoint_with_partitions",
    "checkpoints",
    "checkpoints_vacuumed",
    "latest_not_checkpointed",
    "spark-variant-stable-feature-checkpoint",
    "table-with-domain-metadata",
    "with_checkpoint_no_last_checkpoint",
)

# Only Spark's own tests find these tables' vectors: by a prefix, or by filling in a placeholder.
VECTORS_MISPLACED = _delta_spark(
    "partitioned-table-with-dv-large",
    "table-with-dv-large",
    "table-with-dv-small",
    "table-with-dv-special-char",
)

SHREDDED = _delta_spark(
    "variant-stats-nested-no-checkpoint",
    "variant-stats-no-checkpoint",
    "variant-stats-state-reconstruction",
    "variant-stats-with-struct-no-checkpoint",
)
# It has the shredding feature, but no shredded file.
UNSHREDDED = "delta-rs/spark-shredded-variant-preview-delta"

EMPTY = (
    _golden(
        "collations-preview-table",
        "collations-table",
        "deltalog-getChanges",
        "log-replay-special-characters",
        "log-replay-special-characters-a",
    )
    | _delta_rs(
        "concurrent_workers", "delta-0.8-empty", "delta-live-table", "issue-2152", "simple_commit"
    )
    | _delta_spark("dbr_8_0_non_generated_columns", "dbr_8_1_generated_columns")
)

# It has the writer feature `liquid`, a preview of clustering that the protocol does not define.
READ_ONLY = "delta-rs/table_with_liquid_clustering"

# deltalake does not support the preview of this feature.
WIDENED = _golden("type-widening", "type-widening-nested")


def copy(name, table):
    shutil.copytree(ROOT / name, table)


def place_vectors(table):
    """Does to a copy what Spark's tests do to it."""
    for file in table.glob("test%dv%prefix-*"):
        file.rename(file.with_name(file.name.removeprefix("test%dv%prefix-")))
    folder = quote(str(table / "folder&with%special char"))
    for commit in (table / "_delta_log").glob("*.json"):
        commit.write_text(commit.read_text().replace("{{FOLDER_WITH_SPECIAL_CHAR}}", folder))
