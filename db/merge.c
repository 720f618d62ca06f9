/* merge.c - the steps of a merge. The sources are opened one at a time, and each at least twice:
 * first for its specs, since those decide which rows are current, and then for the rest. */
#include "db/merge_parts.h"

#include "base/file.h"
#include "db/bulk.h"

#include <string.h>
#include <unistd.h>

typedef struct {
    const char *const *paths;
    size_t count;
} source_list;

typedef tune_status input_reader(merge *m, db *from, tune_error *err);

static tune_status gather_specs(merge *m, db *from, tune_error *err)
{
    if (from->was_cut_short && from != m->to)
        m->hooks->note_cut_short(m->hooks->context, from->path);
    return merge_gather_specs(m, from, err);
}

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

static tune_status read_sources(merge *m, source_list sources, input_reader *read, tune_error *err)
{
    for (size_t i = 0; i < sources.count; i++) {
        TRY(cancel_check(m->hooks->cancel, err));
        if (file_is_same(sources.paths[i], m->to->path))
            continue;
        db *from;
        TRY(merge_open_source(sources.paths[i], &from, err));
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
    return cancel_check(m->hooks->cancel, err);
}

static tune_status take_rows(merge *m, source_list sources, tune_error *err)
{
    TRY(read_sources(m, sources, merge_copy_and_check, err));
    TRY(merge_choose_rows(m, err));
    return sql_each(m->to, (sql_query){.text = "SELECT id FROM kernels"}, update_staleness, m, err);
}

/* For an empty target, where it is quicker to build the index after the rows are in. */
static tune_status take_rows_then_index(merge *m, source_list sources, tune_error *err)
{
    buffer create = {0};
    tune_status status = sql_drop_ranking(m->to, &create, err);
    if (status == TUNE_OK)
        status = take_rows(m, sources, err);
    if (status == TUNE_OK)
        status = sql_restore_ranking(m->to, &create, err);
    buffer_free(&create);
    return status;
}

static tune_status count_rows(db *d, int64_t *rows, int64_t *set_aside, tune_error *err)
{
    TRY(sql_integer(d, (sql_query){.text = "SELECT count(*) FROM measurements"}, rows, err));
    TRY(sql_integer(d, (sql_query){.text = "SELECT count(*) FROM merged_rows"}, set_aside, err));
    *rows += *set_aside;
    return TUNE_OK;
}

static tune_status choose_specs(merge *m, source_list sources, tune_error *err)
{
    bool differ;
    TRY(sql_integer(m->to, (sql_query){.text = "SELECT max(rowid) FROM merged_files"},
                    &m->last_target_file, err));
    TRY(gather_specs(m, m->to, err));
    TRY(read_sources(m, sources, gather_specs, err));
    TRY(merge_specs_differ(m, &differ, err));
    if (differ) { /* working out priorities reads every row */
        TRY(merge_gather_priorities(m, m->to, err));
        TRY(read_sources(m, sources, merge_gather_priorities, err));
    }
    return merge_choose_specs(m, err);
}

/* Specs are read before their files are checked for damage. So if reading one failed, look for
 * damage, which is the more useful thing to report. */
static tune_status prefer_damage_error(merge *m, source_list sources, tune_status status,
                                       tune_error *err)
{
    if (status == TUNE_DATABASE)
        TRY(read_sources(m, sources, merge_check, err));
    return status;
}

static tune_status merge_all(merge *m, source_list sources, tune_error *err)
{
    merge_report *report = m->report;
    int64_t before;
    report->unsettled = 0;
    TRY(merge_prepare_input(m->to, err));
    TRY(merge_check(m, m->to, err));
    TRY(count_rows(m->to, &before, &report->set_aside, err));
    TRY(merge_gather_target_finals(m, err));
    TRY(prefer_damage_error(m, sources, choose_specs(m, sources, err), err));
    TRY(before ? take_rows(m, sources, err) : take_rows_then_index(m, sources, err));
    TRY(merge_report_conflicts(m, err));
    TRY(sql_each(m->to, (sql_query){.text = "SELECT id FROM kernels"}, rank_kernel, m, err));
    TRY(count_rows(m->to, &report->rows, &report->set_aside, err));
    report->added = report->rows - before;
    return TUNE_OK;
}

static tune_status merge_in_transaction(merge *m, source_list sources, tune_error *err)
{
    /* Foreign keys need no checking, since every id that is inserted was looked up just before. The
     * cache's size is in KiB. */
    TRY(sql_script(m->to, "PRAGMA foreign_keys = OFF; PRAGMA cache_size = -262144", err));
    TRY(db_begin(m->to, err));
    return db_end(m->to, merge_all(m, sources, err), err);
}

static tune_status merge_into(merge *m, const char *path, source_list sources, tune_error *err)
{
    TRY(db_open(path, DB_WRITE, &m->to, err));
    const tune_status status = merge_in_transaction(m, sources, err);
    db_close(m->to);
    m->to = NULL;
    return status;
}

/* Builds a new target under a temporary name, then links it into place. Unlike a rename, a link
 * fails if another process has created the target meanwhile; the result is then merged into that
 * file. */
static tune_status merge_via_temporary(merge *m, const char *target, const char *temporary,
                                       source_list sources, tune_error *err)
{
    db_remove(temporary); /* a killed merge with the same process id may have left one */
    tune_status status = merge_into(m, temporary, sources, err);
    if (status == TUNE_OK && link(temporary, target) != 0)
        status = merge_into(m, target, (source_list){&temporary, 1}, err);
    db_remove(temporary);
    const size_t length = strlen(temporary);
    if (status != TUNE_OK && strncmp(err->message, temporary, length) == 0)
        error_set(err, status, "%s%s", target, err->message + length);
    return status;
}

/* This comes first, so that a typo in the last of many names is reported at once, and before any
 * folder is created. */
static tune_status check_sources_exist(source_list sources, tune_error *err)
{
    for (size_t i = 0; i < sources.count; i++) {
        db *d = NULL;
        const tune_status status = access(sources.paths[i], R_OK) == 0
                                       ? TUNE_OK
                                       : merge_open_source(sources.paths[i], &d, err);
        db_close(d);
        TRY(status);
    }
    return TUNE_OK;
}

tune_status db_merge(const char *target, const char *const *paths, size_t count,
                     const merge_hooks *hooks, merge_report *out, tune_error *err)
{
    *out = (merge_report){0};
    merge m = {.hooks = hooks, .report = out};
    const source_list sources = {paths, count};
    TRY(check_sources_exist(sources, err));
    /* The journal of a deleted file would be played back into one that was linked in its place. */
    if (!*target || access(target, F_OK) == 0 || db_has_journal(target))
        return merge_into(&m, target, sources, err);
    buffer temporary = {0};
    path_of_draft(target, &temporary);
    tune_status status = buffer_status(&temporary, err);
    if (status == TUNE_OK)
        status = merge_via_temporary(&m, target, temporary.data, sources, err);
    buffer_free(&temporary);
    return status;
}
