"""Calling a kernel: what is launched, and what is refused before anything is."""

import copy
import pickle
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import tune_cuda
from python.case import SOURCE, PackageTest, arguments, bits
from python.fakes import CAPTURED_STREAM, Plain, Tensor, aligned
from tune_cuda import InputError, NotTunedError


class Calls(PackageTest):
    def test_the_winner_is_launched_on_the_current_stream(self):
        kernel, (y, x, w) = self.tuned(), arguments()
        for stream in (0, 0x10, CAPTURED_STREAM):
            Tensor.stream = stream
            launch = self.launch(kernel, y, x, w, a=0.5)
            self.assertEqual((launch["stream"], launch["grid"], launch["block"]), (stream, 4, 64))
            self.assertEqual(launch["args"][:5], [y.address, x.address, w.address, bits(0.5), 256])
        self.assertEqual(len(self.runtime_calls()), 3, "nothing waits")

    def test_the_first_call_may_be_captured(self):
        kernel = self.tuned()
        Tensor.stream = CAPTURED_STREAM
        self.assertEqual(self.launch(kernel, *arguments(), 1)["stream"], CAPTURED_STREAM)

    def test_arguments_go_by_position_or_by_name(self):
        kernel, (y, x, w) = self.tuned(), arguments()
        usual = self.launch(kernel, y, x, w, a=2)
        self.assertEqual(self.launch(kernel, y, x, w, 2.0, 256), usual)
        self.assertEqual(self.launch(kernel, w=w, a=np.float32(2), x=x, y=y, rows=4), usual)

    def test_each_call_has_its_own_size_and_addresses(self):
        kernel = self.tuned()
        for rows, cols in [(4, 256), (7, 300), (4, 256), (300, 7)]:
            y, x, w = arguments(rows, cols)
            launch = self.launch(kernel, y, x, w, 1)
            self.assertEqual((launch["grid"], launch["args"][4]), (rows, cols))
            self.assertEqual(launch["args"][0], y.address)

    def test_the_arrays_choose_the_gpu(self):
        kernel = self.tuned()
        gpus = [self.launch(kernel, *arguments(gpu=gpu), 1)["gpu"] for gpu in (1, 0, 1)]
        self.assertEqual(gpus, [1, 0, 1])

    def test_a_library_without_streams_is_waited_for(self):
        self.launch(self.tuned(), *arguments(kind=Plain), 1)
        self.assertEqual(self.runtime_calls()[-1], {"wait": 0})

    def test_a_library_with_only_dlpack_gives_its_stream_to_the_others(self):
        streams = types.SimpleNamespace(
            get_current_stream=lambda gpu: types.SimpleNamespace(ptr=80)
        )
        device = types.SimpleNamespace(id=0)
        array = type("ndarray", (Plain,), {"__module__": "cupy", "device": device})
        kernel, (y, x, w), other = self.tuned(), arguments(kind=array), Plain(256)
        with mock.patch.dict(sys.modules, cupy=types.SimpleNamespace(cuda=streams)):
            self.assertEqual(self.launch(kernel, y, x, w, 1)["stream"], 80)
            self.assertEqual(len(self.runtime_calls()), 1)
            self.launch(kernel, y, x, other, 1)
            self.launch(kernel, y, x, other, 1)
        self.assertEqual((x.asked_stream, other.asked_stream), (-1, 80))
        self.assertEqual(self.runtime_calls()[-1], {"wait": 80})

    def test_nothing_is_launched_for_no_rows(self):
        self.kernel()(*arguments(rows=0), 1)
        words = "'total' would not be written, since n is 0"
        self.refuses(InputError, words, tune_cuda.load("reduce"), Tensor(0), Tensor(1))
        self.assertEqual(self.runtime_calls(), [])

    def test_a_wrong_argument_is_named_even_after_a_right_call(self):
        kernel, (y, x, w) = self.tuned(), arguments()
        self.launch(kernel, y, x, w, 1)
        for kind in (Tensor, Plain):
            wrong = {
                "'x' must be of type f32, not f16": (TypeError, kind(aligned((4, 256), "f2"))),
                "'x' must be of type f32, not i32": (TypeError, kind(aligned((4, 256), "i4"))),
                "'x' must have 2 axes, but its shape is (1024,)": (ValueError, kind(1024)),
                "'w' must have the shape (128,), not (256,), with rows = 4 from 'x', cols = 128": (
                    ValueError,
                    kind((4, 128)),
                ),
                "'y' must have the shape (5, 256), not (4, 256)": (ValueError, kind((5, 256))),
                "'x' must be contiguous": (ValueError, kind(aligned((256, 4)).T)),
                "'x' is on GPU 1, but 'y' is on GPU 0": (ValueError, kind((4, 256), gpu=1)),
                "'x' is on the host": (ValueError, aligned((4, 256))),
                "'x' must be an array that supports DLPack, not list": (TypeError, [1.0]),
                "is missing 'x'": (TypeError, None),
                "'x' at 0x": (ValueError, kind(aligned(1025)[1:].reshape(4, 256))),
            }
            for words, (error, array) in wrong.items():
                with self.subTest(words, kind=kind):
                    output = kind((4, 128)) if "'w'" in words else y
                    self.refuses(error, words, kernel, output, array, w, 1)
        self.assertEqual(len(self.runtime_calls()), 1)

    def test_a_read_only_array_can_only_be_read(self):
        kernel, (y, x, w) = self.tuned(), arguments(kind=Plain)
        x.array.flags.writeable = False
        self.launch(kernel, y, x, w, 1)
        self.refuses(ValueError, "'y' is an output, and the array is read-only", kernel, x, y, w, 1)

    def test_wrong_scalars_and_names(self):
        kernel, arrays = self.tuned(), arguments()
        for error, words, args, keywords in [
            (TypeError, "is missing 'a'", (), {}),
            (TypeError, "'a' is a scalar of type f32, and cannot be 'one'", ("one",), {}),
            (ValueError, "'a' is a scalar of type f32, and cannot be 1e+300", (1e300,), {}),
            (ValueError, "and cannot be 1000", (10**400,), {}),
            (TypeError, "has no argument 'colz'; did you mean 'cols'?", (1,), {"colz": 3}),
            (TypeError, "two values for 'a'", (1,), {"a": 1}),
            (TypeError, "takes at most", (1,) * 9, {}),
            (ValueError, "cols = 100 as given", (1, 100), {}),
            (ValueError, "'cols'", (1, -1), {}),
            (TypeError, "'cols'", (1, 256.0), {}),
        ]:
            with self.subTest(words):
                self.refuses(error, words, kernel, *arrays, *args, **keywords)
        self.assertEqual(self.runtime_calls(), [])

    def test_scalars_of_every_kind_arrive_exactly(self):
        source = "__global__ void k(float *y, long long a, size_t b, bool c, float2 d, short e) {}"
        args = "out f32 y[n], i64 a, u64 b, bool c, c64 d, i16 e = 2 * n"
        kernel = tune_cuda.Kernel(source, entry="k", args=args, block=1, grid=1)
        kernel.tune(sizes=8)
        launch = self.launch(kernel, Tensor(8), -(2**63), 2**64 - 1, np.True_, 1 - 2j)
        self.assertEqual(launch["args"][1:], [2**63, 2**64 - 1, 1, bits(1) | bits(-2) << 32, 16])
        self.assertEqual(self.launch(kernel, Tensor(8), 0, 0, False, 0, e=-1)["args"][-1], 0xFFFF)
        for name, value in {"a": 2**63, "b": 2**64, "c": 2, "e": 2**15}.items():
            given = {"a": 0, "b": 0, "c": 0, "d": 0, name: value}
            self.refuses(ValueError, f"'{name}'", kernel, Tensor(8), **given)

    def test_an_optional_buffer_may_be_none(self):
        kernel, (y, x, _) = self.tuned(buffers={"w": {"optional": True}}), arguments()
        self.assertEqual(self.launch(kernel, y, x, None, 1)["args"][2], 0)
        self.assertEqual(self.launch(kernel, y, x, a=1)["args"][2], 0)

    def test_threads_share_a_kernel(self):
        kernel = self.tuned()
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(lambda n: kernel(*arguments(1 + n % 50), n), range(400)))
        launched = {(call["grid"], call["args"][3]) for call in self.runtime_calls()}
        self.assertEqual(launched, {(1 + n % 50, bits(n)) for n in range(400)})

    def test_calls_keep_no_reference(self):
        kernel = self.tuned()
        for kind in (Tensor, Plain):
            y, x, w = arguments(kind=kind)
            watched = (kernel, y, x.array, type(y))
            kernel(y, x, w, 1)
            before = list(map(sys.getrefcount, watched))
            for _ in range(20):
                kernel(y, x, w, a=1)
                with self.assertRaises(TypeError):
                    kernel(y, x, w, a="")
            self.assertEqual(list(map(sys.getrefcount, watched)), before)

    def test_a_kernel_can_be_pickled_and_copied(self):
        kernel = self.tuned()
        for twin in (pickle.loads(pickle.dumps(kernel)), copy.deepcopy(kernel)):
            self.assertEqual(self.launch(twin, *arguments(), 1)["block"], 64)


class Versions(PackageTest):
    def test_a_kernel_that_was_not_tuned_says_so(self):
        self.refuses(NotTunedError, "scale has not been tuned", self.kernel(), *arguments(), 1)
        self.assertFalse(self.db.exists())

    def test_the_old_code_of_an_edited_kernel_is_never_launched(self):
        self.tuned()
        self.write("scale.cu", SOURCE.replace("a *", "2 * a *"))
        for edited in (self.kernel(), self.kernel(grid="2 * rows")):
            self.refuses(NotTunedError, "has changed since it was tuned", edited, *arguments(), 1)
            self.refuses(NotTunedError, "has changed since it was tuned", edited.best, (4, 256))
            self.refuses(NotTunedError, "has changed since it was tuned", edited.results)

    def test_tuning_again_picks_up_an_edit(self):
        kernel = self.tuned()
        self.launch(kernel, *arguments(), 1)
        self.write("scale.cu", SOURCE.replace("a *", "2 * a *"))
        self.assertEqual(kernel.tune(sizes=(4, 256))[0]["measured"], 3)
        self.launch(kernel, *arguments(), 1)
        self.launch(self.kernel(), *arguments(), 1)

    def test_two_kernels_of_one_name_each_launch_their_own_code(self):
        first = self.tuned()
        self.assertEqual(self.launch(first, *arguments(), 1)["grid"], 4)
        second = self.tuned(grid="2 * rows")
        self.assertEqual(self.launch(second, *arguments(), 1)["grid"], 8)
        self.assertEqual(self.launch(first, *arguments(), 1)["grid"], 4)

    def test_a_call_that_a_reload_overtakes_does_not_launch_the_other_version(self):
        first = self.tuned()
        self.launch(first, *arguments(), 1)
        admitted = dict(first._view.admitted)
        self.tuned(grid="2 * rows")
        self.refuses(NotTunedError, "has changed", first.best, 8)
        first._view.admitted.update(admitted)  # as a thread would that is past its check
        self.refuses(NotTunedError, "another version", first, *arguments(), 1)

    def test_a_new_kernel_sees_what_was_tuned_or_deleted_meanwhile(self):
        fields = {"time": "10 + abs(THREADS - (64 if rows < 50 else 128))"}
        kernel = self.tuned(**fields)
        self.assertEqual(self.launch(kernel, *arguments(99), 1)["block"], 64)
        self.tune(self.write("scale.lua", kernel.spec), "--sizes", "99x256")
        self.assertEqual(self.launch(self.kernel(**fields), *arguments(99), 1)["block"], 128)
        self.db.unlink()
        self.refuses(NotTunedError, "not been tuned", self.kernel(**fields), *arguments(99), 1)

    def test_a_moved_source_is_the_same_kernel(self):
        self.tuned()
        self.source = self.write("elsewhere/scale.cu", SOURCE)
        self.assertEqual(self.launch(self.kernel(), *arguments(), 1)["block"], 64)

    def test_results_of_the_command_line_are_picked_up(self):
        kernel = self.kernel()
        self.refuses(NotTunedError, "not been tuned", kernel.best, 4)
        self.tune(self.write("scale.lua", kernel.spec), "--sizes", "4x256")
        self.assertEqual(self.launch(kernel, *arguments(), 1)["block"], 64)

    def test_a_stored_kernel_needs_no_file(self):
        self.tuned()
        self.source.unlink()
        kernel = tune_cuda.load("scale")
        self.refuses(TypeError, "is missing 'a'", kernel, *arguments())
        self.assertEqual(kernel.tune(sizes=(8, 512))[0]["THREADS"], 64)
        self.assertEqual(self.launch(kernel, *arguments(8, 512), 1)["grid"], 8)
        self.refuses(NotTunedError, "'scael' is no built-in", tune_cuda.load, "scael")


class Sizes(PackageTest):
    def load(self, size, *lengths):
        buffers = "".join(
            f'{{ "b{i}", "f32", role = "inout", {length} }}, ' for i, length in enumerate(lengths)
        )
        parameters = "".join(f"float *b{i}, " for i in range(len(lengths)))
        spec = f"""return tune.kernel {{
          name = "k", size = {{ "m", "n" }}, entry = "k", block = 1, grid = 1,
          source = "__global__ void k({parameters}int m, int n) {{}}",
          params = {{ U = {{ 1, 2 }} }},
          args = {{ {buffers}{{ "m", "i32" }}, {{ "n", "i32" }} }} }}"""
        kernel = tune_cuda.load(self.write("k.lua", spec))
        kernel.tune(sizes=size)
        return kernel

    def size_of(self, kernel, *shapes, **keywords):
        return self.launch(kernel, *map(Tensor, shapes), **keywords)["args"][-2:]

    def test_lengths_tell_the_size_one_dimension_at_a_time(self):
        kernel = self.load(
            8, "len = function(m, n) return m * n end", "len = function(n) return n + 1 end"
        )
        self.assertEqual(self.size_of(kernel, (2, 3, 5), 6), [6, 5])
        self.refuses(
            InputError, "'b0' must have 30 elements, not 31", kernel, Tensor(31), Tensor(6)
        )

    def test_an_axis_with_a_halo(self):
        kernel = self.load(8, "shape = function(m, n) return m + 2, 3 * n end")
        self.assertEqual(self.size_of(kernel, (12, 21)), [10, 7])

    def test_a_dimension_that_is_rounded_is_asked_for_and_not_guessed(self):
        for rounded in ("tune.cdiv(n, 32)", "n // 2"):
            kernel = self.load(64, f"shape = function(m, n) return m, {rounded} end")
            self.refuses(TypeError, "do not tell the size; pass n=", kernel, Tensor((5, 2)))
        self.assertEqual(self.size_of(kernel, (5, 2), n=5), [5, 5])
        self.refuses(InputError, "must have the shape (5, 3)", kernel, Tensor((5, 2)), n=6)

    def test_an_axis_at_its_limit_does_not_tell_its_dimension(self):
        for limited, n in (("math.min(n, 8192)", 10000), ("math.max(n, 16)", 3)):
            extent = 8192 if n > 16 else 16
            kernel = self.load(
                64, f"shape = function(m, n) return m, {limited} end", 'shape = { "n" }'
            )
            self.assertEqual(self.size_of(kernel, (2, extent), n), [2, n])

    def test_a_length_that_depends_on_tunables_is_a_least_one(self):
        kernel = self.load(8, 'shape = { "m", "n" }', "len = function(m, U) return m * U end")
        self.assertEqual(self.size_of(kernel, (3, 4), 100), [3, 4])
        self.refuses(InputError, "at least 6 elements", kernel, Tensor((3, 4)), Tensor(5))

    def test_every_builtin_finds_its_size(self):
        for name, shapes, size in [
            ("matmul", [(2, 5), (5, 3), (2, 3)], (2, 3, 5)),
            ("transpose", [(2, 5), (5, 2)], (2, 5)),
            ("matrix_add", [(2, 5)] * 3, (2, 5)),
            ("vector_add", [5] * 3, (5,)),
            ("reduce", [5, ()], (5,)),
        ]:
            with self.subTest(name):
                kernel = tune_cuda.load(name, tuning={"strategy": "random", "budget": 1})
                arrays = [Tensor(shape) for shape in shapes]
                self.assertEqual(kernel.tune(*arrays)[0]["size"], size)
                self.assertIn(arrays[0].address, self.launch(kernel, *arrays)["args"])
