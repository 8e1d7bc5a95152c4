"""A query reads no more than its answer needs. The files that it must not open are removed."""

import pytest

from harness import delta_log
from harness.runner import Exit, ref
from harness.tables import events


@pytest.fixture
def damaged(table, deltalake):
    """Has the ids 0 to 3, and has lost the file of 10 and 11."""
    deltalake.create(table, events([1] * 4), partition_by=["region"])
    deltalake.append(table, events([1, 1], first_id=10))
    for add in delta_log.commits(table)[-1].all("add"):
        delta_log.path_of(table, add).unlink()
    return ref(table)


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("SELECT sum(id) AS n FROM {} WHERE id < 5", 6),
        ("SELECT sum(t.id) AS n FROM {} t WHERE t.id IN (1, 2) AND upper(region) = 'US'", 1),
    ],
)
def test_files_without_a_say_stay_closed(lakesweep, damaged, query, answer):
    [row] = lakesweep.sql(query.format(damaged)).rows

    assert int(row["n"]) == answer


def test_file_that_may_match_is_read(lakesweep, damaged):
    for where in ("id < 5 OR region = 'eu'", "NOT id < 5"):
        lakesweep.sql(f"SELECT sum(id) FROM {damaged} WHERE {where}", expect=Exit.FAILED)


def test_filter_of_a_join_prunes_neither_side_wrongly(lakesweep, table, deltalake):
    deltalake.create(table, events([1, 1]))
    deltalake.append(table, events([1, 1], first_id=10))
    pairs = f"{ref(table)} a LEFT JOIN {ref(table)} b ON a.id + 10 = b.id"

    rows = lakesweep.sql(f"SELECT a.id FROM {pairs} WHERE b.id IS NULL ORDER BY 1").rows

    assert rows == [{"id": 10}, {"id": 11}]
