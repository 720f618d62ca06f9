/* last_checks.c - what only a winner goes through, or whatever `tune verify` was asked about:
 * inputs far outside the spec's ranges, which can only warn, and compute-sanitizer on request. */
#include "engine/awkward.h"
#include "engine/run_parts.h"

/* Racecheck is too slow for real sizes, and needs only a few turns of each loop. */
enum { RACECHECK_LENGTH = 4100, RACECHECK_SIDE = 132 };

static bool is_subject(const task *t, const trial *c)
{
    const run_options *options = &t->run->options;
    return c->standing.verdict == VERDICT_OK &&
           (options->only_verifies ? spec_searches(options->spec, c->standing.point)
                                   : c->standing.point == t->stored_winner);
}

static bool is_due(const task *t, const trial *c, last_check check)
{
    const run *r = t->run;
    if (!is_subject(t, c) || c->last_checks >> check & 1)
        return false;
    if (check != LAST_WIDE_INPUTS)
        return r->options.sanitizes && !r->first->sanitizer_failed;
    return t->work.problem.has_wide_inputs && !r->first->is_done_with_wide_inputs &&
           c->is_checked_in_this_run && c->standing.point != reference_point(t);
}

typedef struct {
    const task *task;
    config config;
    buffer served; /* of served_sizes */
} small_search;

static bool is_served_at(void *context, const size *size)
{
    const small_search *s = context;
    return served_at(ITEMS(served_sizes, &s->served), ITEM_COUNT(served_sizes, &s->served), size) >=
               SERVED_PROVEN_AFAR &&
           task_can_launch(s->task, &s->config, size);
}

static tune_status find_small_size(const task *t, point point, size *out, tune_error *err)
{
    const run *r = t->run;
    small_search s = {.task = t};
    point_to_config(r->layout, point, &s.config);
    buffer json = {0};
    served_key key;
    tune_status status = run_served_key(r, point, &json, &key, err);
    if (status == TUNE_OK)
        status =
            db_list_served(r->options.db, key, r->options.backend->device.name, &s.served, err);
    awkward_walk w;
    awkward_start(&w, (awkward_setting){t->work.size, 1, is_served_at, .context = &s});
    *out = awkward_size_near(&w, t->work.size.rank == 1 ? RACECHECK_LENGTH : RACECHECK_SIDE);
    buffer_free(&json);
    buffer_free(&s.served);
    return status;
}

/* Submits those that are due this check at the size of the first of them. */
static tune_status submit_next(task *t, last_check check, bool *any, tune_error *err)
{
    side_job wanted = {.kind = check == LAST_WIDE_INPUTS ? RACE_QUICK_CHECK : RACE_SANITIZE,
                       .inputs = check == LAST_WIDE_INPUTS ? INPUTS_WIDE : INPUTS_USUAL,
                       .sanitizer =
                           check == LAST_RACECHECK ? SANITIZER_RACECHECK : SANITIZER_MEMCHECK};
    point points[MAX_ENTRANTS];
    int count = 0;
    for (trial *c = task_trials(t); c < task_trials(t) + t->by_point.count; c++) {
        if (count == MAX_ENTRANTS || !is_due(t, c, check))
            continue;
        size own = t->work.size;
        if (check == LAST_RACECHECK)
            TRY(find_small_size(t, c->standing.point, &own, err));
        if (count > 0 && !size_equal(&own, &wanted.size))
            continue;
        wanted.size = own;
        c->last_checks |= 1U << check;
        points[count++] = c->standing.point;
    }
    bool is_made;
    *any = count > 0;
    return *any ? side_submit(t, wanted, points, count, &is_made, err) : TUNE_OK;
}

tune_status last_checks_advance(task *t, tune_error *err)
{
    for (last_check check = 0; check < LAST_CHECK_COUNT; check++)
        for (bool any = true; any && t->jobs_out == 0;)
            TRY(submit_next(t, check, &any, err));
    return TUNE_OK;
}

/* Such inputs may make a reference crash or hang, so one failure of either is enough for a run. */
void last_checks_take_wide(task *t, const job *j)
{
    bool *is_done = &t->run->first->is_done_with_wide_inputs;
    *is_done |= j->reference.result.verdict != VERDICT_OK;
    for (const entrant *e = j->entrants; !*is_done && e < j->entrants + j->count; e++) {
        *is_done = verdict_is_fault(e->result.verdict) || e->result.verdict == VERDICT_TIMEOUT;
        if (!*is_done)
            continue;
        buffer name = {0};
        point_write(t->run->layout, e->point, &name);
        notify_warning(
            &t->run->options.notices,
            "%s is right on the spec's inputs at %s, but not on inputs %d times as large: "
            "%.*s. If real data can be so large, say so with `fill`",
            buffer_text(&name), size_format(&t->work.size).text, WIDE_FACTOR,
            outcome_finding_length(&e->result), e->result.message);
        buffer_free(&name);
    }
}

tune_status last_checks_take_sanitized(task *t, const job *j, tune_error *err)
{
    if (j->error.status != TUNE_OK) {
        t->run->first->sanitizer_failed = true;
        notify_warning(&t->run->options.notices,
                       "compute-sanitizer's %s came to no verdict at %s, and is not run again: %s",
                       sanitizer_tool_name(j->sanitizer), size_format(&j->work->size).text,
                       j->error.message);
    }
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++)
        if (verdict_is_fault(e->result.verdict))
            TRY(task_disqualify(t, e->point, &e->result, err));
    return TUNE_OK;
}
