"""Kernel Tuner's `tune_kernel` and `run_kernel` for CUDA kernels, on tune's engine.

The arguments and results are those that Kernel Tuner documents. docs/kernel-tuner.md lists what is
not supported, and where results differ.
"""

from __future__ import annotations

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .._errors import InputError, warn
from . import file_utils, util
from ._cache import Cache
from ._check import Check
from ._description import Description
from ._metrics import Metrics
from ._results import print_results
from ._space import Space
from ._tuning import Tuning, run_once

__all__ = ["file_utils", "run_kernel", "tune_kernel", "util"]

_LANGUAGES = ("cuda", "pycuda", "cupy", "nvcuda")
_USUAL_ITERATIONS = 7
_UNSUPPORTED = {
    "platform": "it is for OpenCL",
    "compiler": "kernels are compiled by NVRTC",
    "observers": "kernels run in another process; for energy, use the command line's --objective",
    "simulation_mode": "`tune replay` runs a search on recorded times",
    "parallel": "compiles run in parallel anyway; for several GPUs, use the command line's --gpus",
    "objectives": "there can be only one, named by objective",
}


def _check_common(kernel_name: Any, lang: Any, device: Any, log: Any, **others: Any) -> None:
    if lang is not None and str(lang).lower() not in _LANGUAGES:
        raise InputError(f"lang: only CUDA kernels are supported, not {lang!r}")
    for name, value in others.items():
        if value:
            raise InputError(f"{name} is not supported: {_UNSUPPORTED[name]}")
    if not isinstance(kernel_name, str) or not kernel_name.strip():
        raise InputError(f"kernel_name: expected a name, not {kernel_name!r}")
    if not isinstance(device, numbers.Integral) or int(device) < 0:
        raise InputError(f"device: expected the number of a GPU, not {device!r}")
    if log is not None:
        warn("log has no effect; with verbose=True, each failure is printed")


def tune_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    tune_params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    restrictions: Any = None,
    answer: Sequence[Any] | None = None,
    atol: float = 1e-6,
    verify: Callable[..., Any] | None = None,
    verbose: bool = False,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    log: Any = None,
    iterations: int = _USUAL_ITERATIONS,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    strategy: str | None = None,
    strategy_options: Mapping[str, Any] | None = None,
    cache: Any = None,
    metrics: Mapping[str, Any] | None = None,
    simulation_mode: bool | None = None,
    parallel: Any = None,
    observers: Any = None,
    objective: Any = None,
    objective_higher_is_better: Any = None,
    objectives: Any = None,
    seed: int | None = None,
) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Tunes a kernel. Returns a dict for each configuration that was tried, with its "time" in
    milliseconds or else an "__error__"; and a dict about the run, with the "best_config"."""
    _check_common(
        kernel_name, lang, device, log, platform=platform, compiler=compiler, observers=observers,
        simulation_mode=simulation_mode, parallel=parallel, objectives=objectives,
    )  # fmt: skip
    if iterations != _USUAL_ITERATIONS:
        warn("iterations has no effect: each configuration gets as many launches as it needs")
    kernel = Description(
        kernel_name, kernel_source, problem_size, arguments, Space(tune_params, defines or ()),
        (grid_div_x, grid_div_y, grid_div_z), block_size_names, smem_args, cmem_args, texmem_args,
        compiler_options, defines,
    )  # fmt: skip
    goal = Metrics(kernel.space, metrics, objective, objective_higher_is_better)
    tuning = Tuning(kernel, Check(kernel, answer, atol, verify), goal, restrictions)
    options = {
        **tuning.search_options(strategy, strategy_options),
        **{"gpus": device, "seed": seed, "progress": False if quiet else None},
    }
    results, env = tuning.run(options, Cache(cache, kernel, goal.objective, device))
    if not quiet:
        print_results(results, env, kernel.space, goal, verbose)
    return results, env


def run_kernel(
    kernel_name: str,
    kernel_source: Any,
    problem_size: Any,
    arguments: Sequence[Any],
    params: Mapping[str, Any],
    grid_div_x: Any = None,
    grid_div_y: Any = None,
    grid_div_z: Any = None,
    lang: str | None = None,
    device: int = 0,
    platform: int = 0,
    smem_args: Mapping[str, Any] | None = None,
    cmem_args: Mapping[str, Any] | None = None,
    texmem_args: Mapping[str, Any] | None = None,
    compiler: str | None = None,
    compiler_options: Sequence[str] | None = None,
    defines: Mapping[str, Any] | None = None,
    block_size_names: Sequence[str] | None = None,
    quiet: bool = False,
    log: Any = None,
) -> list[Any]:
    """Runs one configuration on copies of the arguments, and returns them as one launch leaves
    them. It prints nothing, so `quiet` always holds."""
    _check_common(kernel_name, lang, device, log, platform=platform, compiler=compiler)
    if not isinstance(params, Mapping):
        raise InputError("params: expected a dict")
    space = Space({name: [value] for name, value in params.items()}, defines or ())
    kernel = Description(
        kernel_name, kernel_source, problem_size, arguments, space,
        (grid_div_x, grid_div_y, grid_div_z), block_size_names, smem_args, cmem_args, texmem_args,
        compiler_options, defines,
    )  # fmt: skip
    return run_once(kernel, device)
