/* hints.c - what a search can learn from others: the other sizes of this run as their results
 * arrive, and the database's other sizes, other cards and rows from before an edit. */
#include "engine/run_parts.h"

#include "db/past_times.h"

#include <math.h>

/* How much less a source says for each way in which it differs, in doublings of one dimension. */
#define OTHER_CARD 2.0
#define OTHER_CACHE_MODE 1.0
#define OLD_CODE 0.5

static hint_source *source_at(const run *r, size_t position)
{
    return &ITEMS(hint_source, &r->sources)[position];
}

static size_t source_count(const run *r)
{
    return ITEM_COUNT(hint_source, &r->sources);
}

tune_status hints_list_sources(run *r, tune_error *err)
{
    buffer problems = {0};
    const tune_status status = db_list_problems(r->options.db, r->kernel.id, &problems, err);
    for (size_t i = 0; status == TUNE_OK && i < ITEM_COUNT(stored_problem, &problems); i++) {
        const hint_source stored = {ITEMS(stored_problem, &problems)[i], .kind = SOURCE_STORED};
        if (stored.problem.size.rank == spec_about(r->options.spec)->rank)
            buffer_add(&r->sources, &stored, sizeof stored);
    }
    buffer_free(&problems);
    return status == TUNE_OK ? buffer_status(&r->sources, err) : status;
}

static bool is_same_problem(const stored_problem *a, const stored_problem *b)
{
    return size_equal(&a->size, &b->size) && device_equal(&a->device, &b->device) &&
           a->cache == b->cache && a->origin == b->origin;
}

/* The task inherits its problem's current rows, which leaves the stale ones as a source. */
tune_status hints_join(task *t, tune_error *err)
{
    run *r = t->run;
    for (size_t i = 0; i < source_count(r) && !t->is_fresh; i++) {
        hint_source *s = source_at(r, i);
        if (s->kind == SOURCE_STORED && is_same_problem(&s->problem, &t->report->stored)) {
            buffer_free(&s->observations);
            *s = (hint_source){s->problem, .kind = SOURCE_STALE};
        }
    }
    t->source = source_count(r);
    const hint_source live = {t->report->stored, .kind = SOURCE_LIVE, .is_read = true};
    buffer_add(&r->sources, &live, sizeof live);
    return buffer_status(&r->sources, err);
}

static tune_status observe(hint_source *s, point point, double time_us, tune_error *err)
{
    const observation o = {point, time_us > 0 ? 1e-6 * time_us : INFINITY};
    if (point != NO_POINT)
        buffer_add(&s->observations, &o, sizeof o);
    return buffer_status(&s->observations, err);
}

tune_status hints_note_result(task *t, standing result, tune_error *err)
{
    return observe(source_at(t->run, t->source), result.point, result.time_us, err);
}

tune_status hints_note_request(run *r, point point, tune_error *err)
{
    if (map_find(&r->was_compiled, point, NULL))
        return TUNE_OK;
    buffer_add(&r->compiled, &point, sizeof point);
    TRY(buffer_status(&r->compiled, err));
    return map_put(&r->was_compiled, point, 0, err);
}

typedef struct {
    const layout *layout;
    hint_source *source;
} reading;

static tune_status take_time(const char *config, double time_us, void *context, tune_error *err)
{
    const reading *r = context;
    return observe(r->source, point_of_json(r->layout, config), time_us, err);
}

static tune_status read_source(const run *r, hint_source *s, tune_error *err)
{
    if (s->is_read)
        return TUNE_OK;
    s->is_read = true;
    return db_each_past_time(r->options.db, s->problem.id, s->kind == SOURCE_STALE, take_time,
                             &(reading){r->layout, s}, err);
}

static double distance_to(const task *t, const hint_source *s)
{
    const stored_problem *own = &t->report->stored;
    return size_distance(&s->problem.size, &own->size) +
           (device_equal(&s->problem.device, &own->device) ? 0 : OTHER_CARD) +
           (s->problem.cache == own->cache ? 0 : OTHER_CACHE_MODE) +
           (s->kind == SOURCE_STALE ? OLD_CODE : 0);
}

/* Reading a source again gives other rows, so its id tells its kind too. */
static size_t id_of(const run *r, const hint_source *s)
{
    return 2 * (size_t)(s - source_at(r, 0)) + (s->kind == SOURCE_STALE);
}

/* The nearest that may have something to say and is not among `taken`, or NULL. */
static hint_source *next_nearest(const task *t, const prior *taken, int count)
{
    hint_source *nearest = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < source_count(t->run); i++) {
        hint_source *s = source_at(t->run, i);
        bool skip = i == t->source || (s->is_read && s->observations.length == 0);
        for (int k = 0; k < count; k++)
            skip |= taken[k].id == id_of(t->run, s);
        const double distance = skip ? INFINITY : distance_to(t, s);
        if (distance < least) {
            least = distance;
            nearest = s;
        }
    }
    return nearest;
}

tune_status hints_for_task(void *context, prior out[MAX_PRIORS], int *count, tune_error *err)
{
    const task *t = context;
    *count = 0;
    for (hint_source *s; *count < MAX_PRIORS && (s = next_nearest(t, out, *count));) {
        TRY(read_source(t->run, s, err));
        if (s->observations.length)
            out[(*count)++] = (prior){id_of(t->run, s), ITEMS(observation, &s->observations),
                                      ITEM_COUNT(observation, &s->observations)};
    }
    return TUNE_OK;
}

void hints_free(run *r)
{
    for (size_t i = 0; i < source_count(r); i++)
        buffer_free(&source_at(r, i)->observations);
    buffer_free(&r->sources);
    buffer_free(&r->compiled);
    map_free(&r->was_compiled);
}
