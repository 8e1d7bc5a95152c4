"""Fixtures of the end-to-end tests, in which other engines and storage judge lakesweep."""

from collections import defaultdict
from contextlib import ExitStack
from functools import cache
from itertools import count

import pytest

from bench import servers
from harness import catalog_servers, iceberg, stores
from harness.engines import Deltalake, DuckDb
from harness.runner import Lakesweep
from harness.sampling import sample
from harness.spark import Spark

_namespaces = (f"db{number}" for number in count())


def pytest_itemcollected(item):
    if "spark" in item.fixturenames:
        item.add_marker(pytest.mark.spark)
        # One worker takes them all, so that there is one JVM to warm up.
        item.add_marker(pytest.mark.xdist_group("spark"))


def pytest_collection_modifyitems(config, items):
    cases, left_out = defaultdict(list), []
    for item in items:
        if item.get_closest_marker("sampled"):
            cases[item.function].append(item)
    for function, its_cases in cases.items():
        taken = sample(its_cases, seed=function.__name__)
        left_out += [item for item in its_cases if item not in taken]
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


@pytest.fixture(scope="session")
def fake_gcs():
    with stores.fake_gcs() as port:
        yield port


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
        case "gcs" | "gcs-versioned":
            versioning = {"enabled": request.param == "gcs-versioned"}
            port = request.getfixturevalue("fake_gcs")
            return stores.GcsBucket(port, tmp_path / "copies", versioning=versioning)
        case "azure":
            return stores.AzureContainer(request.getfixturevalue("azurite"))


@pytest.fixture(params=["deltalake", "spark"])
def writer(request, deltalake, spark):
    """Each engine that writes Delta tables, in turn."""
    return {"deltalake": deltalake, "spark": spark}[request.param]


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    """The settings of its REST catalog, and the bucket of its tables."""
    with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as (s3_port, rest_port):
        bucket = stores.TableBucket(s3_port)
        settings = {
            "uri": f"http://127.0.0.1:{rest_port}",
            "warehouse": f"{bucket.uri}/",
            "prefix": bucket.name,
            "rest.sigv4-enabled": "true",
            "rest.signing-name": "s3",
            "rest.signing-region": servers.REGION,
            "client.access-key-id": servers.ACCESS_KEY,
            "client.secret-access-key": servers.SECRET_KEY,
            "client.region": servers.REGION,
        }
        yield settings | iceberg.s3_settings(s3_port), bucket


@pytest.fixture(scope="session")
def start(tmp_path_factory):
    """Gives the port of a server of `catalog_servers`, which starts on first use."""
    with ExitStack() as running:

        @cache
        def port_of(name):
            folder = tmp_path_factory.mktemp(name, numbered=False)
            return running.enter_context(getattr(catalog_servers, name)(folder))

        yield port_of


@pytest.fixture
def lake(request, tmp_path, monkeypatch):
    """An Iceberg SQL catalog on local disk, unless the test's parameter names another."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db"}
    match getattr(request, "param", "local"):
        case "local":
            bucket = stores.LocalBucket(tmp_path / "warehouse")
            return iceberg.Lake(settings | {"warehouse": f"file://{bucket.uri}"}, bucket)
        case "gcs":
            bucket = stores.GcsBucket(request.getfixturevalue("fake_gcs"), tmp_path / "copies")
            access = {
                "gcs.service.host": f"http://127.0.0.1:{bucket.port}",
                "gcs.oauth2.token": "loopback-only",
                "gcs.oauth2.token-expires-at": str(2**42),
            }
            return iceberg.Lake(settings | access | {"warehouse": bucket.uri}, bucket)
        case "s3" | "s3-tables":
            suffix = "--table-s3" if request.param == "s3-tables" else ""
            bucket = stores.S3Bucket(request.getfixturevalue("minio"), suffix)
            settings |= {"warehouse": bucket.uri} | iceberg.s3_settings(bucket.port)
            return iceberg.Lake(settings, bucket)
        case "rest":
            settings = {"uri": f"http://127.0.0.1:{request.getfixturevalue('start')('rest')}"}
            bucket = stores.LocalBucket(tmp_path.parent / "rest/warehouse")
            return iceberg.Lake(settings, bucket, next(_namespaces))
        case "seaweedfs":
            return iceberg.Lake(*request.getfixturevalue("seaweedfs"), next(_namespaces))
