/* live_compile.c - compiles a job's kernels, and finds out whether it then needs a GPU. */
#include "engine/live_parts.h"

#include "gpu/support_unit.h"
#include "model/match.h"

tune_status compile_support(live_backend *l, tune_error *err)
{
    SCOPED(support_unit) own = {0};
    TRY(support_unit_create(&own, err));
    return pool_request(l->backend.pool, l->backend.device.arch, &own.whole, true, &l->support,
                        err);
}

static bool check_limits(const live_backend *l, entrant *e, const resources *needs)
{
    tune_error why;
    if (launch_plan_fits(&e->plan, needs, &l->backend.device, &why) != TUNE_OK)
        outcome_fail(&e->result, VERDICT_OVER_LIMIT, "%s", why.message);
    return e->result.verdict == VERDICT_OK;
}

/* What cannot be launched is not even compiled. */
static tune_status request_build(live_backend *l, const job *j, const config *config, bool urgent,
                                 entrant *e, tune_error *err)
{
    const setting at = {&j->work->size, &l->backend.device, config};
    TRY(spec_launch(l->spec, at, &e->plan, err));
    if (!check_limits(l, e, NULL))
        return TUNE_OK;
    SCOPED(unit) u = {0};
    TRY(spec_unit(l->spec, at, &u, err));
    e->unit = unit_hash(0, &u);
    buffer_add(&e->entries, u.entries.data, u.entries.length);
    TRY(buffer_status(&e->entries, err));
    return pool_request(l->backend.pool, l->backend.device.arch, &u, urgent, &e->build, err);
}

tune_status compile_job(live_backend *l, job *j, tune_error *err)
{
    for (int i = 0; i < j->count; i++) {
        config c;
        point_to_config(&spec_about(l->spec)->layout, j->entrants[i].point, &c);
        TRY(request_build(l, j, &c, j->urgent, &j->entrants[i], err));
    }
    if (j->work->problem.plan.has_checker)
        TRY(request_build(l, j, &(config){.variant = CHECKER_VARIANT}, true, &j->checker, err));
    if (j->kind == RACE_FINAL && j->work->problem.plan.baseline.call == BASELINE_KERNEL)
        TRY(request_build(l, j, &(config){.variant = BASELINE_VARIANT}, true, &j->baseline_kernel,
                          err));
    if (j->work->problem.plan.outputs_given)
        return TUNE_OK;
    return request_build(l, j, &j->work->reference, true, &j->reference, err);
}

/* A kernel that the spec does not suit is the spec's fault, and must not be run to find that out.
 */
static void match_once(const live_backend *l, job *j, entrant *e, const program *p)
{
    tune_error why;
    if (e->entries.length && program_match(p, &e->entries, &e->plan, &why) != TUNE_OK)
        j->error = why;
    else if (e->entries.length)
        program_warn(p, &e->entries, &e->plan, l->options.notices, &l->first->warnings_told);
    buffer_free(&e->entries);
}

/* False while it is compiling. After that, its verdict says whether it can race. */
static bool is_compiled(const live_backend *l, job *j, entrant *e)
{
    if (e->result.verdict != VERDICT_OK || !e->build) /* outputs that are given need no kernel */
        return true;
    const program *p = build_program(e->build);
    if (!p)
        return false;
    e->compile_s = build_seconds(e->build);
    notify_new_warnings(l->options.notices, &l->first->warnings_told, buffer_text(&p->warnings));
    e->result.needs = launch_plan_needs(&e->plan, p->needs);
    if (p->verdict == VERDICT_OK) {
        if (check_limits(l, e, p->needs))
            match_once(l, j, e, p);
        return true;
    }
    outcome_fail(&e->result, p->verdict, "%s", buffer_text(&p->log));
    e->result.transient = p->transient;
    if (p->verdict == VERDICT_COMPILE_TIMEOUT)
        e->result.limit_s = l->options.compile_limit_s;
    return true;
}

typedef enum { COMPILING, READY_TO_RACE, NOTHING_TO_RACE } readiness;

static readiness readiness_of(const live_backend *l, job *j)
{
    bool any_runs = false;
    for (entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        if (!is_compiled(l, j, e))
            return COMPILING;
        if (is_untried(e))
            result_cache_answer(&l->cache, j, e);
        any_runs |= is_untried(e);
    }
    if (any_runs && !(is_compiled(l, j, &j->reference) && is_compiled(l, j, &j->checker) &&
                      is_compiled(l, j, &j->baseline_kernel)))
        return COMPILING;
    if (j->error.status != TUNE_OK)
        return NOTHING_TO_RACE;
    if (j->baseline_kernel.result.verdict != VERDICT_OK) {
        j->without_baseline = true;
        j->baseline = j->baseline_kernel.result;
    }
    if (any_runs && j->checker.result.verdict != VERDICT_OK) {
        error_set(&j->error, TUNE_FAILED, "the checker failed with %s: %s",
                  verdict_names[j->checker.result.verdict], j->checker.result.message);
        return NOTHING_TO_RACE;
    }
    return any_runs && j->reference.result.verdict == VERDICT_OK ? READY_TO_RACE : NOTHING_TO_RACE;
}

void update_waiting_jobs(live_backend *l)
{
    for (job *j = TAILQ_FIRST(&l->backend.waiting), *next; j; j = next) {
        next = TAILQ_NEXT(j, link);
        const readiness state = readiness_of(l, j);
        j->is_ready = state == READY_TO_RACE;
        if (state == NOTHING_TO_RACE)
            backend_finish(&l->backend, j);
    }
}

bool has_ready_job(const live_backend *l)
{
    for (const job *j = TAILQ_FIRST(&l->backend.waiting); j; j = TAILQ_NEXT(j, link))
        if (j->is_ready)
            return true;
    return false;
}
