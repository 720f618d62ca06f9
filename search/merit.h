/* merit.h - what the models learn in place of costs: ranks, spread like a standard normal, with
 * the best highest. Costs would let a few very poor configurations drown the differences among
 * the good ones, and could not be compared between sizes or cards. */
#ifndef SEARCH_MERIT_H
#define SEARCH_MERIT_H

#include "search/search.h"

/* Best first, failures last; ties in the order of their points. */
static inline bool observation_precedes(observation a, observation b)
{
    return a.cost != b.cost ? a.cost < b.cost : a.point < b.point;
}

void observations_sort(observation *observations, size_t count);

/* Fills a merit for each of `sorted`. Equal costs, and so all failures, share theirs. */
void merits_of_sorted(const observation *sorted, size_t count, float *merits);

/* The position of the i-th, where only `kept` of `count` sorted observations can be kept. Those
 * are the best, and an even spread of the rest. */
size_t thinned_position(size_t i, size_t kept, size_t count);

/* The mean of max(X - best, 0), for a normal variable X. */
float expected_improvement(float mean, float deviation, float best);

#endif
