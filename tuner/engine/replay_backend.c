#include "engine/replay_backend.h"

#include "base/hash.h"
#include "base/text.h"
#include "db/formats/result_file.h"
#include "db/recording.h"

#include <stdlib.h>
#include <string.h>

/* Requests that may be open at once: as many as on a workstation, so that a strategy behaves as it
 * would in a live run. */
enum { REPLAY_WIDTH = 16 };

typedef struct {
    backend backend;
    recording recording;
    map by_size;  /* positions of the chosen card's and cache mode's problems */
    buffer sizes; /* of size: those of the same */
} replay_backend;

static const recorded_problem *find_problem(const backend *base, const size *size)
{
    const replay_backend *r = (const replay_backend *)base;
    const recorded_problem *problems = ITEMS(recorded_problem, &r->recording.problems);
    size_t position;
    return map_find(&r->by_size, size_hash(0, size), &position) ? &problems[position] : NULL;
}

static outcome recorded_outcome(const recorded_problem *p, point point)
{
    const recorded_time *t = p ? recorded_time_of(p, point) : NULL;
    return t ? outcome_of_record(t->verdict, t->time_us) : outcome_of_record(VERDICT_CRASH, 0);
}

static tune_status narrow(backend *base, const size *size, space *space, tune_error *err)
{
    const recorded_problem *p = find_problem(base, size);
    if (!p)
        return fail(err, TUNE_NOT_FOUND, "the recording does not have this size");
    return space_restrict(space, ITEMS(point, &p->points), ITEM_COUNT(point, &p->points), err);
}

static bool has_answer(const backend *base, const size *size, point point)
{
    const recorded_problem *p = find_problem(base, size);
    return p && recorded_time_of(p, point);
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
    buffer_free(&r->sizes);
    free(r);
}

/* The spec's own recording stays out of its bundle, or every database would keep a copy. */
static tune_status read_own(spec *spec, result_file *out, tune_error *err)
{
    const spec_info *info = spec_about(spec);
    if (!*info->recording)
        return fail(err, TUNE_BAD_INPUT, "%s comes with no recording; name one: --replay FILE.csv",
                    info->label);
    SCOPED(buffer) text = {0};
    TRY(bundle_peek(spec_files(spec), info->recording, &text, err));
    out->hash = hash_text(0, buffer_text(&text));
    return csv_read((csv_source){buffer_text(&text), info->recording}, &out->table, err);
}

static void add_note(void *context, notice_kind kind, const char *text)
{
    (void)kind;
    backend *b = context;
    if (*b->note && *text)
        text_copy(b->note + strlen(b->note), sizeof b->note - strlen(b->note), "; ");
    text_copy(b->note + strlen(b->note), sizeof b->note - strlen(b->note), text);
}

static tune_status read_recording(replay_backend *r, spec *spec, const char *path, tune_error *err)
{
    const spec_info *info = spec_about(spec);
    const result_source source = {path, .trusts_last_line = true, .notes = {add_note, &r->backend}};
    SCOPED(result_file) file = {0};
    const tune_status status =
        path ? result_file_read(&source, &file, err) : read_own(spec, &file, err);
    TRY(status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err->message) : status);
    r->backend.hash = file.hash;
    result_file_note_objective(&file, &source.notes);
    return recording_of_table(&file.table, &info->layout, info->rank, &r->recording, err);
}

static tune_status index_sizes(replay_backend *r, const char *name, buffer *sizes, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(recorded_problem, &r->recording.problems); i++) {
        stored_problem *p = &ITEMS(recorded_problem, &r->recording.problems)[i].problem;
        if (!device_equal(&p->device, &r->backend.device) || p->cache != r->backend.cache)
            continue;
        if (p->size.rank == 0 && ITEM_COUNT(size, sizes) != 1)
            return fail(err, TUNE_BAD_INPUT,
                        "%s has no size column, so give --sizes the one size that it is for", name);
        if (p->size.rank == 0)
            p->size = ITEMS(size, sizes)[0];
        buffer_add(&r->sizes, &p->size, sizeof p->size);
        TRY(map_put(&r->by_size, size_hash(0, &p->size), i, err));
    }
    if (sizes->length == 0)
        buffer_add(sizes, r->sizes.data, r->sizes.length);
    TRY(buffer_status(&r->sizes, err));
    return buffer_status(sizes, err);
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
                           .recorded_sizes = &r->sizes,
                           .has_answer = has_answer,
                           .still_holds = still_holds,
                           .begin = begin,
                           .destroy = destroy};
    backend_init(&r->backend);
    *out = &r->backend;
    const char *name = options->path ? options->path : spec_about(spec)->recording;
    TRY(read_recording(r, spec, options->path, err));
    const recording_filter filter = {options->device, NULL, options->cache, options->any_cache};
    const recorded_problem *chosen;
    TRY(recording_choose(&r->recording, name, &filter, false, &chosen, err));
    r->backend.device = chosen->problem.device;
    r->backend.cache = chosen->problem.cache;
    TRY(index_sizes(r, name, sizes, err));
    add_note(&r->backend, NOTICE_NOTE, recording_caveat(&r->recording, name, "spec").text);
    if (!*r->backend.device.name)
        text_copy(r->backend.device.name, sizeof r->backend.device.name,
                  options->device ? options->device : "unnamed card");
    return TUNE_OK;
}
