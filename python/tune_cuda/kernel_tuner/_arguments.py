"""A script's arrays and scalars, as the spec's arguments and as memory on the host."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ._space import Lua, literal

TYPES = {
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bool": "bool", "complex64": "c64", "complex128": "c128",
    "bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2",
}  # fmt: skip
_LARGE_BYTES = 1 << 20


class Argument(NamedTuple):
    name: str
    type: str
    keys: Mapping[str, Any]  # of its table in the spec
    data: Any  # a NumPy array whose memory is the kernel's
    expected: Any = None  # likewise, or None
    variable: str | None = None  # which a struct of this one member fills

    @property
    def key(self) -> str:
        """What the engine calls it."""
        return f"{self.name}.object" if self.variable else self.name

    @property
    def lua(self) -> Lua:
        own: dict[Any, Any] = {
            1: "object" if self.variable else self.name,
            2: self.type,
            **self.keys,
        }
        outer = {1: self.name, 2: "struct", "symbol": self.variable, "members": [own]}
        return Lua(literal(outer if self.variable else own))

    @property
    def is_array(self) -> bool:
        """Whether the kernel may write to it."""
        return "role" in self.keys

    @property
    def is_given(self) -> bool:
        return "fill" not in self.keys

    def like(self, original: Any, outputs: Mapping[str, bytearray]) -> Any:
        """Its output, as an array of the same library, type and shape as `original`."""
        flat = np.frombuffer(outputs[self.key], self.data.dtype)
        array = flat.reshape(self.data.shape, order=memory_order(self.data))
        if _library(original) == "torch":
            return sys.modules["torch"].from_numpy(array).view(original.dtype).to(original.device)
        return sys.modules["cupy"].asarray(array) if _library(original) == "cupy" else array


class Parameter(NamedTuple):
    name: str
    is_texture: bool


def read_parameters(source: str, kernel_name: str, count: int) -> list[Parameter]:
    """From the kernel's declaration, if that is plain enough. The names only serve messages."""
    code = re.sub(r"//[^\n]*|/\*.*?\*/", " ", source, flags=re.DOTALL)
    name = re.escape(kernel_name.partition("<")[0].rpartition("::")[2].strip())
    found = re.search(rf"__global__[^;{{]*?\b{name}\s*\(([^()]*)\)", code)
    texts = re.sub(r"<[^<>]*>|\[[^]]*\]", " ", found[1]).split(",") if found else []
    names = [(re.findall(r"[A-Za-z_]\w{0,40}", text, re.ASCII) or [""])[-1] for text in texts]
    if len(texts) != count or len(set(names) - {""}) != count:
        return [Parameter(f"argument{index}", False) for index in range(count)]
    return [Parameter(n, "cudaTextureObject_t" in t) for n, t in zip(names, texts, strict=True)]


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def to_host(who: str, value: Any) -> tuple[Any, str | None]:
    """The value as a NumPy array, and its type in a spec if there is one."""
    if _library(value) == "torch":
        name, tensor = str(value.dtype).removeprefix("torch."), value.detach().cpu()
        if name.startswith(("bfloat", "float8")):  # which NumPy lacks
            tensor = tensor.view(getattr(sys.modules["torch"], f"int{8 * tensor.element_size()}"))
        return tensor.numpy(), TYPES.get(name)
    if _library(value) == "cupy" and hasattr(value, "get"):
        value = value.get(order="A")
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.hasobject:
        raise TypeError(
            f"{who} must be a NumPy scalar, such as numpy.int32(1), or a NumPy, CuPy or PyTorch "
            f"array; not {type(value).__name__}"
        )
    return np.asarray(value), TYPES.get(value.dtype.name)


def memory_order(array: Any) -> Any:
    """A Fortran array reaches the kernel as it lies in memory."""
    return "F" if np.isfortran(array) else "C"


def read_buffer(who: str, name: str, value: Any, **keys: Any) -> Argument:
    """Elements that a spec has no type for, such as structs, are passed as bytes."""
    host, kind = to_host(who, value)
    data = host if np.isfortran(host) else np.asarray(host, order="C")
    return Argument(name, kind or "u8", {"len": host.size if kind else host.nbytes, **keys}, data)


def without_zeros(arguments: list[Argument]) -> list[Argument]:
    """Large arrays of zeros are filled on the GPU, which saves copying them. But some array must
    be given, since that is how the engine knows that the problem has no other sizes."""

    def is_blank(a: Argument) -> bool:
        is_large = a.is_array and a.data.nbytes >= _LARGE_BYTES
        return is_large and not a.data.ravel("K").view(np.uint8).any()

    filled = [a._replace(keys={**a.keys, "fill": 0}) if is_blank(a) else a for a in arguments]
    return filled if any(a.is_array and a.is_given for a in filled) else arguments


def read_argument(who: str, name: str, value: Any) -> Argument:
    """Nothing says which arrays a kernel reads or writes, so each is restored before a launch."""
    if not isinstance(value, np.generic):
        return read_buffer(who, name, value, role="inout", check="none")
    host, kind = to_host(who, value)
    if kind is None or kind == "c128":
        raise TypeError(f"{who}: a scalar of type {host.dtype} is not supported; pass an array")
    return Argument(name, kind, {"value": 0}, host)
