/* idle_checks.c - checks ahead of a size's final. A search mostly waits for compiles, and checks
 * that were all left until its end would then wait for the GPU. So the GPU spends its idle time on
 * those that lead so far. What they pass is not checked again, and the rest only costs that time.
 */
#include "engine/run_parts.h"

enum {
    TRIES_BEFORE_FIRST_ROUND = 24, /* earlier leaders seldom stay */
    TRIES_BETWEEN_ROUNDS = 8,
    /* Would-be finalists are nearly level, so they keep changing places for longer. */
    TRIES_BEFORE_FINALISTS = 64,
};

#define SLOWEST_LEADER_US 10e3 /* a round of slower ones would keep the search waiting */

/* A check takes nothing from the search if it needs neither a compile nor data made on the host. */
static bool needs_only_the_gpu(const task *t)
{
    const run *r = t->run;
    for (int variant = 0; variant < r->layout->count; variant++)
        if (spec_unit_needs_size(r->options.spec, variant))
            return false;
    return !*t->work.problem.plan.data_path;
}

static bool is_round_due(const task *t)
{
    const run *r = t->run;
    const int tries = t->report->measured;
    return !r->is_vetting && !r->options.only_verifies && !r->first->idle_check_failed &&
           tries >= TRIES_BEFORE_FIRST_ROUND &&
           tries >= t->tries_at_last_round + TRIES_BETWEEN_ROUNDS && t->work.best_us > 0 &&
           t->work.best_us < SLOWEST_LEADER_US && needs_only_the_gpu(t);
}

tune_status idle_checks_advance(task *t, tune_error *err)
{
    backend *backend = t->run->options.backend;
    if (!backend->is_idle || t->checks_out > 0 || !(t->vetting || is_round_due(t)) ||
        !backend->is_idle(backend))
        return TUNE_OK;
    if (!t->vetting) {
        t->tries_at_last_round = t->report->measured;
        TRY(vetting_begin_in_search(t, t->report->measured >= TRIES_BEFORE_FINALISTS, err));
    }
    return vetting_advance_in_search(t, err);
}
