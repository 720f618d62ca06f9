/* merge_check.c - looking an input over for damage. That takes a tenth of a merge's time, so a
 * source is checked on another thread while its rows are copied. */
#include "db/merge_parts.h"

#include <signal.h>
#include <string.h>

static tune_status expect_ok(sqlite3_stmt *row, void *context, tune_error *err)
{
    const char *finding = column_text(row, 0), *last_line = strrchr(finding, '\n');
    if (strcmp(finding, "ok") == 0)
        return TUNE_OK;
    return fail(err, TUNE_DATABASE, "%s is damaged: %.200s", db_path(context),
                last_line ? last_line + 1 : finding);
}

tune_status merge_check(db *d, tune_error *err)
{
    return sql_each(d, (sql_query){.text = "PRAGMA main.quick_check(1)"}, expect_ok, d, err);
}

static void *check_beside(void *context)
{
    side_check *c = context;
    db *own;
    c->status = merge_open_source(c->path, &own, &c->error);
    if (c->status == TUNE_OK)
        c->status = merge_check(own, &c->error);
    db_close(own);
    return NULL;
}

void merge_check_start(side_check *c, const char *path)
{
    *c = (side_check){.path = path};
    sigset_t all, before; /* the handlers expect the main thread */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    c->has_thread = sqlite3_threadsafe() && pthread_create(&c->thread, NULL, check_beside, c) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!c->has_thread)
        check_beside(c);
}

tune_status merge_check_end(side_check *c, tune_status status, tune_error *err)
{
    if (c->has_thread)
        pthread_join(c->thread, NULL); /* cannot fail, for a thread of our own */
    return c->status == TUNE_OK ? status : fail(err, c->status, "%s", c->error.message);
}
