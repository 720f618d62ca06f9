"""Where the `tune` binary and NVIDIA's wheels are."""

import os
import sys
from pathlib import Path

PROGRAM = Path(__file__).absolute().parent / "bin" / "tune"


def locate() -> None:
    """Tells the C code, here and in child processes, which folders hold NVIDIA's wheels.

    It loads nothing: tuner/base/toolkit_choice.c chooses among them when NVRTC is first needed.
    """
    sites = (os.path.abspath(entry) for entry in sys.path if isinstance(entry, str))
    found = dict.fromkeys(site for site in sites if os.path.isdir(os.path.join(site, "nvidia")))
    os.environ["TUNE_WHEEL_PATH"] = os.pathsep.join(found)
