/* machine.h - the rules that differ between a server, a laptop, WSL2 and an integrated GPU.
 * These functions are pure: they touch no GPU and no clock. */
#ifndef GPU_MACHINE_H
#define GPU_MACHINE_H

#include "model/plan.h"

enum { LOW_CLOCK_PERCENT = 70 }; /* heavy kernels pull an H100's down to here by themselves */

/* The SM clocks that a worker has read. Start with all zero. */
typedef struct {
    uint64_t count;
    uint64_t low[LOW_CLOCK_PERCENT]; /* how many were at each low percentage of the peak */
} clock_history;

/* Adds a reading, and says whether it is low for the clock that this GPU sustains. */
bool clock_is_throttled(clock_history *history, double share_of_peak);

/* An idle GPU starts a kernel within this time, unless launches pass through a host's driver. */
#define LONGEST_IDLE_START_S 150e-6
#define TIME_SLICE_S 1e-3 /* a longer wait always counts as another process's turn */

/* The longest wait to expect of an idle GPU, from some waits that were measured. Sorts them. */
double longest_idle_start_s(double *waits_s, size_t count);

typedef enum {
    MEMORY_OWN,     /* an allocation that does not fit fails */
    MEMORY_SPILLS,  /* under WSL2 it goes to the host's memory, where times mean nothing */
    MEMORY_OF_HOST, /* on an integrated GPU it starves the host */
} memory_kind;

/* How many of the free bytes may be allocated. */
double memory_budget(memory_kind kind, double free_bytes, double total_bytes);

/* Under a watchdog, a reference that has `by_rows` runs as many short launches. This changes the
 * whole launch's `values` to those of number `nth`, or returns false if there is no such launch.
 * Any other plan has one launch, as has one whose buffers do not divide into its rows. */
bool narrow_to_short_launch(const launch_plan *plan, const problem_plan *problem, int nth,
                            uint64_t values[MAX_ARGS]);

#endif
