#include "engine/cover/prober.h"

#include "base/hash.h"
#include "db/probes.h"
#include "engine/cover/entrants.h"
#include "engine/other_problems.h"
#include "engine/reference.h"

#include <math.h>
#include <sys/param.h>

enum {
    MOST_UNUSABLE_DRAWS = 128,
    MOST_NEW_ENTRANTS = 4,
    MOST_VAIN_SAMPLES = 12, /* spaces in a row that add no candidate, before sampling ends */
    MOST_WORKERS_LOST = 2,  /* after that, only what has been checked is probed */
    LAUNCHES_A_PROBE = 80,  /* roughly, in the time of the fastest, where launches are long */
};

#define SLOW_REFERENCE_S 0.02 /* so that its overheads do not count */

typedef struct probe_row {
    size size;
    point point;
    outcome result;
} probe_row;

static const run_options *options_of(const prober *p)
{
    return &p->sites->run->options;
}

tune_status prober_start(prober *p, tune_error *err)
{
    const run_options *o = options_of(p);
    /* Shards and later runs must not draw the same sizes. */
    const uint64_t seed = hash_int(hash_int(size_hash(o->seed, o->sizes), (uint64_t)o->slice.index),
                                   (uint64_t)p->timings->probe_count);
    TRY(probe_sizes_start(&o->range, o->sizes, o->size_count, &o->misses, seed, &p->sizes, err));
    return entrants_add_siblings(p->timings, err);
}

void prober_free(prober *p)
{
    probe_sizes_free(&p->sizes);
    buffer_free(&p->unsaved);
}

bool prober_has_sizes_left(const prober *p)
{
    const buffer *recorded = options_of(p)->backend->recorded_sizes;
    return recorded ? p->next_recorded < ITEM_COUNT(size, recorded)
                    : p->unusable_draws < MOST_UNUSABLE_DRAWS &&
                          p->lost_to_reference < MOST_WORKERS_LOST;
}

static size next_size(prober *p)
{
    const buffer *recorded = options_of(p)->backend->recorded_sizes;
    return recorded ? ITEMS(size, recorded)[p->next_recorded++]
                    : probe_sizes_next(&p->sizes, p->unusable_draws);
}

static double expected_seconds(const prober *p, const size *size)
{
    const size_report *nearest = sites_nearest_tuned(p->sites, size, NO_POINT);
    const double volume = size_volume(&nearest->size);
    const double reference_s = fmax(nearest->reference_s, p->reference_rate * volume);
    const double launches_s = LAUNCHES_A_PROBE * 1e-6 * nearest->winner.time_us;
    return (nearest->setup_s + reference_s + launches_s) * size_volume(size) / volume;
}

static bool has_new_entrant(const prober *p, const point_list *entrants)
{
    bool has = false;
    for (int i = 0; i < entrants->count; i++)
        has |= timings_candidate_of(p->timings, entrants->points[i])->is_compiling;
    return has;
}

static void end_compiles(const prober *p, const point_list *entrants)
{
    for (int i = 0; i < entrants->count; i++)
        timings_candidate_of(p->timings, entrants->points[i])->is_compiling = false;
}

static bool is_trusted_at(const prober *p, point point, const size *size, servability least)
{
    const candidate *c = timings_candidate_of(p->timings, point);
    const servability known = c ? candidate_servability(p->timings, c, size) : SERVED_UNKNOWN;
    return known != SERVED_NOT && known >= least;
}

/* Where a configuration stands in for the spec's reference and cannot be trusted at this size, an
 * entrant that may be served there takes its place. False if there is no reference. */
static bool choose_reference(const prober *p, const task *t, const size *size,
                             const point_list *entrants, config *out)
{
    const point usual = reference_point(t->run->layout, &t->work);
    *out = t->work.reference;
    if (!task_is_measured(t) || t->work.problem.plan.outputs_given)
        return true;
    if (run_can_launch(t->run, out, size) &&
        (usual == NO_POINT || is_trusted_at(p, usual, size, SERVED_UNKNOWN)))
        return true;
    for (int i = 0; usual != NO_POINT && i < entrants->count; i++)
        if (is_trusted_at(p, entrants->points[i], size, SERVED_UNPROVEN)) {
            point_to_config(t->run->layout, entrants->points[i], out);
            return true;
        }
    return false;
}

static tune_status find_task(prober *p, task **out, tune_error *err)
{
    size_report *first = sites_nearest_tuned(p->sites, &p->timings->range.least, NO_POINT);
    task_runner *runner = NULL;
    if (first)
        TRY(sites_open(p->sites, &first->size, &runner, err));
    *out = runner ? task_runner_task(runner) : NULL;
    return TUNE_OK;
}

/* Constraints may allow a configuration at only a few sizes, so this goes on while it finds any. */
static tune_status sample_space(prober *p, const size *size, tune_error *err)
{
    if (!p->searches || p->vain_samples >= MOST_VAIN_SAMPLES)
        return TUNE_OK;
    const int known = candidate_count(p->timings);
    TRY(entrants_add_sample(p->timings, size, &p->sizes.random, err));
    p->vain_samples = candidate_count(p->timings) > known ? 0 : p->vain_samples + 1;
    return TUNE_OK;
}

static tune_status submit_at(prober *p, task *t, const size *size, bool *is_made, tune_error *err)
{
    const bool may_compile = p->searches && p->compiling_jobs * MOST_NEW_ENTRANTS <
                                                MAX(options_of(p)->backend->cores, 1);
    const entrant_rules rules = {t, p->trees, &p->sizes.random, may_compile ? MOST_NEW_ENTRANTS : 0,
                                 p->workers_lost >= MOST_WORKERS_LOST};
    point_list entrants;
    TRY(sample_space(p, size, err));
    TRY(entrants_choose(p->timings, &rules, size, &entrants, err));
    config reference;
    const other_problem probe = {.kind = RACE_PROBE, *size, .reference = &reference};
    if (entrants.count > 0 && choose_reference(p, t, size, &entrants, &reference))
        TRY(other_problem_submit(t, probe, &entrants, is_made, err));
    p->without_problem += entrants.count > 0 && !*is_made && p->count == 0;
    if (!*is_made)
        end_compiles(p, &entrants);
    p->jobs_out += *is_made;
    p->compiling_jobs += has_new_entrant(p, &entrants);
    return map_put(&p->timings->known_sizes, size_hash(0, size), 0, err);
}

tune_status prober_submit(prober *p, double most_s, tune_error *err)
{
    /* One more than there are cards, so that none waits for the next to be chosen. */
    const int wanted = options_of(p)->backend->gpu_count + 1;
    while (p->jobs_out - p->compiling_jobs < wanted && prober_has_sizes_left(p)) {
        const size size = next_size(p);
        task *t;
        TRY(find_task(p, &t, err));
        bool is_made = false;
        const bool is_new = t && domain_contains(&p->timings->range, &size) &&
                            size_check_volume(&size, NULL) == TUNE_OK &&
                            !map_find(&p->timings->known_sizes, size_hash(0, &size), NULL);
        const bool is_too_slow = is_new && expected_seconds(p, &size) > most_s;
        if (is_new && !is_too_slow)
            TRY(submit_at(p, t, &size, &is_made, err));
        p->too_slow += is_too_slow;
        p->unusable_draws += !is_made;
    }
    return TUNE_OK;
}

static tune_status write_row(const prober *p, const probe_row *row, tune_error *err)
{
    const run_context *run = p->sites->run;
    SCOPED(buffer) json = {0};
    point_write_json(run->layout, row->point, &json);
    TRY(buffer_status(&json, err));
    const stored_row stored = {.config = json.data, .result = row->result};
    return db_put_probe(run->options.db, &p->timings->key, p->context, &row->size, &stored, err);
}

tune_status prober_save(prober *p, tune_error *err)
{
    if (p->unsaved.length == 0)
        return TUNE_OK;
    db *d = options_of(p)->db;
    TRY(db_begin(d, err));
    tune_status status = TUNE_OK;
    for (size_t i = 0; status == TUNE_OK && i < ITEM_COUNT(probe_row, &p->unsaved); i++)
        status = write_row(p, &ITEMS(probe_row, &p->unsaved)[i], err);
    buffer_truncate(&p->unsaved, 0);
    return db_end(d, status, err);
}

static bool costs_a_worker(const outcome *o)
{
    return o->verdict == VERDICT_CRASH || o->verdict == VERDICT_TIMEOUT;
}

/* Whether the failure narrows the sizes where the configuration may be served. Exceeding a launch
 * limit does so only if it has run at another size, since the limit then depends on the size. */
static bool calls_for_confinement(const candidate *c, const outcome *o)
{
    return verdict_is_fault(o->verdict) || o->verdict == VERDICT_TIMEOUT ||
           (o->verdict == VERDICT_OVER_LIMIT && !o->transient && isfinite(c->least_loss));
}

static tune_status take_failure(prober *p, const job *j, point point, const outcome *failure,
                                tune_error *err)
{
    int position;
    TRY(timings_find_candidate(p->timings, point, &position, err));
    candidate *c = candidate_at(p->timings, position);
    if (p->timings->key.origin != ORIGIN_MEASURED || !calls_for_confinement(c, failure))
        return TUNE_OK;
    p->needs_recheck |= candidate_servability(p->timings, c, &j->work->size) > SERVED_NOT;
    p->workers_lost += costs_a_worker(failure);
    c->has_failed = true;
    c->is_barred |= failure->is_flaky;
    /* A winner is checked again by the tasks of the sizes that it won. */
    c->was_checked = sites_is_winner(p->sites, point);
    if (failure->is_flaky)
        TRY(sites_mark_flaky(p->sites, point, &j->work->size, failure, err));
    TRY(task_confine(task_runner_task(j->work->owner), point, &j->work->size, failure, err));
    return timings_read_checks_of(p->timings, position, options_of(p)->db, err);
}

/* No final corrects a probe. So a disturbed time is dropped, unless all that it is compared with
 * were disturbed too. */
static bool is_usable(const job *j, const outcome *o)
{
    if (o->verdict != VERDICT_OK)
        return !o->transient;
    for (const entrant *e = j->entrants; o->disturbances && e < j->entrants + j->count; e++)
        if (e->result.verdict == VERDICT_OK && !e->result.disturbances)
            return false;
    return o->sample_count > 0;
}

static tune_status take_results(prober *p, const job *j, tune_error *err)
{
    const size *size = &j->work->size;
    double best_us = INFINITY;
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        if (!is_usable(j, &e->result))
            continue;
        buffer_add(&p->unsaved, &(probe_row){*size, e->point, e->result}, sizeof(probe_row));
        TRY(buffer_status(&p->unsaved, err));
        TRY(timings_add_result(p->timings, e->point, &e->result, true, err));
        best_us = e->result.verdict == VERDICT_OK ? fmin(best_us, e->result.time_us) : best_us;
    }
    TRY(timings_end_size(p->timings, size, true, err));
    p->unusable_draws = isfinite(best_us) ? 0 : p->unusable_draws + 1;
    if (isfinite(best_us)) {
        const outcome *chosen = &j->entrants->result;
        p->recent_losses[p->count++ % RECENT_PROBES] =
            chosen->verdict == VERDICT_OK ? (float)fmax(chosen->time_us / best_us, 1) : 2;
    }
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++)
        TRY(take_failure(p, j, e->point, &e->result, err));
    return TUNE_OK;
}

static tune_status take_failed_problem(prober *p, const job *j, tune_error *err)
{
    const outcome *failure = &j->reference.result;
    const point stand_in = reference_point(p->sites->run->layout, j->work);
    p->unusable_draws++;
    if (j->error.status == TUNE_OK && stand_in != NO_POINT)
        return take_failure(p, j, stand_in, failure, err);
    p->without_problem++;
    p->lost_to_reference += costs_a_worker(failure);
    return TUNE_OK;
}

tune_status prober_take(prober *p, const job *finished, tune_error *err)
{
    const point_list entrants = job_points(finished);
    p->jobs_out--;
    p->compiling_jobs -= has_new_entrant(p, &entrants);
    end_compiles(p, &entrants);
    if (finished->cancelled)
        return TUNE_OK;
    if (finished->work->reference_s > SLOW_REFERENCE_S)
        p->reference_rate = finished->work->reference_s / size_volume(&finished->work->size);
    const bool has_run =
        finished->error.status == TUNE_OK && finished->reference.result.verdict == VERDICT_OK;
    return has_run ? take_results(p, finished, err) : take_failed_problem(p, finished, err);
}

double prober_recent_loss(const prober *p)
{
    double sum = 0;
    for (int i = 0; i < RECENT_PROBES; i++)
        sum += p->recent_losses[i];
    return p->count < RECENT_PROBES ? INFINITY : sum / RECENT_PROBES;
}
