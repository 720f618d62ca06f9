"""The little that DLPack leaves to each array library. None of them is imported here."""

from __future__ import annotations

import copy
import functools
import sys
from typing import Any

from ._errors import warn

NO_SYNC = -1  # DLPack's stream for a consumer that works on the producer's own
LEGACY_STREAM = 1  # DLPack's name for stream 0


class Framework:
    """Any producer of DLPack tensors."""

    def __init__(self, name: str) -> None:
        self.name = name

    def stream(self, array: Any) -> int | None:
        """The stream on which work on this array is queued now, if the library has such a thing."""
        return None

    def export(self, array: Any, stream: int | None) -> object:
        """A capsule whose contents are ready for work on `stream`."""
        try:
            return array.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # as DLPack prescribes, for a producer from before its version 1
            return array.__dlpack__(stream=stream)

    def hidden_type(self, array: Any) -> str | None:
        """The element type, where the capsule has another in its place."""
        return None

    def note_write(self, array: Any, who: str) -> None:
        """Called before a kernel writes to the array."""

    def copy(self, array: Any) -> Any:
        return copy.deepcopy(array)

    def convert(self, value: Any, like: Any) -> Any:
        """The elements of `value` in C order, with the type of `like`."""
        library = sys.modules[self.name]
        return library.ascontiguousarray(library.asarray(value, dtype=like.dtype))

    def wait_for(self, result: Any) -> None:
        """Returns once `result` is computed, in a library that has no stream to wait for."""


class Torch(Framework):
    def stream(self, array: Any) -> int | None:
        cuda = sys.modules["torch"].cuda
        return int(cuda.current_stream(array.device).cuda_stream) if array.is_cuda else None

    def export(self, array: Any, stream: int | None) -> object:
        with sys.modules["torch"].cuda.device_of(array):
            return super().export(array.detach(), stream if array.is_cuda else None)

    def copy(self, array: Any) -> Any:
        return array.detach().clone()

    def convert(self, value: Any, like: Any) -> Any:
        tensor = sys.modules["torch"].as_tensor(value).detach()
        return tensor.to(like.dtype).resolve_conj().contiguous()


class CuPy(Framework):
    def stream(self, array: Any) -> int | None:
        return int(sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr)


class Jax(Framework):
    def export(self, array: Any, stream: int | None) -> object:
        return super().export(array.block_until_ready(), None)

    def note_write(self, array: Any, who: str) -> None:
        if getattr(array, "_npy_value", None) is not None:
            warn(f"{who} has been read on the host, where JAX will go on showing the old values")

    def convert(self, value: Any, like: Any) -> Any:
        return sys.modules["jax"].numpy.asarray(value, dtype=like.dtype)

    def wait_for(self, result: Any) -> None:
        sys.modules["jax"].block_until_ready(result)


class NumPy(Framework):
    # NumPy cannot export the types that ml_dtypes adds to it.
    ADDED_TYPES = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}

    def export(self, array: Any, stream: int | None) -> object:
        plain = array.view(f"u{array.itemsize}") if self.hidden_type(array) else array
        return super().export(plain, None)

    def hidden_type(self, array: Any) -> str | None:
        return self.ADDED_TYPES.get(array.dtype.name)


_KNOWN = {
    "torch": Torch("torch"),
    "cupy": CuPy("cupy"),
    "jax": Jax("jax"),
    "jaxlib": Jax("jax"),
    "numpy": NumPy("numpy"),
}


@functools.lru_cache(maxsize=64)
def _framework_of_class(kind: type) -> Framework | None:
    if not hasattr(kind, "__dlpack__"):
        return None
    modules = [base.__module__.partition(".")[0] for base in kind.__mro__]
    return next((_KNOWN[name] for name in modules if name in _KNOWN), Framework(modules[0]))


def framework_of(value: object) -> Framework | None:
    """None if it is no array."""
    kind: type = type(value)
    return _framework_of_class(kind)
