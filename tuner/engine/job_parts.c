#include "engine/job_parts.h"

#include "engine/reference.h"
#include "lua/spec/spec_work.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Of the configurations that may stand in for a reference: how many may fail, and how far down the
 * space they are looked for. */
enum { MOST_FAILED_REFERENCES = 8, MOST_PASSED_OVER = 4096 };

static uint64_t work_key_of(const run_context *run, point point)
{
    config c;
    point_to_config(run->layout, point, &c);
    return spec_work_key(run->options.spec, &c);
}

/* The whole's reference and then the space's configurations in order, each changed to do the work
 * of `own`: the first of those that can be launched and has not failed. *out stays if none is. */
static tune_status find_stand_in(const run_context *run, const workload *part, const config *own,
                                 space *allowed, config *out, tune_error *err)
{
    SCOPED(map) seen = {0};
    config c = part->whole->reference;
    point at = NO_POINT;
    for (int tried = 0; tried < MOST_PASSED_OVER; tried++) {
        spec_copy_work(run->options.spec, own, &c);
        if (spec_work_key(run->options.spec, &c) == part->work_key &&
            run_can_launch(run, &c, &part->size))
            TRY(map_put(&seen, point_of_config(run->layout, &c), 0, err));
        if (seen.count > (size_t)part->failed_references) {
            *out = c;
            break;
        }
        TRY(space_next(allowed, &at, err));
        if (at == NO_POINT)
            break;
        point_to_config(run->layout, at, &c);
    }
    return TUNE_OK;
}

/* As a last resort, the configuration is compared with itself. */
static tune_status choose_reference(const run_context *run, workload *part, point own,
                                    tune_error *err)
{
    part->reference_has_run = false;
    if (part->whole->reference.variant == REFERENCE_VARIANT) {
        part->reference = (config){REFERENCE_VARIANT, .work = 1 + own};
        return TUNE_OK;
    }
    config c;
    point_to_config(run->layout, own, &c);
    part->reference = c;
    if (part->failed_references >= MOST_FAILED_REFERENCES)
        return TUNE_OK;
    space *allowed;
    TRY(spec_space(run->options.spec, (setting){&part->size, &run->options.backend->device, NULL},
                   &allowed, err));
    const tune_status status = find_stand_in(run, part, &c, allowed, &part->reference, err);
    space_destroy(allowed);
    return status;
}

static tune_status set_up_part(const run_context *run, workload *part, point own, tune_error *err)
{
    spec *spec = run->options.spec;
    config c;
    point_to_config(run->layout, own, &c);
    TRY(spec_problem_with(spec, (setting){&part->size, &run->options.backend->device, &c},
                          part->inputs, &part->problem, err));
    SCOPED(buffer) data = spec_take_data(spec);
    part->problem.hash = hash_int(part->problem.hash, part->work_key);
    part->problem.plan.leniency = part->whole->problem.plan.leniency;
    part->problem.plan.baseline = part->whole->problem.plan.baseline;
    TRY(workload_share_data(part, &data, err));
    return choose_reference(run, part, own, err);
}

/* The part of `whole` for the work that `own` does. */
static tune_status find_part(const run_context *run, workload *whole, point own, workload **out,
                             tune_error *err)
{
    const uint64_t key = work_key_of(run, own);
    for (*out = whole->next_part; *out; *out = (*out)->next_part)
        if ((*out)->work_key == key)
            return TUNE_OK;
    workload *part = *out = calloc(1, sizeof *part);
    if (!part)
        return fail_no_memory(err);
    *part = (workload){whole->size,
                       whole->inputs,
                       .owner = whole->owner,
                       .whole = whole,
                       .next_part = whole->next_part,
                       .work_key = key};
    whole->next_part = part;
    return set_up_part(run, part, own, err);
}

static tune_status submit_part(const run_context *run, job *whole, workload *work,
                               const point_list *entrants, tune_error *err)
{
    job *part;
    TRY(job_create(whole->kind, work, entrants->points, entrants->count, &part, err));
    work->best_us = whole->work->best_us;
    work->drops_none = whole->work->drops_none;
    work->deadline = whole->work->deadline;
    part->reference.point = reference_point(run->layout, work);
    part->owns_work = whole->owns_work;
    part->sanitizer = whole->sanitizer;
    part->urgent = whole->urgent;
    part->avoided_cards = whole->avoided_cards;
    part->whole = whole;
    whole->parts_left++;
    return backend_submit(run->options.backend, part, err);
}

static tune_status submit_parts(const run_context *run, job *whole, tune_error *err)
{
    /* Cards differ, and the times of a final are compared. */
    if (whole->kind == RACE_FINAL || whole->kind == RACE_ENERGY)
        whole->avoided_cards = ~card_bit(0);
    uint64_t keys[MAX_ENTRANTS] = {0};
    for (int i = 0; i < whole->count; i++)
        keys[i] = work_key_of(run, whole->entrants[i].point);
    point_list sent = {0};
    for (int first = 0; first < whole->count; first++) {
        if (point_list_has(&sent, whole->entrants[first].point))
            continue;
        point_list alike = {0};
        for (int i = first; i < whole->count; i++)
            if (keys[i] == keys[first]) {
                point_list_add(&alike, whole->entrants[i].point);
                point_list_add(&sent, whole->entrants[i].point);
            }
        workload *work;
        TRY(find_part(run, whole->work, alike.points[0], &work, err));
        TRY(submit_part(run, whole, work, &alike, err));
    }
    return TUNE_OK;
}

tune_status job_parts_submit(const run_context *run, job *j, tune_error *err)
{
    backend *backend = run->options.backend;
    if (!spec_work_varies(run->options.spec) || backend->origin != ORIGIN_MEASURED ||
        j->is_own_reference)
        return backend_submit(backend, j, err);
    tune_status status = submit_parts(run, j, err);
    /* The spec may have no problem for this work here. The job then comes back with that error. */
    if (status == TUNE_TOO_LARGE ||
        (j->owns_work && spec_failed_only_here(run->options.spec, status))) {
        j->error = *err;
        if (j->parts_left == 0)
            TAILQ_INSERT_TAIL(&backend->finished, j, link);
        return TUNE_OK;
    }
    if (j->parts_left == 0)
        job_destroy(j);
    return status;
}

/* A stand-in that has failed gives way to the next. One that was checked against itself has only
 * itself to blame. */
static tune_status replace_stand_in(const run_context *run, job *part, bool *is_sent_again,
                                    tune_error *err)
{
    workload *work = part->work;
    const point failed = part->reference.point;
    if (failed == reference_point(run->layout, work)) {
        work->failed_references++;
        TRY(choose_reference(run, work, part->entrants->point, err));
    }
    if (part->count == 1 && part->entrants->point == failed) {
        const resources needs = part->entrants->result.needs;
        part->entrants->result = part->reference.result;
        part->entrants->result.needs = needs;
        part->reference.result = (outcome){0};
        return TUNE_OK;
    }
    const point_list entrants = job_points(part);
    *is_sent_again = part->count == 1 || work->failed_references <= MOST_FAILED_REFERENCES;
    return *is_sent_again ? submit_part(run, part->whole, work, &entrants, err) : TUNE_OK;
}

static void add_to_whole(job *part)
{
    job *whole = part->whole;
    for (entrant *from = part->entrants; from < part->entrants + part->count; from++)
        for (entrant *to = whole->entrants; to < whole->entrants + whole->count; to++)
            if (to->point == from->point) {
                *to = *from;
                *from = (entrant){.point = to->point};
                break;
            }
    whole->cancelled |= part->cancelled;
    whole->work->reference_s = fmax(whole->work->reference_s, part->work->reference_s);
    if (part->error.status != TUNE_OK)
        whole->error = part->error;
    if (part->reference.result.verdict != VERDICT_OK)
        whole->reference.result = part->reference.result;
    if (part->weakness.kind > whole->weakness.kind)
        whole->weakness = part->weakness;
    if (whole->baseline.time_us == 0) {
        whole->baseline = part->baseline;
        whole->tuned_baseline_us = part->tuned_baseline_us;
        memcpy(whole->baseline_name, part->baseline_name, sizeof whole->baseline_name);
    }
}

tune_status job_parts_collect(const run_context *run, job *j, job **out, tune_error *err)
{
    *out = j->whole ? NULL : j;
    if (!j->whole)
        return TUNE_OK;
    bool is_sent_again = false;
    tune_status status = TUNE_OK;
    if (j->reference.result.verdict != VERDICT_OK && j->reference.point != NO_POINT &&
        !j->owns_work && !j->cancelled)
        status = replace_stand_in(run, j, &is_sent_again, err);
    if (!is_sent_again)
        add_to_whole(j);
    if (status == TUNE_OK && j->whole->parts_left == 1) {
        *out = j->whole;
        j->whole = NULL;
    }
    job_destroy(j);
    return status;
}
