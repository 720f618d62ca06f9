"""The package's exceptions, and which of them each status of tune.h becomes."""

import inspect
import warnings

_BAD_INPUT, _NOT_FOUND, _NO_ANSWER, _NO_MEMORY = 1, 2, 4, 6


class TuneError(RuntimeError):
    """Tuning, a lookup or a launch has failed."""


class InputError(TuneError, ValueError):
    """A kernel's description, an option or an argument is wrong."""


class NotTunedError(TuneError, LookupError):
    """The database has no answer: the kernel was not tuned, or not in this version."""


class TuneWarning(UserWarning):
    """Something that the command line would print as a warning."""


def error_for(status: int, message: str) -> Exception:
    kinds: dict[int, type[Exception]] = {
        _BAD_INPUT: InputError,
        _NOT_FOUND: NotTunedError,
        _NO_ANSWER: NotTunedError,
        _NO_MEMORY: MemoryError,
    }
    return kinds.get(status, TuneError)(message)


def warn(message: str) -> None:
    """Blames the line that called into the package."""
    level, frame = 1, inspect.currentframe()
    while frame and str(frame.f_globals.get("__name__")).startswith(f"{__package__}."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TuneWarning, stacklevel=level)
