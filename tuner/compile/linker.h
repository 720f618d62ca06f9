/* linker.h - linking relocatable code with the device runtime, for kernels that launch kernels. */
#ifndef COMPILE_LINKER_H
#define COMPILE_LINKER_H

#include "model/program.h"

/* Replaces the image of `p` with a CUBIN that can be loaded, for `target` such as "sm_90a".
 * `library` and `version` are NVRTC's: the runtime is looked for beside it. Any failure to link, a
 * missing nvJitLink too, is TUNE_OK with a verdict in `p`, so that other variants can still be
 * tuned. */
tune_status link_program(const char *library, int version, const char *target, program *p,
                         tune_error *err);

#endif
