#!/usr/bin/env python3
"""Tunes each kernel under examples/ from empty caches, and prints its gain over the default."""

from common import ROOT, Home, parser

EXAMPLES = ("convolution", "spmv", "softmax", "histogram")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--budget", default="4s", help="for each kernel")
    options = arguments.parse_args()
    print(Home(options.build).json("devices")[0][0]["name"])
    print(f"{'kernel':<13}{'size':<12}{'default us':>11}{'tuned us':>10}{'speed-up':>10}  winner")
    for name in EXAMPLES:
        spec = ROOT / "examples" / "kernels" / name / f"{name}.lua"
        run, _ = Home(options.build).json(spec, "--budget", options.budget, "--cover", 0)
        for result in run["sizes"]:
            size = "x".join(map(str, result["size"]))
            before, after = result["default"]["time_us"], result["winner"]["time_us"]
            config = " ".join(f"{k}={v}" for k, v in result["winner"]["config"].items())
            times = f"{before:>11.1f}{after:>10.1f}{before / after:>9.2f}x"
            print(f"{name:<13}{size:<12}{times}  {config}", flush=True)


if __name__ == "__main__":
    main()
