/* Runs on several threads, cancelled, and many in a row. bench/cancel.c times the cancelling. */
#include "runs.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static pthread_t start_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

typedef struct {
    tune_run *run;
    int done;
    tune_error err;
} stepping;

static void *take_a_step(void *argument)
{
    stepping *s = argument;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL); /* as the threads of many a pool do */
    s->err.status = tune_run_step(s->run, &s->done, &s->err);
    return NULL;
}

static void *finish(void *argument)
{
    stepping *s = argument;
    s->err.status = tune_run_finish(s->run, &s->err);
    return NULL;
}

TEST(workers_outlive_the_threads_that_started_them)
{
    stepping s = {.run = create(options_for(SPEC("30, 10, 20", "")))};
    while (!s.done)
        assert_int_equal(pthread_join(start_thread(take_a_step, &s), NULL), 0);
    assert_int_equal(s.err.status, TUNE_OK);
    assert_contains(tune_run_json(s.run), "\"statuses\": {\"ok\": 3}");
    tune_run_destroy(s.run);
}

TEST(one_thread_steps_two_runs_in_turn)
{
    tune_run_options other = options_for(SPEC("30, 10, 20", ""));
    other.sizes = "200";
    tune_run *runs[] = {create(options_for(other.spec_text)), create(other)};
    for (int done[2] = {0}; !done[0] || !done[1];)
        for (int i = 0; i < 2; i++)
            assert_ok(tune_run_step(runs[i], &done[i], &err));
    for (int i = 0; i < 2; i++) {
        assert_winner(runs[i], 0, 2);
        tune_run_destroy(runs[i]);
    }
}

typedef struct {
    atomic_bool is_over;
    int answers;
    tune_error err;
} reading;

static void *keep_reading(void *argument)
{
    reading *r = argument;
    while (!r->is_over && r->err.status == TUNE_OK) {
        tune_db *db;
        const tune_answer *answer = NULL;
        if (tune_open(NULL, 0, &db, &r->err) == TUNE_OK)
            r->answers += tune_lookup(db, "scripted", NULL, 0, (int64_t[]){100}, 1, &answer,
                                      &r->err) == TUNE_OK;
        tune_answer_release(answer);
        tune_close(db);
    }
    return NULL;
}

/* The reader uses libtune's copy of SQLite, and the runs that of libtune_engine. */
TEST(runs_on_four_threads_share_a_database_with_a_reader)
{
    static const char *const sizes[] = {"200..219:1", "300..319:1", "400..419:1", "500..519:1"};
    tune_run_options options = options_for(SPEC("30, 10, 20", ""));
    tune_run *first = create(options);
    assert_ok(tune_run_finish(first, &err));
    tune_run_destroy(first);

    reading reader = {0};
    const pthread_t reading_thread = start_thread(keep_reading, &reader);
    stepping runs[4];
    pthread_t threads[4];
    for (int i = 0; i < 4; i++) {
        options.sizes = sizes[i];
        runs[i] = (stepping){.run = create(options)};
        threads[i] = start_thread(finish, &runs[i]);
    }
    for (int i = 0; i < 4; i++)
        assert_int_equal(pthread_join(threads[i], NULL), 0);
    reader.is_over = true;
    assert_int_equal(pthread_join(reading_thread, NULL), 0);
    assert_string_equal(reader.err.message, "");
    assert_true(reader.answers > 0);
    for (int i = 0; i < 4; i++) {
        assert_string_equal(runs[i].err.message, "");
        assert_winner(runs[i].run, 19, 2);
        tune_run_destroy(runs[i].run);
    }
}

static void note_print(void *context, tune_message_kind kind, const char *text)
{
    (void)text;
    if (kind == TUNE_MESSAGE_PRINT)
        *(atomic_bool *)context = true;
}

/* Cancels the run from this thread, once a script has printed. Left alone, none of them would end
 * with TUNE_INTERRUPTED. */
static tune_run *run_until_print(tune_run_options options)
{
    atomic_bool has_printed = false;
    options.on_message = note_print;
    options.context = &has_printed;
    stepping s = {.run = create(options)};
    const pthread_t thread = start_thread(finish, &s);
    while (!has_printed)
        usleep(1000);
    tune_run_cancel(s.run);
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(s.err.status, TUNE_INTERRUPTED);
    assert_no_workers();
    return s.run;
}

static void cancel_after_print(tune_run_options options)
{
    tune_run *run = run_until_print(options);
    assert_int_equal(tune_run_result(run, 0)->status, TUNE_INTERRUPTED);
    tune_run_destroy(run);
}

TEST(cancelling_ends_a_hanging_kernel_and_keeps_what_was_measured)
{
    write_file("slow.lua", "return function(space, run)\n"
                           "  run:measure { X = 2 }; print('measured'); run:measure { X = 3 }\n"
                           "end\n");
    tune_run_options options = options_for(SPEC("30, 10, 5", "0, 0, HANG"));
    options.strategy = "slow.lua";
    options.timeout_s = 3600;
    cancel_after_print(options);
    assert_served(100, 2, TUNE_CHECKED_NO);
}

TEST(cancelling_ends_an_endless_strategy)
{
    write_file("endless.lua",
               "return function() print('here') while true do pcall(next, {}) end end");
    tune_run_options options = options_for(SPEC("30", ""));
    options.strategy = "endless.lua";
    cancel_after_print(options);
}

TEST(cancelling_ends_the_making_of_slow_data)
{
    tune_run_options options = options_for(
        SCRIPT("", "30", "0",
               "function(i) assert(i < 1e8); if i == 0 then print('here') end return 1 end"));
    options.sizes = "110000000";
    cancel_after_print(options);
}

TEST(cancelling_ends_a_loop_of_slow_library_calls)
{
    cancel_after_print(options_for(SCRIPT(
        "flops = function(n) print('here')"
        " for i = 1, 1000 do local s = ('x'):rep(1e7):upper() end error('not cancelled') end,",
        "30", "0", "nil")));
}

TEST(a_cancel_is_not_taken_for_a_source_that_cannot_be_read)
{
    tune_run *run = run_until_print(options_for(SCRIPT(
        "defines = { D = function(n) if n == 100 then print('here') while true do end end end },",
        "30", "0", "nil")));
    assert_null(tune_run_result(run, 0)); /* the search has not begun */
    tune_run_destroy(run);
}

TEST(workers_do_not_hold_the_programs_descriptors)
{
    int ends[2], done;
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    tune_run *run = create(options_for(SPEC("30", "")));
    assert_ok(tune_run_step(run, &done, &err));
    assert_int_equal(close(ends[1]), 0);
    assert_int_equal(read(ends[0], &done, 1), 0);
    assert_int_equal(close(ends[0]), 0);
    tune_run_destroy(run);
}

TEST(a_run_that_is_cancelled_before_its_first_step_does_nothing)
{
    tune_run *run = create(options_for(SPEC("30", "")));
    tune_run_cancel(run);
    assert_fails(tune_run_finish(run, &err), TUNE_INTERRUPTED, "interrupted");
    assert_int_equal(access("tune.db", F_OK), -1);
    tune_run_destroy(run);
}

static int descriptor_count(void)
{
    DIR *all = opendir("/proc/self/fd");
    int count = 0;
    while (all && readdir(all))
        count++;
    assert_true(all && closedir(all) == 0);
    return count;
}

/* Runs finish, are cancelled, or are destroyed in mid-search, in turn. */
static void run_once(int number)
{
    static const float x[100] = {1};
    tune_run_options options = options_for(SPEC("30, 10, 5, 4", "0, 0, WRONG, CRASH"));
    options.fresh = 1;
    tune_run *run = create(options);
    if (number % 2)
        assert_ok(tune_run_set_input(run, "x", x, sizeof x, NULL, &err));
    for (int steps = 0, done = 0; !done && (number % 3 == 0 || steps < number % 11); steps++)
        assert_ok(tune_run_step(run, &done, &err));
    if (number % 3 == 0)
        assert_winner(run, 0, 2);
    if (number % 3 == 1) {
        tune_run_cancel(run);
        tune_run_finish(run, NULL);
    }
    tune_run_destroy(run);
    assert_no_workers();
}

/* Under AddressSanitizer the heap's figures stay at 0, and its own check for leaks applies. */
TEST(a_hundred_runs_leak_no_memory_descriptor_or_worker)
{
    enum { WARM_UP = 20, SLACK_BYTES = 1024 }; /* less than the smallest block for each run */
    const int descriptors = descriptor_count();
    for (int i = 0; i < WARM_UP; i++)
        run_once(i);
    const struct mallinfo2 before = mallinfo2();
    for (int i = 0; i < 100; i++)
        run_once(i);
    const struct mallinfo2 after = mallinfo2();
    assert_in_range(after.uordblks + after.hblkhd, 0,
                    before.uordblks + before.hblkhd + SLACK_BYTES);
    assert_int_equal(descriptor_count(), descriptors);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(workers_outlive_the_threads_that_started_them),
        IN_FOLDER(one_thread_steps_two_runs_in_turn),
        IN_FOLDER(runs_on_four_threads_share_a_database_with_a_reader),
        IN_FOLDER(cancelling_ends_a_hanging_kernel_and_keeps_what_was_measured),
        IN_FOLDER(cancelling_ends_an_endless_strategy),
        IN_FOLDER(cancelling_ends_the_making_of_slow_data),
        IN_FOLDER(cancelling_ends_a_loop_of_slow_library_calls),
        IN_FOLDER(a_cancel_is_not_taken_for_a_source_that_cannot_be_read),
        IN_FOLDER(workers_do_not_hold_the_programs_descriptors),
        IN_FOLDER(a_run_that_is_cancelled_before_its_first_step_does_nothing),
        IN_FOLDER(a_hundred_runs_leak_no_memory_descriptor_or_worker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
