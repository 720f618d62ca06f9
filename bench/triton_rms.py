"""python.py's peer: examples/python/rms.cu in Triton, also with 24 configurations."""

from typing import Any

import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"BLOCK": 256 << power}, num_warps=warps)
    for power in range(6)
    for warps in (2, 4, 8, 16)
]


def _rms_norm(y, x, w, eps, rows, cols, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    start = tl.program_id(0).to(tl.int64) * cols
    squares = tl.zeros([BLOCK], tl.float32)
    for first in range(0, cols, BLOCK):
        at = first + tl.arange(0, BLOCK)
        values = tl.load(x + start + at, at < cols, 0).to(tl.float32)
        squares += values * values
    factor = tl.rsqrt(tl.sum(squares) / cols + eps)
    for first in range(0, cols, BLOCK):
        at = first + tl.arange(0, BLOCK)
        values = tl.load(x + start + at, at < cols).to(tl.float32)
        weights = tl.load(w + at, at < cols).to(tl.float32)
        tl.store(y + start + at, (values * factor * weights).to(tl.bfloat16), at < cols)


kernel = triton.autotune(CONFIGS, key=["rows", "cols"])(triton.jit(_rms_norm))


def norm(y: Any, x: Any, w: Any, eps: float) -> None:
    rows, cols = x.shape
    kernel[(rows,)](y, x, w, eps, rows, cols)
