/* merge_check.c - checking an input for damage. That takes a tenth of a merge's time, so a source
 * is checked on another thread while its rows are copied. */
#include "db/merge_parts.h"

#include "base/thread.h"

#include <string.h>

static tune_status expect_ok(sqlite3_stmt *row, void *context, tune_error *err)
{
    const char *finding = column_text(row, 0), *last_line = strrchr(finding, '\n');
    if (strcmp(finding, "ok") == 0)
        return TUNE_OK;
    return db_fail_damaged(context, err, last_line ? last_line + 1 : finding);
}

tune_status merge_check(merge *m, db *input, tune_error *err)
{
    (void)m;
    return sql_each(input, PLAIN_QUERY("PRAGMA main.quick_check(1)"), expect_ok, input, err);
}

typedef struct {
    const char *path;
    tune_status status;
    tune_error error;
} source_check;

static void *check_source(void *context)
{
    source_check *c = context;
    db *own;
    c->status = merge_open_source(c->path, &own, &c->error);
    if (c->status == TUNE_OK)
        c->status = merge_check(NULL, own, &c->error);
    db_close(own);
    return NULL;
}

tune_status merge_copy_and_check(merge *m, db *from, tune_error *err)
{
    source_check c = {.path = from->path};
    pthread_t thread;
    const bool has_thread = sqlite3_threadsafe() && thread_start(&thread, check_source, &c);
    if (!has_thread)
        check_source(&c);
    const tune_status status = merge_copy_rows(m, from, err);
    if (has_thread)
        pthread_join(thread, NULL); /* cannot fail, for a thread of our own */
    return c.status == TUNE_OK ? status : fail(err, c.status, "%s", c.error.message);
}
