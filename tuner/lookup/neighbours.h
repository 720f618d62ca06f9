/* neighbours.h - a card's tuned sizes that lie nearest to the one asked for. */
#ifndef LOOKUP_NEIGHBOURS_H
#define LOOKUP_NEIGHBOURS_H

#include "lookup/catalog.h"

enum { NEIGHBOURS = 8 };

typedef struct {
    const gpu_model *card;
    tuned_size *here;              /* the size asked, if it was tuned, with a winner or without */
    tuned_size *sizes[NEIGHBOURS]; /* the nearest first. That one has a winner, and it is read. */
    int count;
    bool is_far; /* none with a winner is within 8 times in every dimension */
} neighbourhood;

/* Nearness is by the ratio in each dimension, so that shape counts. */
tune_status find_neighbourhood(catalog *c, const gpu_model *card, const size *size,
                               neighbourhood *out, tune_error *err);

#endif
