/* deep_check.c - what a configuration passes at a tuned size before it can win or be served: the
 * GPU worker's deep check, then a second set of inputs. */
#include "engine/run_parts.h"

#include <math.h>

bool deep_check_is_due(const task *t, point point)
{
    const trial *c = task_find(t, point);
    return t->run->options.backend->origin == ORIGIN_MEASURED &&
           c->standing.verdict == VERDICT_OK && c->depth != DEPTH_DEEP;
}

static tune_status pass(task *t, trial *c, tune_error *err)
{
    c->depth = DEPTH_DEEP;
    c->is_checked_in_this_run = true;
    return journal_add_check(t, c, err);
}

static bool is_among(const point *points, int count, point wanted)
{
    for (int i = 0; i < count; i++)
        if (points[i] == wanted)
            return true;
    return false;
}

static int gather(const task *t, const point *points, size_t count, check_depth depth,
                  point out[MAX_ENTRANTS])
{
    int found = 0;
    for (size_t i = 0; i < count && found < MAX_ENTRANTS; i++)
        if (deep_check_is_due(t, points[i]) && task_find(t, points[i])->depth == depth &&
            !is_among(out, found, points[i]))
            out[found++] = points[i];
    return found;
}

tune_status deep_check_advance(task *t, const point *points, size_t count, tune_error *err)
{
    point due[MAX_ENTRANTS];
    int found = gather(t, points, count, DEPTH_QUICK, due);
    if (found > 0)
        return task_submit(t, RACE_DEEP_CHECK, due, found, err);
    const side_job second = {.kind = RACE_QUICK_CHECK, .size = t->work.size, INPUTS_SECOND};
    while (t->checks_out == 0 && (found = gather(t, points, count, DEPTH_FIRST_INPUTS, due)) > 0) {
        bool is_made = false;
        if (t->work.problem.has_second_inputs)
            TRY(side_submit(t, second, due, found, &is_made, err));
        for (int i = 0; !is_made && i < found; i++)
            TRY(pass(t, task_find(t, due[i]), err));
    }
    return TUNE_OK;
}

tune_status deep_check_take(task *t, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        trial *c = task_find(t, e->point);
        if (e->result.verdict != VERDICT_OK) {
            TRY(task_disqualify(t, e->point, &e->result, err));
            continue;
        }
        c->depth = DEPTH_FIRST_INPUTS;
        c->max_error = e->result.max_error;
    }
    return TUNE_OK;
}

tune_status deep_check_take_second(task *t, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        trial *c = task_find(t, e->point);
        side_result r;
        TRY(side_read(t, j, e, &r, err));
        if (r.state == SIDE_FAILED) {
            outcome_prefix(&r.outcome, "on a second set of inputs");
            TRY(task_disqualify(t, e->point, &r.outcome, err));
        } else if (r.state != SIDE_PENDING) {
            c->max_error = fmaxf(c->max_error, r.outcome.max_error);
            TRY(pass(t, c, err));
        }
    }
    return TUNE_OK;
}

static bool contradicts_old_fault(const task *t, const trial *c)
{
    return c->standing.verdict == VERDICT_OK &&
           task_has_old_fault(t, c->standing.point, OLD_FAULT_STANDS);
}

/* The fault may have been one that only the deep check finds, so a first look cannot clear it. */
tune_status deep_check_clear_old_faults(task *t, tune_error *err)
{
    point points[MAX_ENTRANTS] = {0};
    size_t count = 0;
    for (size_t i = 0; t->old_faults.count > 0 && i < t->by_point.count && count < COUNT(points);
         i++)
        if (contradicts_old_fault(t, &task_trials(t)[i]))
            points[count++] = task_trials(t)[i].standing.point;
    TRY(deep_check_advance(t, points, count, err));
    for (size_t i = 0; t->checks_out == 0 && i < count; i++) {
        TRY(map_put(&t->old_faults, points[i], OLD_FAULT_CLEARED, err));
        TRY(task_submit(t, RACE_SCREEN, &points[i], 1, err));
    }
    return TUNE_OK;
}

static tune_status take_bar(const stored_row *row, void *context, tune_error *err)
{
    task *t = context;
    const trial *c = task_find(t, point_of_json(t->run->layout, row->config));
    const bool is_news = c && c->standing.verdict == VERDICT_OK;
    return is_news ? task_disqualify(t, c->standing.point, &row->result, err) : TUNE_OK;
}

tune_status deep_check_take_bars(task *t, tune_error *err)
{
    run *r = t->run;
    if (r->options.backend->origin != ORIGIN_MEASURED)
        return TUNE_OK;
    if (t->old_faults.count > 0) /* they may have been measured again */
        TRY(journal_save(r, err));
    /* A fresh task heeds only its own cache mode, or neither mode's fault could ever be cleared. */
    return db_each_barred(r->options.db, r->kernel.id, t->report->stored.id, !t->is_fresh, take_bar,
                          t, err);
}

void deep_check_tell_weakness(task *t, const check_weakness *w)
{
    unsigned *told = &t->run->first->weaknesses_told;
    const bool is_vouched_for =
        w->kind == WEAKNESS_FEW_CHANGES && t->work.reference.variant == REFERENCE_VARIANT;
    if (w->kind == WEAKNESS_NONE || is_vouched_for || *told >> w->kind & 1)
        return;
    *told |= 1U << w->kind;
    const char *name = t->work.problem.plan.buffers[w->arg].name;
    const size_text size = size_format(&t->work.size);
    if (w->kind == WEAKNESS_FEW_CHANGES)
        notify_warning(
            &t->run->options.notices,
            "at %s only %.2g%% of '%s' changes; if more should, the grid may be too small or "
            "its `len` too large",
            size.text, 100 * w->changed_share, name);
    else
        notify_warning(
            &t->run->options.notices,
            "at %s a kernel that %s '%s' would pass the check: give it a tighter `tolerance`, "
            "or inputs that make more of a difference",
            size.text,
            w->kind == WEAKNESS_UNTOUCHED ? "never touched" : "wrote one number all over", name);
}
