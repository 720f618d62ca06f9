#!/usr/bin/env python3
"""Launching through the library: whether it is right at sizes that were never tuned, and what it
costs the host. Needs a GPU, and PyTorch to check the products."""

import contextlib
import ctypes
import random
import sqlite3
import subprocess
from pathlib import Path

import torch
from common import Home, Targets, parser

Size = tuple[int, int, int]


def sizes_between(seed: int) -> list[Size]:
    """Ten squares and ten other shapes, each side log-uniform from 256 to 4096."""
    chance = random.Random(seed)
    sides = [round(2 ** chance.uniform(8, 12)) for _ in range(40)]
    squares = [(n, n, n) for n in sides[:10]]
    return squares + list(zip(sides[10:20], sides[20:30], sides[30:]))


def count_wrong_products(build: Path, home: Home, sizes: list[Size]) -> int:
    tune = ctypes.CDLL(str(build.resolve() / "libtune_cuda.so.0"))
    db, cuda = ctypes.c_void_p(), ctypes.c_void_p()
    if tune.tune_open(bytes(home.db), 0, ctypes.byref(db), None) or tune.tune_cuda_open(
        db, ctypes.byref(cuda), None
    ):
        raise SystemExit("cannot open the launch library")
    wrong = 0
    for m, n, k in sizes:
        a, b = (torch.rand(shape, device="cuda") * 2 - 1 for shape in ((m, k), (k, n)))
        c = torch.full((m, n), torch.nan, device="cuda")
        size = (ctypes.c_int64 * 3)(m, n, k)
        buffers = (ctypes.c_void_p * 3)(a.data_ptr(), b.data_ptr(), c.data_ptr())
        status = tune.tune_cuda_launch(cuda, b"matmul", size, 3, buffers, 3, None, None)
        error = (c - a.double() @ b.double()).abs().max().item()
        wrong += status != 0 or not error <= 4 * k * 2**-24  # the spec's own tolerance
    tune.tune_cuda_close(cuda)
    tune.tune_close(db)
    return wrong


def untuned_sizes(build: Path, seed: int, targets: Targets) -> None:
    home = Home(build)
    home.run("matmul", "--sizes", "256..4096")
    wrong = count_wrong_products(build, home, sizes_between(seed))
    targets.at_most("wrong products of 20", wrong, 0)


def host_cost(build: Path, targets: Targets) -> None:
    home = Home(build)
    home.run("vector_add", "--sizes", 4096, "--budget", 1)  # so that it stores one CUBIN
    with contextlib.closing(sqlite3.connect(home.db)) as db:
        [(names, cubin)] = db.execute("SELECT names, cubin FROM programs")
    home.run("reduce", "--sizes", 4096, "--budget", 8)
    (home.path / "winner.cubin").write_bytes(cubin)
    command = [build / "bench" / "launch_cost", home.path / "winner.cubin", names.rstrip(b"\0")]
    env = {**home.env, "LD_LIBRARY_PATH": f"{build}:{home.env.get('LD_LIBRARY_PATH', '')}"}
    output = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
    plain, library, two_steps = map(float, output.split())
    targets.report("cudaLaunchKernel, us", plain)
    targets.at_most("  more through the library, us", library - plain, 1)
    targets.report("two steps and scratch memory through the library, us", two_steps)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--seed", type=int, default=1, help="for the sizes")
    options = arguments.parse_args()
    targets = Targets()
    host_cost(options.build, targets)
    untuned_sizes(options.build, options.seed, targets)
    targets.finish()


if __name__ == "__main__":
    main()
