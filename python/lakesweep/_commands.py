"""The package's functions. Each also takes `storage_options`, `conf` and `home`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta, timezone
from typing import TYPE_CHECKING, Literal

from lakesweep._engine import Options, Path, Settings, as_text, call
from lakesweep._process import Head
from lakesweep.errors import UsageError
from lakesweep.executors import Executor

if TYPE_CHECKING:
    from typing import Unpack

    import pyarrow as pa

# `FIELD` or `FIELD=COLUMN,…`, several of those, or the columns by field.
Match = str | Iterable[str] | Mapping[str, str | Iterable[str]]


def sql(statements: str, **options: Unpack[Options]) -> pa.Table:
    """Runs statements, stops at the first error, and returns the last result."""
    return call({"kind": "sql", "script": statements}, **options)


def run(
    table: Path | Iterable[Path] | None = None,
    *,
    retention: Path | None = None,
    all: bool = False,
    max_duration: timedelta | str | None = None,
    dry_run: bool = False,
    as_of: datetime | None = None,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """Passes over these tables, a retention file's, or all enrolled. Gives a row for each step."""
    if as_of and not dry_run:
        raise UsageError("INVALID_USAGE", "as_of needs dry_run=True.")
    if as_of and not as_of.tzinfo:
        as_of = as_of.replace(tzinfo=timezone.utc)
    tables, file = _as_list(table), _retention_file(retention, table)
    if all and (tables or file):
        raise UsageError("INVALID_USAGE", "all=True takes neither tables nor a retention file.")
    if isinstance(max_duration, timedelta):
        max_duration = f"{max_duration // timedelta(milliseconds=1)} milliseconds"
    request: Head = {"kind": "run", "tables": tables, "retention": file, "all": bool(all)}
    request |= {"dry_run": bool(dry_run), "max_duration": max_duration}
    request["as_of_micros"] = round(as_of.timestamp() * 1e6) if as_of else None
    return call(request, executor, **options)


def plan(
    retention: Path, *, executor: Executor | None = None, **options: Unpack[Options]
) -> pa.Table:
    """For each table, what a retention file would change and its first pass would delete."""
    return call({"kind": "plan", "retention": os.fspath(retention)}, executor, **options)


def apply(retention: Path, **options: Unpack[Options]) -> pa.Table:
    """Gives the tables of a retention file its rules, holds and properties."""
    return call({"kind": "apply", "retention": os.fspath(retention)}, **options)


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
    return call(_statement("VACUUM", table, clauses), executor, **options)


def optimize(
    table: Path,
    *,
    where: str | None = None,
    dry_run: bool = False,
    executor: Executor | None = None,
    **options: Unpack[Options],
) -> pa.Table:
    """As the OPTIMIZE statement. `where` chooses partitions. Gives the `path` and the `metrics`."""
    clauses = (f"WHERE ({where}\n)" if where else "") + (" DRY RUN" if dry_run else "")
    return call(_statement("OPTIMIZE", table, clauses), executor, **options)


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
    request = {"kind": "erase", "tables": tables, "retention": file, "dry_run": bool(dry_run)}
    return call(request | _requests(requests, id, match, options), executor, **others)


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
    request: Head = {"kind": "verify", "tables": tables, "retention": file, "where": where}
    request |= {
        "every_file": bool(every_file),
        "receipts": _as_text(receipts),
        "sign": _as_text(sign),
    }
    if requests is not None:
        request |= _requests(requests, id, match, options)
    return call(request, executor, **others)


def ingest(
    source: Path,
    table: Path,
    *,
    checkpoint: Path,
    options: Settings | None = None,
    **others: Unpack[Options],
) -> pa.Table:
    """Loads each new file of `source` exactly once, with Auto Loader's `options`."""
    request = {"kind": "ingest", "source": os.fspath(source), "table": _as_argument(table)}
    more = {"checkpoint": os.fspath(checkpoint), "options": as_text(options)}
    return call(request | more, **others)


def _statement(verb: str, table: Path, clauses: str) -> Head:
    return {"kind": "sql", "script": verb, "table": _as_argument(table), "clauses": clauses}


def _retention_file(retention: Path | None, table: object) -> str | None:
    if retention is not None and table is not None:
        raise UsageError("INVALID_USAGE", "Give tables or a retention file, not both.")
    return _as_text(retention)


def _as_text(path: Path | None) -> str | None:
    return None if path is None else os.fspath(path)


def _requests(file: Path, id: str | None, match: Match, options: Settings | None) -> Head:
    if isinstance(match, Mapping):
        match = [
            f"{field}={columns if isinstance(columns, str) else ','.join(columns)}"
            for field, columns in match.items()
        ]
    matches = [match] if isinstance(match, str) else list(match)
    return {"requests": os.fspath(file), "id": id, "matches": matches, "options": as_text(options)}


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
