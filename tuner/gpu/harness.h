/* harness.h - what checking and timing work on: an open GPU, the problems that are cached on it,
 * and the race in progress. */
#ifndef GPU_HARNESS_H
#define GPU_HARNESS_H

#include "gpu/request.h"

enum { MAX_CACHED_PROBLEMS = 32, MAX_RACED_KERNELS = MAX_ENTRANTS + MAX_BASELINE_ALGORITHMS };

typedef struct {
    gpu_problem *problem;
    uint64_t key;
    /* Its data must be made again; is untouched; or has had kernels run on it, with no damage. */
    enum { DATA_DAMAGED, DATA_FRESH, DATA_USED } state;
    bool has_checker;
} cached_problem;

/* Start with all zero, and set the first two members. */
typedef struct {
    gpu *gpu;
    void (*announce)(gpu_activity activity);
    cached_problem problems[MAX_CACHED_PROBLEMS]; /* the current one, then by most recent use */
    int problem_count;
    int retakes, clean_samples; /* of disturbed samples lately; undisturbed samples in a row */
    const race_input *input;    /* this and `output` are borrowed for one race */
    race_output *output;
    bool saw_damage; /* which the kernel that was being checked may not have done */
} harness;

/* An entrant, a baseline or the reference, and what is known of it so far. */
typedef struct {
    gpu_kernel *kernel; /* NULL if it did not load */
    int who;            /* as in gpu_activity */
    outcome result;
    double launch_us; /* this and `stalled` are from its first check */
    bool stalled;
    bool result_was_right; /* in an earlier check of this race */
    int launches;          /* in each of its samples; 0 if it had none */
} measured_kernel;

static inline bool kernel_is_ok(const measured_kernel *k)
{
    return k->kernel && k->result.verdict == VERDICT_OK;
}

/* Borrows both until the race ends, and resets *out. */
void harness_begin_race(harness *h, const race_input *in, race_output *out);

/* Makes the request's problem the current one, and allocates it unless it is cached. */
tune_status harness_select_problem(harness *h, tune_error *err);
tune_status harness_evict_oldest(harness *h, tune_error *err);
tune_status harness_release_problem(harness *h, uint64_t key, tune_error *err); /* if current */

/* Loads a kernel for the current problem. The caller unloads k->kernel. */
tune_status harness_load(harness *h, const planned_kernel *planned, measured_kernel *k,
                         tune_error *err);

/* If the current problem's data is damaged, makes its inputs again and runs the reference.
 * TUNE_FAILED if the reference fails, and then the race's result says why. */
tune_status harness_restore_data(harness *h, tune_error *err);

/* Turns a refused launch or allocation into the kernel's verdict. Other statuses pass through. */
tune_status note_refusal(tune_status status, outcome *result, const tune_error *err);

#endif
