#include "engine/task_setup.h"

#include "base/clock.h"
#include "engine/deep_check.h"
#include "engine/slices.h"
#include "lua/spec/spec_given.h"
#include "lua/spec/spec_metrics.h"
#include "lua/spec/spec_work.h"
#include "lua/spec/stored_spec.h"

#include <string.h>

/* Sets *point to NO_POINT unless it is allowed at this size. */
static tune_status keep_if_allowed(const task_setup *s, point *point, tune_error *err)
{
    bool is_allowed;
    TRY(space_contains(s->allowed, *point, &is_allowed, err));
    *point = is_allowed ? *point : NO_POINT;
    return TUNE_OK;
}

static tune_status allowed_point_of(const task_setup *s, const stored_row *row, point *out,
                                    tune_error *err)
{
    *out = point_of_json(s->task->run->layout, row->config);
    return keep_if_allowed(s, out, err);
}

static tune_status add_point(buffer *points, point added, tune_error *err)
{
    buffer_add(points, &added, sizeof added);
    return buffer_status(points, err);
}

static tune_status find_default_and_compared(const task_setup *s, tune_error *err)
{
    const task *t = s->task;
    size_report *report = t->report;
    config named[MAX_COMPARED];
    bool has_default;
    TRY(spec_default(t->run->options.spec, task_setting(t, NULL), named, &has_default, err));
    report->default_config.point = has_default ? point_of_config(t->run->layout, named) : NO_POINT;
    TRY(keep_if_allowed(s, &report->default_config.point, err));
    int count;
    TRY(spec_compared(t->run->options.spec, task_setting(t, NULL), named, &count, err));
    for (int i = 0; i < count; i++) {
        point *next = &report->compared[report->compared_count].point;
        *next = point_of_config(t->run->layout, &named[i]);
        TRY(keep_if_allowed(s, next, err));
        report->compared_count += *next != NO_POINT;
    }
    return TUNE_OK;
}

static tune_status inherit_row(const stored_row *row, void *context, tune_error *err)
{
    task_setup *s = context;
    task *t = s->task;
    backend *backend = t->run->options.backend;
    point point;
    TRY(allowed_point_of(s, row, &point, err));
    if (point == NO_POINT)
        return TUNE_OK;
    if (row->winner && (row->finalist || t->is_fresh || t->report->stored.settled))
        t->stored_winner = point;
    if (t->is_fresh) {
        const bool is_fault = verdict_is_fault(row->result.verdict) && task_is_measured(t);
        return is_fault ? map_put(&t->stored_faults, point, 0, err) : TUNE_OK;
    }
    if (!t->run->is_in_runoff && !backend->still_holds(backend, &t->work.size, point, row))
        return add_point(&s->retries, point, err);
    trial *c;
    outcome result = row->result;
    if (!objective_is_time(&t->trials.objective)) /* a metric that fails is not stored */
        TRY(task_add_metrics(t, point, &result, err));
    TRY(task_put_trial(t, point, &result, &c, err));
    c->is_inherited = true;
    c->is_time_trusted = row->finalist || t->report->stored.settled;
    return TUNE_OK;
}

static tune_status inherit_deep_check(const stored_row *row, void *context, tune_error *err)
{
    (void)err;
    const task *t = context;
    trial *checked = trials_find(&t->trials, point_of_json(t->run->layout, row->config));
    if (checked) {
        checked->passed = PASSED_DEEP_CHECK;
        checked->max_error = row->result.max_error;
    }
    return TUNE_OK;
}

static tune_status list_stored(const stored_row *row, void *context, tune_error *err)
{
    task_setup *s = context;
    const point point = point_of_json(s->task->run->layout, row->config);
    return !s->task->is_fresh || row->winner ? add_point(&s->stored, point, err) : TUNE_OK;
}

/* Each slice has had its heats, but its leaders have not met those of the others in a final. */
static void join_slices(task *t, int count)
{
    t->report->stored.settled = false;
    FOR_EACH_TRIAL (c, &t->trials) {
        c->is_time_trusted = true;
        c->timing_group = slice_of(spec_about(t->run->options.spec), c->result.point, count);
    }
}

typedef struct {
    const task_setup *setup;
    buffer *configs; /* items */
} foreign_rows;

static tune_status note_if_foreign(const stored_row *row, void *context, tune_error *err)
{
    foreign_rows *f = context;
    const task *t = f->setup->task;
    backend *backend = t->run->options.backend;
    point point;
    TRY(allowed_point_of(f->setup, row, &point, err));
    if (point == NO_POINT || !backend->still_holds(backend, &t->work.size, point, row))
        buffer_add_item(f->configs, row->config);
    return buffer_status(f->configs, err);
}

/* Rows of another recording must not be ranked with this one's. Marking them stale would not do:
 * their code has not changed, so the next edit or merge would make them current again. */
static tune_status remove_foreign_rows(const task_setup *s, tune_error *err)
{
    db *d = s->task->run->options.db;
    const int64_t problem = s->task->report->stored.id;
    SCOPED(buffer) configs = {0};
    TRY(db_each_row(d, problem, ROWS_AS_STORED, note_if_foreign, &(foreign_rows){s, &configs},
                    err));
    if (configs.length == 0)
        return TUNE_OK;
    TRY(db_begin(d, err));
    return db_end(d, db_remove_rows(d, problem, &configs, err), err);
}

tune_status task_review_rows(const task *t, tune_error *err)
{
    const run_options *o = &t->run->options;
    const map *faults = o->fresh ? NULL : earlier_rows_faults(t->report->earlier);
    return spec_review(o->db, o->spec, &t->report->stored, &t->work.problem, faults, err);
}

/* Reviews the stored rows, and makes trials of those that still hold. */
static tune_status inherit_rows(task_setup *s, tune_error *err)
{
    task *t = s->task;
    db *d = t->run->options.db;
    stored_problem *stored = &t->report->stored;
    /* The data may have changed although the spec has not: it can come from files or the caller. */
    if (stored->origin == ORIGIN_MEASURED || t->work.problem.reads_files) {
        TRY(task_review_rows(t, err));
        TRY(db_find_problem(d, t->run->kernel.id, stored, err));
    }
    if (stored->origin == ORIGIN_REPLAYED)
        TRY(remove_foreign_rows(s, err));
    TRY(db_each_row(d, stored->id, ROWS_AS_STORED, inherit_row, s, err));
    return db_each_checked(d, stored->id, inherit_deep_check, t, err);
}

/* Skips the search if an earlier run finished it, and the finals too if their result holds. */
static tune_status choose_first_stage(task_setup *s, tune_error *err)
{
    task *t = s->task;
    stored_problem *stored = &t->report->stored;
    int slices;
    TRY(slices_count_finished(&t->run->options, stored->id, task_search_hash(t), &slices, err));
    /* A replayed winner may be that of another recording, with fewer configurations. */
    stored->settled &= stored->origin == ORIGIN_MEASURED;
    /* A baseline kernel that is new, or that failed before, needs a final to be timed in. */
    const char *baseline = spec_about(t->run->options.spec)->baseline_name;
    if (baseline && (stored->baseline_us == 0 ||
                     strncmp(stored->baseline, baseline, sizeof stored->baseline - 1) != 0))
        stored->settled = false;
    /* The caller's baseline is stored with a final too, which is then about as old as it. */
    stored->settled &= t->run->options.baseline.time_us == 0;
    const bool has_winner = trials_find(&t->trials, t->stored_winner) != NULL;
    if (has_winner && deep_check_is_due(t, t->stored_winner))
        stored->settled = false;
    if (has_winner && stored->settled)
        s->settled_winner = t->stored_winner;
    if (slices == 0 || t->is_fresh || s->retries.length)
        return db_each_row(t->run->options.db, stored->id, ROWS_RANKED, list_stored, s, err);
    if (slices > 1)
        join_slices(t, slices);
    t->stage = t->trials.best_cost > 0 ? STAGE_FINALS : STAGE_ENDED;
    if (stored->settled && has_winner)
        task_leave_finals(t);
    return TUNE_OK;
}

static tune_status retry_if_winner(const stored_row *row, void *context, tune_error *err)
{
    task_setup *s = context;
    point point = NO_POINT;
    if (row->winner)
        TRY(allowed_point_of(s, row, &point, err));
    return point == NO_POINT ? TUNE_OK : add_point(&s->retries, point, err);
}

static tune_status read_earlier_winner(task_setup *s, tune_error *err)
{
    const run_options *options = &s->task->run->options;
    db *d = options->earlier;
    int64_t kernel;
    stored_problem stored = s->task->report->stored;
    if (!d || db_find_kernel(d, spec_about(options->spec)->label, &kernel, err) != TUNE_OK)
        return TUNE_OK;
    TRY(db_find_problem(d, kernel, &stored, err));
    return db_each_row(d, stored.id, ROWS_AS_STORED, retry_if_winner, s, err);
}

static tune_status make_problem(task *t, tune_error *err)
{
    const run_options *options = &t->run->options;
    const double start = clock_now();
    TRY(spec_problem(options->spec, task_setting(t, NULL), &t->work.problem, err));
    t->report->setup_s = clock_now() - start;
    SCOPED(buffer) data = spec_take_data(options->spec);
    TRY(workload_share_data(&t->work, &data, err));
    t->report->stored = (stored_problem){.device = options->backend->device,
                                         .size = t->work.size,
                                         .cache = options->backend->cache,
                                         .origin = options->backend->origin,
                                         .flops = t->work.problem.flops,
                                         .bytes = t->work.problem.bytes};
    return TUNE_OK;
}

tune_status task_set_up(task *t, task_setup *out, tune_error *err)
{
    const run_options *options = &t->run->options;
    backend *backend = options->backend;
    stored_problem *stored = &t->report->stored;
    *out = (task_setup){.task = t, .settled_winner = NO_POINT};
    t->trials.objective = t->run->search_objective;
    t->trials.is_exact = !spec_objective_needs_time(options->spec, &t->trials.objective);
    t->trials.drops_none = t->work.drops_none =
        !objective_is_time(&t->trials.objective) || spec_work_varies(options->spec);
    TRY(make_problem(t, err));
    TRY(spec_space(options->spec, task_setting(t, NULL), &out->allowed, err));
    TRY(spec_search_space(options->spec, task_setting(t, NULL), &out->searched, err));
    if (backend->narrow) {
        TRY(backend->narrow(backend, &t->work.size, out->allowed, err));
        TRY(backend->narrow(backend, &t->work.size, out->searched, err));
    }
    TRY(find_default_and_compared(out, err));
    out->reference = (reference_chooser){options->spec,
                                         &backend->device,
                                         &t->work,
                                         out->allowed,
                                         .default_point = t->report->default_config.point,
                                         .trusted = options->trusted};
    TRY(keep_if_allowed(out, &out->reference.trusted, err));
    TRY(reference_choose(&out->reference, out->searched, err));
    slice_narrow(options, out->searched);
    TRY(hints_add_source(t->run->hints, stored, !t->is_fresh, &t->hint_source, err));
    TRY(read_earlier_winner(out, err));
    TRY(db_find_problem(options->db, t->run->kernel.id, stored, err));
    if (spec_uses_given(options->spec) && !t->report->earlier)
        TRY(earlier_rows_read(options->db, stored, &t->report->earlier, err));
    if (!stored->id)
        return TUNE_OK;
    TRY(inherit_rows(out, err));
    if (!t->run->is_in_runoff)
        return choose_first_stage(out, err);
    t->stage = STAGE_FINALS;
    out->settled_winner = stored->settled ? t->stored_winner : NO_POINT;
    return TUNE_OK;
}

void task_setup_free(task_setup *s)
{
    space_destroy(s->searched);
    space_destroy(s->allowed);
    buffer_free(&s->stored);
    buffer_free(&s->retries);
}
