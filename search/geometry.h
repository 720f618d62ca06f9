/* geometry.h - how alike two configurations are. Each gets a place, a few coordinates made from
 * its values alone, and the distance between two places is the sum of their differences. */
#ifndef SEARCH_GEOMETRY_H
#define SEARCH_GEOMETRY_H

#include "model/config.h"

typedef struct geometry geometry;

/* Borrows `layout`. The caller ends *out with geometry_destroy. */
tune_status geometry_create(const layout *layout, geometry **out, tune_error *err);
void geometry_destroy(geometry *g); /* accepts NULL */

/* How many floats a place has: at most MAX_PLACE_WIDTH. */
enum { MAX_PLACE_WIDTH = 8 * MAX_TUNABLES + 4 };
size_t geometry_width(const geometry *g);

void geometry_place(const geometry *g, point point, float *place);

static inline int place_variant(const float *place)
{
    return (int)place[0];
}

/* 1 for equal places, less with distance, and 0 between variants. */
float geometry_covariance(const geometry *g, const float *a, const float *b);

/* How many of its values are not powers of two, where their tunable offers one that is. */
int geometry_oddness(const geometry *g, point point);

#endif
