#include "engine/task_runner.h"

#include "base/clock.h"
#include "engine/awkward_stage.h"
#include "engine/deep_check.h"
#include "engine/finals.h"
#include "engine/last_checks.h"
#include "engine/other_problems.h"
#include "engine/runoff.h"
#include "engine/slices.h"
#include "engine/task_setup.h"
#include "lua/spec/spec_work.h"

#include <stdlib.h>
#include <string.h>

#define STRATEGY_COST_SCALE 1e-6 /* costs are in microseconds, and strategies get seconds */

/* When idle checks are worth making. */
enum {
    TRIES_BEFORE_IDLE_ROUND = 24, /* earlier leaders seldom stay */
    TRIES_BETWEEN_IDLE_ROUNDS = 8,
    TRIES_BEFORE_CONTENDERS = 64, /* these are nearly level, so they change places for longer */
};
#define SLOWEST_IDLE_CHECK_US 10e3 /* a round of slower kernels would keep the search waiting */

struct task_runner {
    task task;
    task_setup setup;
    search *search;
    awkward_stage awkward;
    last_checks last_checks;
    int tries_at_idle_round;
};

/* An error that is this size's alone ends the task, and the other sizes go on. */
static tune_status absorb_own_error(task_runner *r, tune_status status, tune_error *err)
{
    task *t = &r->task;
    if (status != TUNE_TOO_LARGE && status != TUNE_FAILED && status != TUNE_NOT_FOUND)
        return status;
    t->stage = STAGE_ENDED;
    awkward_stage_end_turn(&r->awkward);
    backend_cancel(t->run->options.backend, &t->work, true);
    if (t->report->error)
        return TUNE_OK;
    t->report->status = err->status;
    t->report->error = strdup(err->message);
    return t->report->error ? TUNE_OK : fail_no_memory(err);
}

/* A default that lies outside the search is measured all the same, without the strategy. */
static tune_status ask_first(task_runner *r, point wanted, tune_error *err)
{
    task *t = &r->task;
    if (slice_searches(&t->run->options, wanted))
        return search_ask(r->search, wanted, err);
    const bool is_needed =
        wanted == t->report->default_config.point && !trials_find(&t->trials, wanted);
    return is_needed ? task_submit_first_look(t, wanted, err) : TUNE_OK;
}

static tune_status give_priors(void *context, prior out[MAX_PRIORS], int *count, tune_error *err)
{
    const task *t = context;
    return hints_priors(t->run->hints, t->hint_source, out, count, err);
}

/* The default, the compared and what is due another try go first, whatever the strategy. */
static tune_status start_search(task_runner *r, tune_error *err)
{
    task *t = &r->task;
    const run_options *options = &t->run->options;
    const search_options search = {.budget = slice_budget(options),
                                   .deadline = t->work.deadline,
                                   .seed = size_hash(options->seed, &t->work.size),
                                   .width = options->backend->width,
                                   .workers = options->backend->cores,
                                   .sharers = &t->run->searching,
                                   .stored = &r->setup.stored,
                                   .compiled = hints_compiled(t->run->hints),
                                   .compile_times = hints_compile_times(t->run->hints),
                                   .priors = give_priors,
                                   .context = t};
    TRY(search_create(options->strategy, r->setup.searched, &search, &r->search, err));
    if (t->report->default_config.point != NO_POINT)
        TRY(ask_first(r, t->report->default_config.point, err));
    for (int i = 0; i < t->report->compared_count; i++)
        TRY(ask_first(r, t->report->compared[i].point, err));
    for (size_t i = 0; i < ITEM_COUNT(point, &r->setup.retries); i++)
        TRY(ask_first(r, ITEMS(point, &r->setup.retries)[i], err));
    return TUNE_OK;
}

static void tell_if_no_reference(const task *t)
{
    const run_context *run = t->run;
    if (t->stage == STAGE_ENDED || !task_is_measured(t) ||
        t->work.reference.variant == REFERENCE_VARIANT ||
        !spec_about(run->options.spec)->has_output || !once_mark(run->once, TOLD_OF_NO_REFERENCE))
        return;
    const bool is_default = t->report->default_config.point != NO_POINT;
    SCOPED(buffer) name = {0};
    config_write(run->layout, &t->work.reference, &name);
    notify_note(&run->options.notices,
                "the spec has no reference, so outputs are checked against those of %s%s%s%s",
                is_default ? "its default, " : "", buffer_text(&name),
                is_default ? "" : ", or else of the next that runs",
                spec_work_varies(run->options.spec) ? ", changed to do the same work" : "");
}

static tune_status create(run_context *run, size_report *report, double deadline, bool is_fresh,
                          task_runner **out, tune_error *err)
{
    task_runner *r = *out = calloc(1, sizeof *r);
    if (!r)
        return fail_no_memory(err);
    task *t = &r->task;
    *t = (task){.run = run, .report = report, .stored_winner = NO_POINT, .is_fresh = is_fresh};
    t->work = (workload){.size = report->size, .deadline = deadline, .owner = r};
    r->awkward.portfolio.task = t;
    TRY(absorb_own_error(r, task_set_up(t, &r->setup, err), err));
    r->awkward.portfolio.reported_winner = r->setup.settled_winner;
    return TUNE_OK;
}

tune_status task_runner_start(run_context *run, size_report *report, double deadline, bool is_fresh,
                              task_runner **out, tune_error *err)
{
    TRY(create(run, report, deadline, is_fresh, out, err));
    if ((*out)->task.stage == STAGE_SEARCH)
        TRY(start_search(*out, err));
    tell_if_no_reference(&(*out)->task);
    return TUNE_OK;
}

tune_status task_runner_start_for_checks(run_context *run, size_report *report,
                                         const size_report *nearest, task_runner **out,
                                         tune_error *err)
{
    TRY(create(run, report, 0, false, out, err));
    task *t = &(*out)->task;
    const double growth = size_volume(&report->size) / size_volume(&nearest->size);
    t->work.reference_s = growth * nearest->reference_s;
    t->work.best_us = growth * nearest->winner.time_us;
    t->is_untuned = !report->stored.id;
    report->stored.id = t->is_untuned ? nearest->stored.id : report->stored.id;
    /* With neither a reference nor a default, the first configuration may be one that has failed.
     */
    config winner;
    point_to_config(run->layout, nearest->winner.point, &winner);
    const point chosen = reference_point(run->layout, &t->work);
    if (chosen != NO_POINT && chosen != report->default_config.point &&
        run_can_launch(run, &winner, &report->size))
        t->work.reference = winner;
    t->stage = report->error ? STAGE_ENDED : STAGE_CHECKS;
    report->stored.settled = true;
    return TUNE_OK;
}

tune_status task_runner_adopt(task_runner *r, point point, tune_error *err)
{
    trial *added;
    if (trials_find(&r->task.trials, point))
        return TUNE_OK;
    return trials_put(&r->task.trials, point, &(outcome){.time_us = r->task.work.best_us}, &added,
                      err);
}

tune_status task_runner_ask_checks(task_runner *r, const point_list *members, tune_error *err)
{
    for (int i = 0; i < members->count; i++)
        TRY(task_runner_adopt(r, members->points[i], err));
    return awkward_stage_start_round(&r->awkward, members, err);
}

tune_status task_runner_advance_checks(task_runner *r, bool *is_done, tune_error *err)
{
    task *t = &r->task;
    const bool has_turn = t->stage != STAGE_ENDED && awkward_stage_take_turn(t);
    if (has_turn && t->checks_out == 0)
        TRY(absorb_own_error(r, awkward_stage_advance_round(&r->awkward, err), err));
    *is_done = t->checks_out == 0 && (has_turn || t->stage == STAGE_ENDED);
    if (*is_done)
        awkward_stage_end_turn(&r->awkward);
    return TUNE_OK;
}

void task_runner_end(task_runner *r)
{
    task_fill_report(&r->task);
    awkward_stage_end_turn(&r->awkward);
    search_destroy(r->search);
    task_setup_free(&r->setup);
    last_checks_free(&r->last_checks);
    buffer_free(&r->awkward.portfolio.failed_idle_check);
    workload_end(&r->task.work);
    trials_free(&r->task.trials);
    map_free(&r->task.stored_faults);
    free(r);
}

task *task_runner_task(task_runner *r)
{
    return &r->task;
}

uint64_t task_runner_guess_left(const task_runner *r)
{
    if (r->task.stage != STAGE_SEARCH)
        return 0;
    const uint64_t left = search_guess_left(r->search);
    return left == UINT64_MAX ? left : left + (uint64_t)r->task.jobs_out;
}

static tune_status answer_search(task_runner *r, point point, tune_error *err)
{
    const double cost = STRATEGY_COST_SCALE * trials_find(&r->task.trials, point)->cost;
    return r->task.stage == STAGE_SEARCH ? search_answer(r->search, point, cost, err) : TUNE_OK;
}

/* Runs the strategy for as long as it asks for what already has a trial. */
static tune_status advance_search(task_runner *r, tune_error *err)
{
    task *t = &r->task;
    const bool was_unfinished = search_is_unfinished(r->search);
    /* Time can run out only once something is correct. */
    if (t->work.deadline > 0 && t->trials.best_cost > 0 && clock_now() > t->work.deadline) {
        search_stop(r->search);
        backend_cancel(t->run->options.backend, &t->work, false);
    }
    for (bool answered = true; answered;) {
        answered = false;
        TRY(search_step(r->search, err));
        for (point p; (p = search_take_request(r->search)) != NO_POINT;) {
            const bool is_known = trials_find(&t->trials, p) != NULL;
            answered |= is_known;
            TRY(is_known ? answer_search(r, p, err) : task_submit_first_look(t, p, err));
        }
    }
    t->report->is_cut_short |= was_unfinished && t->work.deadline > 0 && t->trials.best_cost > 0 &&
                               clock_now() > t->work.deadline;
    return TUNE_OK;
}

/* A check that needs a compile, or data made on the host, would slow the search down. */
static bool needs_only_the_gpu(const task *t)
{
    for (int variant = 0; variant < t->run->layout->count; variant++)
        if (spec_unit_needs_size(t->run->options.spec, variant))
            return false;
    return !*t->work.problem.plan.data_path;
}

static bool is_idle_round_due(const task_runner *r)
{
    const task *t = &r->task;
    const run_context *run = t->run;
    const int tries = t->report->measured;
    return !run->options.only_verifies && !once_has(run->once, IDLE_CHECK_FAILED) &&
           tries >= TRIES_BEFORE_IDLE_ROUND &&
           tries >= r->tries_at_idle_round + TRIES_BETWEEN_IDLE_ROUNDS && t->work.best_us > 0 &&
           t->work.best_us < SLOWEST_IDLE_CHECK_US && needs_only_the_gpu(t);
}

/* A search mostly waits for compiles, so the idle GPU checks the leaders so far. What they pass is
 * not checked again after the final. If the search ends first, advance_checks ends the round. */
static tune_status advance_idle_checks(task_runner *r, tune_error *err)
{
    task *t = &r->task;
    backend *backend = t->run->options.backend;
    const task *turn = t->run->awkward_turn;
    const bool has_work = turn ? turn == t : is_idle_round_due(r);
    if (!backend->is_idle || t->checks_out > 0 || !has_work || !backend->is_idle(backend))
        return TUNE_OK;
    if (!turn) {
        r->tries_at_idle_round = t->report->measured;
        const point_list contenders = t->report->measured >= TRIES_BEFORE_CONTENDERS
                                          ? finals_contenders_now(t)
                                          : (point_list){0};
        awkward_stage_take_turn(t);
        TRY(awkward_stage_start_idle_round(&r->awkward, &contenders, err));
    }
    TRY(awkward_stage_advance_round(&r->awkward, err));
    if (t->checks_out == 0)
        awkward_stage_end_turn(&r->awkward);
    return TUNE_OK;
}

static tune_status advance_checks(task_runner *r, tune_error *err)
{
    task *t = &r->task;
    if (!awkward_stage_take_turn(t))
        return TUNE_OK;
    TRY(awkward_stage_advance(&r->awkward, err));
    if (t->checks_out == 0 && !task_needs_new_final(t))
        TRY(last_checks_advance(t, &r->last_checks, err));
    if (t->checks_out > 0)
        return TUNE_OK;
    awkward_stage_end_turn(&r->awkward);
    TRY(deep_check_apply_stored_faults(t, err));
    if (task_needs_new_final(t))
        return finals_advance(t, err);
    t->stage = STAGE_ENDED;
    return TUNE_OK;
}

/* A stage that leaves no job out is over, and the next one starts in the same call. */
static tune_status advance(task_runner *r, tune_error *err)
{
    task *t = &r->task;
    if (t->stage == STAGE_SEARCH)
        TRY(advance_search(r, err));
    if (t->stage == STAGE_SEARCH && t->jobs_out > 0)
        TRY(advance_idle_checks(r, err));
    if (t->jobs_out == 0 && t->stage < STAGE_CHECKS && t->run->options.only_verifies)
        t->stage = STAGE_CHECKS;
    if (t->jobs_out == 0 && t->stage < STAGE_CHECKS)
        TRY(finals_advance(t, err));
    return t->jobs_out == 0 && t->stage == STAGE_CHECKS ? advance_checks(r, err) : TUNE_OK;
}

tune_status task_runner_advance(task_runner *r, tune_error *err)
{
    return absorb_own_error(r, advance(r, err), err);
}

static tune_status take_first_look(task_runner *r, const entrant *e, tune_error *err)
{
    TRY(task_record(&r->task, e, false, err));
    TRY(hints_add_compile_time(r->task.run->hints, e->point, e->compile_s, err));
    if (e->point ==
        r->task.report->default_config.point) /* it is served even if it is not checked */
        TRY(journal_add_program(&r->task.run->journal, e, err));
    return answer_search(r, e->point, err);
}

static tune_status resubmit(task *t, const job *j, tune_error *err)
{
    const point_list entrants = job_points(j);
    return task_submit(t, j->kind, &entrants, ANY_CARD, err);
}

/* The reference has failed, so `unchecked` could not be checked. Where the reference is only the
 * first configuration that seemed to run, the next one takes its place. */
static tune_status take_failed_reference(task_runner *r, const job *j, const entrant *unchecked,
                                         tune_error *err)
{
    task *t = &r->task;
    const point failed = j->reference.point;
    if (failed != NO_POINT && !trials_find(&t->trials, failed))
        TRY(take_first_look(r, &j->reference, err));
    const bool is_named_by_spec = failed == NO_POINT || failed == t->report->default_config.point;
    if (!is_named_by_spec && j->kind == RACE_SCREEN && unchecked->point == failed)
        return answer_search(r, failed, err);
    TRY(reference_replace(&r->setup.reference, &j->reference.result, err));
    backend_cancel(t->run->options.backend, &t->work, true); /* they come back, and go in again */
    return resubmit(t, j, err);
}

static tune_status take_own_problem(task_runner *r, const job *j, tune_error *err)
{
    task *t = &r->task;
    if (j->error.status != TUNE_OK)
        return fail(err, j->error.status, "%s", j->error.message);
    const bool reference_changed = j->reference.point != reference_point(t->run->layout, &t->work);
    if (j->cancelled)
        return reference_changed ? resubmit(t, j, err) : TUNE_OK;
    for (int i = 0; j->reference.result.verdict != VERDICT_OK && i < j->count; i++)
        if (j->entrants[i].result.verdict == VERDICT_OK)
            return reference_changed ? resubmit(t, j, err)
                                     : take_failed_reference(r, j, &j->entrants[i], err);
    deep_check_tell_weakness(t, &j->weakness);
    if (j->kind == RACE_SCREEN)
        return take_first_look(r, j->entrants, err);
    if (j->kind == RACE_ENERGY)
        return runoff_take_energy(t, j, err);
    if (j->kind == RACE_HEAT)
        return finals_take_heat(t, j, err);
    return j->kind == RACE_FINAL ? finals_take_final(t, j, err) : deep_check_take(t, j, err);
}

static tune_status take_other_problem(task_runner *r, const job *j, tune_error *err)
{
    task *t = &r->task;
    if (j->kind == RACE_PROBE) /* the cover takes its results */
        return TUNE_OK;
    other_problem_count_failures(t, j);
    if (j->kind == RACE_AWKWARD_CHECK)
        return awkward_stage_take(&r->awkward, j, err);
    if (j->kind == RACE_SANITIZE)
        return last_checks_take_sanitized(t, j, err);
    if (j->work->inputs != INPUTS_WIDE)
        return deep_check_take_second(t, j, err);
    last_checks_take_wide(t, j);
    return TUNE_OK;
}

tune_status task_runner_take(const job *finished, tune_error *err)
{
    task_runner *r = finished->work->owner;
    r->task.jobs_out--;
    r->task.checks_out -= !race_is_timed(finished->kind);
    if (r->task.stage == STAGE_ENDED)
        return TUNE_OK;
    const tune_status status = finished->owns_work ? take_other_problem(r, finished, err)
                                                   : take_own_problem(r, finished, err);
    return absorb_own_error(r, status, err);
}
