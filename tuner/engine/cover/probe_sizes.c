#include "engine/cover/probe_sizes.h"

#include <math.h>
#include <sys/param.h>

enum { REFUSALS_BEFORE_ROUNDER = 8 };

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
    static const int64_t alignments[] = {1, 1, 8, 8, 16, 64, 64, 128};
    int64_t alignment = alignments[rng_below(&p->random, COUNT(alignments))];
    while (alignment > 1 && (double)alignment > target / 2)
        alignment /= 2;
    return alignment;
}

/* Steps of the square roots of primes fill the cube more evenly than random points do. */
static size draw_anywhere(probe_sizes *p, int refusals)
{
    static const double primes[MAX_RANK] = {2, 3, 5, 7, 11, 13, 17, 19};
    const bool is_rounder = refusals >= REFUSALS_BEFORE_ROUNDER && refusals % 2;
    const bool is_diagonal = is_rounder && refusals % 4 == 1; /* for a constraint such as M == N */
    size s = p->range.least;
    for (int i = 0; i < s.rank; i++) {
        p->at[i] = fmod(p->at[i] + sqrt(primes[i]), 1);
        const double least = (double)s.extent[i], most = (double)p->range.most.extent[i];
        const double target = least * pow(most / least, p->at[is_diagonal ? 0 : i]);
        s.extent[i] =
            round_within(p, i, target, is_rounder ? p->unit.extent[i] : draw_alignment(p, target));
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

size probe_sizes_next(probe_sizes *p, int refusals)
{
    const size_t turn = p->draws++;
    return p->wanted.length && turn % 2 == 0 && refusals < REFUSALS_BEFORE_ROUNDER
               ? draw_wanted(p, turn / 2)
               : draw_anywhere(p, refusals);
}
