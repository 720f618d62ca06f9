"""A spec's metrics, and winners by objectives other than the time."""

import json
import shutil

from cli.scripted import Act, ScriptedTest, winners

TIMES = [10, 10.4, 30, 40, 50]
# X=4 has the most cells a microsecond, and X=5 needs the least room.
METRICS = """metrics = {
    cells = function(time_us, n, X) return n * ({ 1, 2, 4, 12, 5 })[X] / time_us end,
    room = function(X) return 10 - X end,
  },
"""
HALVING = "metrics = { room = function(X) return 2 ^ -X end },"  # no X is close to another
BY_CELLS = METRICS + 'objective = { maximize = "cells" },'


class ObjectiveTest(ScriptedTest):
    def best_by(self, *flags, size=100):
        return self.tune_json("best", "scripted", "--size", size, "--device", "Fake GPU", *flags)

    def outcome(self, *flags, size=100):
        answer = self.best_by(*flags, size=size)
        return answer["config"]["X"], answer["checked"], answer["settled"]

    def stored_winners(self):
        rows = self.query("SELECT objective, config, settled FROM best_by_objective")
        return {name: (json.loads(config)["X"], settled) for name, config, settled in rows}


class MetricsTest(ObjectiveTest):
    def test_they_show_in_tables_json_and_sql(self):
        self.script(TIMES, fields=METRICS)
        table = self.tune(*self.command()).stdout
        self.assertRegex(table, r"cells +room +winner\n.* 10 +9 +X=1")
        self.assertEqual(self.search()["sizes"][0]["winner"]["metrics"], {"cells": 10, "room": 9})
        self.assertEqual(self.best_by()["metrics"], {"cells": 10, "room": 9})
        self.assertRegex(self.tune("show", "scripted").stdout, r" 30 +6 +\+300.0% .* X=4")
        cells = self.by_tunable("X", "value", "metrics WHERE name = 'cells'")
        self.assertEqual((cells[4], cells[5]), (30, 10))

    def test_an_edited_metric_is_worked_out_again_without_measuring(self):
        self.script(TIMES, fields=METRICS + 'objective = "room"')
        self.assertEqual(winners(self.search()), [5])
        self.edit("scripted.lua", "10 - X", "(X - 3) ^ 2")
        self.edit("scripted.lua", "cells =", "points =")
        again = self.search()
        self.assertEqual((winners(again), again["measured"]), ([3], 0))
        names = self.query("SELECT DISTINCT name FROM metrics ORDER BY 1")
        self.assertEqual(names, [("points",), ("room",)])

    def test_mistakes_are_named(self):
        for fields, cause in [
            ("metrics = { a = 1 }", "'a' must be a function"),
            ("metrics = { a = function(time_ms) end }", "did you mean 'time_us'"),
            ("metrics = { a = function(flops) end }", "does not give `flops`"),
            ("metrics = { energy = function() end }", "what tune measures"),
            ("metrics = { [('a'):rep(24)] = function() end }", "1 to 23 bytes"),
            (
                "metrics = { a = function(X) return X / 0 end }",
                "not infinity (at size 100 with X=1)",
            ),
            ("metrics = { a = function(X) return 0 / (X - 3) end }", "NaN (at size 100 with X=3)"),
            ("metrics = { a = function() return '3' end }", "finite number, not a string"),
            ("metrics = { a = function() end }", "finite number, not nil"),
            (METRICS + 'objective = "cell"', "did you mean 'cells'"),
            (METRICS + "objective = {}", "expected a name"),
            (METRICS + 'objective = { maximise = "cells" }', "did you mean 'maximize'"),
            ('objective = { maximize = "time" }', "only be minimized"),
            ('objective = "gb_s"', "give `bytes`"),
        ]:
            with self.subTest(fields):
                self.script(
                    TIMES, fields="default = { X = 1 }, reference = function(out) end," + fields
                )
                self.refuse(self.command(), cause)
        self.script(TIMES, fields=METRICS)
        self.refuse(self.command("--objective", "speed"), "unknown objective 'speed'", "cells")
        self.refuse(self.command("--within", "5"), "such as 5%")
        self.script(TIMES, fields="metrics = { a = function(watts) return {} end }")
        self.assertIn("finite number", self.tune("check", "scripted.lua", status=2).stderr)


class RunTest(ObjectiveTest):
    def test_the_specs_objective_decides_everywhere(self):
        self.script(TIMES, fields=BY_CELLS)
        run = self.search()
        self.assertEqual(winners(run), [4])
        self.assertEqual(run["objective"], {"name": "cells", "maximize": True, "within": None})
        self.assertEqual(self.best(), (4, 40))
        self.assertEqual(self.by_tunable("X", "winner")[4], 1)
        self.assertEqual(self.outcome(), (4, "here", True))
        self.assertEqual(self.outcome(size=130), (4, "around", True))
        self.assertIn("by the most cells", self.tune(*self.command()).stdout)

    def test_the_fastest_is_checked_too_for_lookups_by_time(self):
        self.script(TIMES, fields=METRICS.replace("10 - X", "0.1 ^ X") + "default = { X = 4 }")
        self.assertEqual(winners(self.search("--objective", "room")), [5])
        self.assertEqual(self.outcome(), (1, "here", False))
        self.assertEqual(self.outcome(size=130), (1, "around", False))
        self.assertEqual(self.outcome("--objective", "room", "--within", "5%")[0], 2)

    def test_a_strategy_follows_it(self):
        self.script(
            range(10, 210), fields="metrics = { far = function(X) return (X - 150) ^ 2 end }"
        )
        run = self.search("--objective", "far", strategy="auto")
        self.assertEqual(winners(run), [150])
        self.assertLess(run["measured"], 200)

    def test_values_of_any_sign_are_ranked(self):
        self.script(
            TIMES, fields="metrics = { v = function(X) return ({ 1, 0, -2, -1, 2 })[X] end }"
        )
        self.assertEqual(winners(self.search("--objective", "v")), [3])
        self.assertEqual(winners(self.search("--objective", "max:v")), [5])

    def test_the_time_decides_among_equal_values(self):
        self.script([30, 20, 10], fields="metrics = { v = function(X) return X // 3 end }")
        size = self.search("--objective", "v")["sizes"][0]
        self.assertEqual((size["winner"]["config"], size["ties"]), ({"X": 2}, 0))

    def test_a_slower_rival_is_timed_in_full_and_can_tie(self):
        self.script(
            [10, 20], fields="metrics = { v = function(X, time_us) return time_us / X end }"
        )
        self.assertEqual(self.search("--objective", "v")["sizes"][0]["ties"], 1)

    def test_its_winner_has_to_pass_the_deep_check(self):
        self.script(TIMES, [0, 0, 0, Act.WRONG_ON_POISON], fields=BY_CELLS)
        self.assertEqual(winners(self.search(env={"FAKE_GPU_POISON": "1"})), [2])

    def test_its_winner_is_served_only_where_it_is_right(self):
        self.script(TIMES, fields=BY_CELLS)
        self.misbehave_where("X == 4 and n % 2 == 1", Act.WRONG_OUTPUT)
        self.search()
        self.assertEqual([self.outcome(size=n)[0] for n in (100, 101)], [4, 2])

    def test_a_winner_found_faulty_elsewhere_gives_way_to_a_checked_one(self):
        self.script(range(10, 18), fields=HALVING + 'objective = "room"')
        self.misbehave_where("X == 8 and n == 5000", Act.WRONG_UNDER_LOAD)
        self.assertEqual(winners(self.search()), [8])
        self.search(sizes=5000)
        self.assertEqual(self.outcome(), (1, "here", False))
        self.assertEqual(winners(self.search()), [7])

    def test_a_new_objective_serves_nothing_unchecked_at_the_old_sizes(self):
        self.script(range(10, 18), fields=HALVING)
        self.search()
        self.script(range(10, 18), fields=HALVING + 'objective = "room"')
        self.search(sizes=5000)
        self.assertEqual(self.outcome(size=5000), (8, "here", True))
        self.assertEqual(self.outcome()[1:], ("here", False))

    def test_a_rate_of_fixed_work_is_the_time(self):
        self.script(TIMES, fields="flops = 1e6")
        self.assertEqual(self.search("--objective", "tflop_s")["objective"]["name"], "time")
        self.assertEqual(self.outcome("--objective", "tflop_s"), (1, "here", True))

    def test_a_merge_asks_for_no_final_by_time(self):
        self.script(TIMES, fields=BY_CELLS)
        self.search()
        merged = self.tune("merge", self.db, "--db", "new.db")
        self.assertRegex(merged.stdout + merged.stderr, r"\AMerged [^\n]* new\.\n\Z")

    def test_the_cover_is_only_for_time(self):
        self.script(TIMES, fields=BY_CELLS)
        run = self.tune(*self.command("--cover", "1s", sizes="100,1000"))
        self.assertIn("the cover is only for time", run.stderr)
        self.assertEqual(self.count("selectors"), 0)


class SideBySideTest(ObjectiveTest):
    def setUp(self):
        super().setUp()
        self.script(TIMES, fields=METRICS)
        self.search()

    def test_an_objective_that_had_no_run_says_so(self):
        self.assertEqual(self.outcome("--objective", "max:cells"), (4, "no", False))
        told = self.tune("best", "scripted", "--size", 100, "--objective", "room").stderr
        self.assertIn("has not been checked in depth", told)
        # Elsewhere, only what has been checked around the size is served.
        self.assertEqual(self.outcome("--objective", "room", size=130)[:2], (1, "around"))

    def test_within_leaves_out_what_is_slower(self):
        for within, x in [("1%", 1), ("5%", 2), ("250%", 3)]:
            self.assertEqual(self.outcome("--objective", "room", "--within", within)[0], x)
        shown = self.tune("show", "scripted", "--objective", "room", "--within", "5%").stdout
        self.assertRegex(shown, r"(?s)least room within 5% of the fastest.*X=2.*X=1.*X=3")

    def test_each_stays_settled_through_runs_merges_and_prunes(self):
        self.search("--objective", "max:cells")
        self.search("--objective", "room")
        expected = {"time": (1, 1), "cells": (4, 1), "room": (5, 1)}
        self.assertEqual(self.stored_winners(), expected)
        self.assertEqual(self.best(), (1, 10))
        shutil.move(self.db, self.home / "other.db")
        self.tune("merge", "other.db")
        self.tune("prune", "--yes")
        self.assertEqual(self.stored_winners(), expected)
        self.assertEqual(self.outcome("--objective", "room"), (5, "here", True))

    def test_a_winner_that_goes_stale_is_replaced(self):
        self.search("--objective", "room")
        self.edit(
            "scripted.lua", "block = 32", "constraints = function(X) return X < 5 end, block = 32"
        )
        self.search()
        self.assertEqual(self.stored_winners()["room"], (4, 0))

    def test_a_metric_that_is_gone_has_no_winner(self):
        self.search("--objective", "room")
        self.edit("scripted.lua", "room =", "space =")
        self.search()
        self.assertEqual(self.stored_winners(), {"time": (1, 1)})

    def test_a_merge_finds_the_best_of_all_shards(self):
        self.forget()
        for shard in "01":
            self.search("--objective", "room", "--shard", f"{shard}/2")
        self.tune("merge", *self.home.glob("tune*shard*.db"))
        self.assertEqual(self.stored_winners()["room"], (5, 0))
        self.assertEqual(self.search("--objective", "room")["measured"], 0)
        self.assertEqual(self.stored_winners()["room"], (5, 1))

    def test_an_export_has_the_objectives_winner(self):
        self.search("--objective", "room")
        export = ["export", "scripted", "--objective", "room", "--format"]
        rows = json.loads(self.tune(*export, "json").stdout)["problems"][0]["results"]
        self.assertEqual([row["config"]["X"] for row in rows], [5, 4, 3, 2, 1])
        self.assertEqual([row["winner"] for row in rows], [True] + [False] * 4)
        self.assertIn("_100_X 5\n", self.tune(*export, "header").stdout)
        self.tune(*export, "db", "-o", "small.db")
        self.assertEqual(self.outcome("--db", "small.db"), (5, "here", True))
        self.assertEqual(self.outcome("--db", "small.db", "--objective", "time"), (1, "here", True))

    def test_the_report_has_the_objectives_winner(self):
        page = self.tune("report", "scripted", "--objective", "room").stdout
        self.assertRegex(page, r"(?s)with the least room.*<th>cells</th>.*<td>5</td>.*X=5</code>")

    def test_an_objective_that_cannot_be_had_is_refused(self):
        for command in (["best", "--size", 100], ["show"], ["report"], ["export", "--format=csv"]):
            asked = [*command, "scripted", "--objective"]
            self.refuse([*asked, "rom"], "did you mean 'room'")
            self.refuse([*asked, "energy"], "tune it with --objective energy", status=1)
