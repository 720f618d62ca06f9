#include "db/problems.h"

#include "base/json_text.h"
#include "base/text.h"
#include "db/bulk.h"
#include "db/objective_parts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const origin_names[ORIGIN_COUNT] = {"measured", "imported", "replayed"};

#define STATE_COLUMNS "p.id, settled, ties, baseline, baseline_us, tuned_baseline_us"

static tune_status read_state(sqlite3_stmt *row, void *context, tune_error *err)
{
    (void)err;
    stored_problem *p = context;
    p->id = sqlite3_column_int64(row, 0);
    p->settled = sqlite3_column_int(row, 1);
    p->ties = sqlite3_column_int(row, 2);
    text_copy(p->baseline, sizeof p->baseline, column_text(row, 3));
    p->baseline_us = sqlite3_column_double(row, 4);
    p->tuned_baseline_us = sqlite3_column_double(row, 5);
    return TUNE_OK;
}

static tune_status list_problem(sqlite3_stmt *row, void *out, tune_error *err)
{
    stored_problem *p = buffer_extend(out, sizeof *p);
    if (!p)
        return fail_no_memory(err);
    TRY(read_state(row, p, err));
    TRY(column_size(row, 6, &p->size, err));
    TRY(column_modes(row, 7, &p->cache, &p->origin, err));
    p->flops = sqlite3_column_double(row, 9);
    p->bytes = sqlite3_column_double(row, 10);
    p->shown = sqlite3_column_int(row, 11);
    p->leads_mode = sqlite3_column_int(row, 18);
    p->device = column_device(row, 12);
    return TUNE_OK;
}

static int compare_problems(const void *a, const void *b)
{
    const stored_problem *x = a, *y = b;
    int order = strcmp(x->device.name, y->device.name);
    for (int i = 0; order == 0 && i < MAX_RANK; i++)
        order = (x->size.extent[i] > y->size.extent[i]) - (x->size.extent[i] < y->size.extent[i]);
    return order ? order : (x->id > y->id) - (x->id < y->id);
}

tune_status db_list_problems(db *d, int64_t kernel, buffer *out, tune_error *err)
{
    TRY(sql_each(d,
                 QUERY("SELECT " STATE_COLUMNS ", size, cache, origin, flops, bytes,"
                       " EXISTS (SELECT 1 FROM shown_problems s WHERE s.id = p.id),"
                       " " DEVICE_COLUMNS ","
                       " p.id IS (SELECT q.id FROM problems q JOIN devices e ON e.id = q.device_id"
                       "   WHERE q.kernel_id = p.kernel_id AND q.size = p.size AND e.name = d.name"
                       "   AND q.cache = p.cache AND EXISTS"
                       "     (SELECT 1 FROM measurements WHERE problem_id = q.id AND stale = 0)"
                       "   ORDER BY q.origin <> 'measured', q.origin, e.sms DESC, e.arch DESC)"
                       " FROM problems p JOIN devices d ON d.id = device_id WHERE kernel_id = ?",
                       sql_int(kernel)),
                 list_problem, out, err));
    for (size_t i = 0; !db_ranks_by_time(d) && i < ITEM_COUNT(stored_problem, out); i++)
        TRY(ranking_read_state(d, &ITEMS(stored_problem, out)[i], err));
    if (out->length)
        qsort(out->data, ITEM_COUNT(stored_problem, out), sizeof(stored_problem), compare_problems);
    return TUNE_OK;
}

#define DEVICE_KEY(d) sql_text((d)->name), sql_int((d)->arch), sql_int((d)->sms)
#define PROBLEM_KEY(kernel, p, size)                                                               \
    sql_int(kernel), sql_text((size).text), sql_text(cache_mode_names[(p)->cache]),                \
        sql_text(origin_names[(p)->origin]), DEVICE_KEY(&(p)->device)

tune_status db_find_problem(db *d, int64_t kernel, stored_problem *p, tune_error *err)
{
    const size_text size = size_format(&p->size);
    TRY(sql_each(d,
                 QUERY("SELECT " STATE_COLUMNS " FROM problems p JOIN devices d ON d.id = device_id"
                       " WHERE kernel_id = ? AND size = ? AND cache = ? AND origin = ?"
                       " AND name = ? AND arch = ? AND sms = ?",
                       PROBLEM_KEY(kernel, p, size)),
                 read_state, p, err));
    return db_ranks_by_time(d) ? TUNE_OK : ranking_read_state(d, p, err);
}

tune_status db_put_problem(db *d, int64_t kernel, stored_problem *p, tune_error *err)
{
    const size_text size = size_format(&p->size);
    TRY(sql_run(d,
                QUERY("INSERT OR IGNORE INTO devices (" DEVICE_COLUMNS
                      ") VALUES (?, ?, ?, ?, ?, ?)",
                      DEVICE_KEY(&p->device), sql_int(p->device.max_shared),
                      sql_int(p->device.l2_bytes), sql_int(p->device.memory_bytes)),
                err));
    TRY(sql_run(
        d,
        QUERY("INSERT INTO problems (kernel_id, size, cache, origin, device_id, flops, bytes,"
              " volume) SELECT ?1, ?2, ?3, ?4, id, ?8, ?9, ?10 FROM devices"
              " WHERE name = ?5 AND arch = ?6 AND sms = ?7"
              " ON CONFLICT (kernel_id, size, device_id, cache, origin)"
              " DO UPDATE SET flops = ?8, bytes = ?9",
              PROBLEM_KEY(kernel, p, size), sql_real_or_null(p->flops), sql_real_or_null(p->bytes),
              sql_real(size_volume(&p->size))),
        err));
    stored_problem found = *p;
    TRY(db_find_problem(d, kernel, &found, err));
    p->id = found.id;
    return TUNE_OK;
}

#define SELECT_ROWS_WITH(winner, metrics, how)                                                     \
    "SELECT config, code, status, time_us, spread, samples, " RESOURCE_COLUMNS ","                 \
    " limit_s, message, finalist, " winner " AS winner, driver, nvrtc, flags, " metrics            \
    " FROM problems p JOIN measurements m " how " ON problem_id = p.id"                            \
    " WHERE p.id = ?1 AND stale = 0"
#define SELECT_ROWS(metrics, how) SELECT_ROWS_WITH("m.id IS winner_id", metrics, how)

static tune_status visit_row(sqlite3_stmt *row, void *context, tune_error *err)
{
    int verdict, disturbances;
    TRY(column_choice(row, 2, verdict_names, VERDICT_COUNT, &verdict, err));
    TRY(column_choice(row, 15, disturbance_names, DISTURBANCE_SETS, &disturbances, err));
    stored_row r = {
        .config = column_text(row, 0),
        .code = (uint64_t)sqlite3_column_int64(row, 1),
        .result = {.verdict = verdict,
                   .time_us = sqlite3_column_double(row, 3),
                   .spread = sqlite3_column_double(row, 4),
                   .sample_count = sqlite3_column_int(row, 5),
                   .disturbances = disturbances,
                   .needs = column_resources(row, 6),
                   .limit_s = sqlite3_column_double(row, 9)},
        .finalist = sqlite3_column_int(row, 11),
        .winner = sqlite3_column_int(row, 12),
        .driver = sqlite3_column_int(row, 13),
        .nvrtc = sqlite3_column_int(row, 14),
    };
    text_copy(r.result.message, sizeof r.result.message, column_text(row, 10));
    TRY(column_metrics(row, 16, &r.result, err));
    const row_walk *w = context;
    return w->visit(&r, w->context, err);
}

tune_status db_each_row(db *d, int64_t problem, row_choice which, row_visitor *visit, void *context,
                        tune_error *err)
{
#define AS_STORED " ORDER BY m.id"
#define RANKED " ORDER BY winner DESC, time_us IS NULL, time_us, status, config"
    static const char *const texts[][2][2] = {
        [ROWS_AS_STORED] = {{SELECT_ROWS("metrics", "") AS_STORED,
                             SELECT_ROWS("metrics", "NOT INDEXED") AS_STORED},
                            {SELECT_ROWS("NULL", "") AS_STORED,
                             SELECT_ROWS("NULL", "NOT INDEXED") AS_STORED}},
        [ROWS_RANKED] = {{SELECT_ROWS("metrics", "") RANKED,
                          SELECT_ROWS("metrics", "NOT INDEXED") RANKED},
                         {SELECT_ROWS("NULL", "") RANKED,
                          SELECT_ROWS("NULL", "NOT INDEXED") RANKED}},
    };
    static const char *const by_objective[] = {
        [ROWS_AS_STORED] = SELECT_ROWS_WITH(IS_RANKED_WINNER, "metrics", "") AS_STORED,
        [ROWS_RANKED] = SELECT_ROWS_WITH(IS_RANKED_WINNER, "metrics", "") BY_RANKING,
    };
    if (!db_ranks_by_time(d)) {
        ranking r;
        TRY(ranking_read(d, problem, &r, err));
        return sql_each(d, QUERY(by_objective[which], RANKING_VALUES(&r)), visit_row,
                        &(row_walk){visit, context}, err);
    }
    bool scans;
    TRY(sql_is_worth_a_scan(d, problem, &scans, err));
    return sql_each(d, QUERY(texts[which][d->is_format_1][scans], sql_int(problem)), visit_row,
                    &(row_walk){visit, context}, err);
}

static void write_samples(const outcome *o, buffer *out)
{
    for (int i = 0; i < o->sample_count; i++)
        buffer_printf(out, "%c%.7g", i ? ',' : '[', o->samples_us[i]);
    if (o->sample_count)
        buffer_add_text(out, "]");
}

static void write_metrics(const outcome *o, buffer *out)
{
    const int count = outcome_metric_count(o);
    for (int i = 0; i < count; i++) {
        buffer_add_text(out, i ? "," : "{");
        write_json_text(o->metrics[i].name, out);
        buffer_printf(out, ":%s%s", real_format(o->metrics[i].value).text,
                      i + 1 < count ? "" : "}");
    }
}

/* If another process has stored other code for the kernel meanwhile, the row is stored as stale. */
tune_status db_put_row(db *d, kernel_ref kernel, int64_t problem, const stored_row *row,
                       tune_error *err)
{
    const outcome *o = &row->result;
    SCOPED(buffer) samples = {0}, metrics = {0};
    write_samples(o, &samples);
    write_metrics(o, &metrics);
    if (samples.failed || metrics.failed)
        return fail_no_memory(err);
    const bool compiled = o->needs.registers > 0;
    const sql_value null = {0};
#define REPLACED_COLUMNS                                                                           \
    "stale, status, time_us, spread, samples, samples_us, finalist, registers, shared_bytes,"      \
    " spill_bytes, message, limit_s, driver, nvrtc, flags, metrics, stored_at"
#define REPLACED_VALUES                                                                            \
    "(SELECT files_hash <> ?5 FROM kernels WHERE id = ?4),"                                        \
    " ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20,"                      \
    " strftime('%Y-%m-%d %H:%M:%f')"
    return sql_run(
        d,
        QUERY("INSERT INTO measurements (problem_id, config, code, " REPLACED_COLUMNS ")"
              " VALUES (?1, ?2, ?3, " REPLACED_VALUES ") ON CONFLICT (problem_id, config, code)"
              " DO UPDATE SET (" REPLACED_COLUMNS ") = (" REPLACED_VALUES ")"
              " WHERE NOT (?21 AND status IN " FAULTS " AND ?6 NOT IN " FAULTS ")",
              sql_int(problem), sql_text(row->config), sql_int((int64_t)row->code),
              sql_int(kernel.id), sql_int((int64_t)kernel.files_hash),
              sql_text(verdict_names[o->verdict]), sql_real_or_null(o->time_us),
              o->sample_count > 1 ? sql_real(o->spread) : null, sql_int(o->sample_count),
              sql_text(samples.data), sql_int(row->finalist), sql_int_or_null(o->needs.registers),
              compiled ? sql_int(o->needs.static_shared) : null,
              compiled ? sql_int(o->needs.spill_bytes) : null,
              sql_text(*o->message ? o->message : NULL), sql_real_or_null(o->limit_s),
              sql_int_or_null(row->driver), sql_int_or_null(row->nvrtc),
              sql_text(o->disturbances ? disturbance_names[o->disturbances] : NULL),
              sql_text(metrics.data), sql_int(row->keeps_stored_fault)),
        err);
}

tune_status db_put_metrics(db *d, int64_t problem, const stored_row *row, tune_error *err)
{
    SCOPED(buffer) metrics = {0};
    write_metrics(&row->result, &metrics);
    TRY(buffer_status(&metrics, err));
    return sql_run(d,
                   QUERY("UPDATE OR FAIL measurements SET metrics = ?4 WHERE problem_id = ?1"
                         " AND config = ?2 AND code = ?3 AND status = 'ok' AND metrics IS NOT ?4",
                         sql_int(problem), sql_text(row->config), sql_int((int64_t)row->code),
                         sql_text(metrics.data)),
                   err);
}

tune_status db_remove_rows(db *d, int64_t problem, const buffer *configs, tune_error *err)
{
    const sql_value id = sql_int(problem);
    TRY(sql_run(d, QUERY("UPDATE problems SET winner_id = NULL WHERE id = ?", id), err));
    TRY(sql_run(d, QUERY("DELETE FROM searches WHERE problem_id = ?", id), err));
    FOR_EACH_ITEM (config, configs)
        TRY(sql_run(d,
                    QUERY("DELETE FROM measurements WHERE problem_id = ? AND config = ?", id,
                          sql_text(config)),
                    err));
    return db_update_winner(d, problem, err);
}

static tune_status update_fastest(db *d, int64_t problem, tune_error *err)
{
    /* The winner of a final stays unless another row is 5% faster, since a time from the search has
     * too few samples to beat it by less. */
    return sql_run(
        d,
        QUERY("WITH checked AS (SELECT m.id, m.time_us FROM problems p CROSS JOIN checks c"
              "   CROSS JOIN measurements m USING (problem_id, config, code)"
              "   WHERE c.problem_id = ?1 AND version > 0 AND" MAY_WIN
              "   ORDER BY +m.time_us, +m.config LIMIT 1),"
              " any_row AS (SELECT m.id, m.time_us FROM problems p CROSS JOIN measurements m"
              "   WHERE NOT EXISTS (SELECT 1 FROM checked) AND" MAY_WIN
              "   ORDER BY m.time_us, m.config LIMIT 1),"
              " fastest AS (SELECT *, 1 AS is_checked FROM checked"
              "   UNION ALL SELECT *, 0 FROM any_row)"
              " UPDATE problems SET settled = 0, ties = 0, winner_id = (SELECT coalesce("
              "   (SELECT m.id FROM problems p CROSS JOIN measurements m WHERE m.id = p.winner_id"
              "    AND finalist AND m.time_us < 1.05 * fastest.time_us"
              "    AND is_checked <= " IS_CHECKED " AND" MAY_WIN "), id) FROM fastest)"
              " WHERE id = ?1",
              sql_int(problem)),
        err);
}

tune_status db_update_winner(db *d, int64_t problem, tune_error *err)
{
    bool time_stands = false;
    if (!db_ranks_by_time(d)) {
        TRY(ranking_time_stands(d, problem, &time_stands, err));
        TRY(ranking_unsettle(d, problem, err));
    }
    if (!time_stands)
        TRY(update_fastest(d, problem, err));
    return db_review_winners(d, problem, err);
}

tune_status db_set_winner(db *d, const stored_problem *p, const stored_row *winner, tune_error *err)
{
    if (!db_ranks_by_time(d))
        return ranking_set_winner(d, p, winner, err);
    TRY(sql_run(d,
                QUERY("WITH winner AS (SELECT m.id FROM problems p CROSS JOIN measurements m"
                      "   WHERE config = ?2 AND code = ?3 AND" MAY_WIN ")"
                      " UPDATE problems SET winner_id = (SELECT id FROM winner),"
                      "   settled = 1, ties = ?4, baseline = ?5, baseline_us = ?6,"
                      "   tuned_baseline_us = ?7"
                      " WHERE id = ?1 AND EXISTS (SELECT 1 FROM winner)",
                      sql_int(p->id), sql_text(winner->config), sql_int((int64_t)winner->code),
                      sql_int(p->ties), sql_text(p->baseline_us > 0 ? p->baseline : NULL),
                      sql_real_or_null(p->baseline_us), sql_real_or_null(p->tuned_baseline_us)),
                err));
    return db_review_winners(d, p->id, err);
}

tune_status db_put_search(db *d, int64_t problem, uint64_t hash, tune_error *err)
{
    return sql_run(d,
                   QUERY("INSERT OR IGNORE INTO searches (problem_id, hash) VALUES (?, ?)",
                         sql_int(problem), sql_int((int64_t)hash)),
                   err);
}

tune_status db_has_search(db *d, int64_t problem, uint64_t hash, bool *found, tune_error *err)
{
    return sql_is_true(d,
                       QUERY("SELECT 1 FROM searches WHERE problem_id = ? AND hash = ?",
                             sql_int(problem), sql_int((int64_t)hash)),
                       found, err);
}

tune_status db_put_program(db *d, uint64_t unit, int arch, const program *p, tune_error *err)
{
    return sql_run(
        d,
        QUERY("INSERT OR REPLACE INTO programs (unit, arch, names, symbols, cubin, checksum)"
              " VALUES (?, ?, ?, ?, ?, ?)",
              sql_int((int64_t)unit), sql_int(arch), sql_blob(&p->names), sql_blob(&p->symbols),
              sql_blob(&p->image), sql_int((int64_t)program_checksum(p))),
        err);
}

typedef struct {
    const objective *objective;
    cost_visitor *visit;
    void *context;
} cost_walk;

static tune_status visit_cost(sqlite3_stmt *row, void *context, tune_error *err)
{
    const cost_walk *w = context;
    const bool has_failed = sqlite3_column_double(row, 1) <= 0;
    if (!has_failed && sqlite3_column_type(row, 2) == SQLITE_NULL)
        return TUNE_OK;
    return w->visit(column_text(row, 0),
                    has_failed ? INFINITY
                               : objective_cost(w->objective, sqlite3_column_double(row, 2)),
                    w->context, err);
}

/* Beside max(), SQLite takes a group's other columns from the row that has the maximum. */
tune_status db_each_past_cost(db *d, int64_t problem, bool stale, cost_visitor *visit,
                              void *context, tune_error *err)
{
    return sql_each(d,
                    QUERY("SELECT config, time_us, CASE ?3 WHEN '' THEN time_us ELSE"
                          "   (SELECT value FROM json_each(metrics) WHERE key = ?3) END,"
                          " max(id) FROM measurements WHERE problem_id = ?1"
                          " AND stale = (?2 OR NOT EXISTS"
                          "   (SELECT 1 FROM measurements WHERE problem_id = ?1 AND stale = 0))"
                          " GROUP BY config",
                          sql_int(problem), sql_int(stale), sql_text(d->ranking.metric)),
                    visit_cost, &(cost_walk){&d->ranking, visit, context}, err);
}
