"""Bools, 8-bit floats and complex numbers in a spec: scalars, fills, files and references."""

import struct

from cli.scripted import ScriptedTest
from harness import TESTS
from npy import npy_bytes


def npy_of(descr, packing, *numbers):
    """A file of two elements."""
    return npy_bytes([], descr, (2,)) + struct.pack(packing, *numbers)


class Types(ScriptedTest):
    def spec(self, x, body="", y='"f32"'):
        first = "bool" if x.startswith('"bool", value') else "ptr"
        self.write(
            "k.lua",
            f"""local function text(v)
              return type(v) == "userdata" and ("%g%+gi"):format(v.re, v.im) or tostring(v)
            end
            return tune.kernel {{
              name = "k", size = {{ "n" }}, entry = "k", block = 1, grid = 1, params = {{ X = 1 }},
              source = "using ptr = void *; " ..
                "__global__ void k({first} x, ptr y) {{ *(char *)y = X; }}",
              args = {{ {{ "x", {x} }}, {{ "y", {y}, len = 2, role = "out" }} }},
              reference = function(x, y)
                local function show(a, b) print("seen:", text(a), text(b)) end
                {body}
              end,
            }}""",
        )
        return ["k.lua", "--sizes", 2]

    def seen(self, x, body="show(x[0], x[1])", y='"f32"'):
        self.forget()
        lines = self.tune(*self.spec(x, body, y)).stderr.splitlines()
        return " ".join(next(line for line in lines if line.startswith("seen:")).split()[1:])

    def test_fills(self):
        for name, fill, seen in [
            ("bool", "function(i) return i == 1 end", "false true"),
            ("bool", "1", "true true"),
            ("e4m3", "0.3", "0.3125 0.3125"),
            ("e5m2", "function(i) return i / 0.3 - 1 / 0 end", "-inf -inf"),
            ("c64", "2", "2+0i 2+0i"),
            ("c64", "function(i) return { i, -2 } end", "0-2i 1-2i"),
            ("c128", "function(i) return { re = 1e300, im = i } end", "1e+300+0i 1e+300+1i"),
        ]:
            with self.subTest(name=name, fill=fill):
                self.assertEqual(self.seen(f'"{name}", len = 2, fill = {fill}'), seen)

    def test_bools_are_drawn_evenly(self):
        count = "local n = 0 for i = 0, #x - 1 do n = n + (x[i] and 1 or 0) end show(n, #x)"
        self.assertTrue(400 < int(self.seen('"bool", len = 1000', count).split()[0]) < 600)

    def test_files(self):
        for content, name, seen in [
            (npy_of("|b1", "2B", 1, 0), "bool", "true false"),
            (npy_of("|b1", "2B", 1, 0), "u8", "1 0"),
            (npy_of("|u1", "2B", 0, 1), "bool", "false true"),
            (npy_of("<V1", "2B", 0x7E, 0xB8), "f32", "448.0 -1.0"),
            (npy_of("<V1", "2B", 0x7B, 0xBC), "e5m2", "57344.0 -1.0"),
            (npy_of("<f1", "2B", 0x3C, 0xC0), "e4m3", "1.0 -2.0"),
            (npy_of("<c16", "4d", 1, 2, 3, 4), "c64", "1+2i 3+4i"),
            (npy_of("<c8", "4f", 1, 2, 3, 4), "c128", "1+2i 3+4i"),
            (npy_of("<c8", "4f", 1, 0, 3, 0), "i8", "1 3"),
            (npy_of("<i4", "2i", 5, -6), "c128", "5+0i -6+0i"),
            (struct.pack("4d", 1, 2, 3, 4), "c128", "1+2i 3+4i"),
        ]:
            with self.subTest(content=content[:30], name=name):
                (self.home / "x").write_bytes(content)
                self.assertEqual(self.seen(f'"{name}", len = 2, fill = {{ file = "x" }}'), seen)

    def test_a_file_whose_values_do_not_fit_is_refused(self):
        for content, name, cause in [
            (b"\1\2", "bool", "element 1 is 2"),
            (npy_of("<f4", "2f", 1, 500), "e4m3", "element 1 is 500"),
            (npy_of("<c8", "4f", 1, 0, 3, 4), "f32", "the imaginary part of element 1 is 4"),
        ]:
            (self.home / "x").write_bytes(content)
            self.refuse(self.spec(f'"{name}", len = 2, fill = {{ file = "x" }}'), cause)

    def test_a_reference_gets_scalars_in_one_form(self):
        self.assertEqual(self.seen('"bool", value = 0', "show(x)"), "false nil")
        self.assertEqual(self.seen('"c64", value = 3', "show(x)"), "3+0i nil")
        self.assertEqual(self.seen('"c64", value = { 1, -2 }', "show(x)"), "1-2i nil")

    def test_what_a_reference_writes(self):
        for name, body, seen in [
            ("e4m3", "y[0], y[1] = 1000, -1 / 0", "448.0 -448.0"),
            ("bool", "y[0], y[1] = 1, false", "true false"),
            ("c128", "y[0], y[1] = x[1], { x[0].im, 7 }", "1+2i 2+7i"),
        ]:
            x = '"c64", len = 2, fill = function(i) return { i, 2 } end'
            self.assertEqual(self.seen(x, f"{body} show(y[0], y[1])", f'"{name}"'), seen)

    def test_mistakes_are_named(self):
        some = '"f32", len = 2'
        for x, body, y, cause in [
            ('"c128", value = 1', "", '"f32"', "a c128 scalar is not supported"),
            ('"c64", value = { 1, 2, 3 }', "", '"f32"', "'x' is of type c64 and cannot be"),
            ('"c64", value = { 1 }', "", '"f32"', "'x' is of type c64 and cannot be"),
            ('"bool", value = 2', "", '"f32"', "'x' is of type bool and cannot be 2"),
            ('"bool", len = 2, fill = { min = 0, max = 2 }', "", '"f32"', "not a range of bool"),
            ('"e4m3", len = 2, fill = 500', "", '"f32"', "not a range of e4m3"),
            (some, "", '"c64", check = "unordered"', "cannot be sorted"),
            (some, "y[0].re = 1", '"c64"', "read-only complex"),
            (some, "y[0] = y[0].real", '"c64"', "the fields re and im, not real"),
            (some, "y[0] = true", '"e4m3"', "cannot hold true"),
        ]:
            with self.subTest(cause):
                self.refuse(self.spec(x, body, y), cause)

    def test_a_tensor_map_of_c128_is_refused(self):
        x = '"c128", len = 2 }, { "m", "tensor_map", of = "x", shape = 2, box = 2'
        self.assertIn("c128 is not supported", self.tune(*self.spec(x), status=2).stderr)

    def assert_compiles(self, spec, *args):
        self.forget()
        self.assertNotIn("warning", self.tune(spec, *args).stderr)
        self.assertEqual(self.query("SELECT DISTINCT status FROM results"), [("ok",)])

    def test_the_specs_of_the_gpu_tests_compile(self):
        for spec in (
            "quantize.lua:type=e4m3",
            "quantize.lua:type=e5m2",
            "turn.lua:type=c64",
            "turn.lua:type=c128",
        ):
            self.assert_compiles(f"{TESTS}/gpu/specs/{spec}", "--sizes", 100, "--budget", 2)

    def test_the_pytorch_example_compiles(self):
        spec = TESTS.parent / "examples/kernels/rms_norm/rms_norm.lua"
        self.assert_compiles(spec, "--sizes", "8x64", "--budget", 3)
