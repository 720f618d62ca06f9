#include "engine/other_problems.h"

/* A reference that has cost this many workers is not asked again about other sizes or inputs. */
enum { MOST_REFERENCE_DEATHS = 2 };

/* Where a configuration serves as the reference and is not allowed at `size`, the lowest point that
 * is allowed and was correct at the tuned size takes its place. False if there is no reference. */
static bool find_reference(const task *t, const size *size, config *out)
{
    *out = t->work.reference;
    if (t->work.problem.plan.outputs_given)
        return true;
    if (t->reference_deaths >= MOST_REFERENCE_DEATHS)
        return false;
    if (run_can_launch(t->run, out, size))
        return true;
    if (out->variant < 0)
        return false;
    point lowest = NO_POINT;
    FOR_EACH_TRIAL (c, &t->trials) {
        if (!trial_is_correct(c) || c->result.point > lowest)
            continue;
        point_to_config(t->run->layout, c->result.point, out);
        lowest = run_can_launch(t->run, out, size) ? c->result.point : lowest;
    }
    if (lowest != NO_POINT)
        point_to_config(t->run->layout, lowest, out);
    return lowest != NO_POINT;
}

/* A spec need not work at every size, so its error is dropped, and that size is not checked. */
static tune_status make_workload(task *t, const other_problem *wanted, workload *work,
                                 bool *is_made, tune_error *err)
{
    spec *spec = t->run->options.spec;
    *work = (workload){.size = wanted->size, .inputs = wanted->inputs, .owner = t->work.owner};
    *is_made = true;
    if (!task_is_measured(t)) /* a recording needs only the size */
        return TUNE_OK;
    const setting at = {&work->size, &t->run->options.backend->device, NULL};
    const tune_status status = spec_problem_with(spec, at, work->inputs, &work->problem, err);
    SCOPED(buffer) data = spec_take_data(spec);
    *is_made = status == TUNE_OK &&
               (!spec_about(spec)->has_checker ||
                run_can_launch(t->run, &(config){.variant = CHECKER_VARIANT}, &work->size));
    if (!*is_made)
        return status == TUNE_NO_MEMORY || status == TUNE_INTERRUPTED ? status : TUNE_OK;
    work->problem.plan.leniency = work->inputs == INPUTS_WIDE ? LENIENCY_WIDE : LENIENCY_DERIVED;
    work->problem.plan.baseline.call = BASELINE_NONE;
    return workload_share_data(work, &data, err);
}

/* With no `reference`, the one entrant is compared with its own output. */
static tune_status submit(task *t, const other_problem *wanted, const config *reference,
                          const point *points, int count, bool *is_made, tune_error *err)
{
    job *j;
    TRY(job_create(wanted->kind, NULL, points, count, &j, err));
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
    return task_submit_job(t, j, err);
}

tune_status other_problem_submit(task *t, other_problem wanted, const point_list *entrants,
                                 bool *is_made, tune_error *err)
{
    config reference;
    if (wanted.reference)
        return submit(t, &wanted, wanted.reference, entrants->points, entrants->count, is_made,
                      err);
    if (find_reference(t, &wanted.size, &reference))
        return submit(t, &wanted, &reference, entrants->points, entrants->count, is_made, err);
    *is_made = wanted.inputs != INPUTS_WIDE;
    for (int i = 0; i < entrants->count && *is_made; i++)
        TRY(submit(t, &wanted, NULL, &entrants->points[i], 1, is_made, err));
    return TUNE_OK;
}

tune_status other_problem_read(task *t, const job *j, const entrant *e, other_result *out,
                               tune_error *err)
{
    const outcome *reference = &j->reference.result;
    *out = (other_result){.state = OTHER_UNCHECKED, .outcome = e->result};
    if (e->result.verdict == VERDICT_OK && j->is_own_reference)
        out->outcome = reference->verdict == VERDICT_OK ? e->result : *reference;
    const verdict verdict = out->outcome.verdict;
    if (j->error.status != TUNE_OK || verdict == VERDICT_COMPILE_TIMEOUT || out->outcome.transient)
        return TUNE_OK;
    if (verdict != VERDICT_OK || reference->verdict == VERDICT_OK) {
        out->state = verdict != VERDICT_OK ? OTHER_FAILED
                     : j->is_own_reference ? OTHER_PASSED_WITHOUT_REFERENCE
                                           : OTHER_PASSED;
        return TUNE_OK;
    }
    if (j->work->inputs == INPUTS_WIDE || j->work->problem.plan.outputs_given)
        return TUNE_OK;
    /* With no right output to go by, the check can still find unwritten elements, stray accesses
     * and races. */
    bool is_made;
    const other_problem again = {j->kind, j->work->size, j->work->inputs, j->sanitizer, NULL};
    TRY(submit(t, &again, NULL, &e->point, 1, &is_made, err));
    out->state = is_made ? OTHER_PENDING : OTHER_UNCHECKED;
    return TUNE_OK;
}

void other_problem_count_failures(task *t, const job *j)
{
    const verdict verdict = j->reference.result.verdict;
    if (j->is_own_reference || j->work->inputs == INPUTS_WIDE)
        return;
    t->reference_failures += verdict != VERDICT_OK;
    t->reference_deaths += verdict == VERDICT_CRASH || verdict == VERDICT_TIMEOUT;
}
