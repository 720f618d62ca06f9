/* check_compile.h - the part of a check that compiles. */
#ifndef AUTHOR_CHECK_COMPILE_H
#define AUTHOR_CHECK_COMPILE_H

#include "author/check.h"

/* A configuration to compile. */
typedef struct {
    const size *size; /* one at which it is allowed */
    config config;
    const char *role; /* "default", "reference" or "checker", which have to work; or NULL */
} picked_config;

/* Compiles an array of picked_config in parallel, and reports what each needs and what is wrong
 * with it. TUNE_FAILED if the reference or the default is unusable, or all of them are. */
tune_status check_compile(spec *s, const check_options *options, const buffer *picked,
                          tune_error *err);

#endif
