/* side_jobs.c - checks on another problem than the task's own: other inputs, or another size. */
#include "engine/run_parts.h"

#include <stdlib.h>

/* A reference that has cost this many workers is not asked again about other sizes or inputs. */
enum { MOST_REFERENCE_DEATHS = 2 };

bool task_can_launch(const task *t, const config *c, const size *size)
{
    spec *spec = t->run->options.spec;
    const setting at = {size, &t->run->options.backend->device, c};
    bool allowed = c->variant < 0;
    launch_plan plan;
    if ((!allowed && spec_allows(spec, at, &allowed, NULL) != TUNE_OK) || !allowed ||
        spec_launch(spec, at, &plan, NULL) != TUNE_OK ||
        launch_plan_fits(&plan, NULL, at.device, NULL) != TUNE_OK)
        return false;
    unit u = {0};
    const bool compiles =
        !spec_unit_needs_size(spec, c->variant) || spec_unit(spec, at, &u, NULL) == TUNE_OK;
    unit_free(&u);
    return compiles;
}

/* Where the one that stands in for a reference is not allowed, the first does that was right at the
 * tuned size. False if there is none, or the spec's own reference has no launch there. */
static bool find_reference(const task *t, const size *size, config *out)
{
    *out = t->work.reference;
    if (t->work.problem.plan.outputs_given)
        return true;
    if (t->reference_deaths >= MOST_REFERENCE_DEATHS)
        return false;
    if (task_can_launch(t, out, size))
        return true;
    point first = NO_POINT;
    for (size_t i = 0; t->work.reference.variant >= 0 && i < t->by_point.count; i++) {
        const standing *s = &task_trials(t)[i].standing;
        if (s->verdict != VERDICT_OK || s->point > first)
            continue;
        point_to_config(t->run->layout, s->point, out);
        first = task_can_launch(t, out, size) ? s->point : first;
    }
    if (first != NO_POINT)
        point_to_config(t->run->layout, first, out);
    return first != NO_POINT;
}

/* Why the spec has no such problem is of no interest to anyone: it is simply not checked. */
static tune_status make_workload(task *t, const side_job *wanted, workload *work, bool *is_made,
                                 tune_error *err)
{
    spec *spec = t->run->options.spec;
    *work = (workload){.size = wanted->size, .inputs = wanted->inputs, .owner = t};
    const setting at = {&work->size, &t->run->options.backend->device, NULL};
    const tune_status status = spec_problem_with(spec, at, work->inputs, &work->problem, err);
    buffer data = spec_take_data(spec);
    *is_made = status == TUNE_OK &&
               (!spec_about(spec)->has_checker ||
                task_can_launch(t, &(config){.variant = CHECKER_VARIANT}, &work->size));
    if (!*is_made) {
        buffer_free(&data);
        return status == TUNE_NO_MEMORY ? status : TUNE_OK;
    }
    work->problem.plan.leniency = work->inputs == INPUTS_WIDE ? LENIENCY_WIDE : LENIENCY_DERIVED;
    work->problem.plan.baseline.call = BASELINE_NONE;
    return workload_share_data(work, data, err);
}

/* With no `reference`, the one configuration stands in for its own. */
static tune_status submit(task *t, const side_job *wanted, const config *reference,
                          const point *points, int count, bool *is_made, tune_error *err)
{
    job *j;
    TRY(job_create_with_workload(wanted->kind, points, count, &j, err));
    const tune_status status = make_workload(t, wanted, j->work, is_made, err);
    if (status != TUNE_OK || !*is_made) {
        job_destroy(j);
        return status;
    }
    if (reference)
        j->work->reference = *reference;
    else
        point_to_config(t->run->layout, points[0], &j->work->reference);
    j->is_own_reference = !reference;
    j->sanitizer = wanted->sanitizer;
    j->urgent = true;
    return task_hand_in(t, j, err);
}

tune_status side_submit(task *t, side_job wanted, const point *points, int count, bool *is_made,
                        tune_error *err)
{
    config reference;
    if (find_reference(t, &wanted.size, &reference))
        return submit(t, &wanted, &reference, points, count, is_made, err);
    *is_made = wanted.inputs != INPUTS_WIDE;
    for (int i = 0; i < count && *is_made; i++)
        TRY(submit(t, &wanted, NULL, &points[i], 1, is_made, err));
    return TUNE_OK;
}

tune_status side_read(task *t, const job *j, const entrant *e, side_result *out, tune_error *err)
{
    const outcome *reference = &j->reference.result;
    *out = (side_result){.state = SIDE_UNCHECKED, .outcome = e->result};
    if (e->result.verdict == VERDICT_OK && j->is_own_reference)
        out->outcome = reference->verdict == VERDICT_OK ? e->result : *reference;
    const verdict verdict = out->outcome.verdict;
    if (j->error.status != TUNE_OK || verdict == VERDICT_COMPILE_TIMEOUT || out->outcome.transient)
        return TUNE_OK;
    if (verdict != VERDICT_OK || reference->verdict == VERDICT_OK) {
        out->state = verdict != VERDICT_OK ? SIDE_FAILED
                     : j->is_own_reference ? SIDE_PASSED_WITHOUT_REFERENCE
                                           : SIDE_PASSED;
        return TUNE_OK;
    }
    if (j->work->inputs == INPUTS_WIDE || j->work->problem.plan.outputs_given)
        return TUNE_OK;
    /* With no right output to go by, it can still show unwritten elements, stray accesses and
     * races. */
    bool is_made;
    const side_job again = {j->kind, j->work->size, j->work->inputs, j->sanitizer};
    TRY(submit(t, &again, NULL, &e->point, 1, &is_made, err));
    out->state = is_made ? SIDE_PENDING : SIDE_UNCHECKED;
    return TUNE_OK;
}

void side_count_failures(task *t, const job *j)
{
    const verdict verdict = j->reference.result.verdict;
    if (j->is_own_reference || j->work->inputs == INPUTS_WIDE)
        return;
    t->reference_failures += verdict != VERDICT_OK;
    t->reference_deaths += verdict == VERDICT_CRASH || verdict == VERDICT_TIMEOUT;
}
