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
    known_selector *selector; /* NULL unless the size is in one's range, and was not tuned */
    bool
        is_far; /* it has no selector, and no size with a winner within 8 times in each dimension */
} neighbourhood;

/* Nearness is by the ratio in each dimension, so that shape counts. */
tune_status find_neighbourhood(catalog *c, const gpu_model *card, const size *size,
                               neighbourhood *out, tune_error *err);

#endif
