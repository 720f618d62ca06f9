/* The include scanner and the compiler, with real NVRTC compiles. */
#include "unit/compiling.h"

#include "model/cubin.h"
#include "model/images.h"

#include "base/hash.h"
#include "compile/log.h"

#include <elf.h>
#include <sys/stat.h>

TEST(headers_of_one_name_in_two_folders_stay_apart)
{
    static const char source[] = "#include \"a/top.h\"\n  #  include \"b/top.h\" // b\n"
                                 "static_assert(A == 1 && B == 2, \"\");\n" GO;
    bundle *files =
        BUNDLE("k.cu", source, "a/top.h", "#include \"common.h\"", "a/common.h", "enum { A = 1 };",
               "b/top.h", "#include \"common.h\"", "b/common.h", "enum { B = 2 };");
    assert_compiles((job){.files = files}, "go");
}

TEST(pragma_once_holds_across_spellings_and_cycles)
{
    static const char source[] =
        "#include \"inc/a.h\"\n#include \"./inc/../inc/a.h\"\n#include <a.h>\n"
        "#if 0\n#include \"absent.h\"\n#endif\nA a;\n" GO;
    bundle *files =
        BUNDLE("k.cu", source, "inc/a.h", "#pragma once\n#include \"b.h\"\nstruct A {};", "inc/b.h",
               "#pragma once\n#include \"a.h\"\nstruct B {};");
    assert_compiles((job){.files = files, .folder = "inc"}, "go");
}

TEST(variables_that_can_keep_state_are_listed_wherever_they_are_declared)
{
    static const char source[] = "#include <cuda/std/utility>\n#include <cooperative_groups.h>\n"
                                 "__device__ int in_the_open;\n"
                                 "static __device__ int kept_to_its_file = 1;\n"
                                 "namespace { __device__ int unnamed_space; }\n"
                                 "namespace n { static __device__ int named_space; }\n"
                                 "__global__ void go(int *p) { static int in_a_kernel;\n"
                                 "  printf(\"text\"); *p = in_the_open++ + kept_to_its_file++ +\n"
                                 "  unnamed_space++ + n::named_space++ + in_a_kernel++; }\n";
    static const char *const names[] = {"in_the_open", "kept_to_its_file", "unnamed_space",
                                        "named_space", "in_a_kernel"};
    program p = compile((job){.files = BUNDLE("k.cu", source)});
    buffer listed = {0};
    cubin_write_variables(&p.image, &listed);
    size_t count = 1;
    for (const char *at = buffer_text(&listed); *at; at++)
        count += *at == ',';
    for (size_t i = 0; i < COUNT(names); i++)
        assert_contains(buffer_text(&listed), names[i]);
    assert_int_equal(count, COUNT(names));
    buffer_free(&listed);
    program_free(&p);
}

TEST(only_a_variable_that_the_code_reaches_is_state)
{
    static const struct {
        const char *source;
        bool may_keep_state;
    } cases[] = {
        {"constexpr int N = 3; __device__ int idle; __global__ void go(int *p) { *p = N; }", false},
        {"__constant__ int c; __global__ void go(int *p) { *p = c; }", false},
        {"__device__ int n; __global__ void go(int *p) { *p = n++; }", true},
        {"__managed__ int n; __global__ void go(int *p) { *p = n++; }", true},
        {"__global__ void go(int *p) {\n"
         "  asm(\"{.global .u32 n; atom.global.add.u32 %0, [n], 1;}\" : \"=r\"(*p)); }",
         true},
        {"__global__ void go(int *p) { static int n; if (p) *p = n++; }", true},
        {"__device__ int n[9]; __device__ __noinline__ int next(int i) { return n[i]++; }\n"
         "__global__ void go(int *p) { *p = next(*p); }",
         true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        program p = compile((job){.files = BUNDLE("k.cu", cases[i].source)});
        assert_int_equal(p.verdict, VERDICT_OK);
        assert_int_equal(program_may_keep_state(&p, 1), cases[i].may_keep_state);
        program_free(&p);
    }
}

TEST(a_program_stays_loaded_only_without_state_or_large_variables)
{
    static const struct {
        const char *source;
        bool can_stay;
    } cases[] = {
        {"#include <cuda/std/utility>\n__device__ int idle[9];\n" GO, true},
        {"__device__ int n; __global__ void go(int *p) { *p = n++; }", false},
        {"__device__ int wide[1 << 24]; __global__ void other() { wide[0]++; }\n" GO, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        program p = compile((job){.files = BUNDLE("k.cu", cases[i].source)});
        assert_int_equal(p.verdict, VERDICT_OK);
        assert_int_equal(program_can_stay_loaded(&p), cases[i].can_stay);
        program_free(&p);
    }
}

TEST(has_include_finds_the_users_headers)
{
    static const char source[] =
        "#if !__has_include(\"beside.h\") || !__has_include ( <far.h> ) || "
        "!__has_include(\"far.h\")\n"
        "#error missed\n"
        "#elif __has_include(<beside.h>) || __has_include(\"absent.h\")\n"
        "#error invented\n"
        "#endif\n"
        "#define HAS(name) __has_include(name)\n"
        "#define HAS_FAR __has_include(<far.h>)\n"
        "#if HAS(\"beside.h\") && HAS_FAR && __has_include(\"cuda_fp16.h\")\n"
        "#include <far.h>\n"
        "#endif\n"
        "static_assert(NEAR == 1, \"\");\n#include <stdint.h>\n" GO;
    bundle *files =
        BUNDLE("k.cu", source, "beside.h", "#error only probed", "inc/far.h",
               "#if __has_include(\"near.h\")\nenum { NEAR = 1 };\n#endif", "inc/near.h", "");
    assert_compiles((job){.files = files, .folder = "inc"}, "go");
}

TEST(has_include_of_a_macro_is_warned_of)
{
    program p = compile((job){.files = BUNDLE("k.cu", "#if __has_include(NAME)\n#endif\n" GO),
                              .macros = "#define NAME \"a.h\"\n"});
    assert_contains(buffer_text(&p.warnings), "k.cu(1): __has_include of the macro NAME");
    program_free(&p);
}

TEST(an_include_is_found_however_it_is_written)
{
    static const char *const spellings[] = {
        "\n\n/* c */ #include \"a.h\"",
        "\n\n#include /* c */ \"a.h\" // c",
        "\n\n# /* c */ include\"a.h\"",
        "/* c\n\n*/ #include \"a.h\"",
        "\n#include /* c\n*/ \"a.h\"",
        "\n#include \\\n \"a.h\"",
        "#inc\\\nlude \"a\\\n.h\"",
        "\n\n%:include \"a.h\"",
        "auto s = \"/*\";\n\n#include \"a.h\"",
        "int n = 1'0; // /*\n\n#include \"a.h\"",
    };
    for (size_t i = 0; i < COUNT(spellings); i++) {
        char source[128];
        snprintf(source, sizeof source, "%s\nstatic_assert(A == 2, \"seen\");" GO, spellings[i]);
        assert_refused((job){.files = BUNDLE("k.cu", source, "a.h", "enum { A = 1 };")},
                       VERDICT_COMPILE_ERROR, "k.cu(4): error: static assertion failed");
    }
}

static sources gathered_from(const char *source, bool by_tokens)
{
    bundle *files = BUNDLE("k.cu", source, "a.h", "enum { FOUND };\n");
    if (by_tokens)
        assert_ok(bundle_add(files, BY_TOKENS_FILE, "", &err));
    sources gathered;
    assert_ok(sources_gather(files, "k.cu", &(buffer){0}, &gathered, &err));
    bundle_destroy(files);
    return gathered;
}

TEST(what_only_looks_like_an_include_is_left_alone)
{
    static const char *const texts[] = {
        "/*\n#include \"a.h\"\n*/",
        "// \\\n#include \"a.h\"",
        "auto s = u8R\"x()\"\n#include \"a.h\"\n)x\";",
        "#define M \\\n#include \"a.h\"",
        "int i; /*\n*/ #include \"a.h\"",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        sources s = gathered_from(texts[i], true);
        assert_contains(buffer_item(&s.items, 1), texts[i]);
        assert_null(buffer_item(&s.items, 2));
        sources_free(&s);
    }
}

/* Databases keep CUBINs under the hash of this text, so it must never change. */
TEST(a_stored_spec_gives_the_sources_that_it_was_measured_with)
{
    static const char plain[] = "#include \"a.h\" // a\n#include <mma.h>\n";
    static const char first_release[] =
        "tune_header_0.h\0#line 1 \"k.cu\"\n#include \"tune_header_1.h\" // a\n#include <mma.h>\n\n"
        "\0tune_header_1.h\0#line 1 \"a.h\"\nenum { FOUND };\n\n";
    for (int by_tokens = 0; by_tokens < 2; by_tokens++) {
        sources s = gathered_from(plain, by_tokens);
        assert_int_equal(s.hash, hash_bytes(0, first_release, sizeof first_release));
        sources_free(&s);
    }
    sources s = gathered_from("#if __has_include(\"a.h\")\n/*\n#include \"a.h\"\n*/", false);
    assert_contains(buffer_item(&s.items, 1), "(\"a.h\")\n/*\n#include \"tune_header_1.h\"");
    sources_free(&s);
}

TEST(toolkit_headers_are_found)
{
    assert_compiles((job){.files = BUNDLE("k.cu", "#include <cuda_fp16.h>\n__half h;\n" GO)}, "go");
}

TEST(a_header_in_the_current_folder_cannot_slip_past_the_hash)
{
    const scratch_file header = scratch_file_of("\n", 1);
    char source[128];
    snprintf(source, sizeof source, "#include <mma.h>\n#include \"%s\"\n" GO,
             strrchr(header.path, '/') + 1);
    assert_int_equal(chdir("/tmp"), 0);
    program p = compile((job){.files = BUNDLE("k.cu", source)});
    unlink(header.path);
    assert_int_equal(p.verdict, VERDICT_COMPILE_ERROR);
    program_free(&p);
}

TEST(errors_show_the_users_file_and_line)
{
    static const char third_line[] = "#include \"a.h\"\n\n__device__ int x = nope;" GO;
    static const char includer[] = "#include \"my dir/\xc3\xa9.h\"\n" GO;
    assert_refused((job){.files = BUNDLE("k.cu", third_line, "a.h", "\n\n"),
                         .macros = "#define A 1\n#define B 2\n"},
                   VERDICT_COMPILE_ERROR, "k.cu(3): error: identifier \"nope\"");
    assert_refused(
        (job){.files = BUNDLE("k.cu", includer, "my dir/\xc3\xa9.h", "\n__device__ int x = nope;")},
        VERDICT_COMPILE_ERROR, "my dir/\xc3\xa9.h(2): error");
    assert_refused((job){.files = BUNDLE("k.cu", "\n#include \"absent.h\"")}, VERDICT_COMPILE_ERROR,
                   "k.cu(2): catastrophic error");
}

TEST(a_warning_that_quotes_the_word_error_is_passed_over)
{
    bundle *files =
        BUNDLE("k.cu", "void f() { int unused; /* an error: no */ }\n__device__ int x = nope;" GO);
    assert_refused((job){.files = files}, VERDICT_COMPILE_ERROR, "k.cu(2): error");
}

TEST(symbols_get_their_lowered_names)
{
    static const char source[] = "namespace ns { __constant__ float taps[9]; }\n" GO;
    program p = compile((job){.files = BUNDLE("k.cu", source), .symbol = "ns::taps"});
    assert_string_equal(buffer_text(&p.symbols), "_ZN2ns4tapsE");
    program_free(&p);
    assert_refused((job){.files = BUNDLE("k.cu", source), .symbol = "tops"}, VERDICT_COMPILE_ERROR,
                   "'tops' is no __constant__");
}

TEST(inline_text_finds_headers_beside_its_name)
{
    bundle *files = BUNDLE("k.lua", "", "a.h", "enum { FOUND };");
    sources gathered;
    assert_ok(sources_gather_text(files, "k.lua:source", "#include \"a.h\"", &(buffer){0},
                                  &gathered, &err));
    assert_non_null(memmem(gathered.items.data, gathered.items.length, "FOUND", 5));
    sources_free(&gathered);
    bundle_destroy(files);
}

static const char parent[] = "__global__ void child(int *x) { *x = 1; }\n"
                             "extern \"C\" __global__ void go(int *x) {\n"
                             "  __shared__ int s[64]; s[threadIdx.x] = *x; __syncthreads();\n"
                             "  child<<<1, s[*x]>>>(x); }\n";

TEST(relocatable_code_is_linked)
{
    enum { ELF_TYPE = 16, EXECUTABLE = 2 };
    FILE *printed = tmpfile();
    const int own_stderr = dup(STDERR_FILENO);
    assert_true(printed && dup2(fileno(printed), STDERR_FILENO) >= 0);
    program p = compile((job){.files = BUNDLE("k.cu", parent), .flag = "-rdc=true"});
    assert_true(dup2(own_stderr, STDERR_FILENO) >= 0 && close(own_stderr) == 0);
    assert_int_equal(lseek(fileno(printed), 0, SEEK_END), 0);
    assert_int_equal(fclose(printed), 0);
    assert_string_equal(buffer_text(&p.log), "");
    assert_int_equal(p.image.data[ELF_TYPE], EXECUTABLE);
    assert_true(p.needs[0].registers > 0);
    assert_in_range(p.needs[0].static_shared, 256, 256 + 1024);
    program_free(&p);
    assert_refused((job){.files = BUNDLE("k.cu", parent)}, VERDICT_COMPILE_ERROR, "-rdc=true");
    assert_refused((job){.files = BUNDLE("k.cu", "__device__ void absent();\n"
                                                 "__global__ void go() { absent(); }"),
                         .flag = "-rdc=true"},
                   VERDICT_COMPILE_ERROR,
                   compiler_version(nvrtc) >= 12090 ? "absent" : "cannot link");
}

/* Of the instructions alone: NVRTC 13.5 may list the headers' constants in another order. */
static uint64_t hash_of_code(const buffer *image)
{
    const Elf64_Ehdr *file = ITEMS(Elf64_Ehdr, image);
    uint64_t hash = 0;
    for (size_t i = 0; i < file->e_shnum; i++) {
        Elf64_Shdr section;
        memcpy(&section, image->data + file->e_shoff + i * sizeof section, sizeof section);
        if (section.sh_flags & SHF_EXECINSTR)
            hash = hash_bytes(hash, image->data + section.sh_offset, section.sh_size);
    }
    return hash;
}

static uint64_t checksum_with(precompiled *headers, const char *macros)
{
    static const char source[] =
        "#include <stdint.h>\n#include <cub/block/block_reduce.cuh>\n"
        "__global__ void go(int32_t *x) { *x = cub::BlockReduce<int, N>().Sum(x[threadIdx.x]); }";
    program p =
        compile((job){.files = BUNDLE("k.cu", source), .macros = macros, .headers = headers});
    assert_string_equal(buffer_text(&p.log), "");
    const uint64_t checksum = hash_of_code(&p.image);
    program_free(&p);
    return checksum;
}

TEST(precompiled_headers_change_nothing_and_leave_nothing)
{
    char folder[] = "/tmp/tune-test-XXXXXX", orphan[64];
    assert_non_null(mkdtemp(folder));
    assert_int_equal(setenv("TMPDIR", folder, 1), 0);
    precompiled headers = {0};
    const uint64_t first = checksum_with(&headers, "#define N 64\n");
    const uint64_t second = checksum_with(&headers, "#define N 128\n");
    assert_int_equal(checksum_with(&headers, "#define N 64\n"), first);
    assert_int_equal(checksum_with(NULL, "#define N 128\n"), second);
    assert_int_not_equal(first, second);
    assert_int_equal(headers.uses, 2);

    snprintf(orphan, sizeof orphan, "%s/tune-pch-killed", folder);
    assert_int_equal(mkdir(orphan, 0700), 0);
    precompiled_sweep();
    assert_int_equal(rmdir(folder), 0);
    assert_int_equal(unsetenv("TMPDIR"), 0);
    precompiled_free(&headers);
}

TEST(a_precompiled_header_that_is_cut_short_is_given_up)
{
    precompiled headers = {0};
    const uint64_t expected = checksum_with(&headers, "#define N 64\n");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", headers.files[0].fd);
    assert_int_equal(truncate(path, 100), 0);
    assert_int_equal(checksum_with(&headers, "#define N 64\n"), expected);
    assert_int_equal(headers.files[0].fd, -1);
    precompiled_free(&headers);
}

TEST(faults_of_the_machine_are_told_from_those_of_the_source)
{
    static const char *const of_machine[] = {
        "Catastrophic error: error while writing PCH file: No space left on device\n",
        "Catastrophic error: unable to obtain mapped memory\n",
        "k.cu(1): error: expected a type\nk.cu(7): catastrophic error: out of memory\n",
        "k.cu(1): catastrophic error: cannot open source file \"mma.h\": Too many open files\n",
        "ptxas fatal   : Memory allocation failure\n",
    };
    static const char *const of_source[] = {
        "k.cu(1): catastrophic error: #error directive: out of memory\n",
        "k.cu(1): error: expected a \";\"\n  puts(\"out of memory\")\n",
        "ptxas error   : Entry function 'go' uses too much shared data\n",
    };
    for (size_t i = 0; i < COUNT(of_machine); i++)
        assert_true(log_blames_machine(of_machine[i]));
    for (size_t i = 0; i < COUNT(of_source); i++)
        assert_false(log_blames_machine(of_source[i]));
}

TEST(entries_may_be_namespaced_and_templated)
{
    static const char source[] =
        "namespace ns { template <class T, int W> __global__ void k(T *) {} }\n"
        "__global__ void plain(int) {}\n";
    assert_compiles((job){.files = BUNDLE("k.cu", source), .entry = "plain"}, "_Z5plaini");
    assert_compiles((job){.files = BUNDLE("k.cu", source),
                          .entry = "ns::k<float, BX>",
                          .macros = "#define BX 8\n"},
                    "_ZN2ns1kIfLi8EEEvPT_");
}

TEST(bad_flags_are_compile_errors)
{
    assert_refused((job){.files = BUNDLE("k.cu", GO), .flag = "--no-such-flag"},
                   VERDICT_COMPILE_ERROR, "--no-such-flag");
}

static const char tiles[] = "template <int N> __device__ void turn(float *x) {\n"
                            "  __shared__ float tile[N];\n"
                            "  tile[threadIdx.x] = x[threadIdx.x]; __syncthreads();\n"
                            "  x[threadIdx.x] = tile[N - 1 - threadIdx.x]; }\n"
                            "extern \"C\" __global__ void go(float *x) { turn<FLOATS>(x); }\n"
                            "extern \"C\" __global__ void go2(float *x) { turn<64>(x); }\n";

TEST(resources_are_those_of_the_entry)
{
    const resources needs = assert_compiles(
        (job){.files = BUNDLE("k.cu", tiles), .macros = "#define FLOATS 1000\n", .arch = 80}, "go");
    assert_int_equal(needs.static_shared, 4000);
    assert_in_range(needs.registers, 4, 32);
    assert_int_equal(needs.spill_bytes, 0);

    const resources read =
        log_resources("ptxas info    : Compiling entry function 'go2' for 'sm_80'\n"
                      "ptxas info    : Used 9 registers, 256 bytes smem\n"
                      "ptxas info    : Compiling entry function 'go' for 'sm_80'\n"
                      "    8 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads\n"
                      "ptxas info    : Used 255 registers, used 0 barriers\n"
                      "ptxas info    : Compiling entry function 'go3' for 'sm_80'\n"
                      "ptxas info    : Used 9 registers, 256 bytes smem\n",
                      "go");
    assert_true(read.registers == 255 && read.static_shared == 0 && read.spill_bytes == 12);
}

TEST(too_much_shared_memory_is_over_a_limit)
{
    assert_refused((job){.files = BUNDLE("k.cu", tiles), .macros = "#define FLOATS 100000\n"},
                   VERDICT_OVER_LIMIT, "too much shared data");
}

TEST(an_error_in_inline_ptx_is_shown)
{
    bundle *files = BUNDLE("k.cu", "extern \"C\" __global__ void go() { asm(\"frobnicate;\"); }");
    assert_refused((job){.files = files}, VERDICT_COMPILE_ERROR, "frobnicate");
}

TEST(architectures_older_than_nvrtcs_are_refused)
{
    assert_ok(compiler_check_arch(nvrtc, 90, &err));
    assert_fails(compiler_check_arch(nvrtc, 20, &err), TUNE_NO_GPU, "an older");
}

/* nvJitLink keeps memory that no call frees. */
const char *__lsan_default_suppressions(void) /* NOLINT(bugprone-reserved-identifier,cert-dcl*) */
{
    return "leak:libnvJitLink";
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(headers_of_one_name_in_two_folders_stay_apart),
        cmocka_unit_test(pragma_once_holds_across_spellings_and_cycles),
        cmocka_unit_test(variables_that_can_keep_state_are_listed_wherever_they_are_declared),
        cmocka_unit_test(only_a_variable_that_the_code_reaches_is_state),
        cmocka_unit_test(a_program_stays_loaded_only_without_state_or_large_variables),
        cmocka_unit_test(has_include_finds_the_users_headers),
        cmocka_unit_test(has_include_of_a_macro_is_warned_of),
        cmocka_unit_test(an_include_is_found_however_it_is_written),
        cmocka_unit_test(what_only_looks_like_an_include_is_left_alone),
        cmocka_unit_test(a_stored_spec_gives_the_sources_that_it_was_measured_with),
        cmocka_unit_test(toolkit_headers_are_found),
        cmocka_unit_test(a_header_in_the_current_folder_cannot_slip_past_the_hash),
        cmocka_unit_test(errors_show_the_users_file_and_line),
        cmocka_unit_test(a_warning_that_quotes_the_word_error_is_passed_over),
        cmocka_unit_test(symbols_get_their_lowered_names),
        cmocka_unit_test(inline_text_finds_headers_beside_its_name),
        cmocka_unit_test(relocatable_code_is_linked),
        cmocka_unit_test(precompiled_headers_change_nothing_and_leave_nothing),
        cmocka_unit_test(a_precompiled_header_that_is_cut_short_is_given_up),
        cmocka_unit_test(faults_of_the_machine_are_told_from_those_of_the_source),
        cmocka_unit_test(entries_may_be_namespaced_and_templated),
        cmocka_unit_test(bad_flags_are_compile_errors),
        cmocka_unit_test(resources_are_those_of_the_entry),
        cmocka_unit_test(too_much_shared_memory_is_over_a_limit),
        cmocka_unit_test(an_error_in_inline_ptx_is_shown),
        cmocka_unit_test(architectures_older_than_nvrtcs_are_refused),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
