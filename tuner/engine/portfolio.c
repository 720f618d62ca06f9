#include "engine/portfolio.h"

#include "db/ranking.h"
#include "lookup/leaders.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MOST_RANKED = 4096, /* configurations that are asked whether they may run at a size */
    MOST_FAILED = 6,    /* at one kind of size; after that, the default is served there */
};

#define SLOW_DEFAULT_US 50e3

/* Checks around one tuned size also count for another that is within this ratio of it. */
#define WINNER_REACH 1.99
#define RUNNER_UP_REACH 4.0

/* What the one awkward size that is larger than the tuned one may cost. */
#define MOST_GROWN_BYTES 0x1p27
#define MOST_GROWN_LAUNCH_US 2e3
#define MOST_GROWN_REFERENCE_S 0.05
#define HOST_BYTE_COST 64 /* of a byte that Lua makes, in bytes that the GPU makes */

static double affordable_growth(const task *t)
{
    const problem_plan *plan = &t->work.problem.plan;
    double bytes = 0;
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        bytes += (double)buffer_bytes(b) * (b->is_given ? HOST_BYTE_COST : 1);
    const double room =
        1 / fmax(bytes / MOST_GROWN_BYTES, fmax(t->work.best_us / MOST_GROWN_LAUNCH_US,
                                                t->work.reference_s / MOST_GROWN_REFERENCE_S));
    static const double growths[] = {NEAR_RATIO, 4, 2, 1.125};
    /* A single dimension is often the side of a square, so the cost grows at least so fast. */
    for (size_t i = 0; i < COUNT(growths); i++)
        if (pow(growths[i], MAX(t->work.size.rank, 2)) <= room)
            return growths[i];
    return 0.625;
}

static bool has_square_buffer(const task *t)
{
    const problem_plan *plan = &t->work.problem.plan;
    const double side = (double)t->work.size.extent[0];
    for (const plan_buffer *b = plan->buffers; b < plan->buffers + plan->buffer_count; b++)
        if ((double)b->length >= side * side)
            return true;
    return false;
}

awkward_setting portfolio_awkward_setting(const task *t)
{
    return (awkward_setting){t->work.size, affordable_growth(t),
                             .is_square_side = t->work.size.rank == 1 && has_square_buffer(t)};
}

typedef struct {
    point point;
    double cost;
} ranked_point;

typedef struct {
    const portfolio *portfolio;
    const task *task;
    buffer *ranked; /* of ranked_point: the correct ones, the winner first and then by cost */
    buffer *out;
    point point; /* the configuration that read_served was last called for */
    served_key key;
    buffer *served; /* of served_sizes */
} listing;

static int compare_ranked(const void *a, const void *b)
{
    const ranked_point *x = a, *y = b;
    return x->cost != y->cost ? (x->cost > y->cost) - (x->cost < y->cost)
                              : (x->point > y->point) - (x->point < y->point);
}

static tune_status rank_trials(listing *l, tune_error *err)
{
    const task *t = l->task;
    FOR_EACH_TRIAL (c, &t->trials) {
        const bool is_winner = c->result.point == t->stored_winner && t->stage != STAGE_SEARCH;
        const ranked_point ranked = {c->result.point, is_winner ? 0 : c->cost};
        if (trial_is_correct(c))
            buffer_add(l->ranked, &ranked, sizeof ranked);
    }
    if (l->ranked->length)
        qsort(l->ranked->data, ITEM_COUNT(ranked_point, l->ranked), sizeof(ranked_point),
              compare_ranked);
    return buffer_status(l->ranked, err);
}

tune_status portfolio_note_checked(const task *t, point point, tune_error *err)
{
    return map_put(&t->run->awkward_checked, size_hash(point, &t->work.size), 0, err);
}

static bool has_this_run_checked(const listing *l, point point, const size *tuned)
{
    return map_find(&l->task->run->awkward_checked, size_hash(point, tuned), NULL);
}

/* An earlier run may have left sizes unchecked only because its data was for one size. */
static bool is_to_be_repeated(const task *t, const served_sizes *s)
{
    const bool has_gaps = !s->all_sizes_checked && s->failed_size.rank == 0;
    return t->run->options.fresh || (has_gaps && t->report->measured > 0);
}

/* Reads its stored checks, without those that this run must repeat. */
static tune_status read_served(listing *l, point point, tune_error *err)
{
    const run_options *options = &l->task->run->options;
    l->point = point;
    buffer_truncate(l->served, 0);
    TRY(task_served_key(l->task, point, &l->key, err));
    TRY(db_list_served(options->db, l->key, options->backend->device.name, l->served, err));
    served_sizes *all = ITEMS(served_sizes, l->served);
    size_t kept = 0;
    for (size_t i = 0; i < ITEM_COUNT(served_sizes, l->served); i++)
        if (!is_to_be_repeated(l->task, &all[i]) ||
            has_this_run_checked(l, point, &all[i].tuned_size))
            all[kept++] = all[i];
    buffer_truncate(l->served, kept * sizeof *all);
    return TUNE_OK;
}

/* Why a configuration is wanted. A winner is served the most, so its checks must have been made
 * nearest to this size. */
typedef enum {
    AS_DEFAULT,
    AS_RUNNER_UP,
    AS_WINNER,
    AS_NEW_WINNER, /* if it failed as a runner-up, that is looked into again, and reported */
} purpose;

/* Whether the stored checks `s` make new ones around `own` needless. */
static bool is_enough(const served_sizes *s, const size *own, purpose purpose)
{
    const bool has_failed = s->failed_size.rank > 0;
    if (purpose == AS_DEFAULT)
        return true;
    /* A runner-up that was confined to a single size has most likely crashed, and would again. */
    if (purpose == AS_RUNNER_UP)
        return size_within_ratio(&s->tuned_size, own, RUNNER_UP_REACH) ||
               (has_failed && size_equal(&s->domain.least, &s->domain.most));
    return has_failed ? purpose == AS_WINNER && size_equal(&s->tuned_size, own)
                      : size_within_ratio(&s->tuned_size, own, WINNER_REACH);
}

/* A failure that was found around another size voids any domain that contains it. A winner is then
 * checked again, which narrows its domain. */
static bool is_checked(const listing *l, purpose purpose)
{
    const served_sizes *all = ITEMS(served_sizes, l->served);
    const size_t count = ITEM_COUNT(served_sizes, l->served);
    const bool needs_sound_domain =
        purpose >= AS_WINNER && !has_this_run_checked(l, l->point, &l->task->work.size);
    for (size_t i = 0; i < count; i++)
        if (all[i].is_on_device && is_enough(&all[i], &l->task->work.size, purpose) &&
            !(needs_sound_domain && domain_has_failure(&all[i].domain, all, count)))
            return true;
    return false;
}

/* If it was wrong at a tuned size, a lookup serves it at no other, whatever is found here. */
static tune_status has_failed_elsewhere(const listing *l, bool *has, tune_error *err)
{
    const run_context *r = l->task->run;
    return db_has_fault(r->options.db, r->kernel, l->key.config,
                        (fault_filter){FAULT_WRONG, r->options.backend->device.name, NULL}, has,
                        err);
}

static tune_status add_once(listing *l, point added, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(point, l->out); i++)
        if (ITEMS(point, l->out)[i] == added)
            return TUNE_OK;
    buffer_add(l->out, &added, sizeof added);
    return buffer_status(l->out, err);
}

static tune_status want(listing *l, point point, purpose purpose, tune_error *err)
{
    bool is_excluded = false;
    TRY(read_served(l, point, err));
    if (is_checked(l, purpose))
        return TUNE_OK;
    if (purpose < AS_WINNER)
        TRY(has_failed_elsewhere(l, &is_excluded, err));
    return is_excluded ? TUNE_OK : add_once(l, point, err);
}

/* Where the size is a macro, each awkward size costs a compile, and leaders are not worth that. */
static tune_status want_leaders(listing *l, tune_error *err)
{
    const task *t = l->task;
    spec *spec = t->run->options.spec;
    const ranked_point *ranked = ITEMS(ranked_point, l->ranked);
    const double winner_cost = trials_find(&t->trials, ranked->point)->cost;
    leader_set leaders = {0};
    for (size_t i = 0; i < MIN(ITEM_COUNT(ranked_point, l->ranked), ROWS_CONSULTED) &&
                       leaders_have_room(&leaders, ranked[i].cost / winner_cost);
         i++) {
        config c;
        double blocks = 0;
        point_to_config(t->run->layout, ranked[i].point, &c);
        spec_blocks(spec, task_setting(t, &c), &blocks, NULL); /* 0 will do, as in a lookup */
        if (leaders_admit(&leaders, (float)blocks) && !spec_unit_needs_size(spec, c.variant))
            TRY(want(l, ranked[i].point, AS_RUNNER_UP, err));
    }
    return TUNE_OK;
}

/* The tunables' values that all the configurations that failed at one size have in common. */
typedef struct {
    choice first;
    uint64_t shared; /* bit i: tunable i */
    int count;
} failed_values;

static uint64_t values_in_common(const layout *layout, const choice *a, const choice *b)
{
    uint64_t same = 0;
    for (int i = 0; a->variant == b->variant && i < layout->variants[a->variant].count; i++)
        same |= (uint64_t)(a->at[i] == b->at[i]) << i;
    return same;
}

static void note_failure(const layout *layout, const choice *failed, failed_values *s)
{
    if (s->count++ == 0 || failed->variant != s->first.variant) {
        s->first = *failed;
        s->shared = UINT64_MAX;
    }
    s->shared &= values_in_common(layout, &s->first, failed);
}

static bool has_failed_values(const layout *layout, const choice *c, const failed_values *s)
{
    return s->count > 0 && s->shared &&
           (values_in_common(layout, &s->first, c) & s->shared) == s->shared;
}

/* Goes down the ranking until one is served at `size`, or is due a check that may show it is. */
static tune_status find_best_at(listing *l, const size *size, bool skips_alike, bool *is_done,
                                tune_error *err)
{
    const task *t = l->task;
    const layout *layout = t->run->layout;
    failed_values failed = {0};
    int already_checked = 0;
    bool has_skipped = false;
    *is_done = true;
    for (size_t i = 0; i < MIN(ITEM_COUNT(ranked_point, l->ranked), MOST_RANKED); i++) {
        const point point = ITEMS(ranked_point, l->ranked)[i].point;
        config c;
        choice values;
        point_to_config(layout, point, &c);
        point_to_choice(layout, point, &values);
        const bool is_skipped = skips_alike && has_failed_values(layout, &values, &failed);
        has_skipped |= is_skipped;
        if (is_skipped || !run_can_launch(t->run, &c, size))
            continue;
        bool is_excluded;
        TRY(read_served(l, point, err));
        TRY(has_failed_elsewhere(l, &is_excluded, err));
        const bool was_checked = is_checked(l, AS_RUNNER_UP);
        if (!is_excluded && !was_checked)
            return add_once(l, point, err);
        already_checked += was_checked;
        const servability there =
            served_at(ITEMS(served_sizes, l->served), ITEM_COUNT(served_sizes, l->served), size);
        if ((!is_excluded && there != SERVED_NOT) || already_checked == MOST_FAILED)
            return TUNE_OK;
        note_failure(layout, &values, &failed);
    }
    *is_done = !has_skipped;
    return TUNE_OK;
}

/* Each failure may cost a worker, so those that resemble the ones that failed are tried last. */
static tune_status want_best_at(listing *l, const size *size, tune_error *err)
{
    bool is_done;
    TRY(find_best_at(l, size, true, &is_done, err));
    return is_done ? TUNE_OK : find_best_at(l, size, false, &is_done, err);
}

/* These are checked even if they no longer lead here, since they may lead at another size. */
static tune_status want_idle_check_failures(listing *l, tune_error *err)
{
    const task *t = l->task;
    const buffer *points = &l->portfolio->failed_idle_check;
    for (size_t i = 0; i < ITEM_COUNT(point, points); i++) {
        const point failed = ITEMS(point, points)[i];
        if (trial_is_correct(trials_find(&t->trials, failed)) &&
            !has_this_run_checked(l, failed, &t->work.size))
            TRY(add_once(l, failed, err));
    }
    return TUNE_OK;
}

static tune_status want_default(listing *l, tune_error *err)
{
    const task *t = l->task;
    const trial *usual = trials_find(&t->trials, t->report->default_config.point);
    if (!trial_is_correct(usual))
        return TUNE_OK;
    /* A slow default costs too much to check, so it is served as "not checked". But if it has
     * failed at other sizes while serving as the reference, a lookup has to know where. */
    const bool is_worth_it = usual->result.time_us < SLOW_DEFAULT_US || t->reference_failures > 0;
    return is_worth_it ? want(l, usual->result.point, AS_DEFAULT, err) : TUNE_OK;
}

static tune_status list_for_serving(listing *l, tune_error *err)
{
    const task *t = l->task;
    const point winner = ITEMS(ranked_point, l->ranked)->point;
    const bool is_new = t->stage == STAGE_CHECKS && winner == t->stored_winner &&
                        winner != l->portfolio->reported_winner;
    TRY(want(l, winner, is_new ? AS_NEW_WINNER : AS_WINNER, err));
    const point also_checked = trials_also_checked(&t->trials);
    if (also_checked != NO_POINT)
        TRY(want(l, also_checked, AS_RUNNER_UP, err));
    if (t->work.problem.flops > 0)
        TRY(want_leaders(l, err));
    awkward_setting served = portfolio_awkward_setting(t);
    served.growth = NEAR_RATIO; /* a lookup goes so far, whether or not the checks do */
    size other;
    for (int i = 0; awkward_plain_size(&served, i, &other); i++)
        TRY(want_best_at(l, &other, err));
    for (int64_t divisor = 1; awkward_next_aligned_size(&t->work.size, &divisor, &other);)
        TRY(want_best_at(l, &other, err));
    TRY(want_idle_check_failures(l, err));
    return want_default(l, err);
}

static tune_status list_all(listing *l, tune_error *err)
{
    for (size_t i = 0; i < ITEM_COUNT(ranked_point, l->ranked); i++) {
        const point point = ITEMS(ranked_point, l->ranked)[i].point;
        if (spec_searches(l->task->run->options.spec, point))
            TRY(want(l, point, AS_WINNER, err));
    }
    return TUNE_OK;
}

tune_status portfolio_list_unchecked(const portfolio *p, buffer *out, tune_error *err)
{
    SCOPED(buffer) ranked = {0};
    SCOPED(buffer) served = {0};
    listing l = {p, p->task, &ranked, .out = out, .served = &served};
    TRY(rank_trials(&l, err));
    if (ranked.length == 0)
        return TUNE_OK;
    return p->task->run->options.only_verifies ? list_all(&l, err) : list_for_serving(&l, err);
}
