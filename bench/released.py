#!/usr/bin/env python3
"""The main job on a GPU, with its deep checks and its cover, in turns with a build of the first
release, which has neither."""

import os
from pathlib import Path
from statistics import median

from common import Home, Targets, parser, winning_times

MATMUL = ("matmul", "--sizes", "256..4096")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("released", type=Path, help="the earlier build's folder")
    arguments.add_argument("--pairs", type=int, default=4, help="runs of each build")
    arguments.add_argument("--cores", type=int, help="use only so many; all by default")
    options = arguments.parse_args()
    cores = sorted(os.sched_getaffinity(0))[: options.cores]
    os.sched_setaffinity(0, cores)
    builds = {"released": options.released, "this": options.build}
    seconds: dict[str, list[float]] = {name: [] for name in builds}
    winners: dict[str, list[list[float]]] = {name: [] for name in builds}
    for pair in range(options.pairs):
        # The first run on a machine reads its libraries from the disk, so the order alternates.
        for name in sorted(builds, reverse=pair % 2 == 1):
            run, taken = Home(builds[name]).json(*MATMUL, "--seed", 1 + pair)
            seconds[name].append(taken)
            winners[name].append(winning_times(run))
            print(
                f"{name:<9}{taken:6.2f} s, GPU {run['gpu_busy_s']:.2f} s,"
                f" {run['compiled']} compiles in {run['cores_busy_s']:.0f} s, {winners[name][-1]}",
                flush=True,
            )

    targets = Targets()
    ratios = [new / old for new, old in zip(seconds["this"], seconds["released"])]
    name = f"time over the released build's on {len(cores)} cores, median"
    targets.at_most(name, median(ratios), 0.8 if len(cores) <= 4 else 1)
    by_size = zip(run["sizes"], zip(*winners["this"]), zip(*winners["released"]))
    for size, new, old in by_size:
        name = f"winner's time at {size['size'][0]} over the released build's"
        targets.at_most(name, median(new) / median(old), 1.02)
    targets.finish()


if __name__ == "__main__":
    main()
