"""tune_cuda.kernel_tuner on the scripted GPU. There an output is all zeros but for its first float,
which is the grid's width; and a time is `fake_us`, or else is made up from the code."""

import contextlib
import ctypes
import io
import json
import math
import os
import runpy
import sys
import types
import warnings
from unittest import mock

import numpy as np
import tune_cuda.kernel_tuner as kernel_tuner
from cli.scripted import Act
from harness import TESTS
from python.case import PackageTest
from tune_cuda import InputError, TuneError, TuneWarning, _run
from tune_cuda.kernel_tuner import _engine, util

SOURCE = """\
__global__ void scale(float *y, const float *x, double fake_us, double fake_act)
{
    y[0] = x[0];
    %s
}
"""
MADE_UP = "__global__ void scale(float *y) { y[0] = X; }"
PARAMS = {"block_size_x": [32, 64], "tile": [1, 2]}
X = np.arange(8, dtype=np.float32)


def arguments(act=Act.BEHAVE):
    return [np.zeros((2, 4), np.float32), X, np.float64(10), np.float64(act)]


def pairs(rows, *names):
    return [tuple(row[name] for name in names or PARAMS) for row in rows]


def fake_cupy():
    """As much of its texture module as the example and the package use."""

    class TextureObject:
        def __init__(self, resource, sampling):
            self.ptr, self.ResDesc, self.TexDesc = 7, resource, sampling

    def array(desc, width, height):
        own = types.SimpleNamespace(desc=desc, width=width, height=height, depth=0, ndim=2)
        own.copy_from = lambda texels: setattr(own, "copy_to", lambda to: np.copyto(to, texels))
        return own

    def descriptor(getter, **fields):
        return types.SimpleNamespace(**{getter: lambda: fields})

    unset = dict.fromkeys(("filterMode", "readMode", "sRGB", "normalizedCoords"), 0)
    cupy = mock.MagicMock()
    cupy.cuda.runtime.configure_mock(cudaChannelFormatKindFloat=2, cudaAddressModeClamp=1)
    cupy.cuda.texture = types.SimpleNamespace(
        TextureObject=TextureObject,
        CUDAarray=array,
        ResourceDescriptor=lambda kind, cuArr: types.SimpleNamespace(cuArr=cuArr),
        ChannelFormatDescriptor=lambda *bits: descriptor(
            "get_channel_format", **dict(zip("xyzwf", bits, strict=True))
        ),
        TextureDescriptor=lambda modes: descriptor(
            "get_texture_desc", addressMode=modes, borderColor=[0] * 4, **unset
        ),
    )
    return {"cupy": cupy, "cupy.cuda": cupy.cuda, "cupy.cuda.texture": cupy.cuda.texture}


class ScriptTest(PackageTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.home)
        strict = warnings.catch_warnings()
        strict.__enter__()
        self.addCleanup(strict.__exit__)
        warnings.simplefilter("error", TuneWarning)

    def call(self, code="", **given):
        usual = {"kernel_name": "scale", "kernel_source": SOURCE % code, "problem_size": 1000}
        usual |= {"arguments": arguments(), "tune_params": PARAMS, "quiet": True}
        usual["grid_div_x"] = ["block_size_x", "tile"] if "tune_params" not in given else None
        return kernel_tuner.tune_kernel(**{**usual, **given})

    def rows(self, code="", **given):
        return self.call(code, **given)[0]

    def made_up(self, count, **given):
        given = {"tune_params": {"X": range(count)}, "arguments": [X], **given}
        return self.call(kernel_source=MADE_UP, **given)

    def holds(self, condition, **given):
        """That a constant expression holds in every configuration."""
        rows = self.rows(f"static_assert({condition});", **given)
        self.assertEqual([row for row in rows if "__error__" in row], [])

    def grid_width(self, size, params, **given):
        source = SOURCE % "static_assert(tile > 0);"
        outputs = kernel_tuner.run_kernel("scale", source, size, arguments(), params, **given)
        return outputs[0][0, 0]

    @contextlib.contextmanager
    def watch(self):
        """Gives the spec that is written, and the bytes that the engine gets for each name."""
        seen = types.SimpleNamespace(given={}, expected={})
        start, give = _engine.Engine.__init__, _run.Run.give_memory

        def on_start(engine, folder, kernel, spec):
            seen.spec = spec
            start(engine, folder, kernel, spec)

        def on_give(run, name, address, length, is_expected):
            data = ctypes.string_at(address, length)
            (seen.expected if is_expected else seen.given)[name] = data
            give(run, name, address, length, is_expected)

        with (
            mock.patch.object(_engine.Engine, "__init__", on_start),
            mock.patch.object(_run.Run, "give_memory", on_give),
        ):
            yield seen


class Results(ScriptTest):
    def test_they_have_kernel_tuners_shape_and_order(self):
        rows, env = self.call(tune_params={"block_size_x": np.array([64, 2048, 32])})
        self.assertEqual(pairs(rows, "block_size_x", "time"), [(64, 0.01), (32, 0.01)])
        self.assertEqual(set(rows[0]["times"]), {0.01})
        self.assertLessEqual({"compile_time", "benchmark_time", "timestamp"}, rows[0].keys())
        self.assertEqual((env["device_name"], env["compute_capability"]), ("Fake GPU", "90"))
        self.assertIs(env["best_config"], util.get_best_config(rows, "time"))

    def test_nothing_is_stored_and_an_unchecked_result_says_so(self):
        self.assertEqual({row["tune_checked"] for row in self.rows()}, {False})
        rows = self.rows(answer=[X, None, None, None])
        self.assertEqual({row["tune_checked"] for row in rows}, {True})
        self.assertEqual(list(self.home.glob("**/*.db")), [])

    def test_failures_are_listed_and_warned_of(self):
        with self.assertWarnsRegex(TuneWarning, r"2 of 4 .*tile=2 with .*kernel_source.cu\(4\)"):
            rows = self.rows("static_assert(tile == 1);")
        self.assertIsInstance(rows[1]["__error__"], util.CompilationFailedConfig)
        self.assertNotIn("time", rows[1])
        self.assertEqual(json.loads(json.dumps(rows))[1]["__error__"], "CompilationFailedConfig")
        self.refuses(TuneError, "static assertion", self.call, "static_assert(tile == 0);")
        self.refuses(TuneError, "wrote outside", self.call, arguments=arguments(Act.WRITE_OUTSIDE))

    def test_limits_of_shared_memory_fail_quietly_as_they_do_there(self):
        rows = self.rows(
            "__shared__ volatile float s[8192 * tile]; s[threadIdx.x] = 1; y[1] = s[9];",
            smem_args={"size": lambda p: 1 << 20 if p["block_size_x"] == 64 else 0},
        )
        failures = [str(row.get("__error__")) for row in rows[:3]]
        self.assertEqual(failures, ["None", "CompilationFailedConfig", "RuntimeFailedConfig"])

    def test_what_is_printed(self):
        with contextlib.redirect_stdout(io.StringIO()) as out, self.assertWarns(TuneWarning):
            self.call("static_assert(tile == 1);", quiet=False, verbose=True)
        lines = out.getvalue().splitlines()
        self.assertEqual(lines[:2], ["Using: Fake GPU", "block_size_x=32, tile=1, time=0.010ms"])
        self.assertIn("skipped block_size_x=32, tile=2: compile_error", lines[2])

    def test_a_t4_file_can_be_imported(self):
        rows = self.rows(metrics={"rate": "tile / time"})
        kernel_tuner.file_utils.store_output_file("out/t4", rows, PARAMS)
        kernel_tuner.file_utils.store_metadata_file("about.json")
        self.tune("import", "out/t4.json", "--kernel", "stored")
        self.assertEqual(self.query("SELECT count(*), max(time_us) FROM results"), [(4, 10)])
        self.assertIn("Fake GPU", (self.home / "about.json").read_text())


class Launches(ScriptTest):
    def test_problem_sizes_and_divisors(self):
        params = {"block_size_x": 48, "tile": 2}
        for size, divisors, width in (
            (np.int32(1000), None, 21),
            ((1000.0, 7), ["block_size_x", "tile"], 11),
            ("tile * 50", [], 100),
            (lambda p: (500 * p["tile"], 3), ["block_size_x / 32"], 1000),
            (np.array([1000, 2]), lambda p: p["block_size_x"] / 32, 667),
        ):
            with self.subTest(size=size):
                self.assertEqual(self.grid_width(size, params, grid_div_x=divisors), width)
        self.assertEqual(self.grid_width(1000, {"B": 10, "tile": 1}, block_size_names=["B"]), 100)

    def test_run_kernel_returns_copies_of_every_argument(self):
        given = arguments()
        outputs = kernel_tuner.run_kernel("scale", SOURCE % "", 5, given, {})
        self.assertEqual([np.shape(v) for v in outputs], [(2, 4), (8,), (), ()])
        self.assertEqual((outputs[0][0, 0], given[0][0, 0], outputs[2]), (5, 0, 10))

    def test_the_usual_macros(self):
        params = {
            "B": [10],
            "end": [3],
            "T": ["long long"],
            "F": [2.0],
            "loop_unroll_factor_0": [0],
        }
        code = "\n#pragma unroll loop_unroll_factor_0\nfor (int k = 0; k < x[0]; k++) y[k] = 1;"
        self.holds(
            "kernel_tuner && B == 10 && block_size_y == 1 && grid_size_x == 100 && grid_size_y == 7"
            f" && end == 3 && sizeof(T) == 8 && 1 / F == 0.5);{code} static_assert(1",
            problem_size=(1000, 7), tune_params=params, block_size_names=["B"],
        )  # fmt: skip

    def test_defines_replace_them(self):
        defines = {"A": "tile + 1", "tile": lambda p: 2 * p["tile"], "C": 4}
        code = "int block_size_x, kernel_tuner; static_assert(2 * (A) == tile + C - 2);"
        self.assertEqual(len(self.rows(code, defines=defines)), 4)

    def test_sources_as_files_lists_and_generators(self):
        (self.home / "sub").mkdir()
        self.write("sub/part.h", "#define PART tile\n")
        self.write("main.cu", '#include "part.h"\nextern "C" ' + SOURCE % "y[1] = PART;")
        self.assertEqual(len(self.rows(kernel_source=["main.cu", "sub/part.h"])), 4)
        self.assertEqual(len(self.rows(kernel_source="main.cu", compiler_options=["-I", "sub"])), 4)
        self.assertEqual(
            len(self.rows(kernel_source=lambda p: SOURCE % "y[{tile}] = 1;".format(**p))), 4
        )

    def test_a_generator_may_have_thousands_of_outputs_and_fail_where_it_is_ruled_out(self):
        rows = self.rows(
            kernel_source=lambda p: SOURCE % f"y[0] = {p['a']} * {1 / p['b']};",
            tune_params={"a": range(40), "b": range(40)},
            restrictions=["a == 39", "b == 2"],
        )
        self.assertEqual(pairs(rows, "a", "b", "time"), [(39, 2, 0.01)])

    def test_a_template(self):
        source = "template <class T, int N> " + SOURCE % "static_assert(N == sizeof(T));"
        rows = self.rows(kernel_name="scale<char[tile], tile>", kernel_source=source)
        self.assertEqual(pairs(rows, "time"), [(0.01,)] * 4)

    def test_constant_memory_and_texture_references(self):
        source = "__constant__ float w[9];\ntexture<float2, 2> image;\n" + SOURCE
        texels = np.ones((3, 5, 2), np.float32)
        with self.watch() as seen:
            self.rows(
                kernel_source=source % "y[1] = w[tile] + tex2D(image, 1, 2.5f).y;",
                cmem_args={"w": X},
                texmem_args={"image": {"array": texels, "address_mode": "border"}},
            )
        self.assertEqual(seen.given["cmem_w"], X.tobytes())
        self.assertEqual(seen.given["texmem_image.object"], texels.tobytes())
        for part in '"border"', '["channels"] = 2', '["shape"] = { 5, 3 }':
            self.assertIn(part, seen.spec)

    def test_arrays_reach_the_engine_as_they_lie_in_memory(self):
        columns = np.asfortranarray(X.reshape(2, 4))
        with self.watch() as seen:
            given = [columns, X[::-2], *arguments()[2:]]
            self.rows(arguments=given, answer=[np.arange(8.0), None, 10 * np.float64(1), None])
        self.assertEqual(seen.given["y"], columns.tobytes("F"))
        self.assertEqual(seen.given["x"], X[::-2].tobytes())
        self.assertEqual(seen.expected, {"y": columns.tobytes("F")})

    def test_large_zeros_are_not_copied_unless_nothing_else_is(self):
        zeros = np.zeros(1 << 18, np.float32)
        for other, copied in (-zeros, {"x"}), (zeros, {"x", "y"}):
            with self.watch() as seen:
                self.rows(arguments=[zeros, other, *arguments()[2:]], answer=[zeros, *[None] * 3])
            self.assertEqual(seen.given.keys() & {"x", "y"}, copied)


class Searches(ScriptTest):
    def test_restrictions_in_every_form(self):
        for restrictions in (
            "block_size_x // tile == 32",
            ["tile in [k for k in range(tile + 1)]", "32 % (block_size_x // tile - 16) == 0",
             lambda p: p["block_size_x"] // p["tile"] != 64],
            lambda p: p["block_size_x"] == 32 * p.get("tile"),
            lambda tile, block_size_x: block_size_x == 32 * tile,
            lambda first, second: first == 32 * second,
        ):  # fmt: skip
            with self.subTest(restrictions=restrictions):
                self.assertEqual(pairs(self.rows(restrictions=restrictions)), [(32, 1), (64, 2)])

    def test_a_function_is_called_only_for_what_it_reads(self):
        params = {name: range(100) for name in "abcdef"}
        rows = self.rows(
            kernel_source=SOURCE % "y[0] = a + b + c + d + e + f;",
            tune_params=params,
            restrictions=lambda p: p["a"] == p["b"],
            strategy="genetic_algorithm",
            strategy_options={"max_fevals": 3, "time_limit": 600},
        )
        self.assertEqual([row["a"] - row["b"] for row in rows], [0, 0, 0])

    def test_a_strategy_that_tune_lacks_has_a_stand_in(self):
        with self.assertWarnsRegex(TuneWarning, "no 'pso' here, so 'bayes_opt'"):
            rows = self.rows(strategy="pso", strategy_options={"max_fevals": 3})
        self.assertEqual(len(rows), 3)

    def test_nan_is_right_only_if_the_answer_has_it(self):
        for right, has_nan in (X, False), (np.where(X == 3, np.nan, X), True):
            with self.watch() as seen:
                self.call(answer=[right, None, None, None])
            self.assertEqual("equal_nan" in seen.spec, has_nan)

    def test_a_lucky_time_does_not_beat_the_finalists(self):
        measured = _engine.Engine.measured

        def with_luck(engine):
            problem = measured(engine)
            next(row for row in problem["results"] if not row["finalist"])["time_us"] = 9.9
            return problem

        with mock.patch.object(_engine.Engine, "measured", with_luck):
            rows, env = self.call(tune_params={"block_size_x": range(32, 52)})
        self.assertLess(min(row["time"] for row in rows), 0.01)
        self.assertEqual(env["best_config"]["time"], 0.01)

    def test_a_fraction(self):
        rows, _ = self.made_up(12, strategy="random_sample", strategy_options={"fraction": 0.25})
        self.assertEqual(len(rows), 3)

    def test_verify_sees_the_outputs_that_answer_has(self):
        seen = []

        def verify(answer, outputs, atol=None):
            seen.append((answer[0], outputs[0].shape, outputs[1:], atol))
            return outputs[0][0, 0] != 16

        with self.assertWarnsRegex(TuneWarning, "verify returned False"):
            rows = self.rows(answer=["any", None, None, None], verify=verify, atol=0.5)
        self.assertEqual(pairs(row for row in rows if "time" in row), [(32, 1), (64, 2)])
        self.assertEqual(seen, [("any", (2, 4), [None] * 3, 0.5)] * 4)

    def test_an_exception_in_verify_is_the_callers(self):
        self.refuses(ZeroDivisionError, "", self.call, verify=lambda answer, outputs: 1 // 0)

    def test_metrics_build_on_each_other_and_the_engine_searches_by_them(self):
        metrics = {"work": "tile * 100", "GB/s": lambda p: np.float32(2) * p["work"] / p["time"]}
        with self.watch() as seen:
            rows, env = self.call(metrics=metrics, objective="GB/s")
        self.assertEqual((env["best_config"]["tile"], env["best_config"]["GB/s"]), (2, 40000))
        self.assertIn('objective = { ["maximize"]', seen.spec)
        # The engine's final goes to the contenders by that metric, so those have more samples.
        self.assertGreater(len(rows[1]["times"]), len(rows[0]["times"]))

    def test_an_objective_that_is_not_arithmetic_still_picks_the_best(self):
        metrics = {"loss": lambda p: math.log(p["time"]) * p["tile"]}
        with self.assertWarnsRegex(TuneWarning, "the search goes by time"):
            _, env = self.call(metrics=metrics, objective="loss")
        self.assertEqual(env["best_config"]["tile"], 2)


class Caches(ScriptTest):
    def launches(self, **given):
        self.log.write_text("")
        rows = self.rows(cache="c", **given)
        return rows, self.log.read_text().count("\ncheck") > 0

    def test_a_run_measures_only_what_the_cache_lacks(self):
        first, _ = self.launches(restrictions="tile == 1")
        rows, has_run = self.launches(metrics={"twice": "2 * time"})
        self.assertEqual((len(rows), has_run, rows[0]["twice"]), (4, True, 0.02))
        self.assertEqual(rows[0]["timestamp"], first[0]["timestamp"])
        self.assertEqual(self.launches(metrics={"twice": "2 * time"}), (rows, False))
        self.assertEqual(len(self.rows(cache="c", restrictions="tile == 2")), 2)
        stored = json.loads((self.home / "c.json").read_text())
        self.assertEqual(sorted(stored["cache"]), ["32,1", "32,2", "64,1", "64,2"])
        self.tune("import", "c.json")

    def test_an_unchecked_time_does_not_stand_in_for_a_checked_one(self):
        self.launches()
        self.assertTrue(self.launches(answer=[X, None, None, None])[1])
        self.assertFalse(self.launches(answer=[X, None, None, None])[1])

    def test_an_interrupted_check_condemns_nothing_and_loses_nothing(self):
        verify = mock.Mock(side_effect=[True, KeyboardInterrupt, True, True, True])
        self.refuses(KeyboardInterrupt, "", self.call, cache="c", verify=verify)
        self.assertEqual(len(json.loads((self.home / "c.json").read_text())["cache"]), 1)
        rows = self.rows(cache="c", verify=lambda answer, outputs: True)
        self.assertEqual(pairs(rows, "time"), [(0.01,)] * 4)

    def test_a_cached_time_goes_once_its_output_is_seen_to_be_wrong(self):
        only = "block_size_x == 32 and tile == 1"
        self.call(cache="c", restrictions=only, verify=lambda answer, outputs: True)
        for _ in range(2):
            with self.assertWarnsRegex(TuneWarning, "verify returned False"):
                rows = self.rows(cache="c", verify=lambda answer, outputs: outputs[0][0, 0] != 32)
            self.assertEqual(["time" in row for row in rows], [False, True, True, True])

    def test_one_that_kernel_tuner_left_open(self):
        head = {"device_name": "Fake GPU", "kernel_name": "scale", "problem_size": 1000}
        head |= {"tune_params_keys": list(PARAMS), "tune_params": PARAMS}
        self.write(
            "c.json",
            json.dumps(head)[:-1] + ', "cache": {\n'
            '"32,1": {"block_size_x": 32, "tile": 1, "time": 0.5},\n'
            '"32,2": {"block_size_x": 32, "tile": 2, "time": "CompilationFailedConfig"},',
        )
        with self.assertWarnsRegex(TuneWarning, "warm cache"):
            rows = self.rows(cache="c.json")
        self.assertEqual([row.get("time") for row in rows], [0.5, None, 0.01, 0.01])
        self.refuses(InputError, "problem_size 1000", self.call, cache="c", problem_size=5)
        self.write("bad.json", "[1")
        self.refuses(InputError, "cache: bad.json is not JSON", self.call, cache="bad")

    def test_it_may_lack_only_configurations_that_fail(self):
        self.rows("static_assert(tile == 1);", cache="c", restrictions="tile == 1")
        with self.assertWarnsRegex(TuneWarning, "2 of 2 configurations have failed"):
            self.assertEqual(len(self.rows("static_assert(tile == 1);", cache="c")), 4)
        self.assertEqual(pairs(self.rows(cache="c"), "time"), [(0.01,)] * 4)  # once it is mended

    def test_a_search_learns_from_it(self):
        best = self.made_up(24, cache="c")[1]["best_config"]["X"]
        for seed in range(3):
            budget = {"strategy_options": {"max_fevals": 3}, "seed": seed}
            rows, env = self.made_up(24, cache="c", strategy="bayes_opt", **budget)
            self.assertEqual((len(rows), env["best_config"]["X"]), (3, best))

    def test_so_does_the_command_line_from_an_import_of_another_gpu_and_size(self):
        times = [10 + 37 * x % 101 for x in range(1, 101)]
        self.script(times)
        rows = {str(x): {"X": x, "time": time} for x, time in enumerate(times, 1)}
        head = {"device_name": "Old GPU", "kernel_name": "scripted", "problem_size": 4096}
        head |= {"tune_params_keys": ["X"], "tune_params": {"X": list(range(1, 101))}}
        self.write("old.json", json.dumps({**head, "cache": rows}))
        self.tune("import", "old.json", "--kernel", "scripted.lua")
        report = self.tune_json("scripted.lua", "--sizes", 64, "--budget", 3)
        self.assertEqual(report["sizes"][0]["winner"]["time_us"], min(times))


class Refusals(ScriptTest):
    def test_each_names_its_argument(self):
        for name, *values in (
            ("lang", "OpenCL", "C"),
            ("platform", 1),
            ("compiler", "nvcc"),
            ("observers", [object()]),
            ("simulation_mode", True),
            ("parallel", 2),
            ("objectives", {"time": False}),
            ("objective", "energy", ["time", "tile"]),
            ("strategy", "nsga2", object()),
            ("strategy_options", {"popsize": 4}, {"max_fevals": 0}, 5),
            ("kernel_name", ""),
            ("kernel_source", "missing.cu", "__kernel void f() {}\n", 5, []),
            ("problem_size", (1, 2, 3, 4), None, "1 +", "unknown"),
            ("grid_div_y", ["unknown"]),
            ("tune_params", {"nvml_gr_clock": [1]}, {"a b": [1]}, {"a": []}, {"a": 1}, [1]),
            ("restrictions", ["tile > 2"], ["unknown"], [5]),
            ("answer", [X], [X[1:], None, None, None], [None, None, np.float64(1), None]),
            ("atol", -1),
            ("verify", 5),
            ("smem_args", {"bank": 4}),
            ("texmem_args", {"image": X}, {"image": {"array": X, "mipmap": 1}}),
            ("block_size_names", ["a", "b", "c", "d"]),
            ("metrics", ["time"], {"a": "1 +"}),
            ("device", -1),
            ("cache", "missing/c"),
        ):
            for value in values:
                with self.subTest(name=name, value=value):
                    self.refuses(InputError, name, self.call, **{name: value})
        self.refuses(InputError, "objective_higher", self.call, metrics={"a": "1"}, objective="a")
        self.refuses(TypeError, "arguments[2]", self.call, arguments=[X, X, 1.0, 1.0])

    def test_what_changes_no_result_is_warned_of(self):
        for name, value in ("iterations", 32), ("log", 10), ("compiler_options", ["-arch=sm_52"]):
            with self.subTest(name=name), self.assertWarnsRegex(TuneWarning, name) as caught:
                self.call(**{name: value})
            self.assertEqual(caught.filename, __file__)

    def test_a_texture_handle_from_nowhere(self):
        source = "__global__ void scale(cudaTextureObject_t image) {}"
        given = {"kernel_source": source, "arguments": [np.uint64(7)]}
        self.refuses(InputError, "arguments[0] must be the `ptr`", self.call, **given)


class Examples(ScriptTest):
    def run_example(self, name):
        tune_kernel = kernel_tuner.tune_kernel

        def briefly(*args, **keywords):
            return tune_kernel(*args, **keywords, quiet=True, strategy_options={"max_fevals": 2})

        with mock.patch.object(kernel_tuner, "tune_kernel", briefly):
            return runpy.run_path(TESTS.parent / "examples" / "kernel_tuner" / f"{name}.py")

    def test_they_compile_and_run(self):
        for name in "vector_add", "convolution", "stencil":
            with self.subTest(name):
                self.assertEqual(len(pairs(self.run_example(name)["results"], "time")), 2)
        self.refuses(TuneError, "verify returned False", self.run_example, "reduction")

    def test_a_texture_object_is_made_again(self):
        with mock.patch.dict(sys.modules, fake_cupy()), self.watch() as seen:
            script = self.run_example("texture")
        self.assertEqual(seen.given["image"], script["image"].tobytes())
        self.assertIn('["address"] = { "clamp", "clamp" }', seen.spec)
