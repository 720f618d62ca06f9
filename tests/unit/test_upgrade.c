/* A SIGKILL at any moment of the upgrade from format 1 loses nothing. A child process upgrades the
 * file, and kills itself just before or just after its Nth change to the disk, for every N. */
#include "unit/test_lookup.h"

#include <signal.h>
#include <sys/wait.h>

static int moments_left;

static void pass_a_moment(void)
{
    if (moments_left-- == 0)
        raise(SIGKILL);
}

/* These replace SQLite's system calls. Its build decides whether it uses write or pwrite. */

static ssize_t fatal_write(int fd, const void *bytes, size_t length)
{
    pass_a_moment();
    return write(fd, bytes, length);
}

static ssize_t fatal_pwrite(int fd, const void *bytes, size_t length, off_t offset)
{
    pass_a_moment();
    return pwrite(fd, bytes, length, offset);
}

/* Deleting the journal is what commits a transaction. */
static int fatal_unlink(const char *path)
{
    pass_a_moment();
    const int result = unlink(path);
    pass_a_moment();
    return result;
}

/* Returns false if the upgrade ended before that moment came. */
static bool kill_upgrade_at(int moment)
{
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        moments_left = moment;
        sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
        vfs->xSetSystemCall(vfs, "write", (sqlite3_syscall_ptr)fatal_write);
        vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)fatal_pwrite);
        vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)fatal_pwrite);
        vfs->xSetSystemCall(vfs, "unlink", (sqlite3_syscall_ptr)fatal_unlink);
        db *d;
        _exit(db_open(DB, DB_WRITE, &d, NULL) != TUNE_OK);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status != 0;
}

static buffer bytes_of(const char *path)
{
    buffer bytes = {0};
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char block[4096];
    for (size_t length; (length = fread(block, 1, sizeof block, file));)
        buffer_add(&bytes, block, length);
    assert_false(ferror(file) || fclose(file) != 0 || bytes.failed);
    return bytes;
}

static void lay_out(const buffer *bytes)
{
    db_remove(DB);
    FILE *file = fopen(DB, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes->data, 1, bytes->length, file), bytes->length);
    assert_int_equal(fclose(file), 0);
}

static bool file_holds(const buffer *expected)
{
    buffer bytes = bytes_of(DB);
    const bool is_same = bytes.length == expected->length &&
                         memcmp(buffer_text(&bytes), buffer_text(expected), bytes.length) == 0;
    buffer_free(&bytes);
    return is_same;
}

static void upgrade(void)
{
    db *d;
    assert_ok(db_open(DB, DB_WRITE, &d, &err));
    db_close(d);
}

/* cli/test_formats.py shows that an undisturbed upgrade keeps every row. So it is enough that,
 * after a kill, the next writer arrives at that same file, byte for byte. */
static void kill_at_every_moment(const char *fixture)
{
    buffer old = bytes_of(fixture);
    lay_out(&old);
    upgrade();
    buffer upgraded = bytes_of(DB);
    int half_written = 0, committed = 0;
    for (int moment = 0; lay_out(&old), kill_upgrade_at(moment); moment++) {
        const bool is_inside = db_has_journal(DB);
        half_written += is_inside && !file_holds(&old) && !file_holds(&upgraded);
        committed += !is_inside;

        db *d;
        assert_ok(db_open_as_committed(DB, &d, &err));
        db_close(d);
        if (is_inside && moment % 2) { /* the release that wrote it can still take it back */
            run_sql(DB, "SELECT * FROM best");
            assert_true(file_holds(&old));
        }
        upgrade();
        assert_true(file_holds(&upgraded));
    }
    assert_true(half_written >= 5);
    assert_int_equal(committed, 1); /* it is one transaction */
    buffer_free(&old);
    buffer_free(&upgraded);
}

TEST(a_kill_loses_nothing_of_format_1)
{
    kill_at_every_moment(TESTS_DIR "/fixtures/format_1.db");
}

TEST(a_kill_loses_nothing_of_a_merged_file)
{
    kill_at_every_moment(TESTS_DIR "/fixtures/format_1_merged.db");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LOOKUP_TEST(a_kill_loses_nothing_of_format_1),
        LOOKUP_TEST(a_kill_loses_nothing_of_a_merged_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
