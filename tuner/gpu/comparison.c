#include "gpu/comparison.h"

#include <sys/param.h>

enum {
    MASK_GAP = 3,        /* empty binades between ordinary values and a mask */
    ENOUGH_ERRORS = 256, /* to tell a bias from chance */
};
#define MIN_RARE_MASK 256.0
#define MAX_CHANGE_OFF (1.0 / 32)

static double bottom_of(int binade)
{
    return ldexp(1, binade + LOWEST_BINADE);
}

/* The highest binade below `end` that has elements, or -1. */
static int occupied_below(const output_profile *p, int end)
{
    while (--end >= 0 && !p->binades[end]) {
    }
    return end;
}

static double count_below(const output_profile *p, int end)
{
    double count = 0;
    for (int i = 0; i < end; i++)
        count += (double)p->binades[i];
    return count;
}

static bool is_huge(int binade)
{
    return binade < BINADES && bottom_of(binade) >= MIN_RARE_MASK;
}

/* Returns the lowest binade of the masks, or BINADES. Masks, "unreached" distances and padding
 * lie above a gap in the histogram. Ordinary sums leave no gap, since they thin out towards zero.
 * Multiples of a step, such as tenths, do lie above a gap, with rounding residues below it, but
 * unlike masks they are neither huge nor all alike. */
static int find_masks(const output_profile *p)
{
    int masks = BINADES;
    for (int top = occupied_below(p, masks); top >= 0; top = occupied_below(p, masks)) {
        int bottom = top, next;
        while ((next = occupied_below(p, bottom)) >= 0 && bottom - next <= MASK_GAP)
            bottom = next;
        const bool starts_abruptly =
            p->binades[bottom] + (bottom < top ? p->binades[bottom + 1] : 0) >= FEW_ELEMENTS;
        const bool is_mask = is_huge(bottom) ? starts_abruptly || top - bottom <= 1
                                             : starts_abruptly && top - bottom <= 2;
        if (next < 0 || !is_mask)
            break;
        masks = bottom;
    }
    return masks;
}

/* In an output of zeros and one huge value, the zeros are the ordinary values. */
static int find_masks_among(const output_profile *p, uint64_t length)
{
    const int top = occupied_below(p, BINADES);
    const bool is_zeros_and_mask = top >= 0 && is_huge(top) && occupied_below(p, top) < 0 &&
                                   length - p->binades[top] >= FEW_ELEMENTS;
    return is_zeros_and_mask ? top : find_masks(p);
}

/* The sum of the magnitudes below `end`. With masks, it is estimated from the histogram. */
static double sum_below(const output_profile *p, int end)
{
    if (end == BINADES)
        return p->magnitude;
    double sum = 0;
    for (int i = 0; i < end; i++)
        sum += 1.5 * bottom_of(i) * (double)p->binades[i];
    return sum;
}

static double mean_below(const output_profile *p, int end)
{
    return sum_below(p, end) / fmax(count_below(p, end), 1);
}

double profile_scale(const output_profile *p)
{
    return mean_below(p, find_masks(p));
}

/* A lower bound for every element's scale. A running sum can be small for long stretches and
 * still carry the errors of its large ones, so its neighbours understate its scale. Cancellation
 * makes about one value in n smaller than 1/n of the true scale. So this returns the mean
 * magnitude, lowered until cancellation can explain the share of small values. */
static double scale_by_cancelling(const output_profile *p, int end)
{
    const double count = count_below(p, end), enough = fmax(FEW_ELEMENTS, count / 256);
    double scale = mean_below(p, end), below = 0;
    for (int i = 0; i < end; i++) {
        below += (double)p->binades[i];
        if (below >= enough)
            scale = fmin(scale, bottom_of(i + 1) * count / below);
    }
    return scale;
}

/* Here and in use_default_tolerance, binades from `end` on hold huge masks. */
static void use_stated_tolerance(const plan_buffer *b, const output_profile *right, int end,
                                 comparison *c)
{
    const double left_out = count_below(right, BINADES) - count_below(right, end);
    const double mean = sum_below(right, end) / fmax((double)b->shortest - left_out, 1);
    c->is_stated = true;
    c->abs = b->tolerance.abs + b->tolerance.typical * mean;
    c->rel = b->tolerance.rel;
}

static double longest_input(const problem_plan *plan)
{
    uint64_t longest = 0;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        longest = role_is_input(b->role) ? MAX(longest, b->length) : longest;
    return (double)longest;
}

static void use_default_tolerance(const problem_plan *plan, const plan_buffer *b,
                                  const output_profile *right, int end, comparison *c)
{
    const float_precision type = element_types[b->type].precision;
    /* A result that should be 0 comes out as the rounding error of the terms that cancelled. If
     * the whole output should be 0, those terms are taken to be as large as the usual inputs. */
    const double terms = count_below(right, end) > 0 ? fmin(mean_below(right, end), 1) : 1;
    c->abs = type.underflow + 64 * type.sum_roundoff * terms;
    c->rel = type.element_tolerance;
    c->roundoff = ldexp(1, -type.fraction_bits - 1);
    /* A bias is legitimate where all elements share a rounded factor, or one long sum. */
    const double shared_sum = type.sum_roundoff * (16 + sqrt(longest_input(plan)));
    c->max_bias = 2.25 * c->roundoff + shared_sum;
    c->max_rms = type.element_tolerance / 4 + shared_sum / 2;
    /* An 8-bit float is a wider result rounded once. Any element may be a neighbouring value, but
     * the terms that cancelled and the factors that all share were far more exact than that. */
    if (type_is_fp8(b->type)) {
        c->scale_share = 1.0 / 8;
        c->max_bias = c->roundoff / 3 + shared_sum;
        c->max_rms = c->rel;
    }
    c->checks_change = b->role == ROLE_INOUT && b->check == CHECK_ELEMENTS;
    c->typical_change = right->typical_change;
}

static void apply_leniency(const plan_buffer *b, leniency leniency, comparison *c)
{
    const bool is_lenient = leniency != LENIENCY_NONE;
    const double outliers = b->outliers * (double)b->shortest;
    c->max_wrong = is_lenient ? ceil(outliers + 3 * sqrt(outliers)) : outliers;
    c->equal_nan = b->equal_nan;
    c->excuses_nan = leniency == LENIENCY_WIDE || (is_lenient && !b->equal_nan);
    c->excuses_infinity = leniency == LENIENCY_WIDE;
    c->near_overflow = is_lenient ? element_types[b->type].precision.largest / 2 : 0;
}

comparison comparison_for(const problem_plan *plan, int index, const output_profile *right)
{
    const plan_buffer *b = &plan->buffers[index];
    const int masks = find_masks_among(right, b->shortest), end = is_huge(masks) ? masks : BINADES;
    comparison c = {.min_scale = fmax(scale_by_cancelling(right, masks), right->min_scale),
                    .scale_share = 1,
                    .mask = masks < BINADES ? bottom_of(masks) : INFINITY};
    apply_leniency(b, plan->leniency, &c);
    if (b->type == TYPE_BOOL) /* a tolerance that is meant for other outputs might pass anything */
        return c;
    if (b->tolerance.is_stated || !type_is_real(b->type))
        use_stated_tolerance(b, right, end, &c);
    else
        use_default_tolerance(plan, b, right, end, &c);
    return c;
}

/* Copies of a right output have the same errors, so they count as one piece of evidence. */
mismatch_kind comparison_conclude(const comparison *c, const differences *sums, int copies,
                                  double *amount)
{
    *amount = 0;
    if (sums->missing > 0 || (double)sums->wrong > c->max_wrong * copies)
        return MISMATCH_ELEMENTS;
    const uint64_t enough = ENOUGH_ERRORS * (uint64_t)copies;
    if (sums->changed >= enough) {
        *amount = sums->change_off / (double)sums->changed;
        if (fabs(*amount) > MAX_CHANGE_OFF + sums->change_slack / (double)sums->changed)
            return MISMATCH_CHANGE;
    }
    if (sums->counted < enough)
        return MISMATCH_NONE;
    const double rms = sqrt(sums->squares / (double)sums->counted);
    /* Where a few large elements carry the weight, chance moves the bias by more. */
    *amount = sums->along / sums->weight;
    if (fabs(*amount) > c->max_bias + 4 * rms / sqrt(sums->weight / copies))
        return MISMATCH_BIAS;
    *amount = rms;
    return rms > c->max_rms ? MISMATCH_NOISE : MISMATCH_NONE;
}
