/* gp.h - the arithmetic of a Gaussian process with variance 1: the Cholesky factor L of the
 * covariance of a set of embeddings, grown one embedding at a time. */
#ifndef SEARCH_GP_H
#define SEARCH_GP_H

#include "search/geometry.h"

enum { GP_CAPACITY = 256 };

/* A number for each embedding, in the order added. Start it as all zero. */
typedef struct {
    float at[GP_CAPACITY];
} gp_vector;

typedef struct gp gp;

/* Borrows `geometry`. NULL if memory is out; else the caller ends it with gp_destroy. */
gp *gp_create(const geometry *geometry);
void gp_destroy(gp *g); /* accepts NULL */

void gp_clear(gp *g);
int gp_count(const gp *g);
void gp_add(gp *g, point point); /* the count must be below GP_CAPACITY */
const float *gp_embedding(const gp *g, int position);

/* Fills `projection` from position `from` on with L^-1 times the covariances of `embedding`, and
 * returns by how much those positions lower the variance there. */
float gp_project(const gp *g, const float *embedding, int from, gp_vector *projection);

/* L^-1 times `values`. Its dot product with a projection is the mean at that embedding. */
gp_vector gp_whiten(const gp *g, const gp_vector *values);

/* The sum of products over the first `count` positions, past which `b` must be zero. */
float gp_dot(const gp_vector *a, const gp_vector *b, int count);

/* Where means are wanted without variances, weights give them without a projection. */
gp_vector gp_weights(const gp *g, const gp_vector *values);
float gp_mean(const gp *g, const gp_vector *weights, const float *embedding);

#endif
