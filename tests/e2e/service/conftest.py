import pytest

from harness.runner import Lakesweep
from harness.service import serving
from harness.tables import NO_RETENTION, events


@pytest.fixture
def register(lakesweep, deltalake, tmp_path):
    """Makes a named table with the expired row 0 and the young row 1, and gives its folder."""

    def make(name, policy="DELETE ROWS 30 DAYS AFTER created_at", properties=NO_RETENTION):
        folder = tmp_path / f"table-{len(list(tmp_path.glob('table-*')))}"
        deltalake.create(folder, events([100, 1]), properties)
        lakesweep.sql(f"CREATE TABLE {name} LOCATION '{folder}' {policy}")
        return folder

    return make


@pytest.fixture
def service(lakesweep: Lakesweep):
    with serving(lakesweep) as service:
        yield service


@pytest.fixture
def principal(lakesweep):
    """Makes one with these grants, and gives its token."""

    def make(name, *grants):
        [row] = lakesweep.sql(f"CREATE PRINCIPAL {name}").rows
        for grant in grants:
            lakesweep.sql(f"GRANT {grant} TO {name}")
        return row["token"]

    return make
