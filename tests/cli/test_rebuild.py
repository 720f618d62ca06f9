"""What `tune best` gives a build script. Times are made up."""

import shlex
import shutil
import subprocess
import unittest

from cli.scripted import SOURCE, ScriptedTest

BEST = ["best", "scripted", "--size", 100]
TARGET = "-gencode=arch=compute_90a,code=sm_90a"
FLAGS = """flags = function(X) return {
  "--use_fast_math", "--maxrregcount=" .. 32 * X, "--device-int128", "-Xptxas -O2", "-DPAIR=1, 2"
} end"""
NEEDS_THEM = """
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#error not sm_90a
#endif
constexpr int pair[] = {PAIR};
static_assert(pair[1] == 2 && X == 2, "the macros");
"""


class Options(ScriptedTest):
    def store(self, *cards, fields=""):
        self.script([5, 3], fields=fields, source=SOURCE + NEEDS_THEM)
        rows = "".join(f"{card},100,{x},{3 - x}\n" for card in cards for x in (1, 2))
        self.write("r.csv", "device,arch,size,X,time_ms\n" + rows)
        self.tune("import", "r.csv", "--kernel", "scripted.lua")

    def test_the_flag_and_json_give_all_and_defines_notes_the_rest(self):
        self.store("H,sm_90", fields=FLAGS)
        best = [*BEST, "--device", "H"]
        flags = [TARGET, "--use_fast_math", "--maxrregcount=64", "-Xptxas", "-O2", r"-DPAIR=1\, 2"]
        printed = self.tune(*best, "--nvcc")
        self.assertEqual((shlex.split(printed.stdout), printed.stderr), ([*flags, "-DX=2"], ""))
        self.assertEqual(self.tune_json(*best)["nvcc"], [*flags, "-DX=2"])
        defines = self.tune(*best, "--defines")
        self.assertEqual(defines.stdout, "-DX=2\n")
        self.assertIn(f"leaves out {TARGET} --use_fast_math --maxrregcount=64", defines.stderr)
        self.refuse([*best, "--nvcc", "--defines"], "choose one")

    @unittest.skipUnless(shutil.which("nvcc"), "needs nvcc")
    def test_nvcc_builds_with_them(self):
        self.store("H,sm_90", fields=FLAGS)
        options = self.tune(*BEST, "--device", "H", "--nvcc").stdout.strip()
        command = f"nvcc {options} -v -c scripted.cu"
        done = subprocess.run(
            command, shell=True, cwd=self.home, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stderr, r"ptxas .*maxrregcount=64")
        self.assertRegex(done.stderr, r"cicc.* -ftz=1")

    def test_plain_and_unknown_targets(self):
        self.store("A,sm_80", "B,")
        self.assertEqual(self.tune(*BEST, "--device", "A", "--defines").stderr, "")
        plain = self.tune(*BEST, "--device", "A", "--nvcc").stdout
        self.assertEqual(plain, "-gencode=arch=compute_80,code=sm_80 -DX=2\n")
        unknown = self.tune(*BEST, "--device", "B", "--nvcc")
        self.assertEqual(unknown.stdout, "-DX=2\n")
        self.assertIn("give --arch", unknown.stderr)

    def test_a_borrowed_answer_is_noted_with_the_nearest_name(self):
        a10, a100, rtx = "NVIDIA A10", "NVIDIA A100-PCIE-40GB", "NVIDIA GeForce RTX 4090"
        self.store(f"{a10},sm_86", f"{a100},sm_80", f"{rtx},sm_89")
        for asked, name in {"A100": a100, "a10": a10, "A100 PCIe": a100, "rtx4090": rtx}.items():
            for form in ([], ["--defines"], ["--json"]):
                stderr = self.tune(*BEST, "--device", asked, *form).stderr
                self.assertIn("borrowed from 'NVIDIA", stderr)
                self.assertIn(f"'{asked}'; the nearest stored name is '{name}'", stderr)
        self.assertEqual(self.tune(*BEST, "--device", a10).stderr, "")
