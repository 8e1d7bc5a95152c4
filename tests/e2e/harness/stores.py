"""Local disk, MinIO, Azurite and fake-gcs-server behind one interface."""

import json
import os
from abc import ABC, abstractmethod
from base64 import b64encode
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from itertools import count
from urllib.parse import quote, urlencode

import pytest
from azure.storage.blob import BlobServiceClient, generate_container_sas

from bench import servers

KMS_KEY = "test-key"
AZURE_ACCOUNT = "lakesweeptests"
AZURE_KEY = b64encode(b"loopback-only-e2b6094f17c3a85d41").decode()

_names = (f"bucket-{number}" for number in count())


def on(*kinds):
    """Runs a test with each of these kinds of `bucket`."""
    return pytest.mark.parametrize("bucket", kinds, indirect=True)


class Bucket(ABC):
    """A bucket, a container or a local folder. `bucket / "events"` is a place for a table."""

    uri: str
    storage_options: dict | None  # For deltalake.

    def __truediv__(self, path):
        return Folder(self, path)

    @abstractmethod
    def env(self, port=None):
        """The variables that lead lakesweep here, or to a proxy on `port`."""

    @abstractmethod
    def keys(self, prefix): ...

    @abstractmethod
    def read(self, key): ...

    @abstractmethod
    def put(self, key, content): ...

    @abstractmethod
    def delete(self, key): ...


@dataclass(frozen=True)
class Folder:
    """A prefix, whose string is its URI. The keys of its methods are relative to it."""

    bucket: Bucket
    path: str

    def __str__(self):
        return f"{self.bucket.uri}/{self.path}"

    def __truediv__(self, path):
        return Folder(self.bucket, self.key(path))

    @property
    def storage_options(self):
        return self.bucket.storage_options

    def key(self, relative):
        return f"{self.path}/{relative}"

    def keys(self):
        return {key.removeprefix(self.key("")) for key in self.bucket.keys(self.key(""))}

    def data_keys(self):
        return {key for key in self.keys() if is_data(key)}

    def read(self, key):
        return self.bucket.read(self.key(key))

    def put(self, key, content=b"not part of the table"):
        self.bucket.put(self.key(key), content)
        return key

    def delete(self, key):
        self.bucket.delete(self.key(key))

    def contents(self):
        return {key: self.read(key) for key in self.keys()}

    def download(self, target):
        """Copies to a new local folder, on which the rest of the harness works."""
        target.mkdir(parents=True)
        for key, content in self.contents().items():
            if not key.endswith("/"):
                (target / key).parent.mkdir(parents=True, exist_ok=True)
                (target / key).write_bytes(content)
        return target

    def upload(self, source):
        for file in source.rglob("*"):
            if file.is_file():
                self.put(str(file.relative_to(source)), file.read_bytes())


def is_data(key):
    return not key.startswith(("_delta_log/", "_lakesweep/"))


class LocalBucket(Bucket):
    storage_options = None

    def __init__(self, root):
        self.root = root
        self.uri = str(root)

    def env(self, port=None):
        return {}

    def keys(self, prefix):
        found = {
            str(path.relative_to(self.root)) for path in self.root.rglob("*") if path.is_file()
        }
        return {key for key in found if key.startswith(prefix)}

    def read(self, key):
        return (self.root / key).read_bytes()

    def put(self, key, content):
        (self.root / key).parent.mkdir(parents=True, exist_ok=True)
        (self.root / key).write_bytes(content)

    def delete(self, key):
        (self.root / key).unlink(missing_ok=True)


class S3Bucket(Bucket):
    secret = servers.SECRET_KEY

    def __init__(self, server, suffix="", **creation):
        self.port, self.client, self.name = server.port, server.client, next(_names) + suffix
        self.uri = f"s3://{self.name}"
        self.storage_options = self.env()
        self.client.create_bucket(Bucket=self.name, **creation)

    def env(self, port=None):
        return servers.s3_options(port or self.port)

    def keys(self, prefix):
        return servers.s3_keys(self.client, self.name, prefix)

    def read(self, key, **version):
        return self.client.get_object(Bucket=self.name, Key=key, **version)["Body"].read()

    def put(self, key, content, **headers):
        self.client.put_object(Bucket=self.name, Key=key, Body=content, **headers)

    def delete(self, key):
        self.client.delete_object(Bucket=self.name, Key=key)

    def enable_versioning(self):
        enabled = {"Status": "Enabled"}
        self.client.put_bucket_versioning(Bucket=self.name, VersioningConfiguration=enabled)

    def versions(self, folder):
        """Every version and delete marker in the folder."""
        paginator = self.client.get_paginator("list_object_versions")
        return {
            Version(entry["Key"].removeprefix(folder.key("")), entry["VersionId"], is_marker)
            for page in paginator.paginate(Bucket=self.name, Prefix=folder.key(""))
            for kind, is_marker in (("Versions", False), ("DeleteMarkers", True))
            for entry in page.get(kind, [])
        }

    def unfinished_uploads(self):
        return self.client.list_multipart_uploads(Bucket=self.name).get("Uploads", [])


class TableBucket(S3Bucket):
    """The kind of bucket in which SeaweedFS keeps a catalog."""

    def __init__(self, port):
        self.port, self.client, self.name = port, servers.s3_client(port), "lake"
        self.uri = f"s3://{self.name}"
        servers.s3_client(port, "s3tables").create_table_bucket(name=self.name)


@dataclass(frozen=True)
class Version:
    key: str
    id: str
    is_marker: bool


class AzureContainer(Bucket):
    secret = AZURE_KEY

    def __init__(self, server):
        self.port, self.name = server.port, next(_names)
        self.uri = f"az://{self.name}"
        self.client = server.client.create_container(self.name)
        self.storage_options = {
            "azure_storage_account_name": AZURE_ACCOUNT,
            "azure_storage_account_key": AZURE_KEY,
            "azure_storage_endpoint": _azure_endpoint(self.port),
            "allow_http": "true",
        }

    def env(self, port=None):
        return {"AZURE_STORAGE_CONNECTION_STRING": _connection_string(port or self.port)}

    def keys(self, prefix):
        return set(self.client.list_blob_names(name_starts_with=prefix))

    def read(self, key):
        return self.client.download_blob(key).readall()

    def put(self, key, content, **options):
        self.client.upload_blob(key, content, overwrite=True, **options)

    def delete(self, key):
        self.client.delete_blob(key)

    def sas_token(self, permission="racwdl"):
        expiry = datetime.now(UTC) + timedelta(hours=1)
        return generate_container_sas(
            AZURE_ACCOUNT, self.name, AZURE_KEY, permission=permission, expiry=expiry
        )


class GcsBucket(Bucket):
    """`deltalake` needs the XML API, which the server lacks, so it works on copies in `scratch`."""

    def __init__(self, port, scratch, **settings):
        self.port, self.scratch, self.name = port, scratch, next(_names)
        self.uri, self.path = f"gs://{self.name}", f"/storage/v1/b/{self.name}/o"
        self._send("POST", "/storage/v1/b", json.dumps({"name": self.name} | settings))

    def env(self, port=None):
        return {"STORAGE_EMULATOR_HOST": f"127.0.0.1:{port or self.port}"}

    def objects(self, **query):
        page = json.loads(self._send("GET", f"{self.path}?{urlencode(query)}"))
        assert "nextPageToken" not in page
        return page.get("items", [])

    def keys(self, prefix):
        return {item["name"] for item in self.objects(prefix=prefix)}

    def read(self, key):
        return self._send("GET", f"{self.path}/{quote(key, safe='')}?alt=media")

    def put(self, key, content):
        query = urlencode({"uploadType": "media", "name": key})
        self._send("POST", f"/upload{self.path}?{query}", content)

    def delete(self, key):
        self._send("DELETE", f"{self.path}/{quote(key, safe='')}")

    def _send(self, method, target, body=None):
        with closing(HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request(method, target, body)
            reply = connection.getresponse()
            assert reply.status < 300, f"{method} {target}: {reply.status}"
            return reply.read()


def _azure_endpoint(port):
    return f"http://127.0.0.1:{port}/{AZURE_ACCOUNT}"


def _connection_string(port):
    return (
        f"DefaultEndpointsProtocol=http;AccountName={AZURE_ACCOUNT};AccountKey={AZURE_KEY};"
        f"BlobEndpoint={_azure_endpoint(port)};"
    )


@dataclass(frozen=True)
class Server:
    port: int
    client: object


@contextmanager
def minio(scratch):
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"  # For deltalake and boto3.
    kms = {"MINIO_KMS_SECRET_KEY": f"{KMS_KEY}:{b64encode(bytes(range(32))).decode()}"}
    with servers.minio(scratch / "data", kms) as port:
        yield Server(port, servers.s3_client(port))


@contextmanager
def azurite():
    port = servers.free_port()
    command = [
        str(servers.SERVERS / "bin/node"),
        str(servers.SERVERS / "azurite/node_modules/.bin/azurite-blob"),
        *("--blobHost", "127.0.0.1", "--blobPort", str(port), "--silent"),
        *("--disableTelemetry", "--skipApiVersionCheck", "--inMemoryPersistence"),
    ]
    with servers.serving(command, {"AZURITE_ACCOUNTS": f"{AZURE_ACCOUNT}:{AZURE_KEY}"}, port, "/"):
        yield Server(port, BlobServiceClient.from_connection_string(_connection_string(port)))


@contextmanager
def fake_gcs():
    """Yields its port."""
    port = servers.free_port()
    command = [
        str(servers.SERVERS / "bin/fake-gcs-server"),
        *("-scheme", "http", "-host", "127.0.0.1", "-port", str(port), "-backend", "memory"),
        *("-public-host", f"127.0.0.1:{port}", "-external-url", f"http://127.0.0.1:{port}"),
        *("-log-level", "error"),
    ]
    with servers.serving(command, {}, port, "/storage/v1/b"):
        yield port
