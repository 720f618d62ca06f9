"""Metrics and objectives in imports and exports, and caches that their scripts can read back.
All numbers are made up."""

import json

from cli.test_import_formats import SPEC, TIMES, FormatsTest, cache, t4
from cli.test_other_tuners import ktt

# The fastest is 512, so each of these has another winner.
METRICS = {
    "GFLOP/s": {32: 900.5, 512: 100, 1024: 7},
    "nvml_energy": {32: 3, 512: 2, 1024: 0.125},
    'odd, "one"': {32: -1, 512: 0, 1024: 1e-30},
}
ALL = {(name, block): v for name, values in METRICS.items() for block, v in values.items()}
ORDERED = """\
return tune.kernel {
  default = { A = 1, Z = 1 },
  name = "mine", size = { "m", "n" }, entry = "ns::k<Z>", block = 32, grid = 1,
  source = "namespace ns { template <int> __global__ void k() {} }",
  params = { Z = { 1, 2 }, M = { 1 }, A = { 1 } },
}
"""


def measured_cache(objective):
    content = cache(objective=objective)
    for row in content["cache"].values():
        row.update(compile_time=5, strategy_time=0, timestamp="2020")
        row.update({name: v[row["BLOCK"]] for name, v in METRICS.items() if row["BLOCK"] in v})
    return content


def measured_t4(objective):
    content = t4()
    for result in content["results"][: len(TIMES)]:
        block = result["configuration"]["BLOCK"]
        result["measurements"] += [{"name": n, "value": v[block]} for n, v in METRICS.items()]
        result["objectives"] = [objective]
    return content


class ObjectivesTest(FormatsTest):
    def winner(self):
        [block] = self.by_tunable("BLOCK", "time_us", "best")
        return block

    def metrics(self):
        rows = self.query("SELECT name, config, value FROM metrics")
        return {(name, json.loads(config)["BLOCK"]): value for name, config, value in rows}


class Imports(ObjectivesTest):
    def test_metrics_are_kept_and_the_objective_is_honoured(self):
        for make in (measured_cache, measured_t4):
            for objective, block in {"time": 512, "GFLOP/s": 32, "nvml_energy": 1024}.items():
                with self.subTest(make=make, objective=objective):
                    self.forget()
                    self.load(make(objective), "--kernel", "blur")
                    self.assertEqual((self.winner(), self.metrics()), (block, ALL))
                    answer = self.tune_json("best", "blur", "--size", 8)
                    self.assertEqual(answer["config"]["BLOCK"], block)
        said = self.load(measured_cache("GFLOP/s"), "--kernel", "another").stdout
        self.assertIn("3 failed, most GFLOP/s 900.5, in 1.25 ms", said)

    def test_an_unknown_direction_is_asked_for(self):
        for name in ("score", "J/GFLOP", "joules_per_flops", "J/s"):
            content = json.dumps(measured_cache("GFLOP/s")).replace("GFLOP/s", name)
            self.refuse(["import", self.save(content)], f"--objective 'max:{name}' or 'min:{name}'")
        self.refuse(["import", "times.json", "--objective", "J/s"], "more or less")
        self.assertFalse(self.db.exists())
        for answer, block in {"time": 512, "max:J/s": 32, "min:J/s": 1024}.items():
            said = self.tune("import", "times.json", "--objective", answer)
            self.assertEqual(self.winner(), block)
        self.assertIn("was ranked by the most J/s", said.stderr)
        self.tune("import", "times.json")  # the kernel knows by now
        self.assertEqual(self.winner(), 1024)

    def test_an_objective_that_cannot_be_honoured(self):
        for objective, cause in (
            (["time", "GFLOP/s"], "several objectives"),
            ("TB/s", "no row of times.json has the objective TB/s"),
            ("x" * 24, "1 to 23 bytes"),
        ):
            self.refuse(["import", self.save(measured_cache(objective))], cause, "--objective")
        self.assertEqual(self.count("kernels"), 0)

    def test_metrics_with_no_room_are_named_and_the_objective_is_not_among_them(self):
        content = measured_cache("GB/s")
        for row in content["cache"].values():
            row.pop("GB/s", None)
            row.update({f"m{i}": i for i in range(20)}, **{"GB/s": row["BLOCK"]})
        self.assertIn("left out metrics such as m", self.load(content).stderr)
        self.assertEqual(self.winner(), 1024)

    def test_a_changed_metric_replaces_the_old_one(self):
        content = measured_cache("GFLOP/s")
        self.load(content)
        content["cache"]["1,1024"]["GFLOP/s"] = 1e4
        self.load(content)
        self.assertEqual(self.winner(), 1024)

    def test_ktts_energy(self):
        self.load(ktt(), "--objective", "EnergyConsumption")
        self.assertEqual((self.winner(), self.metrics()["EnergyConsumption", 512]), (32, 512))

    def test_a_column_of_a_spreadsheet(self):
        text = "BLOCK;time_ms;score\n1;1;0,5\n2;2;1,5\n3;3;\n"
        self.load(text, "--objective", "max:score", name="sheet.csv")
        self.assertEqual(self.query("SELECT config FROM best"), [('{"BLOCK":2}',)])
        self.refuse(
            ["import", self.save("X,time_ms,max:y\n1,1,many\n")], "line 2: the metric y is no"
        )

    def test_a_spec_takes_the_objective_unless_it_has_other_results(self):
        self.load(measured_cache("GFLOP/s"), "--kernel", SPEC)
        self.assertEqual(self.winner(), 32)
        self.tune(SPEC, "--replay", self.save(cache(), "replayed.json"))
        said = self.load(measured_cache("GFLOP/s"), "--kernel", SPEC).stderr
        self.assertIn("keeps its spec's objective", said)
        self.assertIn("--objective 'max:GFLOP/s'", said)
        self.assertEqual(self.winner(), 512)
        where = ["--size", "8x16", "--device", "Card A", "--objective", "max:GFLOP/s"]
        self.assertEqual(self.tune_json("best", "scale", *where)["config"]["BLOCK"], 32)

    def test_a_specs_own_metrics_are_worked_out(self):
        fields = "metrics = { pace = function(time_us, X) return X^2 / time_us end },"
        self.script([1, 1], fields=fields + 'objective = { maximize = "pace" },')
        where = ["--kernel", "scripted.lua", "--device", "Card", "--size", 4]
        self.assertEqual(self.load("X,time_ms\n1,1\n2,2\n", *where).stderr, "")
        self.assertEqual(self.best(), (2, 2000))


class Exports(ObjectivesTest):
    def test_a_round_trip_keeps_metrics_and_objective(self):
        for objective, block in {"time": 512, 'max:odd, "one"': 1024, 'min:odd, "one"': 32}.items():
            for form in ("csv", "t4", "kernel-tuner"):
                with self.subTest(form=form, objective=objective):
                    self.forget()
                    self.load(measured_cache("GFLOP/s"))
                    options = ["--format", form, "--objective", objective, "-o", "out"]
                    self.tune("export", "blur", *options)
                    self.forget()
                    self.assertEqual(self.tune("import", "out").stderr, "")
                    self.assertEqual((self.winner(), self.metrics()), (block, ALL))

    def test_json(self):
        self.load(measured_cache("GFLOP/s"))
        whole = json.loads(self.tune("export", "blur", "--format", "json").stdout)
        results = whole["problems"][0]["results"]
        found = {(n, r["config"]["BLOCK"]): v for r in results for n, v in r["metrics"].items()}
        self.assertEqual((whole["objective"], found), ("max:GFLOP/s", ALL))

    def test_a_metric_with_a_tunables_name_stays_out_of_a_cache(self):
        self.load("X,time_ms,max:X\n1,1,5\n", name="k.csv")
        done = self.tune("export", "k", "--format", "kernel-tuner")
        self.assertIn("left out the metric X", done.stderr)
        exported = json.loads(done.stdout)
        self.assertEqual((exported["objective"], exported["cache"]["1"]["X"]), ("time", 1))


class ReadBack(FormatsTest):
    def exported(self, kernel):
        return json.loads(self.tune("export", kernel, "--format", "kernel-tuner").stdout)

    def assert_like(self, exported, original):
        for key in ("kernel_name", "problem_size", "tune_params_keys"):
            self.assertEqual(exported[key], original[key])
        self.assertEqual(list(exported["tune_params"]), original["tune_params_keys"])
        self.assertCountEqual(exported["cache"], original["cache"])

    def test_a_cache_comes_back_as_its_script_needs_it(self):
        values = {"z": [1.0, 0.5, 2], "variant": ["b", "a"], "on": [True], "a": ["x y"]}
        rows = [dict(z=z, variant=v, on=True, a="x y") for z in values["z"] for v in "ab"]
        original = {
            "kernel_name": "blur<float, 2>",
            "problem_size": ["n * z", 8],
            "tune_params_keys": list(values),
            "tune_params": values,
            "cache": {",".join(map(str, row.values())): {**row, "time": 1} for row in rows},
        }
        self.load(original, "--kernel", "k", "--size", "4x8")
        self.assert_like(self.exported("k"), original)
        self.db.rename(self.home / "first.db")
        self.tune("merge", "first.db")
        again = self.exported("k")
        self.assert_like(again, original)
        self.assertEqual(again["device_name"], "")
        self.forget()
        self.load(again)
        self.assert_like(self.exported("k"), original)
        self.assertEqual(self.problems(), [("k", "unknown GPU", "4x8")])

    def test_so_does_one_that_went_to_a_spec(self):
        original = cache(problem_size=[8])
        self.load(original, "--kernel", SPEC)
        self.assert_like(self.exported("scale"), original)

    def test_a_spec_gives_its_entry_and_the_order_of_its_params(self):
        self.write("mine.lua", ORDERED)
        self.load("Z,time_ms\n2,1\n", "--kernel", "mine.lua", "--device", "Card", "--size", 8)
        expected = {
            "kernel_name": "ns::k<Z>",
            "problem_size": [8, 8],
            "tune_params_keys": ["Z", "M", "A"],
            "cache": ["2,1,1"],
        }
        self.assert_like(self.exported("mine"), expected)
