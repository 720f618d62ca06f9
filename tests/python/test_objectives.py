"""Metrics and objectives, in a kernel's description, its runs, its answers and its calls."""

from python.case import PackageTest, arguments, describe
from tune_cuda import InputError, NotTunedError

METRICS = {"lanes": "THREADS * rows / time_us ** 0.1", "GB/s": "bytes / time_us / 1e3"}


class Objectives(PackageTest):
    def test_a_kernel_is_tuned_and_launched_by_its_objective(self):
        kernel = self.kernel(metrics=METRICS, bytes="74000", objective="max:lanes")
        [row] = kernel.tune(sizes=(4, 256))
        self.assertEqual((row["THREADS"], row["GB/s"]), (128, 1))
        self.assertEqual(self.launch(kernel, *arguments(), a=1)["block"], 128)
        answer = kernel.best((4, 256))
        self.assertEqual(answer.objective, "lanes")
        self.assertAlmostEqual(answer.metrics["lanes"], 128 * 4 / 74**0.1)
        self.assertEqual(kernel.best((4, 256), objective="time").config, {"THREADS": 64})
        self.assertEqual(kernel.best((4, 256), within="5%").config, {"THREADS": 64})
        self.assertEqual([row["THREADS"] for row in kernel.results()], [128, 64, 32])
        self.assertEqual(kernel.results(objective="min:lanes")[0]["THREADS"], 32)

    def test_an_objective_for_all_its_runs_holds_for_its_calls(self):
        self.edit("scale.cu", "double act)", "double act, double watts)")
        args = describe(time="400 + abs(THREADS - 64)")["args"] + ", f64 fake_watts = THREADS"
        plain = self.kernel(args=args)
        thrifty = self.kernel(args=args, tuning={"objective": "energy"})
        plain.tune(sizes=(4, 256))
        self.refuses(NotTunedError, "objective='energy'", thrifty, *arguments(), a=1)
        [row] = thrifty.tune(sizes=(4, 256))
        self.assertEqual((row["THREADS"], round(row["watts"])), (32, 32))
        self.assertEqual(self.launch(thrifty, *arguments(), a=1)["block"], 32)
        self.assertEqual(self.launch(plain, *arguments(), a=1)["block"], 64)

    def test_flops_may_depend_on_a_tunable(self):
        [row] = self.kernel(flops="1e6 * THREADS ** 3").tune(sizes=(4, 256))
        self.assertEqual(row["THREADS"], 128)
        self.assertAlmostEqual(row["tflop_s"], 128**3 / 74)

    def test_mistakes_are_named(self):
        kernel = self.tuned()
        self.refuses(InputError, "unknown objective 'speed'", kernel.best, 4, objective="speed")
        self.refuses(InputError, "within: expected '5%'", kernel.tune, sizes=4, within=5)
        self.refuses(InputError, "time_ms", self.kernel, metrics={"a": "1 / time_ms"})
