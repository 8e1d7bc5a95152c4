"""`catalog` is a `harness.iceberg.Lake` in a real server, or a `Unity`."""

from itertools import count

import pytest

from bench.servers import ACCESS_KEY, REGION, SECRET_KEY
from catalogs.gateways import StrictGlue
from catalogs.unity import Unity
from harness import catalog_servers, iceberg
from harness.runner import Lakesweep
from harness.stores import LocalBucket

_namespaces = (f"space{number}" for number in count())


def pytest_itemcollected(item):
    # One worker takes them all, so that each server starts once.
    if "spark" not in item.fixturenames:
        item.add_marker(pytest.mark.xdist_group("catalogs"))


@pytest.fixture(scope="session")
def glue(start):
    with StrictGlue(start("moto")) as gateway:
        yield gateway.port


@pytest.fixture
def unity(start, tmp_path):
    return Unity(start("unity"), tmp_path)


@pytest.fixture
def catalog(request, start, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    kind = request.param
    if kind == "unity":
        return request.getfixturevalue("unity")
    port = request.getfixturevalue("glue") if kind == "glue" else start(kind)
    address, warehouse = f"127.0.0.1:{port}", {"warehouse": f"file://{tmp_path}/warehouse"}
    keys = {"access-key-id": ACCESS_KEY, "secret-access-key": SECRET_KEY, "region": REGION}
    user = f"{catalog_servers.POSTGRES_USER}:{SECRET_KEY}"
    settings = {
        "glue": {"type": "glue", "glue.endpoint": f"http://{address}", **warehouse}
        | {f"glue.{key}": value for key, value in keys.items()},
        "hive": {"uri": f"thrift://{address}", "hive.hive2-compatible": "true"},
        "postgres": {"uri": f"postgresql+psycopg2://{user}@{address}/postgres", **warehouse},
        "rest": {"uri": f"http://{address}"},
    }[kind]
    lake = iceberg.Lake(settings, LocalBucket(tmp_path / "warehouse"), next(_namespaces))
    lake.port = port
    return lake


@pytest.fixture
def connect(tmp_path):
    """Gives a lakesweep that reaches the catalog on its own port, or on another."""

    def connected(catalog, port=None, **more):
        own, other = f":{catalog.port}", f":{port or catalog.port}"
        settings = {key: value.replace(own, other) for key, value in catalog.settings.items()}
        return Lakesweep(tmp_path / "home", iceberg.variables(settings | more, "LAKESWEEP"))

    return connected
