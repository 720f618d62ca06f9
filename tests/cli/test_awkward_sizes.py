"""Where a configuration is served, going by its checks at sizes that were not tuned."""

import signal
import subprocess

from cli.scripted import PATIENCE_S, Act, ScriptedTest, winners

NEAREST = """\
#include "scripted.h"
#include <stdio.h>

int main(void)
{
    const tune_scripted_winner *own = tune_scripted_nearest(NULL, 4096);
    const tune_scripted_winner *beside = tune_scripted_nearest(NULL, 4097);
    return printf("%lld %d %d %lld", own->p_X, own->only_here, own->checked, beside->p_X) < 0;
}
"""


class AwkwardSizes(ScriptedTest):
    def tune_with(self, condition, act=Act.WRONG_OUTPUT, fields="", sizes=4096):
        """X=2 is the fastest, and X=3 the next. Returns what the run warns of."""
        self.forget()
        self.script([30, 10, 20], fields=fields)
        self.misbehave_where(condition, act)
        return self.tune(*self.command("--timeout", "1s", sizes=sizes)).stderr

    def served_at(self, *sizes):
        return [self.served(size)[0] for size in sizes]

    def test_a_right_winner_is_served_everywhere(self):
        self.assertNotIn("warning", self.tune_with("false"))
        self.assertEqual(self.served_at(1, 4095, 4097, 10000), [2] * 4)
        self.assertEqual(
            [self.served(n)[1] for n in (4096, 4097, 1 << 30)], ["here", "around", "no"]
        )

    def test_one_with_no_tail_wins_but_is_served_only_at_multiples(self):
        for act in (Act.WRONG_OUTPUT, Act.WRITE_OUTSIDE, Act.FAULT, Act.READ_OUTSIDE):
            with self.subTest(act.name):
                said = self.tune_with("X == 2 and n % 4 ~= 0", act)
                self.assertIn("X=2 is right at 4096, but at", said)
                self.assertIn("served only where n % 4 == 0.", said)
                self.assertEqual(self.served_at(4096, 4100, 4097, 4098, 3), [2, 2, 3, 3, 3])

    def test_the_side_of_a_square_is_checked_at_the_extents_of_a_matrix(self):
        """Only awkward sizes are launched warm, so the warm time tells the size."""
        for length, large_count in (("n", 7), ("n * n", 1)):
            with self.subTest(length):
                self.forget()
                self.script([0.5])
                self.edit("scripted.lua", "(X) return warm_times[X] or times[X]", "(n) return n")
                self.edit(
                    "scripted.lua",
                    "len = function(n) return n",
                    f"len = function(n) return {length}",
                )
                self.search(sizes=4096)
                others = {n for _, n, _ in self.gpu_calls()} - {0.5}
                self.assertEqual((len(others), sum(n > 1100 for n in others)), (10, large_count))

    def test_the_suggested_constraint_ends_the_warning(self):
        rule = "constraints = function(n, X) return X ~= 2 or n % 4 == 0 end"
        self.assertNotIn("warning", self.tune_with("X == 2 and n % 4 ~= 0", fields=rule))
        self.assertEqual(self.served_at(4100, 4097), [2, 3])

    def test_each_divisor_that_a_constraint_asks_for_gets_an_answer(self):
        self.script(
            [30, 10, 20],
            fields="constraints = function(n, X) return n % ({ 96, 1024, 384 })[X] == 0 end",
        )
        self.search(sizes=3072)
        answers = [self.served(n) for n in (4096, 384 * 7, 96 * 31)]
        self.assertEqual(answers, [(2, "around"), (3, "around"), (1, "around")])

    def test_a_value_that_all_configurations_share_is_not_blamed(self):
        self.script([900, 10, 11, 20])
        self.edit("scripted.lua", "params = {", "params = { Y = { 1 },")
        self.misbehave_where("(X == 2 or X == 3) and n % 2 ~= 0", Act.WRONG_OUTPUT)
        self.search(sizes=4096)
        self.assertEqual(self.served(4097), (4, "around"))

    def test_a_limit_at_other_sizes_confines_it_and_is_no_fault(self):
        self.assertIn("n <= 4096", self.tune_with("X == 2 and n > 5000", Act.REFUSED))
        self.assertEqual([self.served(4095), self.served(9000)], [(2, "around"), (3, "around")])
        self.tune("verify", "scripted.lua", "--sizes", 4096)

    def test_a_lack_of_memory_at_other_sizes_confines_nothing(self):
        self.assertNotIn("warning", self.tune_with("X == 2 and n > 5000", Act.OUT_OF_MEMORY))
        self.assertEqual(self.served(9000), (2, "no"))

    def test_a_winner_that_has_failed_far_away_is_served_again_after_a_run(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n > 100000", Act.WRONG_OUTPUT)
        self.search(sizes=1024)
        self.search(sizes=65536)
        self.search(sizes=1024)
        self.assertEqual(self.served(1001), (2, "around"))
        self.log.unlink()
        self.search("--cover", 0, sizes="1024,65536")
        self.assertEqual(self.gpu_calls(), [])

    def test_a_runner_up_is_checked_near_each_size_where_it_is_served(self):
        self.script(
            [30, 10, 20], fields="constraints = function(n, X) return X ~= 2 or n % 4 == 0 end"
        )
        self.misbehave_where("X == 3 and n > 5000 and n % 2 ~= 0", Act.WRONG_OUTPUT)
        self.search(sizes=64)
        self.assertEqual(self.served(65), (3, "around"))
        self.search(sizes=65536)
        self.assertEqual(self.served(65537), (1, "around"))

    def test_a_runner_up_that_comes_to_win_has_its_confinement_reported(self):
        self.script(
            [30, 10, 20], fields="constraints = function(n, X) return X ~= 2 or n % 4 == 0 end"
        )
        self.misbehave_where("X == 3 and n % 2 ~= 0", Act.WRONG_OUTPUT)
        self.assertNotIn("warning", self.tune(*self.command(sizes=4096)).stderr)
        self.search(sizes=64, env={"FAKE_GPU_RACY_US": "10"})
        self.assertIn("X=3 is right at 4096", self.tune(*self.command(sizes=4096)).stderr)
        self.assertNotIn("warning", self.tune(*self.command(sizes=4096)).stderr)

    def test_a_failure_outlives_an_edit_that_does_not_mend_it(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n > 100000", Act.WRONG_OUTPUT)
        self.search(sizes="4096,65536")
        self.edit("scripted.lua", "return tune.kernel", "-- A comment.\nreturn tune.kernel")
        self.search(sizes=4096)
        self.assertEqual(self.served_at(4097), [2])
        self.tune("best", "scripted", "--size", 200001, "--device", "Fake GPU", status=1)
        self.edit("scripted.lua", "X == 2 and n > 100000", "false")
        self.search(sizes=4096)
        self.assertEqual(self.served_at(4097, 200001), [2, 2])

    def test_a_fresh_run_checks_again_around_every_size(self):
        self.script([30, 10, 20])
        self.search(sizes="64,65536")
        self.query("UPDATE served_sizes SET proven = 0")
        self.search("--fresh", sizes="64,65536")
        self.assertEqual([self.served(65), self.served(65537)], [(2, "around")] * 2)

    def test_an_unfinished_search_does_not_serve_what_failed_at_sizes_like_its_own(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n % 2 ~= 0", Act.WRONG_ON_POISON)
        self.env["FAKE_GPU_POISON"] = "1"
        self.search(sizes=4096)
        command = self.command("--timeout", "10m", sizes=4097)
        with self.start(*command, env={"FAKE_GPU_HANG_AFTER": "3"}) as run:
            self.wait_until(lambda: self.count("results WHERE size = '4097'") == 3)
            run.send_signal(signal.SIGINT)
            run.communicate(timeout=PATIENCE_S)
        self.assertEqual((self.served(4097)[0], self.ask(4097)["settled"]), (3, False))

    def test_a_failure_of_magnitude_sets_a_bound(self):
        self.assertIn("n <= 4096", self.tune_with("X == 2 and n > 5000"))
        self.assertEqual(self.served_at(7, 4095, 5001), [2, 2, 3])
        self.assertIn("n >= ", self.tune_with("X == 2 and n < 256"))
        self.assertEqual(self.served_at(7, 255, 4095), [3, 3, 2])

    def test_a_hang_at_other_sizes_confines_it(self):
        self.assertIn("timeout", self.tune_with("X == 2 and n % 2 ~= 0", Act.HANG))
        self.assertEqual(self.served_at(4096, 4097), [2, 3])

    def test_where_all_of_them_fail_there_is_no_answer(self):
        self.tune_with("n % 2 ~= 0")
        self.assertEqual(self.served_at(4096), [2])
        self.tune("best", "scripted", "--size", 4097, "--device", "Fake GPU", status=1)

    def test_a_size_that_was_given_up_has_no_answer(self):
        self.script([30, 10, 20])
        self.misbehave_where("n == 5000", Act.FAULT)
        self.tune(*self.command(sizes="4096,5000"), status=1)
        self.tune("best", "scripted", "--size", 5000, "--device", "Fake GPU", status=1)

    def test_a_race_at_an_awkward_size_bars_it(self):
        self.tune_with("X == 2 and n % 2 ~= 0", Act.WRONG_UNDER_LOAD)
        self.assertEqual((self.best()[0], self.served_at(4096, 4100)), (3, [3, 3]))

    def test_data_of_one_size_is_served_as_before_and_marked(self):
        self.script([30, 10, 20])
        self.add_input()
        self.edit(
            "scripted.lua", "len = 8", 'len = function(n) return n end, fill = {file="in.bin"}'
        )
        (self.home / "in.bin").write_bytes(bytes(400))
        self.assertIn("marked as not checked", self.tune(*self.command()).stderr)
        self.assertEqual([self.served(100), self.served(101)], [(2, "here"), (2, "no")])

    def test_replayed_times_are_served_as_before_and_marked(self):
        self.script([1, 1, 1])
        self.assertEqual(winners(self.replay({1: 3, 2: 1, 3: 2}, device="Fake GPU")), [2])
        self.assertEqual([self.served(100), self.served(101)], [(2, "no"), (2, "no")])

    def test_merged_and_exported_databases_keep_what_was_found(self):
        self.tune_with("X == 2 and n % 4 ~= 0")
        expected = [self.served(n) for n in (4096, 4100, 4097)]
        self.assertEqual(expected, [(2, "here"), (2, "around"), (3, "around")])
        self.tune("export", "scripted", "--format", "db", "-o", "exported.db")
        self.tune("merge", self.db, "--db", "merged.db")
        for name in ("exported.db", "merged.db"):
            self.env["TUNE_DB"] = str(self.home / name)
            self.assertEqual([self.served(n) for n in (4096, 4100, 4097)], expected, name)

    def test_the_header_keeps_a_confined_winner_to_its_own_size(self):
        self.tune_with("X == 2 and n % 4 ~= 0", sizes="4096,999")
        self.tune("export", "scripted", "--format", "header", "-o", "scripted.h")
        self.write("main.c", NEAREST)
        subprocess.run(["cc", "main.c", "-o", "main"], cwd=self.home, check=True)
        self.assertEqual(subprocess.check_output([self.home / "main"], text=True), "2 1 1 3")
