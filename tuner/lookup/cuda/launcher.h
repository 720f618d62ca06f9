/* launcher.h - a tune_cuda from the inside: the GPUs that it has met, and what is loaded for them.
 */
#ifndef LOOKUP_CUDA_LAUNCHER_H
#define LOOKUP_CUDA_LAUNCHER_H

#include "gpu/cuda/launch.h"
#include "lookup/private.h"
#include "tune_cuda.h"

#include <pthread.h>

enum { MAX_DEVICES = 64 };

typedef struct {
    atomic_bool described;
    device device;
    cudaMemPool_t pool; /* for scratch buffers; made before any launch that needs it is ready */
} known_gpu;

/* One CUBIN. It stays loaded until the end, since a graph may hold it. */
typedef struct {
    module module;
    program code; /* without its image */
    /* Its symbols exist once on each GPU, so launches that fill them must not overlap. */
    pthread_mutex_t symbols_lock;
    cudaEvent_t last_use[MAX_DEVICES];
} loaded_kernel;

struct tune_cuda {
    tune_db *db;
    _Atomic uint64_t only_spec; /* unless 0, the spec_own_hash that every answer must come from */
    known_gpu gpus[MAX_DEVICES];

    pthread_mutex_t ready_lock; /* held only for a moment, so that no launch waits for a compile */
    map ready;                  /* from a launch key and a GPU to a position in `kernels` */
    buffer kernels;             /* of loaded_kernel *; changed only under both locks */

    pthread_mutex_t loading_lock;
    map by_unit; /* from a unit and an architecture to a position in `kernels` */
};

/* NULL unless launcher_prepare has been called for an answer that launches like this one. */
loaded_kernel *launcher_find(tune_cuda *cuda, int gpu, const tune_answer *answer);

/* TUNE_NOT_FOUND if the database was reloaded since it gave the answer. */
tune_status launcher_prepare(tune_cuda *cuda, int gpu, const tune_answer *answer, tune_error *err);

void launcher_unload(tune_cuda *cuda);

#endif
