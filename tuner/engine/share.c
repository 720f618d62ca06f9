#include "engine/share.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    size size;
    size_t position; /* in the list as it was given */
    int64_t key;     /* to sort by */
} listed_size;

/* The cost of trying a configuration, where compiling it costs 1. Its launches cost as much at
 * about 10^9 elements. With three or more dimensions, as in a matmul, it takes 50 times as many. */
static double guess_cost(const size *s)
{
    return 1 + size_volume(s) / (s->rank < 3 ? 1e9 : 5e10);
}

static int widest_dimension(const listed_size *sizes, size_t count)
{
    int widest = 0;
    double widest_ratio = 1;
    for (int d = 0; d < sizes->size.rank; d++) {
        double least = INFINITY, most = 0;
        for (size_t i = 0; i < count; i++) {
            least = fmin(least, (double)sizes[i].size.extent[d]);
            most = fmax(most, (double)sizes[i].size.extent[d]);
        }
        if (most / least > widest_ratio) {
            widest_ratio = most / least;
            widest = d;
        }
    }
    return widest;
}

static int compare_sizes(const void *a, const void *b)
{
    const listed_size *x = a, *y = b;
    int64_t difference = x->key - y->key;
    for (int d = 0; difference == 0 && d < x->size.rank; d++)
        difference = x->size.extent[d] - y->size.extent[d];
    return (difference > 0) - (difference < 0);
}

/* Sorts the sizes by their widest dimension, and returns how many the first `lower` shares get. */
static size_t cut(listed_size *sizes, size_t count, int lower, int shares)
{
    const int d = widest_dimension(sizes, count);
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        sizes[i].key = sizes[i].size.extent[d];
        total += guess_cost(&sizes[i].size);
    }
    qsort(sizes, count, sizeof *sizes, compare_sizes);
    double due = total * lower / shares;
    size_t taken = 0;
    while (taken < count - (size_t)(shares - lower) &&
           (taken < (size_t)lower || guess_cost(&sizes[taken].size) / 2 < due))
        due -= guess_cost(&sizes[taken++].size);
    return taken;
}

tune_status share_sizes(share own, buffer *sizes, tune_error *err)
{
    size_t count = ITEM_COUNT(size, sizes);
    listed_size *all = calloc(count, sizeof *all), *part = all;
    if (!all)
        return fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        all[i] = (listed_size){ITEMS(size, sizes)[i], i, 0};
    while (own.count > 1) {
        const int lower = own.count / 2;
        const size_t taken = cut(part, count, lower, own.count);
        const bool is_lower = own.index < lower;
        own = is_lower ? (share){own.index, lower} : (share){own.index - lower, own.count - lower};
        part += is_lower ? 0 : taken;
        count = is_lower ? taken : count - taken;
    }
    for (size_t i = 0; i < count; i++)
        part[i].key = (int64_t)part[i].position;
    qsort(part, count, sizeof *part, compare_sizes);
    for (size_t i = 0; i < count; i++)
        ITEMS(size, sizes)[i] = part[i].size;
    buffer_truncate(sizes, count * sizeof(size));
    free(all);
    return TUNE_OK;
}

/* The choice's index among all *count combinations of the compile-time tunables. */
static uint64_t number_of_program(const spec_info *kernel, const choice *c, uint64_t *count)
{
    uint64_t number = 0;
    *count = 0;
    for (int v = 0; v < kernel->layout.count; v++) {
        const variant *variant = &kernel->layout.variants[v];
        uint64_t weight = 1;
        for (int i = 0; i < variant->count; i++) {
            if (kernel->runtime[v] >> i & 1)
                continue;
            number += v == c->variant ? weight * c->at[i] : 0;
            weight *= variant->tunables[i].count;
        }
        number += v < c->variant ? weight : 0;
        *count += weight;
    }
    return number;
}

int slice_of(const spec_info *kernel, point point, int count)
{
    choice c;
    point_to_choice(&kernel->layout, point, &c);
    const uint64_t slices = (uint64_t)count;
    uint64_t programs;
    const uint64_t program = number_of_program(kernel, &c, &programs);
    const uint64_t number = programs < slices ? point : program;
    /* Round robin, with a random offset for each round. Without it a slice could get only one value
     * of a tunable, and that value might always be slow, or ruled out by a constraint. */
    return (int)((number % slices + hash_int(0, number / slices) % slices) % slices);
}
