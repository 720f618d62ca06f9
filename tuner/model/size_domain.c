#include "model/size_domain.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

static size size_of_equal_extents(int rank, int64_t extent)
{
    size s = {.rank = rank};
    for (int i = 0; i < rank; i++)
        s.extent[i] = extent;
    return s;
}

size_domain domain_of_all(int rank)
{
    const size ones = size_of_equal_extents(rank, 1);
    return (size_domain){ones, ones, size_of_equal_extents(rank, MAX_EXTENT)};
}

size_domain domain_of_one(const size *only)
{
    return (size_domain){size_of_equal_extents(only->rank, 1), *only, *only};
}

size_domain domain_spanning(const size *sizes, size_t count)
{
    size_domain d = count ? domain_of_one(sizes) : (size_domain){0};
    for (size_t k = 1; k < count; k++)
        for (int i = 0; i < sizes->rank; i++) {
            d.least.extent[i] = MIN(d.least.extent[i], sizes[k].extent[i]);
            d.most.extent[i] = MAX(d.most.extent[i], sizes[k].extent[i]);
        }
    return d;
}

bool domain_contains(const size_domain *d, const size *s)
{
    bool contains = s->rank == d->multiple.rank;
    for (int i = 0; contains && i < s->rank; i++)
        contains = s->extent[i] % d->multiple.extent[i] == 0 &&
                   s->extent[i] >= d->least.extent[i] && s->extent[i] <= d->most.extent[i];
    return contains;
}

bool domain_equal(const size_domain *a, const size_domain *b)
{
    return size_equal(&a->multiple, &b->multiple) && size_equal(&a->least, &b->least) &&
           size_equal(&a->most, &b->most);
}

int64_t domain_extent_at(const size_domain *d, int dimension, double place)
{
    const double least = (double)d->least.extent[dimension],
                 most = (double)d->most.extent[dimension];
    return llround(fmin(least * pow(most / least, place), most));
}

int64_t domain_round_extent(const size_domain *d, int dimension, int64_t extent, int64_t step)
{
    const int64_t rounded = (extent + step / 2) / step * step;
    return rounded >= d->least.extent[dimension] && rounded <= d->most.extent[dimension] ? rounded
                                                                                         : extent;
}

void domain_write(const size_domain *d, const char *const *dimensions, buffer *out)
{
    const size_t start = out->length;
#define CLAUSE(format, number)                                                                     \
    buffer_printf(out, "%s%s " format, out->length > start ? " and " : "", dimensions[i], number)
    for (int i = 0; i < d->multiple.rank; i++) {
        const int64_t multiple = d->multiple.extent[i];
        const int64_t least = d->least.extent[i], most = d->most.extent[i];
        if (least == most) {
            CLAUSE("== %" PRId64, least);
            continue;
        }
        if (multiple > 1)
            CLAUSE("%% %" PRId64 " == 0", multiple);
        if (least > multiple)
            CLAUSE(">= %" PRId64, least);
        if (most < MAX_EXTENT)
            CLAUSE("<= %" PRId64, most);
    }
}
