"""Renders measurements as Markdown and as a chart."""

from statistics import median

from bench.race import OURS, Outcome, Result


def as_markdown(outcome: Outcome) -> str:
    ours = next(result for result in outcome.results if result.name == OURS)
    lines = [
        f"{outcome.description}\n",
        "| Contender | Wall (s) | Range (s) | CPU (s) | Peak (MB) | Size | Against lakesweep |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for result in outcome.results:
        walls = [run.wall_seconds for run in result.runs]
        peak = median(run.peak_bytes for run in result.runs)
        cells = [
            f"Limit: {result.name}" if result.is_limit else result.name,
            f"{result.wall_seconds:.2f}",
            f"{min(walls):.2f} to {max(walls):.2f}",
            f"{median(run.cpu_seconds for run in result.runs):.2f}",
            "" if result.is_limit else f"{peak / 1e6:.0f}",
            f"{size:.0%}" if (size := result.runs[0].size_per_row) else "",
            f"{result.wall_seconds / ours.wall_seconds:.2f}",
        ]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def as_chart(outcomes: dict[str, Outcome]) -> str:
    """A group of bars for each workload, each group on its own scale."""
    shapes, top = [], 10
    for name, outcome in outcomes.items():
        shapes.append(f'<text x="10" y="{top + 11}" font-weight="bold">{name}</text>')
        longest = max(result.wall_seconds for result in outcome.results)
        for result in sorted(outcome.results, key=lambda each: (each.is_limit, each.wall_seconds)):
            shapes.append(_bar(result, top, round(420 * result.wall_seconds / longest)))
            top += 16
        top += 12
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{top}" font-size="12" '
        'font-family="sans-serif"><rect width="100%" height="100%" fill="#fff"/>\n'
        f"{'\n'.join(shapes)}\n</svg>\n"
    )


def _bar(result: Result, top: int, length: int) -> str:
    color = "#0b6bcb" if result.name == OURS else "#dde1e6" if result.is_limit else "#8d96a0"
    return (
        f'<text x="215" y="{top + 11}" text-anchor="end">'
        f"{'limit' if result.is_limit else result.name}</text>"
        f'<rect x="222" y="{top}" width="{max(length, 1)}" height="13" fill="{color}"/>'
        f'<text x="{228 + length}" y="{top + 11}">{result.wall_seconds:.2f} s</text>'
    )
