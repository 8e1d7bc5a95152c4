"""Starts object stores on loopback, for the benchmark and for the end-to-end tests."""

import io
import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config

SERVERS = Path(os.environ.get("LAKESWEEP_SERVERS", Path(sys.prefix) / "servers"))
START_SECONDS = 180
NO_CATALOGS = Path(__file__).parent / "no_catalogs"

ACCESS_KEY = "lakesweep-tests"
SECRET_KEY = "loopback-only-5c1e77b0a94d"
REGION = "us-east-1"


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def without_cloud_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Keeps the developer's own credentials and endpoints out of a child's environment."""
    clouds = ("AWS_", "AZURE_", "CLOUDSDK_", "GCE_", "GOOGLE_", "STORAGE_EMULATOR_")
    private = (*clouds, "DATABRICKS_", "LAKESWEEP_CATALOG_", "PYICEBERG_")
    kept = {key: env[key] for key in env if not key.upper().startswith(private)}
    # The first .pyiceberg.yaml that is found hides those in the home and working folders.
    return kept | {"AWS_EC2_METADATA_DISABLED": "true", "PYICEBERG_HOME": str(NO_CATALOGS)}


@contextmanager
def serving(
    command: list[str], env: dict[str, str], port: int, health: str | None, cwd: Path | None = None
) -> Iterator[None]:
    """Runs a server for a block, which starts once `health` answers, or else the port is open."""
    if not Path(command[0]).exists():
        raise RuntimeError(f"{command[0]} does not exist. Run `make servers`.")
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=env, cwd=cwd, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _answers(port, health):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{command[0]} did not start:\n{log.read()}")
                time.sleep(0.05)
            yield
        finally:
            process.kill()


def _answers(port: int, path: str | None) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=START_SECONDS)
    with suppress(OSError):
        if path is None:
            connection.connect()
            connection.close()
            return True
        connection.request("GET", path)
        with connection.getresponse() as response:
            connection.close()
            return response.status < 500
    return False


@contextmanager
def minio(
    data: Path,
    settings: Mapping[str, str] | None = None,
    health: str | None = "/minio/health/cluster",
) -> Iterator[int]:
    """Yields the port of a MinIO that keeps its objects in `data`."""
    port = free_port()
    address = f"127.0.0.1:{port}"
    env = {
        "HOME": str(data.parent),
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_SCANNER_SPEED": "slowest",
        **(settings or {}),
    }
    command = [str(SERVERS / "bin/minio"), "server", "--quiet", "--address", address, str(data)]
    with serving(command, env, port, health):
        yield port


@contextmanager
def seaweedfs(data: Path) -> Iterator[tuple[int, int]]:
    """Yields the ports of SeaweedFS's S3 gateway and of its Iceberg REST catalog."""
    identity = {
        "name": "admin",
        "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
        "actions": ["Admin", "Read", "Write", "List", "Tagging"],
    }
    (data / "s3.json").write_text(json.dumps({"identities": [identity]}))
    parts = ("master", "volume", "filer", "s3")
    flags = [*(f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")), "s3.port.iceberg"]
    ports: dict[str, int] = {}
    while len(set(ports.values())) < len(flags):
        ports = {flag: free_port() for flag in flags}
    command = [
        *(str(SERVERS / "bin/weed"), "server", "-s3", f"-dir={data}", f"-s3.config={data}/s3.json"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.volumeSizeLimitMB=16", "-volume.max=64", "-volume.minFreeSpace=0"),
        *("-master.raftHashicorp", "-master.electionTimeout=500ms"),
        *(f"-{flag}={port}" for flag, port in ports.items()),
    ]
    env = {"HOME": str(data), "TMPDIR": str(data)}
    with serving(command, env, ports["s3.port.iceberg"], "/v1/config"):
        yield ports["s3.port"], ports["s3.port.iceberg"]


def s3_options(port: int) -> dict[str, str]:
    """What both lakesweep and deltalake need, as variables or as options."""
    return {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_REGION": REGION,
        "AWS_ALLOW_HTTP": "true",
    }


def s3_client(port: int, service: str = "s3") -> Any:
    return boto3.client(
        service,
        endpoint_url=f"http://127.0.0.1:{port}",
        aws_access_key_id=ACCESS_KEY,
        aws_secret_access_key=SECRET_KEY,
        region_name=REGION,
        config=Config(proxies={}, request_checksum_calculation="when_required", read_timeout=900),
    )


def s3_keys(client: Any, bucket: str, prefix: str) -> set[str]:
    pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
    return {entry["Key"] for page in pages for entry in page.get("Contents", [])}


def put_many(client: Any, bucket: str, objects: Mapping[str, bytes], modified: datetime) -> None:
    """Has MinIO unpack an archive, which is quick and is the one way to make an old object."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for key, content in objects.items():
            entry = tarfile.TarInfo(key)
            entry.size, entry.mtime = len(content), int(modified.timestamp())
            tar.addfile(entry, io.BytesIO(content))
    unpack = {"snowball-auto-extract": "true"}
    client.put_object(Bucket=bucket, Key="objects.tar", Body=archive.getvalue(), Metadata=unpack)
