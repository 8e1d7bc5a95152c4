"""Runs a workload's contenders in turns."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench.measure import Usage
from bench.spark import WarmSpark

OURS = "lakesweep"
BINARY = Path(os.environ.get("LAKESWEEP_BIN", Path(__file__).parents[1] / "build/lakesweep"))


@dataclass(frozen=True)
class Options:
    scratch: Path
    scale: float
    repeat: int
    peers: list[str]
    warms_memory: bool
    spark: WarmSpark

    def scaled(self, size: int) -> int:
        return max(1, round(size * self.scale))

    def warm_memory(self, size: int) -> None:
        """Touches and frees the memory that the next run's output will need.

        A virtual machine may hand free pages back to its host. Whoever writes next then pays for
        getting them back, by an amount that depends on how long they have been idle.
        """
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            for _ in range(size >> 20 if self.warms_memory else 0):
                file.write(bytes(1 << 20))


@dataclass(frozen=True)
class Result:
    name: str
    runs: list[Usage]
    # The bare work that the job comes down to, rather than a program that does the job.
    is_limit: bool = False

    @property
    def wall_seconds(self) -> float:
        return median(run.wall_seconds for run in self.runs)


@dataclass(frozen=True)
class Outcome:
    description: str
    results: list[Result]


Workload = Callable[[Options], Outcome]
# Sets itself up in an empty folder, does the job, and checks what it left.
Contender = Callable[[Path], Usage]


def race(
    options: Options,
    contenders: Mapping[str, Contender],
    limits: Mapping[str, Contender] | None = None,
) -> list[Result]:
    def run(name: str, contender: Contender) -> Usage:
        with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
            usage = contender(Path(folder))
        print(f"{name}: {usage.wall_seconds:.2f} s", file=sys.stderr)
        return usage

    field = {
        name: each for name, each in contenders.items() if name.split()[0] in (OURS, *options.peers)
    }
    field |= limits or {}
    if "spark" in field:
        run("spark, warming up", field["spark"])
    results = [Result(name, [], is_limit=name not in contenders) for name in field]
    # They take turns, so that a slow spell of the machine does not fall on one of them.
    for _ in range(options.repeat):
        for result in results:
            result.runs.append(run(result.name, field[result.name]))
    return results


def require[T](name: str, left: T, expected: T) -> None:
    if left != expected:
        sys.exit(f"error: {name} left {left!r:.200}, not {expected!r:.200}")


def lakesweep(folder: Path, *arguments: object) -> list[str]:
    """A command whose home is in `folder`."""
    if not BINARY.exists():
        sys.exit(f"error: {BINARY} does not exist. Run `make build` or set LAKESWEEP_BIN.")
    return [str(BINARY.resolve()), "--home", str(folder / "home"), *map(str, arguments)]


def peer(script: str, *arguments: object) -> list[str]:
    return [sys.executable, str(Path(__file__).parent / "peers" / script), *map(str, arguments)]


def untimed(command: list[str], env: dict[str, str] | None = None) -> None:
    subprocess.run(command, env=env, capture_output=True, check=True)


def linked_copy(original: Path, copy: Path) -> Path:
    """No engine changes a table's files in place, so copies can share them."""
    untimed(["cp", "-al", str(original), str(copy)])
    return copy
