/* reference.h - chooses what says which output is right at one size: the spec's reference, else its
 * default, else one that the caller trusts, else the first configuration that runs. The choice must
 * not depend on the search, or a configuration that is new to a later run could be checked against
 * itself. */
#ifndef ENGINE_REFERENCE_H
#define ENGINE_REFERENCE_H

#include "engine/backend.h"

/* The caller fills in the first six, which are borrowed, and leaves the rest zero. */
typedef struct {
    spec *spec;
    const device *device;
    workload *work; /* whose `reference` is chosen */
    space *allowed;
    point default_point, trusted; /* both allowed, or NO_POINT */
    int failures;
    rng draws;
} reference_chooser;

/* Also fails, saying why, if `searched` is empty. */
tune_status reference_choose(reference_chooser *r, space *searched, tune_error *err);

/* After it has failed with `why`. TUNE_FAILED, saying so, if nothing can take its place. */
tune_status reference_replace(reference_chooser *r, const outcome *why, tune_error *err);

/* NO_POINT where the spec has a reference of its own. */
point reference_point(const layout *layout, const workload *work);

#endif
