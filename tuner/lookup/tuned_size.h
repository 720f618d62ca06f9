/* tuned_size.h - a size that a card was tuned at, with as many of its rows as have been read. */
#ifndef LOOKUP_TUNED_SIZE_H
#define LOOKUP_TUNED_SIZE_H

#include "db/ranking.h"
#include "model/config.h"

#include <stdlib.h>

typedef struct {
    point point;
    float time_us; /* 0 for a failure */
    verdict verdict;
    resources needs;
    const char *metrics; /* in the catalog's memory, for db_parse_metrics; or NULL */
} tuned_row;

enum { PROBLEMS_PER_SIZE = ORIGIN_COUNT * CACHE_MODE_COUNT };

typedef struct {
    size size;
    int64_t problems[PROBLEMS_PER_SIZE]; /* in order of preference; 0 where there is none */
    origin origin;                       /* of the one that `rows` come from */
    cache_mode cache;                    /* likewise */
    buffer rows; /* of tuned_row: the winner, the rest by time, the failures */
    bool complete;
    bool is_checked, is_settled; /* of its winner */
    bool cannot_be_checked;      /* imported, replayed, or from before the deep check */
    struct standings *standings; /* of `rows`, in one block; NULL until a forecast needs them */
} tuned_size;

/* Frees the rows, and what follows from them. */
static inline void tuned_size_free(tuned_size *t)
{
    buffer_free(&t->rows);
    free(t->standings);
    t->standings = NULL;
}

static inline size_t row_count(const tuned_size *t)
{
    return ITEM_COUNT(tuned_row, &t->rows);
}

static inline tuned_row *row_at(const tuned_size *t, size_t index)
{
    return &ITEMS(tuned_row, &t->rows)[index];
}

#endif
