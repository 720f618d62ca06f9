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
bool sites_is_winner(const sites *s, point point); /* at any tuned size */

/* *out lasts as long as `s`. It is NULL if that size's problem cannot be made. */
tune_status sites_open(sites *s, const size *size, task_runner **out, tune_error *err);

/* A configuration that is disqualified at a tuned size unsettles that size's own report, which
 * makes the run hold its final again. */
void sites_pass_on_failures(const sites *s);

/* Has the run take every tuned size through its checks again. That confines a winner whose domain a
 * failure has voided, and finds others to serve in its place. */
void sites_reopen_tuned(const sites *s);
bool sites_are_reopened(const sites *s); /* for either reason, until all have ended again */

/* Disqualifies it wherever it is tuned, for a failure at `size`. */
tune_status sites_mark_flaky(sites *s, point point, const size *size, const outcome *failure,
                             tune_error *err);

#endif
