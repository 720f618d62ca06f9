#!/usr/bin/env python3
"""Scores a strategy on recorded spaces: the optimum's time over the best found after N tries.

FOLDER holds the recordings, as KERNEL_CARD.csv. The targets are for eight spaces of the FAIR
Benchmark Hub for Auto-Tuning (Willemsen, van Nieuwpoort, van Werkhoven;
doi 10.5281/zenodo.15364124; MIT licence).
"""

import csv
import math
import os
import random
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

from common import Home, Targets, parser

TARGETS = {25: 0.88, 50: 0.95, 100: 0.985}
NOISY_TARGET = 0.98
TUNED_PRIOR_TRIES = 200

Config = tuple[str, ...]
Scores = dict[int, float]  # by the number of tries


class Space:
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open() as file:
            rows = list(csv.DictReader(file))
        self.names = [name for name in rows[0] if name not in ("time_ms", "compile_ms")]
        self.times = {self.key(row): float(row["time_ms"] or "inf") for row in rows}
        self.optimum = min(self.times.values())

    def key(self, config: dict[str, object]) -> Config:
        return tuple(str(config[name]) for name in self.names)

    def write(self, path: Path, times: dict[Config, float]) -> Path:
        with path.open("w") as file:
            writer = csv.writer(file)
            writer.writerow([*self.names, "time_ms"])
            writer.writerows([*key, "" if math.isinf(ms) else ms] for key, ms in times.items())
        return path


class Bench:
    def __init__(self, home: Home, strategy: str, seeds: range) -> None:
        self.home, self.strategy, self.seeds = home, strategy, seeds

    def replay(self, space: Space, seed: int, flags: Sequence[object]) -> Scores:
        most = max(TARGETS)
        options = ["--strategy", self.strategy, "--budget", most, "--seed", seed]
        run, _ = self.home.json("replay", space.path, *options, *flags)
        times = [space.times[space.key(config)] for config in run["trace"]]
        scores = {tries: space.optimum / min(times[:tries]) for tries in TARGETS}
        return {**scores, most: space.optimum / run["best"]["time_ms"]}

    def score(self, space: Space, flags: Sequence[object] = ()) -> Scores:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return mean_of(list(pool.map(lambda seed: self.replay(space, seed, flags), self.seeds)))

    def tuned(self, space: Space) -> dict[Config, float]:
        """What a search on that card would have left in the database."""
        run, _ = self.home.json("replay", space.path, "--budget", TUNED_PRIOR_TRIES, "--seed", 0)
        return {key: space.times[key] for key in map(space.key, run["trace"])}

    def score_with_prior(self, space: Space, times: dict[Config, float]) -> Scores:
        return self.score(space, ["--prior", space.write(self.home.path / "prior.csv", times)])


def mean_of(scores: Sequence[Scores]) -> Scores:
    return {tries: fmean(score[tries] for score in scores) for tries in TARGETS}


def reversed_times(space: Space) -> dict[Config, float]:
    return {key: 1 / ms for key, ms in space.times.items() if math.isfinite(ms)}


def shuffled_times(space: Space) -> dict[Config, float]:
    return dict(
        zip(space.times, random.Random(0).sample([*space.times.values()], len(space.times)))
    )


def report(targets: Targets, name: str, scores: Sequence[Scores]) -> None:
    for tries, score in mean_of(scores).items():
        targets.report(f"{name}, after {tries}", score)


def score_priors(
    bench: Bench, spaces: list[Space], alone: dict[Space, Scores], targets: Targets
) -> None:
    pairs = [(a, b) for a in spaces for b in spaces if a is not b and a.names == b.names]
    if pairs:
        report(targets, "spaces that have a sibling card, no prior", [alone[a] for a, _ in pairs])
        scores = [bench.score_with_prior(a, bench.tuned(b)) for a, b in pairs]
        report(targets, f"  with {TUNED_PRIOR_TRIES} tuned results of one sibling", scores)
        scores = [bench.score(a, ["--prior", b.path]) for a, b in pairs]
        report(targets, "  with the whole recording of one sibling", scores)
    lies: dict[str, Callable[[Space], dict[Config, float]]] = {
        "reversed": reversed_times,
        "shuffled": shuffled_times,
    }
    for name, lie in lies.items():
        scores = [bench.score_with_prior(space, lie(space)) for space in spaces]
        report(targets, f"all spaces, with their own times {name} as a prior", scores)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("folder", type=Path, metavar="FOLDER")
    arguments.add_argument("--strategy", default="auto")
    arguments.add_argument("--seeds", type=int, default=20)
    arguments.add_argument("--first-seed", type=int, default=1)
    arguments.add_argument("--no-priors", action="store_true", help="leave out the slower half")
    args = arguments.parse_args()
    spaces = [Space(path) for path in sorted(args.folder.glob("*.csv"))]
    if not spaces:
        raise SystemExit(f"{args.folder} has no recordings")
    seeds = range(args.first_seed, args.first_seed + args.seeds)
    bench, targets = Bench(Home(args.build), args.strategy, seeds), Targets()

    alone = {space: bench.score(space) for space in spaces}
    for space, scores in alone.items():
        print(f"{space.path.stem:<32}", *(f"{score:.3f}" for score in scores.values()))
    for tries, score in mean_of([*alone.values()]).items():
        targets.at_least(f"one at a time, after {tries}", score, TARGETS[tries])
    noisy = mean_of([bench.score(space, ["--in-flight", 16, "--noise", 0.02]) for space in spaces])
    targets.at_least("16 in flight and 2% noise, after 100", noisy[100], NOISY_TARGET)
    if not args.no_priors:
        score_priors(bench, spaces, alone, targets)
    targets.finish()


if __name__ == "__main__":
    main()
