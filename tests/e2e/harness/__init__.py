"""Builds tables, runs lakesweep on them and inspects what is left. Shares no code with it."""

from pathlib import Path

REPOSITORY = Path(__file__).parents[3]
