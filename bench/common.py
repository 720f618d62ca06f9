"""What the benchmarks share: running `tune` from empty caches, and holding figures to targets."""

import argparse
import contextlib
import json
import math
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
CASES = ROOT / "tests" / "cases"
FORMATS = ("csv", "json", "t4", "kernel-tuner", "db", "header")  # of `tune export`


def parser(description: str | None) -> argparse.ArgumentParser:
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    return arguments


class Home:
    """A database and a CUBIN cache that start empty."""

    def __init__(self, build: Path) -> None:
        self.program = build.resolve() / "tune"
        self.folder = tempfile.TemporaryDirectory(prefix="tune-bench-")
        self.path = Path(self.folder.name)
        self.db = self.path / "tune.db"
        self.env = {**os.environ, "XDG_CACHE_HOME": str(self.path), "TUNE_DB": str(self.db)}

    def run(self, *args: object) -> tuple[str, float]:
        """Returns stdout, and the seconds from the start of the process to its end."""
        command = [str(self.program), *map(str, args)]
        start = time.perf_counter()
        done = subprocess.run(command, env=self.env, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
        return done.stdout, seconds

    def json(self, *args: object) -> tuple[Any, float]:
        text, seconds = self.run(*args, "--json")
        return json.loads(text), seconds

    def cost(self, *args: object) -> tuple[float, float]:
        """Seconds, and the most megabytes held."""
        command = [str(self.program), *map(str, args)]
        log = self.path / "log"
        with log.open("w") as output:
            start = time.perf_counter()
            process = subprocess.Popen(command, env=self.env, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read_text()}")
        return seconds, usage.ru_maxrss * 1024 / 1e6


def winning_times(run: Any) -> list[float]:
    return [size["winner"]["time_us"] for size in run["sizes"]]


def time_together(
    home: Home, kernel: object, configs: dict[str, list[dict[str, Any]]]
) -> dict[str, list[float]]:
    """Times the configurations given for each size, by tune's timer. Close ones meet in a final."""
    times = {}
    for size, rivals in configs.items():
        tables = (", ".join(f"{k} = {json.dumps(v)}" for k, v in c.items()) for c in rivals)
        calls = " ".join(f"run:submit{{ {table} }}" for table in tables)
        strategy, path = home.path / "rivals.lua", home.path / f"{size}.db"
        strategy.write_text(f"return function(_, run) {calls} end")
        home.run(kernel, "--sizes", size, "--strategy", strategy, "--db", path)
        with contextlib.closing(sqlite3.connect(path)) as db:
            rows = db.execute("SELECT config, time_us FROM results").fetchall()
        times[size] = [next(us for c, us in rows if json.loads(c) == rival) for rival in rivals]
    return times


def geometric_mean(numbers: Iterable[float]) -> float:
    logs = [math.log(number) for number in numbers]
    return math.exp(sum(logs) / len(logs))


class Targets:
    """Prints each figure beside its target. `finish` exits with 1 if any fell short."""

    def __init__(self) -> None:
        self.missed = 0

    def hold(self, name: str, figure: float, target: str, met: bool) -> None:
        self.missed += not met
        print(f"{name:<62}{figure:>9.4g}  {target:<10}{'' if met else 'MISSED'}", flush=True)

    def at_most(self, name: str, figure: float, most: float) -> None:
        self.hold(name, figure, f"<= {most:.4g}", figure <= most)

    def at_least(self, name: str, figure: float, least: float) -> None:
        self.hold(name, figure, f">= {least:.4g}", figure >= least)

    def report(self, name: str, figure: float) -> None:
        self.hold(name, figure, "", True)

    def finish(self) -> None:
        raise SystemExit(self.missed > 0)


def sanitize(home: Home, targets: Targets) -> None:
    """Runs every winner under memcheck, and the portable ones under racecheck."""
    for tool, script in (("memcheck", "sanitize.py"), ("racecheck", "racecheck.py")):
        command = [sys.executable, "-B", ROOT / "tests/gpu" / script, home.program.parent, home.db]
        status = subprocess.run([str(word) for word in command], check=False).returncode
        targets.at_most(f"the winners under {tool}, exit status", abs(status), 0)
