#include "engine/journal.h"

#include "base/clock.h"
#include "db/checks.h"
#include "db/objectives.h"

void journal_free(journal *j)
{
    buffer_free(&j->rows);
    buffer_free(&j->programs);
    map_free(&j->known_units);
    buffer_free(&j->json);
}

tune_status journal_add(journal *j, const journal_row *row, tune_error *err)
{
    buffer_add(&j->rows, row, sizeof *row);
    return buffer_status(&j->rows, err);
}

tune_status journal_add_program(journal *j, const entrant *e, tune_error *err)
{
    if (!e->build || e->result.verdict != VERDICT_OK || map_find(&j->known_units, e->unit, NULL))
        return TUNE_OK;
    buffer_add(&j->programs, &e->unit, sizeof e->unit);
    program_pack(build_program(e->build), &j->programs);
    TRY(buffer_status(&j->programs, err));
    return map_put(&j->known_units, e->unit, 0, err);
}

static tune_status write_programs(const journal *j, tune_error *err)
{
    for (wire_reader r = wire_reader_of(&j->programs); r.left > 0;) {
        uint64_t unit;
        SCOPED(program) p = {0};
        wire_get(&r, &unit, sizeof unit);
        if (!program_unpack(&r, &p))
            return fail_no_memory(err);
        TRY(db_put_program(j->options->db, unit, j->options->backend->device.arch, &p, err));
    }
    return TUNE_OK;
}

/* *out borrows from j->json. */
static tune_status to_stored_row(journal *j, const journal_row *row, stored_row *out,
                                 tune_error *err)
{
    const layout *layout = &spec_about(j->options->spec)->layout;
    const backend *backend = j->options->backend;
    buffer_truncate(&j->json, 0);
    point_write_json(layout, row->point, &j->json);
    /* A failed compile that may be the machine's fault gets no version, so the next run retries. */
    const bool may_compile_later =
        row->result.transient && row->result.verdict != VERDICT_OVER_LIMIT;
    *out = (stored_row){
        .config = j->json.data,
        .code = row->code,
        .result = row->result,
        .finalist = row->is_finalist,
        /* Another run may have seen it go wrong meanwhile. */
        .keeps_stored_fault = backend->origin == ORIGIN_MEASURED && !row->replaces_fault,
        .driver = backend->driver,
        .nvrtc = may_compile_later ? 0 : backend->nvrtc,
    };
    return buffer_recover(&j->json, err);
}

tune_status journal_set_winner(journal *j, const journal_row *row, tune_error *err)
{
    stored_row stored;
    TRY(to_stored_row(j, row, &stored, err));
    return db_set_winner(j->options->db, &row->report->stored, &stored, err);
}

static tune_status write_rows_of(journal *j, size_report *report, tune_error *err)
{
    db *d = j->options->db;
    bool has_results = false, has_metrics = false;
    for (size_t i = 0; i < ITEM_COUNT(journal_row, &j->rows); i++) {
        const journal_row *row = &ITEMS(journal_row, &j->rows)[i];
        if (row->report != report)
            continue;
        if (!has_results && row->kind == ROW_WHOLE)
            TRY(db_put_problem(d, j->kernel.id, &report->stored, err));
        has_results |= row->kind == ROW_WHOLE;
        stored_row stored;
        TRY(to_stored_row(j, row, &stored, err));
        if (row->kind == ROW_WHOLE)
            TRY(db_put_row(d, j->kernel, report->stored.id, &stored, err));
        has_metrics |= row->kind == ROW_METRICS;
        if (row->kind == ROW_METRICS)
            TRY(db_put_metrics(d, report->stored.id, &stored, err));
        if (row->kind == ROW_CHECK || row->result.is_flaky)
            TRY(db_put_check(d, j->kernel.id, report->stored.id, &stored, err));
    }
    if (has_results)
        return db_update_winner(d, report->stored.id, err);
    return has_metrics ? db_review_winners(d, report->stored.id, err) : TUNE_OK;
}

/* In the order of the run's sizes, the first after `after` (or NULL) that has rows; or NULL. */
static size_report *next_report(const journal *j, const size_report *after)
{
    size_report *next = NULL;
    for (size_t i = 0; i < ITEM_COUNT(journal_row, &j->rows); i++) {
        size_report *report = ITEMS(journal_row, &j->rows)[i].report;
        if ((!after || report > after) && (!next || report < next))
            next = report;
    }
    return next;
}

tune_status journal_begin_save(journal *j, tune_error *err)
{
    TRY(db_begin(j->options->db, err));
    tune_status status = write_programs(j, err);
    for (size_report *report = NULL; status == TUNE_OK && (report = next_report(j, report));)
        status = write_rows_of(j, report, err);
    return status == TUNE_OK ? TUNE_OK : db_end(j->options->db, status, err);
}

tune_status journal_end_save(journal *j, tune_status status, tune_error *err)
{
    TRY(db_end(j->options->db, status, err));
    j->last_save = clock_now();
    const run_observer *observer = &j->options->observer;
    for (size_t i = 0; i < ITEM_COUNT(journal_row, &j->rows); i++) {
        const journal_row *row = &ITEMS(journal_row, &j->rows)[i];
        if (row->result.verdict != VERDICT_OK)
            observer->failure(observer->context, row->report, row->point, &row->result);
    }
    buffer_truncate(&j->rows, 0);
    buffer_truncate(&j->programs, 0);
    return TUNE_OK;
}

tune_status journal_save(journal *j, tune_error *err)
{
    if (j->rows.length == 0)
        return TUNE_OK;
    TRY(journal_begin_save(j, err));
    return journal_end_save(j, TUNE_OK, err);
}
