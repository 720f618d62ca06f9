#!/usr/bin/env python3
"""One exhaustive job, with every output checked, done by tune and by Kernel Tuner from empty
caches. Needs a GPU and the packages kernel-tuner and cuda-bindings."""

import os
import tempfile
import time
from typing import Any

import kernel_tuner
import numpy as np
from common import CASES, Home, Targets, geometric_mean, parser, time_together

SPACE = {"BM": [32, 64, 128], "BN": [32, 64, 128], "BK": [8, 16, 32], "TM": [4, 8], "TN": [4, 8]}


def kernel_tuner_job(n: int) -> tuple[dict[str, int], float]:
    """Its winner, and its seconds. Making the data and the right answer is not counted."""
    chance = np.random.default_rng(n)
    a, b = (chance.uniform(-1, 1, (n, n)).astype(np.float32) for _ in range(2))
    answer = a @ b
    # The block's size follows from the tunables, which Kernel Tuner expresses as a restriction.
    threads = [2**power for power in range(4, 11)]
    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "tiled_gemm",
        (CASES / "tiled_gemm.cu").read_text(),
        (n, n),
        [a, b, np.zeros_like(answer), np.int32(n)],
        {**SPACE, "block_size_x": threads},
        restrictions=["block_size_x * TM * TN == BM * BN"],
        grid_div_x=["BN"],
        grid_div_y=["BM"],
        answer=[None, None, answer, None],
        atol=1e-2,
        lang="NVCUDA",
        quiet=True,
    )
    seconds = time.perf_counter() - start
    timed: list[dict[str, Any]] = [row for row in results if isinstance(row.get("time"), float)]
    print(f"Kernel Tuner at {n}: {len(timed)} of {len(results)} timed, {seconds:.1f} s", flush=True)
    best = min(timed, key=lambda row: row["time"])
    return {name: best[name] for name in SPACE}, seconds


def main() -> None:
    options = parser(__doc__).parse_args()
    sizes = [256, 512, 1024, 2048, 4096]
    spec = CASES / "tiled_gemm.lua"
    home = Home(options.build)
    job = (spec, "--sizes", "256..4096", "--strategy", "exhaustive")
    run, our_seconds = home.json(*job)
    _, uncovered_seconds = Home(options.build).json(*job, "--cover", 0)
    print(f"tune: {our_seconds:.1f} s, or {uncovered_seconds:.1f} s with no cover", flush=True)
    with tempfile.TemporaryDirectory() as empty:
        os.environ["CUDA_CACHE_PATH"] = empty  # NVRTC's own cache, which serves its later sizes
        theirs = [kernel_tuner_job(n) for n in sizes]
    their_seconds = sum(seconds for _, seconds in theirs)
    pairs = {
        str(n): [size["winner"]["config"], winner]
        for n, size, (winner, _) in zip(sizes, run["sizes"], theirs)
    }
    ratios = [ours / its for ours, its in time_together(home, spec, pairs).values()]
    print("our winners' times over its:", " ".join(f"{ratio:.3f}" for ratio in ratios))

    targets = Targets()
    print(f"{run['device']}, {run['cores']} cores, Kernel Tuner {kernel_tuner.__version__}")
    targets.report("Kernel Tuner, s", their_seconds)
    targets.report(f"tune, {run['measured']} configurations, s", our_seconds)
    targets.at_least("  times as fast", their_seconds / our_seconds, 25)
    targets.report("  with --cover 0", their_seconds / uncovered_seconds)
    targets.report("  cores busy, %", 100 * run["cores_busy_s"] / run["cores"] / run["seconds"])
    targets.report("  GPU busy, %", 100 * run["gpu_busy_s"] / run["seconds"])
    targets.at_most("our winners' time over its, geometric mean", geometric_mean(ratios), 1)
    targets.finish()


if __name__ == "__main__":
    main()
