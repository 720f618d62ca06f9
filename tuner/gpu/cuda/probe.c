/* probe.c - noticing that times cannot be trusted just now.
 * Processes share a GPU in time slices. An idle GPU starts a kernel within microseconds, so one
 * that keeps it waiting is running somebody else's. */
#include "gpu/cuda/parts.h"

#include "base/clock.h"

/* Runs the probe. *wait_s is how long it was seen not to have started, up to just over `limit_s`.
 */
static tune_status run_probe(gpu *g, double limit_s, double *wait_s, tune_error *err)
{
    const volatile unsigned *started = &g->mailbox->started, *khz = &g->mailbox->clock_khz;
    TRY_CUDA(cudaStreamSynchronize(g->stream));
    g->ticket++;
    void *args[] = {(void *)&started, &g->ticket, (void *)&khz};
    TRY(support_launch(g, SUPPORT_probe, 1, args, err));
    TRY(stream_flush(g, err));
    /* The clock is read before the flag, so that a pause of this process is never counted. */
    const double start = clock_now();
    for (*wait_s = 0; *wait_s <= limit_s;) {
        const double now = clock_now();
        if (*started == g->ticket)
            break;
        *wait_s = now - start;
    }
    return CUDA_STATUS(cudaStreamSynchronize(g->stream));
}

tune_status probe_calibrate(gpu *g, tune_error *err)
{
    g->longest_idle_start_s = LONGEST_IDLE_START_S;
    if (!g->is_under_wsl)
        return TUNE_OK;
    double waits_s[32];
    for (size_t i = 0; i < COUNT(waits_s); i++)
        TRY(run_probe(g, TIME_SLICE_S, &waits_s[i], err));
    g->longest_idle_start_s = longest_idle_start_s(waits_s, COUNT(waits_s));
    return TUNE_OK;
}

tune_status gpu_probe(gpu *g, int *disturbances, tune_error *err)
{
    double wait_s;
    TRY(run_probe(g, g->longest_idle_start_s, &wait_s, err));
    const bool is_throttled =
        g->full_clock_khz > 0 &&
        clock_is_throttled(&g->clocks, (double)g->mailbox->clock_khz / g->full_clock_khz);
    *disturbances =
        (wait_s > g->longest_idle_start_s ? GPU_SHARED : 0) | (is_throttled ? GPU_THROTTLED : 0);
    return TUNE_OK;
}
