/* study.c - one size's trials: their spread, the search's progress, and each variant's share. */
#include "report/parts.h"

#include <math.h>
#include <stdlib.h>

enum { BINS = 48, MAX_RECORDS = 100, MAX_DOTS = 400, MAX_STUDIED_VARIANTS = 12 };

#define CLOSE 1.05 /* a time within this factor of the fastest is about as good */

typedef struct {
    size_t count; /* of the correct ones */
    double fastest, median, slowest;
} time_range;

typedef struct {
    int variant;
    buffer trials;
    time_range times;
} variant_group;

/* `scratch` has room for `count` numbers. */
static time_range range_of(const timed_point *trials, size_t count, double *scratch)
{
    time_range r = {0};
    for (size_t i = 0; i < count; i++)
        if (trials[i].time_us > 0)
            scratch[r.count++] = trials[i].time_us;
    if (r.count == 0)
        return r;
    r.median = quantile(scratch, r.count, 0.5);
    r.fastest = scratch[0];
    r.slowest = scratch[r.count - 1];
    return r;
}

static json_t *range_json(time_range r)
{
    return json_pack("{sI sf sf sf}", "count", (json_int_t)r.count, "fastest", r.fastest, "median",
                     r.median, "slowest", r.slowest);
}

/* The bins are of equal width in log time, from the fastest to `top`. */
static json_t *spread_json(const timed_point *trials, size_t count, time_range r)
{
    const double top = fmax(r.slowest, CLOSE * r.fastest), span = log(top / r.fastest);
    int64_t bins[BINS] = {0};
    json_int_t close = 0;
    for (size_t i = 0; i < count; i++) {
        if (trials[i].time_us == 0)
            continue;
        bins[MIN((int)(BINS * log(trials[i].time_us / r.fastest) / span), BINS - 1)]++;
        close += trials[i].time_us <= CLOSE * r.fastest;
    }
    return json_pack("{so sf sI}", "bins", json_numbers(bins, BINS), "top", top, "close", close);
}

static json_t *add_trial(json_t *list, const timed_point *trials, size_t i)
{
    return json_append(list, json_pack("[If]", (json_int_t)i + 1, trials[i].time_us));
}

/* A record is a new best time. Those that gain too little to see are left out, except the last. */
static json_t *progress_json(const timed_point *trials, size_t count, time_range r)
{
    const double visible = pow(r.slowest / r.fastest, 1.0 / MAX_RECORDS);
    const size_t stride = MAX((r.count + MAX_DOTS - 1) / MAX_DOTS, 1);
    json_t *records = json_array(), *dots = json_array();
    double drawn = INFINITY;
    size_t close_at = 0, correct = 0;
    for (size_t i = 0; i < count; i++) {
        const double time_us = trials[i].time_us;
        if (time_us == 0)
            continue;
        if (time_us < drawn && (time_us * visible < drawn || time_us == r.fastest)) {
            records = add_trial(records, trials, i);
            drawn = time_us;
        }
        if (correct++ % stride == 0)
            dots = add_trial(dots, trials, i);
        if (!close_at && time_us <= CLOSE * r.fastest)
            close_at = i + 1;
    }
    return json_pack("{so so sI}", "records", records, "dots", dots, "close_at",
                     (json_int_t)close_at);
}

/* Fastest first; those with nothing correct last. */
static int compare_groups(const void *a, const void *b)
{
    const variant_group *x = a, *y = b;
    if (!x->times.count != !y->times.count)
        return x->times.count ? -1 : 1;
    if (x->times.fastest != y->times.fastest)
        return x->times.fastest < y->times.fastest ? -1 : 1;
    return x->variant - y->variant;
}

static json_t *groups_json(const layout *layout, const variant_group *groups, int count,
                           int64_t room)
{
    json_t *list = json_array();
    for (const variant_group *g = groups; g < groups + count; g++) {
        const char *name = layout->variants[g->variant].name;
        json_t *influence = influence_json(layout, ITEMS(timed_point, &g->trials),
                                           ITEM_COUNT(timed_point, &g->trials), &room);
        list = json_append(list, json_pack("{so so so}", "name", json_text(name ? name : ""),
                                           "times", range_json(g->times), "influence", influence));
    }
    return list;
}

static bool group_trials(const layout *layout, const timed_point *trials, size_t count,
                         double *scratch, variant_group *groups)
{
    for (size_t i = 0; i < count; i++) {
        choice c;
        point_to_choice(layout, trials[i].point, &c);
        buffer_add(&groups[c.variant].trials, &trials[i], sizeof(timed_point));
    }
    for (int v = 0; v < layout->count; v++) {
        const buffer *own = &groups[v].trials;
        if (own->failed)
            return false;
        groups[v].variant = v;
        groups[v].times = range_of(ITEMS(timed_point, own), ITEM_COUNT(timed_point, own), scratch);
    }
    qsort(groups, (size_t)layout->count, sizeof(variant_group), compare_groups);
    return true;
}

json_t *study_json(const layout *layout, const timed_point *trials, size_t count, int64_t room)
{
    variant_group groups[MAX_VARIANTS] = {0};
    double *scratch = calloc(count, sizeof *scratch);
    json_t *study = NULL;
    if (scratch && group_trials(layout, trials, count, scratch, groups)) {
        const time_range all = range_of(trials, count, scratch);
        int correct = 0;
        while (correct < layout->count && groups[correct].times.count)
            correct++;
        const int kept = MIN(correct, MAX_STUDIED_VARIANTS);
        study = json_pack("{sI so so so so si}", "tries", (json_int_t)count, "times",
                          range_json(all), "spread", spread_json(trials, count, all), "progress",
                          progress_json(trials, count, all), "variants",
                          groups_json(layout, groups, kept, room), "variants_cut", correct - kept);
    }
    for (int v = 0; v < layout->count; v++)
        buffer_free(&groups[v].trials);
    free(scratch);
    return study;
}
