"""The `tune` command and `python -m tune_cuda`, which both become the binary."""

import os
import signal
import sys
from typing import NoReturn

from ._toolkit import PROGRAM, locate


def main() -> NoReturn:
    locate()
    # Python ignores these signals, and the binary would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(PROGRAM, [str(PROGRAM), *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"tune: cannot run {PROGRAM}: {error.strerror}")


if __name__ == "__main__":
    main()
