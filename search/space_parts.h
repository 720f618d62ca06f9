/* space_parts.h - a space from the inside, for walking it and for drawing from it. */
#ifndef SEARCH_SPACE_PARTS_H
#define SEARCH_SPACE_PARTS_H

#include "base/arena.h"
#include "search/space.h"

/* Effort is 1 for a step of a walk, and 20 for running a rule. The most takes a second or two. */
enum { EFFORT_OF_A_RULE = 20, MOST_EFFORT = 1 << 26 };

typedef struct {
    const rule *rule;
    uint8_t *answers; /* by the positions of its tunables; NULL if there would be too many */
} rule_check;

/* How one variant is walked. */
typedef struct {
    uint8_t order[MAX_TUNABLES]; /* the tunable that each depth binds */
    rule_check *checks;          /* sorted by depth */
    size_t first_check[MAX_TUNABLES + 2];
} binding_order;

struct space {
    const layout *layout;
    rule_set rules;
    point_test *keeps; /* one more rule, on whole points; or NULL */
    const void *keeps_context;
    binding_order *orders;
    arena memory;
    enum { NOT_LISTED_YET, TOO_LARGE_TO_LIST, LISTED } listing;
    buffer list;     /* of point, ascending */
    uint64_t effort; /* spent so far. Unlike a time limit, it stops every run at the same point */
};

/* Runs the rules that become ready at the depths `from` to `to`. */
tune_status space_run_checks(space *s, const choice *c, int from, int to, bool *hold,
                             tune_error *err);

/* Decides, the first time, whether the space is kept as a list. */
tune_status space_make_list(space *s, tune_error *err);

/* The position of the first listed point that is not below `wanted`. */
size_t space_list_position(const space *s, point wanted);

#endif
