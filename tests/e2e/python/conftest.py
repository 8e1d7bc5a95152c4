import os

import pytest

from bench.servers import without_cloud_settings
from harness.runner import BINARY


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    """The package shares the command's home, and is importable in child processes."""
    clean = without_cloud_settings(os.environ)
    for name in os.environ.keys() - clean.keys():
        monkeypatch.delenv(name)
    for name, value in clean.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("LAKESWEEP_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PYTHONPATH", str(BINARY.parent / "modules"))
    monkeypatch.chdir(tmp_path)
