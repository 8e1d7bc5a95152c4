"""The wheel in a plain virtual environment. LAKESWEEP_WHEEL_PYTHON chooses the interpreter."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import boto3
import pyspark
import pytest

from bench import servers
from harness import REPOSITORY, tls
from harness.runner import BINARY, Exit
from harness.tables import NO_RETENTION, events
from untidy.formats import stored_ids

PYTHON = os.environ.get("LAKESWEEP_WHEEL_PYTHON", sys.executable)


@pytest.fixture
def secure_minio(tmp_path):
    """Its storage options, and its certificate."""
    certificate = tls.make_certificate(tmp_path / ".minio/certs")
    with servers.minio(tmp_path / "data", health=None) as port:
        options = servers.s3_options(port) | {"AWS_ENDPOINT_URL": f"https://127.0.0.1:{port}"}
        yield options, str(certificate)


@pytest.mark.spark
def test_wheel_runs_beside_the_packages_of_pypi(tmp_path, secure_minio, monkeypatch):
    [wheel], (options, certificate) = REPOSITORY.glob("dist/*.whl"), secure_minio
    programs, job = tmp_path / "venv/bin", Path(__file__).with_name("wheel_job.py")
    monkeypatch.delenv("PYTHONPATH")
    subprocess.run([PYTHON, "-m", "venv", programs.parent], check=True)
    packages = [wheel, "deltalake", f"pyspark=={pyspark.__version__}"]
    subprocess.run([programs / "pip", "install", "--quiet", "--no-compile", *packages], check=True)
    keys = {"aws_access_key_id": servers.ACCESS_KEY, "aws_secret_access_key": servers.SECRET_KEY}
    client = boto3.client(
        "s3", endpoint_url=options["AWS_ENDPOINT_URL"], verify=certificate, **keys
    )
    client.create_bucket(Bucket="wheel")
    env = os.environ | {"PYSPARK_PYTHON": str(programs / "python"), "SPARK_LOCAL_IP": "127.0.0.1"}

    subprocess.run([programs / "python", "-I", job, "lakesweep"], env=env, check=True)
    command = [programs / "python", "-I", job, "pyarrow", json.dumps(options)]
    subprocess.run(command, env=env | {"SSL_CERT_FILE": certificate}, check=True)

    for name in ("lakesweep", "pyarrow", "spread"):
        assert stored_ids(tmp_path / name) == {2, 3}
    assert len(servers.s3_keys(client, "wheel", "events/shard=")) == 2
    env.pop("SSL_CERT_FILE", None)
    command = [programs / "lakesweep", "run", "s3://wheel/events"]
    untrusted = subprocess.run(command, env=env | options, capture_output=True, text=True)
    assert "certificate" in untrusted.stderr
    [licences] = programs.parent.glob("lib/*/site-packages/lakesweep/native/licenses")
    assert all(any((licences / name).iterdir()) for name in ("libarrow", "libduckdb", "openssl"))


def test_cron_recipe_verifies_even_when_a_pass_fails(lakesweep, deltalake, table, tmp_path):
    page = (REPOSITORY / "docs/deployment.md").read_text()
    line = re.search(r"^```cron\n(?:\S+ ){5}(.*)", page, re.MULTILINE)[1]
    deltalake.create(table, events([100, 1]), NO_RETENTION)
    lakesweep.set_policy(table)
    lakesweep.set_property(table, "lakesweep.maxDeleteFraction", 0.1)

    script = line.replace("/opt/lakesweep/bin/lakesweep", str(BINARY))
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True)

    assert "maxDeleteFraction" in done.stderr
    assert done.returncode == Exit.OVERDUE
    assert "overdue" in done.stdout
