/* rtc.h - one call of NVRTC. rtc.c also loads the library, for compiler.h. */
#ifndef COMPILE_RTC_H
#define COMPILE_RTC_H

#include "compile/compiler.h"
#include "compile/rtc_input.h"

typedef struct {
    const unit *unit;
    const rtc_input *input;
    int arch;
    precompiled *headers; /* or NULL */
    bool count_resources; /* asks ptxas for the registers and shared memory of each kernel */
    bool minimal;         /* NVRTC then declares less of CUDA's runtime, and starts sooner */
    bool for_types;       /* a debug build, which is not linked */
} rtc_job;

const char *rtc_toolkit(const compiler *c); /* its include folders, one a line, or "" */

/* As compiler_run. Replaces what `log` held with all that NVRTC printed. */
tune_status rtc_compile(const compiler *c, const rtc_job *job, buffer *log, program *out,
                        tune_error *err);

#endif
