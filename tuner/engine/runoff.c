#include "engine/runoff.h"

#include "engine/deep_check.h"
#include "lua/spec/spec_metrics.h"

#include <math.h>
#include <string.h>

enum { CONTENDERS = 6 }; /* each takes a second */

/* Without a `within`. Power differs too little for a slower configuration to make up for more. */
#define SLOWEST_CONTENDER 0.25

#define LEAST_GAP 0.01 /* the sensor is no steadier than this */
#define WIDEST_TIE 0.05

static bool needs_energy(const run_options *o)
{
    return spec_objective_needs_energy(o->spec, &o->objective);
}

objective runoff_search_objective(const run_options *o)
{
    if (o->objective.within > 0 || strcmp(o->objective.metric, "energy") == 0)
        return (objective){0};
    return needs_energy(o) ? spec_speed_objective(o->spec) : o->objective;
}

static double highest_cost(const task *t, const trial *fastest)
{
    const double within = t->run->options.objective.within;
    return fastest->cost * (1 + (within > 0 ? within : SLOWEST_CONTENDER));
}

static bool has_twin_in(const trials *all, const point_list *chosen, const trial *c)
{
    for (int i = 0; i < chosen->count; i++)
        if (memcmp(&trials_find(all, chosen->points[i])->needs, &c->needs, sizeof c->needs) == 0)
            return true;
    return false;
}

static void add_fastest(const trials *all, double limit, bool skips_twins, point_list *chosen)
{
    while (chosen->count < CONTENDERS) {
        const trial *next = NULL;
        FOR_EACH_TRIAL (c, all)
            if (c->cost <= limit && (!next || c->cost < next->cost) &&
                !point_list_has(chosen, c->result.point) &&
                !(skips_twins && has_twin_in(all, chosen, c)))
                next = c;
        if (!next)
            return;
        point_list_add(chosen, next->result.point);
    }
}

/* Those that need the same registers and shared memory as a faster one are mostly the same code,
 * and draw the same power, so they come last. */
static point_list choose_contenders(const task *t, const trial *fastest)
{
    point_list chosen = {{fastest->result.point}, 1};
    add_fastest(&t->trials, highest_cost(t, fastest), true, &chosen);
    add_fastest(&t->trials, highest_cost(t, fastest), false, &chosen);
    return chosen;
}

static bool lacks_energy(const task *t, const point_list *contenders)
{
    for (int i = 0; i < contenders->count; i++)
        if (trials_find(&t->trials, contenders->points[i])->result.energy.joules == 0)
            return true;
    return false;
}

/* By the run's objective. Energies of different runs are not compared: the card's heat differs. */
static tune_status cost_in_runoff(const task *t, const trial *c, double limit, double *cost,
                                  tune_error *err)
{
    const run_options *o = &t->run->options;
    *cost = INFINITY;
    if (c->cost > limit || (needs_energy(o) && !c->has_new_energy))
        return TUNE_OK;
    outcome result = {.time_us = c->result.time_us};
    double value;
    TRY(task_add_metrics(t, c->result.point, &result, err));
    if (objective_value(&o->objective, &result, &value))
        *cost = objective_cost(&o->objective, value);
    return TUNE_OK;
}

static double tie_width(const task *t, const trial *a, const trial *b)
{
    const double noise = hypot(a->result.energy.joules_spread, b->result.energy.joules_spread) / 2;
    return needs_energy(&t->run->options) ? fmin(LEAST_GAP + noise, WIDEST_TIE) : 0;
}

/* Of those that tie with the best, the fastest wins. *winner is NULL if none has a value. */
static tune_status pick_winner(task *t, const trial *fastest, const trial **winner, tune_error *err)
{
    const double limit = highest_cost(t, fastest);
    const trial *best = NULL;
    double least = INFINITY, cost;
    FOR_EACH_TRIAL (c, &t->trials) {
        TRY(cost_in_runoff(t, c, limit, &cost, err));
        best = cost < least ? c : best;
        least = fmin(least, cost);
    }
    *winner = best;
    t->report->stored.ties = 0;
    FOR_EACH_TRIAL (c, &t->trials) {
        TRY(cost_in_runoff(t, c, limit, &cost, err));
        if (!best || c == best || cost > least * (1 + tie_width(t, c, best)))
            continue;
        t->report->stored.ties += needs_energy(&t->run->options);
        if (c == fastest || (*winner != fastest && c->cost < (*winner)->cost))
            *winner = c;
    }
    return TUNE_OK;
}

static tune_status store_winner(task *t, point winner, tune_error *err)
{
    journal *journal = &t->run->journal;
    journal_row row = {.point = winner};
    TRY(task_complete_row(t, &row, err));
    TRY(journal_begin_save(journal, err));
    TRY(journal_end_save(journal, journal_set_winner(journal, &row, err), err));
    t->stored_winner = winner;
    task_leave_finals(t);
    return TUNE_OK;
}

/* They are checked first, since a lookup with another `within` may be answered with any of them. */
static tune_status measure_energy(task *t, const point_list *contenders, tune_error *err)
{
    TRY(deep_check_advance(t, contenders->points, (size_t)contenders->count, err));
    return t->jobs_out > 0 ? TUNE_OK : task_submit(t, RACE_ENERGY, contenders, ANY_CARD, err);
}

static bool winner_stands(const task *t, const point_list *contenders)
{
    const run_options *o = &t->run->options;
    return needs_energy(o) && t->report->stored.settled && !o->fresh &&
           !lacks_energy(t, contenders) &&
           trial_is_correct(trials_find(&t->trials, t->stored_winner)) &&
           !deep_check_is_due(t, t->stored_winner);
}

tune_status runoff_advance(task *t, tune_error *err)
{
    TRY(deep_check_apply_stored_faults(t, err));
    const trial *fastest = trials_find(&t->trials, t->report->fastest.point), *winner;
    if (!trial_is_correct(fastest) && !(fastest = trials_best(&t->trials, NULL))) {
        t->stage = STAGE_ENDED;
        return TUNE_OK;
    }
    const point_list contenders = choose_contenders(t, fastest);
    if (winner_stands(t, &contenders)) {
        task_leave_finals(t);
        return TUNE_OK;
    }
    TRY(pick_winner(t, fastest, &winner, err));
    t->report->stored.settled = false;
    if (!winner)
        return measure_energy(t, &contenders, err);
    TRY(deep_check_advance(t, &winner->result.point, 1, err));
    return t->jobs_out > 0 ? TUNE_OK : store_winner(t, winner->result.point, err);
}

tune_status runoff_take_energy(task *t, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        if (e->result.verdict != VERDICT_OK) {
            TRY(task_disqualify(t, e->point, &e->result, err));
            continue;
        }
        trial *c = trials_find(&t->trials, e->point);
        c->result.energy = outcome_energy(&e->result);
        c->has_new_energy = true;
        if (c->result.energy.joules == 0)
            return fail(err, TUNE_SYSTEM,
                        "the GPU's power reads as 0, so no energy can be measured");
        journal_row row = {
            .point = e->point, .result.time_us = c->result.time_us, .kind = ROW_METRICS};
        TRY(task_add_metrics(t, e->point, &row.result, err));
        TRY(task_complete_row(t, &row, err));
        TRY(journal_add(&t->run->journal, &row, err));
    }
    return TUNE_OK;
}
