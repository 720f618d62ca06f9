"""Arrays as DLPack describes them, and which stream a call on them uses."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native
from ._errors import InputError
from ._frameworks import LEGACY_STREAM, NO_SYNC, Framework, framework_of


class Array(NamedTuple):
    """It is ready for work on `stream`, and its memory lasts as long as `capsule`."""

    value: Any
    framework: Framework
    capsule: object
    stream: int | None
    address: int
    type: str | None  # None for one that kernels cannot have
    gpu: int | None  # None on the host
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    is_read_only: bool

    @property
    def length(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        if self.strides is None or self.length == 0:
            return True
        dense = (math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape)))
        axes = zip(self.shape, self.strides, dense, strict=True)
        return all(extent == 1 or stride == wanted for extent, stride, wanted in axes)


def _need_framework(value: object, who: str) -> Framework:
    framework = framework_of(value)
    if framework is None:
        raise TypeError(f"{who} must be an array that supports DLPack, not {type(value).__name__}")
    return framework


def _export(framework: Framework, value: object, stream: int | None, who: str) -> object:
    try:
        return framework.export(value, stream)
    except (AttributeError, BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"{who} cannot be passed through DLPack: {error}") from error


def read_array(value: object, who: str) -> Array:
    """`who` begins the message of an exception, as in "softmax: 'x'"."""
    framework = _need_framework(value, who)
    stream = framework.stream(value)
    capsule = _export(framework, value, None if stream is None else NO_SYNC, who)
    try:
        array = Array(value, framework, capsule, stream, *_native.describe_array(capsule))
    except BufferError as error:
        raise InputError(f"{who}: {error}") from None
    return array._replace(type=framework.hidden_type(value) or array.type)


def first_stream(arrays: Iterable[Array]) -> int:
    return next((array.stream for array in arrays if array.stream is not None), 0)


class Buffer(NamedTuple):
    position: int  # among a call's values
    is_output: bool
    who: str


def export_for_launch(values: list[Any], buffers: list[Buffer]) -> tuple[list[Any], int, bool]:
    """Puts capsules in place of the arrays. Also gives the stream to launch on, and whether to wait
    for the launch, because some library does not order its work by that stream."""
    arrays = [
        (position, value, _need_framework(value, who), is_output, who)
        for position, is_output, who in buffers
        if (value := values[position]) is not None
    ]
    owner, stream, must_wait = None, None, False
    for _, value, framework, _, _ in arrays:
        if (stream := framework.stream(value)) is not None:
            owner = framework
            break
    for position, value, framework, is_output, who in arrays:
        if framework is owner:
            values[position] = _export(framework, value, NO_SYNC, who)
            continue
        must_wait = True
        if is_output:
            framework.note_write(value, who)
        values[position] = _export(framework, value, LEGACY_STREAM if stream == 0 else stream, who)
    return values, stream or 0, must_wait
