"""Steps that are compiled apart: each finds its own kernel, defines and symbols."""

from gpu.library import prepare_winners
from harness import BUILD, TESTS, TuneTest


class StepSources(TuneTest):
    def test_they_are_right_and_the_library_loads_them(self):
        self.tune(TESTS / "gpu" / "specs" / "apart.lua")
        self.assertEqual(self.query("SELECT status FROM results"), [("ok",)] * 3)
        self.assertEqual(len(prepare_winners(BUILD, [self.db])), 1)
