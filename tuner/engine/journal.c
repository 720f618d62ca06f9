/* journal.c - a run's results on their way into the database. */
#include "engine/run_parts.h"

#include "base/clock.h"

typedef struct {
    task *task;
    point point;
    uint64_t code;
    outcome result;
    bool finalist;
    bool replaces_fault;
    bool is_check; /* it says only that a row passed the deep check */
} unsaved_row;

static tune_status code_of(const task *t, point point, uint64_t *code, tune_error *err)
{
    config c;
    point_to_config(t->run->layout, point, &c);
    return spec_code_hash(t->run->options.spec, setting_of(t, &c), &t->work.problem, code, err);
}

static tune_status add(unsaved_row row, tune_error *err)
{
    TRY(code_of(row.task, row.point, &row.code, err));
    buffer_add(&row.task->run->unsaved, &row, sizeof row);
    return buffer_status(&row.task->run->unsaved, err);
}

tune_status journal_add(task *t, const entrant *e, bool finalist, tune_error *err)
{
    const bool replaces_fault = task_has_old_fault(t, e->point, OLD_FAULT_CLEARED);
    return add((unsaved_row){t, e->point, .result = e->result, .finalist = finalist,
                             .replaces_fault = replaces_fault},
               err);
}

tune_status journal_add_check(task *t, const trial *passed, tune_error *err)
{
    return add((unsaved_row){t, passed->standing.point, .result.max_error = passed->max_error,
                             .is_check = true},
               err);
}

static tune_status put_row(const run *r, const unsaved_row *u, const stored_row *row,
                           tune_error *err)
{
    const int64_t problem = u->task->report->stored.id;
    if (!u->is_check)
        TRY(db_put_row(r->options.db, r->kernel, problem, row, err));
    if (u->is_check || u->result.is_flaky)
        TRY(db_put_check(r->options.db, r->kernel.id, problem, row, err));
    return TUNE_OK;
}

/* With `crown`, the row is already in and becomes the winner. */
static tune_status write_row(const run *r, const unsaved_row *u, bool crown, tune_error *err)
{
    config c;
    buffer json = {0};
    point_to_config(r->layout, u->point, &c);
    config_write_json(r->layout, &c, &json);
    const backend *backend = r->options.backend;
    const stored_row row = {
        .config = json.data,
        .code = u->code,
        .result = u->result,
        .finalist = u->finalist,
        /* Another run may have seen it go wrong meanwhile. */
        .keeps_stored_fault = backend->origin == ORIGIN_MEASURED && !u->replaces_fault,
        .driver = backend->driver,
        /* A compile error that no compiler's version answers for is tried again by the next run. */
        .nvrtc =
            u->result.transient && u->result.verdict != VERDICT_OVER_LIMIT ? 0 : backend->nvrtc,
    };
    const tune_status status = json.failed ? fail_no_memory(err)
                               : crown
                                   ? db_crown(r->options.db, &u->task->report->stored, &row, err)
                                   : put_row(r, u, &row, err);
    buffer_free(&json);
    return status;
}

static tune_status write_rows_of(task *t, tune_error *err)
{
    const run *r = t->run;
    const unsaved_row *rows = ITEMS(unsaved_row, &r->unsaved);
    bool any = false;
    for (size_t i = 0; i < ITEM_COUNT(unsaved_row, &r->unsaved); i++) {
        if (rows[i].task != t)
            continue;
        if (!any && !rows[i].is_check)
            TRY(db_put_problem(r->options.db, r->kernel.id, &t->report->stored, err));
        any |= !rows[i].is_check;
        TRY(write_row(r, &rows[i], false, err));
    }
    return any ? db_reconsider_winner(r->options.db, t->report->stored.id, err) : TUNE_OK;
}

typedef struct {
    const task *task;
    double time_us;
    bool found;
} rival_search;

static tune_status note_rival(const stored_row *row, void *context, tune_error *err)
{
    (void)err;
    rival_search *s = context;
    s->found |= row->winner && row->result.time_us < s->time_us &&
                !task_find(s->task, point_of_json(s->task->run->layout, row->config));
    return TUNE_OK;
}

static tune_status write_ending(task *t, const entrant *winner, tune_error *err)
{
    const run *r = t->run;
    db *d = r->options.db;
    TRY(db_put_problem(d, r->kernel.id, &t->report->stored, err));
    TRY(slices_mark_finished(t, err));
    if (!winner)
        return TUNE_OK;
    /* Another tuner may since have stored a faster one. The next run holds a final with both.
     * To a fresh run, old rows are unknown too, and count for nothing. */
    rival_search rival = {t, winner->result.time_us, false};
    if (t->report->stored.origin == ORIGIN_MEASURED && !t->is_fresh)
        TRY(db_each_row(d, t->report->stored.id, ROWS_AS_STORED, note_rival, &rival, err));
    if (rival.found)
        return TUNE_OK;
    unsaved_row row = {.task = t, .point = winner->point};
    TRY(code_of(t, winner->point, &row.code, err));
    TRY(write_row(r, &row, true, err));
    if (!winner->build)
        return TUNE_OK;
    return db_put_program(d, winner->unit, r->options.backend->device.arch,
                          build_program(winner->build), err);
}

static tune_status write_rows(run *r, tune_error *err)
{
    for (int i = 0; i < r->active_count; i++)
        TRY(write_rows_of(r->active[i], err));
    return TUNE_OK;
}

static tune_status begin_save(run *r, tune_error *err)
{
    TRY(db_begin(r->options.db, err));
    const tune_status status = write_rows(r, err);
    return status == TUNE_OK ? TUNE_OK : db_end(r->options.db, status, err);
}

static tune_status end_save(run *r, tune_status status, tune_error *err)
{
    TRY(db_end(r->options.db, status, err));
    r->last_save = clock_now();
    const run_observer *observer = &r->options.observer;
    for (size_t i = 0; i < ITEM_COUNT(unsaved_row, &r->unsaved); i++) {
        const unsaved_row *row = &ITEMS(unsaved_row, &r->unsaved)[i];
        if (row->result.verdict != VERDICT_OK)
            observer->failure(observer->context, row->task->report, row->point, &row->result);
    }
    buffer_truncate(&r->unsaved, 0);
    return TUNE_OK;
}

tune_status journal_save(run *r, tune_error *err)
{
    if (r->unsaved.length == 0)
        return TUNE_OK;
    TRY(begin_save(r, err));
    return end_save(r, TUNE_OK, err);
}

tune_status journal_save_with(task *t, journal_writer *write, tune_error *err)
{
    TRY(begin_save(t->run, err));
    return end_save(t->run, write(t, err), err);
}

tune_status journal_save_ending(task *t, const entrant *winner, tune_error *err)
{
    TRY(begin_save(t->run, err));
    return end_save(t->run, write_ending(t, winner, err), err);
}
