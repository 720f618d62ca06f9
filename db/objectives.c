#include "db/objective_parts.h"

#include "base/text.h"

#include <math.h>
#include <string.h>

/* A row that has had no final displaces a winner only by the first of these margins. By the second
 * it makes a new final due, unless the last one ended in a tie. */
#define CLEAR_LEAD 0.05
#define SMALL_LEAD 0.01

#define OBJECTIVE_VALUES(o)                                                                        \
    sql_text(objective_name(o)), sql_int((o)->maximizes), sql_real((o)->within)
#define OWN_OBJECTIVE                                                                              \
    "SELECT " OBJECTIVE_COLUMNS                                                                    \
    " FROM kernels WHERE id = (SELECT kernel_id FROM problems WHERE id = ?1)"
#define WINNER_KEY "(w.problem_id, w.objective, w.maximizes, w.within) = (?1, ?2, ?3, ?4)"

tune_status db_rank_by(db *d, const objective *o, tune_error *err)
{
    if (d->is_format_1 && !objective_is_time(o))
        return fail(err, TUNE_NOT_FOUND, "%s has only times, and no %s", d->path, o->metric);
    d->ranking = *o;
    return TUNE_OK;
}

const objective *db_ranking(const db *d)
{
    return &d->ranking;
}

static tune_status take_objective(sqlite3_stmt *row, void *out, tune_error *err)
{
    const char *name = column_text(row, 0);
    objective *o = out;
    *o = (objective){0};
    if (strcmp(name, "time") == 0)
        return TUNE_OK;
    *o = (objective){.maximizes = sqlite3_column_int(row, 1),
                     .within = sqlite3_column_double(row, 2)};
    text_copy(o->metric, sizeof o->metric, name);
    if (metric_name_is_valid(name) && o->within >= 0 && isfinite(o->within))
        return TUNE_OK;
    return fail(err, TUNE_DATABASE, "%s is damaged: an objective makes no sense",
                sqlite3_db_filename(sqlite3_db_handle(row), "main"));
}

tune_status db_get_objective(db *d, int64_t kernel, objective *out, tune_error *err)
{
    *out = (objective){0};
    if (d->is_format_1)
        return TUNE_OK;
    return sql_each(
        d, QUERY("SELECT " OBJECTIVE_COLUMNS " FROM kernels WHERE id = ?", sql_int(kernel)),
        take_objective, out, err);
}

static tune_status review_listed_problem(sqlite3_stmt *row, void *d, tune_error *err)
{
    return db_review_winners(d, sqlite3_column_int64(row, 0), err);
}

tune_status db_put_objective(db *d, int64_t kernel, const objective *o, tune_error *err)
{
    TRY(sql_run(d,
                QUERY("UPDATE kernels SET (" OBJECTIVE_COLUMNS ") = (?2, ?3, ?4)"
                      " WHERE id = ?1 AND (" OBJECTIVE_COLUMNS ") <> (?2, ?3, ?4)",
                      sql_int(kernel), OBJECTIVE_VALUES(o)),
                err));
    if (sqlite3_changes(d->sql) == 0)
        return TUNE_OK;
    return sql_each(d, QUERY("SELECT id FROM problems WHERE kernel_id = ?", sql_int(kernel)),
                    review_listed_problem, d, err);
}

tune_status db_has_metric(db *d, int64_t kernel, const char *name, bool *has, tune_error *err)
{
    *has = false;
    if (d->is_format_1)
        return TUNE_OK;
    return sql_is_true(
        d,
        QUERY("SELECT 1 FROM problems p CROSS JOIN measurements m ON problem_id = p.id,"
              " json_each(m.metrics) WHERE kernel_id = ? AND stale = 0 AND key = ?"
              " LIMIT 1",
              sql_int(kernel), sql_text(name)),
        has, err);
}

tune_status db_list_metrics(db *d, int64_t problem, buffer *out, tune_error *err)
{
    if (d->is_format_1)
        return TUNE_OK;
    return sql_each(d,
                    QUERY("SELECT DISTINCT key FROM measurements m, json_each(m.metrics)"
                          " WHERE problem_id = ? AND stale = 0 AND metrics IS NOT NULL ORDER BY 1",
                          sql_int(problem)),
                    sql_append_item, out, err);
}

static tune_status take_stored(sqlite3_stmt *row, void *out, tune_error *err)
{
    (void)err;
    ranking *r = out;
    r->winner = sqlite3_column_int64(row, 0);
    r->is_settled = sqlite3_column_int(row, 1);
    r->ties = sqlite3_column_int(row, 2);
    if (r->objective.within > 0)
        r->slowest_us = (1 + r->objective.within) * sqlite3_column_double(row, 3);
    return TUNE_OK;
}

static tune_status read_stored(db *d, int64_t problem, const objective *o, ranking *out,
                               tune_error *err)
{
    *out = (ranking){problem, *o, .slowest_us = INFINITY};
    return sql_each(
        d,
        QUERY("SELECT (SELECT id FROM measurements m WHERE (m.problem_id, m.config, m.code)"
              "   = (w.problem_id, w.config, w.code) AND NOT stale AND +time_us > 0), "
              " w.settled, w.ties, (SELECT time_us FROM measurements WHERE id = winner_id)"
              " FROM problems p LEFT JOIN winners w ON " WINNER_KEY " WHERE p.id = ?1",
              sql_int(problem), OBJECTIVE_VALUES(o)),
        take_stored, out, err);
}

typedef struct {
    int64_t id; /* 0 if there is none */
    double cost;
    bool counts, is_checked;
} candidate;

typedef struct {
    int64_t stored_id;
    candidate best, best_checked, stored;
} candidates;

static tune_status take_candidate(sqlite3_stmt *row, void *context, tune_error *err)
{
    (void)err;
    candidates *all = context;
    const candidate c = {sqlite3_column_int64(row, 0), sqlite3_column_double(row, 1),
                         sqlite3_column_type(row, 1) != SQLITE_NULL, sqlite3_column_int(row, 2)};
    if (!all->best.id)
        all->best = c;
    if (!all->best_checked.id && c.is_checked)
        all->best_checked = c;
    if (c.id == all->stored_id)
        all->stored = c;
    return TUNE_OK;
}

static bool leads_by(const candidate *c, const candidate *other, double margin)
{
    return c->cost < other->cost - margin * fabs(other->cost);
}

/* A stored winner is what programs get, so it has passed the deep check if any row that counts has.
 * A question about an objective that no run has had is answered from all the rows. */
typedef enum { CHECKED_FIRST, ANY_ROW } eligible_rows;

/* Replaces or unsettles the winner in *r, going by the rows as they are now. */
static tune_status review(db *d, ranking *r, eligible_rows eligible, tune_error *err)
{
    candidates all = {.stored_id = r->winner};
    TRY(sql_each(
        d,
        QUERY("SELECT m.id, " ROW_COST " AS cost, " IS_CHECKED " FROM problems p"
              " CROSS JOIN measurements m ON m.problem_id = p.id WHERE p.id = ?1"
              " AND stale = 0 AND time_us > 0 AND NOT " IS_FLAKY
              " ORDER BY cost NULLS LAST, m.id IS NOT winner_id, time_us, " IS_RANKED_WINNER
              " DESC, config",
              RANKING_VALUES(r)),
        take_candidate, &all, err));
    const candidate *stored = &all.stored;
    const candidate *rival =
        eligible == CHECKED_FIRST && all.best_checked.counts ? &all.best_checked : &all.best;
    const bool stays = stored->counts && r->is_settled && !leads_by(rival, stored, CLEAR_LEAD);
    r->winner = stays ? stored->id : rival->id;
    r->is_settled = stays && !leads_by(&all.best, stored, r->ties ? CLEAR_LEAD : SMALL_LEAD);
    r->ties = r->is_settled ? r->ties : 0;
    r->is_stand_in = !all.best.counts;
    return TUNE_OK;
}

tune_status ranking_read(db *d, int64_t problem, ranking *out, tune_error *err)
{
    TRY(read_stored(d, problem, &d->ranking, out, err));
    return out->winner ? TUNE_OK : review(d, out, ANY_ROW, err);
}

tune_status ranking_read_state(db *d, stored_problem *p, tune_error *err)
{
    ranking r;
    TRY(read_stored(d, p->id, &d->ranking, &r, err));
    p->settled = r.winner && r.is_settled;
    p->ties = p->settled ? r.ties : 0;
    return TUNE_OK;
}

tune_status ranking_time_stands(db *d, int64_t problem, bool *stands, tune_error *err)
{
    ranking r = {problem, .slowest_us = INFINITY};
    TRY(sql_each(
        d, QUERY("SELECT winner_id, settled, ties FROM problems WHERE id = ?", sql_int(problem)),
        take_stored, &r, err));
    if (r.is_settled)
        TRY(review(d, &r, CHECKED_FIRST, err));
    *stands = r.is_settled;
    return TUNE_OK;
}

static tune_status store(db *d, const ranking *r, tune_error *err)
{
    const sql_value problem = sql_int(r->problem);
    if (!r->winner)
        return sql_run(d,
                       QUERY("DELETE FROM winners AS w WHERE " WINNER_KEY, problem,
                             OBJECTIVE_VALUES(&r->objective)),
                       err);
    return sql_run(d,
                   QUERY("INSERT OR REPLACE INTO winners (" WINNER_COLUMNS
                         ") SELECT ?1, ?2, ?3, ?4,"
                         " config, code, ?6, ?7 FROM measurements WHERE id = ?5",
                         problem, OBJECTIVE_VALUES(&r->objective), sql_int(r->winner),
                         sql_int(r->is_settled), sql_int(r->ties)),
                   err);
}

static tune_status list_objective(sqlite3_stmt *row, void *out, tune_error *err)
{
    objective *added = buffer_extend(out, sizeof *added);
    return added ? take_objective(row, added, err) : fail_no_memory(err);
}

/* `kept`, unless NULL, is an objective whose winner is left as it is. */
static tune_status review_all(db *d, int64_t problem, const objective *kept, tune_error *err)
{
    SCOPED(buffer) all = {0};
    objective own = {0};
    TRY(sql_each(d,
                 QUERY("SELECT " OBJECTIVE_COLUMNS " FROM winners WHERE problem_id = ?1"
                       " UNION " OWN_OBJECTIVE " AND objective <> 'time'",
                       sql_int(problem)),
                 list_objective, &all, err));
    if (all.length)
        TRY(sql_each(d, QUERY(OWN_OBJECTIVE, sql_int(problem)), take_objective, &own, err));
    for (size_t i = 0; i < ITEM_COUNT(objective, &all); i++) {
        const objective *o = &ITEMS(objective, &all)[i];
        if (kept && objective_equal(o, kept))
            continue;
        ranking r;
        TRY(read_stored(d, problem, o, &r, err));
        TRY(review(d, &r, CHECKED_FIRST, err));
        if (r.is_stand_in && !objective_equal(o, &own))
            r.winner = 0; /* its metric is gone */
        TRY(store(d, &r, err));
    }
    return TUNE_OK;
}

tune_status db_review_winners(db *d, int64_t problem, tune_error *err)
{
    return review_all(d, problem, NULL, err);
}

tune_status ranking_unsettle(db *d, int64_t problem, tune_error *err)
{
    return sql_run(d,
                   QUERY("UPDATE winners AS w SET settled = 0, ties = 0 WHERE " WINNER_KEY,
                         sql_int(problem), OBJECTIVE_VALUES(&d->ranking)),
                   err);
}

/* A settled fastest row keeps the baselines of its own final. */
tune_status ranking_set_winner(db *d, const stored_problem *p, const stored_row *winner,
                               tune_error *err)
{
    ranking r = {p->id, d->ranking, .is_settled = true, .ties = p->ties};
    TRY(sql_integer(d,
                    QUERY("SELECT m.id FROM problems p CROSS JOIN measurements m"
                          " WHERE config = ?2 AND code = ?3 AND" MAY_WIN,
                          sql_int(p->id), sql_text(winner->config), sql_int((int64_t)winner->code)),
                    &r.winner, err));
    if (!r.winner)
        return TUNE_OK;
    TRY(store(d, &r, err));
    TRY(sql_run(d,
                QUERY("UPDATE problems SET baseline = ?, baseline_us = ?, tuned_baseline_us = ?"
                      " WHERE id = ? AND NOT (settled AND baseline_us IS NOT NULL)",
                      sql_text(p->baseline_us > 0 ? p->baseline : NULL),
                      sql_real_or_null(p->baseline_us), sql_real_or_null(p->tuned_baseline_us),
                      sql_int(p->id)),
                err));
    return review_all(d, p->id, &d->ranking, err);
}
