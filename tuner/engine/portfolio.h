/* portfolio.h - which of a tuned size's configurations are checked for serving at other sizes: the
 * winner, the leaders that a forecast chooses among, the default, and for each kind of awkward size
 * the fastest that may run there. */
#ifndef ENGINE_PORTFOLIO_H
#define ENGINE_PORTFOLIO_H

#include "engine/run_parts.h"

/* Appends to an array of `point` those that are still to be checked. When they have been and what
 * was found is stored, ask again: others may have to take the place of those that failed. During
 * the search, the fastest so far counts as the winner. */
tune_status portfolio_list_unchecked(task *t, buffer *out, tune_error *err);

/* The growth for the task's awkward sizes: as much as costs little. */
double portfolio_growth(const task *t);

#endif
