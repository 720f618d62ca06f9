/* awkward_stage.h - finds and stores where around a tuned size each member of its portfolio may be
 * served. In a round, the members pass the deep check and then walk their awkward sizes. The tasks
 * of a backend take turns, so that each knows what the others have checked. */
#ifndef ENGINE_AWKWARD_STAGE_H
#define ENGINE_AWKWARD_STAGE_H

#include "engine/portfolio.h"

typedef struct awkward_stage awkward_stage;

/* The caller ends *out with awkward_stage_destroy, once no task has the turn. */
tune_status awkward_stage_create(awkward_stage **out, tune_error *err);
void awkward_stage_destroy(awkward_stage *s); /* accepts NULL */

const task *awkward_stage_turn(const awkward_stage *s); /* whose it is, or NULL */

/* Returns whether the turn is, or now becomes, that of p->task. Borrows `p` until the turn ends. */
bool awkward_stage_take_turn(awkward_stage *s, portfolio *p);
void awkward_stage_end_turn(awkward_stage *s, const task *t); /* if it is that task's */

/* The rest work on the task whose turn it is. */

/* Starts a round of idle checks, during the search. It stores only the members that pass at every
 * size. `also` get only the deep check. */
tune_status awkward_stage_start_idle_round(awkward_stage *s, const point_list *also,
                                           tune_error *err);

/* These leave no check out only when the round is over, or when no member is left to check. */
tune_status awkward_stage_advance_round(awkward_stage *s, tune_error *err);
tune_status awkward_stage_advance(awkward_stage *s, tune_error *err); /* or a new final is due */

tune_status awkward_stage_take(awkward_stage *s, const job *j, tune_error *err);

#endif
