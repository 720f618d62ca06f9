/* hints.h - what a search can learn from others: the other sizes of this run as their results
 * arrive, and the database's other sizes, other cards and rows from before an edit. */
#ifndef ENGINE_HINTS_H
#define ENGINE_HINTS_H

#include "db/problems.h"
#include "lua/spec/spec.h"
#include "search/search.h"

typedef struct hints hints;

/* Borrows `d` and `about`. The caller ends *out with hints_destroy, even on failure. */
tune_status hints_create(db *d, int64_t kernel, const spec_info *about, hints **out,
                         tune_error *err);
void hints_destroy(hints *h); /* accepts NULL */

/* Adds a problem that this run is about to search, which *source names in the next two calls. If it
 * `inherits` its current rows from the database, only its stale rows remain as hints. */
tune_status hints_add_source(hints *h, const stored_problem *problem, bool inherits, size_t *source,
                             tune_error *err);
tune_status hints_add_result(hints *h, size_t source, observation result, tune_error *err);

/* The other sources that are most like this one, as `priors` in search_options gives them. */
tune_status hints_priors(hints *h, size_t source, prior out[MAX_PRIORS], int *count,
                         tune_error *err);

/* What any size has had compiled, as `compiled` in search_options. */
tune_status hints_add_compiled(hints *h, point point, tune_error *err);
const buffer *hints_compiled(const hints *h);

/* How long compiles took, as `compile_times` in search_options. Only a point's first time is kept,
 * and 0 stands for no time. */
tune_status hints_add_compile_time(hints *h, point point, double seconds, tune_error *err);
const buffer *hints_compile_times(const hints *h);

#endif
