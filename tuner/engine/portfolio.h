/* portfolio.h - which of a tuned size's configurations are checked for serving at other sizes: the
 * winner, the leaders that a lookup chooses among, the default, and for each kind of awkward size
 * the best that may run there. */
#ifndef ENGINE_PORTFOLIO_H
#define ENGINE_PORTFOLIO_H

#include "engine/awkward.h"
#include "engine/task.h"

typedef struct {
    task *task;
    buffer failed_idle_check; /* of point: they are checked again after the final */
    point reported_winner;    /* the user has been told where it is served; or NO_POINT */
} portfolio;

/* Appends to an array of `point` those that are still to be checked. When they have been and what
 * was found is stored, ask again: others may have to take the place of those that failed. During
 * the search, the best so far counts as the winner. */
tune_status portfolio_list_unchecked(const portfolio *p, buffer *out, tune_error *err);
tune_status portfolio_note_checked(const task *t, point point, tune_error *err);

/* The task's awkward sizes, as large as costs little. The caller adds constraints and retests. */
awkward_setting portfolio_awkward_setting(const task *t);

#endif
