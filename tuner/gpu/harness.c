#include "gpu/harness.h"

#include "base/clock.h"

#include <string.h>

void harness_begin_race(harness *h, const race_input *in, race_output *out)
{
    h->input = in;
    h->output = out;
    out->result = (race_result){.algorithm_choice = in->request.algorithm_choice};
    for (int i = 0; i < in->request.count; i++) {
        const planned_kernel *k = &in->entrants[i];
        out->entrants[i] = (outcome){.needs = launch_plan_needs(&k->plan, k->code.needs)};
    }
}

tune_status harness_evict_oldest(harness *h, tune_error *err)
{
    h->output->result.crowded |= h->problem_count < MAX_CACHED_PROBLEMS;
    return gpu_problem_destroy(h->problems[--h->problem_count].problem, err);
}

static tune_status add_problem(harness *h, const race_request *request, tune_error *err)
{
    if (h->problem_count == MAX_CACHED_PROBLEMS)
        TRY(harness_evict_oldest(h, err));
    cached_problem added = {.key = request->problem_key, .state = DATA_DAMAGED};
    tune_status status;
    while ((status = gpu_problem_create(h->gpu, &request->problem, request->cache, &added.problem,
                                        err)) == TUNE_TOO_LARGE &&
           h->problem_count > 0)
        TRY(harness_evict_oldest(h, err));
    if (status == TUNE_OK)
        h->problems[h->problem_count++] = added;
    return status;
}

tune_status harness_select_problem(harness *h, tune_error *err)
{
    int at = 0;
    while (at < h->problem_count && h->problems[at].key != h->input->request.problem_key)
        at++;
    if (at == h->problem_count) {
        TRY(add_problem(h, &h->input->request, err));
        at = h->problem_count - 1;
    }
    const cached_problem wanted = h->problems[at];
    memmove(&h->problems[1], &h->problems[0], (size_t)at * sizeof wanted);
    h->problems[0] = wanted;
    return TUNE_OK;
}

tune_status harness_release_problem(harness *h, uint64_t key, tune_error *err)
{
    if (h->problem_count == 0 || h->problems[0].key != key)
        return TUNE_OK;
    gpu_problem *current = h->problems[0].problem;
    memmove(&h->problems[0], &h->problems[1], (size_t)--h->problem_count * sizeof h->problems[0]);
    return gpu_problem_destroy(current, err);
}

tune_status note_refusal(tune_status status, outcome *result, const tune_error *err)
{
    if (status != TUNE_LIMIT && status != TUNE_TOO_LARGE)
        return status;
    outcome_fail(result, VERDICT_OVER_LIMIT, "%s", err->message);
    result->transient = status == TUNE_TOO_LARGE;
    return TUNE_OK;
}

tune_status harness_load(harness *h, const planned_kernel *planned, measured_kernel *k,
                         tune_error *err)
{
    h->announce((gpu_activity){k->who, false});
    tune_status status;
    while ((status = gpu_kernel_load(h->problems[0].problem, &planned->code, &planned->plan,
                                     &k->kernel, err)) == TUNE_TOO_LARGE &&
           h->problem_count > 1)
        TRY(harness_evict_oldest(h, err));
    return note_refusal(status, &k->result, err);
}

/* A checker that does not load is reported as a failure of the reference, in *result. */
static tune_status load_checker(harness *h, outcome *result, tune_error *err)
{
    if (!h->input->request.problem.has_checker || h->problems[0].has_checker)
        return TUNE_OK;
    measured_kernel checker = {.who = BUSY_WITH_REFERENCE};
    TRY(harness_load(h, &h->input->checker, &checker, err));
    h->problems[0].has_checker = checker.kernel != NULL;
    if (checker.kernel)
        gpu_problem_set_checker(h->problems[0].problem, checker.kernel);
    else
        outcome_fail(result, checker.result.verdict, "the checker: %s", checker.result.message);
    return TUNE_OK;
}

tune_status harness_restore_data(harness *h, tune_error *err)
{
    if (h->problems[0].state != DATA_DAMAGED)
        return TUNE_OK;
    measured_kernel reference = {.who = BUSY_WITH_REFERENCE};
    TRY(load_checker(h, &reference.result, err));
    if (reference.result.verdict == VERDICT_OK)
        TRY(harness_load(h, &h->input->reference, &reference, err));
    if (reference.kernel) {
        h->announce((gpu_activity){BUSY_WITH_REFERENCE, true});
        check_weakness *weakness =
            h->input->request.is_one_off ? NULL : &h->output->result.weakness;
        const double start = clock_now();
        TRY(note_refusal(gpu_problem_reset(h->problems[0].problem, reference.kernel,
                                           &reference.result, weakness, err),
                         &reference.result, err));
        h->output->result.reference_s = clock_now() - start;
        TRY(gpu_kernel_unload(reference.kernel, err));
    }
    h->output->result.reference = reference.result;
    if (reference.result.verdict != VERDICT_OK)
        return fail(err, TUNE_FAILED, "the reference failed");
    h->problems[0].state = DATA_FRESH;
    return TUNE_OK;
}
