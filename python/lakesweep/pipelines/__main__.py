"""Prints a pipeline file's statements, or its error, as JSON for `lakesweep pipeline run`."""

import json
import os
import sys

from lakesweep.errors import LakesweepError
from lakesweep.pipelines._files import render

# Whatever the file prints must not end up among the statements.
with os.fdopen(os.dup(1), "w", encoding="utf-8") as output:
    os.dup2(2, 1)
    try:
        json.dump({"parts": render(sys.argv[1])}, output)
    except LakesweepError as error:
        json.dump({"error_class": error.error_class, "error": error.message}, output)
