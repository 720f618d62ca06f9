/* A program that is joined from the parts of a unit. */
#include "unit/check.h"

#include "compile/compiler.h"
#include "lua/spec/spec.h"
#include "model/cubin.h"
#include "model/images.h"
#include "model/match.h"
#include "model/members.h"

static const char script[] =
    "return tune.kernel { name = 'k', size = 'n', source = 'k.cu', block = 32, grid = 1,\n"
    "  args = { { 'y', 'f32', len = 32, role = 'out' },\n"
    "    { 'job', 'struct', members = { { 'a', 'i8', value = 1 }, { 'b', 'f64', value = 2 } } },\n"
    "    { 'first', 'f32', len = 1, symbol = true }, { 'both', 'f32', len = 1, symbol = true } },\n"
    "  steps = { { source = 'step.cu', entry = 'before' }, { entry = 'go', args = { 'y' } } } }";

static program compiled;

static int compile(void **state)
{
    (void)state;
    const device card = device_named("", 90);
    const setting at = {&(size){1, {32}}, &card, &(config){0}};
    spec *s;
    compiler *c;
    launch_plan plan;
    SCOPED(unit) u = {0};
    bundle *files = BUNDLE("k.lua", script, "k.cu",
                           "__constant__ float first, both;\n"
                           "__global__ void go(float *y) { *y = first + both; }\n",
                           "step.cu",
                           "__constant__ float both; struct J { char a; alignas(16) double b; };\n"
                           "__global__ void before(float *y, J job) { *y = both + job.b; }\n");
    assert_ok(spec_load(files, "", &s, &err));
    assert_ok(spec_launch(s, at, &plan, &err));
    assert_ok(spec_unit(s, at, &u, &err));
    assert_ok(compiler_open(&c, &err));
    assert_ok(compiler_run(c, &u, card.arch, &compiled, &err));
    assert_string_equal(buffer_text(&compiled.log), "");
    assert_ok(program_match(&compiled, &u.entries, &plan, &err));
    compiler_close(c);
    spec_close(s);
    return 0;
}

static int forget(void **state)
{
    (void)state;
    program_free(&compiled);
    return 0;
}

static void each_entry_has_its_own_code_and_types(void **state)
{
    (void)state;
    for (int entry = 0; entry < 2; entry++) {
        size_t sizes[MAX_ARGS];
        const buffer code = program_code_of(&compiled, entry);
        assert_int_equal(cubin_parameters(&code, buffer_item(&compiled.names, entry), sizes),
                         2 - entry);
        assert_int_equal(cubin_parameters(&code, buffer_item(&compiled.names, !entry), sizes), -1);
        assert_int_equal(members_have_kind(&compiled.symbols, entry, MEMBER_FLOAT), entry == 0);
        assert_true(compiled.needs[entry].registers > 0);
    }
}

static void symbols_keep_their_numbers_in_every_image(void **state)
{
    (void)state;
    program_image images[MAX_STEPS];
    assert_int_equal(program_images(&compiled, images), 2);
    for (int i = 0; i < 2; i++) {
        assert_string_equal(buffer_item(&images[i].symbols, 0), i == 0 ? "first" : "");
        assert_string_equal(buffer_item(&images[i].symbols, 1), "both");
        assert_int_equal(members_have_kind(&images[i].symbols, MAX_STEPS, MEMBER_FLOAT), i == 0);
        assert_true(members_have_kind(&images[i].symbols, MAX_STEPS + 1, MEMBER_FLOAT));
    }
}

static void a_program_that_is_cut_short_has_no_images(void **state)
{
    (void)state;
    program cut = compiled;
    program_image images[MAX_STEPS];
    cut.image.length--;
    assert_int_equal(program_images(&cut, images), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_entry_has_its_own_code_and_types),
        cmocka_unit_test(symbols_keep_their_numbers_in_every_image),
        cmocka_unit_test(a_program_that_is_cut_short_has_no_images),
    };
    return cmocka_run_group_tests(tests, compile, forget);
}
