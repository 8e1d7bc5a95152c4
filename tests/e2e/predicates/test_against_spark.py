"""A DELETE takes exactly the rows that Spark takes, or refuses and takes none.

LAKESWEEP_PREDICATES says how many predicates run, and LAKESWEEP_PREDICATE_SEED chooses them and
the table's rows. With `-rP`, pytest shows the totals and the refusals of a run that passes.
"""

import os

import every_type
import pytest
from grammar import predicates
from judge import MOST_REFUSED, Totals, ask_spark, judge

COUNT = int(os.environ.get("LAKESWEEP_PREDICATES", "200"))
SEED = int(os.environ.get("LAKESWEEP_PREDICATE_SEED", "1"))


def test_delete_takes_the_rows_that_spark_takes(spark, table, tmp_path):
    every_type.create(spark, table, SEED)
    answers = ask_spark(spark, table, predicates(SEED, COUNT))

    verdicts = [judge(table, answer, tmp_path / "case") for answer in answers]

    totals = Totals.of(verdicts)
    offenders = [each for each in verdicts if each.fault or each.needless_refusal]
    report = "\n".join([f"Seed {SEED}: {totals}", *map(str, offenders)])
    if totals.wrong or totals.refused > MOST_REFUSED * totals.ansi_ran:
        pytest.fail(report, pytrace=False)
    print(report)
    assert totals.took_some > totals.run / 2, "too few predicates tell rows apart to prove much"
