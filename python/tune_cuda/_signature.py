"""What a kernel takes: binding a call's arguments, checking its arrays, and finding its size."""

from __future__ import annotations

import difflib
import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import _native
from ._arrays import Array, Buffer, read_array
from ._errors import InputError, TuneError

Size = tuple[int, ...]
NO_GPU = -1

_SAMPLE_SIZE = (17, 19, 23, 29, 31, 37, 41, 43)  # at which a spec is asked how its shapes vary
_SLOPE_AT = 1009  # a prime, so that an axis which rounds its dimension does not look linear


class Slot(NamedTuple):
    """A buffer, a handle, a scalar or a dimension."""

    name: str
    argument: int  # its place among the spec's
    kind: str
    type: str
    bytes: int
    dimension: int
    is_input: bool
    is_output: bool
    is_required: bool
    length_varies: bool  # its length depends on tunables, so a longer array will do

    @property
    def keyword(self) -> str:
        return self.name.replace(".", "_")

    @property
    def is_array(self) -> bool:
        return self.is_input or self.is_output


class _Axis(NamedTuple):
    """An axis of a buffer, or its length if it has no shape, and the dimensions that it follows."""

    slot: Slot
    number: int
    dimensions: frozenset[int]


@dataclass
class Problem:
    """The arguments of one call, checked."""

    size: Size
    gpu: int | None  # None if all the arrays are on the host
    arrays: dict[Slot, Array]
    scalars: dict[Slot, Any]


def _as_axes(extents: Size | int) -> Size:
    return (extents,) if isinstance(extents, int) else extents


def _changed(size: Size, dimension: int, extent: int) -> Size:
    return (*size[:dimension], extent, *size[dimension + 1 :])


def did_you_mean(name: str, known: Sequence[str]) -> str:
    close = difflib.get_close_matches(name, known, 1)
    return f"; did you mean '{close[0]}'?" if close else ""


class Signature:
    def __init__(self, spec: _native._Spec) -> None:
        self.spec = spec
        about = _native.describe_spec(spec)
        self.label, self.summary, self.hash, self.has_sizes, self.dimensions, slots = about
        self.slots = [Slot(*fields) for fields in slots]
        self.positions = {slot.keyword: i for i, slot in enumerate(self.slots)}
        self.buffers = [
            Buffer(i, slot.is_output, self.who(slot))
            for i, slot in enumerate(self.slots)
            if slot.kind == "buffer"
        ]

    def __str__(self) -> str:
        return f"{self.label}({', '.join(slot.keyword for slot in self.slots)})"

    def who(self, slot: Slot) -> str:
        return f"{self.label}: '{slot.keyword}'"

    def evaluate(self, slot: Slot, size: Size, gpu: int | None) -> Any:
        return _native.evaluate_spec(self.spec, slot.argument, size, NO_GPU if gpu is None else gpu)

    def bind(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
        """A value for each slot, or None."""
        if len(args) > len(self.slots):
            raise TypeError(f"{self} takes at most {len(self.slots)} arguments, not {len(args)}")
        values = [*args, *[None] * (len(self.slots) - len(args))]
        for name, value in keywords.items():
            if name not in self.positions:
                advice = did_you_mean(name, list(self.positions))
                raise TypeError(f"{self} has no argument '{name}'{advice}")
            if self.positions[name] < len(args):
                raise TypeError(f"{self} got two values for '{name}'")
            values[self.positions[name]] = value
        return values

    def given(self, values: Sequence[Any]) -> dict[Slot, Any]:
        """The slots that have a value."""
        return {s: value for s, value in zip(self.slots, values, strict=True) if value is not None}

    def check(self, values: Sequence[Any], *, for_launch: bool) -> Problem:
        """Tuning takes arrays on the host too, and an array where a launch takes a handle."""
        given = self.given(values)
        for slot in self.slots:
            if slot.is_required and slot not in given:
                raise TypeError(f"{self} is missing '{slot.keyword}'")
        kinds = ("buffer",) if for_launch else ("buffer", "handle")
        arrays = {s: self._read(s, v, for_launch) for s, v in given.items() if s.kind in kinds}
        scalars = {slot: value for slot, value in given.items() if slot.kind == "scalar"}
        for slot, value in scalars.items():
            self.encode(slot, value)
        gpu = self._find_gpu(arrays)
        known = self._find_size(given, arrays, gpu)
        size = tuple(known[d][0] for d in range(len(self.dimensions)))
        for slot, array in arrays.items():
            self._check_shape(slot, array, size, gpu, known)
            if slot.is_output and array.length and 0 in size:
                empty = self.dimensions[size.index(0)]
                raise InputError(f"{self.who(slot)} would not be written, since {empty} is 0")
        return Problem(size, gpu, arrays, scalars)

    def encode(self, slot: Slot, value: Any) -> bytes:
        return _native.encode_scalar(value, slot.type, self.label, slot.keyword)

    def _read(self, slot: Slot, value: Any, for_launch: bool) -> Array:
        who = self.who(slot)
        array = read_array(value, who)
        if array.type != slot.type:
            own = array.type or getattr(value, "dtype", "another type")
            raise TypeError(f"{who} must be of type {slot.type}, not {own}")
        if for_launch and array.gpu is None:
            raise InputError(f"{who} is on the host, and must be on a CUDA device")
        if not array.is_contiguous:
            raise InputError(
                f"{who} must be contiguous in C order, but its shape {array.shape} has the "
                f"strides {array.strides}"
            )
        if for_launch and slot.is_output and array.is_read_only:
            raise InputError(f"{who} is an output, and the array is read-only")
        return array

    def _find_gpu(self, arrays: dict[Slot, Array]) -> int | None:
        placed = [(slot, array.gpu) for slot, array in arrays.items() if array.gpu is not None]
        for slot, gpu in placed:
            if gpu != placed[0][1]:
                first = f"'{placed[0][0].keyword}' is on GPU {placed[0][1]}"
                raise InputError(f"{self.who(slot)} is on GPU {gpu}, but {first}")
        return placed[0][1] if placed else None

    @functools.cached_property
    def _axes(self) -> list[_Axis]:
        """Shapes are Lua functions, so they are understood by trying them. Inputs come first, so
        that where an output disagrees with one, the output is blamed."""
        sample = _SAMPLE_SIZE[: len(self.dimensions)]
        larger = [_changed(sample, d, 4096 + extent) for d, extent in enumerate(sample)]
        slots = [s for s in self.slots if s.is_array and not s.length_varies]
        axes = []
        for slot in sorted(slots, key=lambda slot: slot.is_output):
            try:
                first, *others = (_as_axes(self.evaluate(slot, s, None)) for s in (sample, *larger))
            except TuneError:  # the spec refuses such sizes, so this buffer tells nothing
                continue
            for number, (extent, *changed) in enumerate(zip(first, *others, strict=False)):
                follows = frozenset(d for d, other in enumerate(changed) if other != extent)
                axes.append(_Axis(slot, number, follows))
        return axes

    @functools.cached_property
    def _ranks(self) -> dict[Slot, int]:
        """Of the buffers that have a shape."""
        sample = _SAMPLE_SIZE[: len(self.dimensions)]
        shapes = {axis.slot: self.evaluate(axis.slot, sample, None) for axis in self._axes}
        return {slot: len(shape) for slot, shape in shapes.items() if isinstance(shape, tuple)}

    def _extent_of(self, axis: _Axis, array: Array) -> int:
        rank = self._ranks.get(axis.slot)
        if rank is None:
            return array.length
        if len(array.shape) != rank:
            raise InputError(
                f"{self.who(axis.slot)} must have {rank} {'axis' if rank == 1 else 'axes'}, but "
                f"its shape is {array.shape}"
            )
        return array.shape[axis.number]

    def _solve(
        self, axis: _Axis, extent: int, size: Size, free: int, gpu: int | None
    ) -> int | None:
        """Gives the free dimension, if the axis grows by one fixed step with it, and no other value
        fits as well. A guess could launch too much work."""

        def extent_at(n: int) -> int:
            try:
                shape = self.evaluate(axis.slot, _changed(size, free, n), gpu)
            except TuneError:
                return -1
            return _as_axes(shape)[axis.number]

        first = extent_at(_SLOPE_AT)
        step = extent_at(_SLOPE_AT + 1) - first
        is_linear = all(extent_at(_SLOPE_AT + n) == first + n * step for n in (2, _SLOPE_AT))
        if step <= 0 or not is_linear:
            return None
        found = max(0, _SLOPE_AT + (extent - first) // step)
        return None if extent in (extent_at(found - 1), extent_at(found + 1)) else found

    def _given_dimensions(self, given: dict[Slot, Any]) -> dict[int, tuple[int, str]]:
        known: dict[int, tuple[int, str]] = {}
        for slot, value in given.items():
            if slot.kind != "dimension":
                continue
            _native.encode_scalar(value, "u64", self.label, slot.keyword)
            extent = operator.index(value)
            if known.setdefault(slot.dimension, (extent, "as given"))[0] != extent:
                raise InputError(f"{self.who(slot)} differs from another value for that dimension")
        return known

    def _find_size(
        self, given: dict[Slot, Any], arrays: dict[Slot, Array], gpu: int | None
    ) -> dict[int, tuple[int, str]]:
        """Each dimension's extent, and where it came from."""
        known = self._given_dimensions(given)
        for _ in self.dimensions:  # each round finds at least one, if any is left to find
            for axis in self._axes:
                free = axis.dimensions.difference(known)
                if len(free) != 1 or axis.slot not in arrays:
                    continue
                (dimension,) = free
                size = tuple(known.get(d, (1,))[0] for d in range(len(self.dimensions)))
                extent = self._extent_of(axis, arrays[axis.slot])
                if (found := self._solve(axis, extent, size, dimension, gpu)) is not None:
                    known[dimension] = (found, f"from '{axis.slot.keyword}'")
        if len(known) == len(self.dimensions):
            return known
        missing = ", ".join(f"{name}=" for d, name in enumerate(self.dimensions) if d not in known)
        raise TypeError(f"{self.label}: the arrays' shapes do not tell the size; pass {missing}")

    def _check_shape(
        self,
        slot: Slot,
        array: Array,
        size: Size,
        gpu: int | None,
        known: dict[int, tuple[int, str]],
    ) -> None:
        wanted = self.evaluate(slot, size, gpu)
        if isinstance(wanted, tuple):
            if array.shape == wanted or (array.shape, wanted) == ((), (1,)):
                return
            fault = f"must have the shape {wanted}, not {array.shape}"
        elif array.length == wanted or (slot.length_varies and array.length > wanted):
            return
        else:
            fault = (
                f"must have {'at least ' * slot.length_varies}{wanted} elements, not {array.length}"
            )
        origins = (
            f"{name} = {known[d][0]} {known[d][1]}" for d, name in enumerate(self.dimensions)
        )
        raise InputError(f"{self.who(slot)} {fault}, with {', '.join(origins)}")
