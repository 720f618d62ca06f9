#!/usr/bin/env python3
"""The kernels that memory limits, against a device copy that moves as many bytes."""

import math

from common import Home, Targets, parser, sanitize

# Each kernel's number of dimensions, and its least speed over the copy.
KERNELS = {
    "vector_add": (1, 0.97),
    "matrix_add": (2, 0.97),
    "transpose": (2, 0.90),
    "reduce": (1, 0.97),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--sides", type=int, nargs="+", default=[4096, 16384], help="N, for N x N elements"
    )
    arguments.add_argument("--budget", help="for each kernel, as tune takes it")
    arguments.add_argument("--sanitize", action="store_true", help="also run compute-sanitizer")
    options = arguments.parse_args()
    budget = ["--budget", options.budget] if options.budget else []
    targets = Targets()
    for kernel, (rank, least) in KERNELS.items():
        sizes = ",".join(str(side if rank == 2 else side * side) for side in options.sides)
        home = Home(options.build)
        run, seconds = home.json(kernel, "--sizes", sizes, "--cover", 0, *budget)
        print(f"\n{kernel} on {run['device']}: {run['measured']} measured in {seconds:.1f} s")
        for size in run["sizes"]:
            shape, us = "x".join(map(str, size["size"])), size["winner"]["time_us"]
            config = " ".join(f"{k}={v}" for k, v in size["winner"]["config"].items())
            print(f"{shape}: {us:.1f} us, {size['bytes'] / us / 1e3:.0f} GB/s, {config}")
            speed = (size["baseline_us"] or math.nan) / us
            targets.at_least(f"{kernel} over a copy at {shape}", speed, least)
        if options.sanitize:
            sanitize(home, targets)
    targets.finish()


if __name__ == "__main__":
    main()
