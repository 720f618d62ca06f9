#include "engine/hints.h"

#include "base/map.h"

#include <math.h>
#include <stdlib.h>

/* How much less a source says for each way in which it differs, in doublings of one dimension. */
#define OTHER_CARD 2.0
#define OTHER_CACHE_MODE 1.0
#define OLD_CODE 0.5

/* Siblings differ only in `runtime` tunables, so one compile serves them all. They are all listed
 * as compiled only if there are at most this many. */
enum { MOST_SIBLINGS = 64 };

typedef struct {
    stored_problem problem;
    enum { SOURCE_THIS_RUN, SOURCE_STORED, SOURCE_STALE } kind;
    bool is_read; /* from the database, which happens when it is first wanted */
    buffer observations;
} hint_source;

struct hints {
    db *db;
    const layout *layout;
    const uint64_t *runtime; /* as in spec_info */
    buffer sources;          /* of hint_source */
    buffer compiled;         /* of point */
    map was_compiled;        /* the same points */
    buffer compile_times;    /* of observation */
    map has_compile_time;    /* their points */
};

static hint_source *source_at(const hints *h, size_t position)
{
    return &ITEMS(hint_source, &h->sources)[position];
}

tune_status hints_create(db *d, int64_t kernel, const spec_info *about, hints **out,
                         tune_error *err)
{
    hints *h = *out = malloc(sizeof *h);
    if (!h)
        return fail_no_memory(err);
    *h = (hints){.db = d, .layout = &about->layout, .runtime = about->runtime};
    SCOPED(buffer) problems = {0};
    TRY(db_list_problems(d, kernel, &problems, err));
    for (size_t i = 0; i < ITEM_COUNT(stored_problem, &problems); i++) {
        const hint_source stored = {ITEMS(stored_problem, &problems)[i], .kind = SOURCE_STORED};
        if (stored.problem.size.rank == about->rank)
            buffer_add(&h->sources, &stored, sizeof stored);
    }
    return buffer_status(&h->sources, err);
}

void hints_destroy(hints *h)
{
    if (!h)
        return;
    for (size_t i = 0; i < ITEM_COUNT(hint_source, &h->sources); i++)
        buffer_free(&source_at(h, i)->observations);
    buffer_free(&h->sources);
    buffer_free(&h->compiled);
    map_free(&h->was_compiled);
    buffer_free(&h->compile_times);
    map_free(&h->has_compile_time);
    free(h);
}

static bool is_same_problem(const stored_problem *a, const stored_problem *b)
{
    return size_equal(&a->size, &b->size) && device_equal(&a->device, &b->device) &&
           a->cache == b->cache && a->origin == b->origin;
}

tune_status hints_add_source(hints *h, const stored_problem *problem, bool inherits, size_t *source,
                             tune_error *err)
{
    *source = ITEM_COUNT(hint_source, &h->sources);
    for (size_t i = 0; i < *source; i++) {
        hint_source *s = source_at(h, i);
        if (inherits && s->kind == SOURCE_STORED && is_same_problem(&s->problem, problem)) {
            buffer_free(&s->observations);
            *s = (hint_source){s->problem, .kind = SOURCE_STALE};
        }
    }
    const hint_source added = {*problem, .kind = SOURCE_THIS_RUN, .is_read = true};
    buffer_add(&h->sources, &added, sizeof added);
    return buffer_status(&h->sources, err);
}

tune_status hints_add_result(hints *h, size_t source, observation result, tune_error *err)
{
    buffer *observations = &source_at(h, source)->observations;
    if (result.point != NO_POINT)
        buffer_add(observations, &result, sizeof result);
    return buffer_status(observations, err);
}

static tune_status add_compiled_once(hints *h, point point, tune_error *err)
{
    if (map_find(&h->was_compiled, point, NULL))
        return TUNE_OK;
    buffer_add(&h->compiled, &point, sizeof point);
    TRY(buffer_status(&h->compiled, err));
    return map_put(&h->was_compiled, point, 0, err);
}

tune_status hints_add_compiled(hints *h, point point, tune_error *err)
{
    if (map_find(&h->was_compiled, point, NULL))
        return TUNE_OK;
    config c;
    point_to_config(h->layout, point, &c);
    const variant *variant = &h->layout->variants[c.variant];
    const uint64_t runtime = h->runtime[c.variant], siblings = subset_count(variant, runtime);
    for (uint64_t i = 0; siblings <= MOST_SIBLINGS && i < siblings; i++) {
        subset_set(variant, runtime, i, &c);
        TRY(add_compiled_once(h, point_of_config(h->layout, &c), err));
    }
    return add_compiled_once(h, point, err);
}

const buffer *hints_compiled(const hints *h)
{
    return &h->compiled;
}

tune_status hints_add_compile_time(hints *h, point point, double seconds, tune_error *err)
{
    if (seconds <= 0 || map_find(&h->has_compile_time, point, NULL))
        return TUNE_OK;
    buffer_add(&h->compile_times, &(observation){point, seconds}, sizeof(observation));
    TRY(buffer_status(&h->compile_times, err));
    return map_put(&h->has_compile_time, point, 0, err);
}

const buffer *hints_compile_times(const hints *h)
{
    return &h->compile_times;
}

typedef struct {
    hints *hints;
    size_t source;
} source_reader;

static tune_status take_cost(const char *config, double cost, void *context, tune_error *err)
{
    const source_reader *r = context;
    const observation o = {point_of_json(r->hints->layout, config), cost};
    return hints_add_result(r->hints, r->source, o, err);
}

static double distance_between(const stored_problem *own, const hint_source *s)
{
    return size_distance(&s->problem.size, &own->size) +
           (device_equal(&s->problem.device, &own->device) ? 0 : OTHER_CARD) +
           (s->problem.cache == own->cache ? 0 : OTHER_CACHE_MODE) +
           (s->kind == SOURCE_STALE ? OLD_CODE : 0);
}

/* A stored source has other rows once only its stale ones count, so it then has another id. */
static size_t prior_id(const hints *h, size_t source)
{
    return 2 * source + (source_at(h, source)->kind == SOURCE_STALE);
}

/* The source nearest to `own` that may have results and is not among `taken`; else `own`. */
static size_t next_nearest(const hints *h, size_t own, const prior *taken, int count)
{
    size_t nearest = own;
    double least = INFINITY;
    for (size_t i = 0; i < ITEM_COUNT(hint_source, &h->sources); i++) {
        const hint_source *s = source_at(h, i);
        bool skip = i == own || (s->is_read && s->observations.length == 0);
        for (int k = 0; k < count; k++)
            skip |= taken[k].id == prior_id(h, i);
        const double distance = skip ? INFINITY : distance_between(&source_at(h, own)->problem, s);
        if (distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

tune_status hints_priors(hints *h, size_t source, prior out[MAX_PRIORS], int *count,
                         tune_error *err)
{
    *count = 0;
    for (size_t i; *count < MAX_PRIORS && (i = next_nearest(h, source, out, *count)) != source;) {
        hint_source *s = source_at(h, i);
        if (!s->is_read)
            TRY(db_each_past_cost(h->db, s->problem.id, s->kind == SOURCE_STALE, take_cost,
                                  &(source_reader){h, i}, err));
        s->is_read = true;
        if (s->observations.length)
            out[(*count)++] = (prior){prior_id(h, i), ITEMS(observation, &s->observations),
                                      ITEM_COUNT(observation, &s->observations)};
    }
    return TUNE_OK;
}
