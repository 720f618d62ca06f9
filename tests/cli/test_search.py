"""`tune replay`, and through it what the shipped strategies and the model can be counted on for."""

import itertools
import re

from harness import TESTS, TuneTest

STRATEGIES = ("auto", "exhaustive", "random", "climb", "anneal", "genetic")
BOWL = list(itertools.product(range(1, 13), repeat=3))
BEST = (3, 10, 7)
SEEDS = range(1, 6)


def bowl(config, centre=BEST):
    return 1 + sum((value - best) ** 2 for value, best in zip(config, centre)) / 10


class ReplayTest(TuneTest):
    def record(self, name, header, rows):
        self.write(name, header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))

    def record_bowl(self, name="bowl.csv", time=bowl, header="X,Y,Z,time_ms"):
        self.record(name, header, [(*config, time(config)) for config in BOWL])

    def trace(self, *args, file="bowl.csv"):
        return [tuple(c.values()) for c in self.tune_json("replay", file, *args)["trace"]]

    def own(self, body):
        return self.write("own.lua", f"return function(space, run)\n{body}\nend")


class Replay(ReplayTest):
    def test_the_layout_comes_from_the_file(self):
        self.write(
            "t.csv",
            "variant;B;A;status;time_ms\n"
            "p;0,5;fast;;2\np;16.0;safe;crash;\np;16;fast;ok;0,1234567\nq;true;;;3\n",
        )
        run = self.tune_json("replay", "t.csv")
        best = {"variant": "p", "A": "fast", "B": 16}
        self.assertEqual(run["best"], {"config": best, "time_ms": 0.1234567})
        others = [{**best, "B": 0.5}, {**best, "A": "safe"}, {"variant": "q", "B": True}]
        self.assertCountEqual(run["trace"], [best, *others])
        self.assertIn("score    1.000", self.tune("replay", "t.csv").stdout)
        self.assertFalse(self.db.exists())

    def test_a_size_and_a_card_are_picked(self):
        rows = [("A", 8, 1, 1), ("A", 16, 1, 2), ("B", 16, 1, 3)]
        self.record("t.csv", "device,size,X,time_ms", rows)
        self.assertIn("--size", self.tune("replay", "t.csv", status=2).stderr)
        self.assertIn("--device", self.tune("replay", "t.csv", "--size", 16, status=2).stderr)
        self.assertIn("no rows", self.tune("replay", "t.csv", "--size", 4, status=2).stderr)
        run = self.tune_json("replay", "t.csv", "--size", 16, "--device", "B")
        self.assertEqual(run["best"]["time_ms"], 3)

    def test_bad_input(self):
        self.write("t.csv", "X,time_ms\n1,1\n")
        self.write("empty.csv", "")
        self.write("other.csv", "X,time_ms\n7,1\n")
        self.write("wider.csv", "X,Y,time_ms\n1,1,1\n1,2,2\n")
        cases = {
            "": "needs FILE",
            "absent.csv": "absent.csv",
            "empty.csv": "no rows",
            "t.csv --budget 3s": "--budget",
            "t.csv --noise -1": "--noise",
            "t.csv --jobs 0": "--jobs",
            "t.csv --prior other.csv": "line 2 has X=7",
            "t.csv --prior wider.csv": "wider.csv:3: .* another Y",
        }
        for args, cause in cases.items():
            with self.subTest(args):
                self.assertRegex(self.tune("replay", *args.split(), status=2).stderr, cause)

    def test_where_everything_fails_there_is_no_best(self):
        self.record_bowl(time=lambda _: "")
        for strategy in STRATEGIES:
            run = self.tune_json(
                "replay", "bowl.csv", "--strategy", strategy, "--budget", 30, status=1
            )
            self.assertEqual((run["best"], len(run["trace"])), (None, 30))

    def test_noise_misleads_the_strategy_but_not_the_report(self):
        self.record("t.csv", "X,time_ms", [(x, 1000 + x) for x in range(50)])
        runs = [self.tune_json("replay", "t.csv", "--noise", 0.2, "--seed", s) for s in SEEDS]
        self.assertGreater(len({run["best"]["time_ms"] for run in runs}), 1)
        for run in runs:
            self.assertEqual(run["best"]["time_ms"], 1000 + run["best"]["config"]["X"])

    def test_compile_times_decide_when_the_answers_come(self):
        rows = [(1, 1, 5000), (2, 2, 1000), (3, "", 1500.5), (4, 4, "unknown"), (5, 5, -1)]
        self.record("t.csv", "X,time_ms,compile_ms", rows)
        strategy = self.own("""
          for config in space:each() do run:submit(config) end
          while run:wait() do end
          assert(run:history()[1].config.X == 2 and run:history()[5].config.X == 1)
        """)
        flags = ["t.csv", "--strategy", strategy, "--jobs", 2]
        run = self.tune_json("replay", *flags)
        self.assertEqual(run["trace"], [{"X": x} for x in range(1, 6)])
        self.assertEqual(run["answered_s"], [5, 1, 2.5005, 2.5005, 2.5005])
        self.assertRegex(self.tune("replay", *flags).stdout, r"took +5(\.0+)? s")
        self.record_bowl()
        self.assertNotIn("answered_s", self.tune_json("replay", "bowl.csv", "--jobs", 2))

    def test_few_requests_wait_for_a_worker(self):
        self.record_bowl()
        strategy = self.own("for _ = 1, run:width() do run:submit(space:random()) end")
        widths = {"--jobs 16": 22, "--in-flight 16": 16, "--jobs 16 --in-flight 4": 4}
        for flags, width in widths.items():
            self.assertEqual(len(self.trace("--strategy", strategy, *flags.split())), width)


class Shipped(ReplayTest):
    def test_each_tries_a_ragged_space_once_and_ends(self):
        rows = [("a", x, y, "" if x == y else x + y) for x, y, z in BOWL if z == 1 and x * y % 5]
        rows += [("b", 1, "", 9), ("b", 2, "", ""), ("c", "", "", 7)]
        self.record("t.csv", "variant,X,Y,time_ms", rows)
        expected = [tuple(cell for cell in row[:3] if cell != "") for row in rows]
        for strategy, width, spare in itertools.product(STRATEGIES, (1, 16), (-1, 1000)):
            with self.subTest(strategy=strategy, width=width, spare=spare):
                flags = ["--strategy", strategy, "--in-flight", width]
                trace = self.trace(*flags, "--budget", len(rows) + spare, file="t.csv")
                self.assertEqual(len(trace), len(rows) + min(spare, 0))
                self.assertEqual(len(trace), len(set(trace) & set(expected)))

    def test_the_seed_decides_the_trace_and_names_do_not(self):
        self.record_bowl()
        self.record_bowl("renamed.csv", header="block_size_x,tile,unroll,time_ms")
        for strategy in set(STRATEGIES) - {"exhaustive"}:
            with self.subTest(strategy):
                flags = ["--strategy", strategy, "--budget", 40, "--seed"]
                first = self.trace(*flags, 1)
                self.assertEqual(first, self.trace(*flags, 1, file="renamed.csv"))
                self.assertNotEqual(first, self.trace(*flags, 2))

    def test_those_that_learn_find_the_bottom_of_a_bowl(self):
        self.record_bowl()
        example = TESTS.parent / "examples" / "strategy.lua"
        budgets = {"auto": 60, "climb": 150, "anneal": 300, "genetic": 300, example: 150}
        for (strategy, budget), seed in itertools.product(budgets.items(), SEEDS):
            with self.subTest(strategy=strategy, seed=seed):
                flags = ["--strategy", strategy, "--budget", budget, "--seed", seed]
                self.assertIn(BEST, self.trace(*flags))

    def test_auto_and_genetic_go_on_while_one_compile_drags(self):
        self.record_bowl()
        for strategy in ("auto", "genetic"):
            flags = ["--strategy", strategy, "--budget", 60, "--jobs", 4]
            first = self.trace(*flags)[0]
            rows = [(*c, bowl(c), 60000 if c == first else 1000) for c in BOWL]
            self.record("t.csv", "X,Y,Z,time_ms,compile_ms", rows)
            slow, *others = self.tune_json("replay", "t.csv", *flags)["answered_s"]
            self.assertEqual((slow, max(others)), (60, 20))

    def test_the_strategy_in_the_manual_runs(self):
        self.record_bowl()
        manual = (TESTS.parent / "docs" / "strategies.md").read_text()
        strategy = self.write("own.lua", re.search(r"```lua\n(.*?)```", manual, re.S)[1])
        self.assertGreater(len(self.trace("--strategy", strategy)), 40)


class Auto(ReplayTest):
    def test_it_stops_by_itself_at_the_best(self):
        self.record_bowl()
        for width in (1, 34):
            trace = self.trace("--in-flight", width)
            self.assertIn(BEST, trace)
            self.assertLess(len(trace), len(BOWL) / 6)

    def test_it_spends_a_budget_beyond_what_the_model_holds(self):
        self.record_bowl()
        for width in (1, 400):
            self.assertEqual(len(set(self.trace("--budget", 700, "--in-flight", width))), 700)

    def test_a_good_prior_helps_and_a_misleading_one_is_overruled(self):
        self.record_bowl()
        self.record_bowl("near.csv", lambda config: bowl(config, (4, 9, 8)))
        self.record_bowl("reversed.csv", lambda config: 1 / bowl(config))
        for seed in SEEDS:
            trace = self.trace("--prior", "near.csv", "--budget", 30, "--seed", seed)
            self.assertEqual(trace[0], (4, 9, 8))
            self.assertIn(BEST, trace)
            self.assertIn(
                BEST, self.trace("--prior", "reversed.csv", "--budget", 60, "--seed", seed)
            )

    def test_a_hopeless_variant_gets_few_tries_and_a_slow_starter_enough(self):
        rows = [("flat", *config, 2 + sum(config) / 1000) for config in BOWL]
        rows += [("hopeless", *config, 100 * bowl(config)) for config in BOWL]
        rows += [("steep", *config, bowl(config)) for config in BOWL]  # 98% of it is behind flat
        self.record("t.csv", "variant,X,Y,Z,time_ms", rows)
        for seed in SEEDS:
            trace = self.trace("--seed", seed, file="t.csv")
            self.assertIn(("steep", *BEST), trace)
            self.assertLess(sum(config[0] == "hopeless" for config in trace), len(trace) / 8)

    def test_of_two_equally_good_tries_it_prefers_the_one_that_compiles_faster(self):
        for dear in (0, 1):
            rows = [(w, *c, bowl(c), 9000 if w == dear else 300) for w in (0, 1) for c in BOWL]
            self.record("t.csv", "W,X,Y,Z,time_ms,compile_ms", rows)
            traces = [self.trace("--budget", 30, "--seed", s, file="t.csv") for s in SEEDS]
            tried = [config[0] for trace in traces for config in trace]
            self.assertLess(tried.count(dear), 0.4 * len(tried))

    def test_a_winner_that_compiles_slowly_is_still_found(self):
        rows = [(*c, bowl(c), 30000 / bowl(c)) for c in BOWL]
        self.record("t.csv", "X,Y,Z,time_ms,compile_ms", rows)
        for seed in SEEDS:
            self.assertIn(BEST, self.trace("--jobs", 16, "--seed", seed, file="t.csv"))

    def test_sizes_share_what_they_compile(self):
        self.tune("matmul", "--replay", "--budget", 20)
        [(tries, distinct)] = self.query("SELECT count(*), count(DISTINCT config) FROM results")
        self.assertLess(distinct, 0.6 * tries)


class Model(ReplayTest):
    def test_forecasts_follow_answers_and_requests(self):
        self.record_bowl()
        strategy = self.own("""
          local model = run:model()
          local good, bad = { X = 3, Y = 10, Z = 7 }, { X = 12, Y = 1, Z = 1 }
          local open, beside = { X = 12, Y = 12, Z = 12 }, { X = 11, Y = 12, Z = 12 }
          run:measure_many { good, bad }
          assert(model:predict { X = 3, Y = 9, Z = 7 } > 0.5)
          assert(model:predict { X = 11, Y = 1, Z = 1 } < -0.5)
          local mean, deviation = model:predict(beside)
          run:submit(open)
          local new_mean, new_deviation = model:predict(beside)
          assert(math.abs(new_mean - mean) < 1e-3 and new_deviation < deviation / 2)
          assert(run:pending() == 1 and run:width() == 4 and #run:history(1) == 1)
          assert(run:seconds_left() == math.huge and #run:stored() == 0)
          for near in function() return model:suggest_near(good) end do run:submit(near) end
          for _, near in ipairs(space:neighbours(good)) do assert(run:tried(near)) end
        """)
        self.assertEqual(len(self.trace("--strategy", strategy, "--in-flight", 4)), 3 + 33)

    def test_sizes_are_alike_by_their_ratio(self):
        self.record("t.csv", "X,time_ms", [(x, 1) for x in (4, 8, 1024)])
        strategy = self.own("""
          run:measure { X = 8 }
          local _, near = run:model():predict { X = 4 }
          local _, far = run:model():predict { X = 1024 }
          assert(near < 0.9 * far)
        """)
        self.tune("replay", "t.csv", "--strategy", strategy)

    def test_it_finds_its_way_in_a_space_larger_than_its_pool(self):
        centre = (3, 10, 7, 5)
        space = itertools.product(range(1, 13), repeat=4)
        self.record("t.csv", "W,X,Y,Z,time_ms", [(*c, bowl(c, centre)) for c in space])
        self.assertIn(centre, self.trace("--budget", 150, file="t.csv"))
