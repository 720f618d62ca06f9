/* spec_advice.h - what a spec's author should know about it: where its configurations go, and what
 * looks like a slip. */
#ifndef LUA_SPEC_SPEC_ADVICE_H
#define LUA_SPEC_SPEC_ADVICE_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

/* What is left of a variant's search after one more of its constraints, in the order written,
 * until nothing is. */
typedef struct {
    int variant;
    const char *place; /* "file:line"; NULL for the variant's first, which is before any */
    double left;
    bool is_estimate;
    bool rules_out; /* it alone leaves nothing, and so is the only constraint listed */
} constraint_count;

/* Appends to an array of `constraint_count`, leaving out variants that are not searched. It takes
 * seconds at most: what is too much to count is estimated. */
tune_status spec_count_constraints(spec *spec, setting at, buffer *out, tune_error *err);

/* For an empty search: fails with TUNE_FAILED, naming the constraints that emptied it. */
tune_status spec_fail_empty(spec *spec, setting at, tune_error *err);

/* "file:line" of the first constraint that at.config breaks, or NULL. */
tune_status spec_broken_constraint(spec *spec, setting at, const char **place, tune_error *err);

/* Appends an item for each searched tunable whose values make no difference to the code: only
 * constraints, host code or #ifdef use it. */
tune_status spec_unused_tunables(spec *spec, setting at, buffer *warnings, tune_error *err);

/* Appends a line for each argument that does not suit the parameter that the source declares. */
tune_status spec_unsuited_args(spec *spec, setting at, buffer *lines, tune_error *err);

/* Warns of those two, and of a name that is taken. Notes where the default breaks a constraint. */
tune_status spec_advise(spec *s, const device *device, const size *sizes, size_t count,
                        const notifier *to, tune_error *err);

#endif
