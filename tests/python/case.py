"""What the package's tests share: a scratch home, and a kernel whose times are scripted."""

import json
import os
import struct
import subprocess
import sys
from unittest import mock

import tune_cuda
from cli.scripted import ScriptedTest
from harness import TESTS
from python.fakes import Tensor

SOURCE = """\
extern "C" __global__ void scale(float *y, const float *x, const float *w, float a, int cols,
                                 double us, double act)
{
    y[0] = a * x[0] * w[0];
}
"""
ARGS = "out f32 y[rows, cols], f32 x[rows, cols], f32 w[cols], f32 a, i32 cols"


def describe(time="10 + abs(THREADS - 64)", act="0", **fields):
    """THREADS = 64 is the fastest."""
    return {
        "entry": "scale",
        "args": f"{ARGS}, f64 fake_us = {time}, f64 fake_act = {act}",
        "params": {"THREADS": [32, 64, 128]},
        "block": "THREADS",
        "grid": "rows",
        **fields,
    }


def arguments(rows=4, cols=256, kind=Tensor, **where):
    return [kind(shape, **where) for shape in ((rows, cols), (rows, cols), (cols,))]


def bits(number):
    return struct.unpack("I", struct.pack("f", number))[0]


class PackageTest(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.env["FAKE_RUNTIME_LOG"] = str(self.home / "runtime.log")
        self.env["FAKE_GPU_COUNT"] = "2"
        for patch in mock.patch.dict(os.environ, self.env), mock.patch.object(Tensor, "stream", 0):
            patch.start()
            self.addCleanup(patch.stop)
        self.source = self.write("scale.cu", SOURCE)

    def kernel(self, **fields):
        return tune_cuda.Kernel(self.source, **describe(**fields))

    def tuned(self, **fields):
        kernel = self.kernel(**fields)
        kernel.tune(sizes=(4, 256))
        return kernel

    def runtime_calls(self):
        log = self.home / "runtime.log"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def launch(self, kernel, *args, **keywords):
        before = len(self.runtime_calls())
        self.assertIsNone(kernel(*args, **keywords))
        return next(call for call in self.runtime_calls()[before:] if "grid" in call)

    def refuses(self, kind, words, function, *args, **keywords):
        with self.assertRaises(kind) as caught:
            function(*args, **keywords)
        self.assertIn(words, str(caught.exception))

    def python(self, code, **options):
        """Starts another interpreter, in the scratch home, with this file's names."""
        path = f"{os.environ['PYTHONPATH']}:{TESTS}"
        return subprocess.Popen(
            [sys.executable, "-B", "-c", f"from python.case import *\n{code}"],
            cwd=self.home,
            env={**self.env, "PYTHONPATH": path},
            text=True,
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )

    def output_of(self, process):
        stdout, stderr = process.communicate(timeout=200)
        self.assertEqual(process.returncode, 0, stderr)
        return stdout
