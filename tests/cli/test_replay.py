"""Recordings: replaying them, keeping them apart from measurements, and writing them."""

import csv
import io
import json

from cli.scripted import Act, ScriptedTest, winners
from harness import TUNE


def spec_with(params):
    return f"""return tune.kernel {{
      name = "odd", size = {{ "n" }}, source = "odd.cu", entry = "odd", block = 1, grid = 1,
      args = {{ {{ "out", "f32", len = 1, role = "out" }} }}, params = {{ {params} }} }}"""


class Replay(ScriptedTest):
    program = TUNE

    def setUp(self):
        super().setUp()
        self.script([1, 1, 1, 1])

    def test_rows_are_marked_and_under_the_recorded_card(self):
        report = self.replay({1: 3, 2: "", 4: 2})
        self.assertEqual((report["origin"], report["device"]), ("replayed", "Old Card"))
        self.assertEqual(self.by_tunable("X", "time_us"), {1: 3000, 2: None, 4: 2000})
        self.assertEqual(self.best(), (4, 2000))
        labels = self.query("SELECT DISTINCT device, origin FROM results")
        self.assertEqual(labels, [("Old Card", "replayed")])
        for args in (["scripted.lua", "--replay", "times.csv"], ["show", "scripted"], ["list"]):
            self.assertIn("replayed", self.tune(*args).stdout)

    def test_only_what_the_recording_changed_is_replayed_again(self):
        self.replay({1: 3, 2: 2})
        self.assertEqual(self.replay({1: 3, 2: 2})["measured"], 0)
        self.assertEqual(self.replay({1: 1, 2: 2})["measured"], 1)
        self.assertEqual(self.best(), (1, 1000))

    def test_each_recording_gives_its_own_winner(self):
        for times, winner in [({1: 1, 2: 2}, 1), ({2: 2, 3: 3}, 2), ({1: 1, 2: 2}, 1)]:
            self.assertEqual(winners(self.replay(times)), [winner])
            self.assertEqual(self.by_tunable("X", "time_us"), {x: 1000 * x for x in times})

    def test_nothing_is_left_of_an_earlier_recording(self):
        for args in ([], ["--fresh"], ["--set", "X=3"]):
            with self.subTest(args):
                self.forget()
                self.replay({1: 1, 2: 1, 4: ""})
                self.replay({2: 5, 3: 4}, *args)
                times = self.query("SELECT time_us FROM all_results")
                self.assertLessEqual(set(times), {(5000,), (4000,)})
                self.assertEqual(self.best(), (3, 4000))

    def test_a_repeat_is_mentioned_and_hides_no_wrong_output(self):
        rows = "1,wrong_output,\n1,ok,1\n2,ok,3\n2,ok,2\n"
        self.write("times.csv", "X,status,time_ms\n" + rows)
        for command in (self.command("--replay", "times.csv"), ["import", "times.csv"]):
            self.forget()
            notes = self.tune(*command).stderr
            self.assertEqual(notes.count("times.csv:3: a row repeats a configuration (2 in"), 1)
            self.assertEqual(self.best(), (2, 2000))
        result = self.tune("replay", "times.csv")
        self.assertIn("(2 in all)", result.stderr)
        self.assertIn("X=2", result.stdout)

    def test_rows_that_the_spec_does_not_have_are_mentioned(self):
        self.write("times.csv", "X,time_ms\n1,2\n7,1\n8,1\n")
        result = self.tune(*self.command("--replay", "times.csv"))
        self.assertIn("note: times.csv:3: skipped", result.stderr)
        self.assertIn("2 in all", result.stderr)
        self.assertEqual(self.best(), (1, 2000))

    def test_a_size_that_was_not_recorded_does_not_stop_the_others(self):
        report = self.replay({1: 3}, sizes="50,100", status=1)
        self.assertEqual(winners(report), [None, 1])
        self.assertIn("does not have this size", report["sizes"][0]["error"])

    def test_one_of_several_cards_must_be_chosen(self):
        self.write("times.csv", "device,X,time_ms\nA,1,1\nA,2,2\nB,1,2\nB,2,1\n")
        self.refuse(self.command("--replay", "times.csv"), "--device")
        self.refuse(self.command("--replay", "times.csv", "--device", "C"), "'C'")
        self.assertEqual(winners(self.search("--replay", "times.csv", "--device", "B")), [2])


class Export(ScriptedTest):
    def export(self, *args, kernel="scripted"):
        return self.tune("export", kernel, "--format", "csv", *args).stdout

    def test_replayed_rows_never_stand_for_measured_ones(self):
        self.script([20, 10])
        recording = (
            "device,arch,sms,X,time_ms\nFake GPU,sm_90,132,1,0.001\nFake GPU,sm_90,132,2,1\n"
        )
        self.write("times.csv", recording)
        self.search("--replay", "times.csv")
        self.assertEqual(self.search()["measured"], 2)
        self.search("--replay", "times.csv", "--fresh")
        self.assertEqual(self.best(), (2, 10))
        self.assertEqual(self.query("SELECT origin FROM results"), [("measured",)] * 2)
        for args in ([], ["--cache", "cold"]):
            rows = csv.DictReader(io.StringIO(self.export(*args)))
            self.assertEqual([row["time_ms"] for row in rows], ["0.01", "0.02"])

    def test_a_replayed_export_gives_the_same_results(self):
        acts = [Act.BEHAVE, Act.BEHAVE, Act.WRONG_OUTPUT]
        self.script([20.5, 0.25, 1], acts, fields='baseline = "copy", bytes = 8')
        self.search(sizes="100,200")
        rows = "SELECT device, arch, sms, size, config, status, time_us FROM results"
        best = "SELECT size, config, time_us, baseline, baseline_us FROM best"
        measured = self.query(rows), self.query(best)
        self.assertEqual(self.export("-o", "times.csv"), "")
        self.forget()
        self.tune("scripted.lua", "--replay", "times.csv")
        self.assertCountEqual(self.query(rows), measured[0])
        self.assertCountEqual(self.query(best), measured[1])

    def assert_round_trip(self, params, expected):
        self.write("odd.cu", "__global__ void odd(float *out) { *out = 1; }")
        self.write("odd.lua", spec_with(params))
        self.tune("odd.lua", "--sizes", 1, env={"FAKE_GPU_NAME": '=Card, "new"'})
        self.write("times.csv", self.export(kernel="odd"))
        self.forget()
        self.tune("odd.lua", "--replay", "times.csv")
        rows = self.query("SELECT device, size, config FROM results")
        self.assertEqual({row[:2] for row in rows}, {('=Card, "new"', "1")})
        self.assertCountEqual([json.loads(row[2]) for row in rows], expected)

    def test_odd_values_survive(self):
        values = ["a,b", '"q"', " padded ", "=1+1", "-x", "a;b", "", -1, 0.1, True]
        self.assert_round_trip(f"V = {{ {json.dumps(values)[1:-1]} }}", [{"V": v} for v in values])

    def test_a_tunable_may_have_the_name_of_a_column(self):
        self.assert_round_trip(
            "cache = { 1, 2 }, baseline = { 3 }",
            [{"cache": 1, "baseline": 3}, {"cache": 2, "baseline": 3}],
        )

    def test_it_does_not_overwrite_the_database(self):
        self.script([20, 10])
        self.search()
        self.refuse(["export", "scripted", "--format", "csv", "-o", "tune.db"], "the database")
        self.assertEqual(self.count(), 2)
