/* tuned_sizes.h - the run's tuned sizes, taken up again by the cover. They lend it their reference,
 * and a new member passes the deep check and the awkward sizes at one of them. */
#ifndef ENGINE_COVER_TUNED_SIZES_H
#define ENGINE_COVER_TUNED_SIZES_H

#include "engine/cover/members.h"
#include "engine/task_runner.h"

/* The caller sets the first two, which are borrowed, and leaves the rest zero. */
typedef struct {
    run_context *run;
    size_report *reports; /* one for each of the run's sizes */
    buffer opened;        /* of struct opened_size * */
} tuned_sizes;

void tuned_sizes_free(tuned_sizes *s);

/* The nearest that has a winner, and where `point` may run unless it is NO_POINT; or NULL. */
size_report *tuned_sizes_nearest(const tuned_sizes *s, const size *size, point point);

/* The first of those where `point` won, or NULL. */
size_report *tuned_sizes_won_by(const tuned_sizes *s, point point);

/* *out lasts as long as `s`. It is NULL if the size's problem can no longer be made. */
tune_status tuned_sizes_open(tuned_sizes *s, size_report *report, task_runner **out,
                             tune_error *err);

/* A configuration that is disqualified at a tuned size unsettles that size's own report, which
 * makes the run hold its final again. */
void tuned_sizes_pass_on_failures(const tuned_sizes *s);

/* Disqualifies it wherever it is tuned. */
tune_status tuned_sizes_mark_flaky(tuned_sizes *s, point point, const size *size,
                                   const outcome *failure, tune_error *err);

#endif
