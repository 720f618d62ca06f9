"""A step with its own source or defines, from tuning to the stored program."""

import shutil

from cli.scripted import ScriptedTest
from harness import TESTS

CHECK = ["check", "apart.lua", "--arch", "sm_90"]


class StepSources(ScriptedTest):
    def setUp(self):
        super().setUp()
        self.env["XDG_CACHE_HOME"] = str(self.home / "cache")
        for path in (TESTS / "gpu" / "specs").glob("apart*"):
            shutil.copy(path, self.home)

    def compiles(self):
        return self.tune_json("apart.lua")["compiled"]

    def test_an_edit_recompiles_only_its_own_steps_and_makes_rows_stale(self):
        self.assertEqual(self.compiles(), 1 + 3 + 2)  # the tuner's kernels, each BN, both steps
        self.assertEqual(self.query("SELECT status FROM results"), [("ok",)] * 3)
        for name, old, new, count in [
            ("apart_step.cu", "+ EXTRA", "- EXTRA", 2),
            ("apart.cu", "+=", "-=", 3),
            ("apart.lua", "EXTRA = 3", "EXTRA = 4", 1),
            ("apart.lua", "EXTRA = 4", "EXTRA = function(BN) return BN // 128 + 7 end", 2),
            ("apart_step.cu", "blockDim.x", "BN", 6),
        ]:
            with self.subTest(new):
                self.edit(name, old, new)
                self.assertEqual(self.compiles(), count)

    def test_a_librarys_macro_may_paste_a_tunables_name(self):
        self.compiles()
        self.edit("apart_step.cu", "__constant__", "#define BLOCK __CONCAT(B, N)\n__constant__")
        self.assertEqual(self.compiles(), 6)

    def test_answers_and_stored_programs_survive_export_and_prune(self):
        self.compiles()
        stored = self.query("SELECT unit, checksum FROM programs")
        self.assertTrue(stored)
        self.tune("export", "apart", "--format", "db", "--output", "small.db")
        self.db.unlink()
        for path in self.home.glob("apart*"):
            path.unlink()
        self.tune("merge", "small.db")
        self.tune("prune")
        kept = self.query("SELECT unit, checksum FROM programs")
        self.assertTrue(kept and set(kept) <= set(stored))
        answer = self.tune_json("best", "apart", "--size", 1000)
        self.assertIn("-DEXTRA=0", answer["nvcc"])
        self.assertEqual(["nvcc" in step for step in answer["steps"]], [False, False, True])
        own = [option for option in answer["steps"][2]["nvcc"] if "EXTRA" in option]
        self.assertEqual(own, ["-DEXTRA=3"])
        notes = self.tune("best", "apart", "--size", 1000, "--nvcc").stderr
        self.assertIn("the step scale has its own defines", notes)

    def test_the_spec_needs_no_source_if_every_step_has_one(self):
        self.edit("apart.lua", '  source = "apart.cu",\n', "")
        self.assertIn("source", self.tune(*CHECK, status=2).stderr)
        self.edit("apart.lua", '{ entry = "shift"', '{ source = "apart.cu", entry = "shift"')
        self.assertEqual(self.tune(*CHECK).stderr, "")

    def test_mistakes_in_a_step_are_named(self):
        for name, old, new, status, message in [
            ("apart.lua", '"apart_step.cu"', '"gone.cu"', 2, "gone.cu"),
            ("apart.lua", "EXTRA = 3", "BN = 3", 2, "'BN' is a tunable too"),
            ("apart.lua", '"y", "y", "n"', '"y", "n"', 2, "scale takes 3 parameters"),
            ("apart_step.cu", "+ EXTRA", "+ oops", 1, 'apart_step.cu(8): error: identifier "oops"'),
        ]:
            with self.subTest(new):
                before = (self.home / name).read_text()
                self.edit(name, old, new)
                self.assertIn(message, self.tune(*CHECK, status=status).stderr)
                self.write(name, before)

    def test_a_variable_in_two_compiles_gets_a_warning(self):
        for name in ("apart.cu", "apart_step.cu"):
            shared = "constexpr int SHARED = 2;\n__device__ int count;\n__constant__"
            self.edit(name, "__constant__", shared)
        self.edit("apart.cu", "bias[0];", "bias[0] + count++;")
        self.assertEqual(self.tune(*CHECK).stderr, "")
        self.edit("apart_step.cu", "+ EXTRA", "+ EXTRA + count")
        self.assertIn("each have their own copy of count;", self.tune(*CHECK).stderr)
