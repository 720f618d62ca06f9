/* replay.c - `tune replay`: one search on one recording, with no spec, database or GPU. */
#include "base/builtin.h"
#include "base/input.h"
#include "base/text.h"
#include "cli/commands.h"
#include "db/recording.h"
#include "db/recording_layout.h"
#include "model/format.h"
#include "search/search.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum { MAX_IN_FLIGHT = 4096 };

typedef struct {
    double distance; /* of its size from the one searched */
    buffer observations;
} prior_problem;

typedef struct {
    const arguments *args;
    search_options options;
    double noise;
    buffer text;
    arena memory;
    layout layout;
    recording recording;
    const recorded_problem *problem;
    prior_problem priors[MAX_PRIORS]; /* the nearest first */
    int prior_count;
    bundle *strategy;
    space *space;
    search *search;
    buffer trace;     /* of point, in the order requested */
    observation best; /* by the times that the strategy was told */
} replay;

static tune_status read_flags(replay *r, tune_error *err)
{
    int64_t budget = 0, seed = 1, in_flight = 1;
    TRY(flag_integer(r->args, FLAG_BUDGET, 1, INT64_MAX, &budget, err));
    TRY(flag_integer(r->args, FLAG_SEED, 0, INT64_MAX, &seed, err));
    TRY(flag_integer(r->args, FLAG_IN_FLIGHT, 1, MAX_IN_FLIGHT, &in_flight, err));
    const char *noise = r->args->values[FLAG_NOISE];
    if (noise && (!text_to_real(noise, &r->noise) || r->noise < 0 || r->noise > 1))
        return fail(err, TUNE_BAD_INPUT, "--noise %.80s: expected a fraction from 0 to 1", noise);
    r->options = (search_options){
        .budget = (uint64_t)budget, .seed = (uint64_t)seed, .width = (int)in_flight};
    return TUNE_OK;
}

static tune_status read_text(replay *r, const char *path, tune_error *err)
{
    buffer_free(&r->text);
    return file_unpack_text(path, &r->text, err);
}

static tune_status is_chosen(const arguments *args, const stored_problem *p, bool *chosen,
                             tune_error *err)
{
    const char *device = args->values[FLAG_DEVICE];
    size size = p->size;
    cache_mode cache = p->cache;
    TRY(flag_cache(args, &cache, err));
    if (args->values[FLAG_SIZE] && p->size.rank)
        TRY(size_parse(args->values[FLAG_SIZE], p->size.rank, &size, err));
    *chosen = size_equal(&size, &p->size) && cache == p->cache &&
              (!device || !*p->device.name || strcmp(device, p->device.name) == 0);
    return TUNE_OK;
}

static tune_status fail_to_choose(const char *path, const stored_problem *a,
                                  const stored_problem *b, tune_error *err)
{
    if (!size_equal(&a->size, &b->size))
        return fail(err, TUNE_BAD_INPUT,
                    "%s has several sizes, such as %s and %s: choose one with --size", path,
                    size_format(&a->size).text, size_format(&b->size).text);
    if (a->cache != b->cache)
        return fail(err, TUNE_BAD_INPUT, "%s has cold and warm times: choose with --cache", path);
    return fail(err, TUNE_BAD_INPUT,
                "%s has several cards, such as '%s' and '%s': choose one with --device", path,
                a->device.name, b->device.name);
}

static void print_caveat(const recording *rows, const char *path)
{
    const recording_note caveat = recording_caveat(rows, path, "recording");
    if (*caveat.text)
        fprintf(stderr, "note: %s\n", caveat.text);
}

static tune_status read_recording(replay *r, const char *path, tune_error *err)
{
    TRY(read_text(r, path, err));
    const csv_source source = {.text = buffer_text(&r->text), .name = path};
    TRY(recording_layout(source, &r->memory, &r->layout, NULL, err));
    TRY(recording_parse(source, &r->layout, 0, &r->recording, err));
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r->recording.problems); i++) {
        const recorded_problem *p = &ITEMS(recorded_problem, &r->recording.problems)[i];
        bool chosen;
        TRY(is_chosen(r->args, &p->problem, &chosen, err));
        if (chosen && r->problem)
            return fail_to_choose(path, &r->problem->problem, &p->problem, err);
        r->problem = chosen ? p : r->problem;
    }
    if (!r->problem)
        return fail(err, TUNE_BAD_INPUT, "%s has no rows for that size, card and cache mode", path);
    print_caveat(&r->recording, path);
    return TUNE_OK;
}

static double seconds_of(const recorded_time *t)
{
    return t->verdict == VERDICT_OK ? 1e-6 * t->time_us : INFINITY;
}

/* Keeps it if it is among the nearest. */
static tune_status offer_prior(replay *r, const recorded_problem *p, tune_error *err)
{
    const size *own = &r->problem->problem.size, *its = &p->problem.size;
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
    TRY(read_text(r, path, err));
    recording other;
    const csv_source source = {.text = buffer_text(&r->text), .name = path};
    tune_status status = recording_parse(source, &r->layout, 0, &other, err);
    for (size_t i = 0; status == TUNE_OK && i < ITEM_COUNT(recorded_problem, &other.problems); i++)
        status = offer_prior(r, &ITEMS(recorded_problem, &other.problems)[i], err);
    if (status == TUNE_OK)
        print_caveat(&other, path);
    recording_free(&other);
    return status;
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

static tune_status make_space(replay *r, tune_error *err)
{
    const size_t count = ITEM_COUNT(recorded_time, &r->problem->times);
    point *points = arena_array(&r->memory, count, sizeof *points);
    if (!points)
        return fail_no_memory(err);
    for (size_t i = 0; i < count; i++)
        points[i] = ITEMS(recorded_time, &r->problem->times)[i].point;
    TRY(space_create(&r->layout, NULL, &r->space, err));
    return space_restrict(r->space, points, count, err);
}

static tune_status prepare(replay *r, const char *path, tune_error *err)
{
    const char *strategy = r->args->values[FLAG_STRATEGY];
    TRY(read_flags(r, err));
    TRY(script_open(SCRIPT_STRATEGY, strategy ? strategy : "auto", &r->strategy, err));
    TRY(read_recording(r, path, err));
    for (int i = 0; i < r->args->prior_count; i++)
        TRY(read_prior(r, r->args->priors[i], err));
    TRY(make_space(r, err));
    r->options.priors = give_priors;
    r->options.context = r;
    return search_create(r->strategy, r->space, &r->options, &r->search, err);
}

/* The search asks only for what the space, and so the recording, holds. */
static const recorded_time *recorded(const replay *r, point point)
{
    size_t position = 0;
    map_find(&r->problem->by_point, point, &position);
    return &ITEMS(recorded_time, &r->problem->times)[position];
}

/* Log-normal, and fixed by the seed and the point, so that all strategies meet the same times. */
static double noise_factor(const replay *r, point point)
{
    rng rng = {mix_bits(r->options.seed) ^ mix_bits(~point)};
    const double radius = sqrt(-2 * log(1 - rng_unit(&rng)));
    return exp(r->noise * radius * cos(2 * M_PI * rng_unit(&rng)));
}

/* The oldest request is answered first, and the strategy may react to each answer. */
static tune_status play(replay *r, tune_error *err)
{
    for (size_t answered = 0;; answered++) {
        TRY(search_step(r->search, err));
        for (point p; (p = search_take_request(r->search)) != NO_POINT;)
            buffer_add(&r->trace, &p, sizeof p);
        if (r->trace.failed || answered == ITEM_COUNT(point, &r->trace))
            return buffer_status(&r->trace, err);
        const point p = ITEMS(point, &r->trace)[answered];
        const double seconds = seconds_of(recorded(r, p)) * noise_factor(r, p);
        if (seconds < r->best.seconds)
            r->best = (observation){p, seconds};
        TRY(search_answer(r->search, p, seconds, err));
    }
}

/* As text, so that the time has the digits that it has in the recording. */
static void write_json(const replay *r, buffer *out)
{
    config c;
    buffer_printf(out, "{\"best\":%s", r->best.point == NO_POINT ? "null" : "{\"config\":");
    if (r->best.point != NO_POINT) {
        point_to_config(&r->layout, r->best.point, &c);
        config_write_json(&r->layout, &c, out);
        buffer_printf(out, ",\"time_ms\":%.15g}", recorded(r, r->best.point)->time_us / 1e3);
    }
    buffer_add_text(out, ",\"trace\":[");
    for (size_t i = 0; i < ITEM_COUNT(point, &r->trace); i++) {
        point_to_config(&r->layout, ITEMS(point, &r->trace)[i], &c);
        buffer_add_text(out, i ? "," : "");
        config_write_json(&r->layout, &c, out);
    }
    buffer_add_text(out, "]}\n");
}

static void write_summary(const replay *r, buffer *out)
{
    const size_t count = ITEM_COUNT(recorded_time, &r->problem->times);
    buffer_printf(out, "tried    %zu of %zu\n", ITEM_COUNT(point, &r->trace), count);
    if (r->best.point == NO_POINT)
        return;
    double optimum = INFINITY;
    for (size_t i = 0; i < count; i++)
        optimum = fmin(optimum, seconds_of(&ITEMS(recorded_time, &r->problem->times)[i]));
    const recorded_time *best = recorded(r, r->best.point);
    buffer_printf(out, "best     %s  ", format_time(best->time_us).text);
    point_write(&r->layout, best->point, out);
    buffer_printf(out, "\noptimum  %s\nscore    %.3f\n", format_time(1e6 * optimum).text,
                  optimum / seconds_of(best));
}

static tune_status run_replay(replay *r, const char *path, tune_error *err)
{
    TRY(prepare(r, path, err));
    TRY(play(r, err));
    buffer_free(&r->text);
    (r->args->values[FLAG_JSON] ? write_json : write_summary)(r, &r->text);
    TRY(buffer_status(&r->text, err));
    fputs(buffer_text(&r->text), stdout);
    if (r->best.point != NO_POINT)
        return TUNE_OK;
    return fail(err, TUNE_FAILED, "%s",
                r->trace.length ? "every configuration tried had failed"
                                : "the strategy tried nothing");
}

tune_status command_replay(const arguments *args, const char *subject, tune_error *err)
{
    replay r = {.args = args, .best = {NO_POINT, INFINITY}};
    const tune_status status = run_replay(&r, subject, err);
    search_destroy(r.search);
    space_destroy(r.space);
    bundle_destroy(r.strategy);
    for (int i = 0; i < r.prior_count; i++)
        buffer_free(&r.priors[i].observations);
    recording_free(&r.recording);
    buffer_free(&r.trace);
    buffer_free(&r.text);
    arena_free(&r.memory);
    return status;
}
