"""The user's Python functions: a reference gives the right outputs, and a baseline a time.
Both get copies of the caller's arrays, which they may change."""

from __future__ import annotations

import functools
import inspect
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

from . import _native
from ._arrays import Array, first_stream, read_array
from ._errors import InputError
from ._frameworks import framework_of
from ._signature import Problem, Signature, Slot, did_you_mean

_MOST_COPIES, _MOST_COPIED_BYTES = 32, 512 << 20
_SAMPLES, _SECONDS_FOR_SAMPLES = 15, 0.25


def _named_slots(
    function: Callable[..., Any], signature: Signature, role: str, inputs: list[Slot]
) -> list[Slot] | None:
    """None for a function that names none of the kernel's arguments, such as torch.matmul."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return None
    if any(p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL) for p in parameters):
        return None
    known = signature.positions
    needed = [p.name for p in parameters if p.default is p.empty and p.kind != p.VAR_KEYWORD]
    unknown = [name for name in needed if name not in known]
    if unknown == needed and 0 < len(needed) <= len(inputs) <= len(parameters):
        return None
    if unknown:
        advice = did_you_mean(unknown[0], list(known))
        raise TypeError(f"the {role} takes '{unknown[0]}', which is not in {signature}{advice}")
    if any(p.kind == p.VAR_KEYWORD for p in parameters):
        return signature.slots
    return [signature.slots[known[p.name]] for p in parameters if p.name in known]


def _argument(slot: Slot, signature: Signature, problem: Problem) -> Any:
    if slot in problem.arrays:
        return problem.arrays[slot].framework.copy(problem.arrays[slot].value)
    if slot.kind == "dimension":
        return problem.size[slot.dimension]
    if slot.kind == "scalar" and slot not in problem.scalars:
        return signature.evaluate(slot, problem.size, problem.gpu)
    return problem.scalars.get(slot)


def _prepare(
    function: Callable[..., Any], signature: Signature, problem: Problem, role: str
) -> tuple[Callable[[], Any], dict[Slot, Any]]:
    """The call, ready to be made, and its arguments."""
    inputs = [s for s in signature.slots if s.is_input or s in problem.scalars]
    named = _named_slots(function, signature, role, inputs)
    arguments = {s: _argument(s, signature, problem) for s in (inputs if named is None else named)}
    if named is None:
        return functools.partial(function, *arguments.values()), arguments
    return functools.partial(function, **{s.keyword: v for s, v in arguments.items()}), arguments


def _by_output(result: Any, outputs: list[Slot], signature: Signature) -> dict[Slot, Any]:
    names = [slot.keyword for slot in outputs]
    if isinstance(result, Mapping):
        if sorted(result) == sorted(names):
            return {slot: result[slot.keyword] for slot in outputs}
    else:
        values = result if isinstance(result, tuple | list) else [result]
        if len(values) == len(outputs):
            return dict(zip(outputs, values, strict=True))
    raise InputError(f"{signature.label}: the reference must give {', '.join(names)}, and no more")


def _as_output(value: Any, slot: Slot, like: Array, who: str) -> Array:
    array = read_array(value, who) if framework_of(value) else None
    shape = array.shape if array else getattr(value, "shape", ())
    if array is None or array.type != slot.type or not array.is_contiguous:
        try:
            array = read_array(like.framework.convert(value, like.value), who)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{who} is no contiguous array of {slot.type}: {error}") from error
    # Extents of 1 do not change the order of the elements, and neither does being flat.
    own, wanted = ([extent for extent in s if extent != 1] for s in (shape, like.shape))
    is_like = array.length == like.length and (own == wanted or min(len(own), len(wanted)) <= 1)
    if not is_like and not slot.length_varies:
        raise InputError(f"{who} has the shape {tuple(shape)}, not {like.shape}")
    return array


def right_outputs(reference: Any, signature: Signature, problem: Problem) -> dict[Slot, Array]:
    """`reference` is a function, or what one would return."""
    outputs = [slot for slot in problem.arrays if slot.is_output]
    result = reference
    if callable(reference):
        call, arguments = _prepare(reference, signature, problem, "reference")
        result = call()
        if result is None:
            result = {slot.keyword: arguments[slot] for slot in outputs if slot in arguments}
    return {
        slot: _as_output(value, slot, problem.arrays[slot], f"the reference's '{slot.keyword}'")
        for slot, value in _by_output(result, outputs, signature).items()
    }


def _median(sample: Callable[[], float]) -> float:
    times, deadline = [sample() for _ in range(3)], time.monotonic() + _SECONDS_FOR_SAMPLES
    while len(times) < _SAMPLES and time.monotonic() < deadline:
        times.append(sample())
    return statistics.median(times)


def time_baseline(
    function: Callable[..., Any], signature: Signature, problem: Problem, is_cold: bool
) -> float:
    """Microseconds for one call. As in the tuner's own cold samples, each call of a batch has
    arrays of its own, and none is in the cache when the batch starts."""
    arrays = problem.arrays.values()
    size = sum(array.length * slot.bytes for slot, array in problem.arrays.items())
    count = max(1, min(_MOST_COPIES, _MOST_COPIED_BYTES // max(size, 1)))
    calls = [_prepare(function, signature, problem, "baseline")[0]]
    calls += [
        _prepare(function, signature, problem, "baseline")[0] if is_cold else calls[0]
        for _ in range(count - 1)
    ]

    def run_batch() -> None:
        for call in calls:
            result = call()
            for framework in frameworks:
                framework.wait_for(result)

    def time_on_host() -> float:
        start = time.perf_counter()
        run_batch()
        return 1e6 * (time.perf_counter() - start)

    frameworks = {array.framework for array in arrays}
    calls[0]()  # it may compile
    if problem.gpu is None or all(array.stream is None for array in arrays):
        return _median(time_on_host) / count
    # The stream is held until the host has queued the whole batch, so that Python is not timed.
    hold_us = min(int(2 * min(time_on_host(), time_on_host())) + 200, 100_000)
    on_gpu = (run_batch, problem.gpu, first_stream(arrays), hold_us, is_cold)
    return _median(lambda: _native.time_on_gpu(*on_gpu)) / count
