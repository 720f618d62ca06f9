/* comparison.h - whether an output of floats is right. The GPU applies the rule to every element
 * and the host draws the conclusion, so the first half of this file compiles as C and as CUDA.
 * By default an element's error is measured against its own magnitude plus its scale. The scale
 * estimates the terms that were summed into it, since a sum that cancels to almost nothing keeps
 * their rounding errors. It is the mean magnitude of the neighbouring elements, leaving out zeros
 * and masks. A mask is a sentinel value far above the ordinary ones, such as -1e30. */
#ifndef GPU_COMPARISON_H
#define GPU_COMPARISON_H

#ifndef __CUDACC_RTC__
#include "model/plan.h"

#include <math.h>
#endif

enum { SCALE_WINDOW = 128 }; /* an element's neighbours are its window and the two beside it */

/* A binade is the range between two powers of two. Magnitudes are counted in a histogram of
 * binades, whose first and last bins also take all that lies beyond them. */
enum { BINADES = 320, LOWEST_BINADE = -160 };

typedef struct {
    int is_stated;         /* the spec states a tolerance, which is then the only rule */
    double abs, rel;       /* an element may be off by abs + rel * (|want| + any scale) */
    double min_scale;      /* of any element */
    double scale_share;    /* how much of the scale counts */
    double mask;           /* from this magnitude on, a value is a mask */
    double roundoff;       /* half the gap between two values of the type, at 1 */
    double max_rms;        /* of the elements' errors */
    double max_bias;       /* the share by which all of them may be too large, or too small */
    int checks_change;     /* it is updated in place, and the update is compared too */
    double typical_change; /* of the elements that change */
    double max_wrong;      /* how many elements may be outliers */
    int equal_nan;
    int excuses_nan, excuses_infinity; /* anything passes where the right output has one */
    double near_overflow; /* a magnitude that passes for an infinity of its sign; 0 for none */
} comparison;

/* What a comparison adds up. It starts as all zero. */
typedef struct {
    unsigned long long wrong;     /* elements */
    unsigned long long not_first; /* ~index of the first of those */
    unsigned long long missing;   /* of those: NaN, or never written */
    unsigned long long counted;   /* the elements in the next three sums */
    double squares;               /* of errors */
    double along, weight;         /* their ratio is the bias */
    unsigned long long changed;   /* the elements in the next two */
    double change_off;            /* the shares by which their changes are too large */
    double change_slack;          /* and how much of that rounding explains */
    float max_error;
} differences;

static inline int binade_of(double magnitude)
{
    const int binade = ilogb(magnitude) - LOWEST_BINADE;
    return binade < 0 ? 0 : binade < BINADES ? binade : BINADES - 1;
}

static inline int sets_scale(double value, double mask)
{
    return value != 0 && fabs(value) < mask; /* false for NaN and infinity */
}

static inline int is_non_finite_close(const comparison *c, double got, double want)
{
    if (isnan(want))
        return c->excuses_nan || (c->equal_nan && isnan(got));
    if (got == want || c->excuses_infinity)
        return 1;
    return c->near_overflow > 0 && (want > 0 ? got : -got) >= c->near_overflow;
}

static inline int is_narrow_float(const comparison *c)
{
    return c->roundoff > 1e-6;
}

/* How far rounding alone may move an element that is updated in place. The wider types may hold a
 * running sum. A 16-bit one is rounded a few times at most, and more room would hide any update. */
static inline double rounding_of_update(const comparison *c, double want, double before,
                                        double scale)
{
    return is_narrow_float(c) ? 4 * c->roundoff * fmax(fabs(want), fabs(before)) + c->abs
                              : 8 * c->roundoff * (fabs(want) + scale);
}

/* In the wider types, a change within `rounding` may be nothing but the reference's own error. */
static inline void add_change(const comparison *c, double got, double want, double change,
                              double rounding, differences *sums)
{
    if (fabs(change) <= (is_narrow_float(c) ? 0 : rounding))
        return;
    sums->changed++;
    sums->change_off += fmax(-2.0, fmin((got - want) / change, 2.0));
    sums->change_slack += fmin(0.5, c->roundoff * fabs(want / change));
}

static inline void add_error(const comparison *c, double got, double want, double size,
                             differences *sums)
{
    /* Zeros and masks are mostly exact, and would thin out the errors of the rest. */
    if (want == 0 || (got == want && fabs(want) >= c->mask))
        return;
    const double error = copysign(fmax(fabs(got - want) - c->abs, 0.0), got - want) / size;
    sums->counted++;
    sums->squares += error * error;
    sums->along += error * (want / size);
    sums->weight += (want / size) * (want / size);
}

/* `scale` is the neighbours' mean magnitude, and `before` what an inout element held. An element
 * that is not close stays out of the sums, so that one outlier is not mistaken for a bias. */
static inline int is_real_close(const comparison *c, double got, double want, double before,
                                double scale, differences *sums)
{
    if (!isfinite(want))
        return is_non_finite_close(c, got, want);
    if (!isfinite(got))
        return 0;
    scale = c->scale_share * (fabs(want) >= c->mask ? fabs(want) : fmax(scale, c->min_scale));
    const double off = fabs(got - want), size = fabs(want) + scale;
    if (off > 0)
        sums->max_error = fmaxf(sums->max_error, (float)fmin(off / size, 1e30));
    if (c->is_stated)
        return off <= c->abs + c->rel * fabs(want);
    if (off > c->abs + c->rel * size)
        return 0;
    /* An update can be far smaller than the tolerance of the values that it changes. */
    if (c->checks_change && isfinite(want - before)) {
        const double change = want - before, rounding = rounding_of_update(c, want, before, scale);
        if (off > rounding + (fabs(change) + c->typical_change) / 8)
            return 0;
        add_change(c, got, want, change, rounding, sums);
    }
    add_error(c, got, want, size, sums);
    return 1;
}

typedef struct {
    double re, im;
} complex_number;

/* Unlike hypot, this is NaN if either part is. */
static inline double modulus_of(complex_number z)
{
    return isnan(z.re) || isnan(z.im) ? z.re + z.im : hypot(z.re, z.im);
}

static inline complex_number difference_of(complex_number a, complex_number b)
{
    const complex_number difference = {a.re - b.re, a.im - b.im};
    return difference;
}

/* 1 if the two point to the same side, and else -1. */
static inline double agreement_of(complex_number a, complex_number b)
{
    return copysign(1.0, a.re * b.re + a.im * b.im);
}

/* Applies the same rule to the numbers laid out on a line. `want` lies at its modulus, and the
 * other two keep their distances from it. Their sides say whether `got` is too large or too small,
 * and whether it has changed too much or too little. */
static inline int is_complex_close(const comparison *c, complex_number got, complex_number want,
                                   complex_number before, double scale, differences *sums)
{
    const double modulus = modulus_of(want);
    if (!isfinite(modulus))
        return is_non_finite_close(c, modulus_of(got), modulus) &&
               (isnan(modulus) || c->excuses_infinity ||
                (isinf(want.re) ? got.re * want.re : got.im * want.im) > 0);
    const complex_number error = difference_of(got, want), change = difference_of(want, before);
    const double side = agreement_of(error, want);
    return is_real_close(c, modulus + side * modulus_of(error), modulus,
                         modulus - side * agreement_of(error, change) * modulus_of(change), scale,
                         sums);
}

#ifndef __CUDACC_RTC__

/* What is known of the right output. */
typedef struct {
    unsigned long long binades[BINADES]; /* counts of its finite elements that are not zero */
    double magnitude;                    /* their sum */
    double typical_change;               /* the geometric mean of an inout's changes, or 0 */
    double min_scale; /* its mean magnitude on other inputs, where it is too short to tell */
} output_profile;

enum { FEW_ELEMENTS = 32 }; /* fewer than this say little about their own scale */

comparison comparison_for(const problem_plan *plan, int index, const output_profile *right);

/* The mean magnitude of the elements that set a scale; 0 if there are none. */
double profile_scale(const output_profile *p);

typedef enum {
    MISMATCH_NONE,
    MISMATCH_ELEMENTS, /* more are wrong than `outliers` allows */
    MISMATCH_BIAS,     /* each is close enough, but they are off in the same direction */
    MISMATCH_NOISE,    /* or all of them are nearly as far off as one may be */
    MISMATCH_CHANGE,   /* or they have changed by too much, or too little */
} mismatch_kind;

/* The conclusion from `copies` copies of an output, which all had the same inputs. For the last
 * three kinds, *amount is the relative size of the mismatch. */
mismatch_kind comparison_conclude(const comparison *c, const differences *sums, int copies,
                                  double *amount);

#endif
#endif
