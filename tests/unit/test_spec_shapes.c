/* A buffer's `shape`, and what a spec says of its arguments to the caller of its kernel. */
#include "unit/edited_spec.h"

#include "lua/spec/spec_interface.h"

#define SHAPED(shape) "k.args[1] = { 'x', 'f32', shape = " shape " } "

static buffer_extents extents_of(const char *edit)
{
    spec *s = load(edit);
    buffer_extents out;
    assert_ok(spec_extents(s, untuned, 0, &out, &err));
    spec_close(s);
    return out;
}

TEST(a_shape_is_a_list_or_what_a_function_returns)
{
    const char *const edits[] = {SHAPED("{ 'n', 3 }"), SHAPED("function(n) return n, 3 end"),
                                 SHAPED("function(n) return { n, 3 } end")};
    for (size_t i = 0; i < COUNT(edits); i++) {
        const buffer_extents x = extents_of(edits[i]);
        assert_true(x.has_shape && size_equal(&x.shape, &(size){2, {1000, 3}}));
        assert_int_equal(problem_of(edits[i]).plan.buffers[0].length, 3000);
    }
    assert_int_equal(extents_of(SHAPED("{}")).length, 1);
    assert_int_equal(extents_of(SHAPED("{ 'n', 0 }")).length, 0);
}

TEST(a_shape_in_place_of_a_len_makes_no_result_stale)
{
    assert_int_equal(problem_of(SHAPED("{ 'n' }")).hash, problem_of("").hash);
    assert_int_equal(plan_hash_of(SHAPED("{ 'n' }")), plan_hash_of(""));
}

TEST(a_len_that_differs_or_depends_on_tunables_leaves_no_shape)
{
    assert_true(extents_of("k.args[1].shape = { 10, 100 }").has_shape);
    const buffer_extents longer = extents_of("k.args[1].shape = { 10, 10 }");
    assert_true(!longer.has_shape && longer.length == 1000);
    const buffer_extents tuned = extents_of(SHAPED("function(n, U) return n, U end"));
    assert_true(!tuned.has_shape && tuned.length == 2000);
}

TEST(a_changed_builtin_can_read_and_replace_a_len)
{
    spec *s;
    assert_ok(spec_open_with("mine.lua",
                             "local k = tune.builtin 'matmul' k.name = 'mine'\n"
                             "assert(k.args[1].len(3, 5) == 15)\n"
                             "assert(tune.builtin 'reduce'.args[2].len() == 1)\n"
                             "k.args[2].len = function(N, K) return N * K + 1 end return k",
                             NULL, &s, &err));
    const setting at = {&(size){3, {2, 3, 5}}, &card, NULL};
    buffer_extents a, b;
    assert_ok(spec_extents(s, at, 0, &a, &err));
    assert_ok(spec_extents(s, at, 1, &b, &err));
    assert_true(a.has_shape && size_equal(&a.shape, &(size){2, {2, 5}}));
    assert_true(!b.has_shape && b.length == 16);
    spec_close(s);
}

static tune_status open_matmul(const char *options, const char *change, spec **out)
{
    char name[64], text[256];
    snprintf(name, sizeof name, "mine.lua%s", options);
    snprintf(text, sizeof text, "local k, v = tune.builtin 'matmul' k.name = 'mine' %s return k",
             change);
    return spec_open_with(name, text, NULL, out, &err);
}

TEST(an_argument_can_depend_on_an_option_and_come_before_another)
{
    spec *s;
    assert_ok(open_matmul("", "assert(k.args[3][1] == 'c' and k.args[2].len(3, 5) == 15)", &s));
    assert_int_equal(spec_about(s)->arg_count, 6);
    spec_close(s);
    assert_ok(open_matmul(":bias=true", "", &s));
    static const char *const names[] = {"a", "b", "bias", "c", "M", "N", "K"};
    assert_int_equal(spec_about(s)->arg_count, COUNT(names));
    for (size_t i = 0; i < COUNT(names); i++)
        assert_string_equal(spec_about(s)->arg_names[i], names[i]);
    spec_close(s);

    static const char *const mistakes[][2] = {
        {"k.args[7].when = 1", "expected true or false"},
        {"k.args[1].before = 'c'", "no argument 'c' is listed ahead of 'a'"},
        {"v.mma.args[1].before = 'c'", "can only append"},
        {"k.args[7] = { 's', 'struct', members = { k.args[7] } }", "has no when or before"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++) {
        assert_int_equal(open_matmul("", mistakes[i][0], &s), TUNE_BAD_INPUT);
        assert_non_null(strstr(err.message, mistakes[i][1]));
    }
}

TEST(mistakes_are_named)
{
    const mistake mistakes[] = {
        {SHAPED("{ 'm' }"), "dimension"},
        {SHAPED("{ 1.5 }"), "expected a whole number"},
        {SHAPED("function() return 1, 1, 1, 1, 1, 1, 1, 1, 1 end"), "over 8 axes"},
        {"k.args[1].required = true", "must be a scalar"},
        {"k.args[3].required = true", "no dimension"},
        {"k.args[4] = { 'e', 'f32', value = 1, required = 1 }", "true or false"},
    };
    for (size_t i = 0; i < COUNT(mistakes); i++)
        assert_mistake(mistakes[i]);
    spec *s = load(SHAPED("{ 1 << 40, 1 << 40 }"));
    problem p;
    assert_fails(spec_problem(s, untuned, &p, &err), TUNE_TOO_LARGE, "no GPU can hold");
    spec_close(s);
}

TEST(each_argument_has_its_kind)
{
    spec *s = load("k.args[4] = { 'e', 'f32', value = 1, required = true } "
                   "k.args[5] = { 'u', 'i32', value = function(U) return U end } "
                   "k.args[6] = { 't', 'f32', len = 4, texture = true } "
                   "k.args[7] = { 'w', 'f32', len = 4, role = 'scratch' }");
    const parameter_kind kinds[] = {PARAMETER_BUFFER,  PARAMETER_BUFFER,   PARAMETER_DIMENSION,
                                    PARAMETER_SCALAR,  PARAMETER_INTERNAL, PARAMETER_HANDLE,
                                    PARAMETER_INTERNAL};
    for (int i = 0; i < (int)COUNT(kinds); i++)
        assert_int_equal(spec_parameter(s, i).kind, kinds[i]);
    assert_true(spec_parameter(s, 3).is_required);
    spec_close(s);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shape_is_a_list_or_what_a_function_returns),
        cmocka_unit_test(a_shape_in_place_of_a_len_makes_no_result_stale),
        cmocka_unit_test(a_len_that_differs_or_depends_on_tunables_leaves_no_shape),
        cmocka_unit_test(a_changed_builtin_can_read_and_replace_a_len),
        cmocka_unit_test(an_argument_can_depend_on_an_option_and_come_before_another),
        cmocka_unit_test(mistakes_are_named),
        cmocka_unit_test(each_argument_has_its_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
