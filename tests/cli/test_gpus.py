"""`--gpus`: several scripted cards in one run."""

import contextlib
import json
import os
import sqlite3
from pathlib import Path

from cli.scripted import PATIENCE_S, READS_X, Act, ScriptedTest, winners

RUNTIME = 'runtime = { "X" },'


class CardsTest(ScriptedTest):
    def cards(self, count, together=True, **settings):
        """Gives each card a log. Together, none ends its first check until all have begun one."""
        self.logs = [self.home / f"gpu{card}.log" for card in range(count)]
        self.env["FAKE_GPU_COUNT"] = str(count)
        for card, log in enumerate(self.logs):
            self.env[f"FAKE_GPU_LOG_{card}"] = str(log)
            if together:
                self.env[f"FAKE_GPU_AWAITS_{card}"] = str(self.logs[card - 1])
        self.env.update({f"FAKE_GPU_{name}": str(value) for name, value in settings.items()})

    def checked_on(self, card):
        return [us for why, us, _ in self.gpu_calls(self.logs[card]) if why == "check"]

    def lost(self, report):
        return [gpu["index"] for gpu in report["gpus"] if gpu["lost"]]


class OneModel(CardsTest):
    def test_cards_share_a_search_at_the_same_time(self):
        times = [10, 10.2, 10.4, *range(20, 38)]
        self.script(times, fields=RUNTIME)
        self.cards(3)
        report = self.search("--gpus", "all")
        self.assertEqual((winners(report), report["measured"], self.count()), ([1], 21, 21))
        self.assertNotIn("models", report)
        self.assertEqual([gpu["index"] for gpu in report["gpus"]], [0, 1, 2])
        checked = [self.checked_on(card) for card in range(3)]
        self.assertTrue(all(checked))
        losers = [us for own in checked for us in own if us > 15]
        self.assertEqual(sorted(losers), times[3:])
        # Only in a final do the samples of different kernels follow each other.
        calls = [self.gpu_calls(log) for log in self.logs]
        turns = [
            [(a, b) for a, b in zip(own, own[1:]) if a[0] == b[0] == "sample"] for own in calls
        ]
        finalists = [{a[1] for a, b in own if a[1] != b[1]} for own in turns]
        self.assertEqual(sorted(finalists, key=len), [set(), set(), set(times[:3])])

    def test_a_list_picks_cards(self):
        self.script([30, 10, 20], fields=RUNTIME)
        self.cards(3, together=False, AWAITS_0=self.home / "gpu2.log")
        output = self.tune(*self.command("--gpus", "2,0")).stdout
        self.assertIn("on Fake GPU (GPUs 2,0), cold", output)
        self.assertFalse(self.logs[1].exists())

    def test_bad_lists_are_refused(self):
        self.script([10])
        self.cards(2)
        self.refuse(self.command("--gpus", "1,0,1"), "GPU 1 twice")
        self.refuse(self.command("--gpus", "0,2"), "no GPU 2", status=3)
        for text in ("0,", ",0", "0;1", "-1", "32", "all,1", "9" * 30):
            self.refuse(self.command(f"--gpus={text}"), f"'{text}'")

    def test_the_best_reaches_the_final_from_a_slower_card(self):
        self.script([10] + [10.2 + x / 1000 for x in range(199)], fields=RUNTIME)
        # The first job is X=1, and card 0 stays shut until card 1 has begun it.
        self.cards(2, SLOWER_BY_1=0.1, PAUSE_US_1=2000, OPENS_AFTER_0=self.home / "gpu1.log")
        self.assertEqual(winners(self.search("--gpus", "all")), [1])
        self.assertEqual(self.checked_on(1)[0], 10)
        self.assertGreater(len(self.checked_on(0)), 8)  # enough to fill a final by themselves

    def test_the_best_reaches_the_final_from_an_earlier_run_on_a_slower_card(self):
        self.script([10.2] * 30 + [10], fields=RUNTIME)
        self.cards(2, together=False, SLOWER_BY_1=0.1)
        self.search("--gpus", 0, "--set", "X=1..30:1")
        self.search("--gpus", 1, "--set", "X=31")
        self.execute("UPDATE problems SET settled = 0")
        self.execute(
            "UPDATE measurements SET finalist = 0, time_us = iif(config ->> 'X' = 31, 11, 10.2)"
        )
        self.assertEqual(winners(self.search("--gpus", "all")), [31])

    def execute(self, sql):
        with contextlib.closing(sqlite3.connect(self.db)) as connection, connection:
            connection.execute(sql)


class Trouble(CardsTest):
    def test_only_the_guilty_are_blamed(self):
        acts = [Act.BEHAVE, Act.HANG, Act.CRASH, Act.FAULT, Act.BABBLE, *[Act.CRASH] * 5]
        self.script(range(10, 30), acts, fields=RUNTIME)
        self.cards(2)
        report = self.search("--gpus", "all", "--timeout", "200ms")
        self.assertEqual(report["sizes"][0]["statuses"], {"ok": 11, "crash": 8, "timeout": 1})
        self.assertEqual((winners(report), self.lost(report)), ([1], []))

    def test_the_others_go_on_during_a_hang(self):
        self.script(range(10, 20), [Act.BEHAVE, Act.HANG], fields=RUNTIME)
        self.cards(2)
        with self.start(*self.command("--gpus", "all", "--timeout", "1h")) as run:
            try:
                self.wait_until(lambda: len({*self.checked_on(0), *self.checked_on(1)}) == 10)
            finally:
                run.kill()

    def run_until_dropped(self, card):
        """Holds the other cards' checks back until `card` is given up."""
        gate = self.home / "gate"
        env = {"FAKE_GPU_AWAITS": str(gate), f"FAKE_GPU_AWAITS_{card}": "."}
        with self.start(*self.command("--gpus", "all", "--json"), env=env) as run:
            try:
                note = next(line for line in run.stderr if "dropped" in line)
                gate.touch()
                report = json.loads(run.communicate(timeout=PATIENCE_S)[0])
            finally:
                run.kill()
        self.assertIn(f"GPU {card} is dropped", note)
        self.assertEqual((run.returncode, self.lost(report)), (0, [card]))
        self.assertEqual(report["sizes"][0]["statuses"], {"ok": 20})
        return note

    def test_a_card_that_will_not_open_is_dropped(self):
        self.script(range(10, 30), fields=RUNTIME)
        self.cards(2, together=False, WONT_OPEN_0=1)
        self.assertIn("unavailable", self.run_until_dropped(0))

    def test_a_card_that_breaks_is_dropped_and_no_kernel_blamed(self):
        self.script(range(10, 30), fields=RUNTIME)
        self.cards(2, together=False, BREAKS_AFTER_1=6)
        self.assertIn("illegal memory access", self.run_until_dropped(1))

    def test_a_card_that_vanishes_is_not_taken_for_the_next(self):
        self.script(range(10, 30), fields=RUNTIME)
        uuids = {f"UUID_{card}": f"test-{os.getpid()}-{card}" for card in range(2)}
        for uuid in uuids.values():
            self.addCleanup(Path(f"/tmp/tune-gpu-{uuid}.lock").unlink, missing_ok=True)
        self.cards(2, together=False, BREAKS_AFTER_0=6, VANISHES_0=1, **uuids)
        self.assertIn("no longer lists", self.run_until_dropped(0))

    def test_a_reference_that_crashes_everywhere_fails_the_size(self):
        self.script([10, 20, 30], [Act.CRASH], fields=RUNTIME + "default = { X = 1 }")
        self.cards(2, together=False)
        report = self.search("--gpus", "all", status=1)
        self.assertIn("failed with crash", report["sizes"][0]["error"])
        self.assertEqual(self.lost(report), [])

    def test_a_size_goes_to_the_cards_that_have_room(self):
        self.script(range(10, 20), fields=RUNTIME)
        self.cards(
            2, together=False, TAKEN_BYTES_0=2**30 - 1000, OPENS_AFTER_1=self.home / "gpu0.log"
        )
        report = self.search("--gpus", "all", sizes="1000,100,1G", status=2)
        self.assertEqual(winners(report), [1, 1, None])
        self.assertIn("too large", report["sizes"][2]["error"])


class SeveralModels(CardsTest):
    def two_models(self, **settings):
        self.cards(3, NAME_1="Old GPU", ARCH_1=80, **settings)

    def test_each_model_has_its_own_search_and_cubins(self):
        rule = 'constraints = { function(X, device) return X > 1 or device.arch == "sm_90" end }'
        self.script([10, 20, 30, 40], fields=rule, source=READS_X)
        self.two_models()
        report = self.search(
            "--gpus", "all", sizes="100,200", env={"XDG_CACHE_HOME": str(self.home)}
        )
        models = {model["device"]: winners(model) for model in report["models"]}
        self.assertEqual(models, {"Fake GPU": [1, 1], "Old GPU": [2, 2]})
        self.assertEqual((report["device"], winners(report)), ("Fake GPU", [1, 1]))
        self.assertEqual(report["measured"], 2 * (4 + 3))
        self.assertEqual((report["compiled"], report["from_cache"]), (4 + 3 + 2, 0))  # 2 of tune's
        rows = self.query("SELECT device, count(*) FROM results GROUP BY 1")
        self.assertEqual(rows, [("Fake GPU", 8), ("Old GPU", 6)])
        again = self.tune(*self.command("--gpus", "all", sizes="100,200")).stdout
        self.assertRegex(again, r"(?s)Fake GPU \(GPUs 0,2\).*Old GPU \(GPU 1\).*Measured 0 ")

    def test_a_size_too_large_for_one_model_stops_no_other(self):
        self.script([10, 20], fields=RUNTIME)
        self.two_models(together=False, TAKEN_BYTES_1=2**30 - 1000)
        result = self.tune(*self.command("--gpus", "all", sizes="100,1000"), status=2)
        self.assertIn("size 1000 on Old GPU: too large", result.stderr)
        self.assertEqual(self.count("best"), 3)

    def test_a_model_that_is_lost_stops_no_other(self):
        self.script([10, 20], fields=RUNTIME)
        self.two_models(together=False, WONT_OPEN_1=1)
        result = self.tune(*self.command("--gpus", "1,0"), status=3)
        self.assertIn("no usable Old GPU: the device is unavailable", result.stderr)
        self.assertEqual(self.query("SELECT device, settled FROM best"), [("Fake GPU", 1)])
