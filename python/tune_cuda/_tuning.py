"""Tuning a kernel, on the caller's arrays or on made-up data."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from . import _toolkit
from ._errors import InputError
from ._functions import right_outputs, time_baseline
from ._options import Sizes, engine_options, size_text, sizes_text
from ._origin import Origin
from ._results import Results
from ._run import Run
from ._signature import Problem, Signature, Slot
from ._view import reloading

_CACHE_DEFAULT, _CACHE_WARM = 0, 2  # tune_cache

Baseline = Callable[..., Any] | Mapping[str, Callable[..., Any]]

# For each version of a kernel, a configuration that has matched a reference of the user's. A later
# run that has no reference checks against it, and not against one that may have failed that test.
_proven: dict[tuple[str, int], str] = {}


class Job(NamedTuple):
    origin: Origin
    signature: Signature
    database: str
    is_warm: bool
    options: Mapping[str, Any]

    @property
    def version(self) -> tuple[str, int]:
        return self.signature.label, self.signature.hash

    @contextlib.contextmanager
    def start(
        self, sizes: str | None, scalars: Mapping[Slot, Any], gpu: int | None
    ) -> Iterator[Run]:
        """On leaving, the run ends, and then the kernel's views read what it has stored."""
        origin, trusted = self.origin, _proven.get(self.version)
        spec = (os.fsencode(origin.kernel), origin.text, origin.is_stored, trusted)
        cache = _CACHE_WARM if self.is_warm else _CACHE_DEFAULT
        place = (os.fsencode(_toolkit.PROGRAM), os.fsencode(self.database), cache)
        run = Run(spec, place, sizes, *engine_options({"gpus": gpu, **self.options}))
        with reloading(self.signature, self.database), run:
            for slot, value in scalars.items():
                run.give_scalar(slot, self.signature.encode(slot, value))
            yield run

    def finish(self, run: Run) -> Results:
        signature = self.signature
        return run.finish(signature.label, signature.dimensions, self.options.get("progress"))


_turns: set[tuple[int, int, str]] = set()  # the process, the thread and the database of each


@contextlib.contextmanager
def turn_to_autotune(database: str) -> Iterator[None]:
    """The ranks of a job meet a new size together. One tunes it, and the rest find its result.
    A reference may call another kernel that autotunes, so a thread can take its turn again."""
    turn = (os.getpid(), threading.get_ident(), database)
    with contextlib.ExitStack() as stack:
        if turn not in _turns:
            # Where the file cannot be made or locked, the run itself says what is wrong, if any.
            with contextlib.suppress(OSError):
                os.makedirs(os.path.dirname(database), exist_ok=True)
                lock = stack.enter_context(open(f"{database}.lock", "a"))
                fcntl.flock(lock, fcntl.LOCK_EX)
                stack.callback(fcntl.flock, lock, fcntl.LOCK_UN)  # or a forked child would keep it
                os.fchmod(lock.fileno(), 0o666)  # for the database's other users
            _turns.add(turn)
            stack.callback(_turns.remove, turn)
        yield


def tune_on_sizes(job: Job, sizes: Sizes | None, given: Mapping[Slot, Any]) -> Results:
    signature = job.signature
    for slot in given:
        if slot.kind == "dimension":
            raise TypeError(f"{signature.who(slot)} is a dimension: give it through sizes=")
    if sizes is None and not signature.has_sizes and not job.options.get("replay"):
        raise TypeError(f"{signature.label}: tune needs arrays, or sizes such as sizes='256..4096'")
    with job.start(None if sizes is None else sizes_text(sizes), given, None) as run:
        for slot in signature.slots:
            if slot.kind == "scalar" and slot.is_required and slot not in given:
                value = signature.evaluate(slot, (1,) * len(signature.dimensions), None)
                run.note(f"'{slot.keyword}' was not given, so it is {value} while tuning")
        return job.finish(run)


def _name_baseline(baseline: Baseline, problem: Problem) -> tuple[str, Callable[..., Any]]:
    if callable(baseline):
        return next(iter(problem.arrays.values())).framework.name[:31], baseline
    if not isinstance(baseline, Mapping) or len(baseline) != 1:
        raise InputError("baseline: expected a function, or {name: function}")
    return next(iter(baseline.items()))


def tune_on_arrays(
    job: Job, problem: Problem, reference: Any, baseline: Baseline | None
) -> Results:
    signature = job.signature
    with job.start(size_text(problem.size), problem.scalars, problem.gpu) as run:
        for slot, array in problem.arrays.items():
            if slot.is_input:
                wanted = slot.length_varies and signature.evaluate(slot, problem.size, problem.gpu)
                run.give_array(slot, array, wanted or array.length, is_expected=False)
        if reference is not None:
            for slot, array in right_outputs(reference, signature, problem).items():
                run.give_array(slot, array, array.length, is_expected=True)
        if baseline is not None:
            name, function = _name_baseline(baseline, problem)
            run.give_baseline(name, time_baseline(function, signature, problem, not job.is_warm))
        results = job.finish(run)
    if reference is not None and results:
        _proven[job.version] = json.dumps(results[0]["config"], separators=(",", ":"))
    return results
