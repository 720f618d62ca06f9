/* background_load.c - other work beside a kernel, to expose data races that an idle GPU hides. */
#include "gpu/cuda/parts.h"

#include <sys/param.h>

static tune_status queue_load_kernel(gpu *g, int load, double time_us, tune_error *err)
{
    /* A busy SM cannot change its split of L1 and shared memory, so a kernel that needs another
     * split would wait. The load therefore alternates between the two extremes. */
    TRY_CUDA(cudaFuncSetAttribute(
        g->support[SUPPORT_background_load], cudaFuncAttributePreferredSharedMemoryCarveout,
        load % 3 == 1 ? cudaSharedmemCarveoutMaxShared : cudaSharedmemCarveoutDefault));
    uint64_t count = g->zeros_bytes / sizeof(unsigned), seed = (uint64_t)load;
    int64_t cycles = (int64_t)(time_us * g->full_clock_khz / 1e3);
    void *args[] = {(void *)&g->zeros, &count, &seed, &cycles};
    const dim3 grid = {(unsigned)g->device.sms, 1, 1}, block = {load % 2 ? 512 : 256, 1, 1};
    return CUDA_STATUS(cudaLaunchKernel(g->support[SUPPORT_background_load], grid, block, args, 0,
                                        g->load_stream));
}

static tune_status queue_load(gpu *g, check_conditions c, tune_error *err)
{
    enum { MEMSET_US = 50, MAX_MEMSETS = 16 };
    if (c.load % 3 != 0)
        return queue_load_kernel(g, c.load, c.load_us, err);
    for (int i = 0; i < MAX_MEMSETS && i * MEMSET_US < c.load_us; i++)
        TRY_CUDA(cudaMemsetAsync(g->zeros, 0, g->zeros_bytes, g->load_stream));
    return TUNE_OK;
}

/* The load goes first, so that it has its place on the SMs when the kernel arrives. */
static tune_status queue_side_by_side(gpu_kernel *k, check_conditions c, tune_error *err)
{
    gpu *g = k->problem->gpu;
    TRY_CUDA(cudaEventRecord(g->start, g->stream));
    TRY_CUDA(cudaStreamWaitEvent(g->load_stream, g->start, 0));
    TRY(queue_load(g, c, err));
    TRY(kernel_enqueue_many(k, MAX(c.launches, 1), err));
    TRY_CUDA(cudaEventRecord(g->stop, g->load_stream));
    return CUDA_STATUS(cudaStreamWaitEvent(g->stream, g->stop, 0));
}

/* The two run as branches of one graph. Work that is launched on a second stream can leave the
 * context in a state where every kernel of a graph takes 0.2 us longer, which would be in all later
 * times. A kernel that launches kernels is kept out of graphs, so its times are safe. */
tune_status launch_under_load(gpu_kernel *k, check_conditions c, tune_error *err)
{
    gpu *g = k->problem->gpu;
    cudaGraphExec_t graph = NULL;
    if (k->launches_children) {
        TRY(queue_side_by_side(k, c, err));
    } else {
        TRY(capture_begin(g, err));
        TRY(capture_end(g, queue_side_by_side(k, c, err), &graph, err));
        TRY_CUDA(cudaGraphLaunch(graph, g->stream));
    }
    TRY(cuda_status(cudaStreamSynchronize(g->stream), "the kernel", err));
    return graph ? CUDA_STATUS(cudaGraphExecDestroy(graph)) : TUNE_OK;
}
