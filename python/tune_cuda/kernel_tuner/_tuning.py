"""A call of tune_kernel or run_kernel, once its arguments have been read."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from .._errors import InputError, TuneError, warn
from .._results import Row
from ._cache import CHECKED_KEY, Cache
from ._check import Check
from ._description import Description
from ._engine import open_engine
from ._metrics import Metrics
from ._results import DURATIONS, is_fault, result_of, warn_of_faults
from ._search import read_restrictions, search_options
from ._space import Params, combine
from .util import ERROR_KEY, get_best_config


class Tuning:
    def __init__(
        self, kernel: Description, check: Check, metrics: Metrics, restrictions: Any
    ) -> None:
        self._start = time.perf_counter()
        self._kernel, self._check, self._metrics = kernel, check, metrics
        self._restrictions = [
            *read_restrictions(restrictions, kernel.space),
            kernel.fits_in_a_block,
        ]
        self._device: Row = {}
        self._finalists: list[Row] = []
        if not any(kernel.space.count(self._allows)):
            raise InputError(
                "restrictions: no configuration of at most 1024 threads satisfies them"
            )

    def _allows(self, p: Params) -> bool:
        return all(holds(p) for holds in self._restrictions)

    def search_options(self, strategy: Any, given: Any) -> dict[str, Any]:
        return search_options(strategy, given, lambda: sum(self._kernel.space.count(self._allows)))

    def run(self, options: Mapping[str, Any], cache: Cache) -> tuple[list[Row], Row]:
        """A search of the whole space skips what the cache has. Any other learns from it."""
        space = self._kernel.space
        is_whole = options["strategy"] == "exhaustive"
        cached = list(filter(self._allows, cache.rows(checked=is_whole and self._check.is_made)))
        kept = cached if is_whole else []
        keys = set(map(cache.key, kept))
        self._device = cache.device or {}
        for row in kept:
            self._add_metrics(row)
        new = []
        if any(space.count(lambda p: self._allows(p) and not (keys and cache.key(p) in keys))):
            new = self._measure(options, cache, kept, [] if is_whole else cached)
        if new and any("time" in row and CHECKED_KEY not in row for row in kept):
            warn(
                f"cache: {cache.path} has times that Kernel Tuner took with a warm cache, so they "
                "may not compare with the new ones"
            )
        warn_of_faults(new, space)
        renewed = set(map(cache.key, new))
        kept = [row for row in kept if cache.key(row) not in renewed]
        results = sorted([*kept, *new], key=space.position)
        # A rough time may beat the finalists' by luck, but only they have taken the deep check.
        had_final = self._finalists and self._metrics.guides_search
        return results, self._environment([*kept, *self._finalists] if had_final else results)

    def _add_metrics(self, row: Row) -> None:
        if ERROR_KEY not in row:
            self._metrics.add_to(row)

    def _write_spec(self, skipped: Sequence[Row]) -> str:
        space = self._kernel.space
        constraints = [
            space.tabulate("restrictions", holds, defers_errors=False)
            for holds in self._restrictions
        ]
        if skipped:
            constraints.append(combine("not %s", [space.among(skipped)]))
        objective = self._metrics.spec_fields(space)
        return self._kernel.write_spec(self._check.arguments, constraints, objective)

    def _measure(
        self, options: Mapping[str, Any], cache: Cache, kept: list[Row], prior: list[Row]
    ) -> list[Row]:
        """Whatever ends the run, what it has measured goes into the cache."""
        # A run needs a configuration that works, and all that the cache lacks may be failures.
        working = next((row for row in kept if ERROR_KEY not in row), None)
        spec = self._write_spec([row for row in kept if row is not working])
        check = self._check
        with open_engine(self._kernel, spec) as engine:
            if prior:
                engine.learn(self._device["name"], prior)
            try:
                engine.run(check.arguments, options, check.shown, check.judge)
            finally:
                problem = engine.measured()
                rows = self._take(problem, cache, working) if problem else []
        return rows

    def _take(self, problem: Row, cache: Cache, known: Row | None) -> list[Row]:
        """`known` keeps its time from the cache, unless it has failed now."""
        self._device = {"name": problem["device"], "arch": problem["arch"]}
        rows = []
        for stored in problem["results"]:
            row = result_of(stored, self._kernel.space, self._check.is_made)
            if known and cache.key(row) == cache.key(known) and ERROR_KEY not in row:
                row = known
            else:
                rows.append(row)
            if ERROR_KEY not in row and (stored["finalist"] or stored["winner"]):
                self._finalists.append(row)
        try:
            for row in rows:
                self._add_metrics(row)
        finally:
            # A fault is there to be mended, in the source or the check, and then tried again.
            cache.forget(row for row in rows if is_fault(row))
            cache.save(problem["device"], (row for row in rows if not is_fault(row)))
        return rows

    def _environment(self, contenders: Sequence[Row]) -> Row:
        if all(ERROR_KEY in row for row in contenders):
            raise TuneError(f"{self._kernel.kernel_name}: every configuration in the cache failed")
        goal = self._metrics
        return {
            "device_name": self._device["name"],
            "compute_capability": self._device["arch"].removeprefix("sm_"),
            "compiler_options": list(self._kernel.compiler_options or ()),
            "best_config": get_best_config(contenders, goal.objective, goal.is_maximized),
            **{f"total_{name}": 0.0 for name in DURATIONS},
            "overhead_time": 1e3 * (time.perf_counter() - self._start),
        }


class _HasRun(Exception):
    """Carries the outputs, and ends a run that has no more use."""


def run_once(kernel: Description, device: int) -> list[Any]:
    def take(static_shared: int, outputs: dict[str, bytearray]) -> None:
        raise _HasRun(outputs)

    arguments = kernel.read_arguments()
    shown = [i for i, argument in enumerate(arguments) if argument.is_array]
    with open_engine(kernel, kernel.write_spec(arguments, [], {})) as engine:
        try:
            engine.run(arguments, {"gpus": device, "progress": False}, shown, take)
        except _HasRun as ending:
            return [
                argument.like(original, ending.args[0]) if argument.is_array else original
                for original, argument in zip(kernel.arguments, arguments, strict=False)
            ]
    raise TuneError(f"{kernel.kernel_name}: the run gave no outputs")
