/* A run on the caller's own data. tests/gpu/engine_checks.c shows that the bytes reach the kernel.
 */
#include "runs.h"

#include <sqlite3.h>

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

#define WRONG_AT_ODD_SIZES "function(X, n) return X == 2 and n % 2 == 1 and WRONG or 0 end"

TEST(a_configuration_that_was_wrong_on_other_data_stays_out_unless_the_run_is_fresh)
{
    const char *spec = SPEC("30, 10", "0, WRONG");
    finish_and_count(create(options_for(spec)));
    for (int i = 0; i < 2; i++) {
        x[0]++;
        tune_run *run = create_with_data(spec);
        assert_ok(tune_run_finish(run, &err));
        assert_int_equal(tune_run_result(run, 0)->tried, 1);
        assert_contains(tune_run_json(run), "\"wrong_output\": 1");
        tune_run_destroy(run);
    }
    tune_run_options options = options_for(spec);
    options.fresh = 1;
    tune_run *run = create(options);
    assert_ok(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    assert_int_equal(finish_and_count(run), 2);
}

TEST(data_on_which_everything_fails_costs_no_winner)
{
    const double wrong_output = 1;
    tune_run_options options = options_for(ACTING_SPEC("30, 10", "0"));
    for (int i = 0; i < 2; i++) {
        options.sizes = i == 0 ? "200" : "100";
        finish_and_count(create(options));
        tune_run *run = create_with_data(options.spec_text);
        assert_ok(tune_run_set_input(run, "fake_act", &wrong_output, sizeof(double), NULL, &err));
        assert_fails(tune_run_finish(run, &err), TUNE_FAILED, "size 100: ");
        tune_run_destroy(run);
        assert_served(N, 2, i == 0 ? TUNE_CHECKED_AROUND : TUNE_CHECKED_HERE);
        assert_served(201, 2, TUNE_CHECKED_AROUND);
    }
    assert_int_equal(finish_and_count(create(options)), 0);
}

static tune_run *start_with_data(const char *spec)
{
    tune_run *run = create_with_data(spec);
    for (int i = 0, done = 0; i < 2; i++)
        assert_ok(tune_run_step(run, &done, &err));
    return run;
}

TEST(a_cancelled_run_on_data_costs_no_winner)
{
    const char *spec = SPEC("30, 10", "");
    finish_and_count(create(options_for(spec)));
    tune_run_destroy(start_with_data(spec));
    assert_served(N, 2, TUNE_CHECKED_HERE);
}

TEST(data_neither_hides_nor_erases_a_failure_at_awkward_sizes)
{
    tune_run_options options = options_for(ACTING_SPEC("30, 10", WRONG_AT_ODD_SIZES));
    finish_and_count(create_with_data(options.spec_text));
    assert_served(N + 1, 2, TUNE_CHECKED_NO);
    finish_and_count(create(options));
    assert_served(N + 1, 1, TUNE_CHECKED_AROUND);
    options.fresh = 1;
    tune_run *run = create(options);
    assert_ok(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    finish_and_count(run);
    assert_served(N + 1, 1, TUNE_CHECKED_AROUND);
}

TEST(of_two_runs_on_different_data_only_one_counts)
{
    const char *spec = SPEC("30, 10", "");
    tune_run *later = start_with_data(spec);
    x[0]++;
    finish_and_count(create_with_data(spec));
    finish_and_count(later);
    sqlite3 *sql;
    sqlite3_stmt *count;
    assert_int_equal(sqlite3_open("tune.db", &sql), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(sql, "SELECT count(*) FROM results", -1, &count, NULL),
                     SQLITE_OK);
    assert_int_equal(sqlite3_step(count), SQLITE_ROW);
    assert_int_equal(sqlite3_column_int(count, 0), 2);
    sqlite3_finalize(count);
    sqlite3_close(sql);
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
    assert_served(N, 2, TUNE_CHECKED_HERE);
    assert_served(N + 1, 2, TUNE_CHECKED_NO);
}

TEST(results_at_other_sizes_outlive_a_run_on_data_with_an_edited_spec)
{
    tune_run_options options = options_for(SPEC("30, 10", ""));
    options.sizes = "200";
    assert_int_equal(finish_and_count(create(options)), 2);
    options.spec_text = SPEC("30, 10, 20", "");
    assert_int_equal(finish_and_count(create_with_data(options.spec_text)), 3);
    assert_served(200, 2, TUNE_CHECKED_HERE);
    assert_int_equal(finish_and_count(create(options)), 1);
}

TEST(a_scalar_reaches_the_kernel)
{
    const double act = 1;
    tune_run *run = create(options_for(ACTING_SPEC("30", "0")));
    assert_ok(tune_run_set_input(run, "fake_act", &act, sizeof act, NULL, &err));
    assert_fails(tune_run_finish(run, &err), TUNE_FAILED, "wrong_output");
    tune_run_destroy(run);
}

TEST(a_scalar_holds_at_every_size_and_between_them)
{
    const double right = 0;
    tune_run_options options = options_for(ACTING_SPEC("30, 10", "WRONG"));
    options.sizes = "100,6400";
    tune_run *run = create(options);
    assert_ok(tune_run_set_input(run, "fake_act", &right, sizeof right, NULL, &err));
    assert_ok(tune_run_finish(run, &err));
    assert_winner(run, 0, 2);
    assert_winner(run, 1, 2);
    assert_contains(tune_run_summary(run), "Sizes from 100 to 6400 get X=2");
    tune_run_destroy(run);
    assert_served(1001, 2, TUNE_CHECKED_AROUND);
}

TEST(another_scalar_is_searched_again_where_there_is_no_default)
{
    const char *spec = SCRIPT("", "30, 10", "0", "nil");
    char without[2048];
    const char *at = strstr(spec, "default =");
    snprintf(without, sizeof without, "%.*s%s", (int)(at - spec), spec, strchr(at, ',') + 1);
    const double acts[] = {0, -0.0};
    for (size_t i = 0; i < 2; i++) {
        tune_run *run = create(options_for(without));
        assert_ok(tune_run_set_input(run, "fake_act", &acts[i], sizeof *acts, NULL, &err));
        assert_int_equal(finish_and_count(run), 2);
    }
}

TEST(the_callers_baseline_is_shown_even_where_the_size_was_settled)
{
    const tune_run_options options = options_for(SPEC("30, 10", ""));
    assert_int_equal(finish_and_count(create(options)), 2);
    tune_run *run = create(options);
    assert_fails(tune_run_set_baseline(run, "a|b", 25, &err), TUNE_BAD_INPUT, "name");
    assert_fails(tune_run_set_baseline(run, "mine", 0, &err), TUNE_BAD_INPUT, "over 0");
    assert_ok(tune_run_set_baseline(run, "mine", 25, &err));
    assert_ok(tune_run_finish(run, &err));
    assert_true(tune_run_result(run, 0)->baseline_us == 25);
    assert_contains(tune_run_summary(run), "vs mine");
    assert_contains(tune_run_summary(run), "2.50x");
    assert_fails(tune_run_set_baseline(run, "mine", 25, &err), TUNE_BAD_INPUT, "first step");
    tune_run_destroy(run);
}

TEST(a_stored_kernel_is_tuned_without_its_files)
{
    tune_run_options options = options_for(SPEC("30, 10", ""));
    assert_int_equal(finish_and_count(create(options)), 2);
    assert_int_equal(remove("scripted.cu"), 0);
    options.spec_text = NULL;
    options.stored = 1;
    options.sizes = "6400";
    tune_run *run;
    assert_fails(tune_run_create("other", &options, &run, &err), TUNE_NOT_FOUND, "scripted");
    assert_ok(tune_run_create("scripted", &options, &run, &err));
    assert_int_equal(finish_and_count(run), 2);
    assert_served(100, 2, TUNE_CHECKED_HERE);
    assert_served(6400, 2, TUNE_CHECKED_HERE);
}

TEST(data_takes_the_place_of_a_file_that_is_not_there)
{
    assert_int_equal(
        finish_and_count(create_with_data(SCRIPT("", "30", "0", "{ file = 'none.npy' }"))), 1);
}

TEST(what_cannot_be_given_is_refused_at_once)
{
    tune_run *run = create(options_for(ACTING_SPEC("30", "0")));
    assert_fails(tune_run_set_input(run, "fake_us", x, 8, NULL, &err), TUNE_BAD_INPUT,
                 "depends on tunables");
    assert_fails(tune_run_set_input(run, "fake_u", x, 8, NULL, &err), TUNE_NOT_FOUND,
                 "did you mean 'fake_us'?");
    assert_fails(tune_run_set_input(run, "y", y, sizeof y, NULL, &err), TUNE_BAD_INPUT,
                 "'y' is not a scalar, or an in or inout buffer");
    assert_fails(tune_run_set_expected(run, "x", x, sizeof x, NULL, &err), TUNE_BAD_INPUT,
                 "'x' is not an out or inout buffer");
    assert_fails(tune_run_set_input(run, "n", x, 4, NULL, &err), TUNE_BAD_INPUT, "a dimension");
    assert_fails(tune_run_set_input(run, "fake_act", x, 4, NULL, &err), TUNE_BAD_INPUT,
                 "8 bytes, not 4");
    assert_fails(tune_run_set_input(run, "x", NULL, 4, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_set_input(run, "x", x, SIZE_MAX, NULL, &err), TUNE_TOO_LARGE, "4 GiB");
    assert_ok(tune_run_finish(run, &err));
    assert_fails(tune_run_set_input(run, "x", x, sizeof x, NULL, &err), TUNE_BAD_INPUT,
                 "first step");
    tune_run_destroy(run);
    assert_served(N + 1, 1, TUNE_CHECKED_AROUND);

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
    run = create(options_for(SCRIPT("", "30", "0", "1")));
    assert_ok(tune_run_set_expected(run, "y", y, sizeof y, NULL, &err));
    assert_int_equal(finish_and_count(run), 1);
}

TEST(given_inputs_are_not_judged_by_the_files_of_a_reference)
{
    tune_run *run =
        create(options_for(SCRIPT("reference = { files = { y = 'y.npy' } },", "30", "0", "nil")));
    assert_ok(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    assert_fails(tune_run_finish(run, &err), TUNE_BAD_INPUT, "give the right outputs too");
    tune_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(results_are_reused_only_for_the_same_data),
        IN_FOLDER(a_configuration_that_was_wrong_on_other_data_stays_out_unless_the_run_is_fresh),
        IN_FOLDER(data_on_which_everything_fails_costs_no_winner),
        IN_FOLDER(a_cancelled_run_on_data_costs_no_winner),
        IN_FOLDER(data_neither_hides_nor_erases_a_failure_at_awkward_sizes),
        IN_FOLDER(of_two_runs_on_different_data_only_one_counts),
        IN_FOLDER(given_inputs_are_not_judged_by_the_files_of_a_reference),
        IN_FOLDER(the_data_is_copied_when_it_is_given),
        IN_FOLDER(other_sizes_are_served_but_marked_as_not_checked),
        IN_FOLDER(results_at_other_sizes_outlive_a_run_on_data_with_an_edited_spec),
        IN_FOLDER(a_scalar_reaches_the_kernel),
        IN_FOLDER(a_scalar_holds_at_every_size_and_between_them),
        IN_FOLDER(another_scalar_is_searched_again_where_there_is_no_default),
        IN_FOLDER(the_callers_baseline_is_shown_even_where_the_size_was_settled),
        IN_FOLDER(a_stored_kernel_is_tuned_without_its_files),
        IN_FOLDER(data_takes_the_place_of_a_file_that_is_not_there),
        IN_FOLDER(what_cannot_be_given_is_refused_at_once),
        IN_FOLDER(data_of_the_wrong_length_is_refused),
        IN_FOLDER(right_outputs_need_the_inputs_that_would_be_random),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
