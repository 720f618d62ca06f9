/* task_setup.c - what the spec and the database say about one size, before anything is measured. */
#include "engine/run_parts.h"

#include "lua/spec/stored_spec.h"

tune_status task_keep_trial(task *t, trial kept, tune_error *err)
{
    const standing *s = &kept.standing;
    size_t position = t->by_point.count;
    if (!map_find(&t->by_point, s->point, &position)) {
        if (!buffer_extend(&t->trials, sizeof kept))
            return fail_no_memory(err);
        TRY(map_put(&t->by_point, s->point, position, err));
        TRY(hints_note_result(t, *s, err));
    }
    task_trials(t)[position] = kept;
    if (s->verdict == VERDICT_OK && (t->work.best_us == 0 || s->time_us < t->work.best_us))
        t->work.best_us = s->time_us;
    return TUNE_OK;
}

/* NO_POINT unless the configuration is in this size's space. */
static tune_status point_in_space(task *t, point candidate, point *out, tune_error *err)
{
    bool contains;
    TRY(space_contains(t->allowed, candidate, &contains, err));
    *out = contains ? candidate : NO_POINT;
    return TUNE_OK;
}

static tune_status find_named_configs(task *t, tune_error *err)
{
    const run *r = t->run;
    size_report *report = t->report;
    config named[MAX_COMPARED];
    bool has_default;
    TRY(spec_default(r->options.spec, setting_of(t, NULL), named, &has_default, err));
    TRY(point_in_space(t, has_default ? point_of_config(r->layout, named) : NO_POINT,
                       &report->default_config.point, err));
    int count;
    TRY(spec_compared(r->options.spec, setting_of(t, NULL), named, &count, err));
    for (int i = 0; i < count; i++) {
        standing *next = &report->compared[report->compared_count];
        TRY(point_in_space(t, point_of_config(r->layout, &named[i]), &next->point, err));
        report->compared_count += next->point != NO_POINT;
    }
    return TUNE_OK;
}

static tune_status take_row(const stored_row *row, void *context, tune_error *err)
{
    task *t = context;
    const run_options *options = &t->run->options;
    point point;
    TRY(point_in_space(t, point_of_json(t->run->layout, row->config), &point, err));
    if (point == NO_POINT)
        return TUNE_OK;
    if (row->winner && (row->finalist || t->is_fresh))
        t->stored_winner = point;
    if (t->is_fresh) {
        const bool is_fault =
            verdict_is_fault(row->result.verdict) && options->backend->origin == ORIGIN_MEASURED;
        return is_fault ? map_put(&t->old_faults, point, OLD_FAULT_STANDS, err) : TUNE_OK;
    }
    if (!options->backend->still_holds(options->backend, &t->work.size, point, row)) {
        buffer_add(&t->retries, &point, sizeof point);
        return buffer_status(&t->retries, err);
    }
    const outcome *o = &row->result;
    const standing s = standing_of(point, o);
    const bool is_proven = row->finalist || t->report->stored.settled;
    return task_keep_trial(t, (trial){s, is_proven, .is_inherited = true, .needs = o->needs}, err);
}

static tune_status take_check(const stored_row *row, void *context, tune_error *err)
{
    (void)err;
    const task *t = context;
    trial *checked = task_find(t, point_of_json(t->run->layout, row->config));
    if (checked) {
        checked->depth = DEPTH_DEEP;
        checked->max_error = row->result.max_error;
    }
    return TUNE_OK;
}

static tune_status take_hint(const stored_row *row, void *context, tune_error *err)
{
    task *t = context;
    const point point = point_of_json(t->run->layout, row->config);
    if (!t->is_fresh || row->winner)
        buffer_add(&t->hints, &point, sizeof point);
    return buffer_status(&t->hints, err);
}

/* Each slice has had its heats, but its leaders have not met those of the others. */
static void join_slices(task *t, int count)
{
    t->report->stored.settled = false;
    for (trial *c = task_trials(t); c < task_trials(t) + t->by_point.count; c++) {
        c->is_proven = true;
        c->venue = slice_of(spec_about(t->run->options.spec), c->standing.point, count);
    }
}

typedef struct {
    task *task;
    buffer configs; /* items */
} leftovers;

static tune_status note_if_left_over(const stored_row *row, void *context, tune_error *err)
{
    leftovers *l = context;
    task *t = l->task;
    backend *backend = t->run->options.backend;
    point point;
    TRY(point_in_space(t, point_of_json(t->run->layout, row->config), &point, err));
    if (point == NO_POINT || !backend->still_holds(backend, &t->work.size, point, row))
        buffer_add_item(&l->configs, row->config);
    return buffer_status(&l->configs, err);
}

static tune_status remove_rows(db *d, int64_t problem, const buffer *configs, tune_error *err)
{
    TRY(db_begin(d, err));
    return db_end(d, db_remove_rows(d, problem, configs, err), err);
}

/* Another recording's rows must not be ranked with this one's. Were they only made stale, the spec,
 * which still vouches for their code, would revive them at the next edit or merge. */
static tune_status remove_leftovers(task *t, tune_error *err)
{
    db *d = t->run->options.db;
    const int64_t problem = t->report->stored.id;
    leftovers l = {.task = t};
    tune_status status = db_each_row(d, problem, ROWS_AS_STORED, note_if_left_over, &l, err);
    if (status == TUNE_OK && l.configs.length)
        status = remove_rows(d, problem, &l.configs, err);
    buffer_free(&l.configs);
    return status;
}

static tune_status read_stored(task *t, tune_error *err)
{
    const run *r = t->run;
    db *d = r->options.db;
    stored_problem *stored = &t->report->stored;
    TRY(db_find_problem(d, r->kernel.id, stored, err));
    if (!stored->id)
        return TUNE_OK;
    /* Rows of format 1 were hashed before buffers of bools had inputs of their own. */
    if (t->work.problem.reads_files || stored->predates_checks) {
        TRY(spec_review(d, r->options.spec, stored, &t->work.problem, err));
        TRY(db_find_problem(d, r->kernel.id, stored, err));
    }
    if (stored->origin == ORIGIN_REPLAYED)
        TRY(remove_leftovers(t, err));
    TRY(db_each_row(d, stored->id, ROWS_AS_STORED, take_row, t, err));
    TRY(db_each_checked(d, stored->id, take_check, t, err));
    int parts;
    TRY(slices_finished(t, &parts, err));
    /* A replayed winner may be that of another recording, with fewer configurations. */
    stored->settled &= stored->origin == ORIGIN_MEASURED;
    const bool has_winner = task_find(t, t->stored_winner) != NULL;
    if (has_winner && deep_check_is_due(t, t->stored_winner))
        stored->settled = false;
    if (has_winner && stored->settled)
        t->reported_winner = t->stored_winner;
    if (parts > 0 && !t->is_fresh && !t->retries.length) {
        if (parts > 1)
            join_slices(t, parts);
        t->phase = t->work.best_us ? IN_FINALS : ENDED;
        if (stored->settled && has_winner)
            task_leave_finals(t);
        return TUNE_OK;
    }
    return db_each_row(d, stored->id, ROWS_RANKED, take_hint, t, err);
}

static tune_status retry_if_winner(const stored_row *row, void *context, tune_error *err)
{
    task *t = context;
    point point = NO_POINT;
    if (row->winner)
        TRY(point_in_space(t, point_of_json(t->run->layout, row->config), &point, err));
    if (point != NO_POINT)
        buffer_add(&t->retries, &point, sizeof point);
    return buffer_status(&t->retries, err);
}

static tune_status read_earlier_winner(task *t, tune_error *err)
{
    db *d = t->run->options.earlier;
    int64_t kernel;
    stored_problem stored = t->report->stored;
    if (!d || db_find_kernel(d, spec_about(t->run->options.spec)->label, &kernel, err) != TUNE_OK)
        return TUNE_OK;
    TRY(db_find_problem(d, kernel, &stored, err));
    return db_each_row(d, stored.id, ROWS_AS_STORED, retry_if_winner, t, err);
}

tune_status task_set_up(task *t, tune_error *err)
{
    const run_options *options = &t->run->options;
    backend *backend = options->backend;
    TRY(spec_problem(options->spec, setting_of(t, NULL), &t->work.problem, err));
    TRY(workload_share_data(&t->work, spec_take_data(options->spec), err));
    t->report->stored = (stored_problem){.device = backend->device,
                                         .size = t->work.size,
                                         .cache = backend->cache,
                                         .origin = backend->origin,
                                         .flops = t->work.problem.flops,
                                         .bytes = t->work.problem.bytes};
    TRY(spec_space(options->spec, setting_of(t, NULL), &t->allowed, err));
    TRY(spec_search_space(options->spec, setting_of(t, NULL), &t->space, err));
    if (backend->narrow) {
        TRY(backend->narrow(backend, &t->work.size, t->allowed, err));
        TRY(backend->narrow(backend, &t->work.size, t->space, err));
    }
    TRY(find_named_configs(t, err));
    TRY(reference_choose(t, err));
    slices_narrow(t);
    TRY(hints_join(t, err));
    TRY(read_earlier_winner(t, err));
    return read_stored(t, err);
}
