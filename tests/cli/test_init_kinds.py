"""`tune init` on complex and 8-bit types, nested structs, tables, textures and grid barriers."""

from cli.test_init_styles import Drafting


class Types(Drafting):
    def test_complex_numbers_and_bools(self):
        spec = self.checked(
            "complex.cu",
            '{ "x", "c64", len = function(n) return n end }',
            '{ "mask", "bool", len = function(n) return n end }',
            '{ "y", "c64", len = function(n) return n end, role = "out" }',
            '{ "phase", "c64", value = 0.5 }',
            '{ "conjugate", "bool", value = 1 }',
        )
        self.assertNotIn("stands in", spec)

    def test_each_librarys_spelling(self):
        for header, spelling, name, length in [
            ("cuda_fp8.h", "__nv_fp8_e4m3", "e4m3", 1),
            ("cuda_fp8.h", "__nv_fp8x4_e5m2", "e5m2", 4),
            ("cuda_fp16.h", "half2", "f16", 2),
            ("cuComplex.h", "cuDoubleComplex", "c128", 1),
            ("cuda/std/complex", "cuda::std::complex<float>", "c64", 1),
            ("thrust/complex.h", "thrust::complex<real>", "c128", 1),
            ("torch/extension.h", "c10::Float8_e4m3fn", "e4m3", 1),
            ("torch/extension.h", "c10::Float8_e5m2", "e5m2", 1),
            ("torch/extension.h", "at::Half", "f16", 1),
            ("torch/extension.h", "c10::BFloat16", "bf16", 1),
        ]:
            self.checked(
                f"#include <{header}>\nusing real = double;\n"
                f"__global__ void k({spelling} *y, {spelling} v) {{ *y = v; }}\n",
                f'{{ "y", "{name}", len = {length}, role = "out" }}',
            )
        self.draft("__global__ void k(c10::complex<float> *y) { *y = 1; }", '"y", "c64"')

    def test_a_pytorch_extension(self):
        self.checked("torch_extension.cu", "default = { BLOCK = 256 }", "tune.cdiv(n, BLOCK)")


class Structs(Drafting):
    def test_nested_structs_arrays_and_bases(self):
        self.checked(
            "struct Base { char tag; };\nstruct Cell { short a; double b; };\n"
            "struct View { int n; float *y; };\n"
            "struct Job : Base { float2 shift; Cell cells[2]; const float *x[2]; View view; };\n"
            "__global__ void k(Job job) {\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
            "  if (i < job.view.n) job.view.y[i] = job.x[1][i] * job.shift.x; }\n",
            'members = {\n      -- CONFIRM: the value is made up.\n      { "tag", "i8"',
            '{ "b2", "f64"',
            '{ "x2", "f32", len',
            'role = "out" },\n    } },',
        )

    def test_symbols_that_hold_pointers(self):
        self.checked(
            "struct Cells { const float *charge; float *next; };\n"
            "__constant__ Cells cells;\n__device__ float *copy;\n"
            "__global__ void k(int n) {\n  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
            "  if (i < n) copy[i] = cells.next[i] = cells.charge[i]; }\n",
            '{ "cells", "struct", symbol = true, members = {',
            '{ "next", "f32", len = function(n) return n end, role = "out" }',
            '{ "copy", "struct", symbol = true, members = {',
            '{ "copy", "f32", len = function(n) return n end, role = "out" }',
        )


class Indirect(Drafting):
    def test_a_table_of_pointers(self):
        self.checked("pointer_table.cu", "len = function(n) return 2 * n end, pointers = 2 }")

    def test_a_row_that_is_copied_may_be_written(self):
        self.checked(
            "__global__ void k(float **rows, float *y, int count) {\n"
            "  for (int r = 0; r < count; r++) { float *row = rows[r]; *y = row[0] = 1; } }\n",
            "pointers = function(count) return count end",
            "fill this in: pointers",
            "its role may be",
        )

    def test_textures(self):
        self.checked("texture.cu", '"f32", len = function(n) return n end, texture = true }')
        self.checked(
            "__global__ void k(cudaTextureObject_t image, int *y, int height, int width) {\n"
            "  *y = tex2D<uchar4>(image, width - 1, height - 1).x; }\n",
            '"image", "u8", len = function(height, width) return width * height * 4 end',
            "return { shape = { width, height }, channels = 4 } end",
            "fill this in: len, and the texture's shape",
        )

    def test_a_barrier_for_the_grid(self):
        source = (
            "#include <cooperative_groups.h>\nnamespace cg = cooperative_groups;\n"
            "__global__ void k(float *y, int n) {\n"
            "  auto all = cg::this_grid(); auto block = cg::this_thread_block();\n"
            "  for (int i = all.thread_rank(); i < n; i += all.size()) y[i] = 1;\n  %s; }\n"
        )
        for barrier in ["all.sync()", "cg::sync(all)", "cg::this_grid().sync()"]:
            self.checked(
                source % barrier, "function(device) return device.sms end,\n  cooperative = true"
            )
        self.assertNotIn("cooperative", self.checked(source % "block.sync()"))
