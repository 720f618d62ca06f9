#include "engine/deep_check.h"

#include "engine/other_problems.h"

#include <math.h>
#include <sys/param.h>

/* The most configurations in one deep check while a size is still searched. No search gets a result
 * until that check ends, so a longer one would leave the cores with nothing to compile. */
enum { MOST_DURING_SEARCH = 2 };

bool deep_check_is_due(const task *t, point point)
{
    const trial *c = trials_find(&t->trials, point);
    return task_is_measured(t) && trial_is_correct(c) && c->passed != PASSED_DEEP_CHECK &&
           !spec_about(t->run->options.spec)->is_unchecked;
}

static tune_status pass(task *t, trial *c, tune_error *err)
{
    c->passed = PASSED_DEEP_CHECK;
    c->is_checked_in_this_run = true;
    if (t->is_untuned)
        return TUNE_OK;
    journal_row row = {
        .point = c->result.point, .result.max_error = c->max_error, .kind = ROW_CHECK};
    TRY(task_complete_row(t, &row, err));
    return journal_add(&t->run->journal, &row, err);
}

static point_list due_after(const task *t, check_progress passed, const point *points, size_t count)
{
    point_list due = {0};
    for (size_t i = 0; i < count; i++)
        if (deep_check_is_due(t, points[i]) && trials_find(&t->trials, points[i])->passed == passed)
            point_list_add(&due, points[i]);
    return due;
}

/* After the usual inputs come the second ones, and then those with null buffers. */
static tune_status pass_set(task *t, trial *c, tune_error *err)
{
    return ++c->sets_passed > t->work.problem.null_sets ? pass(t, c, err) : TUNE_OK;
}

/* Checks, on their next set of inputs, those that are as far along as the first. */
static tune_status check_next_set(task *t, const point_list *due, tune_error *err)
{
    const int set = trials_find(&t->trials, due->points[0])->sets_passed;
    point_list level = {0};
    for (int i = 0; i < due->count; i++)
        if (trials_find(&t->trials, due->points[i])->sets_passed == set)
            point_list_add(&level, due->points[i]);
    const other_problem next = {.kind = RACE_QUICK_CHECK,
                                .size = t->work.size,
                                set ? INPUTS_NULL + set - 1 : INPUTS_SECOND};
    bool is_made = false;
    if (set || t->work.problem.has_second_inputs)
        TRY(other_problem_submit(t, next, &level, &is_made, err));
    for (int i = 0; !is_made && i < level.count; i++)
        TRY(pass_set(t, trials_find(&t->trials, level.points[i]), err));
    return TUNE_OK;
}

tune_status deep_check_advance(task *t, const point *points, size_t count, tune_error *err)
{
    point_list due = due_after(t, PASSED_FIRST_LOOK, points, count);
    if (t->stage == STAGE_SEARCH)
        due.count = MIN(due.count, MOST_DURING_SEARCH);
    if (due.count > 0)
        return task_submit(t, RACE_DEEP_CHECK, &due, ANY_CARD, err);
    while (t->checks_out == 0 && (due = due_after(t, PASSED_FIRST_INPUTS, points, count)).count)
        TRY(check_next_set(t, &due, err));
    return TUNE_OK;
}

tune_status deep_check_take(task *t, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        trial *c = trials_find(&t->trials, e->point);
        if (e->result.verdict != VERDICT_OK) {
            TRY(task_disqualify(t, e->point, &e->result, err));
            continue;
        }
        TRY(journal_add_program(&t->run->journal, e, err));
        c->passed = PASSED_FIRST_INPUTS;
        c->sets_passed = 0;
        c->max_error = e->result.max_error;
    }
    return TUNE_OK;
}

tune_status deep_check_take_second(task *t, const job *j, tune_error *err)
{
    SCOPED(buffer) when = {0};
    buffer_add_text(&when, j->work->inputs == INPUTS_SECOND ? "on a second set of inputs"
                                                            : "with null for ");
    problem_write_nulls(&j->work->problem, &when);
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        trial *c = trials_find(&t->trials, e->point);
        other_result r;
        TRY(other_problem_read(t, j, e, &r, err));
        if (r.state == OTHER_FAILED) {
            outcome_prefix(&r.outcome, buffer_text(&when));
            TRY(task_disqualify(t, e->point, &r.outcome, err));
        } else if (r.state != OTHER_PENDING) {
            c->max_error = fmaxf(c->max_error, r.outcome.max_error);
            TRY(pass_set(t, c, err));
        }
    }
    return TUNE_OK;
}

/* The fault may have been one that only the deep check finds, so a first look cannot clear it. */
tune_status deep_check_clear_stored_faults(task *t, tune_error *err)
{
    point_list doubted = {0};
    FOR_EACH_TRIAL (c, &t->trials)
        if (trial_is_correct(c) && !c->replaces_fault &&
            map_find(&t->stored_faults, c->result.point, NULL))
            point_list_add(&doubted, c->result.point);
    TRY(deep_check_advance(t, doubted.points, (size_t)doubted.count, err));
    for (int i = 0; t->checks_out == 0 && i < doubted.count; i++) {
        trials_find(&t->trials, doubted.points[i])->replaces_fault = true;
        TRY(task_submit_first_look(t, doubted.points[i], err));
    }
    return TUNE_OK;
}

static tune_status apply_fault(const stored_row *row, void *context, tune_error *err)
{
    task *t = context;
    const trial *c = trials_find(&t->trials, point_of_json(t->run->layout, row->config));
    return trial_is_correct(c) ? task_disqualify(t, c->result.point, &row->result, err) : TUNE_OK;
}

tune_status deep_check_apply_stored_faults(task *t, tune_error *err)
{
    run_context *r = t->run;
    if (!task_is_measured(t))
        return TUNE_OK;
    if (t->stored_faults.count > 0) /* the journal may hold rows that replace them */
        TRY(journal_save(&r->journal, err));
    /* A fresh task heeds only its own cache mode, or neither mode's fault could ever be cleared. */
    return db_each_disqualified(r->options.db, r->kernel.id, t->report->stored.id, !t->is_fresh,
                                apply_fault, t, err);
}

void deep_check_tell_weakness(task *t, const check_weakness *w)
{
    /* If the spec's own reference changes few elements, that is what the kernel should do. */
    const bool is_intended =
        w->kind == WEAKNESS_FEW_CHANGES && t->work.reference.variant == REFERENCE_VARIANT;
    if (w->kind == WEAKNESS_NONE || is_intended ||
        !once_mark(t->run->once, TOLD_OF_WEAKNESS + w->kind))
        return;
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
