/* draw.h - the random bits that inputs are made from. The host and the GPU both compute them, so
 * this compiles both as C and as CUDA, and includes nothing. */
#ifndef BASE_DRAW_H
#define BASE_DRAW_H

static inline unsigned long long mix_bits(unsigned long long x)
{
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL;
    return x ^ (x >> 31);
}

/* 64 random bits for element i. With `in_runs`, they stay in the lower or the upper half of their
 * range for runs of 16 to 8,192 elements, and the first 1,024 stay in the lower. That gives rows of
 * negative numbers, which expose a maximum that starts at 0. Uniform numbers never would. */
static inline unsigned long long draw_bits(unsigned long long seed, unsigned long long i,
                                           int in_runs)
{
    const unsigned long long bits = mix_bits(seed + (i + 1) * 0x9e3779b97f4a7c15ULL);
    if (!in_runs)
        return bits;
    const unsigned long long section = mix_bits(~seed + (i >> 13));
    const int run_shift = 4 + 3 * (int)(section % 4);
    const unsigned long long half = i < 1024 ? 0 : mix_bits(section + (i >> run_shift)) >> 63;
    return half << 63 | bits >> 1;
}

#endif
