"""Fixtures of the end-to-end tests, in which other engines and storage judge lakesweep."""

import pytest

from harness.engines import Deltalake, DuckDb
from harness.runner import Lakesweep
from harness.spark import Spark


def pytest_itemcollected(item):
    if "spark" in item.fixturenames:
        item.add_marker(pytest.mark.spark)


@pytest.fixture
def lakesweep(tmp_path):
    return Lakesweep(home=tmp_path / "home")


@pytest.fixture
def table(tmp_path):
    """Where the test's table goes. The folder does not exist yet."""
    return tmp_path / "events"


@pytest.fixture(scope="session")
def deltalake():
    return Deltalake()


@pytest.fixture(scope="session")
def duckdb():
    return DuckDb()


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    engine = Spark(tmp_path_factory.mktemp("spark"))
    yield engine
    engine.stop()


@pytest.fixture(params=["deltalake", "spark"])
def writer(request, deltalake, spark):
    """Each engine that writes Delta tables, in turn."""
    return {"deltalake": deltalake, "spark": spark}[request.param]
