/* check.h - `tune check` from the inside. */
#ifndef AUTHOR_CHECK_H
#define AUTHOR_CHECK_H

#include "lua/spec/spec.h"

/* A configuration to compile. */
typedef struct {
    const size *size; /* one at which it is allowed */
    point point;      /* NO_POINT for the reference or the checker */
    bool is_default, is_checker;
} specimen;

/* Compiles them in parallel, and prints what each needs and what is wrong with it. TUNE_FAILED if
 * the reference or the default is unusable, or all of them are. */
tune_status check_specimens(spec *s, const device *device, const specimen *specimens, size_t count,
                            tune_error *err);

#endif
