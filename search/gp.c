#include "search/gp.h"

#include <math.h>
#include <stdlib.h>

/* The variance of a measurement. It also keeps the factor well within what floats can hold. */
#define NOISE 0.01F

enum { LANES = 4 };

struct gp {
    const geometry *geometry;
    size_t width;
    int count;
    gp_vector below[GP_CAPACITY]; /* the rows of L, zero from the diagonal on */
    gp_vector inverse_diagonal;
    float embeddings[];
};

gp *gp_create(const geometry *geometry)
{
    const size_t width = geometry_width(geometry);
    gp *g = calloc(1, sizeof *g + GP_CAPACITY * width * sizeof(float));
    if (g) {
        g->geometry = geometry;
        g->width = width;
    }
    return g;
}

void gp_destroy(gp *g)
{
    free(g);
}

void gp_clear(gp *g)
{
    g->count = 0;
}

int gp_count(const gp *g)
{
    return g->count;
}

const float *gp_embedding(const gp *g, int position)
{
    return &g->embeddings[(size_t)position * g->width];
}

/* Sums that run side by side. As one type, they are also one access for the sanitizers to check. */
typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float))));

static lanes lanes_at(const gp_vector *v, int first)
{
    return *(const lanes *)&v->at[first];
}

float gp_dot(const gp_vector *a, const gp_vector *b, int count)
{
    lanes low = {0}, high = {0};
    for (int i = 0; i < count; i += 2 * LANES) {
        low += lanes_at(a, i) * lanes_at(b, i);
        high += lanes_at(a, i + LANES) * lanes_at(b, i + LANES);
    }
    low += high;
    return (low[0] + low[2]) + (low[1] + low[3]);
}

/* One step of forward substitution. */
static float substitute(const gp *g, int i, gp_vector *v)
{
    return v->at[i] = (v->at[i] - gp_dot(v, &g->below[i], i)) * g->inverse_diagonal.at[i];
}

float gp_project(const gp *g, const float *embedding, int from, gp_vector *projection)
{
    for (int i = from; i < g->count; i++)
        projection->at[i] = geometry_covariance(g->geometry, embedding, gp_embedding(g, i));
    float explained = 0;
    for (int i = from; i < g->count; i++) {
        const float part = substitute(g, i, projection);
        explained += part * part;
    }
    return explained;
}

void gp_add(gp *g, point point)
{
    float *embedding = &g->embeddings[(size_t)g->count * g->width];
    geometry_embed(g->geometry, point, embedding);
    const float explained = gp_project(g, embedding, 0, &g->below[g->count]);
    g->inverse_diagonal.at[g->count++] = 1 / sqrtf(fmaxf(1 - explained, 0) + NOISE);
}

gp_vector gp_whiten(const gp *g, const gp_vector *values)
{
    gp_vector white = {{0}};
    for (int i = 0; i < g->count; i++) {
        white.at[i] = values->at[i];
        substitute(g, i, &white);
    }
    return white;
}

gp_vector gp_weights(const gp *g, const gp_vector *values)
{
    gp_vector weights = gp_whiten(g, values);
    for (int i = g->count - 1; i >= 0; i--) {
        const float weight = weights.at[i] *= g->inverse_diagonal.at[i];
        for (int k = 0; k < i; k++)
            weights.at[k] -= weight * g->below[i].at[k];
    }
    return weights;
}

float gp_mean(const gp *g, const gp_vector *weights, const float *embedding)
{
    float mean = 0;
    for (int i = 0; i < g->count; i++)
        mean += weights->at[i] * geometry_covariance(g->geometry, embedding, gp_embedding(g, i));
    return mean;
}
