/* sanitizer.h - putting kernels through NVIDIA's compute-sanitizer. The GPU worker starts this
 * same program under it, as SANITIZED_WORKER, and that one launches them. */
#ifndef GPU_SANITIZER_H
#define GPU_SANITIZER_H

#include "gpu/harness.h"

#define SANITIZER_PROGRAM "compute-sanitizer"

/* Answers a RACE_SANITIZE as measure_race answers the others. `opening` is the GPU_OPEN message.
 * The result's error is TUNE_SYSTEM if the tool came to no verdict. */
void sanitizer_check(harness *h, const buffer *opening, const race_input *in, race_output *out);

#endif
