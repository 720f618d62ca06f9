#include "db/rows.h"

#include "db/bulk.h"
#include "db/objective_parts.h"

#include <string.h>

typedef struct {
    db *db;
    full_row_visitor *visit;
    void *context;
    bool winner;
} full_row_walk;

static bool is_list_of_numbers(const char *text)
{
    return *text == '[' && strcmp(text + 1 + strspn(text + 1, "0123456789,.e+-"), "]") == 0;
}

static tune_status visit_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    const full_row_walk *w = context;
    int verdict;
    TRY(column_choice(row, 1, verdict_names, VERDICT_COUNT, &verdict, err));
    const full_row r = {
        .config = column_text(row, 0),
        .verdict = verdict,
        .time_us = sqlite3_column_double(row, 2),
        .spread = sqlite3_column_double(row, 3),
        .sample_count = sqlite3_column_int(row, 4),
        .needs = column_resources(row, 5),
        .finalist = sqlite3_column_int(row, 8),
        .flags = column_text(row, 9),
        .samples_us = column_text(row, 10),
        .message = column_text(row, 11),
        .winner = w->winner,
        .id = sqlite3_column_int64(row, 12),
    };
    if ((verdict == VERDICT_OK) != (r.time_us > 0 && r.time_us < 1e39) ||
        (*r.samples_us && !is_list_of_numbers(r.samples_us)))
        return fail(err, TUNE_DATABASE, "%s is damaged: a measurement makes no sense", w->db->path);
    return w->visit(&r, w->context, err);
}

#define SELECT_FULL(how)                                                                           \
    "SELECT config, status, time_us, spread, samples, " RESOURCE_COLUMNS ", finalist, flags,"      \
    " samples_us, message, id FROM measurements m " how " WHERE stale = 0 AND "
#define WINNER_ID "(SELECT winner_id FROM problems WHERE id = ?1)"
#define OTHERS_TIMED "problem_id = ?1 AND time_us > 0 AND id IS NOT " WINNER_ID
#define BY_TIME " ORDER BY time_us, id"

static tune_status each_by_objective(int64_t problem, row_kinds kinds, full_row_walk w,
                                     tune_error *err)
{
    static const char *const texts[] = {
        SELECT_FULL("") IS_RANKED_WINNER,
        SELECT_FULL("") "problem_id = ?1 AND time_us > 0 AND NOT " IS_RANKED_WINNER BY_RANKING,
    };
    ranking r;
    TRY(ranking_read(w.db, problem, &r, err));
    for (size_t i = 0; i < COUNT(texts); i++) {
        w.winner = i == 0;
        if (kinds >> i & 1)
            TRY(sql_each(w.db, QUERY(texts[i], RANKING_VALUES(&r)), visit_row, &w, err));
    }
    return TUNE_OK;
}

tune_status db_each_full_row(db *d, int64_t problem, row_kinds kinds, full_row_visitor *visit,
                             void *context, tune_error *err)
{
    static const char by_index[] = SELECT_FULL("") OTHERS_TIMED BY_TIME,
                      sorted[] = SELECT_FULL("NOT INDEXED") OTHERS_TIMED BY_TIME,
                      unsorted[] = SELECT_FULL("NOT INDEXED") OTHERS_TIMED;
    if (!db_ranks_by_time(d)) {
        TRY(each_by_objective(problem, kinds, (full_row_walk){d, visit, context, false}, err));
        kinds &= FAILED_ROWS;
    }
    bool scans = false;
    if (kinds & OTHER_TIMED_ROWS)
        TRY(sql_is_worth_a_scan(d, problem, &scans, err));
    const char *const scan = kinds & IN_ANY_ORDER ? unsorted : sorted;
    const char *const texts[] = {
        SELECT_FULL("") "id = " WINNER_ID,
        scans ? scan : by_index,
        SELECT_FULL("") "problem_id = ?1 AND time_us IS NULL ORDER BY id",
    };
    for (size_t i = 0; i < COUNT(texts); i++)
        if (kinds >> i & 1)
            TRY(sql_each(d, QUERY(texts[i], sql_int(problem)), visit_row,
                         &(full_row_walk){d, visit, context, i == 0}, err));
    return TUNE_OK;
}

tune_status db_widen_cache(db *d, tune_error *err)
{
    return sql_script(d, "PRAGMA cache_size = -262144", err);
}

tune_status db_has_row(db *d, int64_t problem, const stored_row *row, bool *has, tune_error *err)
{
    return sql_is_true(d,
                       QUERY("SELECT NOT stale AND status = ?4 AND time_us IS ?5 FROM measurements"
                             " WHERE problem_id = ?1 AND config = ?2 AND code = ?3",
                             sql_int(problem), sql_text(row->config), sql_int((int64_t)row->code),
                             sql_text(verdict_names[row->result.verdict]),
                             sql_real_or_null(row->result.time_us)),
                       has, err);
}

tune_status db_put_baselines(db *d, const stored_problem *p, tune_error *err)
{
    if (p->baseline_us == 0)
        return TUNE_OK;
    return sql_run(d,
                   QUERY("UPDATE problems SET baseline = ?, baseline_us = ?, tuned_baseline_us = ?"
                         " WHERE id = ?",
                         sql_text(p->baseline), sql_real((float)p->baseline_us),
                         sql_real_or_null((float)p->tuned_baseline_us), sql_int(p->id)),
                   err);
}

static tune_status take_metrics(sqlite3_stmt *row, void *out, tune_error *err)
{
    return column_metrics(row, 0, out, err);
}

tune_status db_get_metrics(db *d, int64_t row, outcome *out, tune_error *err)
{
    return sql_each(d, QUERY("SELECT metrics FROM measurements WHERE id = ?", sql_int(row)),
                    take_metrics, out, err);
}

tune_status db_get_cache_heading(db *d, int64_t kernel, buffer *out, tune_error *err)
{
    if (d->is_format_1)
        return TUNE_OK;
    return sql_each(d,
                    QUERY("SELECT cache_heading FROM kernels WHERE id = ? AND cache_heading <> ''",
                          sql_int(kernel)),
                    sql_append_text, out, err);
}

tune_status db_put_cache_heading(db *d, int64_t kernel, const char *json, tune_error *err)
{
    return sql_run(d,
                   QUERY("UPDATE kernels SET cache_heading = ?2 WHERE id = ?1"
                         " AND cache_heading IS NOT ?2",
                         sql_int(kernel), sql_text(json)),
                   err);
}
