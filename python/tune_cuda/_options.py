"""A run's options, from keywords to what the engine takes."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

from ._errors import InputError
from ._signature import did_you_mean

Sizes = str | int | tuple[int, ...] | Iterable[int | Sequence[int] | str]

_NO_COVER = -1.0


class Options(TypedDict, total=False):
    """They mean what the command line's flags do. A time is in seconds, or a string like "30s"."""

    strategy: str | os.PathLike[str]
    budget: int | str | tuple[int, str]  # configurations for each size, a time for all, or both
    objective: str  # "energy", "tflop_s", a metric's name or "max:NAME"
    within: float | str  # 0.05 or "5%"
    seed: int
    set: Mapping[str, Any]  # a value or a list for each tunable that is narrowed
    cover: float | str
    fresh: bool
    jobs: int
    timeout: float | str
    compile_timeout: float | str
    gpus: int | Sequence[int] | str
    sanitize: bool
    replay: bool | str | os.PathLike[str]
    device: str
    progress: bool  # by default, in a terminal or a notebook


def check_names(options: Mapping[str, Any], others: Sequence[str] = ()) -> None:
    """`others` may be what an unknown name was meant to be."""
    for name in options:
        if name not in Options.__annotations__:
            advice = did_you_mean(name, [*Options.__annotations__, *others])
            raise TypeError(f"tuning has no argument or option '{name}'{advice}")


def size_text(size: int | Sequence[int] | str) -> str:
    if isinstance(size, str):
        return size
    extents = size if isinstance(size, Iterable) else [size]
    return "x".join(str(operator.index(extent)) for extent in extents)


def sizes_text(sizes: Sizes) -> str:
    """A tuple of numbers is one size, and any other collection has several."""
    is_one = isinstance(sizes, tuple) and not any(isinstance(item, Iterable) for item in sizes)
    if is_one or isinstance(sizes, str) or not isinstance(sizes, Iterable):
        return size_text(cast("int | Sequence[int] | str", sizes))
    return ",".join(map(size_text, sizes))


def _seconds(name: str, value: Any) -> float:
    try:
        seconds = float(value.removesuffix("s") if isinstance(value, str) else value)
    except (TypeError, ValueError):
        seconds = -1
    if seconds >= 0:
        return seconds
    raise InputError(f"{name}: expected seconds, such as 30 or '30s', not {value!r}")


def fraction_within(value: Any) -> float:
    """0 for None."""
    if value is None:
        return 0.0
    is_percent = isinstance(value, str) and value.endswith("%")
    try:
        fraction = float(value[:-1]) / 100 if is_percent else float(value)
    except (TypeError, ValueError):
        fraction = 0
    if fraction > 0 and (is_percent or fraction < 1):
        return fraction
    raise InputError(f"within: expected '5%' or a fraction such as 0.05, not {value!r}")


def _whole(name: str, value: Any, bits: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= operator.index(value) < 1 << bits:
        raise InputError(f"{name}: expected a whole number of 0 or more, not {value!r}")
    return operator.index(value)


def _listed(values: Any) -> str:
    items = [values] if isinstance(values, str) or not isinstance(values, Iterable) else values
    return ",".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items)


def _path(value: Any) -> str | None:
    return None if value is None else os.fspath(value)


def engine_options(given: Mapping[str, Any]) -> tuple[Any, ...]:
    """The arguments of _native.run_create from `strategy` on. None stands for the default."""
    options = {name: value for name, value in given.items() if value is not None}
    budget, replay = options.get("budget", 0), options.get("replay", False)
    is_time = isinstance(budget, str) and budget.endswith("s")
    is_both = isinstance(budget, tuple) and len(budget) == 2
    count, seconds = budget if is_both else (0, budget) if is_time else (budget, 0)
    return (
        _path(options.get("strategy")),
        _whole("budget", count, 64),
        _seconds("budget", seconds),
        _whole("seed", options.get("seed", 1), 64),
        tuple(f"{name}={_listed(values)}" for name, values in options.get("set", {}).items()),
        _whole("jobs", options.get("jobs", 0), 31),
        _seconds("timeout", options.get("timeout", 0)),
        _seconds("compile_timeout", options.get("compile_timeout", 0)),
        (_seconds("cover", options["cover"]) or _NO_COVER) if "cover" in options else 0.0,
        _listed(options["gpus"]) if "gpus" in options else None,
        None if replay is False else "" if replay is True else _path(replay),
        options.get("device"),
        bool(options.get("fresh")),
        bool(options.get("sanitize")),
        options.get("objective"),
        fraction_within(options.get("within")),
    )
