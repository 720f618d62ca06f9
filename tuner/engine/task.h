/* task.h - the work on one size, as all its stages see it: the problem, the trials so far, and the
 * means to submit jobs and to record results. task_runner.h takes a task through the stages. */
#ifndef ENGINE_TASK_H
#define ENGINE_TASK_H

#include "db/checks.h"
#include "engine/hints.h"
#include "engine/journal.h"
#include "engine/once.h"
#include "engine/trials.h"

/* What all the tasks on one backend share. */
typedef struct {
    run_options options; /* with that backend */
    const layout *layout;
    kernel_ref kernel;
    objective search_objective;     /* that the trials' costs are of */
    bool is_in_runoff;              /* see runoff.h */
    uint64_t search_hash, own_hash; /* the latter from spec_own_hash */
    journal journal;
    hints *hints;
    int searching;                   /* sizes whose search is under way */
    uint64_t tried, failed;          /* configurations, for the run's progress */
    buffer json;                     /* for task_served_key */
    const struct task *awkward_turn; /* the one that is in its awkward-size stage, or NULL */
    map awkward_checked;             /* which points that stage has checked around which sizes */
    map *flaky;                      /* the points that this run has found flaky, on any backend */
    once_set *once;                  /* likewise for all backends */
} run_context;

/* STAGE_CHECKS is the awkward-size stage and then the last checks. If either disqualifies a
 * configuration, the task goes back to STAGE_FINALS. */
typedef enum { STAGE_SEARCH, STAGE_FINALS, STAGE_CHECKS, STAGE_ENDED } task_stage;

typedef struct task {
    run_context *run;
    size_report *report;
    workload work;
    task_stage stage;
    trials trials;
    point stored_winner; /* of the latest final, in this run or an earlier one; or NO_POINT */
    /* Its size is not tuned, so it stores no rows. Its report names the nearest problem that is. */
    bool is_untuned;
    bool is_fresh;      /* it takes no stored time on trust */
    map stored_faults;  /* if so, the points that the database has a fault for */
    size_t hint_source; /* from hints_add_source */
    int jobs_out;       /* submitted, and not yet back */
    int checks_out;     /* those of them that time nothing */
    int reference_failures, reference_deaths; /* on other problems; a death costs a GPU worker */
} task;

static inline setting task_setting(const task *t, const config *config)
{
    return (setting){&t->work.size, &t->run->options.backend->device, config};
}

/* Whether its results come from a GPU, and not from a recording. */
static inline bool task_is_measured(const task *t)
{
    return t->run->options.backend->origin == ORIGIN_MEASURED;
}

/* Whether a configuration has been disqualified since its final. */
static inline bool task_needs_new_final(const task *t)
{
    return !t->report->stored.settled && !t->run->options.only_verifies;
}

/* Identifies its search for slices.h. */
static inline uint64_t task_search_hash(const task *t)
{
    return t->run->search_hash ^ t->work.problem.hash ^ t->work.problem.local_libraries;
}

/* Whether the constraints, the spec's functions and the device allow `c` at `size`. */
bool run_can_launch(const run_context *run, const config *c, const size *size);

/* *out is valid until the next call for any task. */
tune_status task_served_key(const task *t, point point, served_key *out, tune_error *err);

/* These submit a job at the task's own size, which goes to one of `cards` if it can. */
tune_status task_submit(task *t, race_kind kind, const point_list *entrants, card_set cards,
                        tune_error *err);
tune_status task_submit_first_look(task *t, point point, tune_error *err);
tune_status task_submit_job(task *t, job *j, tune_error *err); /* any; takes it, even on failure */

/* Adds the spec's metrics to a result, and the energy of the point's trial unless it has its own.
 */
tune_status task_add_metrics(const task *t, point point, outcome *result, tune_error *err);

/* As trials_put, and other searches may learn from the result. */
tune_status task_put_trial(task *t, point point, const outcome *result, trial **out,
                           tune_error *err);

/* As task_put_trial for a result of this run, which is also counted and journalled. */
tune_status task_record(task *t, const entrant *e, bool is_finalist, tune_error *err);

/* Records a failure of a configuration that had passed its first look. A new final is then due. */
tune_status task_disqualify(task *t, point point, const outcome *failure, tune_error *err);

/* Records and tells a failure at a size that is not tuned. That voids every domain which has the
 * size, so the configuration is served only at tuned sizes until it has been checked again. */
tune_status task_confine(task *t, point point, const size *size, const outcome *failure,
                         tune_error *err);

/* Fills in the `report` and `code` of a row, from its `point`. */
tune_status task_complete_row(const task *t, journal_row *row, tune_error *err);

/* After its final, or in place of one. */
void task_leave_finals(task *t);
void task_fill_report(task *t);

#endif
