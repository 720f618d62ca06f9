/* live_backend.h - the backends that compile and measure. They share one pool of compilers. */
#ifndef ENGINE_LIVE_BACKEND_H
#define ENGINE_LIVE_BACKEND_H

#include "base/cancel.h"
#include "base/notifier.h"
#include "engine/backend.h"
#include "tune_engine.h"

typedef struct {
    enum { GPUS_LISTED, GPUS_ALL, GPUS_BY_RANK } kind; /* by rank: indices[0] modulo their count */
    int count, indices[MAX_GPUS];                      /* CUDA's, all different */
} gpu_selection;

typedef struct {
    tune_judge *call; /* or NULL */
    void *context;
    uint64_t outputs; /* bit i: it is shown argument i */
} caller_judge;

typedef struct {
    gpu_selection gpus;
    caller_judge judge;
    int jobs; /* compile workers; 0 for one a core */
    double launch_limit_s, compile_limit_s;
    cache_mode cache;
    /* These three are borrowed for the backends' life. */
    const char *worker_program;
    const cancel_flag *cancel;
    const notifier *notices;
} live_options;

/* How many jobs of one size keep a backend busy: for each worker, one in hand and one waiting. */
static inline int live_width(int cores, int gpus)
{
    return 2 * (cores + gpus);
}

/* Borrows `spec`. TUNE_NO_GPU if one is missing. *out is the first GPU's backend, and the others
 * follow it by `next`. The caller ends them all with one backend_destroy, even on failure. */
tune_status live_backend_create(spec *spec, const live_options *options, backend **out,
                                tune_error *err);

#endif
