#include "engine/trials.h"

#include <math.h>

double trials_cost(const trials *all, const outcome *o)
{
    double value;
    if (!objective_value(&all->objective, o, &value))
        return INFINITY;
    if (objective_is_time(&all->objective))
        return value;
    /* Many configurations may have the same exact value, and the time then decides among them. */
    return objective_cost(&all->objective, value) * (1 + all->is_exact * 1e-10 * log1p(o->time_us));
}

tune_status trials_put(trials *all, point point, const outcome *result, trial **out,
                       tune_error *err)
{
    trial *c = trials_find(all, point);
    if (!c) {
        if (!(c = buffer_extend(&all->items, sizeof *c)))
            return fail_no_memory(err);
        TRY(map_put(&all->positions, point, all->positions.count, err));
    }
    *out = c;
    c->result = (config_result){point,
                                result->verdict,
                                result->time_us,
                                result->spread,
                                result->sample_count,
                                result->disturbances,
                                outcome_energy(result)};
    c->cost = trials_cost(all, result);
    c->needs = result->needs;
    if (trial_is_correct(c) && (all->best_cost == 0 || c->cost < all->best_cost))
        all->best_cost = c->cost;
    return TUNE_OK;
}

void trials_free(trials *all)
{
    buffer_free(&all->items);
    map_free(&all->positions);
}

trial *trials_find(const trials *all, point point)
{
    size_t position;
    return map_find(&all->positions, point, &position) ? &ITEMS(trial, &all->items)[position]
                                                       : NULL;
}

trial *trials_next(const trials *all, const trial *c)
{
    const size_t next = c ? (size_t)(c - ITEMS(trial, &all->items)) + 1 : 0;
    return next < all->positions.count ? &ITEMS(trial, &all->items)[next] : NULL;
}

const trial *trials_best(const trials *all, spec *searched_by)
{
    const trial *best = NULL;
    FOR_EACH_TRIAL (c, all)
        if (trial_is_correct(c) && (!best || c->cost < best->cost) &&
            (!searched_by || spec_searches(searched_by, c->result.point)))
            best = c;
    return best;
}

point trials_also_checked(const trials *all)
{
    if (objective_is_time(&all->objective))
        return NO_POINT;
    const trial *fastest = NULL;
    FOR_EACH_TRIAL (c, all)
        if (trial_is_correct(c) && (!fastest || c->result.time_us < fastest->result.time_us))
            fastest = c;
    return fastest ? fastest->result.point : NO_POINT;
}

bool point_list_has(const point_list *list, point point)
{
    for (int i = 0; i < list->count; i++)
        if (list->points[i] == point)
            return true;
    return false;
}

void point_list_add(point_list *list, point point)
{
    if (list->count < MAX_ENTRANTS && !point_list_has(list, point))
        list->points[list->count++] = point;
}

point_list job_points(const job *j)
{
    point_list list = {0};
    for (int i = 0; i < j->count; i++)
        point_list_add(&list, j->entrants[i].point);
    return list;
}
