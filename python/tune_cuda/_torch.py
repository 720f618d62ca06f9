"""Living with torch.compile: a kernel as an operator, and methods that it must not trace."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from ._errors import InputError
from ._signature import Signature, Slot

# An operator lasts as long as its library. Replacing that lets a notebook's cell run again.
_libraries: dict[str, Any] = {}


class Untraced:
    """A method that C calls. In a compiled function, PyTorch would trace it with fake tensors."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method, self._is_guarded = method, False

    def __get__(self, instance: object, owner: type) -> Any:
        if not self._is_guarded and hasattr(sys.modules.get("torch._dynamo"), "disable"):
            self._method, self._is_guarded = (
                sys.modules["torch._dynamo"].disable(self._method),
                True,
            )
        return self._method.__get__(instance, owner)


def _schema_type(slot: Slot, position: int) -> str:
    if slot.kind == "buffer":
        return f"Tensor(a{position}!)" if slot.is_output else "Tensor"
    if slot.kind != "scalar" or slot.type[0] in "iu":
        return "SymInt"
    return {"bool": "bool", "c64": "complex"}.get(slot.type, "float")


def _schema(signature: Signature) -> str:
    slots = signature.slots
    last_required = max((i for i, slot in enumerate(slots) if slot.is_required), default=-1)
    parameters = (
        f"{_schema_type(slot, i)}{'?' * (not slot.is_required)} {slot.keyword}"
        + "=None" * (i > last_required)
        for i, slot in enumerate(slots)
    )
    return f"({', '.join(parameters)}) -> ()"


def register(name: str, signature: Signature, kernel: Callable[..., None]) -> Any:
    import torch

    namespace, _, operator = name.partition("::")
    if not namespace.isidentifier() or not operator.isidentifier():
        raise InputError(f"an operator's name is like 'mylib::softmax', not {name!r}")
    _libraries.pop(name, None)
    library = _libraries[name] = torch.library.Library(namespace, "FRAGMENT")
    library.define(operator + _schema(signature))
    # A tensor on the host then gets the kernel's own message, which names it.
    library.impl(operator, kernel, "CompositeExplicitAutograd")
    torch.library.register_fake(name, lambda *args, **keywords: None, lib=library)
    return getattr(getattr(torch.ops, namespace), operator).default
