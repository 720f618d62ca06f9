/* objectives.h - winners by other objectives than the time. Write only inside a transaction.
 *
 * A problem's fastest row is named in `problems`, and its other winners in `winners`: one for each
 * objective that a run has had, and one for the kernel's own. For any other objective the best row
 * is found when it is asked for, and is unsettled. */
#ifndef DB_OBJECTIVES_H
#define DB_OBJECTIVES_H

#include "db/db.h"
#include "model/objective.h"

/* From now on, whatever this handle reads or writes of winners, ties and the order of rows is by
 * `o`. Rows that lack its metric, or are too slow for it, follow the others by time. Only the time
 * has selectors. A new handle ranks by time. */
tune_status db_rank_by(db *d, const objective *o, tune_error *err);
const objective *db_ranking(const db *d);

/* The kernel's own objective, which the view `best` and lookups go by unless they name another. */
tune_status db_get_objective(db *d, int64_t kernel, objective *out, tune_error *err);
tune_status db_put_objective(db *d, int64_t kernel, const objective *o, tune_error *err);

/* Whether any current row of the kernel has the metric. */
tune_status db_has_metric(db *d, int64_t kernel, const char *name, bool *has, tune_error *err);

/* Appends, as sorted items, the name of each metric that a current row of the problem has. */
tune_status db_list_metrics(db *d, int64_t problem, buffer *out, tune_error *err);

/* After rows or metrics have changed: replaces or unsettles each winner in `winners` that no longer
 * leads. db_update_winner and db_set_winner do this too. */
tune_status db_review_winners(db *d, int64_t problem, tune_error *err);

#endif
