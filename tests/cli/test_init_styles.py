"""`tune init` on kernels in the style of Kernel Tuner and of machine-learning code."""

import re

from cli.scripted import ScriptedTest
from harness import TESTS

NEEDS_FILL = r'holds indices.*\n *{ "(\w+)"'


class Drafting(ScriptedTest):
    def draft(self, source, *pieces):
        """`source` is a case's name or a kernel's text. Its draft must hold these pieces."""
        if source.endswith(".cu"):
            source = (TESTS / "cases" / "init" / source).read_text()
        self.write("k.cu", source)
        (self.home / "k.lua").unlink(missing_ok=True)
        self.tune("init", "k.cu")
        spec = (self.home / "k.lua").read_text()
        for piece in pieces:
            self.assertIn(piece, spec)
        return spec

    def checked(self, source, *pieces):
        spec = self.draft(source, *pieces)
        self.assertNotRegex(self.tune("check", "k.lua").stderr, "warning: (?!.*defines .* itself)")
        return spec

    def tunables(self, spec):
        return set(re.findall(r"^    (\w+) = {", spec, re.M))


class Tunables(Drafting):
    def test_the_block_is_not_the_tile(self):
        self.checked(
            "tiles.cu",
            "return block_size_x, block_size_y end",
            "tune.cdiv(w, block_size_x * tile_size_x), tune.cdiv(h, block_size_y) end",
        )

    def test_switches_and_unroll_factors(self):
        self.checked("switches.cu", "use_ldg = { 0, 1 }", "loop_unroll_factor_j = { 1, 2, 4,")

    def test_a_switch_has_the_values_that_it_is_compared_with(self):
        spec = self.checked(
            "polygon.cu", "between_method = { 0, 1, 2 }", "not tuned: VERTICES, nr_stations"
        )
        self.assertEqual(self.tunables(spec), {"between_method", "block_size_x", "tile_size"})

    def test_macros_for_the_size_are_dimensions(self):
        spec = self.checked("convolution.cu", 'size = { "image_height", "image_width" }')
        shapes = {f"{part}_size_{axis}" for part in ("block", "tile") for axis in "xy"}
        self.assertEqual(self.tunables(spec), shapes | {"use_padding"})

    def test_the_platform_and_the_problem_are_not_tuned(self):
        spec = self.draft(
            "#ifndef HEAD_DIM\n#define HEAD_DIM 64\n#endif\n#define LEVELS 15\n#define BM 8\n"
            "#define WORK 2\n__global__ void k(float *y, int n) {\n"
            "#if USE_ROCM || __CUDA_ARCH__ == 900 || defined(fast) || __has_include(<a.h>)\n"
            "#endif\n  int tile_size = 1, i = blockIdx.x * blockDim.x * WORK + threadIdx.x;\n"
            "  y[i] = HEAD_DIM * LEVELS * BM * tile_size; }\n",
            "not tuned: HEAD_DIM, LEVELS",
        )
        self.assertEqual(self.tunables(spec), {"BLOCK", "BM", "WORK"})

    def test_a_block_that_must_be_a_warp_wide(self):
        spec = self.checked("warp_rows.cu", "return 32, BLOCK_Y end", "tune.cdiv(rows, BLOCK_Y)")
        self.assertEqual(self.tunables(spec), {"BLOCK_Y"})
        self.draft(
            "__global__ void k(float *y) { *y = __shfl_down_sync(~0u, blockDim.x, 16); }\n"
            "void run(float *y) { k<<<1, 32>>>(y); }\n",
            "block = 32,",
        )


class Buffers(Drafting):
    def test_a_type_that_the_caller_dispatches_on(self):
        self.checked(
            "template <class T> __global__ void k(T *y) { *y = 1; }\n"
            "template <class scalar_t> void run(scalar_t *y) { k<scalar_t><<<1, 1>>>(y); }\n",
            'which type to use.\n  entry = "k<float>"',
        )

    def test_pointers_that_are_moved(self):
        self.checked(
            "offset_pointers.cu",
            '"A", "f32", len = function(M, K) return M * K end }',
            '"B", "f32", len = function(N, K) return K * N end }',
            '"C", "f32", len = function(M, N) return M * N end, role = "out"',
            "grid = function(M, N) return N, M end",
        )

    def test_check_refuses_buffers_that_no_card_holds(self):
        spec = self.draft("offset_pointers.cu")
        self.tune("check", "k.lua", "--sizes", 8192)
        self.write("k.lua", spec.replace("M * K end", "M * K * K end"))
        self.assertIn("no GPU holds", self.tune("check", "k.lua", "--sizes", 8192, status=2).stderr)
        self.assertIn("no GPU holds", self.tune("check", "k.lua", "--sizes", "64,8192").stderr)

    def test_offsets_and_indices_need_a_fill(self):
        spec = self.checked("offsets.cu", "return rows + 1 end")
        self.assertEqual(re.findall(NEEDS_FILL, spec), ["starts", "columns"])

    def test_indices_are_followed_through_variables(self):
        spec = self.draft(
            "__global__ void k(float *y, const int *a, const int *b, const int *c, const int *d,\n"
            "                  const int *data, int n) {\n"
            "  int i = threadIdx.x, row = a[i], at = row * n, end = __ldg(&b[i]);\n"
            "  float *p = y + c[i];\n"
            "  for (int j = 0; j < end; j++) p[at + j] = data[j];\n"
            "  y[n + d[i]] = 0; }\n"
        )
        self.assertEqual(re.findall(NEEDS_FILL, spec), ["a", "b", "c", "d"])

    def test_what_has_no_evidence_is_to_be_filled_in(self):
        spec = self.draft(
            "__global__ void k(float *y, int a, int b) { y[blockIdx.x + blockIdx.y] = a + b; }"
        )
        self.assertRegex(spec, r'fill this in.*\n *{ "y"')
        self.assertRegex(spec, r"fill this in.*\n *grid")
