"""The storage contract suite, which is written in C++, against each kind of store."""

import json
import subprocess

from harness.runner import BINARY, HANG_SECONDS
from harness.stores import on


@on("local", "s3", "azure", "gcs")
def test_store_keeps_the_contract(lakesweep, bucket, tmp_path):
    report = tmp_path / "report.json"
    neighbour = bucket / "contract-2"
    neighbour.put("object")

    done = subprocess.run(
        [BINARY.with_name("unit_tests"), "--gtest_filter=StoreContract.*"],
        env=lakesweep.env
        | {"LAKESWEEP_CONTRACT_ROOT": str(bucket / "contract"), "GTEST_OUTPUT": f"json:{report}"},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
        check=False,
    )

    assert done.returncode == 0, done.stdout + done.stderr
    assert json.loads(report.read_text())["tests"] > 0
    assert neighbour.keys() == {"object"}
