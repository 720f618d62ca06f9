/* finals.c - from first looks to a winner. First looks are brief and far apart, and clocks drift,
 * so the leaders are timed again together, and only that time counts. */
#include "engine/run_parts.h"

#include "base/text.h"

#include <math.h>

enum { FINALISTS = 8, FINALISTS_A_VENUE = 4, FIRST_HEAT_SIZE = 4, HEAT_SIZE = 16 };

#define CONTENDER_RATIO 1.5 /* no drift explains being further behind than this */
#define FINALIST_RATIO 1.1  /* nor, once drift is ruled out, does a rough first look */
#define VENUE_RATIO 1.3     /* nor does that look, taken on a slower card of the model */
#define DRIFT 0.95          /* a heat this much faster than before means that the GPU was slow */
#define COMPARED_RATIO 3.0  /* the default and the compared join the final from this close */
#define LEAST_GAP 0.005     /* closer than this is a tie, however steady the samples */

typedef struct {
    point points[MAX_ENTRANTS];
    int count;
} field_of_entrants;

static bool is_within(const task *t, const trial *candidate, double ratio)
{
    return candidate && candidate->standing.verdict == VERDICT_OK &&
           candidate->standing.time_us <= ratio * t->work.best_us;
}

static bool is_entered(const field_of_entrants *f, point point)
{
    for (int i = 0; i < f->count; i++)
        if (f->points[i] == point)
            return true;
    return false;
}

static void enter_if_within(const task *t, point point, double ratio, field_of_entrants *f)
{
    if (is_within(t, task_find(t, point), ratio) && !is_entered(f, point))
        f->points[f->count++] = point;
}

static int entered_from(const task *t, const field_of_entrants *f, int venue)
{
    int count = 0;
    for (int i = 0; i < f->count; i++)
        count += task_find(t, f->points[i])->venue == venue;
    return count;
}

/* The fastest that is not entered, of the venues that have fewer than `quota` entered. */
static const trial *fastest_not_entered(const task *t, const field_of_entrants *f, int quota)
{
    const trial *fastest = NULL;
    for (const trial *c = task_trials(t); c < task_trials(t) + t->by_point.count; c++)
        if (c->standing.verdict == VERDICT_OK &&
            (!fastest || c->standing.time_us < fastest->standing.time_us) &&
            !is_entered(f, c->standing.point) && entered_from(t, f, c->venue) < quota)
            fastest = c;
    return fastest;
}

static bool has_several_venues(const task *t)
{
    for (size_t i = 1; i < t->by_point.count; i++)
        if (task_trials(t)[i].venue != task_trials(t)->venue)
            return true;
    return false;
}

/* Cards of one model differ, so the leaders of a slow one may be far down the list. */
static void enter_leaders_of_venues(const task *t, field_of_entrants *f)
{
    for (int quota = 1; quota <= FINALISTS_A_VENUE; quota++)
        for (const trial *next; f->count < MAX_ENTRANTS &&
                                is_within(t, next = fastest_not_entered(t, f, quota), VENUE_RATIO);)
            f->points[f->count++] = next->standing.point;
}

static void choose_finalists(const task *t, field_of_entrants *f)
{
    field_of_entrants leaders = {0};
    for (const trial *next;
         leaders.count < FINALISTS && (next = fastest_not_entered(t, &leaders, FINALISTS));) {
        leaders.points[leaders.count++] = next->standing.point;
        enter_if_within(t, next->standing.point, next->is_proven ? FINALIST_RATIO : CONTENDER_RATIO,
                        f);
    }
    enter_if_within(t, t->stored_winner, CONTENDER_RATIO, f);
    enter_if_within(t, task_fastest_searched(t), COMPARED_RATIO, f);
    enter_if_within(t, t->report->default_config.point, COMPARED_RATIO, f);
    for (int i = 0; i < t->report->compared_count; i++)
        enter_if_within(t, t->report->compared[i].point, COMPARED_RATIO, f);
    if (has_several_venues(t))
        enter_leaders_of_venues(t, f);
}

static bool is_in_doubt(const task *t, const trial *c)
{
    return !c->is_proven && is_within(t, c, CONTENDER_RATIO);
}

/* The first contender that a slow start may be keeping out of the final, or NULL. */
static const trial *first_left_out(const task *t, const field_of_entrants *finalists)
{
    for (size_t i = 0; i < t->by_point.count; i++) {
        const trial *c = &task_trials(t)[i];
        if (is_in_doubt(t, c) && !is_entered(finalists, c->standing.point))
            return c;
    }
    return NULL;
}

static bool had_same_start(const trial *a, const trial *b)
{
    return a->is_inherited == b->is_inherited && (a->is_inherited || a->venue == b->venue);
}

/* Only the card that took the first looks can tell whether it has sped up since. */
static card_set cards_for_heat(const task *t, const field_of_entrants *heat)
{
    const trial *first = task_find(t, heat->points[0]);
    return first->is_inherited || first->venue == 0 ? ANY_CARD : card_bit(first->venue - 1);
}

/* A GPU that has been idle is slow at first. So contenders are timed again, from the earliest on,
 * until a heat comes out as it did the first time. The leaders take part, or those timed again
 * would overtake them. Each card, and an earlier run, had its own slow start and has its own heats.
 */
static void choose_heat(const task *t, const field_of_entrants *finalists, field_of_entrants *heat)
{
    const trial *left_out = first_left_out(t, finalists);
    int size = FIRST_HEAT_SIZE; /* until one has shown that there was a slow start */
    for (size_t i = 0; left_out && i < t->by_point.count; i++)
        if (task_trials(t)[i].is_proven && had_same_start(&task_trials(t)[i], left_out))
            size = HEAT_SIZE;
    for (size_t i = 0; left_out && i < t->by_point.count && heat->count < size; i++) {
        const trial *c = &task_trials(t)[i];
        if (is_in_doubt(t, c) && had_same_start(c, left_out))
            heat->points[heat->count++] = c->standing.point;
    }
}

/* The database does not say which card timed a row. If there are several, a heat speaks only for
 * its own members. */
static bool needs_own_heat(const task *t, const trial *c, const job *heat)
{
    if (!c->is_inherited || !has_several_cards(t) || !is_within(t, c, VENUE_RATIO))
        return false;
    for (int i = 0; i < heat->count; i++)
        if (heat->entrants[i].point == c->standing.point)
            return false;
    return true;
}

/* The GPU may speed up in mid-heat, so where some got faster, the rest are timed once more. */
void finals_review_heat(task *t, const job *heat)
{
    int faster = 0;
    const trial *member = NULL;
    for (int i = 0; i < heat->count; i++) {
        const outcome *now = &heat->entrants[i].result;
        trial *before = task_find(t, heat->entrants[i].point);
        if (!before)
            continue;
        member = before;
        before->is_proven =
            now->verdict == VERDICT_OK && now->time_us < DRIFT * before->standing.time_us;
        faster += before->is_proven;
    }
    if (!member || 4 * faster >= heat->count)
        return;
    for (trial *c = task_trials(t); c < task_trials(t) + t->by_point.count; c++)
        c->is_proven |= had_same_start(c, member) && !needs_own_heat(t, c, heat);
}

/* What was timed on a disturbed GPU gets another first look, unless the last such was no better. */
static tune_status retake_flagged(task *t, tune_error *err)
{
    trial *trials = task_trials(t);
    for (size_t i = 0; i < t->by_point.count; i++)
        if (trials[i].is_retaken && trials[i].standing.disturbances)
            return TUNE_OK;
    for (size_t i = 0; i < t->by_point.count && t->jobs_out < HEAT_SIZE; i++)
        if (trials[i].standing.disturbances && !trials[i].is_inherited && !trials[i].is_proven) {
            trials[i].is_retaken = true;
            TRY(task_submit(t, RACE_SCREEN, &trials[i].standing.point, 1, err));
        }
    return TUNE_OK;
}

/* The default and the compared may take part from far behind, only to be shown. */
static field_of_entrants contenders_among(const task *t, const field_of_entrants *finalists)
{
    field_of_entrants contenders = {0};
    for (int i = 0; i < finalists->count; i++)
        enter_if_within(t, finalists->points[i], CONTENDER_RATIO, &contenders);
    return contenders;
}

void finals_list_contenders(const task *t, buffer *out)
{
    field_of_entrants finalists = {0};
    choose_finalists(t, &finalists);
    const field_of_entrants contenders = contenders_among(t, &finalists);
    buffer_add(out, contenders.points, (size_t)contenders.count * sizeof(point));
}

static tune_status check_or_race(task *t, const field_of_entrants *finalists, tune_error *err)
{
    const field_of_entrants contenders = contenders_among(t, finalists);
    TRY(deep_check_advance(t, contenders.points, (size_t)contenders.count, err));
    return t->jobs_out > 0 ? TUNE_OK
                           : task_submit(t, RACE_FINAL, finalists->points, finalists->count, err);
}

tune_status finals_advance(task *t, tune_error *err)
{
    t->phase = IN_FINALS;
    /* A fresh search may have missed the stored winner, which still has to be beaten. */
    if (t->stored_winner != NO_POINT && !task_find(t, t->stored_winner))
        return task_submit(t, RACE_SCREEN, &t->stored_winner, 1, err);
    TRY(retake_flagged(t, err));
    if (t->jobs_out == 0)
        TRY(deep_check_clear_old_faults(t, err));
    if (t->jobs_out > 0)
        return TUNE_OK;
    TRY(deep_check_take_bars(t, err));
    field_of_entrants finalists = {0}, heat = {0};
    const trial *fastest = fastest_not_entered(t, &finalists, FINALISTS);
    t->work.best_us =
        fastest ? fastest->standing.time_us : 0; /* the leader may since have failed */
    const bool nothing_new = t->report->stored.settled && t->report->measured == 0 &&
                             is_within(t, task_find(t, t->stored_winner), INFINITY);
    if (!fastest || nothing_new) {
        t->phase = ENDED;
        if (fastest)
            task_leave_finals(t);
        return journal_save_ending(t, NULL, err);
    }
    choose_finalists(t, &finalists);
    choose_heat(t, &finalists, &heat);
    return heat.count ? task_submit_to(t, cards_for_heat(t, &heat), RACE_HEAT, heat.points,
                                       heat.count, err)
                      : check_or_race(t, &finalists, err);
}

/* Of a median, from the interquartile range, for roughly normal noise. */
static double relative_error(const outcome *o)
{
    return 0.93 * o->spread / sqrt(o->sample_count);
}

static bool is_tied(const outcome *o, const outcome *fastest)
{
    /* A single sample is a recorded time: no noise is known, so only the same time ties. */
    if (o->sample_count == 1)
        return o->time_us == fastest->time_us;
    /* One that left the race early had plainly lost, however its few samples scatter. */
    const double noise = 3 * hypot(relative_error(o), relative_error(fastest));
    return o->sample_count >= fastest->sample_count &&
           o->time_us <= fastest->time_us * (1 + LEAST_GAP + fmin(noise, 0.05));
}

/* One that left the race early was spared any slowing of the GPU that came later. */
static bool is_ahead(const outcome *o, const outcome *other)
{
    return o->sample_count != other->sample_count ? o->sample_count > other->sample_count
                                                  : o->time_us < other->time_us;
}

static const entrant *pick_winner(const task *t, const job *final, int *ties)
{
    const entrant *fastest = &final->entrants[0];
    for (int i = 1; i < final->count; i++)
        if (is_ahead(&final->entrants[i].result, &fastest->result))
            fastest = &final->entrants[i];
    const entrant *winner = fastest;
    *ties = 0;
    for (int i = 0; i < final->count; i++) {
        const entrant *e = &final->entrants[i];
        if (e == fastest || !is_tied(&e->result, &fastest->result))
            continue;
        ++*ties;
        if (e->point == t->stored_winner ||
            (winner->point != t->stored_winner && e->point < winner->point))
            winner = e;
    }
    return winner;
}

static void note_missing_baseline(run *r, const outcome *baseline)
{
    if (baseline->verdict == VERDICT_OK || r->first->told_of_baseline)
        return;
    r->first->told_of_baseline = true;
    notify_note(&r->options.notices, "no baseline to compare with: %s", baseline->message);
}

tune_status finals_conclude(task *t, const job *final, tune_error *err)
{
    TRY(deep_check_take_bars(t, err));
    for (int i = 0; i < final->count; i++)
        if (task_find(t, final->entrants[i].point)->standing.verdict != VERDICT_OK)
            return TUNE_OK; /* its place goes to the next in line, in another final */
    stored_problem *stored = &t->report->stored;
    const entrant *winner = pick_winner(t, final, &stored->ties);
    if (deep_check_is_due(t, winner->point))
        return TUNE_OK; /* it came from far behind, and is checked before another final */
    note_missing_baseline(t->run, &final->baseline);
    stored->baseline_us = final->baseline.time_us;
    stored->tuned_baseline_us = stored->baseline_us > 0 ? final->tuned_baseline_us : 0;
    text_copy(stored->baseline, sizeof stored->baseline, final->baseline_name);
    t->stored_winner = winner->point;
    TRY(journal_save_ending(t, winner, err));
    task_leave_finals(t);
    return TUNE_OK;
}
