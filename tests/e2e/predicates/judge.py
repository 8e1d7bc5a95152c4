"""Runs predicates on Spark and on lakesweep, and compares the rows that they take."""

import logging
import re
import shutil
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow.parquet as pq
from every_type import IDS
from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from harness import delta_log, storage
from harness.runner import ANY_FAILURE, Exit, Lakesweep, ref

MOST_REFUSED = 0.03
# lakesweep gives NULL for these, as Spark does without ANSI mode.
GIVES_NULL = {
    "DIVIDE_BY_ZERO",
    "REMAINDER_BY_ZERO",
    "INVALID_ARRAY_INDEX",
    "INVALID_ARRAY_INDEX_IN_ELEMENT_AT",
}

LEAKED = re.compile(
    r"INTERNAL_ERROR|DuckDB|Candidate functions|explicit type casts|LINE \d+:"
    r"|(Binder|Parser|Catalog|Conversion|Invalid Input|Out of Range|Not implemented|INTERNAL) Error"
)


@dataclass
class Answer:
    """Spark's ids: in ANSI mode, or else without it. None if both fail."""

    predicate: str
    ids: list | None
    ansi_error: str | None

    def __str__(self):
        if not self.ansi_error:
            return f"takes {len(self.ids)} rows"
        otherwise = "fails too" if self.ids is None else f"takes {len(self.ids)} rows"
        return f"fails with {self.ansi_error}; without ANSI mode it {otherwise}"


@dataclass
class Verdict:
    spark: Answer
    refusal: str | None = None
    fault: str | None = None

    @property
    def needless_refusal(self):
        return self.refusal is not None and not self.spark.ansi_error

    def __str__(self):
        what = "; ".join(filter(None, [self.fault, self.refusal]))
        label = "WRONG" if self.fault else "REFUSED"
        return f"{label}: {self.spark.predicate}\n  Spark {self.spark}\n  lakesweep: {what}"


@dataclass
class Totals:
    run: int
    ansi_ran: int
    took_some: int
    refused: int
    wrong: int

    @classmethod
    def of(cls, verdicts):
        ran = [each.spark for each in verdicts if not each.spark.ansi_error]
        return cls(
            run=len(verdicts),
            ansi_ran=len(ran),
            took_some=sum(0 < len(answer.ids) < len(IDS) for answer in ran),
            refused=sum(each.needless_refusal for each in verdicts),
            wrong=sum(bool(each.fault) for each in verdicts),
        )

    def __str__(self):
        return (
            f"{self.run} run, {self.wrong} wrong. ANSI Spark ran {self.ansi_ran}: "
            f"{self.took_some} took some rows but not all, "
            f"{self.refused} were refused ({self.refused / max(self.ansi_ran, 1):.1%})"
        )


def ask_spark(spark, table, predicates):
    # In memory a case is cheap, and no pruning of Spark's own can change the answer.
    rows = spark.session.read.load(str(table), "delta").coalesce(1).localCheckpoint()
    rows.createOrReplaceTempView("t")

    def select(predicate):
        try:
            found = spark.session.sql(f"SELECT id FROM t WHERE {predicate}").collect()
        except (PySparkException, Py4JJavaError) as error:
            name = re.search(r"\[([A-Z_][A-Z_.\d]+)\]", str(error))
            return None, name[1] if name else type(error).__name__
        return sorted(row[0] for row in found), None

    def row_by_row(answer, low, high):
        """Only the rows on which ANSI mode fails keep the answer without it."""
        ids, _ = select(f"CASE WHEN id BETWEEN {low} AND {high} THEN ({answer.predicate}) END")
        if ids is not None:
            return ids
        if low == high:
            return [low] if low in answer.ids else []
        middle = (low + high) // 2
        return row_by_row(answer, low, middle) + row_by_row(answer, middle + 1, high)

    with _quiet(spark):
        with spark.configured({"spark.sql.ansi.enabled": "true"}):
            answers = [Answer(predicate, *select(predicate)) for predicate in predicates]
        with spark.configured({"spark.sql.ansi.enabled": "false"}):
            for answer in answers:
                if answer.ansi_error:
                    answer.ids, _ = select(answer.predicate)
        with spark.configured({"spark.sql.ansi.enabled": "true"}):
            for answer in answers:
                if answer.ansi_error in GIVES_NULL and answer.ids is not None:
                    answer.ids = row_by_row(answer, min(IDS), max(IDS))
    return answers


@contextmanager
def _quiet(spark):
    """Each expected failure would log a stack trace, in the JVM and again in Python."""
    spark.session.sparkContext.setLogLevel("OFF")
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        spark.session.sparkContext.setLogLevel("ERROR")


def judge(table, answer, scratch):
    """Deletes from a copy of the table in `scratch`, a folder that is made and removed here."""
    copy = shutil.copytree(table, scratch / "copy")
    try:
        return _delete(Lakesweep(home=scratch / "home"), copy, answer)
    finally:
        shutil.rmtree(scratch)


def _delete(lakesweep, table, answer):
    before = storage.fingerprint(table)
    statement = f"DELETE FROM {ref(table)} WHERE {answer.predicate}"
    try:
        outcome = lakesweep.sql(statement, expect=ANY_FAILURE | {Exit.DONE})
    except AssertionError as crash:
        return Verdict(answer, fault=f"crashed: {crash}")

    if outcome.code != Exit.DONE:
        verdict = Verdict(answer, refusal=outcome.stderr.strip())
        if storage.fingerprint(table) != before:
            verdict.fault = "failed, but changed the table"
        elif not outcome.error_class or LEAKED.search(outcome.stderr):
            verdict.fault = "failed with a message that is not for users"
        return verdict

    left = _stored_ids(table)
    taken = set(IDS) - set(left)
    if len(left) + len(taken) != len(IDS):
        return Verdict(answer, fault="added rows")
    if answer.ids is None:
        return Verdict(answer, fault=f"took {len(taken)} rows: {sorted(taken)}")
    extra, missed = sorted(taken - set(answer.ids)), sorted(set(answer.ids) - taken)
    if extra or missed:
        return Verdict(answer, fault=f"took {len(taken)} rows, with {extra} and without {missed}")
    return Verdict(answer)


def _stored_ids(table):
    ids = []
    for add in delta_log.live_adds(table):
        assert not add.get("deletionVector"), "the table does not allow deletion vectors"
        with pq.ParquetFile(delta_log.path_of(table, add)) as file:
            ids += file.read(["id"], use_threads=False)["id"].to_pylist()
    return ids
