"""Many sizes in one run. The fake GPU holds 256M elements."""

from cli.scripted import ScriptedTest, winners


class Sizes(ScriptedTest):
    def test_one_that_is_too_large_does_not_stop_the_others(self):
        self.script([20, 10])
        result = self.tune(*self.command(sizes="100,300M,200"), status=2)
        [message] = [line for line in result.stderr.splitlines() if line.startswith("tune:")]
        self.assertIn("size 314572800: too large", message)
        self.assertCountEqual(self.query("SELECT size FROM best"), [("100",), ("200",)])
        self.assertEqual(self.count("all_results"), 4)

    def test_one_that_no_configuration_suits_does_not_stop_the_others(self):
        self.script([20, 10], fields="constraints = { function(n, X) return X < n end }")
        report = self.search(sizes="1,2,3", status=1)
        self.assertEqual(winners(report), [None, 1, 2])
        self.assertIn("constraints", report["sizes"][0]["error"])

    def test_sizes_that_evict_each_other_take_turns_seldom(self):
        self.script([10] + [100] * 19)
        report = self.search("--cover", 0, sizes="200M,201M,202M")
        self.assertEqual((winners(report), report["measured"]), ([1, 1, 1], 60))
        set_ups = [why for why, _, _ in self.gpu_calls()].count("reference")
        self.assertLess(set_ups, 20)

    def test_one_with_quick_results_does_not_wait_for_one_that_has_none_yet(self):
        self.script([1, 5, 6])
        self.edit("scripted.lua", "(X) return times[X] end", "(X, n) return times[X] * n end")
        for _ in range(2):  # The second time, all jobs are ready for the GPU at once.
            self.forget()
            self.search("--cover", 0, sizes="100,1000")
        checked = [us for why, us, _ in self.gpu_calls() if why == "check"]
        self.assertEqual(checked[:4], [100, 500, 600, 1000])

    def test_each_of_many_sizes_gets_its_own_winner(self):
        self.script([1, 1, 1])
        old = "function(X) return times[X] end"
        self.edit("scripted.lua", old, "function(X, n) return X == n % 3 + 1 and 10 or 20 end")
        report = self.search(sizes="1..40:1")
        self.assertEqual(winners(report), [n % 3 + 1 for n in range(1, 41)])
        self.assertEqual((self.count(), self.count("best")), (120, 40))

    def test_a_budget_counts_for_each_size(self):
        self.script(range(100, 90, -1))
        report = self.search("--budget", 4, sizes="100,200")
        self.assertEqual([size["measured"] for size in report["sizes"]], [4, 4])
        self.assertEqual(self.search("--budget", 6, sizes="100,200")["measured"], 4)

    def test_a_time_budget_is_for_all_sizes_and_still_gives_each_a_winner(self):
        self.script([10, *range(100, 179)])
        self.search()
        report = self.search("--budget", "1s", sizes="1..9:1", env={"FAKE_GPU_PAUSE_US": "20000"})
        self.assertEqual([size["finished"] for size in report["sizes"]], [True] * 9)
        # A second holds 50 checks. Each size may finish one that had begun.
        self.assertLessEqual(report["measured"], 50 + 2 * 9)

    def test_a_size_that_time_cut_short_says_so(self):
        self.script(range(100, 180))
        slow = {"FAKE_GPU_PAUSE_US": "20000"}
        table = self.tune(*self.command("--budget", "0.2s"), env=slow).stdout
        self.assertIn(f"(cut at {self.count()})", table)
        for size, budget, is_cut in [(200, "0.2s", True), (300, "200s", False), (400, 5, False)]:
            report = self.search("--budget", budget, sizes=size, env=slow)
            self.assertEqual(report["sizes"][0]["cut_short"], is_cut)

    def test_sizes_that_the_time_does_not_reach_are_left_for_the_next_run(self):
        self.script([10, 20])
        command = self.command("--budget", "1ms", "--cover", 0, sizes="1..3000:1")
        reached = []
        for _ in range(2):
            self.assertRegex(
                self.tune(*command).stderr, r"before 29\d\d of 3000 sizes were reached"
            )
            reached.append({int(size) for (size,) in self.query("SELECT size FROM best")})
        self.assertEqual({size // 300 for size in reached[0]}, set(range(10)))
        self.assertLess(reached[0], reached[1])
        self.assertIn(len(reached[0]), range(32, 41))
        self.assertEqual(self.ask(min(set(range(1000, 3000)) - reached[1]))["match"], "near")

    def test_under_a_time_budget_ten_sizes_run_as_five_and_five(self):
        self.script([10, 20])
        announce = (
            "return function(space, run) print(run:seconds_left()) run:measure(space:random()) end"
        )
        strategy = self.write("left.lua", announce)
        said = self.tune(*self.command("--budget", "1000s", sizes="1..10:1", strategy=strategy))
        left = [float(line) for line in said.stderr.splitlines() if line.replace(".", "").isdigit()]
        self.assertEqual([seconds < 600 for seconds in left], [True] * 5 + [False] * 5)

    def test_a_time_budget_is_shared_among_sizes(self):
        self.script(range(100, 180))
        self.search()  # so that only the GPU is left to wait for
        report = self.search("--budget", "1.5s", sizes="1..3:1", env={"FAKE_GPU_PAUSE_US": "20000"})
        counts = [size["measured"] for size in report["sizes"]]
        self.assertLessEqual(max(counts), 2 * min(counts) + 2, counts)
