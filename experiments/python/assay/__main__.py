"""The `assay` command, which is a program that the package carries."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    os.environ["ASSAY_PYTHON"] = os.environ.get("ASSAY_PYTHON") or sys.executable
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("assay"), ["assay", *sys.argv[1:]])


if __name__ == "__main__":
    main()
