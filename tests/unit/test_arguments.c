/* Where arguments land, by the real compiler's word, and which addresses a spec admits. */
#include "check.h"

#include "compile/compiler.h"
#include "lua/spec/spec.h"
#include "model/match.h"
#include "model/members.h"

#define SPECS TESTS_DIR "/gpu/specs/arguments/"

static const size thousand = {.rank = 1, .extent = {1000}};
static launch_plan plan;
static program code;
static problem usual, second;

/* With `text`, the path only names the spec. */
static void plan_spec(const char *path, const char *text)
{
    const device card = device_named("", 90);
    const config first = {.values = {{.kind = VALUE_INT, .integer = 64}}};
    const setting at = {&thousand, &card, &first};
    spec *s;
    compiler *c;
    SCOPED(unit) u = {0};
    program_free(&code);
    assert_ok(spec_open_with(path, text, NULL, &s, &err));
    assert_ok(spec_problem(s, at, &usual, &err));
    assert_ok(spec_problem_with(s, at, INPUTS_SECOND, &second, &err));
    assert_ok(spec_launch(s, at, &plan, &err));
    assert_ok(spec_unit(s, at, &u, &err));
    assert_ok(compiler_open(&c, &err));
    assert_ok(compiler_run(c, &u, card.arch, &code, &err));
    assert_string_equal(buffer_text(&code.log), "");
    assert_ok(program_match(&code, &u.entries, &plan, &err));
    compiler_close(c);
    spec_close(s);
}

static void assert_offsets(const plan_step *step, const char *expected)
{
    packing at;
    SCOPED(buffer) text = {0};
    assert_ok(members_place(&code.symbols, &plan, step, &at, &err));
    for (int i = 0; i < step->arg_count; i++)
        buffer_printf(&text, "%zu ", at.offsets[i]);
    buffer_printf(&text, "of %zu", at.bytes);
    assert_string_equal(buffer_text(&text), expected);
}

static void assert_struct(const char *type, const char *members, const char *expected)
{
    SCOPED(buffer) text = {0};
    buffer_printf(&text,
                  "local function m(name, type, count) "
                  "  return { name, type, value = 0, count = count } end "
                  "return tune.kernel { name = 'k', size = 'n', entry = 'k', block = 1, grid = 1, "
                  "flags = '-Xptxas=-O3', source = [[%s\n__global__ void k(const S s) {}]], "
                  "args = { { 's', 'struct', members = { %s } } } }",
                  type, members);
    plan_spec("k.lua", buffer_text(&text));
    assert_offsets(plan.steps, expected);
}

TEST(a_flat_list_of_members_gets_the_compilers_layout)
{
    plan_spec(TESTS_DIR "/cases/arguments/nested_struct.lua", NULL);
    packing at;
    float bytes[7];
    uint64_t values[MAX_ARGS];
    for (int i = 0; i < plan.arg_count; i++)
        values[i] = plan.args[i].value;
    assert_ok(members_place(&code.symbols, &plan, plan.steps, &at, &err));
    assert_int_equal(at.bytes, sizeof bytes);
    members_pack(&plan, plan.steps, &at, values, (char *)bytes);
    assert_true(bytes[2] == 3 && bytes[3] == 5);

    buffer_free(&code.symbols); /* as in a program that an earlier version stored */
    assert_offsets(plan.steps, "0 4 8 16 24 of 28");
}

TEST(nested_structs_arrays_and_symbols_are_placed)
{
    plan_spec(SPECS "nested.lua", NULL);
    assert_offsets(plan.steps, "0 8 12 16 32 34 36 40 48 of 52");
    assert_int_equal(plan.args[6].value, 3);
    plan_spec(SPECS "constant.lua", NULL);
    const plan_step members = members_of_symbol(&plan, 0);
    assert_offsets(&members, "0 8 12 16 24 of 32");
    assert_offsets(plan.steps, "0 of 4");
}

TEST(any_cxx_struct_is_placed)
{
    assert_struct("struct E {}; struct B { char b; }; class S : E, B { static int k; double d; };",
                  "m('b', 'i8'), m('d', 'f64')", "0 8 of 16");
    assert_struct("#pragma pack(1)\nstruct S { char c; int i; };", "m('c', 'i8'), m('i', 'i32')",
                  "0 1 of 5");
    assert_struct("struct S { union { int i; double d; }; unsigned a : 3, b : 9; bool c; };",
                  "m('u', 'f64'), m('bits', 'u16'), m('c', 'u8')", "0 8 10 of 16");
    assert_struct("template <int N> struct A { struct { int i; char c; } e[N]; };\n"
                  "typedef A<2> S;",
                  "{ 'e', 'struct', count = 2, members = { m('i', 'i32'), m('c', 'i8') } }",
                  "0 4 8 12 of 16");
    assert_struct("#include <cuda_fp16.h>\nstruct S { char c; __half2 h; dim3 d; };",
                  "m('c', 'i8'), m('h', 'f16', 2), m('d', 'u32', 3)", "0 4 6 8 12 16 of 20");
}

TEST(padding_that_a_spec_spells_out_still_works)
{
    assert_struct(
        "struct S { int i; float2 f; int j; };",
        "m('i', 'i32'), m('pad', 'i32'), m('f', 'f32', 2), m('j', 'i32'), m('end', 'i32')",
        "0 4 8 12 16 20 of 24");
}

TEST(the_library_accepts_just_the_alignment_that_is_tuned)
{
    plan_spec(SPECS "optional.lua", NULL);
    assert_int_equal(usual.plan.buffers[0].offset, 4);
    assert_int_equal(usual.plan.buffers[1].offset, 0);
    assert_int_equal(usual.plan.buffers[2].offset, 12);
    assert_int_equal(second.plan.buffers[0].offset, 0);
    assert_ok(launch_plan_accepts(&plan, 0, 0x1004, &err));
    assert_fails(launch_plan_accepts(&plan, 0, 0x1002, &err), TUNE_BAD_INPUT, "aligned to 4");
    assert_fails(launch_plan_accepts(&plan, 0, 0, &err), TUNE_BAD_INPUT, "NULL");
    assert_ok(launch_plan_accepts(&plan, 1, 0, &err));
    assert_fails(launch_plan_accepts(&plan, 1, 0x1004, &err), TUNE_BAD_INPUT, "aligned to 16");
    plan_spec(SPECS "fetch.lua", NULL);
    assert_ok(launch_plan_accepts(&plan, 0, 1, &err));
}

TEST(a_gemm_takes_its_factors_from_the_spec)
{
    plan_spec(TESTS_DIR "/cases/arguments/gemm_beta.lua", NULL);
    assert_true(usual.plan.baseline.alpha == 1 && usual.plan.baseline.beta == 0);
}

TEST(a_scalar_named_beta_is_no_factor_of_a_product_that_is_only_written)
{
    plan_spec("k.lua",
              "return tune.kernel { name = 'k', size = { 'n' }, entry = 'k', block = 1, grid = 1,"
              " source = '__global__ void k(float *a, float *b, float *c, float beta) {}',"
              " args = { { 'a', 'f32', len = 1 }, { 'b', 'f32', len = 1 },"
              "   { 'c', 'f32', len = 1, role = 'out' }, { 'beta', 'f32', value = 2 } },"
              " baseline = function() return"
              "   { call = 'gemm', a = 'a', b = 'b', c = 'c', m = 1, n = 1, k = 1 } end }");
    assert_true(usual.plan.baseline.call == BASELINE_GEMM && usual.plan.baseline.beta == 0);
}

TEST(threads_registers_and_shared_memory_limit_a_cooperative_grid)
{
    const device card = device_named("", 90);
    const struct {
        int threads, registers, shared, blocks_per_sm;
    } cases[] = {{32, 16, 0, 32}, {256, 32, 0, 8}, {256, 33, 0, 6}, {64, 16, 113 << 10, 2}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        launch_plan p = {.step_count = 1};
        const resources needs = {.registers = cases[i].registers};
        p.steps[0] = (plan_step){{cases[i].blocks_per_sm, 132, 1},
                                 {cases[i].threads, 1, 1},
                                 {1, 1, 1},
                                 cases[i].shared,
                                 .cooperative = true};
        assert_ok(launch_plan_fits(&p, &needs, &card, &err));
        p.steps[0].grid[1]++;
        assert_fails(launch_plan_fits(&p, &needs, &card, &err), TUNE_LIMIT, "resident");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flat_list_of_members_gets_the_compilers_layout),
        cmocka_unit_test(nested_structs_arrays_and_symbols_are_placed),
        cmocka_unit_test(any_cxx_struct_is_placed),
        cmocka_unit_test(padding_that_a_spec_spells_out_still_works),
        cmocka_unit_test(the_library_accepts_just_the_alignment_that_is_tuned),
        cmocka_unit_test(a_gemm_takes_its_factors_from_the_spec),
        cmocka_unit_test(a_scalar_named_beta_is_no_factor_of_a_product_that_is_only_written),
        cmocka_unit_test(threads_registers_and_shared_memory_limit_a_cooperative_grid),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
