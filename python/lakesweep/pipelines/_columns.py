"""PySpark's simple column expressions, as SQL."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from lakesweep.errors import UsageError


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def quoted(name: str) -> str:
    """A dotted name, unless the user has quoted it already."""
    if "`" in name:
        return name
    return ".".join(part if part == "*" else f"`{part}`" for part in name.split("."))


class Partial:
    """Has only some of the members of its namesake in PySpark."""

    def __getattr__(self, name: str) -> NoReturn:
        offered = ", ".join(each for each in dir(type(self)) if not each.startswith("_"))
        raise AttributeError(
            f"lakesweep's pipelines have no {name} here, only {offered or 'none'}."
        )


def _operator(symbol: str) -> Callable[[Column, object], Column]:
    return lambda left, right: Column(f"({left} {symbol} {lit(right)})")


@dataclass(frozen=True, eq=False)
class Column(Partial):
    _sql: str

    __eq__, __ne__ = _operator("="), _operator("<>")  # type: ignore[assignment]
    __lt__, __le__, __gt__, __ge__ = map(_operator, ("<", "<=", ">", ">="))
    __add__, __sub__, __mul__, __truediv__ = map(_operator, "+-*/")
    __and__, __or__ = _operator("AND"), _operator("OR")

    def __invert__(self) -> Column:
        return Column(f"(NOT {self})")

    def __bool__(self) -> NoReturn:
        raise UsageError("UNSUPPORTED_PIPELINE", "Join conditions with &, | and ~.")

    def __str__(self) -> str:
        return self._sql

    def alias(self, name: str) -> Column:
        return Column(f"{self} AS `{name.replace('`', '``')}`")

    def cast(self, kind: str) -> Column:
        return Column(f"CAST({self} AS {kind})")

    def isNull(self) -> Column:
        return Column(f"({self} IS NULL)")

    def isNotNull(self) -> Column:
        return Column(f"({self} IS NOT NULL)")

    def isin(self, *values: object) -> Column:
        items = [item for each in values for item in (each if isinstance(each, list) else [each])]
        return Column(f"({self} IN ({', '.join(str(lit(item)) for item in items)}))")


def col(name: str) -> Column:
    return Column(quoted(name))


def expr(text: str) -> Column:
    return Column(f"({text}\n)")


def lit(value: object) -> Column:
    if isinstance(value, Column):
        return value
    if isinstance(value, str):
        return Column(literal(value))
    if isinstance(value, float):
        return Column(f"CAST('{value}' AS DOUBLE)")
    if value is None or isinstance(value, int):
        return Column("NULL" if value is None else repr(value))
    raise UsageError("UNSUPPORTED_PIPELINE", f"Write a {type(value).__name__} with expr().")


def current_timestamp() -> Column:
    return Column("current_timestamp()")
