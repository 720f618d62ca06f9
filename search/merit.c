#include "search/merit.h"

#include <math.h>
#include <stdlib.h>

static int compare_observations(const void *a, const void *b)
{
    const observation *x = a, *y = b;
    return observation_precedes(*y, *x) - observation_precedes(*x, *y);
}

void observations_sort(observation *observations, size_t count)
{
    if (count)
        qsort(observations, count, sizeof *observations, compare_observations);
}

/* Tukey's lambda distribution approximates the normal distribution's quantiles. */
static float nearly_probit(float fraction)
{
    return 4.91F * (powf(fraction, 0.14F) - powf(1 - fraction, 0.14F));
}

static void standardise(float *numbers, size_t count)
{
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        sum += numbers[i];
        squares += (double)numbers[i] * numbers[i];
    }
    const double mean = sum / (double)count, variance = squares / (double)count - mean * mean;
    for (size_t i = 0; i < count; i++)
        numbers[i] = variance > 1e-6 ? (float)((numbers[i] - mean) / sqrt(variance)) : 0;
}

void merits_of_sorted(const observation *sorted, size_t count, float *merits)
{
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && sorted[end].cost == sorted[first].cost)
            end++;
        const float merit = -nearly_probit((float)(first + end) / (float)(2 * count));
        for (size_t i = first; i < end; i++)
            merits[i] = merit;
    }
    if (count)
        standardise(merits, count);
}

size_t thinned_position(size_t i, size_t kept, size_t count)
{
    const size_t best = kept / 2;
    return i < best ? i : best + (i - best) * (count - best) / (kept - best);
}

float expected_improvement(float mean, float deviation, float best)
{
    const float z = (mean - best) / deviation;
    const float density = expf(-z * z / 2) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    return deviation * fmaxf(z * erfcf(-z * (float)M_SQRT1_2) / 2 + density, 0);
}
