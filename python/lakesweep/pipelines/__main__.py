"""Prints a pipeline file as SQL, for `lakesweep pipeline run`."""

import os
import sys

from lakesweep.pipelines._tables import render

# Whatever the file prints must not end up among the statements.
with os.fdopen(os.dup(1), "w", encoding="utf-8") as statements:
    os.dup2(2, 1)
    statements.write(render(sys.argv[1]))
