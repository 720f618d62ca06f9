"""libtune_engine in programs that have a CUDA context of their own."""

from harness import BUILD, TESTS, TuneTest

AXPY = TESTS.parent / "examples/kernels/axpy/axpy.lua"


class Engine(TuneTest):
    def test_the_example_survives_a_crash_and_a_hang_and_launches_the_winner(self):
        output = self.succeed(BUILD / "examples/autotune", AXPY)
        self.assertIn("The winner's output is right in this context.", output)
        statuses = "SELECT config ->> 'BUG', status, count(*) FROM results GROUP BY 1, 2"
        self.assertEqual(self.query(statuses), [(0, "ok", 9), (1, "crash", 1), (2, "timeout", 1)])

    def test_the_library(self):
        self.succeed(BUILD / "tests/gpu/engine_checks", AXPY)
