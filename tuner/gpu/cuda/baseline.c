/* baseline.c - the library calls that a winner is compared with, as kernels like any other. */
#include "gpu/cuda/parts.h"

#include <stdlib.h>

/* A copy reads and writes each byte, and goes 16 at a time. */
static uint64_t vectors_to_copy(const gpu_problem *p)
{
    return ((uint64_t)p->plan.baseline.bytes + 31) / 32;
}

static tune_status enqueue_copy_kernel(gpu_kernel *k, int nth, tune_error *err)
{
    void *to = copy_at(&k->to, nth % k->own_copy_count);
    void *from = copy_at(&k->from, nth % k->own_copy_count);
    uint64_t count = vectors_to_copy(k->problem);
    void *args[] = {(void *)&to, (void *)&from, &count};
    return support_launch(k->problem->gpu, SUPPORT_copy, count - 1, args, err);
}

static tune_status enqueue_memcpy(gpu_kernel *k, int nth, tune_error *err)
{
    const int copy = nth % k->own_copy_count;
    return CUDA_STATUS(cudaMemcpyAsync(copy_at(&k->to, copy), copy_at(&k->from, copy),
                                       16 * vectors_to_copy(k->problem), cudaMemcpyDeviceToDevice,
                                       k->problem->gpu->stream));
}

static tune_status set_up_copy(gpu_kernel *k, int rank, tune_error *err)
{
    const gpu_problem *p = k->problem;
    const plan_buffer data = {.type = TYPE_F32, .length = 4 * vectors_to_copy(p)};
    const element_source noise = {.min = -1, .max = 1, .type = TYPE_F32};
    k->enqueue = rank == 0 ? enqueue_copy_kernel : enqueue_memcpy;
    k->unchecked = true;
    k->own_copy_count =
        p->cache == CACHE_COLD ? copies_for_cold(p->gpu, 2 * buffer_bytes(&data)) : p->copy_count;
    TRY(memory_require(p->gpu, 2.0 * k->own_copy_count * (double)buffer_bytes(&data), err));
    TRY(copies_allocate(&k->from, buffer_bytes(&data), k->own_copy_count, err));
    TRY(copies_allocate(&k->to, buffer_bytes(&data), k->own_copy_count, err));
    return copies_fill(p->gpu, &k->from, data.length, noise, k->own_copy_count, err);
}

static tune_status set_up(gpu_kernel *k, baseline_algorithm algorithm, tune_error *err)
{
    const baseline_call call = k->problem->plan.baseline.call;
    if (call == BASELINE_GEMM)
        TRY(gemm_set_up(k, algorithm, err));
    else if (call == BASELINE_COPY && !algorithm.is_heuristic)
        TRY(set_up_copy(k, algorithm.rank, err));
    else
        return fail(err, TUNE_NOT_FOUND, "the spec has no such baseline");
    /* A library loads its code in its first call. */
    TRY(k->enqueue(k, 0, err));
    return CUDA_STATUS(cudaStreamSynchronize(k->problem->gpu->stream));
}

tune_status gpu_baseline_load(gpu_problem *p, baseline_algorithm algorithm, gpu_kernel **out,
                              tune_error *err)
{
    *out = NULL;
    gpu_kernel *k = calloc(1, sizeof *k);
    if (!k)
        return fail_no_memory(err);
    k->problem = p;
    const tune_status status = set_up(k, algorithm, err);
    if (status == TUNE_OK)
        *out = k;
    else
        TRY(gpu_kernel_unload(k, err));
    return status;
}
