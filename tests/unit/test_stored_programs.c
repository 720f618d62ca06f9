/* Which stored CUBIN an architecture is offered. */
#include "unit/check.h"

#include "db/problems.h"
#include "db/ranking.h"

TEST(the_latest_that_runs_there)
{
    static const int stored[] = {70, 80, 86, 87, 90, 100, 120};
    static const struct {
        int arch;
        const char *image;
    } offers[] = {
        {75, "sm_70"}, {80, "sm_80"}, {86, "sm_86"}, {87, "sm_87"}, {89, "sm_86"}, {90, "sm_90"},
        {72, ""},      {88, ""},      {103, ""},     {121, ""},     {61, ""},      {0, ""},
    };
    db *d;
    assert_ok(db_open_in_memory(&d, &err));
    for (size_t i = 0; i < COUNT(stored); i++) {
        SCOPED(program) p = {0};
        buffer_add_text(&p.image, arch_format(stored[i]).text);
        assert_ok(db_put_program(d, 1, stored[i], &p, &err));
    }
    for (size_t i = 0; i < COUNT(offers); i++) {
        SCOPED(program) p = {0}, of_other_unit = {0};
        assert_ok(db_get_program(d, 1, offers[i].arch, &p, &err));
        assert_string_equal(buffer_text(&p.image), offers[i].image);
        assert_ok(db_get_program(d, 2, offers[i].arch, &of_other_unit, &err));
        assert_int_equal(of_other_unit.image.length, 0);
    }
    db_close(d);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_latest_that_runs_there)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
