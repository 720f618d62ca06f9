/* size_domain.h - the sizes at which a configuration may be served. */
#ifndef MODEL_SIZE_DOMAIN_H
#define MODEL_SIZE_DOMAIN_H

#include "model/size.h"

/* The sizes whose extents are multiples of those in `multiple`, from `least` to `most`. */
typedef struct {
    size multiple, least, most;
} size_domain;

size_domain domain_of_all(int rank);
size_domain domain_of_one(const size *only);
size_domain domain_spanning(const size *sizes, size_t count); /* of rank 0 if there are none */
bool domain_contains(const size_domain *d, const size *s);
bool domain_equal(const size_domain *a, const size_domain *b);

/* The extent at `place`, from 0 to 1, between a dimension's bounds on a log scale. */
int64_t domain_extent_at(const size_domain *d, int dimension, double place);

/* The nearest multiple of `step` if that is within the dimension's bounds, or else `extent`. */
int64_t domain_round_extent(const size_domain *d, int dimension, int64_t extent, int64_t step);

/* As a constraint would say it: "n % 4 == 0 and cols <= 1024". Nothing, for all sizes. */
void domain_write(const size_domain *d, const char *const *dimensions, buffer *out);

#endif
