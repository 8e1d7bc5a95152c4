"""Stands in for PySpark's modules while a pipeline file runs, whether or not it is installed."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType, SimpleNamespace
from typing import NoReturn

from lakesweep.errors import UsageError
from lakesweep.pipelines._columns import Column, col, current_timestamp, expr, lit
from lakesweep.pipelines._frames import DataFrame, spark


class _Module(ModuleType):
    """Any name can be imported, since files often import more than they use."""

    def __init__(self, name: str, **members: object) -> None:
        super().__init__(name)
        vars(self).update(members, __all__=list(members))

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        def refuse(*_: object, **__: object) -> NoReturn:
            message = f"lakesweep's pipelines have no {name}. Write it in SQL, as selectExpr takes."
            raise UsageError("UNSUPPORTED_PIPELINE", message)

        if name.startswith("_"):
            raise AttributeError(name)
        return refuse


@contextmanager
def standing_in() -> Iterator[None]:
    ours = sys.modules["lakesweep.pipelines"]
    simple = {each.__name__: each for each in (col, current_timestamp, expr, lit)}
    parts = {name: _Module(name) for name in ("types", "window")}
    parts["functions"] = _Module("functions", **simple)
    builder = SimpleNamespace(getOrCreate=lambda: spark)
    session = SimpleNamespace(active=lambda: spark, getActiveSession=lambda: spark, builder=builder)
    sql = _Module("sql", SparkSession=session, DataFrame=DataFrame, Column=Column, **parts)
    modules = {f"pyspark.sql.{name}": module for name, module in parts.items()} | {
        "pyspark": _Module("pyspark", pipelines=ours, sql=sql),
        "pyspark.sql": sql,
        "pyspark.pipelines": ours,
        "dlt": ours,
    }
    real = {name: sys.modules[name] for name in modules.keys() & sys.modules.keys()}
    sys.modules.update(modules)
    try:
        yield
    finally:
        for name in modules:
            del sys.modules[name]
        sys.modules.update(real)
