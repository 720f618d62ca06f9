/* launch.h - loading a program and launching a plan with it, on the current device. */
#ifndef GPU_CUDA_LAUNCH_H
#define GPU_CUDA_LAUNCH_H

#include "model/program.h"

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <string.h>

/* TUNE_LIMIT for a refused launch and TUNE_TOO_LARGE for a refused allocation, which both leave
 * CUDA usable; TUNE_CUDA for the rest. */
tune_status cuda_failure(cudaError_t error, const char *call, tune_error *err);

static inline tune_status cuda_status(cudaError_t error, const char *call, tune_error *err)
{
    if (error == cudaSuccess)
        return TUNE_OK;
    const tune_status status = cuda_failure(error, call, err);
    return status == TUNE_OK ? TUNE_CUDA : status; /* never TUNE_OK; this tells static analysis */
}

/* For functions whose tune_error is named `err`. */
#define CUDA_STATUS(call) cuda_status((call), #call, err)
#define TRY_CUDA(call) TRY(cuda_status((call), #call, err))

/* TUNE_NO_GPU, saying why, unless there is at least one. Neither creates a context. */
tune_status cuda_count_devices(int *count, tune_error *err);
tune_status cuda_describe(int index, device *out, char uuid[40] /* or NULL */, tune_error *err);

/* A device address that was kept as a number. */
static inline void *as_address(uint64_t value)
{
    void *address;
    memcpy((void *)&address, &value, sizeof address);
    return address;
}

/* The driver's function, for map_encoder.c. It is found at run time, so nothing links libcuda. */
typedef __typeof__(cuTensorMapEncodeTiled) *map_encoder;

/* *out is NULL if the driver has none. */
tune_status map_encoder_find(map_encoder *out, tune_error *err);

/* `map` must have passed tensor_map_fits. Queues nothing, so it may be called during a capture. */
tune_status map_encode(map_encoder encoder, const tensor_map *map, uint64_t address,
                       CUtensorMap *out, tune_error *err);

typedef struct {
    cudaLibrary_t library;
    buffer symbols; /* a copy of the program_image's */
} loaded_image;

/* All zero is nothing loaded. */
typedef struct {
    loaded_image images[MAX_STEPS];
    int image_count;
    cudaKernel_t kernels[MAX_STEPS];
    map_encoder encoder;
    buffer symbols; /* a copy of the program's */
} module;

/* End *out with module_unload, even on failure. */
tune_status module_load(const program *code, module *out, tune_error *err);
tune_status module_unload(module *m, tune_error *err);

/* Checks the plan against the kernels, and lets them have the shared memory that it asks for.
 * TUNE_BAD_INPUT if the arguments are not the kernel's; TUNE_LIMIT if it cannot be launched. */
tune_status module_prepare(const module *m, const program *code, const launch_plan *plan,
                           tune_error *err);

/* Queues a copy of each buffer or struct that fills a symbol. `values` is as below. */
tune_status module_fill_symbols(const module *m, const launch_plan *plan, const uint64_t *values,
                                cudaStream_t stream, tune_error *err);

/* Whether any symbol has come to differ from the buffer that filled it. Waits for the stream. */
tune_status module_symbols_changed(const module *m, const launch_plan *plan, const uint64_t *values,
                                   cudaStream_t stream, bool *changed, tune_error *err);

/* `values` has, for each of the plan's arguments, a scalar's bytes or a buffer's address. Tensor
 * maps are encoded from those addresses. Scratch buffers that have a fill get it first. */
tune_status module_launch(const module *m, const launch_plan *plan, const uint64_t *values,
                          cudaStream_t stream, tune_error *err);

#endif
