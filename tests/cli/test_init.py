"""`tune init`: what it guesses from textbook files, and where it writes."""

import shutil

from cli.scripted import ScriptedTest
from harness import TESTS

TEXTBOOK = TESTS / "cli" / "textbook"
EMPTY_KERNEL = "__global__ void k(float *out) { *out = 1; }\n"


class Guesses(ScriptedTest):
    def assert_guesses(self, source, lines, kernel=(), doubts=None):
        """The spec must hold these pieces, and its default must compile and launch."""
        shutil.copy(TEXTBOOK / source, self.home)
        report = self.tune("init", source, "-o", "spec.lua", *kernel).stdout
        spec = (self.home / "spec.lua").read_text()
        for line in lines:
            self.assertIn(line, spec)
        marked = [n for n, line in enumerate(spec.split("\n"), 1) if "-- CONFIRM: " in line]
        told = [int(line.split(":")[1]) for line in report.split("\n") if "spec.lua:" in line]
        self.assertEqual(told, marked)
        if doubts is not None:
            self.assertEqual(len(marked), doubts, spec)
        self.tune("spec.lua", "--sizes", 256, "--budget", 1)
        self.assertEqual(self.query("SELECT DISTINCT status FROM results"), [("ok",)])
        return spec

    def test_a_launch_with_plain_numbers(self):
        lines = [
            'sizes = "1048576"',
            '{ "a", "f32", value = 2.5 }',
            '{ "x", "f32", len = function(n) return n end }',
            '{ "y", "f32", len = function(n) return n end, role = "inout" }',
            "BLOCK = { 32, 64, 128, 256, 512, 1024 }",
            "default = { BLOCK = 256 }",
            "return tune.cdiv(n, BLOCK) end",
        ]
        self.assert_guesses("saxpy.cu", lines, doubts=1)

    def test_a_grid_that_rounds_down_allows_only_sizes_that_it_covers(self):
        for grid, rule in [
            ("n / TILE", "return n % TILE == 0 end"),
            ("n / TILE / 2", "return n / TILE / 2 % 1 == 0 end"),
            ("(TILE + n - 1) / TILE", None),
        ]:
            spec = self.guess(grid=grid, top="#define SCALE 1")
            self.assertIn(rule or "// TILE", spec)
            self.assertEqual("constraints =" in spec, bool(rule), spec)
            self.tune("check", "k.lua")

    def guess(self, setup="", grid="(n + TILE - 1) / TILE", value="1", size="n * 4", top=""):
        self.write(
            "k.cu",
            f"const int TILE = 32;\n{top}\n"
            "__global__ void k(float *y, int n, float h) { y[blockIdx.x * TILE] = h * SCALE; }\n"
            f"int main() {{ int n = 1024; float *y; {setup} cudaMalloc(&y, {size});\n"
            f"k<<<{grid}, TILE>>>(y, n, {value}); }}\n",
        )
        (self.home / "k.lua").unlink(missing_ok=True)
        self.tune("init", "k.cu")
        return (self.home / "k.lua").read_text()

    def test_arithmetic_keeps_its_meaning(self):
        for parts, expected in [
            ({"setup": "float w = 1, L = 10;", "value": "L / n"}, "return 10 / n end"),
            ({"value": "1 / (float)n"}, "return 1 / n end"),
            ({"value": "static_cast<double>(3) / 2"}, "value = 3 / 2"),
            ({"value": "3 / 2"}, "value = 1"),
            ({"setup": "float b = (float)n / TILE;", "grid": "ceil(b)"}, "tune.cdiv(n, TILE)"),
            ({"size": "n * sizeof(*y)"}, "len = function(n) return n end"),
        ]:
            spec = self.guess(**parts)
            self.assertIn(expected, spec)
            self.assertEqual(spec.count("CONFIRM"), 1, spec)

    def test_what_cannot_be_followed_is_marked(self):
        for parts, doubt in [
            ({"setup": "int b = n / TILE; if (n % TILE) b++;", "grid": "b"}, "use of blockIdx"),
            ({"setup": "dim3 g(n / TILE); g.x += 1;", "grid": "g"}, "use of blockIdx"),
            ({"setup": "size_t s = n; s <<= 2;", "size": "s"}, "len is"),
            ({"size": "sizeof(float[1024])"}, "len is"),
            ({"size": "ceil_to(n, 32) * sizeof(float)"}, "len is"),
            ({"grid": "(n - 2) / TILE"}, "this rounds down"),
            ({"grid": "max(1, n / TILE)"}, "this rounds down"),
            ({"grid": "n >> 5"}, "this rounds down"),
            (
                {"top": "#if 0\n#define SCALE 2\n#else\n#define SCALE 3\n#endif"},
                "SCALE has several",
            ),
        ]:
            self.assertRegex(self.guess(**parts), "CONFIRM: .*" + doubt)

    def test_a_built_ins_name_is_left_to_it(self):
        self.write("k.cu", EMPTY_KERNEL.replace("k(", "reduce("))
        self.tune("init", "k.cu")
        self.assertIn('name = "my_reduce"', (self.home / "k.lua").read_text())

    def test_a_size_that_is_a_macro(self):
        lines = [
            "defines = { N = function(n) return n end }",
            '{ "c", "f64", len = function(n) return n end, role = "out" }',
            "default = { THREADS_PER_BLOCK = 512 }",
            "return tune.cdiv(n, THREADS_PER_BLOCK) end",
        ]
        self.assert_guesses("vector_add.cu", lines, doubts=1)

    def test_a_file_with_no_launch(self):
        lines = [
            'size = { "M", "N", "K" }',
            '"A", "f32", len = function(M, K) return M * K end }',
            '"B", "f32", len = function(N, K) return K * N end }',
            'return M * N end, role = "out"',
            "return TILE * TILE <= 1024",
            "return TILE, TILE end",
            "return tune.cdiv(N, TILE), tune.cdiv(M, TILE) end",
        ]
        self.assert_guesses("matmul.cu", lines)

    def test_a_template_with_partial_sums(self):
        lines = [
            'entry = "sums::reduce<int, BLOCKSIZE>"',
            '"in", "i32"',
            'return tune.cdiv(n, BLOCKSIZE * 2) end, role = "out", check = "sum"',
            "default = { BLOCKSIZE = 128 }",
            "shared = function(BLOCKSIZE) return BLOCKSIZE * 4 end",
        ]
        self.assert_guesses("reduction.cu", lines)

    def test_constant_memory_and_skipped_edges(self):
        lines = [
            '{ "weights", "f32", len = 25, symbol = true }',
            'role = "inout", fill = 0',
            "default = { BLOCK_X = 32, BLOCK_Y = 8 }",
            "return tune.cdiv(width, BLOCK_X), tune.cdiv(height, BLOCK_Y) end",
        ]
        self.assertNotIn("unused", self.assert_guesses("stencil.cu", lines))

    def test_the_second_kernel_of_a_square(self):
        lines = [
            'entry = "transpose"',
            '{ "height", "i32", value = function(width) return width end }',
            "return TILE_DIM, BLOCK_ROWS end",
            "return width // TILE_DIM, width // TILE_DIM end",
        ]
        self.assert_guesses("transpose.cu", lines, ("--kernel", "transpose"), doubts=1)

    def test_structs_by_value(self):
        lines = [
            '{ "b", "struct", members = {\n      { "width", "i32" },\n      { "height", "i32" },',
            '"f32", len = function(width, height) return height * width end, role = "out"',
            '{ "factor2", "f32", value = 0.5 }',
        ]
        self.assert_guesses("kinds.cu", lines)

    def test_atomics_into_bins(self):
        lines = ['"data", "u8"', "it holds indices", '"u64", len = 256, role = "inout", fill = 0']
        self.assert_guesses("kinds.cu", lines, ("--kernel", "count"))

    def test_vectors_count_their_lanes(self):
        lines = ["return n * 4 end", "return n * 3 end", '"total", "f32", len = 1, role = "inout"']
        self.assert_guesses("kinds.cu", lines, ("--kernel", "dot"))

    def test_a_block_for_each_row_written_through_a_copy(self):
        lines = ['"out", "f16"', 'role = "out"', "grid = function(rows) return rows end"]
        self.assert_guesses("kinds.cu", lines, ("--kernel", "narrow"))

    def test_a_macro_that_comes_from_the_command_line(self):
        lines = [
            "default = { BLOCK = 256, UNROLL = 4 }",
            "tune.cdiv(n, BLOCK * UNROLL)",
            "no value",
        ]
        self.assert_guesses("clear.cu", lines)


class Files(ScriptedTest):
    def test_it_writes_beside_the_source_and_never_over_a_file(self):
        self.write("café kernels/k.cu", EMPTY_KERNEL)
        self.assertIn("'café kernels/k.lua'", self.tune("init", "café kernels/k.cu").stdout)
        self.tune("space", "café kernels/k.lua", "--size", 1)
        spec = self.write("café kernels/k.lua", "mine")
        self.refuse(["init", "café kernels/k.cu"], "k.lua exists already", "-o")
        self.assertEqual(spec.read_text(), "mine")

    def test_a_spec_elsewhere_finds_the_source_and_its_header(self):
        self.write("src/real.h", "using real = double;\n")
        self.write("src/k.cu", '#include "real.h"\n' + EMPTY_KERNEL.replace("float", "real"))
        (self.home / "src2").mkdir()
        self.tune("init", "src/k.cu", "-o", "src2/k.lua")
        spec = (self.home / "src2/k.lua").read_text()
        self.assertIn('source = "../src/k.cu"', spec)
        self.assertIn('{ "out", "f64", len = 1, role = "out" }', spec)

    def test_the_other_kernels_are_named(self):
        report = self.tune("init", TEXTBOOK / "transpose.cu", "-o", "t.lua").stdout
        self.assertIn("for the kernel copy", report)
        self.assertIn("--kernel transpose", report)

    def test_refusals(self):
        self.write("k.cu", EMPTY_KERNEL)
        self.write("host.cu", "__global__ void declared(int);\nint main() {}\n")
        self.refuse(["init", "host.cu"], "host.cu", "no __global__ function")
        self.refuse(["init", "k.cu", "--kernel", "q"], "no kernel is named 'q'; it has k")
        self.refuse(["init", "absent.cu"], "absent.cu")
        self.refuse(["init", "k.cu", "-o", "absent/k.lua"], "absent/k.lua")
        self.assertEqual(list(self.home.glob("*.lua")), [])
