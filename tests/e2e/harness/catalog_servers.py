"""Starts the real catalog servers. Each yields its port."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pyspark

from bench.servers import SECRET_KEY, SERVERS, free_port, serving

CATALOG_JARS = Path(sys.prefix) / "catalogs"
CLASSES = CATALOG_JARS / "classes"
SPARK_JARS = Path(pyspark.__file__).parent / "jars"
POSTGRES_USER = "sweeper"


def _java(class_path, *arguments):
    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g"]
    return [shutil.which("java"), *quick_start, "-cp", ":".join(map(str, class_path)), *arguments]


def _environment(folder):
    return {"HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}


@contextmanager
def unity(folder):
    """Its tables may lie anywhere in the parent of `folder`."""
    settings = folder / "etc/conf"
    settings.mkdir(parents=True)
    (settings / "server.properties").write_text(
        "server.env=dev\nserver.authorization=disable\n"
        f"server.external-local-roots=file://{folder.parent}\n"
    )
    (settings / "hibernate.properties").write_text(
        "hibernate.connection.driver_class=org.h2.Driver\n"
        "hibernate.connection.url=jdbc:h2:mem:uc;DB_CLOSE_DELAY=-1\n"
    )
    port = free_port()
    server = ["io.unitycatalog.server.UnityCatalogServer", "--port", str(port)]
    command = _java([CATALOG_JARS / "unity/*"], *server)
    with serving(command, _environment(folder), port, "/api/2.1/unity-catalog/catalogs", folder):
        yield port


@contextmanager
def hive(folder):
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:hms;create=true",
        "datanucleus.schema.autoCreateAll": "true",
        "datanucleus.connectionPoolingType": "DBCP",
        "hive.metastore.schema.verification": "false",
        "hive.metastore.warehouse.dir": f"file://{folder}/warehouse",
    }
    entries = "".join(
        f"<property><name>{name}</name><value>{value}</value></property>"
        for name, value in settings.items()
    )
    (folder / "hive-site.xml").write_text(f"<configuration>{entries}</configuration>")
    port = free_port()
    class_path = [folder, CLASSES, CATALOG_JARS / "hive/*", SPARK_JARS / "*"]
    command = _java(class_path, "HiveLauncher", "-p", str(port))
    with serving(command, _environment(folder), port, None, folder):
        yield port


@contextmanager
def rest(folder):
    """Iceberg's own RESTCatalogServer."""
    port = free_port()
    env = _environment(folder) | {
        "CATALOG_REST_PORT": str(port),
        "CATALOG_WAREHOUSE": f"file://{folder}/warehouse",
        "CATALOG_URI": f"jdbc:sqlite:{folder}/c.db?journal_mode=WAL&busy_timeout=10000",
    }
    class_path = [CATALOG_JARS / "rest/*", *SPARK_JARS.glob("hadoop-client-*")]
    command = _java(class_path, "org.apache.iceberg.rest.RESTCatalogServer")
    with serving(command, env, port, "/v1/config", folder):
        yield port


@contextmanager
def moto(folder):
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with serving(command, _environment(folder), port, "/moto-api/"):
        yield port


@contextmanager
def postgres(folder):
    # It refuses to run as root. In a user namespace root has another id, and keeps its files.
    launcher = [shutil.which("unshare"), "--map-user=65534"] if os.geteuid() == 0 else []
    (folder / "password").write_text(SECRET_KEY)
    subprocess.run(
        [
            *(*launcher, SERVERS / "bin/initdb", "--no-sync", "--auth=password", "-E", "UTF8"),
            *("-U", POSTGRES_USER, f"--pwfile={folder}/password", folder / "data"),
        ],
        capture_output=True,
        check=True,
    )
    port = free_port()
    server = [str(SERVERS / "bin/postgres"), "-D", str(folder / "data"), "-F", "-k", ""]
    command = [*launcher, *server, "-h", "127.0.0.1", "-p", str(port)]
    with serving(command, _environment(folder), port, None):
        ready = [SERVERS / "bin/pg_isready", "-q", "-h", "127.0.0.1", "-p", str(port)]
        while subprocess.run(ready, check=False).returncode == 1:
            pass
        yield port
