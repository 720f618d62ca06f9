#!/usr/bin/env python3
"""The main job on a GPU: how long it takes, how good its winners are, and how well they repeat."""

from pathlib import Path
from typing import Any

from common import CASES, Home, Targets, geometric_mean, parser, winning_times

MATMUL = ("matmul", "--sizes", "256..4096", "--cover", 0)


def largest_difference(first: Any, second: Any) -> float:
    pairs = zip(winning_times(first), winning_times(second))
    return max(100 * (max(pair) / min(pair) - 1) for pair in pairs)


def matmul(build: Path, targets: Targets) -> None:
    home = Home(build)
    run, seconds = home.json(*MATMUL)
    again, seconds_again = home.json(*MATMUL)
    print(home.run(*MATMUL)[0])
    print(home.run("best", "matmul", "--size", 1024)[0])
    largest = run["sizes"][-1]
    winner_us = largest["winner"]["time_us"]
    targets.at_most("matmul from empty caches, s", seconds, 45)
    targets.report("  configurations measured", run["measured"])
    targets.report("  cores busy, %", 100 * run["cores_busy_s"] / run["cores"] / run["seconds"])
    targets.report("  GPU busy, %", 100 * run["gpu_busy_s"] / run["seconds"])
    targets.at_least("  over 16x16 at 4096", largest["default"]["time_us"] / winner_us, 6)
    targets.at_least("  over cuBLAS at 4096", largest["baseline_us"] / winner_us, 0.70)
    targets.at_most("the same again, s", seconds_again, 1)
    targets.at_most("  configurations measured", again["measured"], 0)
    other, _ = Home(build).json(*MATMUL, "--seed", 2)
    targets.at_most("another run and seed: winners differ by, %", largest_difference(run, other), 3)
    longer, seconds = Home(build).json(*MATMUL, "--budget", f"{5 * seconds:.1f}s")
    ratios = (short / long for short, long in zip(winning_times(run), winning_times(longer)))
    targets.at_most("winners over a run given 5x as long", geometric_mean(ratios), 1.02)
    targets.report(f"  which measured {longer['measured']} configurations, s", seconds)


def matrix_add(build: Path, targets: Targets) -> None:
    home = Home(build)
    run, _ = home.json("matrix_add", "--sizes", 4096)
    print(home.run("matrix_add", "--sizes", 4096)[0])
    size = run["sizes"][0]
    targets.at_least(
        "matrix_add over a copy", size["baseline_us"] / size["winner"]["time_us"], 0.95
    )
    other, _ = Home(build).json("matrix_add", "--sizes", 4096, "--seed", 2)
    targets.at_most("another run and seed: winners differ by, %", largest_difference(run, other), 3)


def faults(build: Path, targets: Targets) -> None:
    options = ("--sizes", 100000, "--strategy", "exhaustive", "--timeout", "2s")
    _, seconds = Home(build).run(CASES / "faults.lua", *options)
    targets.at_most("faults.lua, with a crash and a hang, s", seconds, 10)


def main() -> None:
    build = parser(__doc__).parse_args().build
    targets = Targets()
    for part in (matmul, matrix_add, faults):
        part(build, targets)
    targets.finish()


if __name__ == "__main__":
    main()
