"""The check that `make lint` makes of includes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("file", "include", "fault"),
    [
        ("sql/new.cc", '"base/time.h"', None),
        ("storage/remote/new.h", '"table/table.h"', "storage may not use table"),
        ("iceberg/new.cc", '"delta/actions.h"', "iceberg may not use delta"),
        ("lifecycle/new.cc", "<delta/actions.h>", "lifecycle may not use delta"),
        ("base/new.cc", '"../sql/session.h"', "by its path from src/"),
        ("misc/new.cc", "<vector>", "src/misc must"),
    ],
)
def test_include_against_the_layers_is_named(tmp_path, file, include, fault):
    for folder in ("src", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "src" / file).parent.mkdir(exist_ok=True)
    (tmp_path / "src" / file).write_text(f"#include {include}\n")

    command = [sys.executable, ROOT / "scripts/check_layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)

    assert done.returncode == (1 if fault else 0)
    assert (fault or "") in done.stderr
