"""Measures a whole process: wall time, CPU time and peak memory."""

import json
import os
import subprocess
import sys
import time
from dataclasses import asdict, dataclass


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int
    # The output's bytes for each kept row, as a share of the input's for each row.
    size_per_row: float | None = None


def measure(command: list[str], env: dict[str, str] | None = None) -> Usage:
    # A child inherits its parent's peak memory, so a small interpreter stands between the two.
    done = subprocess.run(
        [sys.executable, "-I", "-S", __file__, *command],
        env=env,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{done.stderr}error: {' '.join(command)} exited with {done.returncode}")
    return Usage(**json.loads(done.stdout))


def _launch(command: list[str]) -> int:
    output_to_stderr = [(os.POSIX_SPAWN_DUP2, 2, 1)]
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ, file_actions=output_to_stderr)
    _, status, used = os.wait4(child, 0)
    wall = time.perf_counter() - start
    peak = used.ru_maxrss << 10
    print(json.dumps(asdict(Usage(wall, used.ru_utime + used.ru_stime, peak))))
    return os.waitstatus_to_exitcode(status)


if __name__ == "__main__":
    sys.exit(_launch(sys.argv[1:]))
