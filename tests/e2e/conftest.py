"""Fixtures of the end-to-end tests, in which other engines and storage judge lakesweep."""

import os
from collections import Counter

import pytest

from harness import stores
from harness.engines import Deltalake, DuckDb
from harness.runner import Lakesweep
from harness.spark import Spark


def pytest_itemcollected(item):
    if "spark" in item.fixturenames:
        item.add_marker(pytest.mark.spark)
        # One worker takes them all, so that there is one JVM to warm up.
        item.add_marker(pytest.mark.xdist_group("spark"))


def pytest_collection_modifyitems(config, items):
    stride, seen, left_out = int(os.environ.get("LAKESWEEP_TEST_STRIDE", "1")), Counter(), []
    for item in items:
        if item.get_closest_marker("sampled"):
            if seen[item.function] % stride:
                left_out.append(item)
            seen[item.function] += 1
    items[:] = [item for item in items if item not in left_out]
    config.hook.pytest_deselected(items=left_out)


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


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    with stores.minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture(scope="session")
def azurite():
    with stores.azurite() as server:
        yield server


@pytest.fixture(params=["s3", "azure"])
def bucket(request, tmp_path):
    """A new bucket in each object store in turn. `stores.on` chooses others."""
    match request.param:
        case "local":
            return stores.LocalBucket(tmp_path / "bucket")
        case "s3":
            return stores.S3Bucket(request.getfixturevalue("minio"))
        case "s3-object-lock":
            server = request.getfixturevalue("minio")
            return stores.S3Bucket(server, ObjectLockEnabledForBucket=True)
        case "azure":
            return stores.AzureContainer(request.getfixturevalue("azurite"))


@pytest.fixture(params=["deltalake", "spark"])
def writer(request, deltalake, spark):
    """Each engine that writes Delta tables, in turn."""
    return {"deltalake": deltalake, "spark": spark}[request.param]
