#!/usr/bin/env python3
"""Energy: how long a run takes, what it saves, whether a second run agrees, and whether NVML's own
counter does over a loop of five seconds. Needs a GPU, and PyTorch for that loop's buffers.
matmul takes about 70 s, and each of the others about 25 s."""

import contextlib
import ctypes
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
from common import Home, Targets, parser

LOOP_S, SETTLE_S = 5.0, 0.5
BATCH = 64  # launches
ENERGY = ("--objective", "energy")


class Subject(NamedTuple):
    sizes: str
    repeated: str  # the sizes of the second run
    looped: tuple[int, ...]  # far too large for L2, or bound by arithmetic, as the loop is warm
    lengths: tuple[int, ...]  # of its f32 buffers there


SUBJECTS = {
    "matmul": Subject("256..4096", "512,4096", (4096,) * 3, (4096**2,) * 3),
    "vector_add": Subject("64M", "64M", (2**26,), (2**26,) * 3),
    "transpose": Subject("8192", "8192", (8192, 8192), (8192**2,) * 2),
}


class Counter:
    """NVML's count of the joules that the current GPU has used, which tune itself never reads."""

    def __init__(self) -> None:
        self.nvml, self.device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
        uuid = f"GPU-{torch.cuda.get_device_properties(0).uuid}".encode()
        found = ctypes.byref(self.device)
        if self.nvml.nvmlInit_v2() or self.nvml.nvmlDeviceGetHandleByUUID(uuid, found):
            raise SystemExit("NVML does not find the GPU")

    def read(self) -> float:
        count = ctypes.c_ulonglong()
        if self.nvml.nvmlDeviceGetTotalEnergyConsumption(self.device, ctypes.byref(count)):
            raise SystemExit("NVML has no energy counter for the GPU")
        return count.value / 1e3

    def next_step(self) -> tuple[float, float]:
        """It moves ten times a second, so a reading has a known time only as it does."""
        before = self.read()
        while (joules := self.read()) == before:
            pass
        return joules, time.perf_counter()

    def mean_watts(self) -> float:
        time.sleep(SETTLE_S)
        first, first_at = self.next_step()
        time.sleep(LOOP_S)
        last, last_at = self.next_step()
        return (last - first) / (last_at - first_at)


def counted_joules(build: Path, home: Home, kernel: str, objective: str) -> float:
    """Of one launch of the objective's winner, through libtune_cuda."""
    subject = SUBJECTS[kernel]
    tune = ctypes.CDLL(str(build.resolve() / "libtune_cuda.so.0"))
    db, cuda = ctypes.c_void_p(), ctypes.c_void_p()
    if (
        tune.tune_open(bytes(home.db), 0, ctypes.byref(db), None)
        or tune.tune_set_objective(db, objective.encode(), ctypes.c_double(0), None)
        or tune.tune_cuda_open(db, ctypes.byref(cuda), None)
    ):
        raise SystemExit("cannot open the launch library")
    tensors = [torch.rand(length, device="cuda") * 2 - 1 for length in subject.lengths]
    size = (ctypes.c_int64 * len(subject.looped))(*subject.looped)
    buffers = (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))

    def launch(count: int) -> Any:
        """On the default stream. Gives an event that follows the launches."""
        what = (kernel.encode(), size, len(size), buffers, len(buffers))
        if any(tune.tune_cuda_launch(cuda, *what, None, None) for _ in range(count)):
            raise SystemExit(f"cannot launch {kernel}")
        event = torch.cuda.Event(enable_timing=True)
        event.record()
        return event

    counter = Counter()
    events = [launch(1)]
    with ThreadPoolExecutor() as thread:
        watts = thread.submit(counter.mean_watts)
        while not watts.done():  # one batch is always queued, so the GPU never idles
            events.append(launch(BATCH))
            events[-2].synchronize()
    events[-1].synchronize()
    settled = events[len(events) // 10 :]
    launch_s: float = settled[0].elapsed_time(settled[-1]) / 1e3 / (BATCH * (len(settled) - 1))
    tune.tune_cuda_close(cuda)
    tune.tune_close(db)
    return watts.result() * launch_s


def take_energies(home: Home) -> dict[tuple[str, str], float]:
    """Removes them from the database, so that the next run measures the same contenders again."""
    with contextlib.closing(sqlite3.connect(home.db)) as db, db:
        rows = db.execute(
            "SELECT size, config, value FROM metrics WHERE name = 'energy'"
        ).fetchall()
        db.execute("UPDATE measurements SET metrics = NULL")
        db.execute("DELETE FROM winners")
    return {(size, config): joules for size, config, joules in rows}


def percent_apart(a: float, b: float) -> float:
    return 100 * abs(a / b - 1)


def measure(build: Path, kernel: str, with_counter: bool, targets: Targets) -> None:
    subject, home = SUBJECTS[kernel], Home(build)
    run, seconds = home.json(kernel, "--sizes", subject.sizes, *ENERGY)
    targets.at_most(f"{kernel} --sizes {subject.sizes} --objective energy, s", seconds, 60)
    for size in run["sizes"]:
        winner, fastest = size["winner"], size["fastest"]
        own = winner["metrics"]
        slower = 100 * (winner["time_us"] / fastest["time_us"] - 1)
        facts = f"{1e3 * own['energy']:.4g} mJ, {own['watts']:.0f} W, {slower:.1f}% slower"
        saved = 100 * (1 - own["energy"] / fastest["metrics"]["energy"])
        targets.report(f"  saved at {size['size'][0]} ({facts}), %", saved)
    largest = run["sizes"][-1]
    looped = {"energy": largest["winner"], "time": largest["fastest"]}
    if largest["winner"]["config"] == largest["fastest"]["config"]:
        del looped["time"]
    for objective, result in looped.items() if with_counter else ():
        counted = counted_joules(build, home, kernel, objective)
        name = f"  the winner by {objective} against the counter's {1e3 * counted:.4g} mJ, %"
        targets.at_most(name, percent_apart(result["metrics"]["energy"], counted), 5)
    first = take_energies(home)
    home.run(kernel, "--sizes", subject.repeated, *ENERGY)
    second = take_energies(home)
    for name in dict.fromkeys(size for size, _ in second):
        apart = [percent_apart(second[key], first[key]) for key in second if key[0] == name]
        targets.at_most(f"  two runs at {name}, the worst of {len(apart)}, %", max(apart), 3)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--kernels", default=",".join(SUBJECTS), help="which of them to run")
    arguments.add_argument("--no-counter", action="store_true", help="skip the 5 s loops")
    options = arguments.parse_args()
    targets = Targets()
    for kernel in options.kernels.split(","):
        measure(options.build, kernel, not options.no_counter, targets)
    targets.finish()


if __name__ == "__main__":
    main()
