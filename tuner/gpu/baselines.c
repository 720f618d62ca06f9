#include "gpu/baselines.h"

#include "gpu/checks.h"
#include "gpu/race.h"

/* *out has no kernel unless the algorithm loaded, and then its result says whether it is right. */
static tune_status load_and_check(harness *h, baseline_algorithm algorithm, measured_kernel *out,
                                  tune_error *err)
{
    *out = (measured_kernel){.who = BUSY_WITH_BASELINE};
    h->announce((gpu_activity){BUSY_WITH_BASELINE, false});
    const tune_status status =
        gpu_baseline_load(h->problems[0].problem, algorithm, &out->kernel, err);
    if (status == TUNE_OK)
        return check_first(h, out, err);
    if (status == TUNE_CUDA)
        return status;
    outcome_fail(&out->result, VERDICT_OVER_LIMIT, "%s", err->message);
    return TUNE_OK;
}

/* The second half of the candidates are cuBLASLt's choices when sums must keep full precision. */
static baseline_algorithm nth_candidate(int n)
{
    return (baseline_algorithm){.is_heuristic = true,
                                .full_precision = n >= MAX_HEURISTIC_ALGORITHMS,
                                .rank = n % MAX_HEURISTIC_ALGORITHMS};
}

/* The second half is tried only if one of the first gives a wrong output. */
static tune_status time_candidates(harness *h, measured_kernel *kernels, tune_error *err)
{
    int count = MAX_HEURISTIC_ALGORITHMS;
    for (int n = 0; n < count; n++) {
        TRY(load_and_check(h, nth_candidate(n), &kernels[n], err));
        if (kernels[n].result.verdict == VERDICT_WRONG_OUTPUT)
            count = 2 * MAX_HEURISTIC_ALGORITHMS;
    }
    return race_run(h, RACE_HEAT, 0, kernels, count, err);
}

/* The fastest that was timed, or else the first. */
static const measured_kernel *fastest_of(const measured_kernel *kernels, int count)
{
    const measured_kernel *best = kernels;
    for (const measured_kernel *k = kernels; k < kernels + count; k++)
        if (k->result.sample_count > 0 &&
            (best->result.sample_count == 0 || k->result.time_us < best->result.time_us))
            best = k;
    return best;
}

tune_status baselines_choose_algorithm(harness *h, tune_error *err)
{
    algorithm_choice *best = &h->output->result.algorithm_choice;
    if (best->screened)
        return TUNE_OK;
    measured_kernel kernels[2 * MAX_HEURISTIC_ALGORITHMS] = {0};
    const tune_status status = time_candidates(h, kernels, err);
    if (status == TUNE_CUDA)
        return status;
    const measured_kernel *fastest = fastest_of(kernels, COUNT(kernels));
    *best = (algorithm_choice){.screened = true,
                               .found = fastest->result.sample_count > 0,
                               .algorithm = nth_candidate((int)(fastest - kernels))};
    for (size_t i = 0; i < COUNT(kernels); i++)
        TRY(gpu_kernel_unload(kernels[i].kernel, err));
    return status;
}

/* Reduced-precision sums are turned off only if they make the library fail the check. */
static tune_status load_default(harness *h, int rank, measured_kernel *k, tune_error *err)
{
    TRY(load_and_check(h, (baseline_algorithm){.rank = rank}, k, err));
    if (k->result.verdict != VERDICT_WRONG_OUTPUT)
        return TUNE_OK;
    gpu_kernel *imprecise = k->kernel;
    k->kernel = NULL;
    TRY(gpu_kernel_unload(imprecise, err));
    return load_and_check(h, (baseline_algorithm){.full_precision = true, .rank = rank}, k, err);
}

tune_status baselines_load(harness *h, measured_kernel *kernels, tune_error *err)
{
    if (h->input->request.problem.baseline.call == BASELINE_KERNEL) {
        *kernels = (measured_kernel){.who = BUSY_WITH_BASELINE};
        TRY(harness_load(h, &h->input->baseline, kernels, err));
        return check_first(h, kernels, err);
    }
    TRY(baselines_choose_algorithm(h, err));
    const algorithm_choice best = h->output->result.algorithm_choice;
    for (int rank = 0; rank < MAX_DEFAULT_ALGORITHMS; rank++)
        TRY(load_default(h, rank, &kernels[rank], err));
    return best.found ? load_and_check(h, best.algorithm, &kernels[MAX_DEFAULT_ALGORITHMS], err)
                      : TUNE_OK;
}

void baselines_report(const measured_kernel *kernels, race_result *result)
{
    result->baseline = fastest_of(kernels, MAX_DEFAULT_ALGORITHMS)->result;
    result->tuned_baseline = kernels[MAX_DEFAULT_ALGORITHMS].result;
}
