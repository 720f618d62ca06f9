#include "engine/replay_search.h"

#include "base/builtin.h"
#include "search/search.h"

#include <math.h>
#include <string.h>

typedef struct {
    double distance; /* of its size from the one searched */
    buffer observations;
} prior_problem;

typedef struct {
    const replay_search_options *options;
    replay_result *out;
    prior_problem priors[MAX_PRIORS]; /* the nearest first */
    int prior_count;
    bundle *strategy;
    space *space;
    search *search;
    buffer free_at;       /* of double: for each worker, when its last compile ends */
    buffer open;          /* of replayed_try: those not yet answered, the oldest first */
    buffer compile_times; /* as in search_options */
} replay;

static void replay_free(replay *r)
{
    search_destroy(r->search);
    buffer_free(&r->free_at);
    buffer_free(&r->open);
    buffer_free(&r->compile_times);
    space_destroy(r->space);
    bundle_destroy(r->strategy);
    for (int i = 0; i < r->prior_count; i++)
        buffer_free(&r->priors[i].observations);
}

static void tell_caveat(const replay *r, const recording *rows, const char *path)
{
    const recording_note caveat = recording_caveat(rows, path, "recording");
    if (*caveat.text)
        notify_note(&r->options->notes, "%s", caveat.text);
}

static tune_status read_file(const replay *r, const char *path, result_file *out, tune_error *err)
{
    const result_source source = {path, .trusts_last_line = true, .notes = r->options->notes};
    TRY(result_file_read(&source, out, err));
    result_file_note_objective(out, &source.notes);
    return TUNE_OK;
}

static tune_status read_recording(replay *r, const char *path, tune_error *err)
{
    replay_result *out = r->out;
    TRY(read_file(r, path, &out->file, err));
    TRY(recording_layout(&out->file.table, &out->layout, NULL, err));
    TRY(recording_of_table(&out->file.table, &out->layout, 0, &out->recording, err));
    TRY(recording_choose(&out->recording, path, &r->options->filter, true, &out->problem, err));
    tell_caveat(r, &out->recording, path);
    return TUNE_OK;
}

static double seconds_of(const recorded_time *t)
{
    return t->verdict == VERDICT_OK ? 1e-6 * t->time_us : INFINITY;
}

/* Keeps the problem as a prior if its size is among the nearest. */
static tune_status offer_prior(replay *r, const recorded_problem *p, tune_error *err)
{
    const size *own = &r->out->problem->problem.size, *its = &p->problem.size;
    prior_problem offered = {.distance = own->rank == its->rank ? size_distance(own, its) : 0};
    for (size_t i = 0; i < ITEM_COUNT(recorded_time, &p->times); i++) {
        const recorded_time *t = &ITEMS(recorded_time, &p->times)[i];
        buffer_add(&offered.observations, &(observation){t->point, seconds_of(t)},
                   sizeof(observation));
    }
    const tune_status status = buffer_status(&offered.observations, err);
    for (int i = 0; i < r->prior_count; i++) {
        if (offered.distance < r->priors[i].distance) {
            const prior_problem displaced = r->priors[i];
            r->priors[i] = offered;
            offered = displaced;
        }
    }
    if (r->prior_count < MAX_PRIORS)
        r->priors[r->prior_count++] = offered;
    else
        buffer_free(&offered.observations);
    return status;
}

static tune_status read_prior(replay *r, const char *path, tune_error *err)
{
    SCOPED(result_file) file = {0};
    SCOPED(recording) other = {0};
    TRY(read_file(r, path, &file, err));
    TRY(recording_of_table(&file.table, &r->out->layout, 0, &other, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &other.problems); i++)
        TRY(offer_prior(r, &ITEMS(recorded_problem, &other.problems)[i], err));
    tell_caveat(r, &other, path);
    return TUNE_OK;
}

static tune_status give_priors(void *context, prior out[MAX_PRIORS], int *count, tune_error *err)
{
    (void)err;
    const replay *r = context;
    for (*count = 0; *count < r->prior_count; ++*count) {
        const buffer *rows = &r->priors[*count].observations;
        out[*count] =
            (prior){(size_t)*count, ITEMS(observation, rows), ITEM_COUNT(observation, rows)};
    }
    return TUNE_OK;
}

/* Log-normal, and fixed by the seed and the point, so that all strategies meet the same times. */
static double noise_factor(const replay *r, point point)
{
    rng rng = {mix_bits(r->options->seed) ^ mix_bits(~point)};
    const double radius = sqrt(-2 * log(1 - rng_unit(&rng)));
    return exp(r->options->noise * radius * cos(2 * M_PI * rng_unit(&rng)));
}

/* A request goes to the worker that is free first, as in the queue of a live run. */
static tune_status start_try(replay *r, point point, tune_error *err)
{
    double *workers = ITEMS(double, &r->free_at), *free_at = workers;
    for (int i = 1; i < r->options->jobs; i++)
        if (workers[i] < *free_at)
            free_at = &workers[i];
    const recorded_time *row =
        recorded_time_of(r->out->problem, point); /* the space has no others */
    *free_at = fmax(*free_at, r->out->seconds) + row->compile_s;
    const replayed_try started = {row, *free_at};
    buffer_add(&r->out->trace, &started, sizeof started);
    buffer_add(&r->open, &started, sizeof started);
    return r->out->trace.failed || r->open.failed ? fail_no_memory(err) : TUNE_OK;
}

/* Removes the open try that ends first. Of those that end together, it is the oldest. */
static replayed_try take_next_to_end(replay *r)
{
    replayed_try *open = ITEMS(replayed_try, &r->open);
    const size_t count = ITEM_COUNT(replayed_try, &r->open);
    size_t first = 0;
    for (size_t i = 1; i < count; i++)
        if (open[i].answered_s < open[first].answered_s)
            first = i;
    const replayed_try ended = open[first];
    memmove(&open[first], &open[first + 1], (count - first - 1) * sizeof *open);
    buffer_truncate(&r->open, (count - 1) * sizeof *open);
    return ended;
}

/* The strategy may react to each answer. */
static tune_status play(replay *r, tune_error *err)
{
    for (double best_seconds = INFINITY;;) {
        TRY(search_step(r->search, err));
        for (point p; (p = search_take_request(r->search)) != NO_POINT;)
            TRY(start_try(r, p, err));
        if (r->open.length == 0)
            return TUNE_OK;
        const replayed_try ended = take_next_to_end(r);
        const recorded_time *t = ended.row;
        const double seconds = seconds_of(t) * noise_factor(r, t->point);
        r->out->seconds = ended.answered_s;
        if (seconds < best_seconds) {
            best_seconds = seconds;
            r->out->best = t;
        }
        if (t->compile_s > 0)
            buffer_add(&r->compile_times, &(observation){t->point, t->compile_s},
                       sizeof(observation));
        TRY(buffer_status(&r->compile_times, err));
        TRY(search_answer(r->search, t->point, seconds, err));
    }
}

tune_status replay_search(const replay_search_options *options, replay_result *out, tune_error *err)
{
    *out = (replay_result){0};
    SCOPED(replay) r = {.options = options, .out = out};
    TRY(script_open(SCRIPT_STRATEGY, options->strategy, &r.strategy, err));
    TRY(read_recording(&r, options->path, err));
    for (int i = 0; i < options->prior_count; i++)
        TRY(read_prior(&r, options->priors[i], err));
    TRY(space_create(&out->layout, NULL, &r.space, err));
    const buffer *points = &out->problem->points;
    TRY(space_restrict(r.space, ITEMS(point, points), ITEM_COUNT(point, points), err));
    const search_options search = {.budget = options->budget,
                                   .seed = options->seed,
                                   .width = options->in_flight,
                                   .workers = options->jobs,
                                   .compile_times = &r.compile_times,
                                   .priors = give_priors,
                                   .context = &r};
    TRY(search_create(r.strategy, r.space, &search, &r.search, err));
    for (int i = 0; i < options->jobs; i++)
        buffer_add(&r.free_at, &(double){0}, sizeof(double));
    TRY(buffer_status(&r.free_at, err));
    return play(&r, err);
}

void replay_result_free(replay_result *r)
{
    buffer_free(&r->trace);
    result_file_free(&r->file);
    recording_free(&r->recording);
}
