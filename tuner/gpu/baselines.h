/* baselines.h - which of a library's algorithms are timed beside the entrants of a final. */
#ifndef GPU_BASELINES_H
#define GPU_BASELINES_H

#include "gpu/harness.h"

/* Checks and briefly times cuBLASLt's algorithms, and notes the fastest right one in the race's
 * result. Does nothing if the request says that this has been done. */
tune_status baselines_choose_algorithm(harness *h, tune_error *err);

/* Loads and checks the default calls and that algorithm, into MAX_BASELINE_ALGORITHMS kernels that
 * start as all zero. Some may stay so. The caller unloads the rest, also after a failure. */
tune_status baselines_load(harness *h, measured_kernel *kernels, tune_error *err);

/* Once those have been timed, fills in the result's two baselines. */
void baselines_report(const measured_kernel *kernels, race_result *result);

#endif
