#include "engine/task.h"

#include "engine/job_parts.h"
#include "engine/reference.h"
#include "lua/spec/spec_metrics.h"

#include <math.h>

bool run_can_launch(const run_context *run, const config *c, const size *size)
{
    spec *spec = run->options.spec;
    const setting at = {size, &run->options.backend->device, c};
    bool allowed = c->variant < 0; /* constraints do not bind the reference or the checker */
    launch_plan plan;
    if ((!allowed && spec_allows(spec, at, &allowed, NULL) != TUNE_OK) || !allowed ||
        spec_launch(spec, at, &plan, NULL) != TUNE_OK ||
        launch_plan_fits(&plan, NULL, at.device, NULL) != TUNE_OK)
        return false;
    SCOPED(unit) u = {0};
    return !spec_unit_needs_size(spec, c->variant) || spec_unit(spec, at, &u, NULL) == TUNE_OK;
}

tune_status task_served_key(const task *t, point point, served_key *out, tune_error *err)
{
    run_context *r = t->run;
    buffer_truncate(&r->json, 0);
    point_write_json(r->layout, point, &r->json);
    *out = (served_key){r->kernel.id, r->own_hash, buffer_text(&r->json)};
    return buffer_status(&r->json, err);
}

tune_status task_submit(task *t, race_kind kind, const point_list *entrants, card_set cards,
                        tune_error *err)
{
    const point first = entrants->points[0];
    job *j;
    TRY(hints_add_compiled(t->run->hints, first, err));
    TRY(job_create(kind, &t->work, entrants->points, entrants->count, &j, err));
    j->reference.point = reference_point(t->run->layout, &t->work);
    j->avoided_cards = ~cards;
    j->urgent = kind != RACE_SCREEN || first == t->report->default_config.point;
    for (int i = 0; i < t->report->compared_count; i++)
        j->urgent |= first == t->report->compared[i].point;
    return task_submit_job(t, j, err);
}

tune_status task_submit_first_look(task *t, point point, tune_error *err)
{
    return task_submit(t, RACE_SCREEN, &(point_list){{point}, 1}, ANY_CARD, err);
}

tune_status task_submit_job(task *t, job *j, tune_error *err)
{
    t->jobs_out++;
    t->checks_out += !race_is_timed(j->kind);
    return job_parts_submit(t->run, j, err);
}

tune_status task_add_metrics(const task *t, point point, outcome *result, tune_error *err)
{
    const trial *earlier = trials_find(&t->trials, point);
    if (earlier && outcome_energy(result).joules == 0)
        outcome_set_energy(result, earlier->result.energy);
    if (!spec_has_metrics(t->run->options.spec))
        return TUNE_OK;
    config c;
    point_to_config(t->run->layout, point, &c);
    return spec_add_metrics(t->run->options.spec, task_setting(t, &c), result, err);
}

tune_status task_put_trial(task *t, point point, const outcome *result, trial **out,
                           tune_error *err)
{
    const observation seen = {point, trials_cost(&t->trials, result)};
    if (!trials_find(&t->trials, point))
        TRY(hints_add_result(t->run->hints, t->hint_source, seen, err));
    TRY(trials_put(&t->trials, point, result, out, err));
    if (trial_is_correct(*out) && (t->work.best_us == 0 || result->time_us < t->work.best_us))
        t->work.best_us = result->time_us;
    return TUNE_OK;
}

tune_status task_complete_row(const task *t, journal_row *row, tune_error *err)
{
    config c;
    point_to_config(t->run->layout, row->point, &c);
    row->report = t->report;
    return spec_code_hash(t->run->options.spec, task_setting(t, &c), &t->work.problem, &row->code,
                          err);
}

tune_status task_record(task *t, const entrant *e, bool is_finalist, tune_error *err)
{
    run_context *r = t->run;
    const bool is_new = !trials_find(&t->trials, e->point);
    t->report->measured += is_new;
    r->tried += is_new;
    r->failed += e->result.verdict != VERDICT_OK;
    journal_row row = {.point = e->point, .result = e->result, .is_finalist = is_finalist};
    TRY(task_add_metrics(t, e->point, &row.result, err));
    trial *c;
    TRY(task_put_trial(t, e->point, &row.result, &c, err));
    c->timing_group = r->options.backend->gpu_count > 1 ? 1 + e->card : 0;
    c->is_time_trusted |= is_finalist;
    row.replaces_fault = c->replaces_fault;
    TRY(task_complete_row(t, &row, err));
    TRY(journal_add(&r->journal, &row, err));
    if (!e->result.is_flaky)
        return TUNE_OK;
    TRY(map_put(r->flaky, e->point, 0, err));
    return journal_save(&r->journal, err); /* other sizes learn of it from the database */
}

tune_status task_confine(task *t, point point, const size *size, const outcome *failure,
                         tune_error *err)
{
    const run_options *o = &t->run->options;
    const served_sizes voiding = {domain_of_one(size), .failed_size = *size};
    served_key key;
    TRY(task_served_key(t, point, &key, err));
    TRY(db_begin(o->db, err));
    TRY(db_end(o->db, db_put_served(o->db, key, t->report->stored.id, &voiding, failure, err),
               err));
    const size_report there = size_report_blank(o, size);
    o->observer.failure(o->observer.context, &there, point, failure);
    return TUNE_OK;
}

tune_status task_disqualify(task *t, point point, const outcome *failure, tune_error *err)
{
    if (t->is_untuned) {
        trial *failed;
        TRY(trials_put(&t->trials, point, failure, &failed, err));
        return task_confine(t, point, &t->work.size, failure, err);
    }
    entrant e = {.point = point, .result = *failure};
    e.result.needs = trials_find(&t->trials, point)->needs;
    t->report->stored.settled = false;
    return task_record(t, &e, false, err);
}

void task_leave_finals(task *t)
{
    t->report->stored.settled = true;
    t->stage = task_is_measured(t) ? STAGE_CHECKS : STAGE_ENDED;
}

static config_result result_or_none(const trial *c)
{
    return c ? c->result : (config_result){.point = NO_POINT};
}

void task_fill_report(task *t)
{
    size_report *report = t->report;
    const trials *all = &t->trials;
    spec *spec = t->run->options.spec;
    const bool had_final =
        t->stage == STAGE_ENDED || (t->stage == STAGE_CHECKS && report->stored.settled);
    const trial *winner = had_final ? trials_find(all, t->stored_winner) : NULL;
    report->stored.settled = trial_is_correct(winner);
    if (!report->stored.settled)
        winner = trials_best(all, NULL);
    report->reference_s = fmax(report->reference_s, t->work.reference_s);
    report->local_libraries = t->work.problem.local_libraries;
    report->winner = result_or_none(winner);
    report->winner_is_checked = winner && winner->passed == PASSED_DEEP_CHECK;
    report->winner_error = winner ? winner->max_error : 0;
    const bool was_searched = winner && spec_searches(spec, winner->result.point);
    report->searched = result_or_none(was_searched ? winner : trials_best(all, spec));
    report->fastest = result_or_none(trials_find(all, report->fastest.point));
    report->default_config = result_or_none(trials_find(all, report->default_config.point));
    for (int i = 0; i < report->compared_count; i++)
        report->compared[i] = result_or_none(trials_find(all, report->compared[i].point));
    FOR_EACH_TRIAL (c, all)
        report->verdicts[c->result.verdict]++;
    const bool has_result = t->run->options.only_verifies ? winner != NULL : report->stored.settled;
    if (!report->error && t->stage == STAGE_ENDED) /* else it stays TUNE_INTERRUPTED */
        report->status = has_result ? TUNE_OK : TUNE_FAILED;
}
