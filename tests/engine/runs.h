/* runs.h - what the tests of tune_engine.h share: a scratch folder, and a spec whose times and
 * faults are scripted as tests/fake_gpu/fake_gpu.c describes. Include it first. */
#ifndef ENGINE_RUNS_H
#define ENGINE_RUNS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <ftw.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <tune_engine.h>
#include <unistd.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)
#define IN_FOLDER(name) cmocka_unit_test_setup_teardown(name, enter_folder, leave_folder)

static _Thread_local tune_error err;

#define stop(...) (print_error(__VA_ARGS__), print_error("\n"), _fail(__FILE__, __LINE__), abort())
#define assert_ok(call) ((call) == TUNE_OK ? (void)0 : stop("%s: %s", #call, err.message))
#define assert_contains(text, part)                                                                \
    (strstr((text), (part)) ? (void)0 : stop("'%s' is not in '%s'", (part), (text)))
#define assert_fails(call, expected, part)                                                         \
    do {                                                                                           \
        assert_int_equal((call), (expected));                                                      \
        assert_int_equal(err.status, (expected));                                                  \
        assert_contains(err.message, (part));                                                      \
    } while (0)

/* X = 1 takes the first of `times` in microseconds. `act` is the value of the argument fake_act. */
#define SCRIPT(fields, times, act, fill)                                                           \
    "local WRONG, CRASH, HANG = 1, 4, 5\n"                                                         \
    "local times = {" times "}\n"                                                                  \
    "local function elements(n) return n end\n"                                                    \
    "return tune.kernel { name = 'scripted', size = { 'n' }, source = 'scripted.cu',\n"            \
    "  entry = 'scripted', params = { X = tune.range(1, #times) }, block = 32, grid = 1,\n"        \
    "  default = { X = 1 }, " fields " args = {\n"                                                 \
    "    { 'x', 'f32', len = elements, fill = " fill " },\n"                                       \
    "    { 'y', 'f32', len = elements, role = 'out' }, { 'n', 'i32' },\n"                          \
    "    { 'fake_us', 'f64', value = function(X) return times[X] end },\n"                         \
    "    { 'fake_act', 'f64', value = " act " } } }\n"
#define ACTING_SPEC(times, act) SCRIPT("", times, act, "nil")
#define SPEC(times, acts) ACTING_SPEC(times, "function(X) return ({" acts "})[X] or 0 end")

static char folder[32];

static inline void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        stop("cannot write %s", path);
}

static inline int enter_folder(__attribute__((unused)) void **state)
{
    snprintf(folder, sizeof folder, "/tmp/tune-test-XXXXXX");
    if (!mkdtemp(folder) || chdir(folder) != 0)
        return 1;
    write_file("scripted.cu",
               "extern \"C\" __global__ void scripted(const float *x, float *y, int n,"
               " double us, double act) { y[0] = x[0]; }\n");
    return setenv("TUNE_DB", "tune.db", 1) || setenv("XDG_CACHE_HOME", CACHE_DIR, 1);
}

static inline int remove_entry(const char *path, const struct stat *about, int type, struct FTW *at)
{
    (void)about, (void)type, (void)at;
    return remove(path);
}

static inline int leave_folder(__attribute__((unused)) void **state)
{
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static inline tune_run_options options_for(const char *spec)
{
    tune_run_options options = tune_run_defaults();
    options.spec_text = spec;
    options.sizes = "100";
    options.strategy = "exhaustive";
    options.program = TUNE_FAKE;
    options.jobs = 2;
    return options;
}

static inline tune_run *create(tune_run_options options)
{
    tune_run *run;
    assert_ok(tune_run_create("scripted.lua", &options, &run, &err));
    return run;
}

static inline void assert_winner(const tune_run *run, size_t index, int x)
{
    char config[32];
    snprintf(config, sizeof config, "{\"X\":%d}", x);
    const tune_result *result = tune_run_result(run, index);
    assert_non_null(result);
    assert_int_equal(result->status, TUNE_OK);
    assert_string_equal(result->config, config);
    assert_true(result->settled);
}

/* Neither running nor waiting to be reaped. */
static inline void assert_no_workers(void)
{
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
    assert_int_equal(errno, ECHILD);
}

static inline void assert_served(int64_t size, int x, tune_checked checked)
{
    tune_db *db;
    const tune_answer *answer;
    int64_t served;
    assert_ok(tune_open(NULL, 0, &db, &err));
    assert_ok(tune_lookup(db, "scripted", NULL, 0, &size, 1, &answer, &err));
    assert_ok(tune_answer_int(answer, "X", &served, &err));
    assert_int_equal(served, x);
    assert_int_equal(tune_answer_checked(answer), checked);
    tune_answer_release(answer);
    tune_close(db);
}

#endif
