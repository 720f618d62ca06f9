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
    int most_new;      /* that were never timed, and so must be compiled */
    bool only_checked; /* those that may be served at the size */
} entrant_rules;

/* The first is the model's own choice. Those that are new are marked as compiling. */
tune_status entrants_choose(timings *t, const entrant_rules *rules, const size *size,
                            point_list *out, tune_error *err);

/* Adds to the candidates some that were never tried, from the space that is searched at `tuned`. */
tune_status entrants_widen(timings *t, const size *tuned, rng *random, tune_error *err);

#endif
