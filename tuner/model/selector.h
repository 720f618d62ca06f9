/* selector.h - a portfolio of configurations, and a model that ranks them at any size in a range.
 * It is plain data, and does not know where a member is valid: whoever asks takes the first in the
 * ranking that may be served. */
#ifndef MODEL_SELECTOR_H
#define MODEL_SELECTOR_H

#include "model/config.h"
#include "model/plan.h"
#include "model/selector_rule.h"
#include "model/size_domain.h"

/* A lookup of a new size scores every member, so its time is what limits their number. */
enum { SELECTOR_VERSION = 1, MAX_MEMBERS = 128, MAX_TREES = 1024, MAX_MEMBER_TIMES = 12 };

#define SCORE_UNIT 1e-4 /* of the natural log of a time */

typedef tune_rule1_member member_shape;
typedef tune_rule1_tree selector_tree;

typedef struct {
    size size;
    double time_us;
} timed_size;

typedef struct {
    point point; /* NO_POINT if the spec no longer has it, so that it cannot be served */
    resources needs;
    int time_count;                     /* at least 1 */
    timed_size times[MAX_MEMBER_TIMES]; /* spread over the sizes where it was checked and timed */
} selector_member;

/* All zero is empty. */
typedef struct {
    size_domain range; /* its multiples are all 1 */
    int probe_count;   /* sizes that it was fitted to, apart from tuned ones */
    /* The mean of its choice's time over the best time, at probes that were left out of the fit;
     * 0 if unknown. */
    double expected_loss;
    buffer members; /* of selector_member, the most useful first */
    buffer shapes;  /* of member_shape, one for each */
    buffer trees;   /* of selector_tree */
} selector;

void selector_free(selector *s);

static inline int selector_member_count(const selector *s)
{
    return (int)ITEM_COUNT(selector_member, &s->members);
}

static inline const selector_member *selector_member_at(const selector *s, int position)
{
    return &ITEMS(selector_member, &s->members)[position];
}

tune_rule1_query selector_query(const size *size, const device *device);

/* Sets a score for each of `shapes`. The lowest should be the fastest. */
void selector_score(const buffer *trees, const buffer *shapes, const size *size,
                    const device *device, int *scores);

/* The members' positions, the fastest first. Of equal scores, the earlier member goes first. */
void selector_rank(const selector *s, const size *size, const device *device,
                   int order[MAX_MEMBERS]);

const timed_size *member_nearest_time(const selector_member *m, const size *size);

/* The stored form: a JSON list of the members' configurations, and bytes for the rest of them and
 * for the trees. */
void selector_pack(const selector *s, const layout *layout, buffer *portfolio, buffer *model);

/* Fills in the members, shapes and trees of a selector that has its range. TUNE_BAD_INPUT if the
 * two are not what selector_pack writes. End *s with selector_free either way. */
tune_status selector_unpack(selector *s, const layout *layout, const char *portfolio,
                            const void *model, size_t length, tune_error *err);

#endif
