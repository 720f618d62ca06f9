/* merge_winners.c - choosing the merged file's winners. A final's result still holds if the final
 * was among exactly the rows that are current now. Any other problem is left unsettled, with a
 * provisional winner, for the next run to decide. */
#include "db/merge_parts.h"

#include "db/columns.h"
#include "db/objectives.h"

#define BASELINE_OR_NULLS                                                                          \
    "nullif(baseline, ''), nullif(baseline_us, 0), nullif(tuned_baseline_us, 0)"
#define HARDEST_BASELINE_FIRST                                                                     \
    "baseline_us = 0, tuned_baseline_us = 0, baseline_us, tuned_baseline_us, baseline"

#define CURRENT_ROWS(problem) " FROM measurements WHERE problem_id = " problem " AND stale = 0"
#define ROW_COUNT_OF(problem) "(SELECT count(*)" CURRENT_ROWS(problem) ")"
#define DIGEST_OF(problem) "(SELECT digest(" DIGESTED_COLUMNS ")" CURRENT_ROWS(problem) ")"

tune_status merge_gather_target_finals(merge *m, tune_error *err)
{
    TRY(sql_script(m->to, "INSERT OR IGNORE INTO merged_baselines " SELECT_BASELINES, err));
    return sql_script(m->to,
                      "INSERT OR IGNORE INTO merged_finals " SELECT_FINALS(ROW_COUNT_OF("p.id"),
                                                                           DIGEST_OF("p.id")),
                      err);
}

typedef struct {
    const merge_hooks *hooks;
    int64_t id;
    uint64_t place;
} first_finalist;

static tune_status keep_first(sqlite3_stmt *row, void *context, tune_error *err)
{
    (void)err;
    first_finalist *l = context;
    const uint64_t place = l->hooks->place(l->hooks->context, column_text(row, 1));
    if (!l->id || place < l->place) {
        l->id = sqlite3_column_int64(row, 0);
        l->place = place;
    }
    return TUNE_OK;
}

/* The fastest finalist becomes the provisional winner. It will win any tie in the next final, so
 * among equal times it must be the one that a single run would have picked. */
static tune_status leave_unsettled(merge *m, int64_t problem, tune_error *err)
{
    first_finalist l = {.hooks = m->hooks};
    TRY(sql_each(m->to,
                 QUERY("SELECT id, config FROM measurements"
                       " WHERE problem_id = ?1 AND stale = 0 AND finalist AND time_us ="
                       "  (SELECT time_us FROM measurements WHERE problem_id = ?1 AND stale = 0"
                       "   AND finalist AND time_us > 0 ORDER BY time_us LIMIT 1) ORDER BY +config",
                       sql_int(problem)),
                 keep_first, &l, err));
    TRY(sql_run(m->to,
                QUERY("UPDATE problems SET winner_id = ?2, (" BASELINE_COLUMNS ") ="
                      " (SELECT " BASELINE_OR_NULLS " FROM merged_baselines WHERE problem_id = ?1"
                      "  ORDER BY " HARDEST_BASELINE_FIRST " LIMIT 1) WHERE id = ?1",
                      sql_int(problem), sql_int_or_null(l.id)),
                err));
    TRY(db_update_winner(m->to, problem, err));
    bool is_settled; /* by the kernel's own objective, which need not be the time */
    TRY(sql_is_true(
        m->to,
        QUERY("SELECT w.settled FROM winners w JOIN kernels k USING (objective, maximizes, within)"
              " JOIN problems p ON p.id = problem_id AND k.id = kernel_id WHERE p.id = ?",
              sql_int(problem)),
        &is_settled, err));
    m->report->unsettled += l.id && !is_settled;
    return TUNE_OK;
}

/* Restores the result of a final that still holds, if there is one. */
static tune_status choose_winner(sqlite3_stmt *row, void *context, tune_error *err)
{
    merge *m = context;
    const int64_t problem = sqlite3_column_int64(row, 0);
    /* Counting rows needs only an index, and rules out the final of a single shard. The + has
     * SQLite compute the digest, which reads every row, only once a final with that count is found.
     */
    /* clang-format off */
    static const char restore[] =
        "WITH final AS (SELECT m.id, ties, " BASELINE_OR_NULLS
        "   FROM merged_finals f CROSS JOIN measurements m"
        "   ON m.problem_id = ?1 AND config = winner AND NOT stale AND +time_us > 0"
        "   WHERE f.problem_id = ?1 AND rows = " ROW_COUNT_OF("?1") " AND +digest = " DIGEST_OF("?1")
        "   AND NOT EXISTS (SELECT 1 FROM problems p WHERE p.id = ?1 AND " IS_FLAKY ")"
        "   ORDER BY time_us, config, ties DESC, " HARDEST_BASELINE_FIRST " LIMIT 1)"
        " UPDATE problems SET settled = 1,"
        "   (winner_id, ties, " BASELINE_COLUMNS ") = (SELECT * FROM final)"
        " WHERE id = ?1 AND EXISTS (SELECT 1 FROM final)";
    /* clang-format on */
    TRY(sql_run(m->to, QUERY(restore, sql_int(problem)), err));
    const bool is_restored = sqlite3_changes(m->to->sql) > 0;
    return is_restored ? db_review_winners(m->to, problem, err) : leave_unsettled(m, problem, err);
}

tune_status merge_choose_winners(merge *m, int64_t kernel, tune_error *err)
{
    return sql_each(m->to, QUERY("SELECT id FROM problems WHERE kernel_id = ?", sql_int(kernel)),
                    choose_winner, m, err);
}
