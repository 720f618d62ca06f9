/* gpu.h - what the GPU worker needs of a GPU. cuda/ implements it, and so does tests/fake_gpu.
 * After TUNE_CUDA the process cannot use CUDA again. After any other error it can. */
#ifndef GPU_GPU_H
#define GPU_GPU_H

#include "model/outcome.h"
#include "model/program.h"

typedef struct gpu gpu;
typedef struct gpu_problem gpu_problem;
typedef struct gpu_kernel gpu_kernel;

enum { MAX_GPUS = 32 };

/* A GPU's theoretical peaks per second; 0 if unknown. */
typedef struct {
    double bytes; /* to and from its memory */
    double flops; /* in the narrowest type of its tensor cores */
} peak_rates;

typedef struct {
    int count;
    int driver_version; /* 13000 for 13.0 */
    device devices[MAX_GPUS];
    char uuids[MAX_GPUS][40];
    peak_rates peaks[MAX_GPUS];
} gpu_list;

/* Creates no context, so it is quick. TUNE_NO_GPU if there is none. */
tune_status gpu_list_all(gpu_list *out, tune_error *err);

/* Optional: does the slow part of gpu_open early, while the support kernels compile. */
tune_status gpu_create_context(int index, tune_error *err);

/* `support` is the support_unit, compiled. A GPU stays open until the process ends. */
tune_status gpu_open(int index, const program *support, gpu **out, tune_error *err);

/* Whether, just now, another process is using the GPU or its clock is low: bits as in outcome.h. */
tune_status gpu_probe(gpu *g, int *disturbances, tune_error *err);

/* After TUNE_CUDA: whether the cause was the time limit on a GPU that drives a display. */
bool gpu_met_watchdog(gpu *g);

/* One copy of each buffer, and the right outputs. */
static inline double problem_least_bytes(const problem_plan *plan)
{
    double bytes = 0;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        bytes += (double)buffer_bytes(b) * (1 + buffer_is_compared(b));
    return bytes;
}

/* Allocates the buffers, or gives TUNE_TOO_LARGE. Reset it before use; end it after its kernels. */
tune_status gpu_problem_create(gpu *g, const problem_plan *plan, cache_mode cache,
                               gpu_problem **out, tune_error *err);
tune_status gpu_problem_destroy(gpu_problem *p, tune_error *err); /* accepts NULL */

/* Gives the problem the spec's checker, which it then owns. */
void gpu_problem_set_checker(gpu_problem *p, gpu_kernel *checker);

/* Why a wrong kernel might pass this problem's check. A later kind is more serious. */
typedef struct {
    enum { WEAKNESS_NONE, WEAKNESS_FEW_CHANGES, WEAKNESS_CONSTANT, WEAKNESS_UNTOUCHED } kind;
    int arg;
    double changed_share; /* of an inout buffer's elements */
} check_weakness;

/* Fills the inputs and guard zones again, runs `reference`, and keeps its output as the right
 * one. If the reference itself misbehaves, *result says how. `weakness` may be NULL. */
tune_status gpu_problem_reset(gpu_problem *p, gpu_kernel *reference, outcome *result,
                              check_weakness *weakness, tune_error *err);

/* TUNE_LIMIT if the device refuses it, TUNE_TOO_LARGE if its scratch buffers do not fit,
 * TUNE_BAD_INPUT if the plan's arguments are not the kernel's. Load before sampling any other
 * kernel of the problem. Borrows nothing. */
tune_status gpu_kernel_load(gpu_problem *p, const program *code, const launch_plan *plan,
                            gpu_kernel **out, tune_error *err);

/* One of a library's implementations of the problem's baseline. */
typedef struct {
    bool is_heuristic;   /* offered by cuBLASLt's heuristics; otherwise a default call */
    bool full_precision; /* partial sums may not be kept in the output's type */
    int rank;            /* below MAX_HEURISTIC_ALGORITHMS or MAX_DEFAULT_ALGORITHMS */
} baseline_algorithm;

enum { MAX_HEURISTIC_ALGORITHMS = 8, MAX_DEFAULT_ALGORITHMS = 2 };
enum { MAX_BASELINE_ALGORITHMS = MAX_DEFAULT_ALGORITHMS + 1 }; /* with cuBLASLt's fastest */

/* TUNE_NOT_FOUND if there is no such algorithm. */
tune_status gpu_baseline_load(gpu_problem *p, baseline_algorithm algorithm, gpu_kernel **out,
                              tune_error *err);
tune_status gpu_kernel_unload(gpu_kernel *k, tune_error *err); /* accepts NULL */

typedef struct {
    double launch_us;                  /* of one launch; rough, and not measured under load */
    bool stalled;                      /* first-time work on the host may have inflated the time */
    bool damaged;                      /* an input, guard zone or right output has changed */
    bool has_missing;                  /* an element is NaN, or was not written */
    uint64_t wrong_count, first_wrong; /* of the output that failed */
    float error;                       /* as in outcome, also after a failure */
} check_report;

/* What fills outputs, scratch buffers, guard zones and shared memory before a check. The usual
 * poison is NaN. fmaxf and fminf ignore NaN, so only the others expose a stray read there. */
typedef enum { POISON_USUAL, POISON_HIGH, POISON_LOW, POISON_ZERO, POISON_COUNT } poison_kind;

/* All zero is one launch on an idle GPU. */
typedef struct {
    poison_kind poison;
    int launches;   /* unless 0, it is launched as in a sample of so many, and all are checked */
    int load;       /* unless 0, other work runs beside it: a different kind for each number */
    double load_us; /* for how long */
    bool after_other_inputs; /* first launch it once on other inputs, unchecked */
    bool poisons_each_step;  /* poison shared memory before every step of one untimed launch */
} check_conditions;

/* Launches on poisoned outputs and restored inputs, and fails *result if anything is amiss. */
tune_status gpu_check(gpu_kernel *k, check_conditions conditions, outcome *result,
                      check_report *report, tune_error *err);

/* Launches with unmapped memory just after each buffer, and then just before, so that a stray read
 * gives TUNE_CUDA. It does nothing where the buffers are large or the GPU cannot map memory so. */
tune_status gpu_launch_fenced(gpu_kernel *k, tune_error *err);

/* Launches on allocations of just the buffers' sizes, for compute-sanitizer to watch. The problem
 * need not have been reset. */
tune_status gpu_launch_unpadded(gpu_kernel *k, tune_error *err);

/* Copies to the host what the latest check left in the output `index`. */
tune_status gpu_read_output(gpu_kernel *k, int index, void *to, tune_error *err);

/* Looks for the damage that gpu_check does, without launching. */
tune_status gpu_check_damage(gpu_kernel *k, outcome *result, bool *damaged, tune_error *err);

/* Times up to `launches` launches in a row, in the problem's cache mode, and gives their mean. */
enum { MAX_LAUNCHES = 64 };
tune_status gpu_sample(gpu_kernel *k, int launches, double *time_us, tune_error *err);

/* Opens the sensor for the whole GPU's power, unless it is open. A reading may be *lag_s behind.
 * TUNE_SYSTEM, with the reason, if there is none. */
tune_status gpu_open_power_meter(gpu *g, double *lag_s, tune_error *err);

/* A stretch of launches with no pause between them. A round restores the inout buffers and has up
 * to `launches` launches, as a sample does, but no cache is flushed. */
typedef struct {
    int launches, rounds;
    bool only_restores; /* it leaves out the launches, and counts them all the same */
} loop_plan;

typedef struct {
    double launches, seconds;
    double watts; /* read as it began */
} loop_result;

tune_status gpu_loop(gpu_kernel *k, loop_plan plan, loop_result *out, tune_error *err);

#endif
