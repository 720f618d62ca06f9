#include "engine/replay_backend.h"

#include "base/input.h"
#include "base/text.h"
#include "db/recording.h"

#include <stdlib.h>
#include <string.h>

/* As on a workstation, so that a strategy behaves as it would on the real thing. */
enum { REPLAY_WIDTH = 16 };

typedef struct {
    backend backend;
    recording recording;
    map by_size; /* positions of the chosen card's and cache mode's problems */
} replay_backend;

static recorded_problem *problem_at(const replay_backend *r, size_t position)
{
    return &ITEMS(recorded_problem, &r->recording.problems)[position];
}

static size_t problem_count(const replay_backend *r)
{
    return ITEM_COUNT(recorded_problem, &r->recording.problems);
}

static const recorded_problem *find_problem(const backend *base, const size *size)
{
    const replay_backend *r = (const replay_backend *)base;
    size_t position;
    return map_find(&r->by_size, size_hash(0, size), &position) ? problem_at(r, position) : NULL;
}

static outcome recorded_outcome(const recorded_problem *p, point point)
{
    size_t position;
    if (!p || !map_find(&p->by_point, point, &position))
        return outcome_of_record(VERDICT_CRASH, 0);
    const recorded_time *t = &ITEMS(recorded_time, &p->times)[position];
    return outcome_of_record(t->verdict, t->time_us);
}

static tune_status narrow(backend *base, const size *size, space *space, tune_error *err)
{
    const recorded_problem *p = find_problem(base, size);
    if (!p)
        return fail(err, TUNE_NOT_FOUND, "the recording does not have this size");
    buffer points = {0};
    for (size_t i = 0; i < p->by_point.count; i++)
        buffer_add(&points, &ITEMS(recorded_time, &p->times)[i].point, sizeof(point));
    const tune_status status =
        points.failed ? fail_no_memory(err)
                      : space_restrict(space, ITEMS(point, &points), p->by_point.count, err);
    buffer_free(&points);
    return status;
}

static bool still_holds(backend *base, const size *size, point point, const stored_row *row)
{
    const outcome recorded = recorded_outcome(find_problem(base, size), point);
    return recorded.verdict == row->result.verdict && recorded.time_us == row->result.time_us;
}

static tune_status begin(backend *base, job *j, tune_error *err)
{
    (void)err;
    const recorded_problem *p = find_problem(base, &j->work->size);
    for (int i = 0; i < j->count; i++)
        j->entrants[i].result = recorded_outcome(p, j->entrants[i].point);
    if (p && p->problem.baseline_us > 0) {
        outcome_add_sample(&j->baseline, p->problem.baseline_us);
        j->tuned_baseline_us = p->problem.tuned_baseline_us;
        text_copy(j->baseline_name, sizeof j->baseline_name, p->problem.baseline);
    }
    backend_finish(base, j);
    return TUNE_OK;
}

static void destroy(backend *base)
{
    replay_backend *r = (replay_backend *)base;
    recording_free(&r->recording);
    map_free(&r->by_size);
    free(r);
}

/* The spec's own recording stays out of its bundle, or every database would keep a copy. */
static tune_status read_text(spec *spec, const char *path, buffer *text, tune_error *err)
{
    if (path)
        return file_unpack_text(path, text, err);
    if (!*spec_about(spec)->recording)
        return fail(err, TUNE_BAD_INPUT, "%s comes with no recording; name one: --replay FILE.csv",
                    spec_about(spec)->label);
    return bundle_peek(spec_files(spec), spec_about(spec)->recording, text, err);
}

static tune_status read_recording(replay_backend *r, spec *spec, const char *path, const char *name,
                                  tune_error *err)
{
    const spec_info *info = spec_about(spec);
    buffer text = {0};
    tune_status status = read_text(spec, path, &text, err);
    if (status == TUNE_OK)
        status = recording_parse((csv_source){.text = buffer_text(&text), .name = name},
                                 &info->layout, info->rank, &r->recording, err);
    buffer_free(&text);
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err->message) : status;
}

static tune_status choose_card(replay_backend *r, const replay_options *options, const char *name,
                               tune_error *err)
{
    const stored_problem *chosen = NULL;
    for (size_t i = 0; i < problem_count(r); i++) {
        const stored_problem *p = &problem_at(r, i)->problem;
        if (options->device && *p->device.name && strcmp(p->device.name, options->device) != 0)
            continue;
        if (chosen && strcmp(p->device.name, chosen->device.name) != 0)
            return fail(err, TUNE_BAD_INPUT,
                        "%s has several cards, such as '%s' and '%s': choose "
                        "one with --device",
                        name, chosen->device.name, p->device.name);
        if (!chosen || (p->cache == options->cache && chosen->cache != options->cache))
            chosen = p;
    }
    if (!chosen)
        return fail(err, TUNE_BAD_INPUT, "%s has no card named '%s'", name, options->device);
    if (chosen->cache != options->cache && !options->any_cache)
        return fail(err, TUNE_BAD_INPUT, "%s has only %s times", name,
                    cache_mode_names[chosen->cache]);
    r->backend.device = chosen->device;
    r->backend.cache = chosen->cache;
    return TUNE_OK;
}

static tune_status index_sizes(replay_backend *r, const char *name, buffer *sizes, tune_error *err)
{
    const bool take_all = sizes->length == 0;
    for (size_t i = 0; i < problem_count(r); i++) {
        stored_problem *p = &problem_at(r, i)->problem;
        if (!device_equal(&p->device, &r->backend.device) || p->cache != r->backend.cache)
            continue;
        if (p->size.rank == 0 && ITEM_COUNT(size, sizes) != 1)
            return fail(err, TUNE_BAD_INPUT,
                        "%s has no size column, so give --sizes the one size that it is for", name);
        if (p->size.rank == 0)
            p->size = ITEMS(size, sizes)[0];
        if (take_all)
            buffer_add(sizes, &p->size, sizeof p->size);
        TRY(map_put(&r->by_size, size_hash(0, &p->size), i, err));
    }
    return buffer_status(sizes, err);
}

static tune_status set_up(replay_backend *r, spec *spec, const replay_options *options,
                          buffer *sizes, tune_error *err)
{
    const char *name = options->path ? options->path : spec_about(spec)->recording;
    TRY(read_recording(r, spec, options->path, name, err));
    TRY(choose_card(r, options, name, err));
    TRY(index_sizes(r, name, sizes, err));
    r->backend.hash = r->recording.hash;
    text_copy(r->backend.caveat, sizeof r->backend.caveat,
              recording_caveat(&r->recording, name, "spec").text);
    if (!*r->backend.device.name)
        text_copy(r->backend.device.name, sizeof r->backend.device.name,
                  options->device ? options->device : "unnamed card");
    return TUNE_OK;
}

tune_status replay_backend_create(spec *spec, const replay_options *options, buffer *sizes,
                                  backend **out, tune_error *err)
{
    *out = NULL;
    replay_backend *r = calloc(1, sizeof *r);
    if (!r)
        return fail_no_memory(err);
    r->backend = (backend){.origin = ORIGIN_REPLAYED,
                           .width = REPLAY_WIDTH,
                           .narrow = narrow,
                           .still_holds = still_holds,
                           .begin = begin,
                           .destroy = destroy};
    backend_init(&r->backend);
    const tune_status status = set_up(r, spec, options, sizes, err);
    if (status == TUNE_OK)
        *out = &r->backend;
    else
        destroy(&r->backend);
    return status;
}
