"""Tuning on arrays and on sizes, its results, and autotune."""

import contextlib
import io
import os
import signal
import subprocess
import time
import warnings

import ml_dtypes
import numpy as np
import pandas
import tune_cuda
from cli.scripted import Act, living_processes
from python.case import PackageTest, arguments
from python.fakes import CAPTURED_STREAM, Tensor, aligned
from tune_cuda import InputError, NotTunedError, TuneError, TuneWarning


def product(x, w, a):
    return a * x * w


class Tuning(PackageTest):
    def measured(self, kernel, *args, **keywords):
        return kernel.tune(*args, **keywords)[0]["measured"]

    def test_the_results_are_rows_and_a_table(self):
        kernel = self.kernel(bytes="8 * rows * cols", default={"THREADS": 32})
        results = kernel.tune(sizes=((4, 256), "8x1K"), cover=0)
        frame = pandas.DataFrame(results)
        columns = ["rows", "cols", "THREADS", "time_us", "default_us"]
        self.assertEqual(
            frame[columns].values.tolist(), [[4, 256, 64, 10, 42], [8, 1024, 64, 10, 42]]
        )
        self.assertAlmostEqual(results[0]["gb_s"], 0.8192)
        self.assertRegex(repr(results), r"8x1024 +10.0 us .* 4.20x +THREADS=64")
        self.assertIn("note: 'a' was not given, so it is 1.0 while tuning", results.notes)
        everything = pandas.DataFrame(kernel.results())
        self.assertEqual(
            everything.groupby("THREADS").time_us.max().to_dict(), {32: 42, 64: 10, 128: 74}
        )
        self.assertEqual(everything.winner.sum(), 2)

    def test_a_range_is_covered_with_the_scalars_given(self):
        kernel = self.kernel(act=int(Act.WRONG_OUTPUT))
        self.refuses(TuneError, "3 wrong_output, such as THREADS=", kernel.tune, sizes=8, a=1)
        results = kernel.tune(sizes="1..64x256", a=2, fake_act=0)
        self.assertEqual([row["rows"] for row in results], [1, 2, 4, 8, 16, 32, 64])
        answer = kernel.best((37, 256))
        self.assertEqual((answer.config, answer.checked), ({"THREADS": 64}, "around"))
        self.assertEqual(answer.steps[0].grid, (37, 1, 1))

    def test_the_command_line_and_c_see_an_ordinary_kernel(self):
        self.tuned()
        self.assertEqual(
            self.tune_json("best", "scale", "--size", "4x256")["config"], {"THREADS": 64}
        )

    def test_results_belong_to_the_arrays_that_were_given(self):
        kernel, (y, x, w) = self.kernel(), arguments(kind=aligned)
        self.assertEqual(self.measured(kernel, y, x, w, 2), 3)
        self.assertEqual(self.measured(kernel, y + 1, x.copy(), w, 2), 0)
        self.assertEqual(self.measured(kernel, y, x + 1, w, 2), 3)
        self.assertEqual(self.measured(kernel, y, x + 1, w, 3), 3)

    def test_every_form_of_a_reference_gives_the_same_outputs(self):
        kernel, (y, x, w) = self.kernel(), arguments(kind=aligned)
        right = product(x, w, 2)

        def in_place(y, x, w, a):
            x *= w
            y[...] = a * x

        before = [array.copy() for array in (y, x, w)]
        self.assertEqual(self.measured(kernel, y, x, w, 2, reference=product), 3)
        for same in (
            right,
            {"y": right},
            (right.astype(np.float64),),
            np.asfortranarray(right),
            right.ravel(),
            in_place,
            lambda *args: product(*args),
            lambda p, q, r, unused=0: product(p, q, r),
            lambda rows, w, a, x, unused=0: product(x, w, a)[:rows],
            lambda **all: product(all["x"], all["w"], all["a"]),
        ):
            self.assertEqual(self.measured(kernel, y, x, w, 2, reference=same), 0)
        self.assertEqual(self.measured(kernel, y, x, w, 2, reference=right + 1), 3)
        for array, old in zip((y, x, w), before, strict=True):
            np.testing.assert_array_equal(array, old)

    def test_what_matched_a_reference_gives_the_right_outputs_on_made_up_data(self):
        kernel = self.kernel(name="proven", constraints="rows < 100 or THREADS != 64")
        self.assertIn("those of THREADS=32,", repr(kernel.tune(sizes=5)))
        kernel.tune(*arguments(kind=aligned), 2, reference=product)
        self.assertIn("those of THREADS=64,", repr(kernel.tune(sizes=6)))
        self.assertIn("those of THREADS=32,", repr(kernel.tune(sizes=200)))

    def test_a_wrong_reference_is_named(self):
        kernel, (y, x, w) = self.kernel(), arguments(kind=aligned)
        for error, words, reference in [
            (
                TypeError,
                "the reference takes 'weight', which is not in scale(y, x, w",
                lambda weight: 0,
            ),
            (InputError, "has the shape (256, 4), not (4, 256)", x.T),
            (InputError, "has the shape (256,), not (4, 256)", w),
            (InputError, "must give y, and no more", (x, x)),
            (InputError, "must give y, and no more", lambda x: None),
            (InputError, "is no contiguous array of f32", "text"),
            (ZeroDivisionError, "division", lambda: 1 / 0),
        ]:
            with self.subTest(words):
                self.refuses(error, words, kernel.tune, y, x, w, 2, reference=reference)
        self.assertFalse(self.db.exists())

    def test_numpy_arrays_of_the_added_types(self):
        source = "__global__ void k(void *y, const void *x) {}"
        args = "out e4m3 y[n], bf16 x[n]"
        kernel = tune_cuda.Kernel(source, entry="k", args=args, block=1, grid=1)
        y, x = aligned(8, ml_dtypes.float8_e4m3fn), aligned(8, ml_dtypes.bfloat16)
        self.assertEqual(self.measured(kernel, y, x, reference=lambda x: x.astype("f4")), 1)
        self.refuses(TypeError, "'x' must be of type bf16, not u16", kernel.tune, y, x.view("u2"))

    def test_a_function_is_the_baseline(self):
        kernel, arrays = self.kernel(), arguments(kind=aligned)

        def slow(x):
            x[...] = 0
            time.sleep(1e-4)

        results = kernel.tune(*arrays, 2, baseline=slow)
        self.assertIn("vs numpy", results.table)
        self.assertGreater(results[0]["baseline_us"], 100)
        self.assertTrue(arrays[1].all())
        self.assertIn("vs mine", kernel.tune(*arrays, 2, baseline={"mine": product}).table)
        self.assertEqual(self.query("SELECT baseline FROM best"), [("mine",)])

    def test_options_reach_the_run(self):
        kernel = self.kernel(tuning={"set": {"THREADS": [32, 128]}})
        self.assertEqual(kernel.tune(sizes=8)[0]["THREADS"], 32)
        self.assertEqual(self.measured(kernel, sizes=9, set={}, strategy="random", budget=1), 1)
        self.assertEqual(self.measured(kernel, sizes=8, fresh=True, budget="30s", gpus=[1]), 2)
        self.kernel(cache="warm").tune(sizes=10)
        self.assertEqual(self.query("SELECT size FROM best WHERE cache = 'warm'"), [("10x10",)])

    def test_mistakes_are_refused_before_anything_is_stored(self):
        kernel, arrays = self.kernel(), arguments()
        for error, words, args, keywords in [
            (TypeError, "needs arrays, or sizes", (), {}),
            (TypeError, "not both", (*arrays, 1), {"sizes": 8}),
            (TypeError, "is missing 'w'", arrays[:2], {"a": 1}),
            (TypeError, "needs arrays", (), {"sizes": 8, "reference": product}),
            (TypeError, "did you mean 'budget'?", (), {"sizes": 8, "budgte": 3}),
            (TypeError, "'cols' is a dimension", (), {"sizes": 8, "cols": 3}),
            (InputError, "budget: expected a whole number", (), {"sizes": 8, "budget": -1}),
            (InputError, "cover: expected seconds", (), {"sizes": 8, "cover": "long"}),
            (InputError, "2x3x4", (), {"sizes": (2, 3, 4)}),
            (InputError, "WIDTH", (), {"sizes": 8, "set": {"WIDTH": 1}}),
        ]:
            with self.subTest(words):
                self.refuses(error, words, kernel.tune, *args, **keywords)
        self.assertFalse(self.db.exists())

    def test_mistakes_in_the_description(self):
        for error, words, fields in [
            (InputError, "THREAD", {"block": "THREAD"}),
            (TypeError, "constraints: cannot take a function", {"constraints": [lambda: True]}),
            (InputError, "cache", {"cache": "hot"}),
            (InputError, "tolerance", {"tolerance": float("inf")}),
            (TypeError, "option 'budgets'", {"tuning": {"budgets": 1}}),
        ]:
            with self.subTest(words):
                self.refuses(error, words, self.kernel, **fields)
        self.source.unlink()
        self.refuses(FileNotFoundError, "scale.cu", self.kernel)
        self.refuses(InputError, "none.lua", tune_cuda.load, "none.lua")
        self.refuses(InputError, "which Kernel takes", tune_cuda.load, "scale.cu")

    def test_values_may_come_in_any_collection(self):
        specs = {
            self.kernel(params={"THREADS": values}).spec
            for values in ([32, 64], (32, 64), range(32, 65, 32), np.array([32, 64]), {64, 32})
        }
        self.assertEqual(len(specs), 1)

    def test_a_crash_and_a_hang_leave_the_session_usable(self):
        act = f"{int(Act.CRASH)} if THREADS == 64 else {int(Act.HANG)} if THREADS == 32 else 0"
        kernel = self.kernel(act=act, default={"THREADS": 128})
        self.assertEqual(kernel.tune(*arguments(), 1, timeout=0.5)[0]["THREADS"], 128)
        statuses = {row["THREADS"]: row["status"] for row in kernel.results()}
        self.assertEqual(statuses, {32: "timeout", 64: "crash", 128: "ok"})
        self.assertEqual(self.launch(kernel, *arguments(), 1)["block"], 128)

    def test_a_warning_points_at_the_callers_line(self):
        os.environ["FAKE_GPU_WEAKNESS"] = "1"
        with self.assertWarns(TuneWarning) as caught:
            self.kernel().tune(sizes=8)
        self.assertEqual(caught.filename, __file__)

    def test_progress_is_shown_in_a_terminal_and_in_a_notebook(self):
        class Terminal(io.StringIO):
            def isatty(self):
                return True

        for size, (stream, shown) in enumerate([(Terminal(), True), (io.StringIO(), False)], 1):
            with contextlib.redirect_stderr(stream):
                self.kernel().tune(sizes=size)
            self.assertEqual("3 done, 0 failed" in stream.getvalue(), shown)
        notebook = self.python(
            "sys.modules['ipykernel'] = sys\n"
            "tune_cuda.Kernel('scale.cu', **describe()).tune(sizes=3)"
        )
        self.assertIn("3 done, 0 failed", notebook.communicate(timeout=100)[1])

    def test_ctrl_c_keeps_what_was_measured_and_the_session(self):
        self.env["FAKE_GPU_HANG_AFTER"] = "2"
        code = """
kernel = tune_cuda.Kernel("scale.cu", **describe())
try:
    kernel.tune(sizes=8, timeout=100, strategy="exhaustive")
except KeyboardInterrupt:
    print(len(kernel.results()), flush=True)
    input()
"""
        with self.python(code, stdin=subprocess.PIPE) as process:
            self.wait_until(lambda: len([c for c in self.gpu_calls() if c[0] == "check"]) > 2)
            self.wait_until(lambda: self.count() > 0)
            process.send_signal(signal.SIGINT)
            self.assertEqual(int(process.stdout.readline()), self.count())
            self.assertNotIn(process.pid, living_processes().values())
            process.communicate("\n", timeout=100)
        self.assertEqual(process.returncode, 0)


class Lookups(PackageTest):
    def test_a_replay_is_looked_up_without_a_gpu(self):
        self.env["FAKE_GPU_NAME"] = "none"
        code = """
matmul = tune_cuda.load("matmul")
winner = matmul.tune(sizes=1024, replay=True)[0]["config"]
for size in ((1024, 1024, 1024), 1024, "1024x1024x1024", [1024] * 3):
    assert matmul.best(size).config == winner
print(matmul.best(1024).origin, matmul.best(1024, device="Other", arch="sm_80").match)
"""
        self.assertEqual(self.output_of(self.python(code)), "replayed borrowed\n")

    def test_mistakes(self):
        kernel = self.tuned()
        self.assertEqual(kernel.best("4x1K").steps[0].grid, (4, 1, 1))
        for size in ("1x2x3", "0x2", "-1x2"):
            self.refuses(InputError, size, kernel.best, tuple(map(int, size.split("x"))))
        self.refuses(InputError, "arch", kernel.best, 8, arch="hopper")
        self.refuses(NotTunedError, "transpose", tune_cuda.load("transpose").results)
        self.db.write_text("no database" * 100)
        self.refuses(TuneError, str(self.db), kernel.best, 8)

    def test_a_forked_child_looks_up(self):
        self.tuned()
        code = """
kernel = tune_cuda.load("scale")
kernel.best(8)
if os.fork() == 0:
    print(kernel.best(9).config, flush=True)
    os._exit(0)
os.wait()
"""
        self.assertEqual(self.output_of(self.python(code)), "{'THREADS': 64}\n")

    def test_a_builtin_that_another_release_tuned_is_answered(self):
        other = "local k = tune.builtin 'matmul' k.name = 'matmul' return k"
        self.tune(self.write("other.lua", other), "--sizes", 1024, "--replay")
        self.assertEqual(tune_cuda.load("matmul").best(1024).tuned_size, (1024,) * 3)

    def test_another_kernel_with_a_builtins_name_is_not_taken_for_it(self):
        source = "\ufeff__global__ void vector_add(float *a, float *b, float *c, long long n) {}"
        args = "f32 a[n], f32 b[n], out f32 c[n], i64 n"
        with self.assertWarnsRegex(TuneWarning, "a built-in kernel is named vector_add too"):
            tune_cuda.Kernel(source, entry="vector_add", args=args, block=1, grid=1).tune(sizes=8)
        self.refuses(NotTunedError, "another kernel", tune_cuda.load("vector_add").best, 8)


class Autotune(PackageTest):
    def checks(self):
        return len(self.gpu_calls())

    def test_only_a_size_without_a_checked_answer_is_tuned(self):
        seen = []
        kernel = self.kernel(autotune=True, reference=lambda x: seen.append(x) or x)
        self.assertEqual(self.launch(kernel, *arguments(), 1)["block"], 64)
        self.launch(kernel, *arguments(), 2)
        self.launch(kernel, *arguments(5), 1)
        self.assertEqual([x.array.shape for x in seen], [(4, 256), (5, 256)])
        kernel.tune(sizes="8..64x256")
        before = self.checks()
        self.launch(kernel, *arguments(37), 1)
        self.launch(kernel, *arguments(), 1)
        self.assertEqual(self.checks(), before)

    def test_it_tunes_on_the_arrays_gpu(self):
        os.environ["FAKE_GPU_WONT_OPEN_0"] = "1"
        self.assertEqual(self.launch(self.kernel(autotune=True), *arguments(gpu=1), 1)["gpu"], 1)

    def test_a_kernel_without_it_does_not_spare_one_with_it(self):
        plain = self.kernel()
        plain.tune(*arguments(), 1)
        self.launch(plain, *arguments(5), 1)
        self.launch(self.kernel(autotune=True), *arguments(5), 1)
        self.assertEqual(plain.best((5, 256)).checked, "here")

    def test_never_while_a_graph_is_captured(self):
        kernel = self.kernel(autotune=True)
        Tensor.stream = CAPTURED_STREAM
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            self.refuses(NotTunedError, "not been tuned", kernel, *arguments(), 1)
            self.assertEqual(self.checks(), 0)
            kernel.tune(sizes=(4, 4096))
            before = self.checks()
            self.launch(kernel, *arguments(), 1)
        self.assertIn("not tuned at 4x256 while a graph is captured", str(caught[-1].message))
        self.assertEqual(self.checks(), before)
        Tensor.stream = 0
        self.launch(kernel, *arguments(), 1)
        self.assertGreater(self.checks(), before)

    def test_an_edit_before_the_first_call_is_what_is_tuned(self):
        kernel = self.kernel(autotune=True)
        self.edit("scale.cu", "a *", "2 * a *")
        self.launch(kernel, *arguments(), 1)
        self.launch(self.kernel(), *arguments(), 1)

    def test_a_later_edit_does_not_reach_a_running_program(self):
        kernel = self.kernel(autotune=True)
        self.launch(kernel, *arguments(), 1)
        for rows, spoil in (
            (5, lambda: self.write("scale.cu", "half saved")),
            (6, self.source.unlink),
        ):
            spoil()
            self.launch(kernel, *arguments(rows), 1)
            self.assertEqual(kernel.best((rows, 256)).checked, "here")
        self.assertEqual(kernel.best((4, 256)).checked, "here")

    def test_replacing_another_version_is_told(self):
        self.tuned(grid="2 * rows")
        with self.assertWarnsRegex(TuneWarning, "give each a name="):
            self.launch(self.kernel(autotune=True), *arguments(), 1)

    def test_a_reference_may_autotune_another_kernel(self):
        inner = self.kernel(name="inner", autotune=True)
        outer = self.kernel(autotune=True, reference=lambda y, x, w: inner(*arguments(), 1))
        self.launch(outer, *arguments(), 1)
        self.assertEqual(self.count("best"), 2)
        self.assertEqual(os.stat(f"{self.db}.lock").st_mode & 0o777, 0o666)

    def test_processes_that_meet_a_size_together_tune_it_once(self):
        code = """
def reference(x):
    print("tuning")
    return x
y, x, w = arguments()
x.array[0] = os.getpid()
tune_cuda.Kernel("scale.cu", **describe(), autotune=True, reference=reference)(y, x, w, 1)
"""
        said = [self.output_of(process) for process in [self.python(code) for _ in range(4)]]
        self.assertEqual("".join(said), "tuning\n")
        self.assertEqual([call["block"] for call in self.runtime_calls()], [64] * 4)
