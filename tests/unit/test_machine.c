/* The rules for machines other than a server, on made-up readings. */
#include "unit/edited_spec.h"

#include "gpu/machine.h"
#include "model/driver.h"

TEST(a_driver_that_is_too_old_is_refused_by_name)
{
    assert_fails(driver_check(12030, 12080, &err), TUNE_NO_GPU, "CUDA 12.4: install driver 550");
    assert_fails(driver_check(12090, 13000, &err), TUNE_NO_GPU, "CUDA 13.0: install driver 580");
    assert_ok(driver_check(12040, 12090, &err));
    assert_ok(driver_check(13000, 12080, &err));
    assert_ok(driver_check(13000, 13050, &err));
}

static int count_throttled(clock_history *h, double share, int readings)
{
    int count = 0;
    for (int i = 0; i < readings; i++)
        count += clock_is_throttled(h, share);
    return count;
}

TEST(a_server_is_judged_by_its_peak)
{
    clock_history h = {0};
    assert_int_equal(count_throttled(&h, 0.17, 10), 10); /* it was idle */
    assert_int_equal(count_throttled(&h, 0.71, 1000), 0);
    assert_int_equal(count_throttled(&h, 0.69, 100), 100);
    assert_int_equal(count_throttled(&h, 1.01, 10), 0);
}

TEST(a_laptop_is_judged_by_what_it_sustains)
{
    clock_history h = {0};
    assert_in_range(count_throttled(&h, 0.5, 1000), 1, 21);
    assert_int_equal(count_throttled(&h, 1, 1000) + count_throttled(&h, 0.4, 100), 0);
    assert_int_equal(count_throttled(&h, 0.3, 100), 100);
}

TEST(a_slow_start_is_forgotten)
{
    clock_history h = {0};
    count_throttled(&h, 0.17, 100);
    assert_int_equal(count_throttled(&h, 1, 400), 0);
    assert_true(clock_is_throttled(&h, 0.6));
}

TEST(the_idle_wait_is_calibrated_below_a_time_slice)
{
    double drawing[] = {2e-3, 1e-4, 2e-3, 1e-4, 2e-3, 1e-4}, shared[] = {2e-3, 2e-3}, quick[] = {0};
    assert_float_equal(1e6 * longest_idle_start_s(drawing, COUNT(drawing)), 450, 1);
    assert_true(longest_idle_start_s(shared, COUNT(shared)) == TIME_SLICE_S);
    assert_true(longest_idle_start_s(quick, COUNT(quick)) == LONGEST_IDLE_START_S);
}

TEST(memory_is_kept_free_only_where_it_may_be_the_hosts)
{
    const double gib = 1 << 30;
    assert_true(memory_budget(MEMORY_OWN, 6 * gib, 16 * gib) == 6 * gib);
    assert_true(memory_budget(MEMORY_SPILLS, 6 * gib, 16 * gib) == 5.75 * gib);
    assert_true(memory_budget(MEMORY_OF_HOST, 6 * gib, 16 * gib) == 4 * gib);
    assert_true(memory_budget(MEMORY_OF_HOST, gib, 16 * gib) == 0);
}

TEST(an_empty_scratch_buffer_needs_no_pool)
{
    launch_plan plan = {.arg_count = 2,
                        .args = {{.role = ROLE_SCALAR, .value = 8}, {.role = ROLE_SCRATCH}}};
    assert_false(launch_plan_has_scratch(&plan));
    plan.args[1].value = 1;
    assert_true(launch_plan_has_scratch(&plan));
}

/* Checks that matmul's short launches follow each other through A and C, and counts them. */
static int short_launches(const char *kernel, uint64_t element_bytes, uint64_t m)
{
    enum { A, B, C, M, N = 5, K = 7 };
    spec *s;
    launch_plan plan;
    static problem p;
    const setting at = {&(size){3, {(int64_t)m, N, K}}, &card,
                        &(config){.variant = REFERENCE_VARIANT}};
    assert_ok(spec_open(kernel, &s, &err));
    assert_ok(spec_problem(s, at, &p, &err));
    assert_ok(spec_launch(s, at, &plan, &err));
    spec_close(s);
    uint64_t done = 0;
    for (int nth = 0;; nth++) {
        uint64_t values[MAX_ARGS] = {[M] = m};
        if (!narrow_to_short_launch(&plan, &p.plan, nth, values)) {
            assert_int_equal(done, m);
            return nth;
        }
        assert_int_equal(values[A], done * K * element_bytes);
        assert_int_equal(values[B], 0);
        assert_int_equal(values[C], done * N * element_bytes);
        done += values[M];
    }
}

TEST(short_launches_cover_each_row_once)
{
    assert_int_equal(short_launches("matmul", 4, 1), 1);
    assert_int_equal(short_launches("matmul", 4, 17), 2);
    assert_int_equal(short_launches("matmul", 4, 4096), 256);
    assert_int_equal(short_launches("matmul:type=bf16", 2, 4097), 129);
}

TEST(rows_that_do_not_divide_a_buffer_get_one_launch)
{
    const launch_plan plan = plan_of(REFERENCE "k.reference.by_rows = { 'n', 'y' }", OF_REFERENCE);
    static const problem_plan odd = {.buffer_count = 3, .buffers[1].length = 1001};
    uint64_t values[MAX_ARGS] = {[2] = 1000};
    assert_true(narrow_to_short_launch(&plan, &odd, 0, values) && values[2] == 1000);
    assert_false(narrow_to_short_launch(&plan, &odd, 1, values));
}

static uint64_t problem_hash_after(const char *edit)
{
    static problem p;
    spec *s = load(edit);
    assert_ok(spec_problem(s, untuned, &p, &err));
    spec_close(s);
    return p.hash;
}

TEST(by_rows_is_checked_and_not_hashed)
{
    assert_int_equal(problem_hash_after(REFERENCE "k.reference.by_rows = { 'n', 'x', 'y' }"),
                     problem_hash_after(REFERENCE));
    spec *s;
    assert_fails(try_load(REFERENCE "k.reference.by_rows = { 'x', 'n' }", "", "", &s),
                 TUNE_BAD_INPUT, "counts the rows");
    assert_fails(try_load(REFERENCE "k.reference.by_rows = { 'n' }", "", "", &s), TUNE_BAD_INPUT,
                 "counts the rows");
    assert_fails(try_load(REFERENCE "k.reference.by_rows = { 'n', 'z' }", "", "", &s),
                 TUNE_BAD_INPUT, "'z'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_driver_that_is_too_old_is_refused_by_name),
        cmocka_unit_test(a_server_is_judged_by_its_peak),
        cmocka_unit_test(a_laptop_is_judged_by_what_it_sustains),
        cmocka_unit_test(a_slow_start_is_forgotten),
        cmocka_unit_test(the_idle_wait_is_calibrated_below_a_time_slice),
        cmocka_unit_test(memory_is_kept_free_only_where_it_may_be_the_hosts),
        cmocka_unit_test(an_empty_scratch_buffer_needs_no_pool),
        cmocka_unit_test(short_launches_cover_each_row_once),
        cmocka_unit_test(rows_that_do_not_divide_a_buffer_get_one_launch),
        cmocka_unit_test(by_rows_is_checked_and_not_hashed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
