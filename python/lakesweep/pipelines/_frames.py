"""The part of PySpark's API that a simple pipeline uses. It only builds the text of a query."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from lakesweep._engine import Path, as_text
from lakesweep.errors import UsageError
from lakesweep.pipelines._columns import Column, Partial, literal, quoted
from lakesweep.pipelines._steps import Step, pipelines

_NOT_CODE = re.compile(r"""--.*|/\*[\s\S]*?\*/|'(\\.|[^'\\])*'|"(\\.|[^"\\])*"|`[^`]*`""")
_QUERY = re.compile(r"\s*(\(|(select|with|from|values|table)\b)", re.IGNORECASE)
# What starts as a query can go on as a statement.
_CHANGE = re.compile(
    r";\s*\S|\b(insert\s+(into|overwrite)|merge\s+into|delete\s+from)\b|\)\s*update\b",
    re.IGNORECASE,
)
Columns = str | Column | list[str | Column]


def _texts(arguments: tuple[Columns, ...], of_string: Callable[[str], str] = str) -> list[str]:
    items = [item for each in arguments for item in (each if isinstance(each, list) else [each])]
    if not items or not all(isinstance(item, str | Column) for item in items):
        raise UsageError("UNSUPPORTED_PIPELINE", "Write columns and conditions as SQL strings.")
    return [of_string(item) if isinstance(item, str) else str(item) for item in items]


@dataclass(frozen=True)
class DataFrame(Partial):
    _source: str
    _columns: str = "*"
    _conditions: tuple[str, ...] = ()

    def select(self, *columns: Columns) -> DataFrame:
        return self.selectExpr(*_texts(columns, quoted))

    def selectExpr(self, *expressions: Columns) -> DataFrame:
        # Each ends its line, so that a comment in it ends there too.
        return replace(self._extendable(), _columns="\n, ".join(_texts(expressions)) + "\n")

    def where(self, condition: str | Column) -> DataFrame:
        frame = self._extendable()
        return replace(frame, _conditions=(*frame._conditions, *_texts((condition,))))

    filter = where

    def __str__(self) -> str:
        where = " AND ".join(f"({condition}\n)" for condition in self._conditions)
        return f"SELECT {self._columns} FROM {self._source}" + (where and f" WHERE {where}")

    def _extendable(self) -> DataFrame:
        """What follows a projection sees its columns, not the source's."""
        return self if self._columns == "*" else DataFrame(f"({self}) AS frame")


@dataclass(frozen=True)
class StreamReader(Partial):
    _format: str = "delta"
    _options: dict[str, str] = field(default_factory=dict)

    def format(self, source: str) -> StreamReader:
        if source.lower() not in ("delta", "cloudfiles"):
            raise UsageError("UNSUPPORTED_PIPELINE", "A stream's format is delta or cloudFiles.")
        return replace(self, _format=source.lower())

    def option(self, key: str, value: str | int | float | bool) -> StreamReader:
        return self.options(**{key: value})

    def options(self, **options: str | int | float | bool) -> StreamReader:
        given = {key.lower(): value for key, value in as_text(options).items()}
        return replace(self, _options=self._options | given)

    def schema(self, columns: str) -> StreamReader:
        return self.option("schema", *_texts((columns,)))

    def table(self, name: str) -> DataFrame:
        if self._format != "delta":
            raise UsageError("UNSUPPORTED_PIPELINE", "cloudFiles reads a folder: use load(path).")
        # On Databricks, LIVE is the schema of the pipeline's own tables.
        return self._stream(quoted(name.removeprefix("LIVE.").removeprefix("live.")))

    def load(self, path: Path) -> DataFrame:
        if self._format == "delta":
            return self._stream(literal(os.fspath(path)))
        reader = self
        # Unlike read_files, Auto Loader leaves columns as strings by default.
        if not any(key.endswith("infercolumntypes") for key in self._options):
            reader = self.option("cloudFiles.inferColumnTypes", False)
        return reader._stream(f"read_files({literal(os.fspath(path))})")

    def _stream(self, source: str) -> DataFrame:
        pairs = ", ".join(f"{literal(k)} = {literal(v)}" for k, v in self._options.items())
        return DataFrame(f"STREAM({source})" + (pairs and f" OPTIONS ({pairs})"))


class Spark(Partial):
    @property
    def readStream(self) -> StreamReader:
        return StreamReader()

    def sql(self, query: str) -> DataFrame | Partial:
        """A query reads from `STREAM(source)`. Any other statement runs in its turn."""
        code = _NOT_CODE.sub(" ", query)
        if _QUERY.match(code) and not _CHANGE.search(code):
            return DataFrame(f"({query.strip().removesuffix(';')}\n) AS query")
        pipeline = pipelines[-1]
        if pipeline.is_closed:
            raise UsageError("UNSUPPORTED_PIPELINE", "Move this statement out of the function.")
        if not pipeline.is_file:
            logging.getLogger("lakesweep").warning("The statement runs at the next dp.publish().")
        pipeline.steps.append(Step(lambda: query))
        return Partial()


spark = Spark()
