#include "engine/cover/timings.h"

#include "base/hash.h"
#include "db/probes.h"
#include "db/ranking.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* What is slower than this, or further down a tuned size's ranking, teaches little about winning.
 */
#define WORST_LOSS 8
enum { MOST_TIMES_A_SIZE = 192, MOST_TUNED_SIZES = 64 };

tune_status timings_find_candidate(timings *t, point point, int *position, tune_error *err)
{
    size_t found = (size_t)candidate_count(t);
    const bool is_known = map_find(&t->by_point, point, &found);
    *position = (int)found;
    if (is_known)
        return TUNE_OK;
    member_shape shape;
    TRY(shape_find(&t->finder, point, &shape, err));
    config c;
    point_to_config(&spec_about(t->spec)->layout, point, &c);
    /* Where the size is compiled in, each probe would cost a compile, and so would each launch. */
    const candidate added = {.point = point,
                             .least_loss = INFINITY,
                             .is_barred = spec_unit_needs_size(t->spec, c.variant)};
    buffer_add(&t->shapes, &shape, sizeof shape);
    TRY(buffer_status(&t->shapes, err));
    buffer_add(&t->candidates, &added, sizeof added);
    TRY(buffer_status(&t->candidates, err));
    return map_put(&t->by_point, point, found, err);
}

/* One that is wrong at a probe may still be served where its checks allow. */
static bool is_bar(const timings *t, const outcome *result, bool is_probe)
{
    const bool can_be_confined = is_probe && t->key.origin == ORIGIN_MEASURED;
    if (verdict_is_fault(result->verdict) || result->verdict == VERDICT_TIMEOUT)
        return !can_be_confined;
    return result->verdict != VERDICT_OK && result->verdict != VERDICT_OVER_LIMIT;
}

tune_status timings_add_result(timings *t, point point, const outcome *result, bool is_probe,
                               tune_error *err)
{
    int position;
    TRY(timings_find_candidate(t, point, &position, err));
    candidate *c = candidate_at(t, position);
    c->probe_count += is_probe;
    c->is_barred |= is_bar(t, result, is_probe);
    if (result->verdict != VERDICT_OK)
        return TUNE_OK;
    c->needs.registers = MAX(c->needs.registers, result->needs.registers);
    c->needs.static_shared = MAX(c->needs.static_shared, result->needs.static_shared);
    buffer_add(&t->times, &(timing){position, (float)result->time_us}, sizeof(timing));
    return buffer_status(&t->times, err);
}

static int compare_timings(const void *a, const void *b)
{
    const timing *x = a, *y = b;
    return x->time_us != y->time_us ? (x->time_us > y->time_us) - (x->time_us < y->time_us)
                                    : x->candidate - y->candidate;
}

tune_status timings_end_size(timings *t, const size *size, bool is_probe, tune_error *err)
{
    const size_t sizes = ITEM_COUNT(size_timings, &t->sizes);
    const size_timings *last = sizes ? &ITEMS(size_timings, &t->sizes)[sizes - 1] : NULL;
    size_timings s = {*size, is_probe, .first = last ? last->first + last->count : 0};
    s.count = ITEM_COUNT(timing, &t->times) - s.first;
    TRY(map_put(&t->known_sizes, size_hash(0, size), 0, err));
    if (s.count == 0)
        return TUNE_OK;
    timing *times = ITEMS(timing, &t->times) + s.first;
    qsort(times, s.count, sizeof *times, compare_timings);
    for (size_t i = 0; i < s.count; i++) {
        candidate *c = candidate_at(t, times[i].candidate);
        c->least_loss = fminf(c->least_loss, times[i].time_us / times->time_us);
    }
    while (s.count > MOST_TIMES_A_SIZE || times[s.count - 1].time_us > WORST_LOSS * times->time_us)
        s.count--;
    buffer_truncate(&t->times, (s.first + s.count) * sizeof *times);
    t->probe_count += is_probe;
    buffer_add(&t->sizes, &s, sizeof s);
    return buffer_status(&t->sizes, err);
}

typedef struct {
    point point;
    verdict verdict;
    double time_us;
    resources needs;
} tuned_result;

typedef struct {
    timings *timings;
    buffer *results; /* of tuned_result */
    size probe;      /* whose rows are being read; of rank 0 before the first */
} reading;

static tune_status list_tuned_result(const stored_row *row, void *context, tune_error *err)
{
    const reading *r = context;
    const tuned_result result = {point_of_json(&spec_about(r->timings->spec)->layout, row->config),
                                 row->result.verdict, row->result.time_us, row->result.needs};
    if (result.point != NO_POINT)
        buffer_add(r->results, &result, sizeof result);
    return buffer_status(r->results, err);
}

static int compare_results(const void *a, const void *b)
{
    const tuned_result *x = a, *y = b;
    return x->time_us != y->time_us ? (x->time_us > y->time_us) - (x->time_us < y->time_us)
                                    : (x->point > y->point) - (x->point < y->point);
}

/* The rows are sorted first, so that a fit does not depend on the order in which they were stored.
 */
static tune_status read_tuned_size(timings *t, db *d, const stored_problem *p, tune_error *err)
{
    SCOPED(buffer) results = {0};
    TRY(db_each_row(d, p->id, ROWS_AS_STORED, list_tuned_result, &(reading){t, &results, {0}},
                    err));
    const size_t count = ITEM_COUNT(tuned_result, &results);
    if (count)
        qsort(results.data, count, sizeof(tuned_result), compare_results);
    for (size_t i = 0, timed = 0; i < count && timed < MOST_TIMES_A_SIZE; i++) {
        const tuned_result *r = &ITEMS(tuned_result, &results)[i];
        const outcome result = {.verdict = r->verdict, .time_us = r->time_us, .needs = r->needs};
        timed += r->verdict == VERDICT_OK;
        TRY(timings_add_result(t, r->point, &result, false, err));
    }
    return timings_end_size(t, &p->size, false, err);
}

static tune_status read_tuned_sizes(timings *t, db *d, tune_error *err)
{
    SCOPED(buffer) problems = {0};
    TRY(db_list_problems(d, t->key.kernel, &problems, err));
    stored_problem *all = ITEMS(stored_problem, &problems);
    size_t count = 0;
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &problems); i++)
        if (device_equal(&all[i].device, &t->key.device) && all[i].cache == t->key.cache &&
            all[i].origin == t->key.origin && domain_contains(&t->range, &all[i].size)) {
            TRY(map_put(&t->known_sizes, size_hash(0, &all[i].size), 0, err));
            all[count++] = all[i];
        }
    const size_t taken = MIN(count, MOST_TUNED_SIZES);
    for (size_t i = 0; i < taken; i++)
        TRY(read_tuned_size(t, d, &all[i * (count - 1) / MAX(taken - 1, 1)], err));
    return TUNE_OK;
}

static tune_status read_probe(const size *size, const stored_row *row, void *context,
                              tune_error *err)
{
    reading *r = context;
    timings *t = r->timings;
    const point point = point_of_json(&spec_about(t->spec)->layout, row->config);
    if (point == NO_POINT || !domain_contains(&t->range, size))
        return TUNE_OK;
    if (r->probe.rank && !size_equal(&r->probe, size))
        TRY(timings_end_size(t, &r->probe, true, err));
    r->probe = *size;
    return timings_add_result(t, point, &row->result, true, err);
}

tune_status timings_read_checks_of(timings *t, int position, db *d, tune_error *err)
{
    const kernel_ref kernel = {t->key.kernel, t->files_hash};
    const char *device = t->key.device.name;
    candidate *c = candidate_at(t, position);
    if (c->is_barred)
        return TUNE_OK;
    SCOPED(buffer) json = {0};
    point_write_json(&spec_about(t->spec)->layout, c->point, &json);
    TRY(buffer_status(&json, err));
    buffer_truncate(&c->served, 0);
    TRY(db_list_served(d, (served_key){kernel.id, t->key.spec, json.data}, device, &c->served,
                       err));
    return db_has_fault(d, kernel, json.data, (fault_filter){FAULT_WRONG, device, NULL},
                        &c->is_barred, err);
}

tune_status timings_read_checks(timings *t, db *d, tune_error *err)
{
    for (int i = 0; i < candidate_count(t); i++)
        TRY(timings_read_checks_of(t, i, d, err));
    return TUNE_OK;
}

tune_status timings_read(db *d, spec *spec, const cover_key *key, const size_domain *range,
                         timings *out, tune_error *err)
{
    *out = (timings){
        .spec = spec, .key = *key, .range = *range, .files_hash = bundle_hash(spec_files(spec))};
    out->finder = (shape_finder){spec, &out->key.device, .typical = &out->range.most};
    TRY(read_tuned_sizes(out, d, err));
    reading r = {.timings = out};
    TRY(db_each_probe(d, key, read_probe, &r, err));
    if (r.probe.rank)
        TRY(timings_end_size(out, &r.probe, true, err));
    return timings_read_checks(out, d, err);
}

void timings_free(timings *t)
{
    for (int i = 0; i < candidate_count(t); i++)
        buffer_free(&candidate_at(t, i)->served);
    buffer_free(&t->candidates);
    buffer_free(&t->shapes);
    buffer_free(&t->sizes);
    buffer_free(&t->times);
    map_free(&t->by_point);
    map_free(&t->known_sizes);
    shape_finder_free(&t->finder);
}

const timing *timing_of(const timings *t, const size_timings *s, int candidate)
{
    for (const timing *x = times_at(t, s); x < times_at(t, s) + s->count; x++)
        if (x->candidate == candidate)
            return x;
    return NULL;
}

bool is_in_fold(const size_timings *s, int fold)
{
    return s->is_probe && (int)(size_hash(0, &s->size) % FOLDS) == fold;
}

candidate *timings_candidate_of(const timings *t, point point)
{
    size_t position;
    return map_find(&t->by_point, point, &position) ? candidate_at(t, (int)position) : NULL;
}

servability candidate_servability(const timings *t, const candidate *c, const size *size)
{
    if (c->is_barred)
        return SERVED_NOT;
    const servability known =
        served_at(ITEMS(served_sizes, &c->served), ITEM_COUNT(served_sizes, &c->served), size);
    return known == SERVED_UNKNOWN && t->key.origin != ORIGIN_MEASURED ? SERVED_UNPROVEN : known;
}

uint64_t timings_digest(const timings *t)
{
    uint64_t digest = 0;
    FOR_EACH_SIZE (s, t) {
        digest = size_hash(digest, &s->size);
        for (const timing *x = times_at(t, s); x < times_at(t, s) + s->count; x++) {
            const candidate *c = candidate_at(t, x->candidate);
            digest = hash_real(hash_int(digest, c->point), x->time_us);
            digest = hash_int(digest, candidate_servability(t, c, &s->size));
        }
    }
    return digest;
}
