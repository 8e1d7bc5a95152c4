"""Usage: BUILD ENV OUTPUT. Makes a folder with the command and all that it loads.

It goes into both the archive and the wheel.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# These are compiled into the command, or are no library.
OTHER_PACKAGES = {"cli11", "indicators", "libboost-headers", "nlohmann_json", "ca-certificates"}


def copy_libraries(command: Path, env: Path, folder: Path) -> set[str]:
    """Returns their paths in `env`. They already look for each other in their own folder."""
    duckdb = env / "lib/libduckdb.so"
    loaded = subprocess.check_output(["ldd", command, duckdb], text=True)
    libraries = {duckdb, *map(Path, re.findall(rf"=> ({re.escape(str(env))}/.*) \(0x", loaded))}
    folder.mkdir()
    for library in libraries:
        shutil.copy(library, folder)
    # GCC's come with debugging symbols.
    subprocess.run(["strip", *folder.glob("libstdc++*"), *folder.glob("libgcc*")], check=True)
    return {str(library.resolve().relative_to(env)) for library in libraries}


def copy_licences(env: Path, libraries: set[str], folder: Path) -> None:
    lines = []
    for record in sorted(env.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if package["name"] not in OTHER_PACKAGES and libraries.isdisjoint(package["files"]):
            continue
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
        (own := folder / package["name"]).mkdir(parents=True)
        # Without its cached package, the texts are lost and this fails.
        info = Path(package["extracted_package_dir"], "info")
        if "licenses" in {entry.name for entry in info.iterdir()}:
            shutil.copytree(info / "licenses", own, dirs_exist_ok=True)
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                shutil.copy(env / file, own)
    (folder / "INDEX.txt").write_text("".join(lines))


def bundle(build: Path, env: Path, output: Path) -> None:
    shutil.rmtree(output, ignore_errors=True)
    for folder in ("bin", "libexec", "share"):
        (output / folder).mkdir(parents=True)
    shutil.copy(ROOT / "packaging/launcher.sh", output / "bin/lakesweep")
    (output / "bin/lakesweep").chmod(0o755)
    shutil.copy(env / "ssl/cacert.pem", output / "share")
    command = output / "libexec/lakesweep"
    subprocess.run(["strip", "-o", command, build / "lakesweep"], check=True)
    copy_licences(env, copy_libraries(command, env, output / "lib"), output / "licenses")
    rpath = ["--force-rpath", "--set-rpath", "$ORIGIN/../lib"]
    subprocess.run(["patchelf", *rpath, command], check=True)
    # Enough to read a pipeline file with the machine's own Python.
    modules = output / "libexec/modules/lakesweep"
    shutil.copytree(ROOT / "python/lakesweep", modules, ignore=shutil.ignore_patterns("__pyc*"))


if __name__ == "__main__":
    bundle(*(Path(argument).resolve() for argument in sys.argv[1:]))
