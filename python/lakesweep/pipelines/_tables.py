"""Collects a pipeline's tables, and turns them into statements."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, cast, overload

from lakesweep._engine import Path, Settings, as_text
from lakesweep.errors import UsageError
from lakesweep.pipelines._columns import literal, quoted
from lakesweep.pipelines._frames import DataFrame
from lakesweep.pipelines._steps import Step, pipelines

if TYPE_CHECKING:
    from typing import Unpack

Query = Callable[[], DataFrame]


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
    _require_known(definition)

    def define(query: Query) -> Query:
        name = definition.get("name") or query.__name__
        select = partial(_select, name, query)
        pipelines[-1].steps.append(Step(partial(_statement, name, select, definition), name))
        return query

    return define(function) if function else define


def create_streaming_table(name: str, **others: Any) -> None:
    """Defines a table as `table` does. Its query is that of its one `append_flow`."""
    pipeline, definition = pipelines[-1], cast("Definition", others)
    _require_known(definition)

    def select() -> str:
        if name not in pipeline.flows:
            raise UsageError("UNSUPPORTED_PIPELINE", f"{name} needs an append_flow.")
        return pipeline.flows[name].statement()

    pipeline.steps.append(
        Step(partial(_statement, name, select, definition), name, takes_flow=True)
    )


def append_flow(
    target: str, name: str | None = None, comment: str | None = None
) -> Callable[[Query], Query]:
    """Gives the table `target` its query. A flow's name and comment are not kept."""

    def define(query: Query) -> Query:
        pipeline = pipelines[-1]
        if pipeline.is_file and target in pipeline.flows:
            raise UsageError("UNSUPPORTED_PIPELINE", f"{target} can have only one flow.")
        pipeline.flows[target] = Step(partial(_select, name or query.__name__, query))
        return query

    return define


def _require_known(definition: Definition) -> None:
    if unknown := definition.keys() - Definition.__annotations__.keys():
        known = ", ".join(Definition.__annotations__)
        raise UsageError("UNSUPPORTED_PIPELINE", f"A table takes {known}, not {min(unknown)}.")


def _select(name: str, query: Query) -> str:
    if not isinstance(frame := query(), DataFrame):
        raise UsageError("UNSUPPORTED_PIPELINE", f"{name} must return a query of its `spark`.")
    return str(frame)


def _statement(name: str, select: Callable[[], str], definition: Definition) -> str:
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
    return f"{' '.join(clauses)} AS {select()}"


def _policy_clause(name: str, policy: Mapping[str, str | int]) -> str:
    days = str(policy.get("expire_in_days"))
    if policy.keys() != {"timestamp_column", "expire_in_days"} or not days.isdecimal():
        raise UsageError(
            "INVALID_AUTO_TTL",
            f"The auto_ttl of {name} needs timestamp_column, and a whole number expire_in_days.",
        )
    return f"DELETE ROWS {days} DAYS AFTER {quoted(str(policy['timestamp_column']))}"
