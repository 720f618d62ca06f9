/* race.h - taking samples of several kernels in alternation, for as long as stopping.h says. */
#ifndef GPU_RACE_H
#define GPU_RACE_H

#include "gpu/harness.h"

/* Times those of the kernels that have not failed. `to_beat_us` is the best time so far, or 0. */
tune_status race_run(harness *h, race_kind kind, double to_beat_us, measured_kernel *kernels,
                     int count, tune_error *err);

#endif
