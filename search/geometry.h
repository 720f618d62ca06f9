/* geometry.h - how alike two configurations are. Each gets an embedding: a few coordinates made
 * from its values alone. The distance between two is the sum of their coordinates' differences. */
#ifndef SEARCH_GEOMETRY_H
#define SEARCH_GEOMETRY_H

#include "model/config.h"

typedef struct geometry geometry;

/* Borrows `layout`. NULL if memory is out; else the caller ends it with geometry_destroy. */
geometry *geometry_create(const layout *layout);
void geometry_destroy(geometry *g); /* accepts NULL */

/* How many floats an embedding has: at most MAX_EMBEDDING_WIDTH. */
enum { MAX_EMBEDDING_WIDTH = 8 * MAX_TUNABLES + 4 };
size_t geometry_width(const geometry *g);

void geometry_embed(const geometry *g, point point, float *embedding);

static inline int embedding_variant(const float *embedding)
{
    return (int)embedding[0];
}

/* 1 for equal embeddings, less with distance, and 0 between variants. */
float geometry_covariance(const geometry *g, const float *a, const float *b);

/* How many of a configuration's values are of a kind that wins less often. */
typedef struct {
    float irregular; /* no power of two, though their tunable offers one; 3 counts as a half */
    float extreme;   /* the least or the greatest of three or more numbers */
} oddness;

oddness geometry_oddness(const geometry *g, point point);

#endif
