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

/* As a constraint would say it: "n % 4 == 0 and cols <= 1024". Nothing, for all sizes. */
void domain_write(const size_domain *d, const char *const *dimensions, buffer *out);

#endif
