#!/usr/bin/env python3
"""Times libtune on databases of a million measurements, whose times are made up. Needs no GPU.

One kernel has no `flops`, and takes the nearest winner; it is timed with some 2,000 sizes and with
83,000. The other is matmul on a card whose SM count is known, which takes the forecast. Last,
matmul is tuned from a smaller made-up recording, so that a selector answers.
"""

import contextlib
import csv
import json
import math
import random
import sqlite3
import statistics
import subprocess
from pathlib import Path
from typing import Any

from common import CASES, ROOT, Home, Targets, parser

MEASUREMENTS = 1_000_000
OPENINGS = 21
PROBES = 120
SIZES_FOR_GROWTH = 1_000_000  # Half as many fill the cache of answers.
FEWEST_NEW_SIZES = 5000  # With fewer, lookup.c cannot tell the early reads from the later halves.


def plain_spec(home: Home, count: int) -> tuple[str, list[dict[str, str]]]:
    """The lookup case, with one more tunable so that it has `count` configurations."""
    pads = math.ceil(count / 12)
    text = (CASES / "lookup.lua").read_text()
    spec = home.path / "lookup.lua"
    spec.write_text(text.replace("params = {", f"params = {{ PAD = tune.range(1, {pads}),"))
    (home.path / "lookup.cu").write_text((CASES / "lookup.cu").read_text())
    configs = [
        {"PAD": str(pad), "BLOCK": str(32 << shift), "WIDTH": str(width)}
        for pad in range(1, pads + 1)
        for shift in range(6)
        for width in (1, 4)
    ]
    return str(spec), configs[:count]


def matmul_configs() -> list[dict[str, str]]:
    with (ROOT / "kernels_src" / "matmul" / "f32.csv").open() as file:
        rows = list(csv.DictReader(file))
    names = [name for name in rows[0] if name == "variant" or name.isupper()]
    return [{name: row[name] for name in names} for row in rows if row["size"] == rows[0]["size"]]


def random_sizes(rank: int, count: int) -> list[str]:
    dice = random.Random(1)
    sizes: set[str] = set()
    while len(sizes) < count:
        sizes.add("x".join(str(4 * int(2 ** dice.uniform(6, 12))) for _ in range(rank)))
    return sorted(sizes)


def record(home: Home, sizes: list[str], configs: list[dict[str, str]]) -> Path:
    """Random times are the hard case: neighbours share few leaders, and a portfolio fills up."""
    dice = random.Random(2)
    cells = [",".join(config.values()) for config in configs]
    path = home.path / "made-up.csv"
    with path.open("w") as file:
        file.write(f"device,arch,sms,size,{','.join(configs[0])},time_ms\n")
        for size in sizes:
            for config in cells:
                file.write(f"Made-up Card,sm_90,132,{size},{config},{dice.uniform(1, 3):.4f}\n")
    return path


def fill(home: Home, spec: str, rank: int, configs: list[dict[str, str]]) -> int:
    """Imports every configuration at each of enough sizes, and returns how many sizes that is."""
    sizes = random_sizes(rank, math.ceil(MEASUREMENTS / len(configs)))
    home.run("import", record(home, sizes, configs), "--kernel", spec)
    return len(sizes)


def cover(home: Home) -> int:
    """Stores a selector for all that lookup.c asks of matmul. Returns the size of its portfolio."""
    tuned = [f"{n}x{n}x{n}" for n in (256, 1024, 4096, 16384)]
    path = record(home, tuned + random_sizes(3, PROBES), matmul_configs())
    search = ("--strategy", "exhaustive", "--replay", path)
    home.run("matmul", "--sizes", ",".join(tuned), *search, "--cover", "600s")
    with contextlib.closing(sqlite3.connect(home.db)) as db:
        return len(json.loads(db.execute("SELECT portfolio FROM selectors").fetchone()[0]))


def measure(
    program: Path, home: Home, kernel: str, rank: int, new_sizes: int, tokens: int = 0
) -> Any:
    command = [str(part) for part in (program, home.db, kernel, rank, new_sizes, tokens)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def hold(targets: Targets, program: Path, home: Home, kernel: str, rank: int, count: int) -> None:
    openings = [measure(program, home, kernel, rank, 0) for _ in range(OPENINGS)]
    open_ms = statistics.median(opening["open_ms"] for opening in openings)
    targets.at_most("open and first lookup, ms (median)", open_ms, 5)
    targets.at_most("open and first lookup, MB", max(each["open_mb"] for each in openings), 10)
    run = measure(program, home, kernel, rank, count)
    targets.at_most("a repeated lookup, ns", run["repeat_ns"], 100)
    targets.at_most(f"a new size, us (mean of {count}, reads included)", run["new_us"], 50)
    targets.report("a new size, us (mean of the first 1000, mostly reads)", run["early_us"])
    targets.report("memory after all of them, MB", run["end_mb"])
    if count >= SIZES_FOR_GROWTH:
        targets.at_most("its growth over the second half, MB", run["end_mb"] - run["half_mb"], 1)
    cycle = measure(program, home, kernel, rank, 0, 750)
    targets.at_most("cycling through 3,000 sizes, ns", cycle["cycle_ns"], 100)
    # These answers do not fit the processor's caches, so each costs two reads of memory.
    for tokens in (8192, 32768):
        cycle = measure(program, home, kernel, rank, 0, tokens)
        targets.report(f"cycling through 1..{tokens} for each of 4 shapes, ns", cycle["cycle_ns"])
        targets.report("its memory, MB", cycle["cycle_mb"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--new-sizes", type=int, default=1_000_000, help="how many to ask for")
    args = arguments.parse_args()
    if args.new_sizes < FEWEST_NEW_SIZES:
        arguments.error(f"--new-sizes must be at least {FEWEST_NEW_SIZES}")
    program = args.build / "bench" / "bench_lookup"
    targets = Targets()
    for kernel, rank, per_size in (("scale", 2, 500), ("scale", 2, 12), ("matmul", 3, 0)):
        home = Home(args.build)
        spec, configs = plain_spec(home, per_size) if per_size else (kernel, matmul_configs())
        print(f"{kernel}: {fill(home, spec, rank, configs)} sizes of {len(configs)} configurations")
        hold(targets, program, home, kernel, rank, args.new_sizes)
        home.folder.cleanup()
    home = Home(args.build)
    print(f"matmul: a selector of {cover(home)} configurations")
    hold(targets, program, home, "matmul", 3, args.new_sizes)
    home.folder.cleanup()
    targets.finish()


if __name__ == "__main__":
    main()
