/* coverage.h - what a program gets across a selector's range. It is found by looking sizes up, so
 * it includes every rule of a lookup. Use it inside a transaction. */
#ifndef LOOKUP_COVERAGE_H
#define LOOKUP_COVERAGE_H

#include "lookup/catalog.h"

/* Members of the portfolio are marked with letters, the most used with 'A'. */
enum {
    MARK_RARE = '*',     /* shared by the members for which no letter is left */
    MARK_NEARER = '+',   /* a narrower selector, or a tuned size's winner that is not a member */
    MARK_FALLBACK = '?', /* no member may be served, so the answer is as without a selector */
    MARK_NOTHING = '-',
    OTHER_MARKS = 3, /* those that stand for no member */
};

typedef struct {
    char mark;
    point point;  /* NO_POINT unless it is a member */
    double share; /* of a fixed sample of sizes, log-uniform and of mixed alignment */
} coverage_item;

typedef struct {
    selector_entry entry;
    catalog *catalog;
    const selector *selector;
    const spec_info *kernel; /* the points are of its layout */
    int member_count;
    coverage_item items[MAX_MEMBERS + OTHER_MARKS]; /* the members by share, then the other marks */
    /* The two dimensions that vary most, in the kernel's order. `down` is -1 if only one varies. */
    int across, down;
} coverage;

/* Appends to an array of selector_entry the kernel's selectors, the narrowest first. Unless
 * `problems` is NULL, it takes only those with a problem in their range that is marked as shown. */
tune_status coverage_list(db *d, spec *spec, const buffer *problems, buffer *out, tune_error *err);

/* End *out with coverage_free, even on failure. */
tune_status coverage_read(db *d, const selector_entry *entry, coverage *out, tune_error *err);
void coverage_free(coverage *c);

static inline int coverage_item_count(const coverage *c)
{
    return c->member_count + OTHER_MARKS;
}

/* Appends the configuration, or what the mark means. */
void coverage_write_item(const coverage *c, const coverage_item *item, buffer *out);

/* An aligned extent is a multiple of this, or else of the highest power of two that is possible. */
enum { MAP_ALIGNMENT = 16, MAX_MAP_COLUMNS = 65, MAX_MAP_ROWS = 17 };

typedef enum { SIZES_ALIGNED, SIZES_ODD, SIZE_KIND_COUNT } size_kind;

/* The extent at `place`, from 0 to 1, along a dimension's range on a log scale. */
int64_t coverage_extent(const coverage *c, int dimension, double place, size_kind kind);
size coverage_middle(const coverage *c, size_kind kind);

/* What serves on a grid over `across` and `down`. Both rise from the least extent to the most. */
typedef struct {
    /* Set by the caller. The counts are at least 2, and are lowered where the range is smaller. */
    size_kind kind;
    size slice; /* gives the other dimensions */
    int column_count, row_count;

    int64_t columns[MAX_MAP_COLUMNS], rows[MAX_MAP_ROWS];
    char marks[MAX_MAP_ROWS][MAX_MAP_COLUMNS + 1]; /* a string for each row */
} coverage_map;

tune_status coverage_fill_map(const coverage *c, coverage_map *map, tune_error *err);

#endif
