/* catalog.h - what a database knows of one kernel, in memory. The spec and the list of sizes are
 * read at once, and a size's rows as far as they are needed. One thread at a time. */
#ifndef LOOKUP_CATALOG_H
#define LOOKUP_CATALOG_H

#include "base/map.h"
#include "db/ranking.h"
#include "lua/spec.h"

typedef struct {
    point point;
    float time_us; /* 0 for a failure */
    verdict verdict;
    resources needs;
    float blocks, parts; /* as the forecast counts them here; 0 until it has */
} candidate;

enum { SOURCES_A_SIZE = ORIGIN_COUNT * CACHE_MODE_COUNT };

typedef struct {
    size size;
    int64_t problems[SOURCES_A_SIZE]; /* in order of preference; 0 where there is none */
    origin origin;                    /* of the one that `rows` come from */
    cache_mode cache;                 /* likewise */
    buffer rows;                      /* of candidate: the winner, the rest by time, the failures */
    bool complete;
    double flops; /* 0 until someone has worked that out */
} tuned_size;

/* log2 of one extent of several sizes, side by side so that the search for them vectorises. */
enum { LANES = 16 };
typedef struct {
    float logs[LANES];
} log_lanes;

/* A GPU model. Stored devices that differ only in what is not known of them are one card. */
typedef struct {
    device device;
    int64_t id;   /* of the stored device of which most is known */
    buffer sizes; /* of tuned_size */
    buffer logs;  /* of log_lanes: for each run of LANES sizes, one a dimension */
} card;

typedef struct {
    db *db; /* borrowed */
    kernel_ref kernel;
    uint64_t own_hash; /* see spec_own_hash */
    spec *spec;
    cache_mode preferred;
    buffer cards;    /* of card; some may have no size */
    map faults;      /* what catalog_has_fault has found out */
    map by_point;    /* positions in `scalings` */
    map by_grid;     /* likewise, by spec_blocks_key */
    buffer scalings; /* kept for forecast.c */
} catalog;

/* The caller ends *out with catalog_destroy. */
tune_status catalog_load(db *d, int64_t kernel, cache_mode preferred, catalog **out,
                         tune_error *err);
void catalog_destroy(catalog *c); /* accepts NULL */

/* Whether the two could be one model, going by what is known of both. */
bool devices_agree(const device *a, const device *b);

/* Makes sure that the first `count` rows are read, or all that there are. May move t->rows. */
#define ALL_ROWS ((size_t)INT32_MAX)
tune_status catalog_read_rows(catalog *c, tuned_size *t, size_t count, tune_error *err);

tune_status catalog_has_winner(catalog *c, tuned_size *t, bool *has, tune_error *err);

/* Whether the configuration has shown that fault at any size, on `card` or, for NULL, on any. */
tune_status catalog_has_fault(catalog *c, point point, const card *card, fault kind, bool *has,
                              tune_error *err);

/* As buffer_status, for an array that must take further items after one could not be added. */
static inline tune_status buffer_recover(buffer *b, tune_error *err)
{
    const tune_status status = buffer_status(b, err);
    b->failed = false;
    return status;
}

static inline size_t row_count(const tuned_size *t)
{
    return ITEM_COUNT(candidate, &t->rows);
}

static inline candidate *row_at(const tuned_size *t, size_t index)
{
    return &ITEMS(candidate, &t->rows)[index];
}

/* Among the first `count` rows that are read; or NULL. */
candidate *find_row(const tuned_size *t, point point, size_t count);

#endif
