"""The package's functions. Each also takes `storage_options`, `conf` and `home`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Literal

from lakesweep._engine import Options, Path, Settings, as_text, call
from lakesweep.errors import UsageError
from lakesweep.executors import Executor

if TYPE_CHECKING:
    from typing import Unpack

    import pyarrow as pa

    from lakesweep._native import Call, RequestOptions

# `FIELD` or `FIELD=COLUMN,…`, several of those, or the columns by field.
Match = str | Iterable[str] | Mapping[str, str | Iterable[str]]


def sql(statements: str, **options: Unpack[Options]) -> pa.Table:
    """Runs statements, stops at the first error, and returns the last result."""
    return call(lambda engine: engine.sql(statements), **options)


def run(
    table: Path | Iterable[Path] | None = None,
    *,
    retention: Path | None = None,
    dry_run: bool = False,
    as_of: datetime | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """Passes over these tables, a retention file's, or all enrolled. Gives a row for each step."""
    if as_of and not dry_run:
        raise UsageError("INVALID_USAGE", "as_of needs dry_run=True.")
    if as_of and not as_of.tzinfo:
        as_of = as_of.replace(tzinfo=UTC)
    tables, file = _as_list(table), _retention_file(retention, table)
    return call(lambda engine: engine.run(tables, dry_run, file), executor, as_of, **options)


def plan(
    retention: Path, *, executor: Executor | None = None, **options: Unpack[Options]
) -> pa.Table:
    """For each table, what a retention file would change and its first pass would delete."""
    return call(
        lambda engine: engine.plan_or_apply(os.fspath(retention), True), executor, **options
    )


def apply(retention: Path, **options: Unpack[Options]) -> pa.Table:
    """Gives the tables of a retention file its rules, holds and properties."""
    return call(lambda engine: engine.plan_or_apply(os.fspath(retention), False), **options)


def vacuum(
    table: Path,
    *,
    mode: Literal["full", "lite"] = "full",
    retain_hours: float | None = None,
    dry_run: bool = False,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """As the VACUUM statement. A dry run returns the `path` of each file that would go."""
    if mode.lower() not in ("full", "lite"):
        raise UsageError("INVALID_USAGE", "mode is 'full' or 'lite'.")
    retain = "" if retain_hours is None else f"RETAIN {float(retain_hours):f} HOURS"
    clauses = f"{mode} {retain} {'DRY RUN' if dry_run else ''}"
    return call(
        lambda engine: engine.sql(f"VACUUM {engine.name_in_sql(_as_argument(table))} {clauses}"),
        executor,
        **options,
    )


def erase(
    requests: Path,
    table: Path | Iterable[Path] | None = None,
    *,
    id: str | None = None,
    match: Match = (),
    retention: Path | None = None,
    dry_run: bool = False,
    options: Settings | None = None,
    executor: Executor | None = None,
    **others: Unpack[Options],
) -> pa.Table:
    """Deletes and purges the rows of a file's requests. Gives a row for each request and table."""
    tables, file = _as_list(table), _retention_file(retention, table)
    return call(
        lambda engine: engine.erase(tables, _requests(requests, id, match, file, options), dry_run),
        executor,
        **others,
    )


def verify(
    table: Path | Iterable[Path] | None = None,
    *,
    retention: Path | None = None,
    where: str | None = None,
    every_file: bool = False,
    requests: Path | None = None,
    id: str | None = None,
    match: Match = (),
    options: Settings | None = None,
    receipts: Path | None = None,
    sign: Path | None = None,
    executor: Executor | None = None,
    **others: Unpack[Options],
) -> pa.Table:
    """Gives a row for each table, or request. A bad `verdict` is a result, not an exception."""
    tables, file = _as_list(table), _retention_file(retention, table)
    if requests is None and (id or match or options):
        raise UsageError("INVALID_USAGE", "id, match and options need requests.")

    def work(engine: Call) -> None:
        from lakesweep._native import VerifyOptions

        how = VerifyOptions(where, every_file, _as_text(receipts), _as_text(sign))
        if requests is None:
            engine.verify(tables, how, file)
        else:
            engine.verify_requests(tables, _requests(requests, id, match, file, options), how)

    return call(work, executor, **others)


def ingest(
    source: Path,
    table: Path,
    *,
    checkpoint: Path,
    options: Settings | None = None,
    **others: Unpack[Options],
) -> pa.Table:
    """Loads each new file of `source` exactly once, with Auto Loader's `options`."""
    places = os.fspath(source), _as_argument(table), os.fspath(checkpoint)
    return call(lambda engine: engine.ingest(*places, as_text(options)), **others)


def _retention_file(retention: Path | None, table: object) -> str | None:
    if retention is not None and table is not None:
        raise UsageError("INVALID_USAGE", "Give tables or a retention file, not both.")
    return _as_text(retention)


def _as_text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _requests(
    file: Path, id: str | None, match: Match, retention: str | None, options: Settings | None
) -> RequestOptions:
    from lakesweep._native import RequestOptions

    if isinstance(match, Mapping):
        match = [
            f"{field}={columns if isinstance(columns, str) else ','.join(columns)}"
            for field, columns in match.items()
        ]
    matches = [match] if isinstance(match, str) else list(match)
    return RequestOptions(os.fspath(file), id, matches, retention, as_text(options))


def _as_argument(table: Path) -> str:
    # A path object must not be taken for a table's name.
    return table if isinstance(table, str) else os.path.abspath(table)  # noqa: PTH100


def _as_list(table: Path | Iterable[Path] | None) -> list[str]:
    if table is None:
        return []
    tables = [table] if isinstance(table, str | os.PathLike) else list(table)
    if not tables:
        raise UsageError("INVALID_USAGE", "The list is empty. For every table, pass None.")
    return [_as_argument(each) for each in tables]
