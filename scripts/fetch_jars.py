"""Fetches the jars of Spark's table formats, or of a catalog server, with PySpark's own Ivy."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pyspark

SPARK_VERSION = pyspark.__version__.rpartition(".")[0]
DELTA_VERSION = "4.4.1"
ICEBERG_VERSION = "1.11.0"
JETTY_VERSION = "12.1.12"
SQLITE = "org.xerial:sqlite-jdbc:3.50.3.0"

# `group:name:version[:classifier]`, and a `+` in front for one that needs its dependencies too.
SETS = {
    # The transitive closure would add 80 MB of libraries that Spark already has.
    "spark": [
        f"io.delta:delta-spark_{SPARK_VERSION}_2.13:{DELTA_VERSION}",
        f"io.delta:delta-storage:{DELTA_VERSION}",
        "org.apache.hadoop:hadoop-aws:3.4.2",
        "software.amazon.awssdk:s3-transfer-manager:2.44.4",
        f"io.delta:delta-kernel-api:{DELTA_VERSION}",
        f"io.delta:delta-kernel-defaults:{DELTA_VERSION}",
        f"io.delta:delta-kernel-unitycatalog:{DELTA_VERSION}",
        "io.unitycatalog:unitycatalog-client:0.6.0",
        "io.unitycatalog:unitycatalog-hadoop:0.6.0",
        "org.openapitools:jackson-databind-nullable:0.2.6",
        f"org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:{ICEBERG_VERSION}",
        f"org.apache.iceberg:iceberg-aws-bundle:{ICEBERG_VERSION}",
        "org.postgresql:postgresql:42.7.7",
        SQLITE,
    ],
    # The first with the conditional S3LogStore. Spark takes only its new classes, since the others
    # want a client of Unity Catalog that not every mirror has.
    "logstore": ["io.delta:delta-storage:4.5.0"],
    # The server asks for a later Armeria, which not every mirror has.
    "unity": [
        "+com.linecorp.armeria:armeria:1.36.0",
        "+com.linecorp.armeria:armeria-prometheus1:1.36.0",
        "+io.unitycatalog:unitycatalog-server:0.8.0",
    ],
    # The metastore itself is among PySpark's jars.
    "hive": ["com.lmax:disruptor:3.4.4"],
    "rest": [
        f"org.apache.iceberg:iceberg-open-api:{ICEBERG_VERSION}:test-fixtures",
        f"+org.apache.iceberg:iceberg-core:{ICEBERG_VERSION}:tests",
        *(
            f"+org.apache.iceberg:iceberg-{part}:{ICEBERG_VERSION}"
            for part in ("aws", "gcp", "azure")
        ),
        f"+org.eclipse.jetty.ee10:jetty-ee10-servlet:{JETTY_VERSION}",
        f"+org.eclipse.jetty.compression:jetty-compression-server:{JETTY_VERSION}",
        f"+org.eclipse.jetty.compression:jetty-compression-gzip:{JETTY_VERSION}",
        SQLITE,
    ],
}


def ivy_dependency(coordinates: str) -> str:
    group, name, version, *classifier = coordinates.removeprefix("+").split(":")
    configuration = "default" if coordinates.startswith("+") else "master"
    artifacts = "".join(f'<artifact name="{name}" m:classifier="{one}"/>' for one in classifier)
    if classifier and coordinates.startswith("+"):
        artifacts += f'<artifact name="{name}"/>'
    return (
        f'<dependency org="{group}" name="{name}" rev="{version}" force="true" '
        f'conf="default->{configuration}">{artifacts}</dependency>'
    )


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=f"{home}/bin" if home else None)
    if java is None:
        sys.exit("error: Spark needs Java 17 or newer. Put java on PATH or set JAVA_HOME.")
    return java


def download(wanted: list[str], scratch: Path) -> None:
    module = scratch / "ivy.xml"
    module.write_text(
        '<ivy-module version="2.0" xmlns:m="http://ant.apache.org/ivy/maven">'
        '<info organisation="lakesweep" module="tests"/>'
        f"<dependencies>{''.join(map(ivy_dependency, wanted))}</dependencies></ivy-module>"
    )
    command = [find_java(), "-cp", str(Path(pyspark.__file__).parent / "jars" / "*")]
    command += ["org.apache.ivy.Main", "-ivy", str(module), "-cache", str(scratch / "cache")]
    pattern = "[organisation]-[artifact]-[revision](-[classifier]).[ext]"
    command += ["-retrieve", str(scratch / "jars" / pattern)]
    if settings := os.environ.get("IVY_SETTINGS"):
        command += ["-settings", settings]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(
            f"{done.stdout}{done.stderr}error: Ivy could not fetch the jars. "
            "To use a mirror, set IVY_SETTINGS to an Ivy settings file."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the jars go, in place of what it holds")
    parser.add_argument("set", nargs="?", choices=SETS, default="spark")
    arguments = parser.parse_args()
    folder: Path = arguments.folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that an interrupted download is not taken for a whole one.
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        download(SETS[arguments.set], Path(scratch))
        shutil.rmtree(folder, ignore_errors=True)
        (Path(scratch) / "jars").replace(folder)


if __name__ == "__main__":
    main()
