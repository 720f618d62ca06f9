/* runoff.h - choosing a winner by an objective that no search can follow: energy, which takes too
 * long to measure, or any with a `within`, which depends on the fastest.
 *
 * Such a run first tunes for speed as any other does. Then each size starts again, with a runoff
 * among the fastest few in place of its finals, and the usual checks follow for the winner. */
#ifndef ENGINE_RUNOFF_H
#define ENGINE_RUNOFF_H

#include "engine/task.h"

/* What the searches go by. There is a runoff unless that is the run's objective. */
objective runoff_search_objective(const run_options *o);

/* As finals_advance: measures energy, has the winner checked, or stores it. */
tune_status runoff_advance(task *t, tune_error *err);
tune_status runoff_take_energy(task *t, const job *j, tune_error *err);

#endif
