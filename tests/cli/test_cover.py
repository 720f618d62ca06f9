"""The cover stage, on the scripted GPU: all times are made up."""

import contextlib
import json
import math
import random
import shutil
import signal
import sqlite3

from cli.scripted import ENDS, FULL_COVER, Act, ScriptedTest

# A tile's time steps up with each further tile, so that no tile wins over a long stretch.
TILES = (25, 33, 50, 60, 100)
TILED = """\
local tiles = { 25, 33, 50, 60, 100 }
local function time(n, X) return 5 + tune.cdiv(n, tiles[X]) * (tiles[X] + 2) end
"""


def tiled_time(n, x):
    return 5 + math.ceil(n / TILES[x - 1]) * (TILES[x - 1] + 2)


class CoverTest(ScriptedTest):
    def script_times(self, count, expression, fields=""):
        """A spec whose X runs from 1 to `count`, and takes a Lua expression of n and X."""
        self.script([1] * count, fields=fields)
        self.edit("scripted.lua", "return tune.kernel", TILED + "return tune.kernel")
        old = "function(X) return times[X] end"
        self.edit("scripted.lua", old, f"function(n, X) return {expression} end")

    def script_tiled(self, fields=""):
        self.script_times(len(TILES), "time(n, X)", fields)
        grid = "grid = function(n, X) return tune.cdiv(n, tiles[X]) end"
        self.edit("scripted.lua", "grid = 1", grid)

    def script_middle(self, fields=""):
        """X=1 wins at both ends, and X=2 from 130 to 170."""
        self.script_times(3, "X == 2 and (n >= 130 and n <= 170 and 5 or 25) or 10 * X", fields)

    def cover(self, *args, sizes=ENDS, **options):
        return self.search(*FULL_COVER, *args, sizes=sizes, **options)

    def probed(self):
        return {int(size) for (size,) in self.query("SELECT DISTINCT size FROM probes")}

    def selectors(self, name="tune.db"):
        with contextlib.closing(sqlite3.connect(self.home / name)) as db:
            columns = "least, most, probes, expected_loss, digest, portfolio, model"
            return db.execute(f"SELECT {columns} FROM selectors ORDER BY 1, 2").fetchall()

    def answers(self, sizes):
        return {n: self.ask(n)["config"]["X"] for n in sizes}


class Serving(CoverTest):
    def test_a_size_in_between_gets_what_is_fastest_there(self):
        self.script_middle()
        self.cover()
        self.assertEqual(self.answers([110, 151, 190]), {110: 1, 151: 2, 190: 1})
        answer = self.ask(151)
        self.assertEqual((answer["match"], answer["checked"]), ("near", "around"))
        self.assertEqual(answer["time_us"], 5)

    def test_it_learns_the_tiles_from_the_grid_and_predicts_its_loss(self):
        self.script_tiled()
        predicted = self.cover(sizes="100,400")["cover"]["expected_loss"]
        unseen = sorted(set(range(101, 400)) - self.probed())
        sizes = random.Random(1).sample(unseen, min(len(unseen), 30))
        self.assertGreater(len(sizes), 10)

        def mean_loss():
            best = {n: min(tiled_time(n, x + 1) for x in range(len(TILES))) for n in sizes}
            return sum(tiled_time(n, x) / best[n] for n, x in self.answers(sizes).items()) / len(
                best
            )

        with_selector = mean_loss()
        self.assertLess(with_selector, 1.02)
        self.assertAlmostEqual(predicted, with_selector, delta=0.03)
        self.query("DELETE FROM selectors")
        self.assertGreater(mean_loss(), 1.05)

    def test_probes_do_not_show_among_the_results(self):
        self.script_middle()
        self.cover()
        self.assertGreater(len(self.probed()), 50)
        self.assertEqual((self.count("all_results"), self.count("best")), (6, 2))
        self.assertEqual(self.query("SELECT DISTINCT settled FROM best"), [(1,)])

    def test_probes_are_odd_and_round_and_stay_in_the_range(self):
        self.script([10, 20])
        self.cover(sizes="128,512")
        self.assertEqual({n % 2 for n in self.probed()}, {0, 1})
        self.assertLessEqual({192, 256, 320, 384}, self.probed())
        self.assertLessEqual(self.probed(), set(range(129, 512)))

    def test_constraints_that_allow_only_round_sizes_are_met(self):
        self.script([10, 20], fields="constraints = function(n) return n % 1000 == 0 end")
        self.cover(sizes="1000,30000")
        self.assertGreater(len(self.probed()), 15)
        self.assertEqual({n % 1000 for n in self.probed()}, {0})

    def test_so_are_those_that_allow_only_squares_or_powers_of_two(self):
        self.script([10, 20], fields="constraints = function(n) return n & (n - 1) == 0 end")
        self.assertGreater(self.cover(sizes="2,64M")["cover"]["probes"], 18)
        self.script([10, 20], fields="constraints = function(n, m) return n == m end")
        self.edit("scripted.lua", '{ "n" }', '{ "n", "m" }')
        self.assertGreater(self.cover(sizes="256,320")["cover"]["probes"], 18)

    def test_a_member_may_be_one_that_no_tuned_size_allows(self):
        self.script_middle("constraints = function(n, X) return X ~= 2 or n % 100 ~= 0 end")
        self.cover()
        self.assertEqual(self.served(151), (2, "around"))
        self.assertEqual(self.count("problems"), 2)

    def test_a_long_cover_tries_what_the_search_did_not(self):
        self.script_middle("default = { X = 1 }")
        self.cover("--budget", 1)
        self.assertEqual(self.by_tunable("X"), {1: "ok"})
        self.assertEqual(self.served(151), (2, "around"))

    def test_it_keeps_to_the_values_that_are_set(self):
        self.script_middle()
        self.cover("--set", "X=1,3")
        self.assertEqual(self.served(151), (1, "around"))

    def test_every_member_has_a_stored_cubin(self):
        self.script_tiled()
        self.cover()
        [(portfolio,)] = self.query("SELECT portfolio FROM selectors")
        self.assertGreater(len(json.loads(portfolio)), 3)
        self.assertGreaterEqual(self.count("programs"), len(json.loads(portfolio)))

    def test_each_model_of_gpu_gets_its_own(self):
        self.script_middle()
        self.env.update(FAKE_GPU_COUNT="3", FAKE_GPU_NAME_2="Other GPU")
        models = self.cover("--gpus", "all")["models"]
        self.assertEqual([len(m["cover"]["portfolio"]) for m in models], [2, 2])
        self.assertEqual(self.count("selectors"), 2)

    def test_the_miss_log_steers_the_probes(self):
        self.script([10, 20])
        wanted = {10007, 20011, 30011, 40009}
        lines = [f"scripted: {n}" for n in [*wanted, 5]] + ["other: 33333"]
        self.env["TUNE_MISS_LOG"] = str(self.write("misses", "\n".join(lines)))
        with self.start(*self.command(*FULL_COVER, sizes="1000,1000000")) as run:
            self.wait_until(lambda: self.log.exists() and len(self.probed()) >= 40)
            run.send_signal(signal.SIGINT)
            run.communicate()
        near = [n for n in self.probed() if 7000 < n < 57000]
        self.assertLessEqual(wanted, self.probed())
        self.assertGreater(len(near), 0.55 * len(self.probed()))
        self.assertFalse({5, 33333} & self.probed())

    def test_a_miss_log_that_is_absent_or_damaged_does_not_stop_it(self):
        self.script([10, 20])
        self.env["TUNE_MISS_LOG"] = str(self.home / "misses")
        self.assertNotIn("warning", self.tune(*self.command(*FULL_COVER, sizes=ENDS)).stderr)
        self.write("misses", "scripted: 150\nscripted: many\n")
        self.assertIn("misses:2", self.tune(*self.command(*FULL_COVER, sizes=ENDS)).stderr)


class Trust(CoverTest):
    def test_a_member_must_pass_the_deep_check(self):
        for act in (Act.WRONG_UNDER_LOAD, Act.WRONG_ONCE_TIMED, Act.READ_OUTSIDE):
            with self.subTest(act):
                self.forget()
                self.script_middle("default = { X = 1 }")
                self.misbehave_where("X == 2", act)
                self.cover("--budget", 1)
                self.assertEqual(self.served(151), (1, "around"))
                self.assertEqual(self.query("SELECT DISTINCT settled FROM best"), [(1,)])

    def test_so_must_one_that_no_tuned_size_allows(self):
        self.script_middle("constraints = function(n, X) return X ~= 2 or n % 100 ~= 0 end")
        self.misbehave_where("X == 2", Act.WRONG_UNDER_LOAD)
        self.assertIn("wrong_output: X=2", self.tune(*self.command(*FULL_COVER, sizes=ENDS)).stderr)
        self.assertEqual(self.served(151), (1, "around"))
        self.assertEqual(self.count("problems"), 2)

    def test_a_winner_that_fails_only_at_probes_is_confined(self):
        for act in (Act.WRONG_OUTPUT, Act.FAULT):
            with self.subTest(act):
                self.forget()
                self.script([30, 10, 20])
                self.misbehave_where("X == 2 and n > 180 and n < 190", act)
                self.search("--cover", 0, sizes=ENDS)
                self.assertEqual(self.served(185)[0], 2)
                told = self.tune(*self.command(*FULL_COVER, sizes=ENDS)).stderr
                self.assertRegex(told, r"X=2 is right at \d+, but at 18\d has")
                self.assertEqual(set(self.answers(range(181, 190)).values()), {3})
                self.assertEqual(self.answers([100, 200]), {100: 2, 200: 2})

    def test_one_that_is_flaky_at_a_probe_loses_its_wins(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n > 180 and n < 190", Act.WRONG_EVERY_OTHER_TIME)
        report = self.cover()
        self.assertEqual([size["winner"]["config"]["X"] for size in report["sizes"]], [3, 3])
        self.assertEqual(self.answers([100, 150, 200]), {100: 3, 150: 3, 200: 3})
        self.assertEqual(self.query("SELECT DISTINCT settled FROM best"), [(1,)])

    def test_so_is_a_default_that_fails_as_the_reference(self):
        self.script([10, 20, 30], fields="default = { X = 1 }")
        self.misbehave_where("X == 1 and n > 180 and n < 190", Act.FAULT)
        self.assertGreater(self.cover()["cover"]["probes"], 60)
        self.assertEqual(set(self.answers(range(181, 190)).values()), {2})

    def test_so_is_one_whose_launch_is_refused(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n > 180 and n < 190", Act.REFUSED)
        self.cover()
        self.assertEqual(self.served(185), (3, "around"))

    def test_others_take_a_confined_winners_place_however_late_it_is(self):
        self.script([30, 10, 20])
        self.misbehave_where("X == 2 and n == 185", Act.HANG)
        self.env["TUNE_MISS_LOG"] = str(self.write("misses", "scripted: 185"))
        told = self.tune(*self.command("--timeout", "1s", "--cover", "2s", sizes=ENDS)).stderr
        self.assertIn("timeout: X=2 at 185", told)
        self.assertEqual(told.count("is done"), 2)
        self.assertEqual(self.served(185), (3, "around"))

    def test_it_goes_on_after_a_flaky_winner_or_a_first_configuration_that_fails(self):
        self.script([5, 10, 20, 30], acts=[Act.FAULT])
        self.misbehave_where("X == 2 and n > 140 and n < 190", Act.WRONG_EVERY_OTHER_TIME)
        cover = self.cover()["cover"]
        self.assertGreater(cover["probes"], 60)
        self.assertEqual([member["config"]["X"] for member in cover["portfolio"]], [3])
        self.assertEqual(cover["expected_loss"], 1)

    def test_a_card_that_is_lost_meanwhile_is_reported(self):
        self.script([10, 20])
        self.search("--cover", 0, sizes=ENDS)
        self.env["FAKE_GPU_BREAKS_AFTER"] = str(len(self.gpu_calls()) + 30)
        self.assertIn(
            "the cover was cut short", self.tune(*self.command(*FULL_COVER, sizes=ENDS)).stderr
        )
        self.assertEqual(self.served(151), (1, "around"))


class Keeping(CoverTest):
    def test_a_second_run_adds_probes_only_when_asked(self):
        self.script_tiled()
        self.cover(sizes="100,400")
        self.query("DELETE FROM probes WHERE size > '2'")
        before = self.probed()
        self.log.unlink()
        for sizes in ("100,400", "400,100"):
            self.assertEqual(self.search(sizes=sizes)["cover"]["new_probes"], 0)
        self.assertEqual(self.gpu_calls(), [])
        added = self.cover(sizes="100,400")["cover"]["new_probes"]
        self.assertGreater(added, 0)
        self.assertEqual(len(self.probed()), len(before) + added)

    def test_a_winner_that_was_never_probed_calls_for_a_new_cover(self):
        self.script([30, 10])
        self.cover("--set", "X=1", sizes="100,400")
        self.query("DELETE FROM probes WHERE size > '2'")
        self.assertEqual(self.served(151)[0], 1)
        self.search(sizes="100,400")
        self.assertEqual(self.served(151)[0], 2)

    def test_damage_is_not_merged_and_a_run_mends_it(self):
        self.script_middle()
        self.cover()
        for damage in ("UPDATE selectors SET model = x'00'", "UPDATE probes SET time_us = -1"):
            with self.subTest(damage):
                self.query(damage)
                self.refuse(["merge", "tune.db", "--db", "all.db"], "tune.db is damaged")
                self.search(*(("--fresh", *FULL_COVER) if "probes" in damage else ()), sizes=ENDS)
                self.assertEqual(self.served(151), (2, "around"))

    def test_it_runs_by_default_and_not_with_0_or_one_size(self):
        self.script([10, 20])
        self.assertIsNone(self.search("--cover", 0, sizes=ENDS)["cover"])
        self.assertIsNone(self.cover(sizes=100)["cover"])
        self.assertEqual(self.probed(), set())
        self.search(sizes=ENDS)
        self.assertNotEqual(self.probed(), set())

    def test_a_bad_time_is_refused(self):
        self.script([10])
        for time in ("30", "-1s", "soon"):
            self.refuse(self.command(f"--cover={time}"), "--cover", "such as")

    def test_it_goes_stale_with_the_code(self):
        self.script_middle()
        self.cover()
        self.edit("scripted.lua", "and 5 or 25", "and 15 or 25")
        self.search("--cover", 0, sizes=ENDS)
        answer = self.ask(151)
        self.assertEqual((answer["config"]["X"], answer["expected_loss"]), (1, None))
        self.assertEqual(len(self.cover()["cover"]["portfolio"]), 1)

    def test_fresh_measures_the_probes_again(self):
        self.script_middle()
        self.cover()
        self.cover("--fresh", env={"FAKE_GPU_SLOWER_BY": "1"})
        self.assertEqual(self.query("SELECT min(time_us) FROM probes"), [(10,)])

    def test_an_interrupted_cover_keeps_its_probes_and_the_next_run_ends_it(self):
        self.script([10, 20])
        with self.start(*self.command(*FULL_COVER, sizes="1000,1000000")) as run:
            self.wait_until(lambda: self.log.exists() and len(self.probed()) >= 12)
            run.send_signal(signal.SIGINT)
            run.communicate()
        self.assertEqual((run.returncode, self.selectors()), (130, []))
        before = self.probed()
        self.assertGreaterEqual(self.search(sizes="1000,1000000")["cover"]["probes"], len(before))

    def test_shards_merge_into_one_selector_in_any_order(self):
        self.script_tiled()
        shards = [f"tune.shard-{i}-of-2.db" for i in range(2)]
        for i in range(2):
            self.cover("--shard", f"{i}/2", sizes="100,400")
        own = [self.selectors(shard)[0][2] for shard in shards]
        self.tune("merge", *shards)
        self.tune("merge", *reversed(shards), "--db", "other.db")
        merged = self.selectors()
        self.assertEqual(merged, self.selectors("other.db"))
        self.assertEqual(merged[0][:3], ("100", "400", len(self.probed())))
        self.assertGreater(merged[0][2], max(own))
        self.tune("merge", *shards, "other.db")
        self.assertEqual(self.selectors(), merged)
        self.assertEqual(self.served(240), (4, "around"))

    def test_an_exported_selector_survives_a_merge(self):
        self.script_middle()
        self.cover()
        fitted = self.selectors()
        self.tune("export", "scripted", "--format", "db", "-o", "shipped.db")
        shutil.move(self.db, self.home / "whole.db")
        self.tune("merge", "shipped.db")
        self.assertEqual((self.selectors(), self.served(151)), (fitted, (2, "around")))


class Refusals(CoverTest):
    def told(self, *args):
        told = self.tune(*self.command(*args, sizes=ENDS)).stderr
        self.assertEqual(self.selectors(), [])
        return told

    def test_a_spec_with_data_only_at_its_tuned_sizes_says_so(self):
        self.script([10, 20])
        self.add_input()
        fill = "fill = function(n) assert(n % 100 == 0, 'no data') return { min = 0, max = 1 } end"
        self.edit("scripted.lua", "len = 8", f"len = 8, {fill}")
        self.assertIn("unmeasured: the spec has no data", self.told(*FULL_COVER))

    def test_a_size_that_is_compiled_in_says_so(self):
        self.script([10, 20], fields="defines = { N = function(n) return n end }")
        self.assertIn("the size is compiled into the kernel", self.told(*FULL_COVER))

    def test_kernels_that_are_too_slow_for_the_time_say_so(self):
        self.script([1e5, 2e5])
        self.assertIn("--cover gives it longer", self.told())
        self.assertEqual(self.probed(), set())


class Replays(CoverTest):
    def record(self, fastest_in_middle, step=4):
        rows = "".join(
            f"Old Card,{n},{x},{1 if x == (fastest_in_middle if 130 < n < 170 else 1) else 2}\n"
            for n in range(100, 201, step)
            for x in (1, 2, 3)
        )
        self.write("times.csv", "device,size,X,time_ms\n" + rows)

    def replay_ends(self, *args):
        report = self.search("--replay", "times.csv", *args, sizes=ENDS)
        answer = self.tune_json("best", "scripted", "--size", 151, "--device", "Old Card")
        self.assertEqual((answer["origin"], answer["checked"]), ("replayed", "no"))
        return report["cover"], answer["config"]["X"]

    def test_the_recordings_other_sizes_are_the_probes(self):
        self.script([1, 1, 1])
        self.record(2)
        cover, served = self.replay_ends()
        self.assertEqual((cover["probes"], served), (24, 2))
        fitted = self.selectors()
        self.replay_ends("--fresh")
        self.assertEqual(self.selectors(), fitted)

    def test_it_finds_each_of_many_that_only_a_few_sizes_allow(self):
        self.script_times(61, "1", "constraints = function(n, X) return X == 1 or X == n // 10 end")
        sizes = range(20, 620, 3)
        rows = "".join(f"Old Card,{n},1,2\nOld Card,{n},{n // 10},1\n" for n in sizes)
        self.write("times.csv", "device,size,X,time_ms\n" + rows)
        cover = self.search("--replay", "times.csv", "--cover", "30s", sizes="20,617")["cover"]
        served = {member["config"]["X"] for member in cover["portfolio"]}
        self.assertEqual(served, set(range(1, 62)))

    def test_another_recording_replaces_them(self):
        self.script([1, 1, 1])
        self.record(2)
        self.replay_ends()
        self.record(3)
        self.assertEqual(self.replay_ends()[1], 3)
        self.record(3, step=100)
        self.assertEqual(self.replay_ends(), (None, 1))

    def test_a_wide_load_is_served_at_an_alignment_that_no_probe_had(self):
        """X=3 wins wherever it is allowed, but has the threads of X=1, which loses at odd sizes."""
        self.script([1, 1, 1], fields="constraints = function(n, X) return X < 3 or n % 4 == 0 end")
        self.edit(
            "scripted.lua", "block = 32", "block = function(X) return X == 2 and 256 or 128 end"
        )
        grid = "function(n, X) return tune.cdiv(n, 64 << X) end"
        self.edit("scripted.lua", "grid = 1", f"grid = {grid}")
        times = {1: (6, 20.8), 2: (4.5, 13.9), 3: (3.4, 9.5)}
        for seed in range(12):
            dice, rows = random.Random(seed), ["device,size,X,time_ms"]
            between = [int(2 ** dice.uniform(20, 22)) // 8 * 8 + (i % 3 == 0) for i in range(14)]
            for n in (2**20, 2**22, *between):
                for x, (least, most) in list(times.items())[: 2 if n % 4 else 3]:
                    time = least + (most - least) * (n - 2**20) / (3 * 2**20)
                    rows.append(f"Old Card,{n},{x},{time * dice.gauss(1, 0.01)}")
            self.write("times.csv", "\n".join(rows) + "\n")
            self.search("--replay", "times.csv", sizes="1M,4M")
            for size in (1500004, 4000004):
                answer = self.tune_json("best", "scripted", "--size", size, "--device", "Old Card")
                self.assertEqual(answer["config"]["X"], 3, f"seed {seed}")
