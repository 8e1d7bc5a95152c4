"""Usage: [ROOT]. Holds the includes under src/ to the table of layers in the architecture page."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def read_ranks(page: Path) -> dict[str, int]:
    """A row's folders share its rank."""
    section = page.read_text().partition("\n## Layers\n")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (`[^|]*) \|", section, re.MULTILINE)
    return {folder: rank for rank, row in enumerate(rows) for folder in re.findall(r"\w+", row)}


def find_faults(root: Path) -> Iterator[str]:
    ranks = read_ranks(root / "docs/architecture.md")
    sources = root / "src"
    for folder in sorted({each.name for each in sources.iterdir()} ^ ranks.keys()):
        yield f"src/{folder} must both exist and be in the table of layers"
    for file in sorted([*sources.rglob("*.cc"), *sources.rglob("*.h")]):
        own = file.relative_to(sources).parts[0]
        for number, line in enumerate(file.read_text().splitlines(), 1):
            include = re.match(r'\s*#\s*include\s*(["<])([^/">]*)(/?)', line)
            if not include or own not in ranks:
                continue
            quote, used, slash = include.groups()
            place = f"{file.relative_to(root)}:{number}"
            if slash and used in ranks:
                if used != own and ranks[used] >= ranks[own]:
                    yield f"{place}: {own} may not use {used}, which is not above it"
            elif quote == '"':
                yield f"{place}: name the header by its path from src/"


if __name__ == "__main__":
    faults = list(find_faults(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1]))
    sys.exit("\n".join(faults) or None)
