"""The helpers of `kernel_tuner.util` that scripts use on results."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from typing import Any

ERROR_KEY = "__error__"


class ErrorConfig(str):
    """What a failed configuration has under "__error__". Its text is the name of its class."""

    def __new__(cls, *_: object) -> ErrorConfig:
        return super().__new__(cls, cls.__name__)

    def __repr__(self) -> str:
        return type(self).__name__


class InvalidConfig(ErrorConfig):
    """It breaks a restriction."""


class CompilationFailedConfig(ErrorConfig):
    """It did not compile."""


class RuntimeFailedConfig(ErrorConfig):
    """It could not be launched, crashed, hung, or gave a wrong output."""


def failure(kind: str) -> Any:
    """Of Kernel Tuner's class if the script has loaded that too, as its helpers know no other."""
    return getattr(sys.modules.get("kernel_tuner.util"), kind, globals()[kind])()


def get_best_config(
    results: Iterable[dict[str, Any]], objective: str, objective_higher_is_better: bool = False
) -> dict[str, Any]:
    """The best of the results that did not fail."""
    choose = max if objective_higher_is_better else min
    return choose((row for row in results if ERROR_KEY not in row), key=lambda row: row[objective])


def get_config_string(
    params: Mapping[str, Any],
    keys: Iterable[str] | None = None,
    units: Mapping[str, str] | None = None,
) -> str:
    """A line such as "block_size_x=128, time=0.042ms"."""

    def item(key: str) -> str:
        value = params[key]
        text = f"{value:.3f}" if isinstance(value, float) else str(value)
        return f"{key}={text}{(units or {}).get(key, '')}"

    return ", ".join(item(key) for key in keys or params if key in params)
