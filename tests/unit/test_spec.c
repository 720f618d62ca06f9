/* Specs: what they load as, the plans and hashes that follow, and what each mistake is told. */
#include "unit/edited_spec.h"

static uint64_t count_and_close(spec *s, int64_t extent)
{
    const size at = {spec_about(s)->rank, {extent, extent}};
    space *allowed;
    uint64_t count;
    assert_ok(spec_space(s, (setting){&at, &card, NULL}, &allowed, &err));
    assert_ok(space_count(allowed, &count, &err));
    space_destroy(allowed);
    spec_close(s);
    return count;
}

static uint64_t count_case(const char *path, int64_t extent)
{
    spec *s;
    assert_ok(spec_open(path, &s, &err));
    return count_and_close(s, extent);
}

TEST(the_cases_load_and_count)
{
    assert_int_equal(count_case(TESTS_DIR "/cases/space_gemm.lua", 4096), 116928);
    assert_int_equal(count_case(TESTS_DIR "/cases/tiled_gemm.lua", 4096), 108);
    assert_int_equal(count_case(TESTS_DIR "/cases/tiled_gemm.lua", 96), 12);
    assert_int_equal(count_case(TESTS_DIR "/cases/faults.lua", 100000), 11);
    assert_int_equal(count_case(TESTS_DIR "/cases/lookup.lua", 1024), 12);
    assert_int_equal(count_case(TESTS_DIR "/cases/lookup.lua", 1023), 6);
}

TEST(a_launch_plan_holds_exact_values)
{
    const launch_plan p = plan_of("k.shared = function(BX, U) return 4 * BX / U end "
                                  "k.cluster = { 2, 1 } "
                                  "k.args[4] = { 'alpha', 'f32', value = 1.5 } "
                                  "k.args[5] = { 's', 'i16', value = function(U) return -U end }",
                                  "{\"BX\":64,\"U\":2}");
    assert_int_equal(p.step_count, 1);
    assert_shape(p.steps[0].block, 64, 1, 1);
    assert_shape(p.steps[0].grid, 16, 1, 1);
    assert_shape(p.steps[0].cluster, 2, 1, 1);
    assert_int_equal(p.steps[0].shared, 128);
    assert_int_equal(p.steps[0].arg_count, 5);
    assert_memory_equal(p.steps[0].args, "\0\1\2\3\4", 5);
    assert_int_equal(p.args[1].role, ROLE_OUT);
    assert_int_equal(p.args[2].value, 1000);
    assert_int_equal(p.args[3].value, 0x3fc00000);
    assert_int_equal(p.args[4].value, 0xfffe);
}

TEST(functions_can_ask_for_the_device)
{
    const launch_plan p = plan_of("k.grid = function(device) assert(device.arch == 'sm_90') "
                                  "return device.sms, device.cc, device.l2_bytes >> 20 end",
                                  FIRST);
    assert_shape(p.steps[0].grid, 132, 90, 50);
}

TEST(each_call_sees_its_own_device_and_cannot_change_it)
{
    spec *s = load("k.grid = function(device) local keys = 0 "
                   "assert(not pcall(function() device.sms = 1 end)) "
                   "for _ in pairs(device) do keys = keys + 1 end return device.sms, keys end");
    const config c = config_of(s, FIRST);
    device varied = card;
    for (varied.sms = 7; varied.sms < 10; varied.sms++) {
        launch_plan p;
        assert_ok(spec_launch(s, (setting){&thousand, &varied, &c}, &p, &err));
        assert_shape(p.steps[0].grid, varied.sms, 9, 1);
    }
    spec_close(s);
}

TEST(variants_inherit_and_override)
{
    static const char b[] = "{\"variant\":\"b\",\"BX\":64,\"U\":4,\"V\":\"int\"}";
    assert_int_equal(count_and_close(load(VARIANTS), 1000), 4 + 1);
    const launch_plan p = plan_of(VARIANTS, b);
    assert_shape(p.steps[0].block, 2, 3, 1);
    assert_shape(p.steps[0].grid, 16, 1, 1);
    assert_unit(VARIANTS, b, "#define BX 64\n#define U 4\n#define V int\n[other]");
}

TEST(steps_choose_their_arguments)
{
    static const char edit[] =
        "k.args[4] = { 't', 'f64', len = function(n, U) return n * U end, role = 'scratch' } "
        "k.steps = { { args = { 'x', 't', 'n' } }, "
        "            { entry = 'sum', args = { 't', 'y' }, grid = 1, shared = 8 } }";
    const launch_plan p = plan_of(edit, "{\"BX\":32,\"U\":2}");
    assert_int_equal(p.step_count, 2);
    assert_int_equal(p.args[3].value, 2000);
    assert_memory_equal(p.steps[0].args, "\0\3\2", 3);
    assert_int_equal(p.steps[1].arg_count, 2);
    assert_memory_equal(p.steps[1].args, "\3\1", 2);
    assert_shape(p.steps[0].grid, 32, 1, 1);
    assert_shape(p.steps[1].grid, 1, 1, 1);
    assert_int_equal(p.steps[1].shared, 8);
    assert_unit(edit, FIRST, "#define BX 32\n#define U 1\n[go][sum]");
}

TEST(defines_and_flags_reach_the_unit)
{
    assert_unit("k.defines = { W = function(BX) return BX / 2 end, ON = true, EPS = 0.1, "
                "NONE = function() end } k.flags = { '-lineinfo' }",
                FIRST,
                "#define BX 32\n#define U 1\n#undef EPS\n#define EPS 0.1\n#undef ON\n#define ON 1\n"
                "#undef W\n#define W 16\n[-lineinfo][go]");
    assert_unit("k.defines = function(n) return { N = n } end", FIRST,
                "#define BX 32\n#define U 1\n#undef N\n#define N 1000\n[go]");
}

TEST(the_reference_inherits_no_launch_and_no_tunable)
{
    static const char edit[] = REFERENCE "k.shared = 64 k.flags = function(U) return '-x' .. U end "
                                         "k.defines = { A = 1, B = function(U) return U end }";
    const launch_plan p = plan_of(edit, OF_REFERENCE);
    assert_shape(p.steps[0].block, 8, 1, 1);
    assert_shape(p.steps[0].grid, 1000, 1, 1);
    assert_int_equal(p.steps[0].shared, 0);
    assert_unit(edit, OF_REFERENCE, "#undef A\n#define A 1\n[ref]");
}

TEST(a_reference_in_the_kernels_file_gets_the_defaults_macros)
{
    assert_unit(REFERENCE "k.reference.source = nil", OF_REFERENCE,
                "#define BX 64\n#define U 1\n[ref]");
}

TEST(options_shape_the_spec_and_its_label)
{
    static const char edit[] = "k.options = { type = { 'f32', 'i8' }, fast = { false, true } } "
                               "k.args[1][2] = function(type) return type end";
    spec *s;
    problem p;
    assert_ok(try_load(edit, "type=i8,fast=false", "", &s));
    assert_string_equal(spec_about(s)->label, "k:type=i8");
    assert_string_equal(spec_about(s)->options, "fast=false,type=i8");
    assert_ok(spec_problem(s, untuned, &p, &err));
    assert_int_equal(p.plan.buffers[0].type, TYPE_I8);
    assert_true(p.plan.buffers[0].min == 1 && p.plan.buffers[0].max == 100);
    spec_close(s);
    assert_fails(try_load(edit, "type=f64", "", &s), TUNE_BAD_INPUT,
                 "'f64' is not a value of the option type: k has fast=false|true type=f32|i8");
    assert_fails(try_load(edit, "typo=1", "", &s), TUNE_BAD_INPUT, "unknown option 'typo=1'");
    assert_fails(spec_open("matmull", &s, &err), TUNE_BAD_INPUT, "unknown kernel 'matmull'");
}

static void assert_tolerance(const char *edit, double absolute, double relative, double typical)
{
    const tolerance t = problem_of(edit).plan.buffers[1].tolerance;
    assert_true(t.abs == absolute && t.rel == relative && t.typical == typical);
}

TEST(the_problem_holds_fills_tolerances_and_work)
{
    problem p = problem_of("k.flops = function(n) return 2 * n end");
    assert_int_equal(p.plan.buffers[0].length, 1000);
    assert_true(p.plan.buffers[0].min == -1 && p.plan.buffers[0].max == 1);
    assert_true(p.flops == 2000 && p.bytes == 0);
    p = problem_of("k.args[1].fill = 0.5");
    assert_true(p.plan.buffers[0].min == 0.5 && p.plan.buffers[0].max == 0.5);
    assert_tolerance("", 0, 1e-4, 1e-4);
    assert_tolerance("k.args[2][2] = 'i32'", 0, 0, 0);
    assert_tolerance("k.tolerance = 0.25", 0, 0.25, 0.25);
    assert_tolerance("k.tolerance = 0.25 k.args[2].tolerance = { abs = 2 }", 2, 0, 0);
}

#define GEMM "k.baseline = { call = 'gemm', a = 'x', b = 'x', c = 'y', m = 2, n = 3, k = 4 } "

TEST(baselines)
{
    assert_int_equal(problem_of("").plan.baseline.call, BASELINE_NONE);
    plan_baseline b = problem_of("k.baseline = 'copy' k.bytes = 8000").plan.baseline;
    assert_true(b.call == BASELINE_COPY && b.bytes == 8000);
    b = problem_of(GEMM).plan.baseline;
    assert_true(b.call == BASELINE_GEMM && b.a == 0 && b.b == 0 && b.c == 1);
    assert_true(b.m == 2 && b.n == 3 && b.k == 4 && !b.tf32);
    assert_true(!b.transposed_b && !b.has_bias);
    assert_true(problem_of(GEMM "k.baseline.tf32 = true").plan.baseline.tf32);
    b = problem_of(GEMM "k.baseline.transposed_b = true k.baseline.bias = k.baseline.a")
            .plan.baseline;
    assert_true(b.transposed_b && b.has_bias && b.bias == b.a);
    b = problem_of(GEMM "k.args[1][2] = 'bf16' k.args[2][2] = 'bf16'").plan.baseline;
    assert_int_equal(b.call, BASELINE_GEMM);
}

TEST(compared_configurations_start_from_the_default)
{
    spec *s = load("k.compare = { { U = 2 } }");
    config compared[MAX_COMPARED];
    int count;
    assert_ok(spec_compared(s, untuned, compared, &count, &err));
    assert_int_equal(count, 1);
    assert_true(compared[0].values[0].integer == 64 && compared[0].values[1].integer == 2);
    spec_close(s);
}

static uint64_t hash_with(const char *edit, const char *header)
{
    spec *s;
    problem p;
    uint64_t hash;
    assert_ok(try_load(edit, "", header, &s));
    const config c = config_of(s, FIRST);
    assert_ok(spec_problem(s, untuned, &p, &err));
    assert_ok(spec_code_hash(s, (setting){&thousand, &card, &c}, &p, &hash, &err));
    spec_close(s);
    return hash;
}

TEST(edits_that_void_a_measurement_change_the_hash)
{
    static const char *const edits[] = {
        "k.entry = 'stop'",      "k.block = 33",        "k.grid = 33",
        "k.shared = 4",          "k.cluster = 2",       "k.flags = '--use_fast_math'",
        "k.defines = { A = 1 }", "k.args[1].fill = 2",  "k.args[1].len = 5",
        "k.args[1][2] = 'f16'",  "k.args[3].value = 7", "k.args[2].role = 'inout'",
        "k.tolerance = 1e-6",    "k.source = 'ref.cu'", "k.steps = { {}, {} }",
        "k.default = { U = 2 }", (REFERENCE),
    };
    const uint64_t before = hash_with("", "");
    for (size_t i = 0; i < COUNT(edits); i++)
        if (hash_with(edits[i], "") == before)
            stop("%s left the hash alone", edits[i]);
    assert_int_not_equal(hash_with("", "// edited\n"), before);
    assert_int_not_equal(hash_with(REFERENCE "k.reference.block = 4", ""),
                         hash_with(REFERENCE, ""));
}

TEST(other_edits_keep_the_hash)
{
    static const char *const edits[] = {
        "-- a comment",
        "k.params.BX = { 16, 64, 32, 128 }",
        "k.constraints = { function(BX) return BX < 128 end }",
        "k.summary = 'text' k.sizes = '1..8' k.flops = 5 k.compare = { {} }",
        "k.baseline = 'copy' k.bytes = 8",
        "k.block = function(BX) return { BX / 1, 1 } end",
        "k.args[1][1] = 'input'",
    };
    for (size_t i = 0; i < COUNT(edits); i++)
        if (hash_with(edits[i], "") != hash_with("", ""))
            stop("%s changed the hash", edits[i]);
    assert_int_equal(hash_with(REFERENCE "k.default = nil", ""), hash_with(REFERENCE, ""));
}

/* Databases hold these hashes: a change to this value makes every stored measurement stale. */
TEST(the_hash_is_stable)
{
    assert_int_equal(hash_with("", ""), UINT64_C(0x9f6900a07d973849));
}

TEST(mistakes_found_at_load)
{
    static const mistake mistakes[] = {
        {"k = 5", "k.lua: not a spec: the script must end with return"},
        {"k.grid = = 1", "k.lua:6: unexpected symbol"},
        {"k.blok = 1", "k.lua:6: blok: unknown field 'blok'; did you mean 'block'?"},
        {"k.name = 'a b'", "name: the kernel needs a name"},
        {"k.size = {}", "size: name the problem's dimensions"},
        {"k.size = { 'n', 'n' }", "'n' is already the name of a dimension"},
        {"k.source = 'gone.cu'", "source: gone.cu is not among"},
        {"k.entry = nil", "entry: the field entry is missing"},
        {"k.block = function(BY) end", "k.lua:6: block: unknown name 'BY'; did you mean 'BX'?"},
        {"k.block = function(...) end", "k.lua:6: block: the function must name its parameters"},
        {"k.source = function(n) end",
         "k.lua:6: source: this field can depend on tunables and options only"},
        {"k.args[1].fill = function(U) end",
         "k.lua:6: fill: this field cannot depend on the tunable"},
        {"k.args[1][2] = 'float'", "args: unknown type 'float'; the choices are i8, "},
        {"k.args[2].role = 'outt'", "unknown role 'outt'; did you mean 'out'?"},
        {"k.args[2].fill = 1", "'y' has a fill, so it must be a buffer with role in or inout"},
        {"k.args[1].tolerance = 1", "'x' has a tolerance, so its role must be out or inout"},
        {"k.args[1].value = 1", "'x' is a buffer: give it a fill"},
        {"k.args[3].role = 'in'", "'n' has a role, so it needs a len"},
        {"k.args[4] = { 'm', 'i32' }", "'m' is not a dimension, so it needs a value"},
        {"k.args[4] = k.args[1]", "two arguments are named 'x'"},
        {"k.params.U = {}", "U: the list of values is empty"},
        {"k.params.U = { 1, nil, 2 }", "nil in it"},
        {"k.params.U = { 0 / 0 }", "not inf or nan"},
        {"k.params.U = { 'a\\nb' }", "one line of UTF-8"},
        {"k.params['a-b'] = 1", "'a-b' is not a C identifier"},
        {"k.params.device = 1", "the name 'device' is reserved"},
        {"for i = 1, 8 do k.params['P' .. i] = tune.range(1, 256) end", "2^63 combinations"},
        {"k.constraints = { true }", "k.lua:6: constraints: expected functions, not a boolean"},
        {"k.defines = { BX = 1 }", "k.lua:6: defines: 'BX' is a tunable too"},
        {"k.default = { BX = 48 }", "default: 48 is not one of the values of BX"},
        {"k.default = { BZ = 32 }", "default: unknown tunable 'BZ'"},
        {"k.options = { a = { 'x,y' } }", "an option's value cannot hold"},
        {"k.steps = {}", "k.lua:6: steps: the list is empty"},
        {"k.steps = { { args = { 'zzz' } } }", "unknown argument 'zzz'; the choices are x, y, n"},
        {"table.insert(k.args, 1, { 'p', 'struct', members = { { 'a', 'i32', value = 1 }, "
         "{ 'b', 'i32', value = 2 } } }) k.steps = { { args = { 'zzz' } } }",
         "the choices are p, x, y, n"},
        {VARIANTS "k.variants[2].name = 'a'", "two are named 'a'"},
        {VARIANTS "k.shared = function(V) end", "'V' is not a tunable of the variant 'a'"},
        {VARIANTS "k.variants[1].args = { { 'z', 'f32', len = 1 } }", "only scalars and scratch"},
        {"k.reference = { entry = 'ref' }", "k.lua:6: reference: the field block is missing"},
        {REFERENCE "k.reference.block = function(BX) end", "cannot depend on the tunable 'BX'"},
        {REFERENCE "k.reference.flags = function(U) end", "cannot depend on the tunable 'U'"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        spec *s;
        assert_fails(try_load(mistakes[i].edit, "", "", &s), TUNE_BAD_INPUT, mistakes[i].message);
        assert_memory_equal(err.message, "k.lua:", 6);
    }
}

static tune_status try_use(const char *edit, int64_t extent)
{
    spec *s = load(edit);
    problem p;
    const tune_status status =
        spec_problem(s, (setting){&(size){1, {extent}}, &card, NULL}, &p, &err);
    spec_close(s);
    return status;
}

TEST(mistakes_found_at_a_size)
{
    static const mistake mistakes[] = {
        {"k.grid = function(n, BX) return n / BX end",
         "k.lua:6: grid: expected a whole number of 0 or more, not 15.625; tune.cdiv(a, b) rounds "
         "up (at size 1000 with BX=64)"},
        {"k.block = function() return 1, 1, 1, 1 end", "expected one to three numbers, not 4"},
        {"k.shared = -1", "k.lua:6: shared: expected a whole number of 0 or more, not -1"},
        {"k.constraints = function(n, BX) return n % BX end", "must return true or false, not 40"},
        {"k.grid = function(n) return n + BX end", "(global 'BX')"},
        {"k.entry = 5", "entry: expected a kernel's name, not number"},
        {"k.args[3].value = 0.5", "'n' is of type i32 and cannot be 0.5"},
        {"k.args[4] = { 'u', 'u8', value = -1 }", "'u' is of type u8 and cannot be -1"},
        {"k.args[1].fill = { min = 2, max = 1 }", "'x': 2 to 1 is not a range of f32 values"},
        {"k.tolerance = -1", "k.lua:6: tolerance: it is negative"},
        {"k.tolerance = { absolute = 1 }", "unknown field 'absolute'"},
        {"k.defines = function() return { BX = 1 } end", "defines: 'BX' is a tunable too"},
        {"k.baseline = 'copy'", "k.lua:6: baseline: a copy needs the field bytes"},
        {"k.baseline = { call = 'gemm', m = 1, n = 1 }", "a gemm needs the field k"},
        {"k.baseline = { call = 'gemm', a = 'x', m = 40, n = 1, k = 40 }",
         "'x' must be an in buffer of 1600 elements"},
        {GEMM "k.args[1][2] = 'f16'", "must be all f32, all bf16 or all f16"},
        {GEMM "k.args[1][2] = 'f64' k.args[2][2] = 'f64'", "must be all f32, all bf16 or all f16"},
        {GEMM "k.baseline.transposed_b = 't'", "transposed_b must be true or false"},
        {GEMM "k.baseline.bias = k.baseline.c", "must be an in buffer of 3 elements"},
        {GEMM "table.insert(k.args, { 'v', 'f32', len = 2 }) k.baseline.bias = 'v'",
         "'v' must be an in buffer of 3 elements"},
        {GEMM "table.insert(k.args, { 'v', 'f16', len = 3 }) k.baseline.bias = 'v'",
         "must be all f32"},
        {GEMM "k.baseline.tf32 = 1", "tf32 must be true or false"},
        {GEMM "k.args[1][2] = 'f16' k.args[2][2] = 'f16' k.baseline.tf32 = true",
         "tf32 needs f32 buffers"},
        {REFERENCE "k.args[3].value = function(U) return U end",
         "the reference cannot depend on the tunable 'U'"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        assert_fails(try_use(mistakes[i].edit, 1000), TUNE_BAD_INPUT, mistakes[i].message);
        assert_memory_equal(err.message, "k.lua:", 6);
    }
}

TEST(a_size_too_large_is_no_mistake_in_the_spec)
{
    assert_ok(try_use("", INT32_MAX));
    assert_fails(try_use("", INT64_C(1) << 31), TUNE_TOO_LARGE, "n = 2147483648 does not fit");
    assert_fails(try_use("k.args[3].value = function(n) return n ^ 2 end", 1 << 16), TUNE_TOO_LARGE,
                 "does not fit");
    assert_fails(try_use("k.args[1].len = function(n) return n ^ 3 end", 1 << 30), TUNE_TOO_LARGE,
                 "no GPU can hold");
}

TEST(a_length_that_wraps_is_too_large)
{
    static const char cube[] = "k.args[1].len = function(n) return n * n * n end";
    assert_fails(try_use(cube, 1 << 21), TUNE_TOO_LARGE, "no GPU can hold"); /* to -2^63 */
    assert_fails(try_use(cube, 1 << 22), TUNE_TOO_LARGE, "no GPU can hold"); /* to 0 */
    assert_ok(try_use("k.args[1].len = function(n) return (n + 3) >> 2 end", 1 << 22));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cases_load_and_count),
        cmocka_unit_test(a_launch_plan_holds_exact_values),
        cmocka_unit_test(functions_can_ask_for_the_device),
        cmocka_unit_test(each_call_sees_its_own_device_and_cannot_change_it),
        cmocka_unit_test(variants_inherit_and_override),
        cmocka_unit_test(steps_choose_their_arguments),
        cmocka_unit_test(defines_and_flags_reach_the_unit),
        cmocka_unit_test(the_reference_inherits_no_launch_and_no_tunable),
        cmocka_unit_test(a_reference_in_the_kernels_file_gets_the_defaults_macros),
        cmocka_unit_test(options_shape_the_spec_and_its_label),
        cmocka_unit_test(the_problem_holds_fills_tolerances_and_work),
        cmocka_unit_test(baselines),
        cmocka_unit_test(compared_configurations_start_from_the_default),
        cmocka_unit_test(edits_that_void_a_measurement_change_the_hash),
        cmocka_unit_test(other_edits_keep_the_hash),
        cmocka_unit_test(the_hash_is_stable),
        cmocka_unit_test(mistakes_found_at_load),
        cmocka_unit_test(mistakes_found_at_a_size),
        cmocka_unit_test(a_size_too_large_is_no_mistake_in_the_spec),
        cmocka_unit_test(a_length_that_wraps_is_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
