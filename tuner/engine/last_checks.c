#include "engine/last_checks.h"

#include "engine/awkward.h"
#include "engine/other_problems.h"
#include "engine/reference.h"

/* Racecheck is too slow for real sizes, and needs only a few turns of each loop. */
enum { RACECHECK_LENGTH = 4100, RACECHECK_SIDE = 132 };

static bool is_due(const task *t, const last_checks *sent, const trial *c, last_check check)
{
    const run_context *r = t->run;
    const point point = c->result.point;
    const bool is_wanted = r->options.only_verifies ? spec_searches(r->options.spec, point)
                                                    : point == t->stored_winner;
    if (!trial_is_correct(c) || !is_wanted || map_find(&sent->points[check], point, NULL))
        return false;
    if (check != LAST_WIDE_INPUTS)
        return r->options.sanitizes && !once_has(r->once, SANITIZER_FAILED);
    return t->work.problem.has_wide_inputs && !once_has(r->once, WIDE_INPUTS_FAILED) &&
           c->is_checked_in_this_run && point != reference_point(r->layout, &t->work);
}

typedef struct {
    const task *task;
    config config;
    const buffer *served; /* of served_sizes */
} served_config;

static bool is_served_at(void *context, const size *size)
{
    const served_config *s = context;
    return served_at(ITEMS(served_sizes, s->served), ITEM_COUNT(served_sizes, s->served), size) >=
               SERVED_PROVEN_AFAR &&
           run_can_launch(s->task->run, &s->config, size);
}

/* A size for racecheck, at which the configuration would be served. */
static tune_status find_small_size(const task *t, point point, size *out, tune_error *err)
{
    const run_options *options = &t->run->options;
    SCOPED(buffer) served = {0};
    served_config s = {.task = t, .served = &served};
    point_to_config(t->run->layout, point, &s.config);
    served_key key;
    TRY(task_served_key(t, point, &key, err));
    TRY(db_list_served(options->db, key, options->backend->device.name, &served, err));
    awkward_walk w;
    awkward_start(&w, (awkward_setting){t->work.size, 1, is_served_at, .context = &s});
    *out = awkward_size_near(&w, t->work.size.rank == 1 ? RACECHECK_LENGTH : RACECHECK_SIDE);
    return TUNE_OK;
}

/* Submits those that are due this check at the same size as the first of them. */
static tune_status submit_next(task *t, last_checks *sent, last_check check, bool *any,
                               tune_error *err)
{
    static const other_problem problems[LAST_CHECK_COUNT] = {
        [LAST_WIDE_INPUTS] = {RACE_QUICK_CHECK, .inputs = INPUTS_WIDE},
        [LAST_MEMCHECK] = {RACE_SANITIZE, .inputs = INPUTS_USUAL, SANITIZER_MEMCHECK},
        [LAST_RACECHECK] = {RACE_SANITIZE, .inputs = INPUTS_USUAL, SANITIZER_RACECHECK},
    };
    other_problem wanted = problems[check];
    point_list due = {0};
    FOR_EACH_TRIAL (c, &t->trials) {
        if (due.count == MAX_ENTRANTS || !is_due(t, sent, c, check))
            continue;
        size own = t->work.size;
        if (check == LAST_RACECHECK)
            TRY(find_small_size(t, c->result.point, &own, err));
        if (due.count > 0 && !size_equal(&own, &wanted.size))
            continue;
        wanted.size = own;
        TRY(map_put(&sent->points[check], c->result.point, 0, err));
        point_list_add(&due, c->result.point);
    }
    bool is_made;
    *any = due.count > 0;
    return *any ? other_problem_submit(t, wanted, &due, &is_made, err) : TUNE_OK;
}

tune_status last_checks_advance(task *t, last_checks *sent, tune_error *err)
{
    for (last_check check = 0; check < LAST_CHECK_COUNT; check++)
        for (bool any = true; any && t->jobs_out == 0;)
            TRY(submit_next(t, sent, check, &any, err));
    return TUNE_OK;
}

void last_checks_free(last_checks *sent)
{
    for (last_check check = 0; check < LAST_CHECK_COUNT; check++)
        map_free(&sent->points[check]);
}

/* Wide inputs may crash or hang a kernel or the reference, so a run stops at the first failure. */
void last_checks_take_wide(task *t, const job *j)
{
    if (j->reference.result.verdict != VERDICT_OK)
        once_mark(t->run->once, WIDE_INPUTS_FAILED);
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        const bool has_failed =
            verdict_is_fault(e->result.verdict) || e->result.verdict == VERDICT_TIMEOUT;
        if (!has_failed || !once_mark(t->run->once, WIDE_INPUTS_FAILED))
            continue;
        SCOPED(buffer) name = {0};
        point_write(t->run->layout, e->point, &name);
        notify_warning(
            &t->run->options.notices,
            "%s is right on the spec's inputs at %s, but not on inputs %d times as large: "
            "%.*s. If real data can be so large, say so with `fill`",
            buffer_text(&name), size_format(&t->work.size).text, WIDE_FACTOR,
            outcome_finding_length(&e->result), e->result.message);
    }
}

tune_status last_checks_take_sanitized(task *t, const job *j, tune_error *err)
{
    if (j->error.status != TUNE_OK) {
        once_mark(t->run->once, SANITIZER_FAILED);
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
