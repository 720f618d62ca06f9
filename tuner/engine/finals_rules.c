#include "engine/finals_rules.h"

#include <math.h>

enum { FINALISTS = 8, FINALISTS_PER_GROUP = 4, FIRST_HEAT_SIZE = 4 };

/* How many times the best cost a configuration may have, and still take part. */
#define FINALIST_RATIO 1.1  /* a trusted time is off only by the noise of a first look */
#define GROUP_RATIO 1.3     /* it may also have been taken on a slower card of the same model */
#define CONTENDER_RATIO 1.5 /* any other time may have been taken during a warm-up */
#define SHOWN_RATIO 3.0

#define WARMED_UP_RATIO 0.95 /* a cost that falls this far in a heat was taken during a warm-up */
#define LEAST_GAP 0.005      /* closer than this is a tie, however steady the samples */
#define MOST_NOISE 0.05      /* noise widens a tie by no more than this */

static bool is_within(const trials *all, const trial *c, double ratio)
{
    return trial_is_correct(c) && c->cost <= ratio * all->best_cost;
}

static void enter_if_within(const trials *all, point point, double ratio, point_list *entered)
{
    if (is_within(all, trials_find(all, point), ratio))
        point_list_add(entered, point);
}

static int count_in_group(const trials *all, const point_list *entered, int group)
{
    int count = 0;
    for (int i = 0; i < entered->count; i++)
        count += trials_find(all, entered->points[i])->timing_group == group;
    return count;
}

/* The best that is not entered, of the timing groups that have fewer than `quota` entered. */
static const trial *best_not_entered(const trials *all, const point_list *entered, int quota)
{
    const trial *best = NULL;
    FOR_EACH_TRIAL (c, all)
        if (trial_is_correct(c) && (!best || c->cost < best->cost) &&
            !point_list_has(entered, c->result.point) &&
            count_in_group(all, entered, c->timing_group) < quota)
            best = c;
    return best;
}

static bool has_several_groups(const trials *all)
{
    FOR_EACH_TRIAL (c, all)
        if (c->timing_group != trials_next(all, NULL)->timing_group)
            return true;
    return false;
}

/* Cards of one model differ, so the leaders of a slow card may be far down the overall list. */
static void enter_leaders_of_groups(const trials *all, point_list *entered)
{
    for (int quota = 1; quota <= FINALISTS_PER_GROUP; quota++)
        for (const trial *next;
             entered->count < MAX_ENTRANTS &&
             is_within(all, next = best_not_entered(all, entered, quota), GROUP_RATIO);)
            point_list_add(entered, next->result.point);
}

point_list finals_choose_finalists(const trials *all, point stored_winner, const point_list *shown)
{
    point_list leaders = {0}, finalists = {0};
    for (const trial *next;
         leaders.count < FINALISTS && (next = best_not_entered(all, &leaders, FINALISTS));) {
        point_list_add(&leaders, next->result.point);
        enter_if_within(all, next->result.point,
                        next->is_time_trusted ? FINALIST_RATIO : CONTENDER_RATIO, &finalists);
    }
    enter_if_within(all, stored_winner, CONTENDER_RATIO, &finalists);
    for (int i = 0; i < shown->count; i++)
        enter_if_within(all, shown->points[i], SHOWN_RATIO, &finalists);
    if (has_several_groups(all))
        enter_leaders_of_groups(all, &finalists);
    return finalists;
}

point_list finals_contenders(const trials *all, const point_list *finalists)
{
    point_list contenders = {0};
    for (int i = 0; i < finalists->count; i++)
        enter_if_within(all, finalists->points[i], CONTENDER_RATIO, &contenders);
    return contenders;
}

static bool is_in_doubt(const trials *all, const trial *c)
{
    return !c->is_time_trusted && is_within(all, c, CONTENDER_RATIO);
}

/* The first contender that a warm-up may be keeping out of the final, or NULL. */
static const trial *first_left_out(const trials *all, const point_list *finalists)
{
    FOR_EACH_TRIAL (c, all)
        if (is_in_doubt(all, c) && !point_list_has(finalists, c->result.point))
            return c;
    return NULL;
}

/* Each card of this run warmed up by itself, and so did the GPU of an earlier run. */
static bool had_same_warm_up(const trial *a, const trial *b)
{
    return a->is_inherited == b->is_inherited &&
           (a->is_inherited || a->timing_group == b->timing_group);
}

/* Finalists take part too, or those that are timed again would overtake them. */
point_list finals_choose_heat(const trials *all, const point_list *finalists)
{
    point_list heat = {0};
    const trial *left_out = first_left_out(all, finalists);
    if (!left_out)
        return heat;
    int size = FIRST_HEAT_SIZE; /* until a heat has shown that there was a warm-up */
    FOR_EACH_TRIAL (c, all)
        if (c->is_time_trusted && had_same_warm_up(c, left_out))
            size = HEAT_SIZE;
    FOR_EACH_TRIAL (c, all)
        if (heat.count < size && is_in_doubt(all, c) && had_same_warm_up(c, left_out))
            point_list_add(&heat, c->result.point);
    return heat;
}

/* The GPU may speed up in mid-heat, so where a quarter improved, the rest are timed once more. */
void finals_review_heat(trials *all, const point_list *heat, const double *costs,
                        bool has_several_cards)
{
    int improved = 0;
    trial *member = NULL;
    for (int i = 0; i < heat->count; i++) {
        member = trials_find(all, heat->points[i]);
        member->is_time_trusted = costs[i] < WARMED_UP_RATIO * member->cost;
        improved += member->is_time_trusted;
    }
    if (!member || 4 * improved >= heat->count)
        return;
    FOR_EACH_TRIAL (c, all) {
        /* The database does not say which card timed a row, so one row says nothing of another. */
        const bool needs_own_heat = c->is_inherited && has_several_cards &&
                                    is_within(all, c, GROUP_RATIO) &&
                                    !point_list_has(heat, c->result.point);
        c->is_time_trusted |= had_same_warm_up(c, member) && !needs_own_heat;
    }
}

/* The standard error of a median, from the interquartile range, for roughly normal noise. */
static double relative_error(const trial *c)
{
    return 0.93 * c->result.spread / sqrt(c->result.samples);
}

static bool is_tied(const trials *all, const trial *c, const trial *best)
{
    /* A single sample is a recorded time: no noise is known, so only the same cost ties. */
    if (c->result.samples == 1 || all->is_exact)
        return c->cost == best->cost;
    /* One that was dropped from the race early had plainly lost, however its samples scatter. */
    const double noise = 3 * hypot(relative_error(c), relative_error(best));
    return (all->drops_none || c->result.samples >= best->result.samples) &&
           c->cost <= best->cost * (1 + LEAST_GAP + fmin(noise, MOST_NOISE));
}

/* One that was dropped early may only look faster, because the GPU slowed down afterwards. */
static bool is_ahead(const trials *all, const trial *a, const trial *b)
{
    return !all->drops_none && a->result.samples != b->result.samples
               ? a->result.samples > b->result.samples
               : a->cost < b->cost;
}

int finals_pick_winner(const trials *all, const point_list *finalists, point stored_winner,
                       int *ties)
{
    const point *points = finalists->points;
    int best = 0;
    for (int i = 1; i < finalists->count; i++)
        if (is_ahead(all, trials_find(all, points[i]), trials_find(all, points[best])))
            best = i;
    int winner = best;
    *ties = 0;
    for (int i = 0; i < finalists->count; i++) {
        if (i == best || !is_tied(all, trials_find(all, points[i]), trials_find(all, points[best])))
            continue;
        ++*ties;
        if (points[i] == stored_winner ||
            (points[winner] != stored_winner && points[i] < points[winner]))
            winner = i;
    }
    return winner;
}
