"""Renders measurements as Markdown."""

from dataclasses import dataclass
from statistics import median

from bench.measure import Usage


@dataclass(frozen=True)
class Result:
    contender: str
    is_peer: bool
    runs: list[Usage]

    @property
    def wall_seconds(self) -> float:
        return median(run.wall_seconds for run in self.runs)


def markdown_table(results: list[Result]) -> str:
    faster_peer = min((each.wall_seconds for each in results if each.is_peer), default=None)
    lines = [
        "| Contender | Wall (s) | Range (s) | CPU (s) | Peak memory (MB) | Speed vs faster peer |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for result in results:
        walls = [run.wall_seconds for run in result.runs]
        cells = [
            result.contender,
            f"{result.wall_seconds:.2f}",
            f"{min(walls):.2f} to {max(walls):.2f}",
            f"{median(run.cpu_seconds for run in result.runs):.2f}",
            f"{median(run.peak_bytes for run in result.runs) / 1e6:.0f}",
            "" if faster_peer is None else f"{faster_peer / result.wall_seconds:.2f}x",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)
