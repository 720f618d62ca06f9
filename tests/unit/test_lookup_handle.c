/* Opening, reloading, reading an answer, and all that can go wrong there. Times are made up. */
#include "unit/test_lookup.h"

#include "base/random.h"
#include "lookup/answer.h"

#include <fcntl.h>
#include <locale.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

static buffer bytes_of(const char *path)
{
    buffer bytes = {0};
    assert_ok(file_read(path, &bytes, &err));
    return bytes;
}

static void assert_holds(const char *path, const char *expected, size_t length)
{
    buffer bytes = bytes_of(path);
    assert_int_equal(bytes.length, length);
    assert_memory_equal(buffer_text(&bytes), expected, length);
    buffer_free(&bytes);
}

#define TYPED                                                                                      \
    SCALE("params = { BLOCK = { 32 }, WIDTH = { 1 }, F = { 0.5 }, B = { true }, T = { 'half' } }," \
          "defines = { G = function(F) return (F / 2) .. 'f' end }")

TEST(an_answer_tells_all_and_outlives_reload_and_close)
{
    store(TYPED, "device,size,time_ms\nA,16x64,0.0052\n");
    const tune_answer *a;
    assert_ok(ask("B", 90, 20, 65, &a));
    assert_ok(tune_reload(handle, &err));
    close_handle();
    double real = 0;
    int64_t integer;
    const char *text = NULL;
    assert_int_equal(int_of(a, "B"), 1);
    assert_ok(tune_answer_real(a, "F", &real, &err));
    assert_true(real == 0.5);
    assert_ok(tune_answer_text(a, "T", &text, &err));
    assert_string_equal(text, "half");
    assert_fails(tune_answer_int(a, "F", &integer, &err), TUNE_BAD_INPUT, "not an integer");
    assert_fails(tune_answer_real(a, "T", &real, &err), TUNE_BAD_INPUT, "not a number");
    assert_fails(tune_answer_int(a, "X", &integer, &err), TUNE_NOT_FOUND, "no tunable 'X'");
    assert_fails(tune_answer_int(a, NULL, &integer, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_answer_text(a, "T", NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_string_equal(tune_answer_tunable(a, 4), "WIDTH");
    assert_null(tune_answer_tunable(a, 5));
    assert_null(tune_answer_variant(a));
    assert_string_equal(tune_answer_json(a),
                        "{\"B\":true,\"BLOCK\":32,\"F\":0.5,\"T\":\"half\",\"WIDTH\":1}");
    assert_int_equal(tune_answer_step_count(a), 1);
    assert_string_equal(tune_answer_step(a, 0)->entry, "scale");
    assert_int_equal(tune_answer_step(a, 0)->grid[0], 3);
    assert_null(tune_answer_step(a, 1));
    assert_float_equal(tune_answer_time_us(a), 5.2, 1e-6);
    assert_int_equal(tune_answer_tuned_size(a)[1], 64);
    assert_string_equal(tune_answer_tuned_device(a), "A");
    tune_answer_release(a);
}

TEST(wrong_arguments_are_named)
{
    store_case();
    const tune_answer *a;
    const int64_t size[] = {8, 8, 8};
    assert_fails(tune_open(DB, 0, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_open(DB, 2, &handle, &err), TUNE_BAD_INPUT, "flags");
    assert_fails(tune_reload(NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(ask("A", 0, 8, 0, &a), TUNE_BAD_INPUT, "cols is 0");
    assert_fails(ask("A", 0, INT64_MIN, 8, &a), TUNE_BAD_INPUT, "rows is -");
    assert_fails(ask("A", 0, INT64_C(1) << 40, INT64_C(1) << 40, &a), TUNE_TOO_LARGE, "2^62");
    assert_fails(ask("A", -1, 8, 8, &a), TUNE_BAD_INPUT, "arch");
    assert_fails(tune_lookup(handle, "scal", "A", 0, size, 2, &a, &err), TUNE_NOT_FOUND,
                 "no kernel 'scal'; it has scale");
    assert_fails(tune_lookup(handle, "scale", "A", 0, size, 3, &a, &err), TUNE_BAD_INPUT,
                 "2 dimensions");
    assert_fails(tune_lookup(handle, "scale", "A", 0, size, 99, &a, &err), TUNE_BAD_INPUT,
                 "1 to 8");
    assert_fails(tune_lookup(NULL, "scale", "A", 0, size, 2, &a, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_lookup(handle, NULL, "A", 0, size, 2, &a, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_lookup(handle, "scale", "A", 0, NULL, 2, &a, &err), TUNE_BAD_INPUT, "NULL");
    assert_fails(tune_lookup(handle, "scale", "A", 0, size, 2, NULL, &err), TUNE_BAD_INPUT, "NULL");
    assert_int_equal(tune_lookup(handle, "x", "A", 0, size, 2, &a, NULL), TUNE_NOT_FOUND);
    assert_null(a);
}

static void assert_refused(const char *path, const char *cause)
{
    buffer before = bytes_of(path);
    assert_fails(tune_open(path, 0, &handle, &err), TUNE_DATABASE, cause);
    assert_null(handle);
    assert_holds(path, before.data, before.length);
    buffer_free(&before);
}

TEST(other_files_are_refused_and_left_alone)
{
    assert_fails(tune_open("none.db", 0, &handle, &err), TUNE_NOT_FOUND, "none.db");
    assert_int_equal(access("none.db", F_OK), -1);
    assert_fails(tune_open(".", 0, &handle, &err), TUNE_DATABASE, "not a plain file");
    assert_ok(file_write("text.db", HEADER, strlen(HEADER), &err));
    assert_refused("text.db", "not a database");
    run_sql("foreign.db", "CREATE TABLE kernels (name)");
    assert_refused("foreign.db", "another program's");
    store_case();
    run_sql(DB, "PRAGMA user_version = 1000");
    assert_refused(DB, "newer");
}

TEST(reading_leaves_a_read_only_folder_as_it_was)
{
    store_case();
    buffer before = bytes_of(DB);
    /* Modes do not stop root, but even a file that came and went would change the folder's time. */
    assert_int_equal(utimensat(AT_FDCWD, ".", (struct timespec[2]){{1, 0}, {1, 0}}, 0), 0);
    assert_int_equal(chmod(DB, 0444) | chmod(".", 0555), 0);
    assert_says("Card A", 0, 1023, 1023, "near 512 1");
    assert_ok(tune_reload(handle, &err));
    assert_says("Card A", 0, 1024, 1024, "exact 256 4");
    close_handle();
    struct stat about;
    assert_int_equal(stat(".", &about), 0);
    assert_int_equal(about.st_mtime, 1);
    assert_holds(DB, before.data, before.length);
    assert_int_equal(chmod(".", 0700), 0);
    buffer_free(&before);
}

TEST(a_stored_spec_that_has_changed_is_damage)
{
    store_case();
    run_sql(DB, "UPDATE files SET content = replace(content, 'BLOCK * WIDTH', 'BLOCK + WIDTH')");
    const tune_answer *a;
    assert_fails(ask("Card A", 0, 1024, 1024, &a), TUNE_DATABASE, "damaged");
}

/* Either a message, or an answer that is valid at an odd size. */
static tune_status ask_the_case(void)
{
    const tune_answer *a = NULL;
    err = (tune_error){0};
    tune_status status = handle ? TUNE_OK : tune_open(DB, 0, &handle, &err);
    if (status == TUNE_OK)
        status = ask("Card A", 0, 1023, 1023, &a);
    if (status == TUNE_OK) {
        assert_int_equal(int_of(a, "WIDTH"), 1);
        assert_in_range(tune_answer_step(a, 0)->grid[0] * int_of(a, "BLOCK"), 1023, 1024);
    } else {
        assert_int_equal(err.status, status);
        assert_string_not_equal(err.message, "");
    }
    tune_answer_release(a);
    return status;
}

static tune_status ask_a_copy(const char *bytes, size_t length)
{
    FILE *file = fopen(DB, "r+e");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file) | truncate(DB, (off_t)length), 0);
    const tune_status status = ask_the_case();
    close_handle();
    return status;
}

TEST(damage_gives_a_message_or_a_valid_answer)
{
    store_case();
    buffer whole = bytes_of(DB);
    for (size_t length = 0; length + 4096 <= whole.length; length += length < 128 ? 1 : 509)
        assert_int_not_equal(ask_a_copy(whole.data, length), TUNE_OK);
    rng r = {1};
    int refused = 0;
    for (int flips = 0; flips < 1500;) {
        unsigned char *byte = (unsigned char *)whole.data + rng_below(&r, whole.length);
        const unsigned char was = *byte;
        if (was == 0) /* mostly unused room */
            continue;
        *byte ^= 1U << rng_below(&r, 8);
        refused += ask_a_copy(whole.data, whole.length) != TUNE_OK;
        *byte = was;
        flips++;
    }
    assert_true(refused > 0);
    buffer_free(&whole);
}

TEST(a_reload_sees_more_tuning_and_a_new_file_and_survives_a_bad_one)
{
    store(SCALE(""), HEADER "A,sm_90,64x64,32,1,2,\n");
    assert_says("A", 0, 100, 100, "near 32 1");
    store(SCALE(""), HEADER "A,sm_90,100x100,64,1,1,\n");
    assert_ok(tune_reload(handle, &err));
    assert_says("A", 0, 100, 100, "exact 64 1");

    store_as("new.db", ORIGIN_MEASURED, spec_of(SCALE("")),
             HEADER "A,sm_90,99x99,256,1,1,\nA,sm_90,8x8,512,1,1,\n");
    assert_int_equal(rename("new.db", DB) | chdir("/"), 0);
    assert_ok(tune_reload(handle, &err));
    assert_says("A", 0, 100, 100, "near 256 1");

    assert_int_equal(chdir(folder) | unlink(DB), 0);
    assert_fails(tune_reload(handle, &err), TUNE_NOT_FOUND, "no database");
    assert_ok(file_write(DB, HEADER, strlen(HEADER), &err));
    assert_fails(tune_reload(handle, &err), TUNE_DATABASE, "not a database");
    assert_says("A", 0, 8, 8, "exact 512 1");
}

TEST(an_edit_behind_a_handle_mixes_no_old_code_with_new_rows)
{
    store(SCALE(DEFAULT), HEADER "A,sm_90,8x8,32,4,1,\nA,sm_90,8x8,128,1,,wrong_output\n"
                                 "A,sm_90,99x99,64,1,1,\n");
    assert_says("A", 0, 8, 8, "exact 32 4");
    store(SCALE(DEFAULT "flags = '-DNEW'"), HEADER "A,sm_90,99x99,256,1,1,\n");
    assert_says("A", 0, 99, 99, "no answer");
    assert_ok(tune_reload(handle, &err));
    assert_says("A", 0, 99, 99, "exact 256 1");
}

TEST(a_miss_is_noted_once_after_what_the_log_held)
{
    store(SCALE(""), HEADER "A,sm_90,64x64,32,4,2,\n");
    assert_ok(file_write("misses", "scale: 8x8", 10, &err));
    assert_int_equal(setenv("TUNE_MISS_LOG", "misses", 1), 0);
    for (int round = 0; round < 2; round++) {
        assert_says("A", 0, 64, 64, "exact 32 4");
        assert_says("A", 0, 8, 8, "near 32 4");
        assert_says("A", 0, 60, 60, "near 32 4");
        assert_says("B", 0, 60, 60, "borrowed 32 4");
        assert_says("A", 0, 63, 63, "no answer");
        const tune_answer *none;
        assert_int_equal(tune_lookup(handle, "untuned", "A", 0, (int64_t[]){5}, 1, &none, NULL),
                         TUNE_NOT_FOUND);
        close_handle();
    }
    static const char expected[] = "scale: 8x8\nscale: 60x60\nscale: 63x63\nuntuned: 5\n";
    assert_holds("misses", expected, strlen(expected));
    assert_int_equal(setenv("TUNE_MISS_LOG", "no/such/folder", 1), 0);
    assert_says("A", 0, 16, 16, "near 32 4");
}

static void ask_for_each_width(int count, const tune_answer **out)
{
    for (int i = 0; i < count; i++)
        assert_ok(ask("A", 0, 16, i + 1, &out[i]));
}

/* Cycles through the sizes twice. The first answers are held meanwhile, so an equal address can
 * only come from the cache. */
static int count_cached(int count)
{
    const tune_answer **answers = (const tune_answer **)calloc(2 * (size_t)count, sizeof(void *));
    assert_non_null(answers);
    ask_for_each_width(count, answers);
    ask_for_each_width(count, answers + count);
    close_handle();
    int cached = 0;
    for (int i = 0; i < count; i++) {
        assert_int_equal(tune_answer_step(answers[count + i], 0)->grid[0], i / 32 + 1);
        cached += answers[i] == answers[count + i];
        tune_answer_release(answers[i]);
        tune_answer_release(answers[count + i]);
    }
    free((void *)answers);
    return cached;
}

TEST(every_token_count_of_four_shapes_stays_cached)
{
    store(SCALE(""), HEADER "A,sm_90,64x64,32,1,1,\n");
    assert_int_equal(count_cached(4 * 32768), 4 * 32768);
}

/* Where the size is a macro, answers share nothing, so some 15,000 of them fill the cache. */
TEST(a_cycle_that_overflows_the_cache_still_finds_most_answers)
{
    store(SCALE("defines = function(cols) return { COLS = cols } end"),
          HEADER "A,sm_90,64x64,32,1,1,\n");
    assert_in_range(count_cached(17000), 12000, 16000);
}

TEST(an_answer_keeps_the_whole_plan_of_its_own_size)
{
    store_files("matmul", TESTS_DIR "/../kernels_src/matmul/f32.csv");
    assert_ok(tune_open(DB, 0, &handle, &err));
    spec *s;
    assert_ok(spec_open("matmul", &s, &err));
    rng r = {1};
    for (int n = 0; n < 300; n++) {
        size asked = {.rank = 3};
        for (int i = 0; i < asked.rank; i++)
            asked.extent[i] = 1 + (int64_t)rng_below(&r, UINT64_C(64) << rng_below(&r, 8));
        const tune_answer *a;
        config c;
        launch_plan kept, planned;
        assert_ok(tune_lookup(handle, "matmul", NULL, 0, asked.extent, asked.rank, &a, &err));
        answer_plan(a, &kept);
        point_to_config(&spec_about(s)->layout, a->served->point, &c);
        assert_ok(spec_launch(s, (setting){&asked, &a->served->device, &c}, &planned, &err));
        assert_int_equal(launch_plan_hash(0, &kept), launch_plan_hash(0, &planned));
        tune_answer_release(a);
    }
    spec_close(s);
}

static bool run(char *const *command)
{
    pid_t child;
    int status;
    return posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0 &&
           waitpid(child, &status, 0) == child && status == 0;
}

TEST(a_decimal_comma_changes_no_answer)
{
    store(TYPED, "device,size,time_ms\nA,16x64,1\n");
    const bool available =
        run((char *[]){"localedef", "-i", "de_DE", "-f", "ISO-8859-1", "./de", NULL}) &&
        setenv("LOCPATH", folder, 1) == 0 && setlocale(LC_ALL, "de");
    assert_true(run((char *[]){"rm", "-rf", "de", NULL}));
    if (!available)
        skip();
    const tune_answer *a;
    assert_ok(ask("A", 0, 16, 64, &a));
    assert_string_equal(localeconv()->decimal_point, ",");
    assert_non_null(setlocale(LC_ALL, "C"));
    assert_int_equal(tune_answer_match(a), TUNE_MATCH_EXACT);
    assert_contains(tune_answer_macros(a), "#define F 0.5\n");
    assert_contains(tune_answer_macros(a), "#define G 0.25f\n");
    tune_answer_release(a);
}

/* The sanitizers bring allocators of their own. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(__clang__)
TEST(any_allocation_may_fail)
{
    skip();
}
#else
void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_realloc(void *block, size_t bytes);

static long until_failure; /* 0 for never */

static bool must_fail(void)
{
    return until_failure > 0 && --until_failure == 0;
}

void *malloc(size_t bytes)
{
    return must_fail() ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return must_fail() ? NULL : __libc_calloc(count, bytes);
}

void *realloc(void *block, size_t bytes)
{
    return must_fail() ? NULL : __libc_realloc(block, bytes);
}

TEST(any_allocation_may_fail)
{
    store_case();
    long failures = 0;
    for (long nth = 1, left = 0; left == 0; nth++) {
        until_failure = nth;
        failures += ask_the_case() != TUNE_OK;
        left = until_failure;
        until_failure = 0;
        if (handle)
            assert_ok(tune_reload(handle, &err));
        assert_says("Card A", 0, 1023, 1023, "near 512 1");
        close_handle();
    }
    assert_true(failures > 100);
}
#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(an_answer_tells_all_and_outlives_reload_and_close),
        LOOKUP_TEST(wrong_arguments_are_named),
        LOOKUP_TEST(other_files_are_refused_and_left_alone),
        LOOKUP_TEST(reading_leaves_a_read_only_folder_as_it_was),
        LOOKUP_TEST(a_stored_spec_that_has_changed_is_damage),
        LOOKUP_TEST(damage_gives_a_message_or_a_valid_answer),
        LOOKUP_TEST(a_reload_sees_more_tuning_and_a_new_file_and_survives_a_bad_one),
        LOOKUP_TEST(an_edit_behind_a_handle_mixes_no_old_code_with_new_rows),
        LOOKUP_TEST(a_miss_is_noted_once_after_what_the_log_held),
        LOOKUP_TEST(every_token_count_of_four_shapes_stays_cached),
        LOOKUP_TEST(a_cycle_that_overflows_the_cache_still_finds_most_answers),
        LOOKUP_TEST(an_answer_keeps_the_whole_plan_of_its_own_size),
        LOOKUP_TEST(a_decimal_comma_changes_no_answer),
        LOOKUP_TEST(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
