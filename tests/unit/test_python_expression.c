/* The text of translated expressions, and refusals. cli/test_python_expressions.py checks values.
 */
#include "unit/check.h"

#include "author/python_expression.h"

static const char *const names[] = {"cols", "THREADS", "shift", "scale", "FAST", "MODE"};
static const unsigned kinds[] = {PYTHON_INT,  PYTHON_INT,  PYTHON_INT | PYTHON_NEGATIVE,
                                 PYTHON_REAL, PYTHON_BOOL, PYTHON_TEXT};
static const python_scope scope = {names, kinds, .count = COUNT(names)};

static void assert_all(python_use use, const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        SCOPED(buffer) lua = {0};
        assert_ok(python_to_lua(cases[i][0], &scope, use, 1, &lua, &err));
        assert_string_equal(buffer_text(&lua), cases[i][1]);
    }
}

TEST(conditions_read_as_a_person_would_write_them)
{
    static const char *const cases[][2] = {
        {"cols % THREADS == 0", "cols % THREADS == 0"},
        {"((cols) != (THREADS))  # why\n", "cols ~= THREADS"},
        {"32 <= THREADS * 2 < cols", "32 <= THREADS * 2 and THREADS * 2 < cols"},
        {"cols % 4", "cols % 4 ~= 0"},
        {"not cols % 4", "cols % 4 == 0"},
        {"not FAST or cols > 1 and THREADS", "not FAST or cols > 1 and THREADS ~= 0"},
        {"not (FAST or cols > 1)", "not (FAST or cols > 1)"},
        {"FAST == True", "FAST == true"},
        {"MODE != 'a\"\\n'", "MODE ~= \"a\\\"\\n\""},
        {"THREADS not in {1, 2}", "THREADS ~= 1 and THREADS ~= 2"},
        {"cols in range(1, 9)", "1 <= cols and cols < 9"},
        {"device.arch == 'sm_90'", "device.arch == \"sm_90\""},
    };
    assert_all(PYTHON_AS_CONDITION, cases, COUNT(cases));
}

TEST(numbers_read_as_a_person_would_write_them)
{
    static const char *const cases[][2] = {
        {"(cols + THREADS - 1) // THREADS", "(cols + THREADS - 1) // THREADS"},
        {"cols - (THREADS - (1 * 2))", "cols - (THREADS - 1 * 2)"},
        {"triton.cdiv(cols, THREADS)", "tune.cdiv(cols, THREADS)"},
        {"min(ceil(cols / 4), 2 * device.sms)", "math.min(math.ceil(cols / 4), 2 * device.sms)"},
        {"4 if FAST else 1", "FAST and 4 or 1"},
        {"cols * FAST", "cols * (FAST and 1 or 0)"},
        {"THREADS or 1", "THREADS ~= 0 and THREADS or 1"},
        {"48 * 2**10", "48 * (1 << 10)"},
        {"cols ** 2 + scale ** -shift", "math.floor(cols ^ 2) + scale ^ -shift"},
        {"cols >> 1 ^ shift >> 1", "cols >> 1 ~ shift // (1 << 1)"},
        {"--cols", "-(-cols)"},
        {"1_000 + 0xF_f + 0b11 + 1_0.5e-3", "1000 + 0xFf + 3 + 10.5e-3"},
    };
    assert_all(PYTHON_AS_NUMBER, cases, COUNT(cases));
}

TEST(a_tuple_gives_several_results_where_that_is_allowed)
{
    static const char *const tuples[] = {"cols, 2", "(cols, 2,)", "[cols, 2]"};
    for (size_t i = 0; i < COUNT(tuples); i++) {
        SCOPED(buffer) lua = {0};
        assert_ok(python_to_lua(tuples[i], &scope, PYTHON_AS_NUMBER, 2, &lua, &err));
        assert_fails(python_to_lua(tuples[i], &scope, PYTHON_AS_NUMBER, 1, &lua, &err),
                     TUNE_BAD_INPUT, "where one value is needed");
        assert_int_equal(lua.length, sizeof "cols" + sizeof "2");
        assert_string_equal(buffer_item(&lua, 1), "2");
    }
}

static void assert_refused(const char *text, const char *why)
{
    SCOPED(buffer) lua = {0};
    assert_fails(python_to_lua(text, &scope, PYTHON_AS_NUMBER, 3, &lua, &err), TUNE_BAD_INPUT, why);
    assert_int_equal(lua.length, 0);
}

TEST(a_refusal_quotes_the_expression_and_says_why)
{
    static const char *const cases[][2] = {
        {"cols %\nTHREDS", "\"cols % THREDS\": unknown name 'THREDS'; did you mean 'THREADS'?"},
        {"height", "unknown name 'height'; it can use cols, THREADS, "},
        {"true", "did you mean 'True'?"},
        {"device.sm", "did you mean 'device.sms'?"},
        {"__import__('os')", "__import__() is not supported"},
        {"", "it ends where a value is expected"},
        {"(cols", "it ends where ')' is expected"},
        {"cols)", "expected an operator, not ')'"},
        {"cols[0]", "expected an operator, not '['"},
        {"1 if FAST", "it ends where 'else' is expected"},
        {"FAST && FAST", "'&&' is not supported: write 'and'"},
        {"cols = 1", "write == to compare"},
        {"[cols for cols in (1, 2)]", "'for' is not supported"},
        {"'open", "a string is not closed"},
        {"'\\x41'", "only escapes"},
        {"MODE", "MODE is a string, where a number is needed"},
        {"MODE < 'b'", "MODE is a string"},
        {"cols / 2 & 1", "a part of it is a float, where an integer is needed"},
        {"1 in cols", "'in' needs a list"},
        {"min(cols)", "min() takes two or more"},
        {"round(scale, 2)", "round() takes one number"},
        {"cdiv(cols)", "cdiv() takes two"},
        {"1 in range()", "range() takes one to three"},
        {"1, 2, 3, 4", "expected 1 to 3 values, not 4"},
        {"1, MODE", "MODE is a string"},
        {"010", "cannot start with 0"},
        {"1__0", "'1__0' is not a finite number"},
        {"1.0f", "'1.0f' is not"},
        {"1e999", "'1e999' is not"},
        {"0x", "'0x' is not"},
        {"9223372036854775808", "over the largest integer"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void assert_repeats_refused(const char *before, const char *after, int count,
                                   const char *why)
{
    SCOPED(buffer) text = {0};
    for (int i = 0; i <= 2 * count; i++)
        buffer_add_text(&text, i < count ? before : i == count ? "scale" : after);
    assert_refused(buffer_text(&text), why);
}

TEST(what_is_too_large_is_refused)
{
    assert_repeats_refused("(", ")", 900, "nested more than 32 deep");
    assert_repeats_refused("-", "", 900, "nested");
    assert_repeats_refused("not ", "", 400, "nested");
    assert_repeats_refused("2**", "", 400, "nested");
    assert_repeats_refused("1 if 1 else ", "", 100, "nested");
    assert_repeats_refused("1+", "", 1000000, "...\": it is longer than 2000 characters");
    assert_repeats_refused("round(", "/2)", 30, "too complex");
    assert_repeats_refused("shift >> 1 << ", "", 100, "too complex");
    SCOPED(buffer) call = {0};
    for (int i = 0; i <= 64; i++)
        buffer_printf(&call, "%s%d%s", i ? ", " : "max(", i, i < 64 ? "" : ")");
    assert_refused(buffer_text(&call), "max() takes at most 64 numbers");
}

TEST(names_are_listed_without_functions_and_keywords)
{
    static const char expected[] = "rows\0cols\0rows";
    SCOPED(buffer) found = {0};
    python_list_names("math.ceil(rows / 1e3) if 'x' else min(cols, device.sms, rows)", &found);
    assert_int_equal(found.length, sizeof expected);
    assert_memory_equal(found.data, expected, sizeof expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(conditions_read_as_a_person_would_write_them),
        cmocka_unit_test(numbers_read_as_a_person_would_write_them),
        cmocka_unit_test(a_tuple_gives_several_results_where_that_is_allowed),
        cmocka_unit_test(a_refusal_quotes_the_expression_and_says_why),
        cmocka_unit_test(what_is_too_large_is_refused),
        cmocka_unit_test(names_are_listed_without_functions_and_keywords),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
