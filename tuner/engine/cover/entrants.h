/* entrants.h - which configurations a probe times: those that the model so far expects to be the
 * fastest there, with the benefit of the doubt for those that it knows little of. */
#ifndef ENGINE_COVER_ENTRANTS_H
#define ENGINE_COVER_ENTRANTS_H

#include "engine/cover/timings.h"
#include "engine/task.h"

typedef struct {
    const task *task;    /* of any tuned size */
    const buffer *trees; /* the model */
    rng *random;
    int most_new;      /* that must be compiled */
    bool only_checked; /* those that may be served at the size */
} entrant_rules;

/* The first is the model's own choice. Those that must be compiled are marked as compiling. */
tune_status entrants_choose(timings *t, const entrant_rules *rules, const size *size,
                            point_list *out, tune_error *err);

/* These add candidates that were never tried. The first adds those that share a CUBIN with one that
 * did well, and the second some from the space that is searched at `size`. */
tune_status entrants_add_siblings(timings *t, tune_error *err);
tune_status entrants_add_sample(timings *t, const size *size, rng *random, tune_error *err);

#endif
