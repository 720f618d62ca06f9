/* run_parts.h - a run from the inside, for the files of this folder. */
#ifndef ENGINE_RUN_PARTS_H
#define ENGINE_RUN_PARTS_H

#include "base/map.h"
#include "db/checks.h"
#include "engine/run.h"
#include "lua/spec/spec_set.h"
#include "search/search.h"

enum { MAX_ACTIVE_SIZES = 8 };

typedef enum { DEPTH_QUICK, DEPTH_FIRST_INPUTS, DEPTH_DEEP } check_depth;
typedef enum { LAST_WIDE_INPUTS, LAST_MEMCHECK, LAST_RACECHECK, LAST_CHECK_COUNT } last_check;

typedef struct {
    standing standing;
    bool is_proven;    /* its time does not date from the GPU's slow start */
    bool is_inherited; /* from an earlier run */
    bool is_retaken;   /* its first time was flagged, and it has had another go */
    int venue;         /* the card or the slice where it was timed, if there are several; else 0 */
    resources needs;
    check_depth depth; /* how far through the deep check it is */
    bool is_checked_in_this_run;
    float max_error;      /* that it found */
    unsigned last_checks; /* a bit for each that it has been sent to */
} trial;

/* Vetting is checking what a lookup may serve around a size, once its winner is known. */
typedef enum { SEARCHING, IN_FINALS, VETTING, ENDED } phase;

/* A stored fault that a fresh task has measured again. */
typedef enum { OLD_FAULT_STANDS, OLD_FAULT_CLEARED } old_fault;

/* The work on one size. */
typedef struct {
    struct run *run;
    workload work;
    size_report *report;
    phase phase;
    bool is_fresh;  /* it takes no stored time on trust */
    space *space;   /* what is searched */
    space *allowed; /* and what else may compete: the default, and what is stored */
    search *search;
    int jobs_out, checks_out; /* the latter are those of the former that time nothing */
    buffer trials;            /* of trial, in the order first measured */
    map by_point;             /* positions in `trials` */
    buffer hints;             /* of point: what the database knew of this size */
    buffer retries;           /* of point: stored, but worth measuring again */
    point stored_winner;      /* of the latest finals, or NO_POINT */
    size_t source;            /* its position in run.sources */
    int stand_ins_lost;       /* these two are reference.c's */
    rng stand_in_draws;
    map old_faults; /* from a point to an old_fault; only a fresh task has any */
    int reference_failures, reference_deaths; /* in side jobs; the latter cost a worker */
    struct vetting *vetting;                  /* NULL unless it is this task's turn */
    buffer failed_in_search; /* of point: they failed an idle check, and are due another */
    point reported_winner;   /* the user has been told where it is served; or NO_POINT */
    int tries_at_last_round; /* of idle checks */
} task;

/* Times that searches at other sizes, or on other code, can learn from. */
typedef struct {
    stored_problem problem;
    enum { SOURCE_LIVE, SOURCE_STORED, SOURCE_STALE } kind; /* live: a size of this run */
    bool is_read; /* from the database, when first wanted */
    buffer observations;
} hint_source;

/* The work on one model of GPU. */
typedef struct run {
    run_options options; /* with its own backend */
    size_report *reports;
    struct run *first; /* of the models; it keeps what is told once for all */
    bool is_over;
    const layout *layout;
    kernel_ref kernel;
    uint64_t search_hash, own_hash; /* the latter as in spec_own_hash */
    task *active[MAX_ACTIVE_SIZES];
    int active_count;
    size_t started;   /* sizes */
    buffer sources;   /* of hint_source */
    buffer compiled;  /* of point: what any size has asked the backend for */
    map was_compiled; /* the same points */
    buffer unsaved;   /* of unsaved_row */
    double start, last_save;
    run_progress progress;
    const size_report *leading; /* whose figures `progress` shows */
    bool is_vetting;            /* one of its tasks is */
    map vetted;                 /* keys from vetted_key: what this run has vetted, and where */
    size_t flaky_seen; /* how many of first->flaky its ended sizes have been held against */
    buffer reopened;   /* of size_t: sizes that lost their winner so, and must start again */

    /* These count only in the first. */
    map flaky; /* points: found so by this run */
    unsigned weaknesses_told;
    bool told_of_reference, told_of_baseline, told_of_unproven;
    bool is_done_with_wide_inputs, sanitizer_failed;
    bool idle_check_failed; /* at an awkward size; no more are made after that */
} run;

static inline trial *task_trials(const task *t)
{
    return ITEMS(trial, &t->trials);
}

static inline trial *task_find(const task *t, point point)
{
    size_t position;
    return map_find(&t->by_point, point, &position) ? &task_trials(t)[position] : NULL;
}

static inline bool task_has_old_fault(const task *t, point point, old_fault state)
{
    size_t found;
    return map_find(&t->old_faults, point, &found) && found == state;
}

static inline uint64_t vetted_key(point point, const size *tuned)
{
    return size_hash(point, tuned);
}

static inline setting setting_of(const task *t, const config *config)
{
    return (setting){&t->work.size, &t->run->options.backend->device, config};
}

static inline bool has_several_cards(const task *t)
{
    return t->run->options.backend->gpu_count > 1;
}

/* run.c */

/* `json` is reused, and *out borrows from it. */
tune_status run_served_key(const run *r, point point, buffer *json, served_key *out,
                           tune_error *err);

/* task.c. An error from these ends the run; what ends only the size goes into its report. */

tune_status task_start(run *r, size_report *report, double deadline, bool is_fresh, task **out,
                       tune_error *err);
void task_destroy(task *t);
tune_status task_advance(task *t, tune_error *err);
tune_status task_take(task *t, const job *j, tune_error *err);
tune_status task_submit(task *t, race_kind kind, const point *points, int count, tune_error *err);
tune_status task_submit_to(task *t, card_set cards, race_kind kind, const point *points, int count,
                           tune_error *err);
tune_status task_hand_in(task *t, job *j, tune_error *err); /* takes it, even on failure */
void task_fill_report(task *t);
point task_fastest_searched(const task *t); /* or NO_POINT */

/* Records a failure of a configuration that had passed its first look. */
tune_status task_disqualify(task *t, point point, const outcome *failure, tune_error *err);

/* After its final, or in place of one. */
void task_leave_finals(task *t);

/* Whether a row has changed since its final. */
static inline bool task_needs_new_final(const task *t)
{
    return !t->report->stored.settled && !t->run->options.only_verifies;
}

/* Ends the task, and the size has failed with `why`. */
tune_status task_fail(task *t, const tune_error *why, tune_error *err);

/* task_setup.c: reads the spec and the database. An error here is the size's own, or the run's. */
tune_status task_set_up(task *t, tune_error *err);
tune_status task_keep_trial(task *t, trial kept, tune_error *err);

/* reference.c */

tune_status reference_choose(task *t, tune_error *err);
point reference_point(const task *t); /* NO_POINT where the spec has a reference */

/* After it has failed with `why`. TUNE_FAILED, saying so, if nothing can take its place. */
tune_status reference_replace(task *t, const outcome *why, tune_error *err);

/* finals.c */

/* Submits the next heat or the final, or ends the task if nothing is correct. */
tune_status finals_advance(task *t, tune_error *err);

/* Appends to an array of `point` those that a final would now need to have had the deep check. */
void finals_list_contenders(const task *t, buffer *out);
void finals_review_heat(task *t, const job *heat); /* before its times replace the old ones */
tune_status finals_conclude(task *t, const job *final, tune_error *err);

/* deep_check.c */

bool deep_check_is_due(const task *t, point point);

/* Takes these a step further. They are all through it if this leaves no check out. */
tune_status deep_check_advance(task *t, const point *points, size_t count, tune_error *err);
tune_status deep_check_take(task *t, const job *j, tune_error *err);
tune_status deep_check_take_second(task *t, const job *j, tune_error *err);

/* Submits checks for what has a stored fault and has passed a fresh first look, and then measures
 * it again to replace that fault. It is done when it leaves no job out. */
tune_status deep_check_clear_old_faults(task *t, tune_error *err);

/* Disqualifies what another run has found wrong here, and what is flaky anywhere. */
tune_status deep_check_take_bars(task *t, tune_error *err);
void deep_check_tell_weakness(task *t, const check_weakness *w);

/* side_jobs.c */

/* Whether the constraints, the spec's functions and the device allow it at any other size. */
bool task_can_launch(const task *t, const config *c, const size *size);

typedef struct {
    race_kind kind;
    size size;
    input_set inputs;
    sanitizer_tool sanitizer;
} side_job;

/* Unless *is_made, the spec has no such problem, and nothing was submitted. */
tune_status side_submit(task *t, side_job wanted, const point *points, int count, bool *is_made,
                        tune_error *err);

typedef struct {
    enum {
        SIDE_PASSED,
        SIDE_PASSED_WITHOUT_REFERENCE,
        SIDE_FAILED,
        SIDE_UNCHECKED, /* through no fault of its own */
        SIDE_PENDING,   /* it has been submitted again */
    } state;
    outcome outcome;
} side_result;

tune_status side_read(task *t, const job *j, const entrant *e, side_result *out, tune_error *err);
void side_count_failures(task *t, const job *j); /* once for each job */

/* vetting.c */

tune_status vetting_advance(task *t, tune_error *err);
tune_status vetting_take(task *t, const job *j, tune_error *err);
void vetting_end(task *t); /* whether or not it began */

/* One round during the search, on those that lead so far. It stores only what passes everywhere.
 * If the search ends first, vetting_advance finishes it. */
tune_status vetting_begin_in_search(task *t, bool with_finalists, tune_error *err);
tune_status vetting_advance_in_search(task *t, tune_error *err);

/* idle_checks.c */

tune_status idle_checks_advance(task *t, tune_error *err); /* while its search goes on */

/* last_checks.c */

tune_status last_checks_advance(task *t, tune_error *err); /* over if it leaves no job out */
void last_checks_take_wide(task *t, const job *j);
tune_status last_checks_take_sanitized(task *t, const job *j, tune_error *err);

/* slices.c */

bool slices_search(const task *t, point point); /* spec_searches, within this run's slice */
void slices_narrow(task *t);
uint64_t slices_budget(const task *t);
tune_status slices_mark_finished(const task *t, tune_error *err);

/* In how many parts this search was finished before: 0 if it was not, 1 if by a run like this. */
tune_status slices_finished(const task *t, int *count, tune_error *err);

/* journal.c */

/* Rows wait a moment, so that many share one commit. */
tune_status journal_add(task *t, const entrant *e, bool finalist, tune_error *err);
tune_status journal_add_check(task *t, const trial *passed, tune_error *err);
tune_status journal_save(run *r, tune_error *err);

/* Saves, and calls `write` in the same transaction. */
typedef tune_status journal_writer(task *t, tune_error *err);
tune_status journal_save_with(task *t, journal_writer *write, tune_error *err);

/* Saves, and in the same transaction ends the task's search; `winner` may be NULL. */
tune_status journal_save_ending(task *t, const entrant *winner, tune_error *err);

/* hints.c */

tune_status hints_list_sources(run *r, tune_error *err);
tune_status hints_join(task *t, tune_error *err);
tune_status hints_note_result(task *t, standing result, tune_error *err);
tune_status hints_note_request(run *r, point point, tune_error *err);
tune_status hints_for_task(void *context, prior out[MAX_PRIORS], int *count, tune_error *err);
void hints_free(run *r);

#endif
