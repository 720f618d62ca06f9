#!/usr/bin/env python3
"""The Python package on a GPU, beside triton.autotune: the time to tune an RMS norm from empty
caches, the winners, and the host time of a call. It needs PyTorch and Triton."""

import contextlib
import ctypes
import importlib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import torch
from common import ROOT, Home, Targets, parser

SIZES = [(16, 4096), (1024, 1024), (4096, 4096), (16384, 2048), (2048, 8192)]
EPS = 1e-6
CALLS = 200  # in a row: few enough that the driver's queue does not fill
Norm = Callable[..., object]


def reference(x: Any, w: Any, eps: float) -> Any:
    return torch.nn.functional.rms_norm(x, w.shape, w, eps)


def tensors(rows: int, cols: int) -> list[Any]:
    return [torch.randn(s, device="cuda").bfloat16() for s in ((rows, cols), (rows, cols), cols)]


def new_kernel(home: Home) -> Any:
    os.environ.update(home.env)
    return importlib.import_module("tune_cuda").Kernel(
        ROOT / "examples/python/rms.cu",
        entry="rms_norm",
        args="out bf16 y[rows, cols], bf16 x[rows, cols], bf16 w[cols], f32 eps, i32 cols",
        params={"THREADS": [32, 64, 128, 256, 512, 1024], "WIDTH": [1, 2, 4, 8]},
        constraints="cols % WIDTH == 0",
        block="THREADS",
        grid="rows",
        reference=reference,
        autotune=True,
        tuning={"strategy": "exhaustive"},
    )


def first_calls_s(norm: Norm, problems: list[list[Any]]) -> float:
    start = time.perf_counter()
    for y, x, w in problems:
        norm(y, x, w, EPS)
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    for y, x, w in problems:
        torch.testing.assert_close(y, reference(x, w, EPS))
        y.zero_()
    return seconds


def gpu_times_us(norms: list[Norm], size: tuple[int, int]) -> list[float]:
    """By one timer for all, in turns: a graph of launches on 400 MB of different tensors."""
    copies = [tensors(*size) for _ in range(min(1000, 10**8 // (size[0] * size[1])))]
    graphs = [torch.cuda.CUDAGraph() for _ in norms]
    for norm, graph in zip(norms, graphs):
        with torch.cuda.graph(graph):
            for y, x, w in copies:
                norm(y, x, w, EPS)
    samples: list[list[float]] = [[] for _ in norms]
    for _ in range(15):
        for graph, own in zip(graphs, samples):
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            graph.replay()
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            own.append(1e3 * start.elapsed_time(end) / len(copies))
    return [median(own) for own in samples]


def batch_of(norm: Norm, y: Any, x: Any, w: Any) -> Callable[[], float]:
    def seconds() -> float:
        start = time.perf_counter()
        for _ in range(CALLS):
            norm(y, x, w, eps=EPS)
        return time.perf_counter() - start

    return seconds


def batch_in_c(build: Path, arrays: list[Any]) -> Callable[[], float]:
    loop = ctypes.CDLL(str(build / "bench/liblaunch_loop.so")).time_launches
    loop.restype = ctypes.c_double
    size = (ctypes.c_int64 * 2)(*arrays[0].shape)
    buffers = (ctypes.c_void_p * 3)(*(array.data_ptr() for array in arrays))
    if loop(size, buffers, 1) < 0:
        raise SystemExit("tune_cuda_launch_with has failed")
    return lambda: float(loop(size, buffers, CALLS))


def host_times_us(batches: dict[str, Callable[[], float]]) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in batches}
    for _ in range(50):
        for name, batch in batches.items():
            samples[name].append(1e6 * batch() / CALLS)
            torch.cuda.synchronize()
    return {name: median(own) for name, own in samples.items()}


def measure_calls(
    targets: Targets, build: Path, ours: Any, theirs: Norm, arrays: list[Any]
) -> None:
    batches = {
        "tune_cuda_launch_with in C": batch_in_c(build, arrays),
        "ours": batch_of(ours, *arrays),
        "ours as an operator": batch_of(ours.torch_op(), *arrays),
        "Triton": batch_of(theirs, *arrays),
    }
    with contextlib.suppress(ImportError):
        cupy = importlib.import_module("cupy")
        batches["ours with CuPy"] = batch_of(ours, *map(cupy.from_dlpack, arrays))
    times = host_times_us(batches)
    for name, us in times.items():
        targets.report(f"host us of a call: {name}", us)
    targets.at_most("us more than in C", times["ours"] - times["tune_cuda_launch_with in C"], 2.5)
    targets.at_most("over Triton's", times["ours"] / times["Triton"], 0.5)


def main() -> None:
    build = parser(__doc__).parse_args().build.resolve()
    sys.path.insert(0, str(build / "python"))
    targets, on_sizes, on_tensors = Targets(), Home(build), Home(build)
    os.environ["TRITON_CACHE_DIR"] = str(on_tensors.path / "triton")
    theirs = importlib.import_module("triton_rms").norm
    problems = [tensors(*size) for size in SIZES]
    reference(problems[0][1], problems[0][2], EPS)  # the first use loads its kernel

    start = time.perf_counter()
    new_kernel(on_sizes).tune(sizes=SIZES, eps=EPS, cover=0)
    sizes_s = time.perf_counter() - start
    ours = new_kernel(on_tensors)
    ours_s, theirs_s = first_calls_s(ours, problems), first_calls_s(theirs, problems)
    targets.at_least(
        "configurations measured and right", sum(r["status"] == "ok" for r in ours.results()), 120
    )
    targets.report("seconds: triton.autotune", theirs_s)
    targets.report("seconds: autotune=True, against PyTorch's outputs", ours_s)
    targets.report("seconds: one run over the sizes, on made-up data", sizes_s)
    targets.at_least("speed of tuning over Triton's: autotune=True", theirs_s / ours_s, 3)
    targets.at_least("speed of tuning over Triton's: one run", theirs_s / sizes_s, 3)

    for size in SIZES:
        for name, us in zip(("ours", "Triton's"), gpu_times_us([ours, theirs], size)):
            targets.report(f"us of the winner at {size}: {name}", us)
    measure_calls(targets, build, ours, theirs, problems[0])
    targets.finish()


if __name__ == "__main__":
    main()
