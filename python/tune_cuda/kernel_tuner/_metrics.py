"""A script's metrics, and its objective as one that the engine can search by."""

from __future__ import annotations

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from .._errors import InputError, warn
from ._space import Lua, Params, Space, as_function

_LOWER_IS_BETTER = ("time", "energy", "cost", "loss")
_HIGHER_IS_BETTER = (
    "fitness", "GFLOP/s", "TFLOP/s", "GB/s", "TB/s", "GFLOPS/W", "TFLOPS/W", "GFLOP/J", "TFLOP/J",
)  # fmt: skip


def _lua_number(value: Any) -> str:
    if isinstance(value, _Formula):
        return value.text
    if not isinstance(value, numbers.Real) or not math.isfinite(value):
        raise TypeError(f"it uses {value!r}")
    return f"({float(value)!r})"


def _operator(layout: str) -> Callable[[_Formula, Any], _Formula]:
    return lambda own, other: _Formula(layout.format(own.text, _lua_number(other)))


class _Formula:
    """Stands for the time, and writes down as Lua the arithmetic that is done with it."""

    __array_ufunc__ = None  # so that NumPy's scalars leave the arithmetic to this class

    def __init__(self, text: str) -> None:
        self.text = text

    __add__ = __radd__ = _operator("({0} + {1})")
    __mul__ = __rmul__ = _operator("({0} * {1})")
    __sub__, __rsub__ = _operator("({0} - {1})"), _operator("({1} - {0})")
    __truediv__, __rtruediv__ = _operator("({0} / {1})"), _operator("({1} / {0})")
    __pow__, __rpow__ = _operator("({0} ^ {1})"), _operator("({1} ^ {0})")

    def __neg__(self) -> _Formula:
        return _Formula(f"(-{self.text})")

    def __round__(self, digits: int = 0) -> _Formula:
        return self  # which keeps the order

    def __bool__(self) -> bool:
        raise TypeError("it tests the time")

    def __eq__(self, other: object) -> bool:
        return bool(self)


class _Lazy(dict[str, Any]):
    """Works out only those metrics that are read."""

    def __init__(self, metrics: Metrics, config: Params) -> None:
        super().__init__(time=_Formula("ms"))
        self.metrics, self.config = metrics, config

    def __missing__(self, name: str) -> Any:
        function = self.metrics.functions.get(name)
        return function(self) if function else self.config[name]

    def get(self, name: str, otherwise: Any = None) -> Any:
        is_known = name in self or name in self.metrics.functions or name in self.config
        return self[name] if is_known else otherwise


def _only(who: str, value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 1:
        raise InputError(f"{who}: only one objective is supported")
    return value[0] if isinstance(value, list | tuple) else value


class Metrics:
    def __init__(self, space: Space, metrics: Any, objective: Any, is_maximized: Any) -> None:
        if not isinstance(metrics, Mapping | None):
            raise InputError("metrics: expected a dict")
        known = {*space.values, *(metrics or ()), "time", "times"}
        self.functions = {
            name: as_function(f"metrics: {name}", given, known)
            for name, given in (metrics or {}).items()
        }
        self.objective = _only("objective", objective) or "time"
        if self.objective not in known - {"times"}:
            raise InputError(f"objective: {self.objective!r} is neither 'time' nor in metrics")
        given = _only("objective_higher_is_better", is_maximized)
        if given is None and self.objective not in _LOWER_IS_BETTER + _HIGHER_IS_BETTER:
            raise InputError(f"objective_higher_is_better: it is needed for {self.objective!r}")
        self.is_maximized = self.objective in _HIGHER_IS_BETTER if given is None else bool(given)
        self.guides_search = True  # until spec_fields finds otherwise

    def add_to(self, row: dict[str, Any]) -> None:
        for name, function in self.functions.items():
            row[name] = function(row)

    def spec_fields(self, space: Space) -> dict[str, Any]:
        if self.objective == "time" and not self.is_maximized and "time" not in self.functions:
            return {}

        def formula(p: Params) -> Lua:
            try:
                value = _lua_number(_Lazy(self, p)[self.objective])
            except ZeroDivisionError:  # the restrictions may rule this configuration out
                value = "0"
            return Lua(f"function(ms) return {value} end")

        try:
            found = space.tabulate("objective", formula, defers_errors=False)
        except Exception as error:
            warn(
                f"objective: {self.objective!r} is not plain arithmetic on the time and the "
                f"tunables ({error!r}). It picks the best result, but the search goes by time"
            )
            self.guides_search = False
            return {}
        metric = Lua(f"{found.text}(time_us / 1000)", found.inputs).field("time_us")
        return {
            "metrics": {"score": Lua(metric)},
            "objective": {"maximize": "score"} if self.is_maximized else "score",
        }
