/* run.c - the coordinator's loop. Several sizes are at work at once, so that one compile serves
 * them all and the pool has something to do while any of them waits. Likewise, each model
 * of GPU has a `run` of its own, and one loop turns them all. */
#include "engine/run_parts.h"

#include "base/clock.h"
#include "base/hash.h"
#include "lua/spec/stored_spec.h"

#include <stdlib.h>
#include <sys/param.h>

/* The most work that a SIGKILL can lose, and so also the longest sleep. */
#define SAVE_EVERY_S 0.1

struct run_group {
    int count;
    run runs[];
};

tune_status run_served_key(const run *r, point point, buffer *json, served_key *out,
                           tune_error *err)
{
    config c;
    point_to_config(r->layout, point, &c);
    buffer_truncate(json, 0);
    config_write_json(r->layout, &c, json);
    *out = (served_key){r->kernel.id, r->own_hash, buffer_text(json)};
    return buffer_status(json, err);
}

static tune_status store_spec(run *r, tune_error *err)
{
    db *d = r->options.db;
    int64_t stale = 0;
    TRY(db_begin(d, err));
    TRY(db_end(d, spec_store(d, r->options.spec, &r->kernel, &stale, err), err));
    if (stale)
        notify_note(&r->options.notices,
                    "%s has changed: %lld stored results are stale and serve only as hints",
                    spec_about(r->options.spec)->label, (long long)stale);
    return TUNE_OK;
}

static uint64_t hash_search(const run *r)
{
    const run_options *o = &r->options;
    const uint64_t facts[] = {r->kernel.files_hash, bundle_hash(o->strategy), o->budget, o->seed,
                              o->backend->hash + spec_set_hash(o->spec)};
    return hash_real(hash_bytes(0, facts, sizeof facts), o->budget_s);
}

static void tell_of_reference(run *r, const task *t)
{
    if (r->first->told_of_reference || t->phase == ENDED ||
        r->options.backend->origin != ORIGIN_MEASURED ||
        t->work.reference.variant == REFERENCE_VARIANT || !spec_about(r->options.spec)->has_output)
        return;
    r->first->told_of_reference = true;
    buffer text = {0};
    buffer_printf(&text, "the spec has no reference, so outputs are checked against those of %s",
                  t->report->default_config.point == NO_POINT ? "" : "its default, ");
    config_write(r->layout, &t->work.reference, &text);
    if (t->report->default_config.point == NO_POINT)
        buffer_add_text(&text, ", or else of the next that runs");
    notify_note(&r->options.notices, "%s", buffer_text(&text));
    buffer_free(&text);
}

/* The next size shares the time that is left with those that will follow in its place. */
static double next_deadline(const run *r)
{
    if (r->options.budget_s == 0)
        return 0;
    const size_t turns = howmany(r->options.size_count - r->started, MAX_ACTIVE_SIZES);
    const double now = clock_now();
    return now + (r->start + r->options.budget_s - now) / (double)turns;
}

static size_report blank_report(const run *r, size_t position)
{
    return (size_report){.size = r->options.sizes[position],
                         .status = TUNE_INTERRUPTED,
                         .stored.device = r->options.backend->device,
                         .winner.point = NO_POINT,
                         .searched.point = NO_POINT,
                         .default_config.point = NO_POINT};
}

/* A size that has ended may have a winner that has since turned out to be flaky at another. */
static tune_status reopen_sizes(run *r, tune_error *err)
{
    const map *flaky = &r->first->flaky;
    if (r->flaky_seen == flaky->count || r->options.only_verifies ||
        r->options.backend->loss.status != TUNE_OK)
        return TUNE_OK;
    r->flaky_seen = flaky->count;
    for (size_t i = 0; i < r->started; i++) {
        size_report *report = &r->reports[i];
        if (report->status != TUNE_OK || !map_find(flaky, report->winner.point, NULL))
            continue;
        const int measured = report->measured;
        *report = blank_report(r, i);
        report->measured = measured;
        r->progress.sizes_done--;
        r->is_over = false;
        buffer_add(&r->reopened, &i, sizeof i);
    }
    return buffer_status(&r->reopened, err);
}

static bool has_size_to_start(const run *r)
{
    return r->reopened.length > 0 || r->started < r->options.size_count;
}

static tune_status start_size(run *r, tune_error *err)
{
    const size_t waiting = ITEM_COUNT(size_t, &r->reopened);
    const double deadline = waiting ? 0 : next_deadline(r);
    const size_t position = waiting ? ITEMS(size_t, &r->reopened)[waiting - 1] : r->started++;
    if (waiting)
        buffer_truncate(&r->reopened, (waiting - 1) * sizeof(size_t));
    task *t = NULL;
    const tune_status status =
        task_start(r, &r->reports[position], deadline, r->options.fresh && !waiting, &t, err);
    if (t)
        r->active[r->active_count++] = t;
    if (t && status == TUNE_OK)
        tell_of_reference(r, t);
    return status;
}

static void retire(run *r, int position)
{
    task *t = r->active[position];
    task_fill_report(t);
    r->active_count--;
    for (int i = position; i < r->active_count; i++)
        r->active[i] = r->active[i + 1];
    task_destroy(t);
}

static void note_leader(run *r, const task *t)
{
    if (t->work.best_us == 0 || (r->leading && t->report < r->leading))
        return;
    r->leading = t->report;
    r->progress.leading_size = t->work.size;
    r->progress.leading_us = t->work.best_us;
    r->progress.leading_flops = t->work.problem.flops;
    r->progress.leading_bytes = t->work.problem.bytes;
}

static tune_status advance_sizes(run *r, tune_error *err)
{
    for (int i = 0; i < r->active_count; i++) {
        task *t = r->active[i];
        TRY(task_advance(t, err));
        note_leader(r, t);
        if (t->phase != ENDED || t->jobs_out > 0)
            continue;
        TRY(journal_save(r, err));
        const size_report *report = t->report;
        retire(r, i--);
        r->progress.sizes_done++;
        r->options.observer.size_ended(r->options.observer.context, report);
    }
    return TUNE_OK;
}

/* Sizes that have not started are taken to need what the others need on average. */
static uint64_t guess_left(const run *r)
{
    uint64_t left = 0;
    for (int i = 0; i < r->active_count; i++) {
        const task *t = r->active[i];
        if (t->phase != SEARCHING)
            continue;
        if (search_expected(t->search) == 0)
            return UINT64_MAX;
        left += search_expected(t->search) - search_requested(t->search) + (uint64_t)t->jobs_out;
    }
    return left +
           (r->progress.done + left) / MAX(r->started, 1) * (r->options.size_count - r->started);
}

static void tell_progress(const run *runs, int count)
{
    run_progress all = runs->progress;
    all.done = all.failed = all.left = all.sizes_done = 0;
    for (const run *r = runs; r < runs + count; r++) {
        if (r->unsaved.length > 0)
            return;
        all.done += r->progress.done;
        all.failed += r->progress.failed;
        all.sizes_done += r->progress.sizes_done;
        if (!r->is_over && __builtin_add_overflow(all.left, guess_left(r), &all.left))
            all.left = UINT64_MAX;
    }
    runs->options.observer.progress(runs->options.observer.context, &all);
}

static tune_status begin_run(run *r, tune_error *err)
{
    if (*r->options.backend->caveat)
        notify_note(&r->options.notices, "%s", r->options.backend->caveat);
    if (r == r->first)
        TRY(store_spec(r, err));
    r->kernel = r->first->kernel;
    r->own_hash = spec_own_hash(spec_files(r->options.spec));
    r->start = clock_now();
    r->search_hash = hash_search(r);
    return hints_list_sources(r, err);
}

static tune_status give_out_jobs(run *r, tune_error *err)
{
    TRY(reopen_sizes(r, err));
    if (r->is_over)
        return TUNE_OK;
    while (r->active_count < MAX_ACTIVE_SIZES && has_size_to_start(r))
        TRY(start_size(r, err));
    TRY(advance_sizes(r, err));
    r->is_over = r->progress.sizes_done == r->options.size_count;
    return TUNE_OK;
}

static bool is_waiting_for_jobs(const run *r)
{
    for (int i = 0; i < r->active_count; i++)
        if (r->active[i]->phase == VETTING && !r->is_vetting) /* its turn has just come */
            return false;
    return r->active_count > 0;
}

static tune_status take_next_job(run *r, tune_error *err)
{
    backend *backend = r->options.backend;
    job *j = backend_collect(backend);
    if (!j && backend->loss.status != TUNE_OK) {
        r->is_over = true;
        backend_drop_jobs(backend);
    }
    const tune_status status = j ? task_take(j->work->owner, j, err) : TUNE_OK;
    job_destroy(j);
    const bool is_due = clock_now() - r->last_save >= SAVE_EVERY_S / 2;
    return status == TUNE_OK && is_due ? journal_save(r, err) : status;
}

tune_status run_step(run_group *group, bool *is_over, tune_error *err)
{
    run *runs = group->runs;
    bool all_over = true, may_sleep = true;
    for (run *r = runs; r < runs + group->count; r++) {
        TRY(give_out_jobs(r, err));
        all_over &= r->is_over;
        may_sleep &= r->is_over || is_waiting_for_jobs(r);
    }
    *is_over = all_over;
    if (all_over)
        return TUNE_OK;
    backend *first = runs->options.backend;
    if (first->advance)
        TRY(first->advance(first, may_sleep ? SAVE_EVERY_S / 2 : 0, err));
    for (run *r = runs; r < runs + group->count; r++)
        TRY(take_next_job(r, err));
    tell_progress(runs, group->count);
    return TUNE_OK;
}

/* Whatever stopped the run, keep what it measured. Losing that is the graver news. */
static tune_status end_run(run *r, tune_status status, tune_error *err)
{
    tune_error unsaved;
    if (status != TUNE_DATABASE && journal_save(r, &unsaved) != TUNE_OK)
        status = fail(err, unsaved.status, "%s", unsaved.message);
    while (r->active_count > 0)
        retire(r, 0);
    hints_free(r);
    buffer_free(&r->unsaved);
    buffer_free(&r->reopened);
    map_free(&r->vetted);
    map_free(&r->flaky);
    return status;
}

tune_status run_begin(const run_options *options, size_report *reports, run_group **out,
                      tune_error *err)
{
    const size_t count = (size_t)backend_count(options->backend);
    run_group *group = *out = calloc(1, sizeof *group + count * sizeof(run));
    if (!group)
        return fail_no_memory(err);
    for (backend *backend = options->backend; backend; backend = backend->next) {
        run *r = &group->runs[group->count++];
        *r = (run){.options = *options,
                   .reports = reports,
                   .first = group->runs,
                   .layout = &spec_about(options->spec)->layout};
        r->options.backend = backend;
        for (size_t i = 0; i < options->size_count; i++)
            *reports++ = blank_report(r, i);
    }
    for (int i = 0; i < group->count; i++)
        TRY(begin_run(&group->runs[i], err));
    return TUNE_OK;
}

tune_status run_end(run_group *group, tune_status status, tune_error *err)
{
    for (int i = 0; group && i < group->count; i++)
        status = end_run(&group->runs[i], status, err);
    free(group);
    return status;
}

void size_report_free(size_report *report)
{
    free(report->problem);
    report->problem = NULL;
}
