#!/usr/bin/env python3
"""matmul's winners against cuBLAS on seeded shapes, and against cuBLASLt's fused call on the shapes
of a linear layer. Every shape is tuned."""

import json
import math
import statistics
from pathlib import Path
from typing import Any

from common import Home, Targets, parser
from cover import draw_sizes
from matmul import GOALS, print_table, speed_over

LINEAR = [f"{m}x{n}x4096" for m in (1, 16, 65, 128, 777, 2048) for n in (4096, 14336)]
SHOWN = 12


def speed(size: Any) -> float:
    """Over the default call; 0 where either time is missing."""
    ratio = speed_over("baseline_us", size)
    return 0 if math.isnan(ratio) else ratio


def measure(kernel: str, shapes: list[str], options: Any, runs: list[Any]) -> list[float]:
    """The speeds, least first. A run that fails has 0 everywhere, and does not stop the rest."""
    try:
        run, seconds = Home(options.build).json(kernel, "--sizes", ",".join(shapes), "--cover", 0)
    except SystemExit as failure:
        print(failure)
        return [0] * len(shapes)
    runs.append(run)
    if options.out:
        options.out.write_text(json.dumps(runs))
    sizes = sorted(run["sizes"], key=speed)
    print(f"\n{run['kernel']} on {run['device']}: {run['measured']} measured in {seconds:.1f} s")
    print_table({"x".join(map(str, size["size"])): size for size in sizes[:SHOWN]})
    return [speed(size) for size in sizes]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--part", choices=("shapes", "linear"), help="both by default")
    arguments.add_argument("--types", default="bf16,f32", help="for the shapes; with commas")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--count", type=int, default=60, help="how many shapes are drawn")
    arguments.add_argument("--out", type=Path, help="a file for the JSON of every run")
    options = arguments.parse_args()
    kinds = options.types.split(",")
    if not set(kinds) <= set(GOALS):
        arguments.error(f"the types are {', '.join(GOALS)}")
    if options.count < 1:
        arguments.error("--count must be 1 or more")
    if options.out:
        options.out.parent.mkdir(parents=True, exist_ok=True)
    targets = Targets()
    runs: list[Any] = []
    shapes = draw_sizes([[256] * 3, [4096] * 3], options.seed, options.count)
    for kind in kinds if options.part != "linear" else ():
        speeds = measure(f"matmul:type={kind}", shapes, options, runs)
        level = statistics.mean(ratio >= 1 for ratio in speeds)
        targets.at_least(f"{kind} over cuBLAS, the worst of {len(speeds)}", speeds[0], 0.95)
        targets.at_least(f"{kind}, the share of shapes at 1.0x or more", level, 0.9)
        targets.report(f"{kind} over cuBLAS, mean", statistics.mean(speeds))
    if options.part != "shapes":
        speeds = measure("matmul:type=bf16,layout=nk,bias=true", LINEAR, options, runs)
        targets.at_least("linear over the fused call, mean", statistics.mean(speeds), 1.05)
        targets.at_least("linear over the fused call, the worst", speeds[0], 0.95)
    targets.finish()


if __name__ == "__main__":
    main()
