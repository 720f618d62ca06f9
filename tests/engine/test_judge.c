/* A run with the caller's own check. The scripted GPU's outputs begin with the grid's width. */
#include "runs.h"

static const char *refuse_the_second(void *context, const tune_trial *trial)
{
    ++*(int *)context;
    assert_int_equal(trial->output_count, 1);
    assert_string_equal(trial->outputs[0].name, "y");
    assert_int_equal(trial->outputs[0].bytes, 100 * sizeof(float));
    assert_true(*(const float *)trial->outputs[0].data == 1);
    return strcmp(trial->config, "{\"X\":2}") == 0 ? "not to my taste" : NULL;
}

static const char *const y[] = {"y"};

TEST(it_sees_what_passes_the_quick_check_and_its_refusal_counts)
{
    int calls = 0;
    tune_run *run = create(options_for(SPEC("30, 10, 20, 5", "0, 0, 0, WRONG")));
    assert_ok(tune_run_set_judge(run, y, 1, refuse_the_second, &calls, &err));
    assert_ok(tune_run_finish(run, &err));
    assert_int_equal(calls, 3);
    assert_string_equal(tune_run_result(run, 0)->config, "{\"X\":3}");
    assert_contains(tune_run_json(run), "\"wrong_output\": 2");
    assert_fails(tune_run_set_judge(run, y, 1, refuse_the_second, NULL, &err), TUNE_BAD_INPUT,
                 "before its first step");
    tune_run_destroy(run);
}

TEST(it_can_be_shown_only_outputs)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_fails(tune_run_set_judge(run, (const char *[]){"x"}, 1, refuse_the_second, NULL, &err),
                 TUNE_BAD_INPUT, "'x' is not an out or inout buffer");
    assert_fails(tune_run_set_judge(run, NULL, 1, refuse_the_second, NULL, &err), TUNE_BAD_INPUT,
                 "is not an out or inout buffer");
    assert_fails(tune_run_set_judge(run, y, 1, NULL, NULL, &err), TUNE_BAD_INPUT, "a function");
    tune_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(it_sees_what_passes_the_quick_check_and_its_refusal_counts),
        IN_FOLDER(it_can_be_shown_only_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
