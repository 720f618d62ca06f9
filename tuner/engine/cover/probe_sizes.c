#include "engine/cover/probe_sizes.h"

#include <math.h>
#include <sys/param.h>

enum { PLAIN_TRIES = 8 };

#define NEAR_OCTAVES 0.5 /* how far a probe may lie from a size that was asked for */

tune_status probe_sizes_start(const size_domain *range, const size *tuned, size_t tuned_count,
                              const buffer *misses, uint64_t seed, probe_sizes *out,
                              tune_error *err)
{
    *out = (probe_sizes){.range = *range, .unit = *tuned, .random = {seed}};
    for (int i = 0; i < tuned->rank; i++) {
        out->at[i] = rng_unit(&out->random);
        out->unit.extent[i] = common_divisor(range->least.extent[i], range->most.extent[i]);
        for (size_t k = 0; k < tuned_count; k++)
            out->unit.extent[i] = common_divisor(out->unit.extent[i], tuned[k].extent[i]);
    }
    for (size_t k = 0; k < ITEM_COUNT(size, misses); k++) {
        const size *miss = &ITEMS(size, misses)[k];
        size *last =
            domain_contains(range, miss) ? buffer_extend(&out->wanted, sizeof *last) : NULL;
        if (!last)
            continue;
        size *place =
            &ITEMS(size, &out->wanted)[rng_below(&out->random, ITEM_COUNT(size, &out->wanted))];
        *last = *place;
        *place = *miss;
    }
    return buffer_status(&out->wanted, err);
}

void probe_sizes_free(probe_sizes *p)
{
    buffer_free(&p->wanted);
}

/* The multiple of `unit` in the range that is nearest to `target`; any extent if there is none. */
static int64_t round_within(const probe_sizes *p, int dimension, double target, int64_t unit)
{
    const int64_t least = p->range.least.extent[dimension], most = p->range.most.extent[dimension];
    unit = howmany(least, unit) <= most / unit ? unit : 1;
    const int64_t count = llround(target / (double)unit);
    return unit * MAX(howmany(least, unit), MIN(count, most / unit));
}

/* Programs mostly have round extents, but kernels differ most at the others. */
static int64_t draw_alignment(probe_sizes *p, double target)
{
    static const int64_t alignments[] = {1, 1, 4, 8, 8, 16, 64, 64, 128};
    int64_t alignment = alignments[rng_below(&p->random, COUNT(alignments))];
    while (alignment > 1 && (double)alignment > target / 2)
        alignment /= 2;
    return alignment;
}

/* What constraints may demand: equal extents, as in M == N, or very round ones. These are flags,
 * and each number below DEMAND_COMBINATIONS is one of the combinations that are tried. */
enum { EQUAL_EXTENTS = 1, LIKE_TUNED = 2, POWERS_OF_TWO = 4, DEMAND_COMBINATIONS = 6 };

/* Steps of the square roots of primes fill the cube more evenly than random points do. */
static size draw_anywhere(probe_sizes *p, int demands)
{
    static const double primes[MAX_RANK] = {2, 3, 5, 7, 11, 13, 17, 19};
    size s = p->range.least;
    int64_t unit = 1;
    for (int i = 0; i < s.rank; i++) {
        const bool follows = i > 0 && demands & EQUAL_EXTENTS;
        p->at[i] = fmod(p->at[i] + sqrt(primes[i]), 1);
        const double least = (double)s.extent[i], most = (double)p->range.most.extent[i];
        double target = least * pow(most / least, p->at[follows ? 0 : i]);
        if (demands & POWERS_OF_TWO)
            target = exp2(round(log2(target)));
        else if (!follows)
            unit = demands & LIKE_TUNED ? p->unit.extent[i] : draw_alignment(p, target);
        s.extent[i] = round_within(p, i, target, unit);
    }
    return s;
}

/* Each is drawn once as it is. After that one extent moves, and keeps its alignment. */
static size draw_wanted(probe_sizes *p, size_t turn)
{
    const size_t count = ITEM_COUNT(size, &p->wanted);
    size s = ITEMS(size, &p->wanted)[turn % count];
    const int i = (int)rng_below(&p->random, (uint64_t)s.rank);
    const double target = (double)s.extent[i] * exp2(NEAR_OCTAVES * (2 * rng_unit(&p->random) - 1));
    if (turn >= count)
        s.extent[i] = round_within(p, i, target, common_divisor(s.extent[i], 64));
    return s;
}

size probe_sizes_next(probe_sizes *p, int unusable_draws)
{
    const size_t turn = p->draws++;
    if (unusable_draws >= PLAIN_TRIES)
        return draw_anywhere(p, (int)rng_below(&p->random, DEMAND_COMBINATIONS));
    return p->wanted.length && turn % 2 == 0 ? draw_wanted(p, turn / 2) : draw_anywhere(p, 0);
}
