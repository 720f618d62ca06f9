/* cover.h - the last stage of a run on one backend. It probes sizes between the tuned ones, checks
 * the configurations that do well there, and stores a selector. Like a task, it never blocks for a
 * job. */
#ifndef ENGINE_COVER_COVER_H
#define ENGINE_COVER_COVER_H

#include "engine/task.h"

typedef struct cover cover;

/* Call it when every size has ended, which took `tuning_s`. It borrows `run` and `reports`. *out is
 * NULL if there is nothing to do; otherwise end it with cover_destroy, even on failure. */
tune_status cover_start(run_context *run, size_report *reports, double tuning_s, cover **out,
                        tune_error *err);
void cover_destroy(cover *c); /* accepts NULL; saves nothing */

tune_status cover_advance(cover *c, bool *is_over, tune_error *err);
tune_status cover_take(cover *c, const job *probe, tune_error *err);
tune_status cover_save(cover *c, tune_error *err); /* the probes so far */

double cover_seconds_left(const cover *c);

#endif
