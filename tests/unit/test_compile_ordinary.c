/* Files that were written for nvcc, compiled as they are. */
#include "unit/compiling.h"

#include "base/file.h"
#include "compile/rtc.h"
#include "cxx/uses.h"

static job source(const char *text, const char *macros)
{
    return (job){.files = BUNDLE("k.cu", text), .macros = macros};
}

static void assert_warns(job j, const char *expected)
{
    program p = compile(j);
    assert_string_equal(buffer_text(&p.log), "");
    assert_string_equal(buffer_text(&p.warnings), expected);
    program_free(&p);
}

static void assert_file_compiles(const char *path, const char *macros)
{
    buffer text = {0};
    assert_ok(file_read_text(path, &text, &err));
    assert_compiles(source(text.data, macros), "go");
    buffer_free(&text);
}

TEST(a_textbook_file_with_main_compiles)
{
    assert_file_compiles(TESTS_DIR "/unit/sources/textbook.cu", "#define TILE 8\n#define N 3\n");
}

TEST(host_code_of_awkward_shapes_is_left_out)
{
    assert_file_compiles(TESTS_DIR "/unit/sources/awkward.cu", "#define ACTIVATION relu\n");
}

TEST(the_standard_library_works_in_device_code)
{
    assert_file_compiles(TESTS_DIR "/unit/sources/standard.cu", "#define N 4\n#define T 2\n");
}

TEST(toolkit_headers_compile_beside_tunables_named_n_and_t)
{
    static const char header[] =
        "#ifndef A_H\n#define A_H\n#ifndef N\n#define N 32\n#endif\n"
        "#include <cuda.h>\n#include \"cuda_runtime.h\"\n#include <device_launch_parameters.h>\n"
        "#include <cub/cub.cuh>\nconstexpr int threads = N * T;\n#endif\n";
    static const char text[] =
        "#include \"a.h\"\n#if T == 2\n#include <cooperative_groups.h>\n"
        "#include <cooperative_groups/reduce.h>\n#include <mma.h>\n#include <cuda_bf16.h>\n#endif\n"
        "static_assert(threads == 128 && N == 64 && sizeof(CUtensorMap) == 128, \"\");\n"
        "extern \"C\" __global__ void go(float *x) {\n"
        "  cooperative_groups::this_thread_block().sync();\n"
        "  *x = cub::BlockReduce<float, threads>().Sum(x[threadIdx.x]); }\n"
        "int main() { cub::DeviceReduce::Sum(); go<<<1, threads>>>(0); }";
    assert_warns((job){.files = BUNDLE("k.cu", text, "a.h", header),
                       .macros = "#define N 64\n#define T 2\n"},
                 "");
}

TEST(macros_that_configure_a_header_still_reach_it)
{
#define CONVERTS "#include <cuda_fp16.h>\n" GO "__device__ __half half_of(float x) { return x; }"
#define OFF "#define __CUDA_NO_HALF_CONVERSIONS__\n"
    assert_compiles(source(CONVERTS, NULL), "go");
    assert_refused(source(CONVERTS, OFF), VERDICT_COMPILE_ERROR, "__half");
    assert_refused(source(OFF CONVERTS, NULL), VERDICT_COMPILE_ERROR, "__half");
}

TEST(what_nvcc_declares_unasked_is_there_when_missed)
{
    assert_compiles(source("extern \"C\" __global__ void go(float *x, uint n)\n"
                           "{ *x = n < INT_MAX ? -INFINITY : std::sqrt(M_PI); }",
                           NULL),
                    "go");
    assert_compiles(
        source("typedef unsigned long long uint64_t;\n" GO "int main() { go<<<1, 1>>>(); }", NULL),
        "go");
}

#define OVERRIDDEN ": the source defines BX itself; the spec's values are used instead\n"
#define IS_32 "static_assert(BX == 32, \"\");\n" GO

TEST(a_tunable_wins_over_the_sources_own_value)
{
    static const char macros[] = "#define BX 32\n";
    assert_warns(source("\n#define BX 16 // wide\n" IS_32, macros), "k.cu(2)" OVERRIDDEN);
    assert_warns(source("#undef BX\n#define BX \\\n 16\n" IS_32, macros), "k.cu(2)" OVERRIDDEN);
    assert_warns(source("static const int BX = 4 * 4;\n" IS_32, macros), "k.cu(1)" OVERRIDDEN);
    assert_warns(source("#ifndef BX\n#define BX 16\n#endif\n" IS_32, macros), "");
    assert_warns(source("/*\n#define BX 16\n*/\n" IS_32, macros), "");
    assert_refused(
        source("#define BX \\\n 16\nconst int\nBX = 1;\n" GO "__device__ int x = nope;", macros),
        VERDICT_COMPILE_ERROR, "k.cu(6): error");
    assert_refused(source("#ifndef BX\nconst int BX = 1;\n#endif // BX\n" GO
                          "__device__ int x = nope;",
                          macros),
                   VERDICT_COMPILE_ERROR, "k.cu(5): error");
}

TEST(a_constant_takes_the_tunables_value_and_keeps_its_own_type)
{
    static const char *const texts[] = {
        "constexpr size_t BX = 1; static_assert(sizeof(BX) == 8, \"\");",
        "const unsigned short BX{1}; static_assert(sizeof(BX) == 2, \"\");",
        "constexpr auto BX(1.f); static_assert(1 / BX > 0, \"\");",
        "const int A = 3, BX = (1, 2), B = BX + A; static_assert(B == 35, \"\");",
        "const long BX = 1, B = sizeof(BX); static_assert(B == 8, \"\");",
        "const long BX = 1;\n#include <cuda_fp16.h>\nstatic_assert(sizeof(BX) == 8, \"\");",
        ("__device__ int f(int *x) { const unsigned BX = 1;\n#pragma unroll BX\n"
         "for (int i = 0; i < 99; i++) x[i] = i; static_assert(BX - 33 > 0, \"\"); return 0; }"),
        "#define BX 1ull\n#if BX == 32\nstatic_assert(sizeof(BX) == 8, \"\");\n#endif",
        "#define BX (1 / 2.f)\n#include <cuda_fp16.h>\nstatic_assert(1 / BX > 0);",
        "#define BX 1.f\nstatic_assert(sizeof(BX) == sizeof(float));",
        "const int BX = 1; constexpr int f() { return ::BX; } static_assert(f() == 32);",
        "#define BX 0xf\nstatic_assert(1 / BX == 0, \"\");",
        "namespace a { struct b { static const int BX = 1; }; } static_assert(a::b::BX == 32);",
        "const int BX = 1;\n#if BX != 32\n#error\n#endif\n",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        buffer text = {0};
        buffer_printf(&text, "%s\n" IS_32, texts[i]);
        assert_warns(source(text.data, "#define BX 32\n"), "k.cu(1)" OVERRIDDEN);
        buffer_free(&text);
    }
    assert_warns(
        source("__device__ void f() { const long BX = 1; }\n"
               "__device__ void g() { const int BX = 1; static_assert(sizeof(BX) == 4); }\n" GO,
               "#define BX 32\n"),
        "k.cu(1)" OVERRIDDEN "k.cu(2): the spec's values replace this second BX too; "
        "if it means something else, rename it\n");
    assert_refused(
        source("struct a { enum { BY }; }; __device__ int x = a::BX;\n" IS_32, "#define BX 32\n"),
        VERDICT_COMPILE_ERROR, "k.cu(1): error");
}

TEST(a_tunable_may_share_its_name_with_a_templates_parameter)
{
    job j = source("template <typename T, int BX> __global__ void k(T *x) { x[BX] = T(); }\n" IS_32,
                   "#define BX 32\n#define T double\n");
    j.entry = "k<T, BX>";
    assert_compiles(j, "_Z1kIdLi32EEvPT_");
}

#define MAIN "int main() { go<<<1, 1>>>(); }\n"

TEST(errors_in_device_code_show_through_host_code)
{
    assert_refused(source(MAIN "__global__ void go() {\nnope(); }", NULL), VERDICT_COMPILE_ERROR,
                   "k.cu(3): error: identifier \"nope\" is undefined");
    assert_refused(
        source(MAIN "int helper() {\nreturn nope; }\n__global__ void go() { helper(); }", NULL),
        VERDICT_COMPILE_ERROR, "k.cu(3): error: identifier \"nope\" is undefined");
}

TEST(a_broken_specialisation_does_not_give_way_to_the_template)
{
    assert_refused(source("template <int> int f() { return 1; }\n"
                          "template <> int f<2>() { return nope; }\n"
                          "__global__ void go(int *x) { *x = f<2>(); }",
                          NULL),
                   VERDICT_COMPILE_ERROR, "k.cu(2): error");
    assert_refused(source("static_assert(BX < 8, \"too wide\");\n" GO MAIN, "#define BX 8\n"),
                   VERDICT_COMPILE_ERROR, "too wide");
}

TEST(messages_say_what_to_do)
{
    assert_refused(source("#include <vector>\nstruct both { int n; std::vector<int> v; };\n"
                          "__global__ void go(both b) {}",
                          NULL),
                   VERDICT_COMPILE_ERROR, "wrap it in #ifndef __CUDACC_RTC__");
    assert_refused(source("#include <mine.h>\n" GO, NULL), VERDICT_COMPILE_ERROR, "`include`");
}

TEST(a_name_that_collides_with_a_tunable_is_named)
{
    static const char macros[] = "#define N 4\n#define T float\n";
    static const char *const collisions[] = {
        "__global__ void go(const T *x, int N) {}",
        "__global__ void go(float *N) {}",
        "__global__ void go() {\nfor (size_t N = 0;;); }",
        "struct shape { int M, K, N = 1; };\n__global__ void go(shape) {}",
        "int twice(int N) { return 2; }\n__global__ void go() { twice(1); }",
    };
    for (size_t i = 0; i < COUNT(collisions); i++)
        assert_refused(source(collisions[i], macros), VERDICT_COMPILE_ERROR, "makes N a macro");
    program p =
        compile(source("template <int N> __device__ int f(const T x) { return N + x * N +; }\n"
                       "__global__ void go() { f<N>(1); }",
                       macros));
    assert_contains(buffer_text(&p.log), "k.cu(1): error: expected an expression\n");
    program_free(&p);
}

TEST(an_include_of_a_macro_is_refused_where_it_counts)
{
    assert_refused(source("#include <stdint.h>\n#include HEADER\n" GO, "#define HEADER \"a.h\"\n"),
                   VERDICT_COMPILE_ERROR, "tune cannot follow an include of the macro HEADER");
    assert_compiles(source("#ifdef HEADER\n#include HEADER\n#endif\n" GO, NULL), "go");
}

static void assert_entry_refused(const char *entry, const char *reason)
{
    job j = source("namespace a::b { struct s {}; __global__ void inner() {} }\n"
                   "template <int B> __global__ void tiled() {}\n__device__ void helper() {}\n"
                   "__global__ void scale();\n__global__ void __launch_bounds__(64) scale() {}\n"
                   "#ifdef NEVER\n__global__ void hidden() {}\n#endif\n",
                   NULL);
    j.entry = entry;
    assert_refused(j, VERDICT_COMPILE_ERROR, reason);
}

TEST(a_wrong_entry_is_told_what_the_source_has)
{
    assert_entry_refused("scael", "'scael' is no kernel of the source; did you mean 'scale'? "
                                  "The source has: a::b::inner, tiled, scale, hidden");
    assert_entry_refused("inner", "did you mean 'a::b::inner'?");
    assert_entry_refused("tield<4>", "did you mean 'tiled'?");
    assert_entry_refused("helper", "'helper' is no kernel of the source. The source has");
    assert_entry_refused("tiled", "as in entry = \"tiled<...>\"");
    assert_entry_refused("tiled<BXX>", "entry 'tiled<BXX>': error: identifier \"BXX\"");
    assert_entry_refused("hidden", "behind an #if");
}

TEST(curand_works_in_device_code)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/curand_kernel.h", rtc_toolkit(nvrtc));
    job j = source("#include <curand.h>\n#include <curand_kernel.h>\n"
                   "extern \"C\" __global__ void go(float *x) {\n"
                   "  curandState s; curand_init(1, N, 0, &s); *x = curand_normal(&s); }",
                   "#define N 4\n");
    if (access(path, R_OK) == 0)
        assert_compiles(j, "go");
    else
        assert_refused(j, VERDICT_COMPILE_ERROR, "cuRAND's headers are not in this toolkit");
}

TEST(host_libraries_leave_their_element_types)
{
    assert_compiles(
        source("#include <cufft.h>\n#include <cublas_v2.h>\n#include <curand.h>\n"
               "#include <thrust/sort.h>\nusing namespace thrust;\n"
               "#include <cuda_fp8.h>\n#include <cuda_pipeline.h>\n#include <math_constants.h>\n"
               "extern \"C\" __global__ void go(cufftComplex *z, __half *h, __nv_fp8_e4m3 *q) {\n"
               "  __pipeline_commit(); *h = cuCabsf(*z) * CUDART_PI_F * float(q[N]); }\n"
               "void host(curandGenerator_t g, float *x) { thrust::sort(x, x + 2); }",
               "#define N 4\n#define T 2\n"),
        "go");
}

static use_level use_of_x(const char *text, const char *macros, const char *also)
{
    bundle *files = BUNDLE("k.cu", text, "a.h", "__device__ int x[X];");
    sources gathered;
    assert_ok(sources_gather(files, "k.cu", &(buffer){0}, &gathered, &err));
    unit u = {.sources = &gathered};
    buffer_printf(&u.macros, "#define X 1\n%s", macros);
    const tunable x = {"X", &(value){VALUE_TEXT, .text = also}, 1};
    tunable_use found = {0};
    assert_ok(uses_find(&u, &(variant){NULL, &x, 1}, &found, &err));
    assert_string_equal(found.place, found.level == USE_TESTED ? "k.cu(4)" : "");
    unit_free(&u);
    sources_free(&gathered);
    bundle_destroy(files);
    return found.level;
}

#define GUARD "#ifndef X\n#define X 1\n#endif\n"

TEST(uses_of_a_tunable_are_told_apart)
{
    static const struct {
        use_level expected;
        const char *text;
    } cases[] = {
        {USE_NONE, GUARD "int XX; // X\nauto s = \"X\";"},
        {USE_NONE, "#if !defined(X)\n#error X is needed\n#endif\n"},
        {USE_ON_HOST, "const int X = 4;\nint main() { return X; }"},
        {USE_ON_HOST, "#define Y (2 * X)\n#define Z Y\nint f() { return Z; }\nint main() { f(); }"},
        {USE_ON_HOST, "int main() {\n#if X\n#endif\n}"},
        {USE_TESTED, GUARD "#ifdef X\n#endif\nint main() { return X; }"},
        {USE_TESTED, GUARD "#if A && !defined(X)\n#define Y\n#endif\n"},
        {USE_REAL, "#if defined X && X\n#endif\n"},
        {USE_REAL, "#include \"a.h\""},
        {USE_REAL, "#define Y X\n#define Z Y\nint main() { Y; }\n__device__ int z = Z;"},
        {USE_REAL, "int f() { return X == 1; }\n__global__ void k() { f(); }"},
        {USE_REAL, "__global__ void k() {\n#pragma unroll X\nfor (;;); }"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        if (use_of_x(cases[i].text, "", "") != cases[i].expected)
            stop("%s", cases[i].text);
    assert_int_equal(use_of_x("__device__ int y = Y;", "#define Y X * 2\n", ""), USE_REAL);
    assert_int_equal(use_of_x("int gelu() { return X; }", "", "gelu"), USE_REAL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_textbook_file_with_main_compiles),
        cmocka_unit_test(host_code_of_awkward_shapes_is_left_out),
        cmocka_unit_test(the_standard_library_works_in_device_code),
        cmocka_unit_test(toolkit_headers_compile_beside_tunables_named_n_and_t),
        cmocka_unit_test(macros_that_configure_a_header_still_reach_it),
        cmocka_unit_test(what_nvcc_declares_unasked_is_there_when_missed),
        cmocka_unit_test(a_tunable_wins_over_the_sources_own_value),
        cmocka_unit_test(a_constant_takes_the_tunables_value_and_keeps_its_own_type),
        cmocka_unit_test(a_tunable_may_share_its_name_with_a_templates_parameter),
        cmocka_unit_test(errors_in_device_code_show_through_host_code),
        cmocka_unit_test(a_broken_specialisation_does_not_give_way_to_the_template),
        cmocka_unit_test(messages_say_what_to_do),
        cmocka_unit_test(a_name_that_collides_with_a_tunable_is_named),
        cmocka_unit_test(an_include_of_a_macro_is_refused_where_it_counts),
        cmocka_unit_test(a_wrong_entry_is_told_what_the_source_has),
        cmocka_unit_test(curand_works_in_device_code),
        cmocka_unit_test(host_libraries_leave_their_element_types),
        cmocka_unit_test(uses_of_a_tunable_are_told_apart),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
