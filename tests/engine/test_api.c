/* A run through tune_engine.h: its results, its messages, and what it refuses. */
#include "runs.h"

#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>

typedef struct {
    char messages[8192]; /* a line for each: its kind's number, and its text */
    tune_progress last;
    tune_run *run;
    tune_status nested;
} listener;

static void on_message(void *context, tune_message_kind kind, const char *text)
{
    listener *l = context;
    const size_t used = strlen(l->messages);
    snprintf(l->messages + used, sizeof l->messages - used, "%d %s\n", (int)kind, text);
}

static void on_progress(void *context, const tune_progress *progress)
{
    listener *l = context;
    l->last = *progress;
    l->nested = tune_run_finish(l->run, NULL);
}

static tune_run *create_heard(tune_run_options options, listener *l)
{
    options.on_message = on_message;
    options.on_progress = on_progress;
    options.context = l;
    return l->run = create(options);
}

TEST(a_run_finds_the_fastest_correct_one_and_stores_it)
{
    tune_run_options options = options_for(SPEC("30, 10, 5, 4, 3", "0, 0, WRONG, CRASH, HANG"));
    options.sizes = "100,200";
    options.timeout_s = 0.5;
    listener heard = {0};
    tune_run *run = create_heard(options, &heard);
    assert_null(tune_run_result(run, 0));
    assert_int_equal(access("tune.db", F_OK), -1);
    assert_ok(tune_run_finish(run, &err));
    assert_no_workers();

    assert_string_equal(tune_run_kernel(run), "scripted");
    assert_winner(run, 0, 2);
    assert_winner(run, 1, 2);
    assert_null(tune_run_result(run, 2));
    const tune_result *r = tune_run_result(run, 1);
    assert_true(r->rank == 1 && r->size[0] == 200 && r->tried == 5 && !r->message);
    assert_true(r->time_us == 10 && r->default_us == 30 && r->baseline_us == 0 &&
                r->max_error == 0);
    assert_string_equal(r->device, "Fake GPU");
    assert_contains(tune_run_summary(run), "3.00x  X=2\n");
    assert_contains(tune_run_json(run), "\"winner\": {\"config\": {\"X\": 2}");

    assert_contains(heard.messages, "3 crash: X=4 at 100");
    assert_contains(heard.messages, "3 timeout: X=5 at 100");
    assert_contains(heard.messages, "4 200 is done: 10.0 us, after 5 configurations\n");
    assert_true(heard.last.tried == 10 && heard.last.failed == 6);
    assert_true(heard.last.sizes_done == 2 && heard.last.size_count == 2);
    assert_int_equal(heard.nested, TUNE_BAD_INPUT);
    assert_served(200, 2, TUNE_CHECKED_HERE);
    assert_served(150, 2, TUNE_CHECKED_AROUND);
    tune_run_destroy(run);
}

TEST(a_size_without_a_winner_fails_the_run_and_keeps_the_others)
{
    tune_run_options options = options_for(SPEC("30, 10", ""));
    options.sizes = "100,1000000000";
    listener heard = {0};
    tune_run *run = create_heard(options, &heard);
    assert_fails(tune_run_finish(run, &err), TUNE_TOO_LARGE, "size 1000000000: too large");
    assert_winner(run, 0, 2);
    const tune_result *failed = tune_run_result(run, 1);
    assert_true(failed->status == TUNE_TOO_LARGE && !failed->config && failed->max_error < 0);
    assert_string_equal(failed->message, err.message);
    assert_contains(heard.messages, "2 size 1000000000: too large");
    int done = 0;
    assert_fails(tune_run_step(run, &done, &err), TUNE_TOO_LARGE, "too large");
    assert_true(done);
    tune_run_destroy(run);
}

TEST(without_a_gpu_there_are_no_results_and_no_database)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_int_equal(setenv("FAKE_GPU_NAME", "none", 1), 0);
    assert_int_equal(tune_run_finish(run, NULL), TUNE_NO_GPU);
    assert_int_equal(unsetenv("FAKE_GPU_NAME"), 0);
    assert_fails(tune_run_finish(run, &err), TUNE_NO_GPU, "no NVIDIA driver");
    assert_true(!tune_run_result(run, 0) && !tune_run_summary(run) && !tune_run_json(run));
    assert_int_equal(access("tune.db", F_OK), -1);
    tune_run_destroy(run);
}

TEST(a_built_in_is_replayed_with_no_worker)
{
    tune_run_options options = tune_run_defaults();
    options.replay = "";
    options.sizes = "1024";
    options.program = "/nowhere";
    tune_run *run;
    assert_ok(tune_run_create("matmul", &options, &run, &err));
    assert_ok(tune_run_finish(run, &err));
    assert_contains(tune_run_summary(run), "replayed from a recording");
    assert_true(tune_run_result(run, 0)->baseline_us > 0);
    tune_run_destroy(run);
}

TEST(verifying_fails_on_a_wrong_configuration_and_stores_nothing)
{
    tune_run_options options = options_for(SPEC("30, 10", "0, WRONG"));
    options.verify = 1;
    tune_run *run = create(options);
    assert_fails(tune_run_finish(run, &err), TUNE_FAILED, "has failed its checks");
    assert_contains(tune_run_summary(run), "1 of 2 configurations are right");
    assert_int_equal(access("tune.db", F_OK), -1);
    tune_run_destroy(run);
}

TEST(a_spec_is_the_same_as_a_file_and_as_text_from_windows)
{
    write_file("scripted.lua", SPEC("30, 10", ""));
    tune_run *run = create(options_for(NULL));
    assert_ok(tune_run_finish(run, &err));
    tune_run_destroy(run);
    assert_int_equal(unlink("scripted.lua"), 0);
    run = create(options_for("\xEF\xBB\xBF" SPEC("30, 10", "")));
    assert_ok(tune_run_finish(run, &err));
    assert_winner(run, 0, 2);
    assert_int_equal(tune_run_result(run, 0)->tried, 0);
    tune_run_destroy(run);
}

#define assert_refused(change, status, part)                                                       \
    do {                                                                                           \
        tune_run_options o = options_for(SPEC("30", ""));                                          \
        tune_run *run = (tune_run *)&o;                                                            \
        (change);                                                                                  \
        assert_fails(tune_run_create("scripted.lua", &o, &run, &err), (status), (part));           \
        assert_null(run);                                                                          \
        assert_int_equal(tune_run_create("scripted.lua", &o, &run, NULL), (status));               \
    } while (0)

TEST(bad_options_are_refused_by_name)
{
    assert_refused(o.struct_size = 0, TUNE_BAD_INPUT, "tune_run_defaults()");
    assert_refused(o.sizes = NULL, TUNE_BAD_INPUT, "which sizes?");
    assert_refused(o.sizes = "10x10", TUNE_BAD_INPUT, "10x10");
    assert_refused(o.budget_s = NAN, TUNE_BAD_INPUT, "--budget");
    assert_refused(o.timeout_s = -1, TUNE_BAD_INPUT, "--timeout");
    assert_refused(o.jobs = -1, TUNE_BAD_INPUT, "--jobs");
    assert_refused(o.set_count = 1, TUNE_BAD_INPUT, "--set");
    assert_refused(o.gpus = "first", TUNE_BAD_INPUT, "--gpus");
    assert_refused(o.strategy = "best", TUNE_BAD_INPUT, "unknown strategy");
    assert_refused(o.spec_text = "return {", TUNE_BAD_INPUT, "scripted.lua:1:");
    assert_refused(o.program = "/bin/sh", TUNE_SYSTEM, "/bin/sh is not the `tune` binary");
}

TEST(null_is_refused_or_ignored)
{
    const tune_run_options options = options_for("");
    tune_run *run;
    int done = 0;
    assert_fails(tune_run_create(NULL, NULL, &run, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_create("matmul", NULL, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_create("matmul", &options, &run, &err), TUNE_BAD_INPUT, "matmul.lua");
    assert_fails(tune_run_step(NULL, &done, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_finish(NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_run_set_input(NULL, "x", &done, 4, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_true(done && !tune_run_result(NULL, 0) && !tune_run_kernel(NULL));
    tune_run_cancel(NULL);
    tune_run_destroy(NULL);
}

TEST(options_of_a_later_header_work_until_a_new_one_is_set)
{
    struct {
        tune_run_options known;
        int64_t later;
    } options = {options_for(SPEC("30", "")), 0};
    options.known.struct_size = sizeof options;
    tune_run *run;
    assert_ok(tune_run_create("scripted.lua", &options.known, &run, &err));
    tune_run_destroy(run);
    options.later = 1;
    assert_fails(tune_run_create("scripted.lua", &options.known, &run, &err), TUNE_BAD_INPUT,
                 "does not have");
}

TEST(nothing_is_printed_and_no_signal_is_taken)
{
    struct sigaction before[NSIG] = {0}, after = {0};
    for (int s = 1; s < NSIG; s++)
        sigaction(s, NULL, &before[s]);
    const int out = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO);
    const int log = open("log", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(out >= 0 && errors >= 0 && log >= 0 && fflush(NULL) == 0);
    assert_true(dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0);
    listener heard = {0};
    tune_run *run =
        create_heard(options_for("print('loaded', 1)" SPEC("30, 10", "0, CRASH")), &heard);
    const tune_status status = tune_run_finish(run, &err);
    tune_run_destroy(run);
    assert_true(fflush(NULL) == 0 && dup2(out, STDOUT_FILENO) >= 0 &&
                dup2(errors, STDERR_FILENO) >= 0);
    assert_ok(status);
    assert_int_equal(lseek(log, 0, SEEK_END), 0);
    assert_true(close(log) == 0 && close(out) == 0 && close(errors) == 0);
    assert_contains(heard.messages, "5 loaded\t1\n");
    for (int s = 1; s < NSIG; s++)
        assert_true(sigaction(s, NULL, &after) != 0 || after.sa_handler == before[s].sa_handler);
}

TEST(a_program_may_ignore_its_children)
{
    assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    tune_run *run = create(options_for(SPEC("30, 10, 5", "0, 0, CRASH")));
    const tune_status status = tune_run_finish(run, &err);
    assert_true(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
    assert_ok(status);
    assert_winner(run, 0, 2);
    tune_run_destroy(run);
}

static bool set_german_locale(void)
{
    char *const command[] = {"localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de", NULL};
    pid_t pid;
    return posix_spawnp(&pid, *command, NULL, NULL, command, environ) == 0 &&
           waitpid(pid, NULL, 0) == pid && setenv("LOCPATH", folder, 1) == 0 &&
           setlocale(LC_ALL, "de");
}

static void write_half(void *context, tune_message_kind kind, const char *text)
{
    (void)kind, (void)text;
    snprintf(context, 8, "%.1f", 0.5);
}

TEST(the_callers_locale_applies_only_to_its_callbacks)
{
    if (!set_german_locale())
        skip();
    char half[8] = "";
    tune_run_options options = options_for(SPEC("30, 10.5", ""));
    options.on_message = write_half;
    options.context = half;
    tune_run *run = create(options);
    assert_ok(tune_run_finish(run, &err));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_string_equal(half, "0,5");
    assert_contains(tune_run_summary(run), "10.5 us");
    assert_contains(tune_run_json(run), "\"time_us\": 10.5,");
    tune_run_destroy(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_run_finds_the_fastest_correct_one_and_stores_it),
        IN_FOLDER(a_size_without_a_winner_fails_the_run_and_keeps_the_others),
        IN_FOLDER(without_a_gpu_there_are_no_results_and_no_database),
        IN_FOLDER(a_built_in_is_replayed_with_no_worker),
        IN_FOLDER(verifying_fails_on_a_wrong_configuration_and_stores_nothing),
        IN_FOLDER(a_spec_is_the_same_as_a_file_and_as_text_from_windows),
        IN_FOLDER(bad_options_are_refused_by_name),
        IN_FOLDER(null_is_refused_or_ignored),
        IN_FOLDER(options_of_a_later_header_work_until_a_new_one_is_set),
        IN_FOLDER(nothing_is_printed_and_no_signal_is_taken),
        IN_FOLDER(a_program_may_ignore_its_children),
        IN_FOLDER(the_callers_locale_applies_only_to_its_callbacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
