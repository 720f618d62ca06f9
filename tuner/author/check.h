/* check.h - finding out whatever can be known about a spec with no GPU. */
#ifndef AUTHOR_CHECK_H
#define AUTHOR_CHECK_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

#include <stdio.h>

/* All is borrowed for the call. */
typedef struct {
    const char *worker_program; /* run to compile */
    const device *device;
    const size *sizes;
    size_t size_count;
    FILE *report;      /* gets the tables and the conclusion */
    FILE *failures;    /* gets the reason for each size or configuration that cannot run */
    notifier notifier; /* gets advice on the spec, and warnings about the source */
} check_options;

/* Fills an empty array of size from the list `given`. If that is NULL, it takes the spec's sizes,
 * or else a usual one. A long list is thinned out, with a note. */
tune_status check_choose_sizes(const spec *s, const char *given, const notifier *to, buffer *sizes,
                               tune_error *err);

/* Counts each size's configurations, plans the launches of many, and compiles a few. An error with
 * an empty message has been explained in `failures`. */
tune_status check_spec(spec *s, const check_options *o, tune_error *err);

#endif
