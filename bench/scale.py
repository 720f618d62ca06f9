#!/usr/bin/env python3
"""Time and memory of report, export and merge, at 100,000 and 1,000,000 made-up measurements.

Needs no GPU, and about 2 GB in $TMPDIR.
"""

import contextlib
import itertools
import random
import shutil
import sqlite3
from collections.abc import Iterator
from pathlib import Path

from common import FORMATS, Home, Targets, parser

COUNTS = (100_000, 1_000_000)
MOST_SECONDS, MOST_MB = 15, 500
MOST_GROWTH = 15  # for ten times the rows; sorting them would take twelve times as long
TUNABLES = ("BLOCK_X", "BLOCK_Y", "TILE", "UNROLL")
SHARDS = 8

SPEC = """
local digit = tune.range(1, 10)
return tune.kernel {
  name = "wide", size = { "n" }, source = "wide.cu", entry = "wide", block = 32, grid = 1,
  args = { { "out", "f32", len = 1, role = "out" } }, bytes = function(n) return 1e6 * n end,
  params = { BLOCK_X = digit, BLOCK_Y = digit, TILE = digit, UNROLL = digit },
  default = { BLOCK_X = 1, BLOCK_Y = 1, TILE = 1, UNROLL = 1 },
}
"""

# An import has one sample a row, and nothing from the compiler or from finals.
AS_IF_MEASURED = """
UPDATE measurements SET samples = 5, spread = 0.01, registers = 40, shared_bytes = 0,
  spill_bytes = 0, driver = 13000, nvrtc = 13000, samples_us = printf('[%.7g,%.7g,%.7g,%.7g,%.7g]',
  time_us * 0.99, time_us * 0.995, time_us, time_us * 1.005, time_us * 1.01) WHERE time_us;
UPDATE measurements SET finalist = 1 WHERE id IN (SELECT winner_id FROM problems);
UPDATE problems SET origin = 'measured', settled = 1;
"""

KEEP_ONE_IN = """
DELETE FROM measurements WHERE id % {parts} <> {part};
UPDATE problems SET winner_id = (SELECT id FROM measurements
  WHERE problem_id = problems.id AND stale = 0 AND time_us > 0 ORDER BY time_us LIMIT 1);
UPDATE measurements SET finalist = 1 WHERE id IN (SELECT winner_id FROM problems);
VACUUM;
"""

MEASURE_AGAIN = "UPDATE measurements SET time_us = time_us * 1.01, stored_at = '2100-01-01';"
EDIT_SPEC = """
UPDATE files SET content = content || '-- edited' WHERE path = 'wide.lua';
UPDATE kernels SET files_hash = 1;
"""


def change(path: Path, script: str) -> None:
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -8192;" + script)


def make_database(home: Home, count: int, per_size: int) -> None:
    dice = random.Random(1)
    configs = list(itertools.product(range(1, 11), repeat=len(TUNABLES)))[:per_size]
    (home.path / "wide.cu").write_text("__global__ void wide(float *out) { *out = 1; }\n")
    (home.path / "wide.lua").write_text(SPEC)
    with (home.path / "wide.csv").open("w") as out:
        print("device,arch,size", *TUNABLES, "time_ms", sep=",", file=out)
        for size, (x, y, tile, unroll) in itertools.product(
            range(1, count // per_size + 1), configs
        ):
            ms = (
                size * (10 + (x - 4) ** 2 + abs(y - tile) + unroll / 4) * dice.uniform(1, 1.1) / 1e3
            )
            shown = f"{ms:.6g}" if dice.random() > 0.03 else ""
            out.write(f"Card,sm_90,{size},{x},{y},{tile},{unroll},{shown}\n")
    home.run("import", home.path / "wide.csv", "--kernel", home.path / "wide.lua")
    change(home.db, AS_IF_MEASURED)


def derive(source: Path, name: str, script: str) -> Path:
    path = Path(shutil.copy(source, source.with_name(name)))
    change(path, script)
    return path


def commands(home: Home) -> Iterator[tuple[str, list[object]]]:
    out = home.path / "out"
    yield "report", ["report", "wide", "-o", out]
    for name in FORMATS:
        out.unlink(missing_ok=True)
        one_size = ["--size", 1] if name == "kernel-tuner" else []
        label = f"export {name}{', which holds one size' if one_size else ''}"
        yield label, ["export", "wide", "--format", name, "-o", out, *one_size]
    parts = [
        derive(home.db, f"{part}.db", KEEP_ONE_IN.format(parts=SHARDS, part=part))
        for part in range(SHARDS)
    ]
    out.unlink(missing_ok=True)
    yield f"merge {SHARDS} slices", ["merge", *parts, "--db", out]
    yield "merge them again", ["merge", *parts, "--db", out]
    half = derive(home.db, "half.db", KEEP_ONE_IN.format(parts=2, part=0))
    out.unlink(missing_ok=True)
    again = derive(half, "other.db", MEASURE_AGAIN)
    yield "merge two measurements of everything", ["merge", half, again, "--db", out]
    out.unlink(missing_ok=True)
    edited = derive(home.db, "other.db", KEEP_ONE_IN.format(parts=2, part=1) + EDIT_SPEC)
    yield "merge two versions of the spec", ["merge", half, edited, "--db", out]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--only", default="", help="the commands whose name begins so")
    arguments.add_argument(
        "--per-size", type=int, default=10_000, choices=(100, 1000, 10_000), help="configurations"
    )
    options = arguments.parse_args()
    targets = Targets()
    earlier: dict[str, float] = {}
    for count in COUNTS:
        home = Home(options.build)
        with home.folder:
            make_database(home, count, options.per_size)
            for name, args in commands(home):
                if not name.startswith(options.only):
                    continue
                seconds, megabytes = home.cost(*args)
                targets.at_most(f"{count:,} rows, {name}: s", seconds, MOST_SECONDS)
                targets.at_most(f"{count:,} rows, {name}: MB", megabytes, MOST_MB)
                if name in earlier:
                    targets.at_most("  times as long", seconds / earlier[name], MOST_GROWTH)
                earlier[name] = seconds
    targets.finish()


if __name__ == "__main__":
    main()
