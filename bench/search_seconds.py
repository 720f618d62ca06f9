#!/usr/bin/env python3
"""How many seconds a search needs to come within 5% of the optimum, on recorded compile times.

CACHE is a Kernel Tuner cache of a whole space, which may be gzipped. The clock is that of
`tune replay --jobs`, so only compiles take time.
"""

import csv
import gzip
import json
import math
from pathlib import Path
from statistics import fmean, median, quantiles
from typing import Any

from common import Home, Targets, parser

from search import Space

CLOSE = 1.05
TRIES = 600


def write_recording(cache: Path, path: Path) -> Path:
    data = cache.read_bytes()
    results = json.loads(gzip.decompress(data) if cache.suffix == ".gz" else data)
    names = results["tune_params_keys"]
    with path.open("w") as file:
        writer = csv.writer(file)
        writer.writerow([*names, "time_ms", "compile_ms"])
        for row in results["cache"].values():
            time_ms = row["time"] if isinstance(row.get("time"), float) else ""
            writer.writerow([*(row[name] for name in names), time_ms, row["compile_time"]])
    return path


def seconds_until_close(space: Space, run: Any) -> float:
    answers = zip(map(space.key, run["trace"]), run["answered_s"])
    close = (seconds for key, seconds in answers if space.times[key] <= CLOSE * space.optimum)
    return float(min(close, default=math.inf))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("cache", type=Path, metavar="CACHE")
    arguments.add_argument("--jobs", type=int, default=16)
    arguments.add_argument("--seeds", type=int, default=100)
    arguments.add_argument("--first-seed", type=int, default=1)
    args = arguments.parse_args()
    home, targets = Home(args.build), Targets()
    space = Space(write_recording(args.cache, home.path / "cache.csv"))

    def replay(*flags: object) -> list[Any]:
        command = ["replay", space.path, "--jobs", args.jobs, "--noise", 0.02, *flags]
        seeds = range(args.first_seed, args.first_seed + args.seeds)
        return [home.json(*command, "--seed", seed)[0] for seed in seeds]

    seconds = [seconds_until_close(space, run) for run in replay("--budget", TRIES)]
    targets.report("seconds to come within 5% of the optimum, median", median(seconds))
    targets.report("  for nine seeds in ten", quantiles(seconds, n=10)[-1])
    targets.report(f"  seeds that {TRIES} tries did not bring there", seconds.count(math.inf))
    runs = replay()
    scores = [space.optimum / run["best"]["time_ms"] for run in runs]
    targets.report("with no budget, seconds in all", fmean(max(run["answered_s"]) for run in runs))
    targets.report("  tries", fmean(len(run["trace"]) for run in runs))
    targets.report("  score", fmean(scores))


if __name__ == "__main__":
    main()
