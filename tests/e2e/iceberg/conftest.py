"""Here `lake` is an Iceberg catalog, and `sweeper` a lakesweep that has its settings."""

from itertools import count

import pytest
from rest_mock import RestMock

from bench import servers
from harness import iceberg, stores
from harness.runner import Lakesweep

_namespaces = (f"db{number}" for number in count())


class TableBucket(stores.S3Bucket):
    """The kind of bucket in which SeaweedFS keeps a catalog."""

    def __init__(self, port):
        self.port, self.client, self.name = port, servers.s3_client(port), "lake"
        self.uri = f"s3://{self.name}"
        servers.s3_client(port, "s3tables").create_table_bucket(name=self.name)


@pytest.fixture(scope="session")
def seaweedfs(tmp_path_factory):
    """The settings of its REST catalog, and the bucket of its tables."""
    with servers.seaweedfs(tmp_path_factory.mktemp("seaweedfs")) as (s3_port, rest_port):
        bucket = TableBucket(s3_port)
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


@pytest.fixture
def lake(request, tmp_path, monkeypatch):
    """A SQL catalog on local disk, unless the test's parameter is "s3" or "seaweedfs"."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    settings = {"uri": f"sqlite:///{tmp_path}/catalog.db"}
    match getattr(request, "param", "local"):
        case "local":
            bucket = stores.LocalBucket(tmp_path / "warehouse")
            return iceberg.Lake(settings | {"warehouse": f"file://{bucket.uri}"}, bucket)
        case "s3":
            bucket = stores.S3Bucket(request.getfixturevalue("minio"))
            settings |= {"warehouse": bucket.uri} | iceberg.s3_settings(bucket.port)
            return iceberg.Lake(settings, bucket)
        case "seaweedfs":
            return iceberg.Lake(*request.getfixturevalue("seaweedfs"), next(_namespaces))


@pytest.fixture
def sweeper(tmp_path, lake):
    return Lakesweep(tmp_path / "home", iceberg.variables(lake.settings))


@pytest.fixture
def rest(lake):
    with RestMock(lake) as mock:
        yield mock


@pytest.fixture
def configured(tmp_path):
    """Gives a lakesweep that has just these settings of the catalog."""
    return lambda settings: Lakesweep(tmp_path / "home", iceberg.variables(settings))
