import pytest

from harness import iceberg
from harness.clock import ShiftedLakesweep


@pytest.fixture
def lakesweep(tmp_path, lake):
    """It knows the catalog `lake`, and can go to another day."""
    return ShiftedLakesweep(tmp_path / "home", tmp_path, iceberg.variables(lake.settings))


@pytest.fixture
def requests(tmp_path):
    """Writes a file of requests from its lines."""

    def write(*lines, name="requests.csv"):
        (tmp_path / name).write_text("".join(f"{line}\n" for line in lines))
        return tmp_path / name

    return write
