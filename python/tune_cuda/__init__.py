"""Tune CUDA kernels on your own tensors, and call the fastest configuration that is correct."""

from . import _native, _toolkit
from ._errors import InputError, NotTunedError, TuneError, TuneWarning
from ._kernel import Kernel, load
from ._options import Options
from ._results import Results
from ._view import Answer, Step

__all__ = [
    "Answer",
    "InputError",
    "Kernel",
    "NotTunedError",
    "Options",
    "Results",
    "Step",
    "TuneError",
    "TuneWarning",
    "load",
]
__version__ = _native.VERSION

_toolkit.locate()
