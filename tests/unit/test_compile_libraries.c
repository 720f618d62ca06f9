/* Sources and flags that were written for nvcc and for libraries that NVRTC cannot compile. */
#include "unit/compiling.h"

#include "base/file.h"
#include "compile/flags.h"

static void assert_file_compiles(const char *path, job j, const char *lowered)
{
    SCOPED(buffer) text = {0};
    assert_ok(file_read_text(path, &text, &err));
    j.files = BUNDLE("k.cu", text.data);
    j.macros = "#define N 4\n#define T 2\n";
    assert_compiles(j, lowered);
}

TEST(pytorch_extensions_compile_unchanged)
{
    SCOPED(precompiled) headers = {0};
    assert_file_compiles(TESTS_DIR "/cases/init/torch_extension.cu",
                         (job){.entry = "twice", .arch = 75}, "_Z5twicePfPKfi");
    assert_file_compiles(TESTS_DIR "/unit/sources/torch.cu", (job){.headers = &headers}, "go");
}

TEST(pytorchs_types_need_none_of_the_conversions_that_its_build_turns_off)
{
    static const char text[] =
        "#define __CUDA_NO_HALF_OPERATORS__\n#define __CUDA_NO_HALF_CONVERSIONS__\n"
        "#define __CUDA_NO_BFLOAT16_CONVERSIONS__\n#include \"c10/util/Half.h\"\n"
        "extern \"C\" __global__ void go(c10::Half *x) { *x = *x * x[1] + 1; }";
    assert_compiles((job){.files = BUNDLE("k.cu", text)}, "go");
}

TEST(function_objects_and_thrusts_complex_numbers_compile)
{
    static const char text[] =
        "#include <functional>\n#include <thrust/complex.h>\n#include <thrust/device_vector.h>\n"
        "using c64 = thrust::complex<float>;\n"
        "static_assert(std::plus<int>()(2, 3) == 5 && std::greater<>()(2, 1) && alignof(c64) == "
        "8);\n"
        "static_assert(sizeof(c64() * 2) == 8 && sizeof(c64() * 2.0) == 16);\n"
        "extern \"C\" __global__ void go(c64 *z, thrust::complex<double> *w) {\n"
        "  *z = 2 * thrust::conj(*z) * exp(z[1]) / thrust::abs(z[2]) - 0.5 + *w;\n"
        "  *z += thrust::polar(1.f, z->real()); }\n"
        "void host(std::function<void()> f) { thrust::device_vector<c64> v(1); }";
    assert_compiles((job){.files = BUNDLE("k.cu", text)}, "go");
}

TEST(the_order_of_library_headers_does_not_matter)
{
    static const char text[] =
        "#include <math.h>\n#include <cub/block/block_reduce.cuh>\n#if 1\n"
        "#include <cub/block/block_load.cuh>\n#include <cuda/std/cmath>\n#endif\n"
        "static_assert(INFINITY > FLT_MAX && sizeof(NAN) == 4 && offsetof(int2, y) == 4);\n" GO;
    assert_compiles((job){.files = BUNDLE("k.cu", text)}, "go");
}

/* In both, "|" ends each flag. */
static void assert_flags_become(const char *written, const char *expected)
{
    SCOPED(buffer) flags = {0}, out = {0};
    for (const char *c = written; *c; c++)
        buffer_add(&flags, *c == '|' ? "" : c, 1);
    flags_for_nvrtc(&flags, &out);
    for (size_t i = 0; i < out.length; i++)
        if (!out.data[i])
            out.data[i] = '|';
    assert_string_equal(buffer_text(&out), expected);
}

TEST(the_flags_of_nvcc_are_dropped_or_respelled)
{
    assert_flags_become("-O3|--use_fast_math|-g|-G|--expt-relaxed-constexpr|",
                        "--use_fast_math|-G|");
    assert_flags_become("-Xcompiler|-fPIC|-gencode|arch=compute_80,code=sm_80|-DA=1|", "-DA=1|");
    assert_flags_become("-arch=native|-Xcompiler -Wall|--threads|", "");
    assert_flags_become("-std|c++17|-Xptxas -O3,-v|", "-std=c++17|-Xptxas=-O3|-Xptxas=-v|");
    assert_flags_become("-O3 -DA|-arch=sm_80 -DA|-I|/a b|", "-O3 -DA|-arch=sm_80 -DA|-I|/a b|");
    const char *const flags[] = {"-O3", "-arch=sm_80", "-Xptxas=-O3,-v", "-maxrregcount 64"};
    for (size_t i = 0; i < COUNT(flags); i++)
        assert_compiles((job){.files = BUNDLE("k.cu", GO), .flag = flags[i]}, "go");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pytorch_extensions_compile_unchanged),
        cmocka_unit_test(pytorchs_types_need_none_of_the_conversions_that_its_build_turns_off),
        cmocka_unit_test(function_objects_and_thrusts_complex_numbers_compile),
        cmocka_unit_test(the_order_of_library_headers_does_not_matter),
        cmocka_unit_test(the_flags_of_nvcc_are_dropped_or_respelled),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
