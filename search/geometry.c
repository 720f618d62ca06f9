#include "search/geometry.h"

#include "base/arena.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* What each kind of difference adds to the distance. Fitting these during a run did not pay. */
#define UNORDERED_STEP 0.55F
#define WHOLE_RANGE 0.55F
#define POWER_OF_TWO_STEP 0.35F

enum { LANES = 4, MAX_CATEGORIES = 8 };

/* One tunable's part of an embedding. */
typedef struct {
    size_t width;
    float *coordinates; /* `width` for each value */
    oddness *oddness;   /* of each value */
} axis;

struct geometry {
    const layout *layout;
    axis *axes[MAX_VARIANTS];
    size_t width;
    arena memory;
};

static bool is_number(value v)
{
    return v.kind == VALUE_INT || v.kind == VALUE_REAL;
}

static double number_of(value v)
{
    return v.kind == VALUE_REAL ? v.real : (double)v.integer;
}

static bool is_power_of_two(value v)
{
    return v.kind == VALUE_INT && v.integer > 0 && (v.integer & (v.integer - 1)) == 0;
}

static bool is_ordered(const tunable *t)
{
    for (size_t i = 0; i < t->count; i++)
        if (!is_number(t->values[i]))
            return false;
    return t->count > 2;
}

/* Where 0 is among the values, they probably number methods rather than measure something. */
static void mark_irregular_values(const tunable *t, axis *a)
{
    bool all_positive = true, any_power = false;
    for (size_t i = 0; i < t->count; i++) {
        all_positive &= is_number(t->values[i]) && number_of(t->values[i]) > 0;
        any_power |= is_power_of_two(t->values[i]);
    }
    for (size_t i = 0; all_positive && any_power && i < t->count; i++)
        if (!is_power_of_two(t->values[i]))
            a->oddness[i].irregular = number_of(t->values[i]) < 4 ? 0.5F : 1;
}

static int compare_values(const void *a, const void *b)
{
    return value_compare(**(const value *const *)a, **(const value *const *)b);
}

/* From 0 to 1. Sizes act by their ratios, and counts more by their steps, so this is the mean of
 * a logarithmic scale and an even one. */
static float position_in_range(const value *const *sorted, size_t count, size_t rank)
{
    const double least = number_of(*sorted[0]), even = (double)rank / (double)(count - 1);
    const double ratio = least > 0 ? number_of(*sorted[count - 1]) / least : 1;
    if (ratio <= 1 || !isfinite(ratio))
        return (float)even;
    return (float)(even + log(number_of(*sorted[rank]) / least) / log(ratio)) / 2;
}

static bool lay_out_in_order(const tunable *t, axis *a)
{
    const value **sorted = (const value **)calloc(t->count, sizeof(const value *));
    if (!sorted)
        return false;
    for (size_t i = 0; i < t->count; i++)
        sorted[i] = &t->values[i];
    qsort((void *)sorted, t->count, sizeof(const value *), compare_values);
    for (size_t rank = 0; rank < t->count; rank++) {
        const ptrdiff_t i = sorted[rank] - t->values;
        a->coordinates[2 * i] = WHOLE_RANGE * position_in_range(sorted, t->count, rank);
        a->coordinates[2 * i + 1] = a->oddness[i].irregular > 0 ? POWER_OF_TWO_STEP : 0;
        a->oddness[i].extreme = rank == 0 || rank == t->count - 1 ? 1 : 0;
    }
    free((void *)sorted);
    return true;
}

static bool lay_out(geometry *g, const tunable *t, axis *a)
{
    const bool ordered = is_ordered(t);
    a->width = ordered ? 2 : t->count <= 2 ? t->count - 1 : MIN(t->count, MAX_CATEGORIES);
    a->coordinates = arena_array(&g->memory, t->count * a->width + 1, sizeof(float));
    a->oddness = arena_array(&g->memory, t->count, sizeof(oddness));
    if (!a->coordinates || !a->oddness)
        return false;
    mark_irregular_values(t, a);
    if (ordered)
        return lay_out_in_order(t, a);
    if (t->count == 2)
        a->coordinates[1] = UNORDERED_STEP;
    for (size_t i = 0; t->count > 2 && i < t->count; i++)
        a->coordinates[i * a->width + i % MAX_CATEGORIES] = UNORDERED_STEP / 2;
    return true;
}

static bool lay_out_variant(geometry *g, int v)
{
    const variant *variant = &g->layout->variants[v];
    g->axes[v] = arena_array(&g->memory, (size_t)variant->count + 1, sizeof(axis));
    size_t width = 1; /* the variant comes first */
    for (int i = 0; g->axes[v] && i < variant->count; i++) {
        if (!lay_out(g, &variant->tunables[i], &g->axes[v][i]))
            return false;
        width += g->axes[v][i].width;
    }
    g->width = MAX(g->width, roundup(width, LANES));
    return g->axes[v] != NULL;
}

geometry *geometry_create(const layout *layout)
{
    geometry *g = calloc(1, sizeof *g);
    if (!g)
        return NULL;
    g->layout = layout;
    for (int v = 0; v < layout->count; v++) {
        if (!lay_out_variant(g, v)) {
            geometry_destroy(g);
            return NULL;
        }
    }
    return g;
}

void geometry_destroy(geometry *g)
{
    if (g)
        arena_free(&g->memory);
    free(g);
}

size_t geometry_width(const geometry *g)
{
    return g->width;
}

void geometry_embed(const geometry *g, point point, float *embedding)
{
    choice c;
    point_to_choice(g->layout, point, &c);
    memset(embedding, 0, g->width * sizeof *embedding);
    *embedding++ = (float)c.variant;
    for (int i = 0; i < g->layout->variants[c.variant].count; i++) {
        const axis *a = &g->axes[c.variant][i];
        for (size_t k = 0; k < a->width; k++)
            *embedding++ = a->coordinates[c.at[i] * a->width + k];
    }
}

/* It falls fast at first and slowly later, which suits narrow peaks on broad slopes. */
float geometry_covariance(const geometry *g, const float *a, const float *b)
{
    if (embedding_variant(a) != embedding_variant(b))
        return 0;
    float sums[LANES] = {0}; /* side by side, so that the compiler may use vectors */
    for (size_t i = 0; i < g->width; i += LANES)
        for (size_t k = 0; k < LANES; k++)
            sums[k] += fabsf(a[i + k] - b[i + k]);
    return 1 / (1 + sums[0] + sums[1] + sums[2] + sums[3]);
}

oddness geometry_oddness(const geometry *g, point point)
{
    choice c;
    point_to_choice(g->layout, point, &c);
    oddness sum = {0};
    for (int i = 0; i < g->layout->variants[c.variant].count; i++) {
        const oddness *one = &g->axes[c.variant][i].oddness[c.at[i]];
        sum.irregular += one->irregular;
        sum.extreme += one->extreme;
    }
    return sum;
}
