"""libtune_cuda and the examples that use it, from nothing but a database."""

import importlib.util
import shutil
import sys

from harness import BUILD, TESTS, TuneTest


class Launch(TuneTest):
    def test_the_library(self):
        specs = shutil.copytree(TESTS / "gpu" / "specs", self.home / "specs")
        self.tune(specs / "scaled.lua", "--sizes", 1000)
        self.tune(f"{specs}/scaled.lua:shifted=true", "--sizes", "1M")
        if int(self.tune_json("devices")[0]["arch"][3:]) >= 90:
            self.tune(specs / "mapped.lua", "--sizes", "50x72")
        shutil.rmtree(specs)
        self.tune("reduce:type=i32", "--sizes", "1M", "--budget", 8)
        # An imported kernel has no CUBIN, so this one is compiled when it is first launched.
        self.tune("import", TESTS.parent / "kernels_src/matmul/f32.csv", "--kernel", "matmul")
        self.succeed(BUILD / "tests/gpu/launch_checks")
        self.succeed(BUILD / "tests/gpu/launch_checks_static")

    def test_a_stored_cubin_needs_no_compiler(self):
        self.tune("matmul", "--sizes", "700x500x300", "--budget", 8)
        self.env["LD_DEBUG"], self.env["LD_DEBUG_OUTPUT"] = "files", str(self.home / "loaded")
        self.assertIn(", 0 elements differ", self.succeed(BUILD / "examples/multiply"))
        loaded = "".join(path.read_text() for path in self.home.glob("loaded.*"))
        self.assertIn("libtune_cuda", loaded)
        self.assertNotIn("libnvrtc", loaded)

    def test_the_first_releases_example_with_ctypes(self):
        if not importlib.util.find_spec("torch"):
            self.skipTest("needs PyTorch")
        self.tune("matmul", "--sizes", 512, "--budget", 8)
        output = self.succeed(sys.executable, TESTS / "cases/released/examples/multiply.py", BUILD)
        self.assertIn("largest difference", output)
