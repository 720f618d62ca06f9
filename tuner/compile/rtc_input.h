/* rtc_input.h - the texts that NVRTC is given for a unit. The main text has three parts: the
 * library headers that can go first, the unit's macros, and the source. The first part is the same
 * for every configuration, so it can be precompiled. */
#ifndef COMPILE_RTC_INPUT_H
#define COMPILE_RTC_INPUT_H

#include "compile/host_code.h"

typedef struct {
    buffer text;
    buffer headers;            /* items: a name, then its text */
    buffer warnings;           /* lines */
    size_t precompiled_length; /* how much of `text` is worth precompiling; or 0 */
    bool uses_library;         /* it includes a header that is not the user's */
    bool uses_runtime; /* it may need more of CUDA's declarations than NVRTC's --minimal keeps */
} rtc_input;

typedef struct {
    const char *toolkit;   /* the toolkit's include folders, one a line */
    const host_code *host; /* NULL leaves nothing out */
    bool basics;           /* adds the declarations that nvcc makes implicitly */
} rtc_input_options;

/* `s` is the scan of `u`. The caller ends *out with rtc_input_free, even on failure. */
tune_status rtc_input_create(const unit *u, const scan *s, rtc_input_options options,
                             rtc_input *out, tune_error *err);
void rtc_input_free(rtc_input *a);

#endif
