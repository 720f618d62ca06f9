"""Programs written for the first release still work. Run these through CTest.

cases/released/ has that release's examples and headers, byte for byte as in commit e8c69f2. They
are built against those headers, and linked to this build's libraries.
"""

import json
import os
import re
import subprocess
import sys

from harness import BUILD, CASES, TuneTest

RELEASED = CASES / "released"
EXAMPLES = RELEASED / "examples"
SYSTEM = ["-lm", "-ldl", "-lrt", "-lpthread"]
LINKAGES = ("so", "a")
SIZES = [f"{n}x{n}x{n}" for n in (256, 512, 1024)]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


class Released(TuneTest):
    def setUp(self):
        super().setUp()
        self.tune("matmul", "--sizes", "256..1024", "--replay")

    def execute(self, *command, env=None):
        env = {**self.env, "LD_LIBRARY_PATH": str(BUILD), **(env or {})}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=300)

    def build(self, name, *arguments):
        program = self.home / name
        compiler = [os.environ["CC"], "-Wall", "-Werror", f"-I{RELEASED}/include"]
        result = self.execute(*compiler, EXAMPLES / f"{name}.c", *arguments, *SYSTEM, "-o", program)
        self.assertEqual(result.returncode, 0, result.stderr)
        return program

    def best(self, size):
        return self.tune_json("best", "matmul", "--size", size)

    def assert_fails_for_lack_of_a_gpu(self, result):
        self.assertEqual((result.returncode, result.stdout), (1, ""), result.stderr)
        self.assertRegex(result.stderr, r"\A.*(driver|GPU|device).*\n\Z")

    def test_lookup(self):
        best = self.best("1000x3000x500")
        [step] = best["steps"]
        grid, block = step["grid"], step["block"]
        for suffix in LINKAGES:
            with self.subTest(suffix):
                program = self.build("lookup", BUILD / f"libtune.{suffix}")
                answer, launch = self.execute(program).stdout.splitlines()
                self.assertIn("matmul at 1000x3000x500 (near)", answer)
                self.assertEqual(json.loads(re.search(r"{.*}", answer)[0]), best["config"])
                threads = block[0] * block[1]
                self.assertEqual(launch, f"grid {grid[0]} x {grid[1]}, {threads} threads a block")
                failed = self.execute(program, env={"TUNE_DB": str(self.home / "missing.db")})
                self.assertEqual(failed.returncode, 1)
                self.assertRegex(failed.stderr, r"\Athere is no database at .*missing\.db\n\Z")

    def test_multiply(self):
        cuda = [f"-I{os.environ['TUNE_CUDA_INCLUDE_DIR']}", os.environ["TUNE_CUDART_ARCHIVE"]]
        has_gpu = self.execute(self.program, "devices").returncode == 0
        for suffix in LINKAGES:
            with self.subTest(suffix):
                libraries = [BUILD / f"lib{name}.{suffix}" for name in ("tune_cuda", "tune")]
                program = self.build("multiply", *libraries, *cuda)
                self.assert_fails_for_lack_of_a_gpu(self.execute(program, env=NO_GPU))
                if has_gpu:
                    self.assertIn(", 0 elements differ", self.execute(program).stdout)

    def test_multiply_from_python(self):
        """Without a GPU it stops before its first tensor, so PyTorch need only have that type."""
        self.write("torch.py", "class Tensor: pass\n")
        env = {**NO_GPU, "PYTHONPATH": str(self.home)}
        result = self.execute(sys.executable, EXAMPLES / "multiply.py", BUILD, env=env)
        self.assert_fails_for_lack_of_a_gpu(result)

    def test_the_query(self):
        rows = self.query((EXAMPLES / "best.sql").read_text())
        self.assertEqual([row[1] for row in rows], SIZES)
        for device, size, us, bm, config in rows:
            best = self.best(size)
            self.assertEqual((device, json.loads(config)), (best["device"], best["config"]))
            self.assertEqual(bm, best["config"]["BM"])
            self.assertAlmostEqual(us, best["time_us"], delta=0.06)

    def test_the_strategy(self):
        usual_us = self.best(1024)["time_us"]
        self.db.unlink()
        strategy = ["--strategy", EXAMPLES / "strategy.lua"]
        report = self.tune_json("matmul", "--sizes", 1024, "--replay", *strategy)
        self.assertGreater(report["measured"], 32)
        self.assertLess(self.best(1024)["time_us"], 1.25 * usual_us)
