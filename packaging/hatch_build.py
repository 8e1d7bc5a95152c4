"""Builds the command with `make`, which fetches its own toolchain, and puts it in the wheel."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Bundling(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        subprocess.run(
            ["make", "bundle"], cwd=root, env=os.environ | {"PYTHON": sys.executable}, check=True
        )
        # The compiler's system headers set the oldest glibc that will do.
        [record] = root.glob(".env/conda-meta/sysroot_linux-64-*.json")
        glibc = record.name.split("-")[2].replace(".", "_")
        build_data.update(tag=f"py3-none-manylinux_{glibc}_x86_64", pure_python=False)
        build_data["force_include"]["build/bundle"] = "lakesweep/native"
