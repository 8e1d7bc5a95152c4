"""Becomes the bundled command."""

import os
import signal
import sys

from lakesweep._process import COMMAND


def main() -> None:
    # A pipeline file then sees the packages of this environment.
    os.environ.setdefault("LAKESWEEP_PYTHON", sys.executable)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(COMMAND, [str(COMMAND), *sys.argv[1:]])


if __name__ == "__main__":
    main()
