/* The specs that ship with tune give its advice nothing to say. */
#include "unit/check.h"

#include "lua/spec/spec_advice.h"

#include <glob.h>

static void assert_no_warnings(const char *kernel)
{
    spec *s;
    assert_ok(spec_open(kernel, &s, &err));
    size at = {.rank = spec_about(s)->rank};
    for (int i = 0; i < at.rank; i++)
        at.extent[i] = 1024;
    const device card = device_named("Card", 90);
    buffer warnings = {0};
    assert_ok(spec_unused_tunables(s, (setting){&at, &card, NULL}, &warnings, &err));
    assert_string_equal(buffer_text(&warnings), "");
    buffer_free(&warnings);
    spec_close(s);
}

TEST(the_built_ins_use_all_their_tunables)
{
    static const char *const kernels[] = {"matmul", "matmul:type=bf16", "matrix_add",
                                          "reduce", "transpose",        "vector_add"};
    for (size_t i = 0; i < COUNT(kernels); i++)
        assert_no_warnings(kernels[i]);
}

TEST(so_do_the_examples)
{
    glob_t found;
    assert_int_equal(glob(TESTS_DIR "/../examples/kernels/*/*.lua", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        assert_no_warnings(found.gl_pathv[i]);
    globfree(&found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_built_ins_use_all_their_tunables),
        cmocka_unit_test(so_do_the_examples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
