#!/usr/bin/env python3
"""Multiplies two PyTorch tensors with the tuned kernel, through ctypes.

Usage: multiply.py [FOLDER], where FOLDER holds libtune_cuda.so.0 if the loader cannot find it.
"""

import ctypes
import sys
from pathlib import Path

import torch


class Error(ctypes.Structure):
    _fields_ = [("status", ctypes.c_int), ("message", ctypes.c_char * 1024)]


tune = ctypes.CDLL(str(Path(*sys.argv[1:], "libtune_cuda.so.0")))


def call(name: str, *args: object) -> None:
    error = Error()
    if getattr(tune, name)(*args, ctypes.byref(error)) != 0:
        raise SystemExit(error.message.decode())


def matmul(cuda: ctypes.c_void_p, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    a, b = a.contiguous(), b.contiguous()
    c = a.new_empty(a.shape[0], b.shape[1])
    size = (ctypes.c_int64 * 3)(a.shape[0], b.shape[1], a.shape[1])
    buffers = (ctypes.c_void_p * 3)(a.data_ptr(), b.data_ptr(), c.data_ptr())
    stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
    call("tune_cuda_launch", cuda, b"matmul", size, 3, buffers, 3, stream)
    return c


def main() -> None:
    db, cuda = ctypes.c_void_p(), ctypes.c_void_p()
    call("tune_open", None, 0, ctypes.byref(db))
    call("tune_cuda_open", db, ctypes.byref(cuda))
    a, b = torch.randn(700, 300, device="cuda"), torch.randn(300, 500, device="cuda")
    difference = (matmul(cuda, a, b) - a.double() @ b.double()).abs().max().item()
    print(f"largest difference from PyTorch in FP64: {difference:.2g}")
    tune.tune_cuda_close(cuda)
    tune.tune_close(db)
    sys.exit(not difference < 1e-3)


if __name__ == "__main__":
    main()
