/* probe_sizes.h - draws the sizes to probe: evenly on a log scale in each dimension, and with every
 * kind of alignment. Every other one is at or near a size that programs have asked for. */
#ifndef ENGINE_COVER_PROBE_SIZES_H
#define ENGINE_COVER_PROBE_SIZES_H

#include "base/random.h"
#include "model/size_domain.h"

typedef struct {
    size_domain range;
    size unit;           /* what divides the extents of all the tuned sizes */
    buffer wanted;       /* of size: those asked for that are in the range, in a random order */
    double at[MAX_RANK]; /* a point in the unit cube, which each draw moves on */
    size_t draws;
    rng random;
} probe_sizes;

/* `tuned` and `misses` are arrays of `size`. End *out with probe_sizes_free, even on failure. */
tune_status probe_sizes_start(const size_domain *range, const size *tuned, size_t tuned_count,
                              const buffer *misses, uint64_t seed, probe_sizes *out,
                              tune_error *err);
void probe_sizes_free(probe_sizes *p);

/* A size in the range, which may have been drawn before. `unusable_draws` is how many in a row were
 * of no use. After several, it tries the kinds of size that constraints often demand. */
size probe_sizes_next(probe_sizes *p, int unusable_draws);

#endif
