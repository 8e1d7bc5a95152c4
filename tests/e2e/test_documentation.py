"""Runs the examples in the README and the docs."""

import os
import re
import subprocess

import pytest

from harness import REPOSITORY, storage
from harness.runner import BINARY
from harness.tables import ago, events


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def test_readme_commands_expire_and_erase(tmp_path, duckdb):
    commands = "".join(blocks(REPOSITORY / "README.md", "console")).replace("$ ", "")
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    started = ago(30)
    subprocess.run(
        ["bash", "-ec", commands],
        cwd=tmp_path,
        env={"PATH": path, "LAKESWEEP_HOME": str(tmp_path / "home")},
        check=True,
    )

    files = [str(file) for file in storage.data_files(tmp_path / "events")]
    stored = duckdb.connection.execute(
        "SELECT count(*), min(created_at), count_if(email = 'user42@example.com'), "
        "min(created_at) FILTER (email IS NOT NULL) "
        "FROM read_parquet(?)",
        [files],
    )
    rows, oldest, erased, oldest_email = stored.fetchone()
    assert 399_000 < rows < 400_000
    assert oldest >= started
    assert erased == 0
    assert ago(15) < oldest_email < ago(13)


def test_erasure_page_leads_to_a_checked_receipt(tmp_path, duckdb):
    commands = "".join(blocks(REPOSITORY / "docs/erasure.md", "console"))
    path = f"{BINARY.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", re.sub(r"^\$ ", "", commands, flags=re.MULTILINE)],
        cwd=tmp_path,
        env={"PATH": path, "LAKESWEEP_HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
        check=True,
    )

    assert "Signature Verified Successfully" in done.stdout
    assert re.search(r"DSR-101 +clean", done.stdout)
    files = [str(file) for file in storage.data_files(tmp_path / "events")]
    query = "SELECT count(*), count_if(email = 'user42@example.com') FROM read_parquet(?)"
    rows, erased = duckdb.connection.execute(query, [files]).fetchone()
    assert rows > 1_000_000
    assert erased == 0


PAGES = [page for page in sorted((REPOSITORY / "docs").glob("*.md")) if blocks(page, "sql")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_sql_examples_run_and_keep_unexpired_rows(lakesweep, deltalake, table, page):
    data = events([1, 2]).append_column("email", [["a", "b"]]).append_column("kind", [["x", "y"]])
    deltalake.create(table, data, partition_by=["region"])
    lakesweep.sql(f"CREATE TABLE events LOCATION '{table}'")

    for block in blocks(page, "sql"):
        lakesweep.sql(block)

    assert deltalake.ids(table) == [0, 1]
