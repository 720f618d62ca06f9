/* task.c - one size, from its search to its finals. */
#include "engine/run_parts.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

tune_status task_fail(task *t, const tune_error *why, tune_error *err)
{
    t->phase = ENDED;
    vetting_end(t);
    backend_cancel(t->run->options.backend, &t->work, true);
    if (t->report->problem)
        return TUNE_OK;
    t->report->status = why->status;
    t->report->problem = strdup(why->message);
    return t->report->problem ? TUNE_OK : fail_no_memory(err);
}

/* Keeps a fault that is this size's alone from stopping the others. */
static tune_status contain(task *t, tune_status status, tune_error *err)
{
    const bool is_own =
        status == TUNE_TOO_LARGE || status == TUNE_FAILED || status == TUNE_NOT_FOUND;
    return is_own ? task_fail(t, err, err) : status;
}

/* What lies outside the search is measured behind the strategy's back. */
static tune_status ask_first(task *t, point wanted, tune_error *err)
{
    if (slices_search(t, wanted))
        return search_ask(t->search, wanted, err);
    const bool is_needed = wanted == t->report->default_config.point && !task_find(t, wanted);
    return is_needed ? task_submit(t, RACE_SCREEN, &wanted, 1, err) : TUNE_OK;
}

/* The default, the compared and what is due another try go first, whatever the strategy. */
static tune_status start_search(task *t, tune_error *err)
{
    const run_options *options = &t->run->options;
    const search_options search = {.budget = slices_budget(t),
                                   .deadline = t->work.deadline,
                                   .seed = size_hash(options->seed, &t->work.size),
                                   .width = options->backend->width,
                                   .has_company = options->size_count > 1,
                                   .stored = &t->hints,
                                   .compiled = &t->run->compiled,
                                   .priors = hints_for_task,
                                   .context = t};
    TRY(search_create(options->strategy, t->space, &search, &t->search, err));
    if (t->report->default_config.point != NO_POINT)
        TRY(ask_first(t, t->report->default_config.point, err));
    for (int i = 0; i < t->report->compared_count; i++)
        TRY(ask_first(t, t->report->compared[i].point, err));
    for (size_t i = 0; i < ITEM_COUNT(point, &t->retries); i++)
        TRY(ask_first(t, ITEMS(point, &t->retries)[i], err));
    return TUNE_OK;
}

tune_status task_start(run *r, size_report *report, double deadline, bool is_fresh, task **out,
                       tune_error *err)
{
    task *t = *out = calloc(1, sizeof *t);
    if (!t)
        return fail_no_memory(err);
    t->run = r;
    t->report = report;
    t->is_fresh = is_fresh;
    t->work.size = report->size;
    t->work.owner = t;
    t->stored_winner = t->reported_winner = NO_POINT;
    t->work.deadline = deadline;
    TRY(contain(t, task_set_up(t, err), err));
    return t->phase == SEARCHING ? start_search(t, err) : TUNE_OK;
}

void task_destroy(task *t)
{
    vetting_end(t);
    search_destroy(t->search);
    workload_end(&t->work);
    space_destroy(t->space);
    space_destroy(t->allowed);
    buffer_free(&t->trials);
    buffer_free(&t->hints);
    buffer_free(&t->retries);
    buffer_free(&t->failed_in_search);
    map_free(&t->by_point);
    map_free(&t->old_faults);
    free(t);
}

tune_status task_submit(task *t, race_kind kind, const point *points, int count, tune_error *err)
{
    return task_submit_to(t, ANY_CARD, kind, points, count, err);
}

tune_status task_submit_to(task *t, card_set cards, race_kind kind, const point *points, int count,
                           tune_error *err)
{
    job *j;
    TRY(hints_note_request(t->run, points[0], err));
    TRY(job_create(kind, &t->work, points, count, &j, err));
    j->reference.point = reference_point(t);
    j->shunned = ~cards;
    j->urgent = kind != RACE_SCREEN || points[0] == t->report->default_config.point;
    for (int i = 0; i < t->report->compared_count; i++)
        j->urgent |= points[0] == t->report->compared[i].point;
    return task_hand_in(t, j, err);
}

tune_status task_hand_in(task *t, job *j, tune_error *err)
{
    t->jobs_out++;
    t->checks_out += !race_is_timed(j->kind);
    return backend_submit(t->run->options.backend, j, err);
}

static tune_status answer(task *t, const standing *s, tune_error *err)
{
    if (t->phase != SEARCHING)
        return TUNE_OK;
    return search_answer(t->search, s->point,
                         s->verdict == VERDICT_OK ? 1e-6 * s->time_us : INFINITY, err);
}

/* Runs the strategy for as long as the database can answer it. */
static tune_status feed_search(task *t, tune_error *err)
{
    for (bool answered = true; answered;) {
        answered = false;
        TRY(search_step(t->search, err));
        for (point p; (p = search_take_request(t->search)) != NO_POINT;) {
            const trial *known = task_find(t, p);
            answered |= known != NULL;
            TRY(known ? answer(t, &known->standing, err) : task_submit(t, RACE_SCREEN, &p, 1, err));
        }
    }
    return TUNE_OK;
}

static tune_status advance(task *t, tune_error *err)
{
    /* Time can run out only once there is something to show for it. */
    if (t->phase == SEARCHING && t->work.deadline > 0 && t->work.best_us > 0 &&
        clock_now() > t->work.deadline) {
        search_stop(t->search);
        backend_cancel(t->run->options.backend, &t->work, false);
    }
    if (t->phase == SEARCHING)
        TRY(feed_search(t, err));
    if (t->phase == SEARCHING && t->jobs_out > 0)
        TRY(idle_checks_advance(t, err));
    if (t->jobs_out == 0 && t->phase < VETTING && t->run->options.only_verifies)
        t->phase = VETTING;
    if (t->jobs_out == 0 && t->phase < VETTING)
        TRY(finals_advance(t, err));
    return t->jobs_out == 0 && t->phase == VETTING ? vetting_advance(t, err) : TUNE_OK;
}

tune_status task_advance(task *t, tune_error *err)
{
    return contain(t, advance(t, err), err);
}

static tune_status record(task *t, const entrant *e, race_kind kind, tune_error *err)
{
    const outcome *o = &e->result;
    const standing s = standing_of(e->point, o);
    const trial *old = task_find(t, e->point);
    t->report->measured += !old;
    t->run->progress.done += !old;
    t->run->progress.failed += o->verdict != VERDICT_OK;
    trial kept = old ? *old : (trial){0};
    kept.standing = s;
    kept.needs = o->needs;
    kept.venue = has_several_cards(t) ? 1 + e->card : 0;
    kept.is_proven |= kind == RACE_FINAL;
    TRY(task_keep_trial(t, kept, err));
    TRY(journal_add(t, e, kind == RACE_FINAL, err));
    if (o->is_flaky) { /* other sizes learn of it from the database */
        TRY(map_put(&t->run->first->flaky, e->point, 0, err));
        TRY(journal_save(t->run, err));
    }
    return kind == RACE_SCREEN ? answer(t, &s, err) : TUNE_OK;
}

tune_status task_disqualify(task *t, point point, const outcome *failure, tune_error *err)
{
    entrant e = {.point = point, .result = *failure};
    e.result.needs = task_find(t, point)->needs;
    t->report->stored.settled = false;
    return record(t, &e, RACE_DEEP_CHECK, err);
}

void task_leave_finals(task *t)
{
    t->report->stored.settled = true;
    t->phase = t->run->options.backend->origin == ORIGIN_MEASURED ? VETTING : ENDED;
}

static tune_status resubmit(task *t, const job *j, tune_error *err)
{
    point points[MAX_ENTRANTS] = {0};
    for (int i = 0; i < j->count; i++)
        points[i] = j->entrants[i].point;
    return task_submit(t, j->kind, points, j->count, err);
}

/* Without the right output nothing can be checked. But where nobody chose the configuration that
 * stood in for a reference, the next can take its place. */
static tune_status lose_reference(task *t, const job *j, const entrant *waiting, tune_error *err)
{
    const point lost = j->reference.point;
    if (lost != NO_POINT && !task_find(t, lost))
        TRY(record(t, &j->reference, RACE_SCREEN, err));
    const bool is_chosen = lost == NO_POINT || lost == t->report->default_config.point;
    if (!is_chosen && j->kind == RACE_SCREEN && waiting->point == lost)
        return answer(t, &task_find(t, lost)->standing, err);
    TRY(reference_replace(t, &j->reference.result, err));
    backend_cancel(t->run->options.backend, &t->work, true); /* they come back, and go in again */
    return resubmit(t, j, err);
}

static tune_status take(task *t, const job *j, tune_error *err)
{
    if (j->error.status != TUNE_OK)
        return fail(err, j->error.status, "%s", j->error.message);
    const bool reference_changed = j->reference.point != reference_point(t);
    if (j->cancelled)
        return reference_changed ? resubmit(t, j, err) : TUNE_OK;
    for (int i = 0; j->reference.result.verdict != VERDICT_OK && i < j->count; i++)
        if (j->entrants[i].result.verdict == VERDICT_OK)
            return reference_changed ? resubmit(t, j, err)
                                     : lose_reference(t, j, &j->entrants[i], err);
    deep_check_tell_weakness(t, &j->weakness);
    if (j->kind == RACE_DEEP_CHECK)
        return deep_check_take(t, j, err);
    if (j->kind == RACE_HEAT)
        finals_review_heat(t, j);
    for (int i = 0; i < j->count; i++)
        TRY(record(t, &j->entrants[i], j->kind, err));
    return j->kind == RACE_FINAL ? finals_conclude(t, j, err) : TUNE_OK;
}

static tune_status take_side_job(task *t, const job *j, tune_error *err)
{
    side_count_failures(t, j);
    if (j->kind == RACE_AWKWARD_CHECK)
        return vetting_take(t, j, err);
    if (j->kind == RACE_SANITIZE)
        return last_checks_take_sanitized(t, j, err);
    if (j->work->inputs == INPUTS_SECOND)
        return deep_check_take_second(t, j, err);
    last_checks_take_wide(t, j);
    return TUNE_OK;
}

tune_status task_take(task *t, const job *j, tune_error *err)
{
    t->jobs_out--;
    t->checks_out -= !race_is_timed(j->kind);
    if (t->phase == ENDED)
        return TUNE_OK;
    return contain(t, j->owns_work ? take_side_job(t, j, err) : take(t, j, err), err);
}

static void look_up(const task *t, standing *s)
{
    const trial *found = task_find(t, s->point);
    *s = found ? found->standing : (standing){.point = NO_POINT};
}

point task_fastest_searched(const task *t)
{
    const standing *fastest = NULL;
    for (size_t i = 0; i < t->by_point.count; i++) {
        const standing *s = &task_trials(t)[i].standing;
        if (s->verdict == VERDICT_OK && (!fastest || s->time_us < fastest->time_us) &&
            spec_searches(t->run->options.spec, s->point))
            fastest = s;
    }
    return fastest ? fastest->point : NO_POINT;
}

void task_fill_report(task *t)
{
    size_report *report = t->report;
    const bool had_final = t->phase == ENDED || (t->phase == VETTING && report->stored.settled);
    report->winner.point = had_final ? t->stored_winner : NO_POINT;
    look_up(t, &report->winner);
    const bool crowned = report->winner.point != NO_POINT && report->winner.verdict == VERDICT_OK;
    report->stored.settled = crowned;
    if (!crowned)
        report->winner = (standing){.point = NO_POINT};
    for (size_t i = 0; i < t->by_point.count; i++) {
        const standing *s = &task_trials(t)[i].standing;
        report->verdicts[s->verdict]++;
        if (!crowned && s->verdict == VERDICT_OK &&
            (report->winner.point == NO_POINT || s->time_us < report->winner.time_us))
            report->winner = *s;
    }
    const trial *winner = task_find(t, report->winner.point);
    report->winner_is_checked = winner && winner->depth == DEPTH_DEEP;
    report->winner_error = winner ? winner->max_error : 0;
    const bool winner_was_searched = report->winner.point != NO_POINT &&
                                     spec_searches(t->run->options.spec, report->winner.point);
    report->searched.point = winner_was_searched ? report->winner.point : task_fastest_searched(t);
    look_up(t, &report->searched);
    look_up(t, &report->default_config);
    for (int i = 0; i < report->compared_count; i++)
        look_up(t, &report->compared[i]);
    const bool has_result = t->run->options.only_verifies ? winner != NULL : crowned;
    if (!report->problem)
        report->status = t->phase != ENDED ? TUNE_INTERRUPTED : has_result ? TUNE_OK : TUNE_FAILED;
}
