/* A run on the caller's own data. tests/gpu/engine_checks.c shows that the bytes reach the kernel.
 */
#include "runs.h"

enum { N = 100 };

static float x[N], y[N];

static tune_run *create_with_data(const char *spec)
{
    tune_run *run = create(options_for(spec));
    assert_ok(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    assert_ok(tune_run_set_expected(run, "y", y, sizeof y, NULL, &err));
    return run;
}

static int finish_and_count(tune_run *run)
{
    assert_ok(tune_run_finish(run, &err));
    const int tried = tune_run_result(run, 0)->tried;
    tune_run_destroy(run);
    return tried;
}

TEST(results_are_reused_only_for_the_same_data)
{
    const char *spec = SPEC("30, 10", "");
    assert_int_equal(finish_and_count(create_with_data(spec)), 2);
    assert_int_equal(finish_and_count(create_with_data(spec)), 0);
    x[N - 1] = 1;
    assert_int_equal(finish_and_count(create_with_data(spec)), 2);
    y[0] = 1;
    assert_int_equal(finish_and_count(create_with_data(spec)), 2);
    assert_int_equal(finish_and_count(create(options_for(spec))), 2);
    assert_int_equal(finish_and_count(create_with_data(spec)), 0);
}

TEST(the_data_is_copied_when_it_is_given)
{
    const char *spec = SPEC("30, 10", "");
    assert_int_equal(finish_and_count(create_with_data(spec)), 2);
    tune_run *run = create_with_data(spec);
    x[0]++;
    assert_int_equal(finish_and_count(run), 0);
}

TEST(other_sizes_are_served_but_marked_as_not_checked)
{
    finish_and_count(create_with_data(SPEC("30, 10", "")));
    assert_int_equal(checked_at(N), TUNE_CHECKED_HERE);
    assert_int_equal(checked_at(N + 1), TUNE_CHECKED_NO);
}

TEST(results_at_other_sizes_outlive_a_run_on_data_with_an_edited_spec)
{
    tune_run_options options = options_for(SPEC("30, 10", ""));
    options.sizes = "200";
    assert_int_equal(finish_and_count(create(options)), 2);
    options.spec_text = SPEC("30, 10, 20", "");
    assert_int_equal(finish_and_count(create_with_data(options.spec_text)), 3);
    assert_int_equal(checked_at(200), TUNE_CHECKED_HERE);
    assert_int_equal(finish_and_count(create(options)), 1);
}

TEST(a_scalar_reaches_the_kernel)
{
    const double time_us = 7;
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_ok(tune_run_set_input(run, "fake_us", &time_us, sizeof time_us, NULL, &err));
    assert_ok(tune_run_finish(run, &err));
    assert_true(tune_run_result(run, 0)->time_us == time_us);
    tune_run_destroy(run);
}

TEST(data_takes_the_place_of_a_file_that_is_not_there)
{
    assert_int_equal(
        finish_and_count(create_with_data(SCRIPT("", "30", "", "{ file = 'none.npy' }"))), 1);
}

TEST(what_cannot_be_given_is_refused_at_once)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_fails(tune_run_set_input(run, "fake_u", x, 8, NULL, &err), TUNE_NOT_FOUND,
                 "did you mean 'fake_us'?");
    assert_fails(tune_run_set_input(run, "y", y, sizeof y, NULL, &err), TUNE_BAD_INPUT,
                 "'y' is not a scalar, or an in or inout buffer");
    assert_fails(tune_run_set_expected(run, "x", x, sizeof x, NULL, &err), TUNE_BAD_INPUT,
                 "'x' is not an out or inout buffer");
    assert_fails(tune_run_set_input(run, "n", x, 4, NULL, &err), TUNE_BAD_INPUT, "a dimension");
    assert_fails(tune_run_set_input(run, "fake_us", x, 4, NULL, &err), TUNE_BAD_INPUT,
                 "8 bytes, not 4");
    assert_fails(tune_run_set_input(run, "x", NULL, 4, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_set_input(run, "x", x, SIZE_MAX, NULL, &err), TUNE_TOO_LARGE, "4 GiB");
    assert_ok(tune_run_finish(run, &err));
    assert_fails(tune_run_set_input(run, "x", x, sizeof x, NULL, &err), TUNE_BAD_INPUT,
                 "first step");
    tune_run_destroy(run);
    assert_int_equal(checked_at(N + 1), TUNE_CHECKED_AROUND);

    tune_run_options options = options_for(SPEC("30", ""));
    options.sizes = "100,200";
    run = create(options);
    assert_fails(tune_run_set_input(run, "x", x, sizeof x, NULL, &err), TUNE_BAD_INPUT, "one size");
    tune_run_destroy(run);
}

TEST(data_of_the_wrong_length_is_refused)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_ok(tune_run_set_input(run, "x", x, sizeof x / 2, NULL, &err));
    assert_fails(tune_run_finish(run, &err), TUNE_BAD_INPUT,
                 "'x' was given 200 bytes, but at size 100 it has 100 elements of type f32");
    tune_run_destroy(run);
}

TEST(right_outputs_need_the_inputs_that_would_be_random)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_ok(tune_run_set_expected(run, "y", y, sizeof y, NULL, &err));
    assert_fails(tune_run_finish(run, &err), TUNE_BAD_INPUT, "'x' would be random");
    tune_run_destroy(run);
    run = create(options_for(SCRIPT("", "30", "", "1")));
    assert_ok(tune_run_set_expected(run, "y", y, sizeof y, NULL, &err));
    assert_int_equal(finish_and_count(run), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(results_are_reused_only_for_the_same_data),
        IN_FOLDER(the_data_is_copied_when_it_is_given),
        IN_FOLDER(other_sizes_are_served_but_marked_as_not_checked),
        IN_FOLDER(results_at_other_sizes_outlive_a_run_on_data_with_an_edited_spec),
        IN_FOLDER(a_scalar_reaches_the_kernel),
        IN_FOLDER(data_takes_the_place_of_a_file_that_is_not_there),
        IN_FOLDER(what_cannot_be_given_is_refused_at_once),
        IN_FOLDER(data_of_the_wrong_length_is_refused),
        IN_FOLDER(right_outputs_need_the_inputs_that_would_be_random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
