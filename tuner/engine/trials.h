/* trials.h - the latest result of each configuration that was tried at one size. */
#ifndef ENGINE_TRIALS_H
#define ENGINE_TRIALS_H

#include "base/map.h"
#include "engine/run.h"
#include "lua/spec/spec_set.h"

typedef enum { PASSED_FIRST_LOOK, PASSED_FIRST_INPUTS, PASSED_DEEP_CHECK } check_progress;

typedef struct {
    config_result result;
    double cost;
    resources needs;
    int timing_group;     /* the card or the slice that timed it, if there are several; else 0 */
    bool is_time_trusted; /* it was not timed while the GPU's clocks were still rising */
    bool is_inherited;    /* from an earlier run */
    bool is_retaken;      /* the GPU was disturbed during its first look, so it has had another */
    check_progress passed;
    int sets_passed; /* after PASSED_FIRST_INPUTS: how many of the further sets of inputs */
    bool is_checked_in_this_run;
    bool has_new_energy; /* it was measured in this run */
    bool replaces_fault; /* it has passed the deep check, so its row may replace a stored fault */
    float max_error;     /* that the deep check found */
} trial;

static inline bool trial_is_correct(const trial *c) /* accepts NULL */
{
    return c && c->result.verdict == VERDICT_OK;
}

/* All zero is empty. A pointer to a trial is valid until another point is added. */
typedef struct {
    objective objective; /* that the costs are of */
    bool is_exact;       /* it does not depend on the time, so it has no noise */
    bool drops_none;     /* a final samples all to its end, though not all equally often */
    buffer items;
    map positions;
    double best_cost; /* the lowest so far, even if that trial has changed since; or 0 */
} trials;

/* What a run minimises: above 0, and INFINITY for a failure. By time, it is in microseconds. */
double trials_cost(const trials *all, const outcome *o);

/* Stores the point's latest result, and sets *out to its trial, whose other fields are kept. */
tune_status trials_put(trials *all, point point, const outcome *result, trial **out,
                       tune_error *err);
void trials_free(trials *all);

trial *trials_find(const trials *all, point point); /* or NULL */

/* The trial after `c` in the order added, the first if `c` is NULL, and NULL after the last. */
trial *trials_next(const trials *all, const trial *c);
#define FOR_EACH_TRIAL(c, all) for (trial * (c) = NULL; ((c) = trials_next(all, c));)

/* The first correct trial of the lowest cost, or NULL. With a spec, only those that it searches. */
const trial *trials_best(const trials *all, spec *searched_by);

/* Where the objective is not the time, the fastest correct trial; else NO_POINT. A run checks it
 * too, since lookups by time and every `within` go by the fastest row that has been checked. */
point trials_also_checked(const trials *all);

/* As many distinct configurations as one job can take. All zero is empty. */
typedef struct {
    point points[MAX_ENTRANTS];
    int count;
} point_list;

bool point_list_has(const point_list *list, point point);
void point_list_add(point_list *list, point point); /* unless it is there, or the list is full */
point_list job_points(const job *j);

#endif
