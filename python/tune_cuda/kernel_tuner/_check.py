"""How a script's outputs are checked: against `answer`, by `verify`, or not at all."""

from __future__ import annotations

import inspect
import math
import numbers
from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import InputError
from ._arguments import TYPES, Argument, memory_order, to_host
from ._description import Description

TOO_MUCH_SHARED = "uses too much shared data"  # as the compiler puts it

_MOST_STATIC_SHARED = 48 << 10
_ALLCLOSE_RTOL = 1e-5


def _with_answer(who: str, argument: Argument, answer: Any, atol: float) -> Argument:
    """Has the argument compared as numpy.allclose would, with NaN right where it is expected."""
    right, kind = to_host(who, answer)
    own = argument.data
    if not argument.is_array:
        if not np.array_equal(right, own):
            raise InputError(f"{who}: the kernel cannot change '{argument.name}'; put None there")
        return argument
    if right.size != own.size:
        raise InputError(f"{who} has {right.size} elements, but '{argument.name}' has {own.size}")
    # Structs and PyTorch's narrow floats are held here in types that are not their own.
    are_numbers = (argument.type, kind) == (TYPES.get(own.dtype.name), TYPES.get(right.dtype.name))
    if kind is None or not (are_numbers or kind == argument.type):
        raise InputError(f"{who} has a type that cannot be compared with '{argument.name}'")
    expected = np.asarray(right.reshape(own.shape), own.dtype, order=memory_order(own))
    if own.dtype.kind in "biu" and not np.array_equal(expected.ravel(), right.ravel()):
        raise InputError(f"{who} has values that '{argument.name}' cannot hold")
    tolerance = {"abs": atol, "rel": _ALLCLOSE_RTOL}
    compared: dict[str, Any] = {"check": "elements", "tolerance": tolerance}
    if own.dtype.kind in "fc" and np.isnan(expected).any():
        compared["equal_nan"] = True
    return argument._replace(keys={**argument.keys, **compared}, expected=expected)


def _takes_atol(verify: Callable[..., Any]) -> bool:
    return "atol" in inspect.signature(verify).parameters


class Check:
    """`arguments` are the spec's, and `shown` has the places of those that `verify` needs."""

    def __init__(self, kernel: Description, answer: Any, atol: Any, verify: Any) -> None:
        count = len(kernel.arguments)
        if answer is not None and (not isinstance(answer, list | tuple) or len(answer) != count):
            raise InputError(f"answer: expected a list of {count}, with None for each input")
        if verify is not None and not callable(verify):
            raise InputError("verify: expected a function")
        if verify is None and not (isinstance(atol, numbers.Real) and 0 <= float(atol) < math.inf):
            raise InputError(f"atol: expected a number of 0 or more, not {atol!r}")
        self._kernel, self._answer, self._verify = kernel, answer, verify
        self._keywords = {"atol": atol} if verify and _takes_atol(verify) else {}
        self.arguments = kernel.read_arguments()
        wanted = [i for i in range(count) if answer is None or answer[i] is not None]
        self.shown = [i for i in wanted if verify and self.arguments[i].is_array]
        for i, right in enumerate(() if verify else answer or ()):
            if right is not None:
                self.arguments[i] = _with_answer(
                    f"answer[{i}]", self.arguments[i], right, float(atol)
                )
        self.is_made = bool(verify) or any(a.expected is not None for a in self.arguments)

    def judge(self, static_shared: int, outputs: dict[str, bytearray]) -> bytes | None:
        # tune's own target allows more, but the script's winner must build for the usual one.
        if static_shared > _MOST_STATIC_SHARED:
            return f"it {TOO_MUCH_SHARED}: {static_shared} bytes".encode()
        if not self._verify:
            return None
        results = [
            argument.like(original, outputs) if argument.key in outputs else None
            for original, argument in zip(self._kernel.arguments, self.arguments, strict=False)
        ]
        is_right = self._verify(self._answer, results, **self._keywords)
        return None if is_right else b"verify returned False"
