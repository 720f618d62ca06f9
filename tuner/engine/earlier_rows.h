/* earlier_rows.h - what a problem held before a run on the caller's data. Such a run makes those
 * rows stale, since they are of other data. But it must not forgive a configuration that was found
 * wrong, and if the data itself is at fault, it must not cost the problem its winner. */
#ifndef ENGINE_EARLIER_ROWS_H
#define ENGINE_EARLIER_ROWS_H

#include "lua/spec/stored_spec.h"

typedef struct earlier_rows earlier_rows;

/* `stored` need not be in the database. End *out with earlier_rows_destroy, even on failure. */
tune_status earlier_rows_read(db *d, const stored_problem *stored, earlier_rows **out,
                              tune_error *err);
void earlier_rows_destroy(earlier_rows *rows); /* accepts NULL */

/* The faults that stay current, for spec_review. NULL if `rows` is, or if nothing was correct then,
 * which says more about that data than about the configurations. */
const map *earlier_rows_faults(const earlier_rows *rows);

/* For a run that has ended without a settled winner. Makes the earlier rows current again, and the
 * run's own stale, unless the run has found something correct and there was no winner to lose. */
tune_status earlier_rows_restore(const earlier_rows *rows, db *d, const stored_problem *now,
                                 bool has_correct_row, tune_error *err);

#endif
