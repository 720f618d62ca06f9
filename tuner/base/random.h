/* random.h - a seeded generator (SplitMix64) that gives the same numbers on every machine. */
#ifndef BASE_RANDOM_H
#define BASE_RANDOM_H

#include "base/draw.h"

#include <stdint.h>

typedef struct {
    uint64_t state; /* any value is a good seed */
} rng;

static inline uint64_t rng_next(rng *r)
{
    r->state += 0x9e3779b97f4a7c15U;
    return mix_bits(r->state);
}

/* Turns 64 random bits into a number in [0, bound). */
static inline uint64_t bits_below(uint64_t bits, uint64_t bound)
{
    return (uint64_t)(__extension__((unsigned __int128)bits * bound >> 64));
}

/* Likewise, in [0, 1). */
static inline double bits_to_unit(uint64_t bits)
{
    return (double)(bits >> 11) * 0x1p-53;
}

static inline uint64_t rng_below(rng *r, uint64_t bound)
{
    return bits_below(rng_next(r), bound);
}

static inline double rng_unit(rng *r)
{
    return bits_to_unit(rng_next(r));
}

#endif
