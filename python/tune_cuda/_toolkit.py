"""Where the `tune` binary and NVIDIA's wheels are."""

from pathlib import Path

PROGRAM = Path(__file__).absolute().parent / "bin" / "tune"


def locate() -> None:
    """Tells the C code, here and in child processes, where NVIDIA's wheels are."""
