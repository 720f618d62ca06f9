#!/usr/bin/env python3
"""The scripts in examples/kernel_tuner, run by Kernel Tuner and by tune from empty caches, with
only the import changed. Needs a GPU and the packages kernel-tuner, cuda-bindings and CuPy."""

import importlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from common import ROOT, Home, Targets, geometric_mean, parser

SCRIPTS = ROOT / "examples" / "kernel_tuner"
OURS, THEIRS = "tune_cuda.kernel_tuner", "kernel_tuner"


def run_here(script: Path, package: str, rival: Any) -> dict[str, Any]:
    """`tuning_s` is for the import and the call, and leaves out making the data and the answer.
    With a `rival`, the two winners then meet in a run of their own."""
    importlib.import_module("numpy")
    start = time.perf_counter()
    module: Any = importlib.import_module(package)
    seconds, calls, tune_kernel = [time.perf_counter() - start], [], module.tune_kernel

    def timed(*args: Any, **keywords: Any) -> Any:
        calls.append((args, keywords))
        before = time.perf_counter()
        outcome = tune_kernel(*args, **keywords)
        seconds.append(time.perf_counter() - before)
        return outcome

    module.tune_kernel = timed
    names: dict[str, Any] = {}
    exec(script.read_text().replace(f"from {OURS} import", f"from {package} import"), names)
    report: dict[str, Any] = {"tuning_s": sum(seconds), "script_s": time.perf_counter() - start}
    args, keywords = calls[0]

    def values(row: Any) -> list[Any]:
        return [row[name] for name in args[4]]

    report["device"] = names["env"]["device_name"]
    report["valid"] = sorted(values(row) for row in names["results"] if "__error__" not in row)
    report["winner"] = values(names["env"]["best_config"])
    if rival:
        pair = [report["winner"], rival]
        rows, _ = tune_kernel(*args, **{**keywords, "restrictions": lambda p: values(p) in pair})
        objective = keywords.get("objective", "time")
        ours, its = (next(row for row in rows if values(row) == winner) for winner in pair)
        ratio = ours[objective] / its[objective]
        report["ratio"] = 1 / ratio if keywords.get("objective_higher_is_better") else ratio
        report["times_us"] = [1e3 * ours["time"], 1e3 * its["time"]]
    return report


def run_apart(home: Home, script: Path, package: str, rival: Any = None) -> Any:
    paths = [str(home.program.parent / "python"), *filter(None, [os.environ.get("PYTHONPATH")])]
    caches = {name: str(home.path / name) for name in ("CUDA_CACHE_PATH", "CUPY_CACHE_DIR")}
    env = {**home.env, **caches, "PYTHONPATH": os.pathsep.join(paths)}
    job = json.dumps([str(script), package, rival])
    command = [sys.executable, str(Path(__file__).resolve()), "--job", job]
    done = subprocess.run(command, env=env, cwd=home.path, stdout=subprocess.PIPE, check=False)
    if done.returncode:
        raise SystemExit(f"{script.name} failed under {package}:\n{done.stdout[-2000:].decode()}")
    return json.loads(done.stdout.splitlines()[-1])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("scripts", nargs="*", type=Path, help="by default, all five")
    arguments.add_argument("--job", type=json.loads, help="used by this script for its children")
    options = arguments.parse_args()
    if options.job:
        print(json.dumps(run_here(Path(options.job[0]), *options.job[1:])))
        return
    pairs, our_home, its_home = [], Home(options.build), Home(options.build)
    for script in options.scripts or sorted(SCRIPTS.glob("*.py")):
        its = run_apart(its_home, script.resolve(), THEIRS)
        ours = run_apart(our_home, script.resolve(), OURS, its["winner"])
        pairs.append((ours, its))
        for name, run, time_us in zip(("tune", "Kernel Tuner"), (ours, its), ours["times_us"]):
            print(
                f"{script.stem:<12} {name:<13} {len(run['valid']):>4} valid "
                f"{run['tuning_s']:>6.2f} s  winner {time_us:.2f} us {run['winner']}",
                flush=True,
            )

    def times_as_fast(key: str) -> float:
        return float(sum(its[key] for _, its in pairs) / sum(ours[key] for ours, _ in pairs))

    targets = Targets()
    print(f"{pairs[0][0]['device']}, {len(os.sched_getaffinity(0))} cores")
    differing = sum(ours["valid"] != its["valid"] for ours, its in pairs)
    targets.at_most("scripts whose valid configurations differ", differing, 0)
    targets.report("Kernel Tuner, s", sum(its["tuning_s"] for _, its in pairs))
    targets.report("tune, s", sum(ours["tuning_s"] for ours, _ in pairs))
    targets.at_least("  times as fast", times_as_fast("tuning_s"), 10)
    targets.report("  with making the data and the answers", times_as_fast("script_s"))
    ratio = geometric_mean(ours["ratio"] for ours, _ in pairs)
    targets.at_most("our winners' cost over its, by our timer, geometric mean", ratio, 1)
    targets.finish()


if __name__ == "__main__":
    main()
