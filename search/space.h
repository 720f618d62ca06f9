/* space.h - the configurations of a layout that satisfy a set of rules.
 * A rule runs as soon as its tunables are bound and its answers are remembered, so walking a space
 * costs few calls of it. Any call that may run a rule fails with that rule's error. */
#ifndef SEARCH_SPACE_H
#define SEARCH_SPACE_H

#include "base/random.h"
#include "model/config.h"

typedef struct space space;

typedef struct {
    int variant;
    uint64_t tunables; /* bit i: the rule reads tunable i of the variant */
    const void *data;  /* the owner's, handed back to `holds` */
} rule;

typedef struct {
    const rule *rules; /* borrowed for the life of the space */
    size_t count;
    /* Only the rule's own tunables are set in `config`. */
    tune_status (*holds)(void *context, const rule *rule, const config *config, bool *holds,
                         tune_error *err);
    const void *context; /* copied */
    size_t context_size;
} rule_set;

/* Borrows `layout`. `rules` may be NULL. The caller ends *out with space_destroy. */
tune_status space_create(const layout *layout, const rule_set *rules, space **out, tune_error *err);
void space_destroy(space *space); /* accepts NULL */

const layout *space_layout(const space *space);

/* Shrinks the space to those of `points` that it holds. */
tune_status space_restrict(space *space, const point *points, size_t count, tune_error *err);

/* Shrinks the space to the points that `keeps` accepts. Once only; `context` is borrowed. */
typedef bool point_test(const void *context, point point);
void space_filter(space *space, point_test *keeps, const void *context);

tune_status space_contains(space *space, point point, bool *contains, tune_error *err);

/* Counts by walking, in constant memory. */
tune_status space_count(space *space, uint64_t *count, tune_error *err);

/* The count if the space is small, and quick, enough to keep as a list, else SPACE_UNLISTED. */
#define SPACE_UNLISTED UINT64_MAX
tune_status space_listed_count(space *space, uint64_t *count, tune_error *err);

/* As space_count, but gives up after a second or so with SPACE_UNLISTED. */
tune_status space_count_quickly(space *space, uint64_t *count, tune_error *err);

/* Walks the space in a fixed order: start with *at = NO_POINT, stop when it is NO_POINT again.
 * TUNE_BAD_INPUT if a few seconds' search finds neither the next point nor the end. */
tune_status space_next(space *space, point *at, tune_error *err);

typedef struct {
    int variant;                                 /* or ANY_VARIANT */
    bool (*refuses)(void *context, point point); /* may be NULL */
    void *context;
} draw_filter;
enum { ANY_VARIANT = -1 };

/* Draws a point that passes `filter`. NO_POINT if none is left, or if the space is not listed and a
 * few seconds' search finds none. */
tune_status space_draw(space *space, rng *rng, draw_filter filter, point *out, tune_error *err);

/* Draws up to *count points of `variant`, perhaps with repeats, and sets *count to how many. Where
 * rules make them hard to find, there are fewer rather than a long wait. */
tune_status space_sample(space *space, rng *rng, int variant, point *out, size_t *count,
                         tune_error *err);

/* For a variant of a listed space, its count; of any other, its combinations before the rules. */
uint64_t space_variant_size(const space *space, int variant);

/* Appends the points that differ from `centre` in one tunable to an array of `point`. */
tune_status space_neighbours(space *space, point centre, buffer *out, tune_error *err);

#endif
