/* timings.h - all that a selector is fitted to: the times in one range, at tuned sizes and at
 * probes, and what is known of the configurations that they are of. */
#ifndef ENGINE_COVER_TIMINGS_H
#define ENGINE_COVER_TIMINGS_H

#include "db/checks.h"
#include "db/selectors.h"
#include "engine/cover/shapes.h"

/* A configuration that a portfolio might have. */
typedef struct {
    point point;
    resources needs;
    float least_loss; /* of its time over a size's best; INFINITY if it was never timed */
    int probe_count;
    bool is_barred; /* it is not to be launched or served at sizes that were not tuned */
    buffer served;  /* of served_sizes, from all devices */

    /* Kept by a run. */
    bool is_sibling;   /* it has the CUBIN of one that has been timed */
    bool is_compiling; /* for its first probe */
    bool was_checked;  /* as a member, since it last failed at a probe */
    bool has_failed;   /* at a probe, since it was last checked */
} candidate;

typedef struct {
    int candidate;
    float time_us;
} timing;

typedef struct {
    size size;
    bool is_probe;
    size_t first, count; /* among `times`, the fastest first; at least one */
} size_timings;

/* It must not be moved. */
typedef struct {
    spec *spec;
    uint64_t files_hash;
    cover_key key;
    size_domain range;
    buffer candidates; /* of candidate */
    buffer shapes;     /* of member_shape, one for each */
    buffer sizes;      /* of size_timings */
    buffer times;      /* of timing */
    int probe_count;
    map by_point;    /* positions in `candidates` */
    map known_sizes; /* by size_hash: the tuned ones, and the probes even where nothing was right */
    shape_finder finder;
} timings;

/* Borrows `spec`. The caller ends *out with timings_free, even on failure. */
tune_status timings_read(db *d, spec *spec, const cover_key *key, const size_domain *range,
                         timings *out, tune_error *err);
void timings_free(timings *t);

/* Reads again where the candidates may be served. */
tune_status timings_read_checks(timings *t, db *d, tune_error *err);
tune_status timings_read_checks_of(timings *t, int position, db *d, tune_error *err);

/* Adds the configuration if it is new, which may move the others. */
tune_status timings_find_candidate(timings *t, point point, int *position, tune_error *err);

/* To add a size, add all its results, and then end it. */
tune_status timings_add_result(timings *t, point point, const outcome *result, bool is_probe,
                               tune_error *err);
tune_status timings_end_size(timings *t, const size *size, bool is_probe, tune_error *err);

static inline int candidate_count(const timings *t)
{
    return (int)ITEM_COUNT(candidate, &t->candidates);
}

static inline candidate *candidate_at(const timings *t, int position)
{
    return &ITEMS(candidate, &t->candidates)[position];
}

candidate *timings_candidate_of(const timings *t, point point); /* or NULL */

#define FOR_EACH_SIZE(s, t)                                                                        \
    for (const size_timings *(s) = ITEMS(size_timings, &(t)->sizes);                               \
         (s) && (s) < ITEMS(size_timings, &(t)->sizes) + ITEM_COUNT(size_timings, &(t)->sizes);    \
         (s)++)

static inline const timing *times_at(const timings *t, const size_timings *s)
{
    return ITEMS(timing, &t->times) + s->first;
}

const timing *timing_of(const timings *t, const size_timings *s, int candidate); /* or NULL */

/* The probes are dealt into folds, so that a fit can be judged on those that it has not seen. */
enum { FOLDS = 4, NO_FOLD = -1 };
bool is_in_fold(const size_timings *s, int fold);

/* What its checks say of `size`. Times that were not measured here need none. */
servability candidate_servability(const timings *t, const candidate *c, const size *size);

/* Changes with anything that a fit depends on. */
uint64_t timings_digest(const timings *t);

#endif
