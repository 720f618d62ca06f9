/* answer.h - the fields of a tune_answer. An answer owns or shares all that it refers to, so it
 * outlives reloads and the database handle. A program may have one cached for each of 100,000
 * sizes, so it holds only what depends on the size. */
#ifndef LOOKUP_ANSWER_H
#define LOOKUP_ANSWER_H

#include "lookup/served_config.h"

#include <string.h>

/* Four bytes in which one launch_plan differs from another. */
typedef struct {
    uint32_t offset, word;
} plan_change;

typedef struct {
    objective objective; /* that it was chosen by */
    int count;
    metric items[];
} answer_metrics;

struct tune_answer {
    atomic_int users;
    tune_match match;
    size size; /* beside `users`, since a lookup of a cached answer reads only those two */
    served_config *served;
    uint64_t generation; /* of the handle that gave it: each reload starts another */

    tune_checked checked;
    bool is_settled;
    bool is_selected;     /* a selector chose it, so `tuned_size` may be a probe's size */
    bool lacks_objective; /* its measurement has no value for the one that was asked for */
    double expected_loss; /* or 0 */
    double time_us;
    size tuned_size;
    const char *origin;
    cache_mode cache;

    uint64_t launch_key;     /* equal where module_prepare would do the same */
    answer_metrics *metrics; /* owned; NULL if its measurement has none */
    int step_count, change_count;
    tune_step steps[]; /* and after them, the changes to served->first_plan */
};

/* The caller ends *out with tune_answer_release. */
tune_status answer_create(catalog *c, const device *device, const size *size,
                          const chosen_config *choice, tune_answer **out, tune_error *err);

size_t answer_bytes(const tune_answer *a); /* without what it shares */

/* Its measurement, with only the time and the metrics. */
static inline outcome answer_outcome(const tune_answer *a)
{
    outcome o = {.time_us = a->time_us};
    if (a->metrics)
        memcpy(o.metrics, a->metrics->items, (size_t)a->metrics->count * sizeof(metric));
    return o;
}

/* The launch at the answer's size. A plan takes 4 KB, of which a few words depend on the size, so
 * an answer keeps only those. This is inline because libtune does not export it to libtune_cuda. */
static inline void answer_plan(const tune_answer *a, launch_plan *out)
{
    const plan_change *changes = (const void *)&a->steps[a->step_count];
    *out = a->served->first_plan;
    for (int i = 0; i < a->change_count; i++)
        memcpy((char *)out + changes[i].offset, &changes[i].word, sizeof changes[i].word);
}

#endif
