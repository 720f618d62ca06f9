#!/usr/bin/env python3
"""Imports two real result files, has Kernel Tuner read our exports, and times exports at scale.

SAMPLES is a folder with convolution_A100_cache.json.gz and convolution_A100_T4.json.gz, from the
FAIR Benchmark Hub for Auto-Tuning, or with those under samples/. Needs `pip install kernel-tuner`.
"""

import contextlib
import importlib
import itertools
import json
import random
import sqlite3
from pathlib import Path
from typing import Any

from common import FORMATS, Home, Targets, parser

FILES = ("convolution_A100_cache.json.gz", "convolution_A100_T4.json.gz")
NAMES = ("BK", "BM", "BN", "STAGES", "TM", "TN")

# Every tunable decides the launch, so `db` can drop no row: its slowest case.
SPEC = """\
local ten = tune.range(1, 10)
return tune.kernel {
  name = "large", size = { "n" }, entry = "k", source = "__global__ void k() {}",
  params = { BK = ten, BM = ten, BN = ten, STAGES = ten, TM = ten, TN = ten },
  block = function(TM, TN) return TM, TN end,
  grid = function(BK, BM, BN, STAGES) return BK * STAGES, BM, BN end,
}
"""


def query(home: Home, sql: str, *values: object) -> Any:
    with contextlib.closing(sqlite3.connect(home.db)) as db, db:
        return db.execute(sql, values).fetchone()


def simulate(path: Path) -> dict[str, Any]:
    """Kernel Tuner's best result for a cache."""
    cache = json.loads(path.read_text())

    def is_recorded(*given: Any) -> bool:
        values = given[0].values() if isinstance(given[0], dict) else given
        return ",".join(map(str, values)) in cache["cache"]

    _, env = importlib.import_module("kernel_tuner").tune_kernel(
        cache["kernel_name"],
        f"__global__ void {cache['kernel_name']}(int n) {{}}",
        cache["problem_size"],
        [importlib.import_module("numpy").int32(0)],
        cache["tune_params"],
        restrictions=is_recorded,
        cache=str(path),
        simulation_mode=True,
        lang="CUDA",
        quiet=True,
    )
    return dict(env["best_config"])


def check_sample(build: Path, path: Path, targets: Targets) -> None:
    home = Home(build)
    print(home.run("import", path)[0].splitlines()[0])
    rows, failed = query(home, "SELECT count(*), sum(status <> 'ok') FROM results")
    kernel, config, best_us = query(home, "SELECT kernel, config, time_us FROM best")
    targets.hold("rows", rows, "4362", rows == 4362)
    targets.hold("failed", failed, "161", failed == 161)
    targets.hold("best, ms", best_us / 1e3, "0.5536", round(best_us / 1e3, 4) == 0.5536)

    home.run("export", kernel, "--format", "kernel-tuner", "-o", home.path / "cache.json")
    theirs = simulate(home.path / "cache.json")
    same = json.loads(config).items() <= theirs.items() and round(theirs["time"], 4) == 0.5536
    targets.hold("Kernel Tuner's best from our export, ms", theirs["time"], "the same", same)

    _, schema = importlib.import_module("kernel_tuner.file_utils").output_file_schema("results")
    validator = importlib.import_module("jsonschema").Draft202012Validator(schema)
    errors = list(
        validator.iter_errors(json.loads(home.run("export", kernel, "--format", "t4")[0]))
    )
    targets.at_most("errors in our T4, by Kernel Tuner's schema", len(errors), 0)


def fill(home: Home, count: int) -> tuple[float, float]:
    """One size with `count` configurations in no order of time, each with eight samples."""
    draws = random.Random(1)
    with (home.path / "large.csv").open("w") as file:
        print(*NAMES, "time_ms", sep=",", file=file)
        for values in itertools.islice(itertools.product(range(1, 11), repeat=6), count):
            failed = draws.random() < 0.05
            print(*values, "" if failed else f"{draws.uniform(0.1, 9):.6f}", sep=",", file=file)
    (home.path / "large.lua").write_text(SPEC)
    where = ("--kernel", home.path / "large.lua", "--device", "Card", "--size", 1024)
    cost = home.cost("import", home.path / "large.csv", *where)
    samples = ", ".join(f"round(time_us * 1.00{i}, 3)" for i in range(8))
    changes = f"samples = 8, spread = 0.004, registers = 64, samples_us = json_array({samples})"
    query(home, f"UPDATE measurements SET {changes} WHERE status = 'ok'")
    return cost


def check_scale(build: Path, count: int, targets: Targets) -> None:
    home = Home(build)
    seconds, megabytes = fill(home, count)
    targets.report(f"import of {count:,} rows of csv, s", seconds)
    targets.report("  MB", megabytes)
    for form in FORMATS:
        (home.path / "out").unlink(missing_ok=True)  # an export replaces no database
        seconds, megabytes = home.cost("export", "large", "--format", form, "-o", home.path / "out")
        targets.at_most(f"export of {count:,} rows as {form}, s", seconds, 15)
        targets.at_most("  MB", megabytes, 500)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("samples", type=Path, nargs="?", metavar="SAMPLES")
    arguments.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    options = arguments.parse_args()
    targets = Targets()
    for count in options.rows:  # first, as a child's peak memory starts from this process's
        check_scale(options.build, count, targets)
    for name in FILES if options.samples else ():
        places = (options.samples / name, options.samples / "samples" / name)
        check_sample(options.build, next((p for p in places if p.exists()), places[0]), targets)
    targets.finish()


if __name__ == "__main__":
    main()
