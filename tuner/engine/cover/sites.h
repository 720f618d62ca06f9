/* sites.h - the sizes at which the cover has a task: one lends its reference to the probes, and a
 * new member passes the deep check and the awkward sizes at one. They are the run's tuned sizes,
 * taken up again, or else a probe for a member that the constraints allow at none of those. */
#ifndef ENGINE_COVER_SITES_H
#define ENGINE_COVER_SITES_H

#include "engine/task_runner.h"

/* The caller sets the first two, which are borrowed, and leaves the rest zero. */
typedef struct {
    run_context *run;
    size_report *reports; /* one for each of the run's sizes */
    buffer opened;        /* of struct site * */
} sites;

void sites_free(sites *s);

/* The nearest tuned size that has a winner, and where `point` may run unless it is NO_POINT; or
 * NULL. */
size_report *sites_nearest_tuned(const sites *s, const size *size, point point);
size_report *sites_won_by(const sites *s, point point); /* the first, or NULL */

/* *out lasts as long as `s`. It is NULL if that size's problem cannot be made. */
tune_status sites_open(sites *s, const size *size, task_runner **out, tune_error *err);

/* A configuration that is disqualified at a tuned size unsettles that size's own report, which
 * makes the run hold its final again. */
void sites_pass_on_failures(const sites *s);

/* Disqualifies it wherever it is tuned, for a failure at `size`. */
tune_status sites_mark_flaky(sites *s, point point, const size *size, const outcome *failure,
                             tune_error *err);

#endif
