#!/usr/bin/env python3
"""matmul's winners against cuBLAS in each type, on five squares and seven awkward shapes."""

import json
import math
import shutil
from pathlib import Path
from typing import Any, NamedTuple, Optional

from common import Home, Targets, geometric_mean, parser, sanitize

SQUARES = tuple(f"{n}x{n}x{n}" for n in (256, 512, 1024, 2048, 4096))
AWKWARD = (
    *(f"{n}x{n}x{n}" for n in (1000, 1023, 3000)),
    *("16x4096x4096", "128x4096x4096", "4096x64x4096", "256x256x16384"),
)


class Goal(NamedTuple):
    """Least speeds over cuBLAS's default call. The first two are geometric means."""

    squares: float
    awkward: Optional[float]
    each: dict[str, float]


GOALS = {
    "f32": Goal(1.10, 1.15, dict.fromkeys(SQUARES, 0.92)),
    "bf16": Goal(1.00, 1.00, dict.fromkeys(SQUARES, 0.92)),
    "f16": Goal(1.00, 1.00, dict.fromkeys(SQUARES, 0.92)),
    "tf32": Goal(0.90, 0.90, dict.fromkeys(SQUARES, 0.75)),
    "f32x3": Goal(1.40, None, dict.fromkeys(SQUARES[-2:], 1.8)),
}


def winner_us(size: Any) -> float:
    return float(size["winner"]["time_us"]) if size["winner"] else math.nan


def speed_over(baseline: str, size: Any) -> float:
    """NaN, which meets no target, where either time is missing."""
    return float(size[baseline] or math.nan) / winner_us(size)


def remarks(size: Any) -> str:
    """The winner, then whatever went wrong."""
    winner = size["winner"] or {"config": {}, "flags": None}
    config = " ".join(f"{k}={v}" for k, v in winner["config"].items()).removeprefix("variant=")
    failures = [f"{count} {status}" for status, count in size["statuses"].items() if status != "ok"]
    return "; ".join(filter(None, [config, *failures, winner["flags"], size["error"]]))


def print_table(sizes: dict[str, Any]) -> None:
    print(f"{'shape':<16}{'us':>9}{'TFLOP/s':>9}{'default':>8}{'tuned':>10}  winner; failures")
    for shape, size in sizes.items():
        us = winner_us(size)
        default, best = speed_over("baseline_us", size), speed_over("tuned_baseline_us", size)
        rate = (size["flops"] or math.nan) / us / 1e6
        print(f"{shape:<16}{us:>9.2f}{rate:>9.1f}{default:>7.2f}x{best:>9.2f}x  {remarks(size)}")


def hold(kind: str, sizes: dict[str, Any], targets: Targets) -> None:
    goal = GOALS[kind]
    groups = (("squares", SQUARES, goal.squares), ("awkward shapes", AWKWARD, goal.awkward))
    for name, shapes, least in groups:
        label = f"{kind} over cuBLAS, {name}, geometric mean"
        mean = geometric_mean(speed_over("baseline_us", sizes[shape]) for shape in shapes)
        if least is None:
            targets.report(label, mean)
        else:
            targets.at_least(label, mean, least)
        mean = geometric_mean(speed_over("tuned_baseline_us", sizes[shape]) for shape in shapes)
        targets.report("  over cuBLASLt's best", mean)
    for shape, least in goal.each.items():
        speed = speed_over("baseline_us", sizes[shape])
        targets.at_least(f"{kind} over cuBLAS at {shape}", speed, least)


def tune(home: Home, kind: str, budget: Optional[str], targets: Targets) -> Any:
    """The run's JSON, or None. One type that fails does not keep the rest from being measured."""
    command = [f"matmul:type={kind}", "--sizes", ",".join(SQUARES + AWKWARD), "--cover", "0"]
    try:
        run, seconds = home.json(*command, *(["--budget", budget] if budget else []))
    except SystemExit as failure:
        print(failure)
        targets.at_most(f"{kind}: runs that failed", 1, 0)
        return None
    print(f"\n{run['kernel']} on {run['device']}: {run['measured']} measured in {seconds:.1f} s")
    sizes = {"x".join(map(str, size["size"])): size for size in run["sizes"]}
    print_table(sizes)
    hold(kind, sizes, targets)
    return run


def keep(home: Home, run: Any, stem: Path) -> None:
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".json").write_text(json.dumps(run))
    if home.db.exists():
        shutil.copy(home.db, stem.with_suffix(".db"))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--types", default=",".join(GOALS), help="separated by commas")
    arguments.add_argument("--budget", help="for each type, as tune takes it")
    arguments.add_argument("--keep", type=Path, help="a folder for each type's database and JSON")
    arguments.add_argument("--sanitize", action="store_true", help="also run compute-sanitizer")
    options = arguments.parse_args()
    kinds = options.types.split(",")
    if not set(kinds) <= set(GOALS):
        arguments.error(f"the types are {', '.join(GOALS)}")
    targets = Targets()
    for kind in kinds:
        home = Home(options.build)
        run = tune(home, kind, options.budget, targets)
        if options.keep:
            keep(home, run, options.keep / kind)
        if options.sanitize and run:
            sanitize(home, targets)
    targets.finish()


if __name__ == "__main__":
    main()
