"""The Python package on a GPU, with each framework that is installed."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import unittest
import warnings
from unittest import mock

from harness import BUILD, TESTS, TuneTest

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
sys.path.insert(0, str(BUILD / "python"))
RMS = TESTS.parent / "examples" / "python" / "rms.cu"
NORM = {
    "entry": "rms_norm",
    "args": "out bf16 y[rows, cols], bf16 x[rows, cols], bf16 w[cols], f32 eps, i32 cols",
    "params": {"THREADS": [128, 256, 512, 1024]},
    "constraints": ["cols % THREADS == 0"],
    "block": "THREADS",
    "grid": "rows",
}
# MODE 0 is right but slow. The others crash, hang, and skip their work.
AXPY = """
__global__ void axpy(float *y, const float *x, float a, int n) {
    const int i = blockIdx.x * 256 + threadIdx.x;
    if (MODE == 0) __nanosleep(2000);
    if (MODE == 1) *(volatile float *)8 = 0;
    while (MODE == 2 && *(volatile const float *)x != 1e30f) {}
    if (i < n) y[i] += MODE == 3 ? 0 : a * x[i];
}
"""


def needs(*modules):
    missing = [name for name in ("tune_cuda", *modules) if not importlib.util.find_spec(name)]
    return unittest.skipIf(missing, f"needs {missing}")


class PythonTest(TuneTest):
    def setUp(self):
        super().setUp()
        patch = mock.patch.dict(os.environ, self.env)
        patch.start()
        self.addCleanup(patch.stop)
        self.package = importlib.import_module("tune_cuda")

    def norm(self, **fields):
        return self.package.Kernel(RMS, **{**NORM, **fields})


@needs("torch")
class PyTorch(PythonTest):
    def setUp(self):
        super().setUp()
        self.torch = importlib.import_module("torch")
        self.torch.manual_seed(1)

    def tensors(self, rows=512, cols=4096):
        shapes = ((rows, cols), (rows, cols), (cols,))
        return [self.torch.randn(shape, device="cuda").bfloat16() for shape in shapes]

    def right(self, x, w, eps=1e-6):
        return self.torch.nn.functional.rms_norm(x, w.shape, w, eps)

    def assert_normed(self, y, x, w):
        self.torch.testing.assert_close(y, self.right(x, w).detach())

    def test_the_manuals_walk(self):
        page = (TESTS.parent / "docs" / "python.md").read_text()
        walk = self.write(
            "walk.py", "".join(re.findall(r"^```python\n(.*?)^```", page, re.M | re.S))
        )
        shutil.copy(RMS, self.home)
        env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
        done = subprocess.run(
            [sys.executable, walk], cwd=self.home, env=env, capture_output=True, text=True
        )
        print(done.stdout, done.stderr[-3000:])
        self.assertEqual(done.returncode, 0)
        self.assertIn("vs torch", done.stdout)
        self.assertNotIn("TuneWarning", done.stderr)

    def test_tuning_on_tensors_and_then_on_a_range(self):
        norm, (y, x, w) = self.norm(), self.tensors()
        before = [tensor.clone() for tensor in (y, x, w)]
        print(norm.tune(y, x, w, eps=1e-6, reference=lambda x, w, eps: self.right(x, w, eps)))
        self.assertTrue(all(map(self.torch.equal, (y, x, w), before)))
        print(norm.tune(sizes="1..8192x4096"))
        self.assertEqual({row["status"] for row in norm.results()}, {"ok"})
        for rows in (512, 1, 777):
            y, x, w = self.tensors(rows)
            norm(y, x, self.torch.nn.Parameter(w), eps=1e-6)
            self.assert_normed(y, x, w)
        for words, arrays in {
            "'x' must be of type bf16, not f16": (y, x.half(), w),
            "'w' is on the host": (y, x, w.cpu()),
            "'x' must be contiguous": (y, x.t().contiguous().t(), w),
            "'y' must have the shape (776, 4096)": (y, x[1:], w),
            "'w' at 0x": (y, x, w.repeat(2)[1:4097]),
            "'x' cannot be passed through DLPack": (y, x.to("meta"), w),
        }.items():
            with self.assertRaisesRegex((TypeError, ValueError), re.escape(words)):
                norm(*arrays, eps=1e-6)

    def test_streams_graphs_and_autotune(self):
        torch, (y, x, w) = self.torch, self.tensors()
        norm = self.norm(autotune=True, reference=self.right)
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(2):  # the first call tunes, on what the stream has yet to write
                late = torch.zeros_like(x)
                torch.cuda._sleep(200_000_000)
                late.copy_(x)
                norm(y.zero_(), late, w, 1e-6)
                self.assert_normed(y, x, w)
        torch.cuda.synchronize()
        self.assertEqual(norm.best(x.shape).checked, "here")

        other = self.norm(name="other")
        other.tune(y, x, w, 1e-6)
        graph, z = torch.cuda.CUDAGraph(), torch.empty_like(y)
        with self.assertWarnsRegex(UserWarning, "while a graph"), torch.cuda.graph(graph):
            other(y, x, w, 1e-6)  # which has to load it
            norm(z[:100], x[:100], w, 1e-6)
        x.normal_()
        graph.replay()
        self.assert_normed(y, x, w)
        self.assert_normed(z[:100], x[:100], w)
        self.assertEqual(self.query("SELECT DISTINCT size FROM best"), [("512x4096",)])

    def test_an_operator_can_be_registered_again(self):
        y, x, w = self.tensors()
        first = self.norm().torch_op("again::norm")
        second = self.norm(autotune=True).torch_op("again::norm")
        for op in (second, first):
            op(y.zero_(), x, w, eps=1e-6)
            self.assert_normed(y, x, w)
        with self.assertRaisesRegex(ValueError, "other arguments"):
            self.package.load("reduce").torch_op("again::norm")

    def test_a_kernel_without_a_stored_cubin_is_compiled_at_its_first_call(self):
        matmul = self.package.load("matmul")
        matmul.tune(sizes=1024, replay=True)
        a, b, c = self.torch.rand(3, 1024, 1024, device="cuda")
        matmul(a, b, c)
        self.torch.testing.assert_close(c, (a.double() @ b.double()).float(), rtol=1e-5, atol=0)
        row = matmul.tune(sizes=512, budget=4)[0]
        self.assertEqual(row["baseline"], "cuBLAS")

    def test_a_plain_call_in_a_compiled_function_tunes_and_runs(self):
        norm, (y, x, w) = self.norm(autotune=True), self.tensors()
        self.torch.compile(lambda y, x, w: norm(y, x + x, w, 1e-6), backend="eager")(y, x, w)
        self.assert_normed(y, x + x, w)

    def test_a_builtin_with_scratch_memory_is_first_called_in_a_graph(self):
        torch, reduce = self.torch, self.package.load("reduce")
        x, total = torch.rand(1 << 22, device="cuda"), torch.zeros((), device="cuda")
        reduce.tune(x, total, reference=lambda x: x.double().sum(), budget=8)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            reduce(x, total)
        graph.replay()
        torch.testing.assert_close(total, x.sum(), rtol=1e-5, atol=0)

    def test_bad_configurations_harm_neither_the_tensors_nor_the_session(self):
        torch = self.torch
        axpy = self.package.Kernel(
            AXPY,
            entry="axpy",
            args="inout f32 y[n], f32 x[n], f32 a, i32 n",
            params={"MODE": [3, 2, 1, 0]},
            block=256,
            grid="cdiv(n, 256)",
        )
        y, x = torch.randn(2, 100_000, device="cuda")
        right = y + 0.5 * x
        axpy.tune(y, x, 0.5, reference=lambda y, x, a: y.add_(x, alpha=a), timeout=1)
        statuses = {row["MODE"]: row["status"] for row in axpy.results()}
        self.assertEqual(statuses, {0: "ok", 1: "crash", 2: "timeout", 3: "wrong_output"})
        self.assertEqual(axpy.tune(sizes=5000, set={"MODE": [0, 3]})[0]["MODE"], 0)
        axpy(y, x, 0.5)
        torch.testing.assert_close(y, right)

    def test_fp8_and_complex_tensors(self):
        torch = self.torch
        source = """#include <cuda_fp8.h>
        __global__ void k(__nv_fp8_e4m3 *y, const float2 *x) {
            y[blockIdx.x] = __nv_fp8_e4m3(x[blockIdx.x].y); }"""
        args = "out e4m3 y[n], c64 x[n]"
        kernel = self.package.Kernel(source, entry="k", args=args, block=1, grid="n")
        x = torch.randn(1000, dtype=torch.complex64, device="cuda")
        y = torch.empty(1000, dtype=torch.float8_e4m3fn, device="cuda")
        kernel.tune(y, x, reference=lambda x: x.imag)
        kernel(y, x)
        self.assertTrue(torch.equal(y.float(), x.imag.to(y.dtype).float()))
        with self.assertRaisesRegex(ValueError, "'x' .*conjugate"):
            kernel(y, x.conj())


def rms_norm(x, w, eps):
    wide = x.astype("float32")
    return wide / ((wide * wide).mean(axis=1, keepdims=True) + eps) ** 0.5 * w.astype("float32")


@needs("cupy", "ml_dtypes")
class CuPy(PythonTest):
    def test_tuning_streams_and_graphs(self):
        import cupy
        from ml_dtypes import bfloat16

        def assert_normed(y, x):
            cupy.testing.assert_allclose(y.astype("f"), rms_norm(x, w, 1e-6), rtol=1e-2, atol=1e-4)

        shapes = ((512, 4096), (512, 4096), 4096)
        y, x, w = (cupy.random.standard_normal(s, "f").astype(bfloat16) for s in shapes)
        norm = self.norm()
        results = norm.tune(y, x, w, eps=1e-6, reference=rms_norm, baseline=rms_norm)
        print(results)
        self.assertIn("vs cupy", results.table)
        norm(y, x, w, eps=1e-6)
        assert_normed(y, x)
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            norm(y, x, w, eps=1e-6)
            graph = stream.end_capture()
            x[...] = x[::-1].copy()
            graph.launch(stream)
            assert_normed(y, x)


@needs("jax")
class Jax(PythonTest):
    def test_tuning_and_calling(self):
        import jax
        import numpy

        x, w = (jax.random.normal(jax.random.key(1), s, "bfloat16") for s in ((512, 4096), (4096,)))
        norm, y = self.norm(), jax.numpy.zeros_like(x)
        results = norm.tune(y, x, w, eps=1e-6, reference=rms_norm, baseline=jax.jit(rms_norm))
        print(results)
        self.assertIn("vs jax", results.table)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            norm(y, x, w, eps=1e-6)
        numpy.testing.assert_allclose(y.astype("f"), rms_norm(x, w, 1e-6), rtol=1e-2, atol=1e-4)
        numpy.asarray(y)
        with self.assertWarnsRegex(UserWarning, "'y' has been read on the host"):
            norm(y, x, w, eps=1e-6)
