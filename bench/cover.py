#!/usr/bin/env python3
"""What a program gets at sizes that were not tuned, over what tuning each of them would give.
Every configuration is checked and timed at seeded sizes, of which the runs know nothing."""

from __future__ import annotations

import contextlib
import json
import math
import random
import shutil
import sqlite3
import statistics
from pathlib import Path
from typing import Any, NamedTuple

from common import ROOT, Home, Targets, parser

EXAMPLES = ROOT / "examples" / "kernels"
ALIGNMENTS = (1, 8, 8, 64, 64)
BY_FOURS = ",".join(f"{4**rows}x{4**cols}" for rows in range(3, 8) for cols in range(4, 8))
Config = dict[str, Any]


class Case(NamedTuple):
    kernel: object
    sizes: str
    default_loss: float | None
    cover: str
    cover_loss: float
    variants: str = ""  # the others are too slow to time everywhere, and never win


CASES = {
    "bf16": Case("matmul:type=bf16", "256..4096", 1.15, "30s", 1.05, "mma,wgmma,wgmma_swapped"),
    "f32": Case("matmul", "256..4096", 1.05, "30s", 1.03, "register,pipelined"),
    "softmax": Case(EXAMPLES / "softmax/softmax.lua", BY_FOURS, 1.08, "30s", 1.04),
    "convolution": Case(EXAMPLES / "convolution/convolution.lua", "128..4096", 1.10, "30s", 1.05),
    "transpose": Case("transpose", "128..8192", 1.10, "30s", 1.05),
    "tokens": Case(
        "matmul:type=bf16", "1..8192x4096x4096", None, "10s", 1.05, "mma,wgmma,wgmma_swapped"
    ),
}


def draw_sizes(tuned: list[list[int]], seed: int, count: int) -> list[str]:
    """Log-uniform in the range, with a fifth of the extents unaligned."""
    draws = random.Random(seed)
    sizes: dict[str, None] = {}
    while len(sizes) < count:
        size = []
        for extents in zip(*tuned):
            least, most = min(extents), max(extents)
            extent = least * (most / least) ** draws.random()
            unit = draws.choice([unit for unit in ALIGNMENTS if unit <= max(extent / 2, 1)])
            size.append(min(max(round(extent / unit) * unit, least), most))
        if size not in tuned:
            sizes["x".join(map(str, size))] = None
    return list(sizes)


class Truth:
    """The exhaustive results. A configuration that they lack or reject counts as wrong."""

    def __init__(self, path: Path) -> None:
        self.times: dict[str, list[tuple[Config, float]]] = {}
        with contextlib.closing(sqlite3.connect(path)) as db:
            for size, config, us in db.execute(
                "SELECT size, config, time_us FROM results WHERE status = 'ok'"
            ):
                self.times.setdefault(size, []).append((json.loads(config), us))
            self.baselines = dict(db.execute("SELECT size, baseline_us FROM best"))

    def time_of(self, size: str, config: Config) -> float:
        return next((us for own, us in self.times[size] if own == config), math.inf)

    def loss(self, size: str, config: Config) -> float:
        return self.time_of(size, config) / min(us for _, us in self.times[size])


def ask(home: Home, run: Any, path: Path, sizes: list[str]) -> dict[str, Config]:
    flags = ("--device", run["device"], "--db", path)
    return {s: home.json("best", run["kernel"], "--size", s, *flags)[0]["config"] for s in sizes}


def score(
    targets: Targets, name: str, truth: Truth, served: dict[str, Config], most: float | None
) -> list[float]:
    losses = sorted(truth.loss(size, config) for size, config in served.items())
    if most:
        targets.at_most(f"{name}: mean loss", statistics.mean(losses), most)
    else:
        targets.report(f"{name}: mean loss", statistics.mean(losses))
    targets.at_most(f"{name}: wrong answers", sum(map(math.isinf, losses)), 0)
    return losses


def measure(name: str, targets: Targets, options: Any) -> None:
    case, home = CASES[name], Home(options.build)
    paths = {part: home.path / f"{name}.{part}.db" for part in ("default", "cover", "truth")}
    tune = (case.kernel, "--sizes", case.sizes)
    default, seconds = home.json(*tune, "--db", paths["default"])
    longer, _ = home.json(*tune, "--cover", case.cover, "--db", paths["cover"])
    sizes = draw_sizes([size["size"] for size in default["sizes"]], options.seed, options.count)
    narrowed = ("--set", f"variant={case.variants}") if case.variants else ()
    exhaustive = ("--strategy", "exhaustive", "--cover", 0, *narrowed, "--db", paths["truth"])
    home.run(case.kernel, "--sizes", ",".join(sizes), *exhaustive)
    for path in paths.values() if options.keep else ():
        shutil.copy(path, options.keep)
    truth = Truth(paths["truth"])

    cover_s = default["cover"]["seconds"]
    targets.at_most(f"{name}: seconds of cover", cover_s, max(1, (seconds - cover_s) / 4))
    served = ask(home, default, paths["default"], sizes)
    label = f"{name}, {default['cover']['probes']} probes by default"
    score(targets, label, truth, served, case.default_loss)

    served = ask(home, longer, paths["cover"], sizes)
    label = f"{name}, {longer['cover']['probes']} in {case.cover}"
    losses = score(targets, label, truth, served, case.cover_loss)
    targets.at_most(f"{label}: 90th percentile", losses[math.ceil(0.9 * len(losses)) - 1], 1.15)
    targets.report(f"{label}: worst", losses[-1])
    predicted = longer["cover"]["expected_loss"]
    targets.report(f"{label}: expected loss", predicted)
    targets.at_most(f"{label}: its error", abs(predicted - statistics.mean(losses)), 0.03)
    if name == "bf16":
        speeds = [truth.baselines[s] / truth.time_of(s, config) for s, config in served.items()]
        targets.at_least(f"{label}: mean speed over cuBLAS", statistics.mean(speeds), 1.2)
        for part in ("default", "cover"):
            shipped = home.path / f"shipped.{part}.db"
            home.run("export", case.kernel, "--format", "db", "-o", shipped, "--db", paths[part])
            targets.at_most(f"{name}, {part}: exported, MB", shipped.stat().st_size / 1e6, 5)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}")
    arguments.add_argument("--seed", type=int, default=1)
    arguments.add_argument("--count", type=int, default=40, help="sizes for each case")
    arguments.add_argument("--keep", type=Path, help="a folder for copies of the databases")
    options = arguments.parse_args()
    if unknown := set(options.cases) - set(CASES):
        arguments.error(f"there is no case {unknown.pop()}")
    targets = Targets()
    for name in options.cases or CASES:
        measure(name, targets, options)
    targets.finish()


if __name__ == "__main__":
    main()
