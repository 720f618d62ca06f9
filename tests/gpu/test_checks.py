"""No wrong kernel is crowned, and no kernel takes the run down."""

import signal
import time

from harness import CASES, TESTS, TuneTest

SPECS = TESTS / "gpu" / "specs"


class Faults(TuneTest):
    def test_each_fault_gets_its_status(self):
        run = self.tune_json(
            CASES / "faults.lua", "--sizes", 100000, "--strategy", "exhaustive", "--timeout", "2s"
        )
        self.assertEqual(
            self.by_tunable("MODE"),
            {
                0: "ok",
                1: "ok",
                2: "wrong_output",
                3: "out_of_bounds",
                4: "wrong_output",
                5: "crash",
                6: "timeout",
                7: "compile_error",
                8: "over_limit",
                9: "wrong_output",
                10: "wrong_output",
            },
        )
        self.assertEqual(run["sizes"][0]["winner"]["config"], {"MODE": 1})
        reasons = self.by_tunable("MODE", "message")
        self.assertIn("0 bytes past its end", reasons[3])
        self.assertIn("out[33333] is NaN", reasons[4])
        self.assertIn("illegal memory access", reasons[5])
        self.assertIn("changed its input 'in'", reasons[9])

    def test_ctrl_c_during_a_hung_kernel(self):
        self.write(
            "hang.lua",
            "return function(_, run) run:measure{ MODE = 1 }; print('go'); "
            "run:measure{ MODE = 6 } end",
        )
        args = (CASES / "faults.lua", "--sizes", 1000, "--strategy", "hang.lua", "--timeout", "5m")
        with self.start(*args) as process:
            self.assertIn("go\n", process.stderr)
            time.sleep(0.7)
            with open(f"/proc/{process.pid}/task/{process.pid}/children") as listing:
                workers = listing.read().split()
            process.send_signal(signal.SIGINT)
            self.assertEqual(process.wait(timeout=10), 130)
        self.assertTrue(workers)
        for pid in workers:
            self.assertRaises(FileNotFoundError, open, f"/proc/{pid}/stat")
        self.assertEqual(self.by_tunable("MODE"), {0: "ok", 1: "ok"})


class Conduct(TuneTest):
    STATUSES = {
        0: "ok",
        1: "wrong_output",
        2: "ok",
        3: "out_of_bounds",
        4: "out_of_bounds",
        5: "wrong_output",
        6: "out_of_bounds",
        7: "wrong_output",
        8: "wrong_output",
    }

    def test_every_type(self):
        for type_name in ("f32", "f64", "f16", "bf16", "i32", "i64", "u8"):
            with self.subTest(type_name):
                self.tune(f"{SPECS}/conduct.lua:type={type_name}", "--sizes", 1001)
                self.assertEqual(self.by_tunable("MODE"), self.STATUSES)
            self.db.unlink()

    def test_half_an_output_fails_before_and_after_a_whole_one(self):
        self.write(
            "order.lua",
            "return function(_, run) for m = 0, 2 do run:measure{ MODE = m } end end",
        )
        self.tune(SPECS / "conduct.lua", "--sizes", 1001, "--strategy", "order.lua")
        self.assertEqual(self.by_tunable("MODE"), {0: "ok", 1: "wrong_output", 2: "ok"})
        # Run first, as the default, it is not taken for the truth either.
        for options in ("judge=1", "judge=1,type=i64"):
            run = self.tune(f"{SPECS}/conduct.lua:{options}", "--sizes", 1001, status=1)
            self.assertIn("MODE=1, whose output stands in for a reference, failed", run.stderr)
        self.assertEqual(self.query("SELECT kernel FROM best"), [("conduct",)])

    def test_a_minimum_or_maximum_that_is_never_started_does_not_win(self):
        for least in ("false", "true"):
            self.tune(f"{SPECS}/extreme.lua:least={least}", "--sizes", 1000)
            self.assertEqual(self.by_tunable("STARTS"), {0: "wrong_output", 1: "ok"})
            self.db.unlink()

    def test_an_update_in_place_always_starts_from_the_original_data(self):
        for cache in ("cold", "warm"):
            self.tune(SPECS / "in_place.lua", "--sizes", "1000,16M", "--cache", cache)
        rows = self.query("SELECT config, status, count(*) FROM all_results GROUP BY 1, 2")
        self.assertCountEqual(
            rows,
            [(f'{{"BLOCK":{block}}}', "ok", 4) for block in (64, 128, 256)]
            + [('{"BLOCK":32}', "wrong_output", 4)],
        )


class Limits(TuneTest):
    def test_limits_are_recorded_and_the_most_shared_memory_works(self):
        self.tune(SPECS / "limits.lua", "--sizes", 1)
        self.assertEqual(
            self.by_tunable("CASE"),
            {
                "plain": "ok",
                "most_shared": "ok",
                "too_much_shared": "over_limit",
                "over_bounds": "over_limit",
                "tall_grid": "over_limit",
            },
        )

    def test_wrong_arguments_are_refused_before_any_launch(self):
        run = self.tune(f"{SPECS}/limits.lua:extra=true", "--sizes", 1, status=2)
        self.assertIn("reverse takes 2 parameters (8, 8 bytes), but the spec passes 3", run.stderr)

    def test_a_size_too_large_does_not_stop_the_others(self):
        run = self.tune("matrix_add", "--sizes", "1M,64", "--budget", 4, status=2)
        self.assertIn("size 1048576x1048576: too large for the GPU", run.stderr)
        self.assertEqual(self.query("SELECT size FROM best"), [("64x64",)])
