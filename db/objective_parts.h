/* objective_parts.h - how the statements of this folder follow an objective other than the time. */
#ifndef DB_OBJECTIVE_PARTS_H
#define DB_OBJECTIVE_PARTS_H

#include "db/columns.h"
#include "db/objectives.h"

/* One problem under one objective. */
typedef struct {
    int64_t problem;
    objective objective;
    double slowest_us; /* that `within` admits */
    int64_t winner;    /* a row's id, or 0 */
    bool is_settled;
    bool is_stand_in; /* no row counts, so the winner is only the fastest */
    int ties;
} ranking;

/* A statement's first five values, and what they give of the row `m` of measurements. A cost is
 * lower for a better row, and NULL for one that does not count. */
#define RANKING_VALUES(r)                                                                          \
    sql_int((r)->problem), sql_text((r)->objective.metric),                                        \
        sql_int((r)->objective.maximizes ? -1 : 1), sql_real((r)->slowest_us),                     \
        sql_int((r)->winner)
#define ROW_COST                                                                                   \
    "CASE WHEN m.time_us <= ?4 THEN ?3 * CASE ?2 WHEN '' THEN m.time_us"                           \
    " ELSE (SELECT value FROM json_each(m.metrics) WHERE key = ?2) END END"
#define IS_RANKED_WINNER "m.id = ?5"
#define BY_RANKING                                                                                 \
    " ORDER BY " IS_RANKED_WINNER " DESC, m.time_us IS NULL, " ROW_COST " NULLS LAST,"             \
    " m.time_us, m.status, m.config"

#define OBJECTIVE_COLUMNS "objective, maximizes, within"
#define WINNER_COLUMNS "problem_id, " OBJECTIVE_COLUMNS ", config, code, settled, ties"

static inline bool db_ranks_by_time(const db *d)
{
    return objective_is_time(&d->ranking);
}

/* These are for the handle's objective, when that is not the time. */
tune_status ranking_read(db *d, int64_t problem, ranking *out, tune_error *err);
tune_status ranking_read_state(db *d, stored_problem *p, tune_error *err); /* settled and ties */
tune_status ranking_unsettle(db *d, int64_t problem, tune_error *err);
tune_status ranking_set_winner(db *d, const stored_problem *p, const stored_row *winner,
                               tune_error *err);

/* Whether the problem's fastest row is settled, and no other row puts that in doubt. */
tune_status ranking_time_stands(db *d, int64_t problem, bool *stands, tune_error *err);

#endif
