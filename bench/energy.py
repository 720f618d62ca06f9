#!/usr/bin/env python3
"""Energy: how long a run takes, what it saves, whether a second run agrees, and whether NVML's own
counter does over a loop of five seconds. Needs a GPU, and PyTorch for that loop's buffers.
Expect 65 s for matmul, 20 s for vector_add and 10 s for transpose."""

import contextlib
import ctypes
import math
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
    repeated: str = ""  # the sizes of a second run, if there is one
    lengths: tuple[int, ...] = ()  # of its f32 buffers at the last size, if the counter checks that


# That last size is far too large for L2, or bound by arithmetic, since the counter's loop is warm.
SUBJECTS = {
    "matmul": Subject("256..4096", "512,4096", (4096**2,) * 3),
    "vector_add": Subject("64M", "64M", (2**26,) * 3),
    "transpose": Subject("8192"),
}


class CounterError(Exception):
    """The comparison with NVML's counter cannot be made. The other figures still can."""


class TuneError(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 1024))


class Counter:
    """NVML's count of the joules that the current GPU has used, which tune itself never reads."""

    def __init__(self) -> None:
        self.nvml, self.device = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.c_void_p()
        uuid = f"GPU-{torch.cuda.get_device_properties(0).uuid}".encode()
        found = ctypes.byref(self.device)
        if self.nvml.nvmlInit_v2() or self.nvml.nvmlDeviceGetHandleByUUID(uuid, found):
            raise CounterError("NVML does not find the GPU")

    def read(self) -> float:
        count = ctypes.c_ulonglong()
        if self.nvml.nvmlDeviceGetTotalEnergyConsumption(self.device, ctypes.byref(count)):
            raise CounterError("NVML has no energy counter for the GPU")
        return count.value / 1e3

    def next_step(self) -> tuple[float, float]:
        """It moves ten times a second, so a reading has a known time only as it does."""
        before, deadline = self.read(), time.perf_counter() + 1
        while (joules := self.read()) == before:
            if time.perf_counter() > deadline:
                raise CounterError("NVML's energy counter does not move")
        return joules, time.perf_counter()

    def mean_watts(self) -> float:
        time.sleep(SETTLE_S)
        first, first_at = self.next_step()
        time.sleep(LOOP_S)
        last, last_at = self.next_step()
        return (last - first) / (last_at - first_at)


def counted_loop(build: Path, home: Home, kernel: str, extents: list[int]) -> tuple[float, float]:
    """The watts, and the seconds of one launch, of the winner by energy through libtune_cuda."""
    tune = ctypes.CDLL(str(build.resolve() / "libtune_cuda.so.0"))
    db, cuda, error = ctypes.c_void_p(), ctypes.c_void_p(), TuneError()

    def call(function: Any, *args: object) -> None:
        if function(*args, ctypes.byref(error)):
            raise CounterError(error.message.decode())

    tensors = [torch.rand(length, device="cuda") * 2 - 1 for length in SUBJECTS[kernel].lengths]
    size = (ctypes.c_int64 * len(extents))(*extents)
    buffers = (ctypes.c_void_p * len(tensors))(*(tensor.data_ptr() for tensor in tensors))
    what = (kernel.encode(), size, len(size), buffers, len(buffers))
    call(tune.tune_open, bytes(home.db), 0, ctypes.byref(db))
    call(tune.tune_set_objective, db, b"energy", ctypes.c_double(0))
    call(tune.tune_cuda_open, db, ctypes.byref(cuda))

    def launch(count: int) -> Any:
        """On the default stream. Gives an event that follows the launches."""
        for _ in range(count):
            call(tune.tune_cuda_launch, cuda, *what, None)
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
    return watts.result(), launch_s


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


def describe(result: Any) -> str:
    own = result["metrics"]
    joules = f"{1e3 * own['energy']:.4g} mJ ±{50 * own['energy_spread']:.1f}%"
    return f"{joules}, {own['watts']:.0f} W, {1e6 * own['energy'] / own['watts']:.4g} us in a loop"


def report_saving(size: Any, targets: Targets) -> None:
    winner, fastest = size["winner"], size["fastest"]
    slower = 100 * (winner["time_us"] / fastest["time_us"] - 1)
    saved = 100 * (1 - winner["metrics"]["energy"] / fastest["metrics"]["energy"])
    targets.report(f"  saved at {size['size'][0]}, by a winner {slower:.1f}% slower, %", saved)
    print(f"    {describe(winner)}; {winner['time_us']:.4g} us alone")


def compare_with_counter(build: Path, home: Home, kernel: str, size: Any, targets: Targets) -> None:
    try:
        watts, launch_s = counted_loop(build, home, kernel, size["size"])
    except (CounterError, OSError, RuntimeError) as error:
        targets.hold(f"  no counter: {error}", math.nan, "<= 5", met=False)
        return
    apart = percent_apart(size["winner"]["metrics"]["energy"], watts * launch_s)
    targets.at_most(
        f"  against the counter's {watts:.0f} W and {1e6 * launch_s:.4g} us, %", apart, 5
    )


def compare_with_second_run(home: Home, kernel: str, targets: Targets) -> None:
    first = take_energies(home)
    home.run(kernel, "--sizes", SUBJECTS[kernel].repeated, *ENERGY)
    second = take_energies(home)
    both = sorted(first.keys() & second.keys())
    for size in dict.fromkeys(size for size, _ in second):
        apart = [percent_apart(second[key], first[key]) for key in both if key[0] == size]
        worst = max(apart, default=math.nan)
        targets.at_most(f"  two runs at {size}, the worst of {len(apart)}, %", worst, 3)


def measure(build: Path, kernel: str, with_counter: bool, targets: Targets) -> None:
    subject, home = SUBJECTS[kernel], Home(build)
    run, seconds = home.json(kernel, "--sizes", subject.sizes, *ENERGY)
    targets.at_most(f"{kernel} --sizes {subject.sizes} --objective energy, s", seconds, 60)
    for size in run["sizes"]:
        report_saving(size, targets)
    if with_counter and subject.lengths:
        compare_with_counter(build, home, kernel, run["sizes"][-1], targets)
    if subject.repeated:
        compare_with_second_run(home, kernel, targets)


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
