/* Specs that are written from a description, and what loading them gives. */
#include "unit/check.h"

#include "author/described.h"
#include "lua/spec/spec.h"

#include <jansson.h>

/* In these texts ` stands for ", to spare the backslashes. */
static json_t *json_of(const char *members)
{
    SCOPED(buffer) text = {0};
    buffer_printf(&text, "{%s}", members);
    for (char *at = text.data; (at = strchr(at, '`'));)
        *at = '"';
    json_t *json = json_loads(text.data, 0, NULL);
    if (!json)
        stop("not JSON: %s", text.data);
    return json;
}

/* Describes a small kernel, with `changes` in place of its own keys. */
static tune_status write_changed(const char *changes, buffer *out)
{
    json_t *all =
               json_of("`source`: `__global__ void k() {}`, `entry`: `k`, `block`: 32, `grid`: 1,"
                       "`args`: `out f32 y[n], f32 x[n]`, `params`: {`BX`: [32, 64]}"),
           *changed = json_of(changes);
    assert_int_equal(json_object_update(all, changed), 0);
    char *text = json_dumps(all, 0);
    const tune_status status = described_write_spec(text, out, &err);
    free(text);
    json_decref(changed);
    json_decref(all);
    return status;
}

/* A loaded spec, at its first configuration and at a size of 100 x 6 x 6 ... */
typedef struct {
    buffer text;
    spec *spec;
    size size;
    device device;
    config config;
    launch_plan plan;
    problem problem;
    unit unit;
} loaded;

static setting setting_of(const loaded *k)
{
    return (setting){&k->size, &k->device, &k->config};
}

static void load(const char *changes, loaded *k)
{
    *k = (loaded){.device = device_named("H100", 90)};
    assert_ok(write_changed(changes, &k->text));
    if (spec_open_with("described.lua", k->text.data, NULL, &k->spec, &err) != TUNE_OK)
        stop("%s%s", k->text.data, err.message);
    k->size = (size){spec_about(k->spec)->rank, {100, 6, 6, 6, 6, 6, 6, 6}};
    point_to_config(&spec_about(k->spec)->layout, 0, &k->config);
    assert_ok(spec_launch(k->spec, setting_of(k), &k->plan, &err));
    assert_ok(spec_problem(k->spec, setting_of(k), &k->problem, &err));
    assert_ok(spec_unit(k->spec, setting_of(k), &k->unit, &err));
}

static void loaded_free(loaded *k)
{
    unit_free(&k->unit);
    spec_close(k->spec);
    buffer_free(&k->text);
}

/* Databases keep this text, so it should not change without a reason. */
TEST(a_description_becomes_an_ordinary_spec)
{
    SCOPED(buffer) text = {0};
    assert_ok(write_changed(
        "`source`: `rms.cu`, `entry`: `rms_norm`, `params`: {`THREADS`: [128, 256]}, `name`: null,"
        "`args`: `out bf16 y[rows, cols], bf16 x[rows, cols], bf16 w[cols], f32 eps, i32 cols`,"
        "`constraints`: [`cols % THREADS == 0`], `block`: `THREADS`, `grid`: `rows`",
        &text));
    assert_string_equal(
        text.data, "-- Written from a kernel's description in Python.\n\n"
                   "return tune.kernel {\n"
                   "  name = \"rms_norm\",\n"
                   "  source = \"rms.cu\",\n"
                   "  entry = \"rms_norm\",\n"
                   "  size = { \"rows\", \"cols\" },\n\n"
                   "  args = {\n"
                   "    { \"y\", \"bf16\", shape = function(rows, cols) return rows, cols end, "
                   "role = \"out\" },\n"
                   "    { \"x\", \"bf16\", shape = function(rows, cols) return rows, cols end },\n"
                   "    { \"w\", \"bf16\", shape = function(cols) return cols end },\n"
                   "    { \"eps\", \"f32\", value = 1, required = true },\n"
                   "    { \"cols\", \"i32\" },\n"
                   "  },\n\n"
                   "  params = {\n"
                   "    THREADS = { 128, 256 },\n"
                   "  },\n"
                   "  constraints = {\n"
                   "    function(cols, THREADS) return cols % THREADS == 0 end,\n"
                   "  },\n\n"
                   "  block = function(THREADS) return THREADS end,\n"
                   "  grid = function(rows) return rows end,\n"
                   "}\n");
}

TEST(arguments_get_their_lengths_and_values)
{
    SCOPED(loaded) k = {0};
    load("`args`: `\\n out f32 out[n, m,],\\n in f32 in[3, 3], # taps\\n scratch u8 s[n + 1, m],"
         "inout f32 sums[cdiv(n, BX), 2], i32 BX, i32 m, i64 cells = max(n, 1) * m, bool on = "
         "True,`",
         &k);
    assert_int_equal(k.size.rank, 2);
    assert_string_equal(spec_about(k.spec)->dimensions[1], "m");
    assert_int_equal(k.problem.plan.buffers[0].length, 600);
    assert_contains(k.text.data, "{ \"in\", \"f32\", shape = { 3, 3 } }");
    assert_contains(k.text.data, "len = function(n, m) return (n + 1) * m end");
    assert_contains(k.text.data, "len = function(n, BX) return tune.cdiv(n, BX) * 2 end");
    static const arg_role roles[] = {ROLE_OUT, ROLE_IN, ROLE_SCRATCH, ROLE_INOUT};
    static const uint64_t values[] = {0, 0, 606, 8, 32, 6, 600, 1};
    assert_int_equal(k.plan.arg_count, COUNT(values));
    for (size_t i = 0; i < COUNT(values); i++) {
        assert_int_equal(k.plan.args[i].role, i < COUNT(roles) ? roles[i] : ROLE_SCALAR);
        assert_int_equal(k.plan.args[i].value, values[i]);
    }
}

TEST(the_name_and_the_dimensions_can_be_given)
{
    SCOPED(loaded) made = {0}, given = {0};
    load("`entry`: `::ns::_add<float, BX>`, `params`: null", &made);
    assert_string_equal(spec_about(made.spec)->name, "ns__add_float_BX");
    assert_null(strstr(made.text.data, "params"));
    load("`name`: `my.k`, `size`: [`steps`, `n`], `sizes`: `1..8x64`", &given);
    assert_string_equal(spec_about(given.spec)->name, "my.k");
    assert_string_equal(spec_about(given.spec)->sizes, "1..8x64");
    assert_int_equal(given.problem.plan.buffers[0].length, 6);
}

TEST(buffers_take_their_settings)
{
    SCOPED(loaded) k = {0};
    load("`args`: `out f32 y[n], out f32 sum[2], i32 at[n], f32 taps[4], f32 ramp[n], f32 c[1]`,"
         "`tolerance`: {`rel`: 0.25}, `buffers`: {"
         "`y`: {`equal_nan`: true, `outliers`: 0.125, `align`: 4, `tolerance`: {`abs`: `n / 8`}},"
         "`sum`: {`check`: `sum`}, `at`: {`fill`: [0, `n - 1`], `optional`: true},"
         "`taps`: {`symbol`: true, `fill`: -0.5}, `ramp`: {`fill`: `i / n`}, `c`: {`symbol`: "
         "`a::b`}}",
         &k);
    const plan_buffer *b = k.problem.plan.buffers;
    assert_true(b[0].equal_nan && b[0].outliers == 0.125 && b[0].align == 4);
    assert_true(b[0].tolerance.abs == 12.5 && b[0].tolerance.rel == 0);
    assert_true(b[1].check == CHECK_SUM && b[1].tolerance.rel == 0.25);
    assert_true(b[2].min == 0 && b[2].max == 99 && b[2].is_optional);
    assert_true(b[3].min == -0.5 && b[3].max == -0.5 && b[4].is_given);
    assert_string_equal(buffer_item(&k.unit.symbols, 0), "taps");
    assert_string_equal(buffer_item(&k.unit.symbols, 1), "a::b");
}

TEST(the_launch_takes_numbers_expressions_and_lists)
{
    SCOPED(loaded) k = {0};
    load(
        "`block`: `BX, 2`, `grid`: [`device.cc`, 1, `n // 50`], `cluster`: [2], `shared`: `4 * BX`,"
        "`cooperative`: false, `flops`: `2 * n**3`, `bytes`: 1e3",
        &k);
    const plan_step *step = k.plan.steps;
    assert_memory_equal(step->block, ((int64_t[]){32, 2, 1}), sizeof step->block);
    assert_memory_equal(step->grid, ((int64_t[]){90, 1, 2}), sizeof step->grid);
    assert_true(step->cluster[0] == 2 && step->shared == 128);
    assert_true(step->states_cooperative && !step->cooperative);
    assert_true(k.problem.flops == 2e6 && k.problem.bytes == 1000);
}

TEST(the_space_has_its_constraints_and_default)
{
    SCOPED(loaded) k = {0}, plain = {0};
    load("`params`: {`W`: [0, 1], `ON`: [false, true], `T`: `half`}, `runtime`: [`W`],"
         "`default`: {`ON`: true}, `constraints`: [`W or ON`, `T != 'n'`, `True`]",
         &k);
    bool allowed, found;
    assert_ok(spec_allows(k.spec, setting_of(&k), &allowed, &err));
    assert_false(allowed);
    assert_string_equal(k.unit.macros.data, "#define ON 0\n#define T half\n");
    assert_contains(k.text.data, "function(T) return T ~= \"n\" end");
    assert_contains(k.text.data, "default = { W = 0, ON = true, T = \"half\" }");
    assert_ok(spec_default(k.spec, setting_of(&k), &k.config, &found, &err));
    assert_ok(spec_allows(k.spec, setting_of(&k), &allowed, &err));
    assert_true(found && allowed);
    load("`constraints`: `BX < n`", &plain);
    assert_ok(spec_default(plain.spec, setting_of(&plain), &plain.config, &found, &err));
    assert_false(found);
}

TEST(a_define_is_translated_only_if_it_is_an_expression_of_inputs)
{
    SCOPED(loaded) k = {0};
    load("`defines`: {`A`: `n // BX`, `B`: `float`, `C`: `BX * sizeof(B)`, `D`: true, `E`: 0.5,"
         "`F`: `1 << 4`, `G`: `'big' if n > 9 else 'small'`, `H`: `'n'`, `end`: `device.cc`}",
         &k);
    static const char *const lines[] = {"A 3\n",   "B float\n", "C BX * sizeof(B)\n",
                                        "D 1\n",   "E 0.5\n",   "F 1 << 4\n",
                                        "G big\n", "H 'n'\n",   "end 90\n"};
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_contains(k.unit.macros.data, lines[i]);
}

#define AWKWARD "a\"b\\c]]--'\xc3\xa9"
#define AWKWARD_JSON "a\\`b\\\\c]]--'\xc3\xa9"

TEST(the_users_text_stays_text)
{
    SCOPED(loaded) k = {0};
    load("`source`: `/* " AWKWARD_JSON "\\\\\\n\\n\\t1 */\\n`, `flags`: [`-DA=" AWKWARD_JSON
         "\\n`],"
         "`params`: {`P`: `" AWKWARD_JSON "`}, `defines`: {`Q`: `" AWKWARD_JSON "`},"
         "`include`: `" TESTS_DIR "`",
         &k);
    assert_contains(buffer_item(&k.unit.sources->items, 1), "/* " AWKWARD "\\\n\n\t1 */\n");
    assert_string_equal(k.unit.flags.data, "-DA=" AWKWARD "\n");
    assert_contains(k.unit.macros.data, "#define P " AWKWARD "\n");
    assert_contains(k.unit.macros.data, "#define Q " AWKWARD "\n");
    assert_contains(k.text.data, "include = { \"" TESTS_DIR "\" }");
}

static void assert_all_refused(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SCOPED(buffer) text = {0};
        assert_fails(write_changed(cases[i][0], &text), TUNE_BAD_INPUT, cases[i][1]);
        assert_ptr_equal(strstr(err.message, cases[i][1]), err.message);
        assert_int_equal(text.length, 0);
    }
}

TEST(a_message_starts_with_the_key)
{
    static const char *const cases[][2] = {
        {"`blocks`: 1", "blocks: no such keyword; did you mean 'block'?"},
        {"`grid`: null", "grid: it is required"},
        {"`source`: 1", "source: expected a string, not an int"},
        {"`entry`: `<>`", "entry: expected a kernel's name"},
        {"`block`: true", "block: expected a number or an expression in a string, not True"},
        {"`block`: [1, 1, 1, 1]", "block: expected 1 to 3 values, not 4"},
        {"`grid`: `BY`", "grid: \"BY\": unknown name 'BY'; did you mean 'BX'?"},
        {"`tolerance`: `BX`", "tolerance: \"BX\": all configurations share this"},
        {"`metrics`: {`rate`: `n / time_ms`}", "metrics: rate: \"n / time_ms\""},
        {"`cooperative`: 1", "cooperative: expected True or False"},
        {"`constraints`: [1]", "constraints: expected a string, not an int"},
        {"`flags`: {}", "flags: expected a string or a list of strings, not a dict"},
        {"`params`: [1]", "params: expected a dict, not a list"},
        {"`params`: {`A`: []}", "params: A: expected 1 to 65536 values, not 0"},
        {"`params`: {`A`: [[1]]}", "params: A: expected a number, a bool or a string, not a list"},
        {"`params`: {`a b`: 1}", "params: 'a b' is not an identifier"},
        {"`params`: {`end`: 1}", "params: 'end' is reserved"},
        {"`size`: [`n`, `n`]", "size: two dimensions are named 'n'"},
        {"`size`: `BX`", "size: 'BX' is already a tunable"},
        {"`size`: []", "size: the list is empty"},
        {"`size`: `rows`", "args: y: \"n\": unknown name 'n'"},
        {"`runtime`: `bx`", "runtime: bx: no such tunable in params; did you mean 'BX'?"},
        {"`default`: {`BX`: 8}", "default: BX: it is not among the values"},
        {"`defines`: {`BX`: 8}", "defines: 'BX' is already a tunable"},
        {"`defines`: {`A`: `BX // VEC`}", "defines: A: \"BX // VEC\": unknown name 'VEC'"},
        {"`tolerance`: {`atol`: 1}", "tolerance: atol: no such keyword; choose from abs, rel"},
        {"`tolerance`: {}", "tolerance: the dict needs"},
        {"`buffers`: {`other`: {}}", "buffers: other: no such buffer in args; choose from y, x"},
        {"`buffers`: {`x`: {`fil`: 1}}", "buffers: x: fil: no such keyword; did you mean 'fill'?"},
        {"`buffers`: {`x`: {`fill`: [1]}}", "buffers: x: fill: a range has two values"},
        {"`buffers`: {`x`: {`align`: `4`}}", "buffers: x: align: expected an int, not a string"},
    };
    assert_all_refused(cases, COUNT(cases));
    SCOPED(buffer) text = {0};
    assert_fails(described_write_spec("{", &text, &err), TUNE_BAD_INPUT, "as JSON");
    assert_fails(described_write_spec("[]", &text, &err), TUNE_BAD_INPUT, "expected a dict");
}

TEST(a_faulty_argument_is_quoted)
{
    static const char *const cases[][2] = {
        {"`args`: `f32 x[n], float y[n, 2], i32 n`",
         "args: \"float y[n, 2]\": write f32 for float"},
        {"`args`: `torch.bfloat16 x[n]`", "args: \"torch.bfloat16 x[n]\": write bf16 for bfloat16"},
        {"`args`: `const f32 x[n]`", "args: \"const f32 x[n]\": 'const' is no role"},
        {"`args`: `f32 *x`", "args: \"f32 *x\": give a pointer its shape"},
        {"`args`: `out f32 x`", "args: \"out f32 x\": only a buffer has a role"},
        {"`args`: `f32 x[]`", "args: \"f32 x[]\": expected an extent"},
        {"`args`: `f32 x[n`", "args: \"f32 x[n\": it ends where ']' is expected"},
        {"`args`: `f32 x[n] i32 n`", "args: \"f32 x[n] i32 n\": expected a comma, not \"i32\""},
        {"`args`: `f32 x[n],, i32 n`", "args: \", i32 n\": expected a type, not \",\""},
        {"`args`: `f32 a =`", "args: \"f32 a =\": it ends where a value is expected"},
        {"`args`: `f32 x[n], i8 x`", "args: \"i8 x\": two arguments are named 'x'"},
        {"`args`: `i8 x[1,1,1,1,1,1,1,1,n]`", "args: \"i8 x[1,1,1,1,1,1,1,1,n]\": a shape has at"},
        {"`args`: `i8 x[a+b+c+d+e+f+g+h+j]`", "args: x: a kernel has at most 8 dimensions"},
        {"`args`: `f32 x[i]`", "args: x: 'i' is reserved"},
        {"`args`: `f32 x[4]`", "args: no shape names a dimension"},
        {"`args`: `f32 x[n +]`", "args: x: \"n +\": it ends where a value is expected"},
    };
    assert_all_refused(cases, COUNT(cases));
}

static void assert_one_too_many(const char *open, const char *before, const char *after,
                                const char *close, const char *why)
{
    SCOPED(buffer) changes = {0}, text = {0};
    for (int i = 0; i <= 64; i++)
        buffer_printf(&changes, "%s%s%d%s%s", i ? "," : open, before, i, after,
                      i < 64 ? "" : close);
    assert_fails(write_changed(changes.data, &text), TUNE_BAD_INPUT, why);
}

TEST(the_limits_of_a_spec_are_kept)
{
    assert_one_too_many("`args`: `", "f32 x", "[n]", "`", "at most 64 arguments");
    assert_one_too_many("`params`: {", "`P", "`: 1", "}", "at most 64 tunables");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_description_becomes_an_ordinary_spec),
        cmocka_unit_test(arguments_get_their_lengths_and_values),
        cmocka_unit_test(the_name_and_the_dimensions_can_be_given),
        cmocka_unit_test(buffers_take_their_settings),
        cmocka_unit_test(the_launch_takes_numbers_expressions_and_lists),
        cmocka_unit_test(the_space_has_its_constraints_and_default),
        cmocka_unit_test(a_define_is_translated_only_if_it_is_an_expression_of_inputs),
        cmocka_unit_test(the_users_text_stays_text),
        cmocka_unit_test(a_message_starts_with_the_key),
        cmocka_unit_test(a_faulty_argument_is_quoted),
        cmocka_unit_test(the_limits_of_a_spec_are_kept),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
