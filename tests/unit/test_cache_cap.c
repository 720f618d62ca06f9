/* The CUBIN cache under a cap of 1 MiB. */
#include "unit/folder.h"

#include "compile/cache.h"
#include "compile/cache_cap.h"
#include "compile/pool.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <utime.h>

enum { ENTRY_BYTES = 32 << 10, ENTRIES_IN_CAP = 32 };

static void use_folder(void)
{
    assert_int_equal(setenv("XDG_CACHE_HOME", folder, 1), 0);
    assert_int_equal(setenv("TUNE_CACHE_MIB", "1", 1), 0);
}

static bool store(uint64_t key)
{
    SCOPED(program) p = {0};
    return buffer_extend(&p.image, ENTRY_BYTES - 1024) && cache_store(key, &p);
}

static bool load(uint64_t key)
{
    SCOPED(program) p = {0};
    return cache_load(key, &p);
}

static int count_entries(uint64_t keys)
{
    int count = 0;
    for (uint64_t key = 0; key < keys; key++)
        count += load(key);
    return count;
}

static int age_by_an_hour(const char *path, const struct stat *about, int kind)
{
    return kind == FTW_F ? utime(path, &(struct utimbuf){0, about->st_mtime - 3600}) : 0;
}

TEST(the_entries_that_were_used_longest_ago_go_first)
{
    use_folder();
    for (uint64_t key = 0; key < 100; key++) {
        assert_true(store(key));
        assert_int_equal(ftw(folder, age_by_an_hour, 8), 0);
        assert_true(load(0));
    }
    assert_false(load(1));
    assert_false(load(100 - ENTRIES_IN_CAP));
    assert_true(load(80));
    assert_in_range(count_entries(100), ENTRIES_IN_CAP * 7 / 8, ENTRIES_IN_CAP);
}

#define OLD_ENTRY "tune/cubins-1/00/0023456789abcdef"

static void put_old(const char *name)
{
    put(name, "");
    assert_int_equal(truncate(path_of(name).text, 2 << 20), 0);
    assert_int_equal(utime(path_of(name).text, &(struct utimbuf){1, 1}), 0);
}

TEST(the_folders_of_earlier_versions_count_and_nothing_else_does)
{
    use_folder();
    put_old(OLD_ENTRY);
    const char *const kept[] = {"tune/notes/00/0023456789abcdef", "elsewhere/0123456789abcdef",
                                "tune/cubins-saved/00/0023456789abcdef",
                                "tune/cubins-1/mine/0023456789abcdef",
                                "tune/cubins-1/00/0023456789abcdef.sass"};
    for (size_t i = 0; i < COUNT(kept); i++)
        put_old(kept[i]);
    assert_int_equal(symlink(path_of("elsewhere").text, path_of("tune/cubins-1/01").text), 0);
    assert_true(store(7));
    assert_true(load(7));
    assert_int_not_equal(access(path_of(OLD_ENTRY).text, F_OK), 0);
    for (size_t i = 0; i < COUNT(kept); i++)
        assert_int_equal(access(path_of(kept[i]).text, F_OK), 0);
}

TEST(most_stores_do_not_look_at_the_other_entries)
{
    use_folder();
    assert_true(store(0));
    put_old(OLD_ENTRY);
    assert_true(store(1));
    assert_int_equal(access(path_of(OLD_ENTRY).text, F_OK), 0);
}

TEST(processes_share_the_cap)
{
    enum { PROCESSES = 4, EACH = 100 };
    use_folder();
    for (uint64_t i = 0; i < PROCESSES; i++) {
        if (fork() != 0)
            continue;
        for (uint64_t key = i * EACH; key < (i + 1) * EACH; key++)
            store(key);
        _exit(0);
    }
    for (int i = 0, status = -1; i < PROCESSES; i++)
        assert_true(wait(&status) > 0 && status == 0);
    /* A process may store one entry between another's count and its reset of the tally. */
    assert_in_range(count_entries((uint64_t)PROCESSES * EACH), ENTRIES_IN_CAP / 2,
                    ENTRIES_IN_CAP + PROCESSES);
}

TEST(a_cap_that_is_no_size_is_refused)
{
    const char *const bad[] = {"2G", "0", "-1", "1.5", "9223372036854775807"};
    pool *p;
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_int_equal(setenv("TUNE_CACHE_MIB", bad[i], 1), 0);
        assert_fails(pool_create("tune", 1, 90, 1, &p, &err), TUNE_BAD_INPUT, "TUNE_CACHE_MIB");
    }
    int64_t cap = 0;
    assert_int_equal(unsetenv("TUNE_CACHE_MIB"), 0);
    assert_ok(cache_cap(&cap, &err));
    assert_int_equal(cap, 1 << 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_entries_that_were_used_longest_ago_go_first),
        IN_FOLDER(the_folders_of_earlier_versions_count_and_nothing_else_does),
        IN_FOLDER(most_stores_do_not_look_at_the_other_entries),
        IN_FOLDER(processes_share_the_cap),
        cmocka_unit_test(a_cap_that_is_no_size_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
