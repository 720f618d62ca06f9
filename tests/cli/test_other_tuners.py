"""Importing several files, KTT's results, and replaying what can be imported. Times are made up."""

import gzip
import json

from cli.test_import_formats import EXPECTED, SPEC, TIMES, FormatsTest, cache, t4

KTT_FAILURES = {64: "CompilationFailed", 128: "ComputationFailed", 256: "DeviceLimitsExceeded"}


def ktt(unit="Microseconds", scale=1000, failures=KTT_FAILURES):
    def result(block, status, duration):
        return {
            "CompilationOverhead": 100 * scale,
            "ComputationResults": [{"Duration": 1, "EnergyConsumption": block / 2}] * 2,
            "Configuration": [
                {"Name": "BLOCK", "Value": block, "ValueType": "UnsignedInt"},
                {"Name": "WIDTH", "Value": 1, "ValueType": "Int"},
            ],
            "KernelName": "blur",
            "Status": status,
            "TotalDuration": duration,
        }

    results = [result(block, "Ok", ms * scale) for block, ms in TIMES.items()]
    results += [result(block, status, 0.001) for block, status in failures.items()]
    return {"Metadata": {"Device": "Card K", "TimeUnit": unit}, "Results": results}


class Ktt(FormatsTest):
    def test_its_results_are_read_in_their_unit(self):
        for content in (
            ktt(),
            ktt("Nanoseconds", 1e6),
            dict(reversed(ktt("Seconds", 1e-3).items())),
        ):
            self.forget()
            self.load(content, "--size", 8)
            self.assertEqual(self.rows(), EXPECTED)
            self.assertEqual(self.problems(), [("blur", "Card K", "8")])

    def test_with_a_spec_and_another_device(self):
        content = ktt(failures={64: "ValidationFailed"})
        self.load(content, "--kernel", SPEC, "--size", 8, "--device", "Mine")
        self.assertEqual(self.rows()[64], ("wrong_output", None))
        self.assertEqual(self.problems(), [("scale", "Mine", "8x8")])

    def test_a_mistake_is_named(self):
        text = json.dumps(ktt())
        for content, cause in (
            (text.replace("ComputationFailed", "Odd"), "the Status is 'Odd'"),
            (text.replace("Microseconds", "Days"), "the TimeUnit is 'Days'"),
            (text.replace("TotalDuration", "Total", 1), "no TotalDuration"),
            (text.replace('"blur"', '"other"', 1), "one kernel's results"),
            (text.replace('"Value": 32,', ""), "no value for the tunable BLOCK"),
            ('{"Results": [1]}', "no Configuration"),
        ):
            self.refuse(["import", self.save(content)], cause)


class SeveralFiles(FormatsTest):
    def test_they_add_up(self):
        self.save(cache(), "a.json")
        self.save(cache({2: 1, 4: 0.25}, {}, device_name="Card B"), "b.json")
        self.save("device,X,time_ms\nCard C,1,2\n", "blur.csv")
        said = self.tune("import", "a.json", "b.json", "blur.csv").stdout
        self.assertRegex(said, r"a.json: Imported 6 rows of blur .*\n.*\nb.json: Imported 2 rows")
        expected = [("blur", "Card A", "8x16"), ("blur", "Card B", "8x16")]
        self.assertEqual(self.problems(), [*expected, ("blur-imported", "Card C", "1")])
        self.assertEqual(self.count(), 9)

    def test_a_new_name_takes_them_all(self):
        files = [self.save(cache({n: 1}, {}, problem_size=n), f"{n}.json") for n in (1, 2, 3)]
        self.tune("import", *files, "--kernel", "mine")
        self.assertEqual(self.problems(), [("mine", "Card A", str(n)) for n in (1, 2, 3)])

    def test_one_bad_file_keeps_all_out(self):
        self.save(cache(), "a.json")
        self.refuse(["import", "a.json", self.save("{,,}", "b.json")], "b.json")
        self.refuse(["import", "a.json", "absent.json"], "absent.json")
        self.assertFalse(self.db.exists())
        # This one is refused only once the first has been stored.
        self.save("X,time_ms\n1,2\n", "c.csv")
        self.refuse(["import", "a.json", "c.csv", "--kernel", "mine"], "c.csv has other tunables")
        self.assertEqual((self.count("kernels"), self.count("measurements")), (0, 0))


class Replays(FormatsTest):
    def replayed(self, content, *args):
        name = self.save(content)
        return self.tune_json("replay", name, "--strategy", "exhaustive", *args)

    def test_whatever_can_be_imported(self):
        text = json.dumps(cache())
        for content in (text, text[:-2] + ",", gzip.compress(text.encode()), t4(), ktt()):
            replay = self.replayed(content, "--prior", self.save(ktt(), "prior.json"))
            self.assertEqual(replay["best"]["time_ms"], 0.5625)
            self.assertCountEqual([c["BLOCK"] for c in replay["trace"]], EXPECTED)

    def test_compile_times_move_the_clock(self):
        timed = cache()
        for row in timed["cache"].values():
            row["compile_time"] = 100
        for content, seconds in ((timed, 0.6), (t4(), 0.006), (ktt(), 0.6)):
            self.assertAlmostEqual(self.replayed(content)["answered_s"][-1], seconds)

    def test_a_run_takes_a_cache_and_sees_it_change(self):
        self.tune("--replay", self.save(cache()), SPEC, "--strategy", "exhaustive")
        self.assertEqual(self.problems(), [("scale", "Card A", "8x16")])
        self.assertEqual(self.rows()[512], EXPECTED[512])
        self.save(cache({32: 0.125, 512: 2}, {}))
        self.tune(SPEC, "--replay", "times.json", "--strategy", "exhaustive")
        self.assertEqual(self.by_tunable("BLOCK", "time_us", "best"), {32: 125})

    def test_another_objective_is_not_passed_over_in_silence(self):
        name = self.save(cache(objective="GB/s"))
        for command in (["replay", name], [SPEC, "--replay", name]):
            self.assertIn("objective GB/s, but only its times", self.tune(*command).stderr)
