#include "gpu/measure.h"

#include "base/file.h"
#include "gpu/baselines.h"
#include "gpu/checks.h"
#include "gpu/energy.h"
#include "gpu/race.h"

#include <string.h>
#include <sys/mman.h>

static tune_status read_outputs(const harness *h, const measured_kernel *k, tune_error *err)
{
    const uint64_t wanted = h->input->request.read_back.args;
    const problem_plan *plan = &h->input->request.problem;
    if (!wanted || !kernel_is_ok(k))
        return TUNE_OK;
    h->announce((gpu_activity){BUSY_WITH_ITSELF, false});
    const uint64_t bytes = read_back_offset(wanted, plan, MAX_ARGS);
    char *all;
    TRY(file_map(h->input->request.read_back.path, bytes, true, "the outputs", &all, err));
    tune_status status = TUNE_OK;
    for (int i = 0; status == TUNE_OK && i < plan->buffer_count; i++)
        if (wanted >> i & 1)
            status = gpu_read_output(k->kernel, i, all + read_back_offset(wanted, plan, i), err);
    munmap(all, bytes);
    return status;
}

/* `kernels` has room for the baselines after the entrants. */
static tune_status time_entrants(harness *h, measured_kernel *kernels, tune_error *err)
{
    const race_request *request = &h->input->request;
    const int count = request->count + (request->with_baseline ? MAX_BASELINE_ALGORITHMS : 0);
    for (int i = 0; i < request->count; i++)
        TRY(check_first(h, &kernels[i], err));
    TRY(read_outputs(h, kernels, err));
    if (request->with_baseline)
        TRY(baselines_load(h, &kernels[request->count], err));
    if (count > 1) /* the last one checked may have damaged the data that they share */
        TRY(harness_restore_data(h, err));
    TRY(race_run(h, request->kind, request->to_beat_us, kernels, count, err));
    TRY(check_after_timing(h, kernels, count == 1, err));
    if (request->with_baseline)
        baselines_report(&kernels[request->count], &h->output->result);
    /* The cuBLASLt candidates go last, so that an entrant that crashes the worker does not waste
     * the work. */
    return baselines_choose_algorithm(h, err);
}

static tune_status load_entrants(harness *h, measured_kernel *kernels, tune_error *err)
{
    const race_input *in = h->input;
    for (int i = 0; i < in->request.count; i++)
        kernels[i] = (measured_kernel){.who = i, .result = h->output->entrants[i]};
    h->announce((gpu_activity){BUSY_WITH_ITSELF, false});
    TRY(harness_select_problem(h, err));
    for (int i = 0; i < in->request.count; i++)
        TRY(harness_load(h, &in->entrants[i], &kernels[i], err));
    return TUNE_OK;
}

static tune_status check_and_time(harness *h, measured_kernel *kernels, tune_error *err)
{
    const race_request *request = &h->input->request;
    TRY(load_entrants(h, kernels, err));
    if (request->count == 0)
        return harness_restore_data(h, err);
    if (request->kind == RACE_ENERGY)
        return energy_race(h, kernels, err);
    if (race_is_timed(request->kind))
        return time_entrants(h, kernels, err);
    for (measured_kernel *k = kernels; k < kernels + request->count; k++)
        TRY(request->kind == RACE_DEEP_CHECK      ? check_deeply(h, k, err)
            : request->kind == RACE_AWKWARD_CHECK ? check_at_awkward_size(h, k, err)
                                                  : check_first(h, k, err));
    return TUNE_OK;
}

tune_status measure_race(harness *h, const race_input *in, race_output *out, tune_error *err)
{
    measured_kernel kernels[MAX_RACED_KERNELS] = {0};
    harness_begin_race(h, in, out);
    const tune_status status = check_and_time(h, kernels, err);
    if (status == TUNE_CUDA)
        return status;
    if (status != TUNE_OK && status != TUNE_FAILED)
        out->result.error = *err;
    for (int i = 0; i < in->request.count; i++)
        out->entrants[i] = kernels[i].result;
    h->announce((gpu_activity){BUSY_WITH_ITSELF, false});
    for (int i = 0; i < MAX_RACED_KERNELS; i++)
        TRY(gpu_kernel_unload(kernels[i].kernel, err));
    return TUNE_OK;
}

tune_status measure_launch_unpadded(harness *h, const race_input *in, race_output *out,
                                    tune_error *err)
{
    measured_kernel kernels[MAX_ENTRANTS] = {0};
    harness_begin_race(h, in, out);
    TRY(load_entrants(h, kernels, err));
    for (const measured_kernel *k = kernels; k < kernels + in->request.count; k++) {
        TRY(k->kernel ? gpu_launch_unpadded(k->kernel, err)
                      : fail(err, TUNE_LIMIT, "%s", k->result.message));
        TRY(gpu_kernel_unload(k->kernel, err));
    }
    return TUNE_OK;
}
