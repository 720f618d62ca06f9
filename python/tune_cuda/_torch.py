"""Living with torch.compile: a kernel as an operator, and methods that it must not trace."""

from __future__ import annotations

import keyword
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._errors import InputError
from ._signature import Signature, Slot


@dataclass
class _Operator:
    """It is never unregistered, since PyTorch would leave those who hold it with freed memory."""

    library: Any
    schema: str
    kernel: Callable[..., None]


_operators: dict[str, _Operator] = {}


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
        + "_" * keyword.iskeyword(slot.keyword)
        + "=None" * (i > last_required)
        for i, slot in enumerate(slots)
    )
    return f"({', '.join(parameters)}) -> ()"


def register(name: str, signature: Signature, kernel: Callable[..., None]) -> Any:
    import torch

    namespace, _, operator = name.partition("::")
    if not namespace.isidentifier() or not operator.isidentifier():
        raise InputError(f"an operator's name is like 'mylib::softmax', not {name!r}")
    schema = _schema(signature)
    if name not in _operators:
        library = torch.library.Library(namespace, "FRAGMENT")
        library.define(operator + schema)
        new = _operators[name] = _Operator(library, schema, kernel)
        # This key includes the host, whose tensors then get the kernel's own message.
        library.impl(operator, lambda *args: new.kernel(*args), "CompositeExplicitAutograd")
        torch.library.register_fake(name, lambda *args, **keywords: None, lib=library)
    if _operators[name].schema != schema:
        raise InputError(f"{name} is registered with other arguments; choose another name")
    _operators[name].kernel = kernel  # as when a notebook's cell runs again
    return getattr(getattr(torch.ops, namespace), operator).default
