/* merge.c - the steps of a merge. The sources are opened one at a time, and each at least twice:
 * first for its specs, since those decide which rows are current, and then for the rest. */
#include "db/merge_parts.h"

#include "base/file.h"
#include "db/bulk.h"

#include <string.h>
#include <unistd.h>

typedef tune_status input_reader(merge *m, db *from, tune_error *err);

tune_status merge_open_source(const char *path, db **out, tune_error *err)
{
    const tune_status status = db_open_as_committed(path, out, err);
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_DATABASE, "%s", err->message) : status;
}

static tune_status read_source(merge *m, db *from, input_reader *read, tune_error *err)
{
    TRY(sql_script(from, "PRAGMA temp_store = MEMORY; PRAGMA cache_size = -32768", err));
    TRY(db_begin(from, err)); /* closing ends it */
    TRY(merge_prepare_input(from, err));
    return read(m, from, err);
}

static tune_status read_sources(merge *m, input_reader *read, tune_error *err)
{
    for (size_t i = 0; i < m->source_count; i++) {
        TRY(cancel_check(m->hooks->cancel, err));
        if (file_is_same(m->sources[i], m->to->path))
            continue;
        db *from;
        TRY(merge_open_source(m->sources[i], &from, err));
        const tune_status status = read_source(m, from, read, err);
        db_close(from);
        TRY(status);
    }
    return TUNE_OK;
}

static tune_status update_staleness(sqlite3_stmt *row, void *context, tune_error *err)
{
    merge *m = context;
    const int64_t kernel = sqlite3_column_int64(row, 0);
    TRY(merge_revive_rows(m, kernel, err));
    TRY(merge_mark_superseded(m, kernel, err));
    return cancel_check(m->hooks->cancel, err);
}

static tune_status rank_kernel(sqlite3_stmt *row, void *context, tune_error *err)
{
    merge *m = context;
    const int64_t kernel = sqlite3_column_int64(row, 0);
    TRY(m->hooks->load(m->hooks->context, m->to, kernel, err));
    TRY(merge_choose_winners(m, kernel, err));
    TRY(m->hooks->refit(m->hooks->context, m->to, kernel, err));
    return cancel_check(m->hooks->cancel, err);
}

/* For an empty target it is quicker to build the index after the rows are in. */
static tune_status take_rows(merge *m, bool is_empty, tune_error *err)
{
    SCOPED(buffer) create_ranking = {0};
    if (is_empty)
        TRY(sql_drop_ranking(m->to, &create_ranking, err));
    TRY(read_sources(m, merge_copy_and_check, err));
    TRY(merge_choose_rows(m, err));
    TRY(sql_each(m->to, PLAIN_QUERY("SELECT id FROM kernels"), update_staleness, m, err));
    return is_empty ? sql_restore_ranking(m->to, &create_ranking, err) : TUNE_OK;
}

static tune_status count_rows(db *d, int64_t *rows, int64_t *set_aside, tune_error *err)
{
    TRY(sql_integer(d, PLAIN_QUERY("SELECT count(*) FROM measurements"), rows, err));
    TRY(sql_integer(d, PLAIN_QUERY("SELECT count(*) FROM merged_rows"), set_aside, err));
    *rows += *set_aside;
    return TUNE_OK;
}

static tune_status choose_specs(merge *m, tune_error *err)
{
    bool differ;
    TRY(sql_integer(m->to, PLAIN_QUERY("SELECT max(rowid) FROM merged_files"), &m->last_target_file,
                    err));
    TRY(merge_gather_specs(m, m->to, err));
    TRY(read_sources(m, merge_gather_specs, err));
    TRY(sql_is_true(m->to,
                    PLAIN_QUERY("SELECT 1 FROM input_specs GROUP BY kernel_id"
                                " HAVING min(version) <> max(version)"),
                    &differ, err));
    if (differ) { /* working out priorities reads every row */
        TRY(merge_gather_priorities(m, m->to, err));
        TRY(read_sources(m, merge_gather_priorities, err));
    }
    return merge_choose_specs(m, err);
}

/* Specs are read before their files are checked for damage. So if reading one failed, look for
 * damage, which is the more useful thing to report. */
static tune_status prefer_damage_error(merge *m, tune_status status, tune_error *err)
{
    if (status == TUNE_DATABASE)
        TRY(read_sources(m, merge_check, err));
    return status;
}

static tune_status merge_all(merge *m, tune_error *err)
{
    merge_report *report = m->report;
    int64_t before;
    report->unsettled = 0;
    TRY(merge_prepare_input(m->to, err));
    TRY(merge_check(m, m->to, err));
    TRY(count_rows(m->to, &before, &report->set_aside, err));
    TRY(merge_gather_target_finals(m, err));
    TRY(prefer_damage_error(m, choose_specs(m, err), err));
    TRY(take_rows(m, before == 0, err));
    TRY(merge_report_conflicts(m, err));
    TRY(sql_each(m->to, PLAIN_QUERY("SELECT id FROM kernels"), rank_kernel, m, err));
    TRY(count_rows(m->to, &report->rows, &report->set_aside, err));
    report->added = report->rows - before;
    return TUNE_OK;
}

static tune_status merge_in_transaction(merge *m, tune_error *err)
{
    /* Foreign keys need no checking, since every id that is inserted was looked up just before. The
     * cache's size is in KiB. */
    TRY(sql_script(m->to, "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -262144", err));
    TRY(db_begin(m->to, err));
    return db_end(m->to, merge_all(m, err), err);
}

static tune_status merge_into(merge *m, const char *path, tune_error *err)
{
    TRY(db_open(path, DB_WRITE, &m->to, err));
    const tune_status status = merge_in_transaction(m, err);
    db_close(m->to);
    return status;
}

/* Builds a new target under a temporary name, then links it into place. Unlike a rename, a link
 * fails if another process has created the target meanwhile; the result is then merged into that
 * file. */
static tune_status merge_via_temporary(merge *m, const char *target, const char *temporary,
                                       tune_error *err)
{
    db_remove(temporary); /* a killed merge with the same process id may have left one */
    tune_status status = merge_into(m, temporary, err);
    merge again = {
        .sources = &temporary, .source_count = 1, .hooks = m->hooks, .report = m->report};
    if (status == TUNE_OK && link(temporary, target) != 0)
        status = merge_into(&again, target, err);
    db_remove(temporary);
    const size_t length = strlen(temporary);
    if (status != TUNE_OK && strncmp(err->message, temporary, length) == 0)
        error_set(err, status, "%s%s", target, err->message + length);
    return status;
}

static tune_status check_source_exists(const char *path, tune_error *err)
{
    db *d = NULL;
    const tune_status status = access(path, R_OK) == 0 ? TUNE_OK : merge_open_source(path, &d, err);
    db_close(d);
    return status;
}

tune_status db_merge(const char *target, const char *const *paths, size_t count,
                     const merge_hooks *hooks, merge_report *out, tune_error *err)
{
    *out = (merge_report){0};
    merge m = {.sources = paths, .source_count = count, .hooks = hooks, .report = out};
    /* Report a typo in the last of many names at once, and before any folder is created. */
    for (size_t i = 0; i < count; i++)
        TRY(check_source_exists(paths[i], err));
    /* The journal of a deleted file would be played back into one that was linked in its place. */
    if (!*target || access(target, F_OK) == 0 || db_has_journal(target))
        return merge_into(&m, target, err);
    SCOPED(buffer) temporary = {0};
    path_of_temporary(target, &temporary);
    TRY(buffer_status(&temporary, err));
    return merge_via_temporary(&m, target, temporary.data, err);
}
