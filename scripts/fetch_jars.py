"""Fetches the jars that Spark needs for Delta and Iceberg, with the Ivy that PySpark ships."""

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

# Listed one by one: the transitive closure adds 80 MB of libraries that Spark already has.
COORDINATES = [
    ("io.delta", f"delta-spark_{SPARK_VERSION}_2.13", DELTA_VERSION),
    ("io.delta", "delta-storage", DELTA_VERSION),
    ("io.delta", "delta-kernel-api", DELTA_VERSION),
    ("io.delta", "delta-kernel-defaults", DELTA_VERSION),
    ("org.apache.iceberg", "iceberg-spark-runtime-4.1_2.13", ICEBERG_VERSION),
    ("org.apache.iceberg", "iceberg-aws-bundle", ICEBERG_VERSION),
    ("org.xerial", "sqlite-jdbc", "3.50.3.0"),
]


def ivy_module() -> str:
    dependencies = "".join(
        f'<dependency org="{group}" name="{name}" rev="{version}" conf="default->master"/>'
        for group, name, version in COORDINATES
    )
    return (
        '<ivy-module version="2.0"><info organisation="lakesweep" module="tests"/>'
        f"<dependencies>{dependencies}</dependencies></ivy-module>"
    )


def find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    java = shutil.which("java", path=f"{home}/bin" if home else None)
    if java is None:
        sys.exit("error: Spark needs Java 17 or newer. Put java on PATH or set JAVA_HOME.")
    return java


def download(scratch: Path) -> None:
    module = scratch / "ivy.xml"
    module.write_text(ivy_module())
    command = [find_java(), "-cp", str(Path(pyspark.__file__).parent / "jars" / "*")]
    command += ["org.apache.ivy.Main", "-ivy", str(module), "-cache", str(scratch / "cache")]
    command += ["-retrieve", str(scratch / "[artifact]-[revision].[ext]")]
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
    parser.add_argument("folder", type=Path, help="where the jars go")
    folder: Path = parser.parse_args().folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    wanted = {f"{name}-{version}.jar" for _, name, version in COORDINATES}
    if not all((folder / jar).exists() for jar in wanted):
        # Renamed into place, so that an interrupted download is not taken for a jar.
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            download(Path(scratch))
            for jar in wanted:
                (Path(scratch) / jar).replace(folder / jar)

    # Spark loads the whole folder, so another version of a jar must not stay in it.
    for _, name, _ in COORDINATES:
        for found in folder.glob(f"{name}-[0-9]*.jar"):
            if found.name not in wanted:
                found.unlink()


if __name__ == "__main__":
    main()
