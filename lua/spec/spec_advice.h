/* spec_advice.h - what a spec's author should know about it: which constraints remove its
 * configurations, and what looks like a mistake. */
#ifndef LUA_SPEC_SPEC_ADVICE_H
#define LUA_SPEC_SPEC_ADVICE_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

/* How many of a variant's configurations are left after a constraint and those written before it.
 * A variant's list ends early if none is left. */
typedef struct {
    int variant;
    const char *place; /* "file:line"; NULL for the count before any constraint */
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

/* Warns of each argument that does not suit the parameter that the source declares. */
tune_status spec_warn_of_args(spec *s, setting at, const notifier *to, tune_error *err);

/* Warns of unused tunables, of unsuited arguments and of a name that a built-in kernel has. Notes
 * where the default breaks a constraint. */
tune_status spec_advise(spec *s, const device *device, const size *sizes, size_t count,
                        const notifier *to, tune_error *err);

#endif
