"""Collects a pipeline's tables, and turns them into statements."""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, TypedDict, overload

from lakesweep._engine import Options, Path, Settings, as_text, call
from lakesweep.errors import UsageError
from lakesweep.pipelines._frames import DataFrame, literal, quoted, spark

if TYPE_CHECKING:
    from typing import Unpack

    import pyarrow as pa

Query = Callable[[], DataFrame]

# Each table's name, and what gives its statement.
_defined: list[tuple[str, Callable[[], str]]] = []


class Definition(TypedDict, total=False):
    name: str | None
    auto_ttl: Mapping[str, str | int] | None
    path: Path | None
    partition_cols: Iterable[str] | None
    table_properties: Settings | None
    comment: str | None


@overload
def table(function: Query, /) -> Query: ...
@overload
def table(**definition: Unpack[Definition]) -> Callable[[Query], Query]: ...
def table(
    function: Query | None = None, /, **definition: Unpack[Definition]
) -> Query | Callable[[Query], Query]:
    """Defines a streaming table by the function's query. It is named after the function."""
    if not (function is None or callable(function)):
        raise UsageError("UNSUPPORTED_PIPELINE", "Give a table's name as name=….")
    if unknown := definition.keys() - Definition.__annotations__.keys():
        known = ", ".join(Definition.__annotations__)
        raise UsageError("UNSUPPORTED_PIPELINE", f"dp.table takes {known}, not {min(unknown)}.")

    def define(query: Query) -> Query:
        name = definition.get("name") or query.__name__
        _defined.append((name, partial(_statement, name, query, definition)))
        return query

    return define(function) if function else define


def publish(file: Path | None = None, **options: Unpack[Options]) -> pa.Table:
    """Publishes and refreshes the tables of a Python file, or those that were defined so far."""
    # In a notebook, a cell that is run again replaces its tables.
    script = render(file) if file else ";\n".join(each() for each in dict(_defined).values())
    return call(lambda engine: engine.pipeline(script), **options)


def render(file: Path) -> str:
    earlier, search_path = len(_defined), sys.path.copy()
    sys.path.insert(0, os.path.dirname(os.path.abspath(file)))  # noqa: PTH100, PTH120
    try:
        runpy.run_path(os.fspath(file), {"spark": spark})
        return ";\n".join(statement() for _, statement in _defined[earlier:])
    finally:
        del _defined[earlier:]
        sys.path[:] = search_path


def _statement(name: str, query: Query, definition: Definition) -> str:
    frame = query()
    if not isinstance(frame, DataFrame):
        raise UsageError("UNSUPPORTED_PIPELINE", f"{name} must return a query of its `spark`.")
    clauses = [f"CREATE OR REFRESH STREAMING TABLE {quoted(name)}"]
    if columns := definition.get("partition_cols"):
        clauses.append(f"PARTITIONED BY ({', '.join(map(quoted, columns))})")
    if path := definition.get("path"):
        clauses.append(f"LOCATION {literal(os.fspath(path))}")
    properties = as_text(definition.get("table_properties"))
    if comment := definition.get("comment"):
        properties["comment"] = comment
    if properties:
        pairs = (f"{literal(key)} = {literal(value)}" for key, value in properties.items())
        clauses.append(f"TBLPROPERTIES ({', '.join(pairs)})")
    if (policy := definition.get("auto_ttl")) is not None:
        clauses.append(_policy_clause(name, policy))
    return f"{' '.join(clauses)} AS {frame}"


def _policy_clause(name: str, policy: Mapping[str, str | int]) -> str:
    days = str(policy.get("expire_in_days"))
    if policy.keys() != {"timestamp_column", "expire_in_days"} or not days.isdecimal():
        raise UsageError(
            "INVALID_AUTO_TTL",
            f"The auto_ttl of {name} needs timestamp_column, and a whole number expire_in_days.",
        )
    return f"DELETE ROWS {days} DAYS AFTER {quoted(str(policy['timestamp_column']))}"
