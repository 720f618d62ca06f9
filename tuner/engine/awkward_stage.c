/* vetting.c - which configurations may be served around a size, and where. Each
 * member of the portfolio passes the deep check, and then walks its awkward sizes. Members that
 * want the same size next go to the GPU together. */
#include "engine/awkward.h"
#include "engine/portfolio.h"

#include <stdlib.h>

/* A crash or a hang ends a worker, which takes most of a second to replace. So only the winner, and
 * the first other member to crash, go on to find out where they are safe, and only until they have
 * cost this many workers. A hang also wastes the time limit, so it counts for more. */
enum { MOST_WORKERS_LOST = 6, COST_OF_A_HANG = 3 };

enum { MOST_RETESTS = 8 };

typedef struct {
    task *task;
    point point;
    config config;
    awkward_walk walk;
    outcome failures[MOST_AWKWARD_FAILURES]; /* at the walk's */
    size retests[MOST_RETESTS];
    bool has_size; /* walk.at is still to be checked */
    bool all_sizes_checked;
    bool is_deferred; /* until after the final */
    int workers_lost;
} member;

struct vetting {
    bool began_in_search; /* this round did */
    buffer points; /* of point: the members of this round, then any that get only the deep check */
    size_t member_count;
    buffer members; /* of member, once those have passed the deep check */
    const member *first_to_crash;
    int round;
};

void vetting_end(task *t)
{
    if (!t->vetting)
        return;
    buffer_free(&t->vetting->points);
    buffer_free(&t->vetting->members);
    free(t->vetting);
    t->vetting = NULL;
    t->run->is_vetting = false;
}

#define FOR_EACH_MEMBER(m, v)                                                                      \
    for (member * (m) = ITEMS(member, &(v)->members);                                              \
         (m) && (m) < ITEMS(member, &(v)->members) + ITEM_COUNT(member, &(v)->members); (m)++)

static bool allows(void *context, const size *size)
{
    const member *m = context;
    return task_can_launch(m->task, &m->config, size);
}

static bool is_still_in(const member *m)
{
    return !m->is_deferred && task_find(m->task, m->point)->standing.verdict == VERDICT_OK;
}

/* An edit to the spec voids what the member passed, but it may not have mended what it failed. */
static tune_status start_walk(member *m, tune_error *err)
{
    const task *t = m->task;
    buffer json = {0}, failed = {0};
    served_key key;
    tune_status status = run_served_key(t->run, m->point, &json, &key, err);
    if (status == TUNE_OK)
        status = db_list_failed_sizes(t->run->options.db, key, MOST_RETESTS, &failed, err);
    const int count = (int)ITEM_COUNT(size, &failed);
    for (int i = 0; i < count; i++)
        m->retests[i] = ITEMS(size, &failed)[i];
    awkward_start(&m->walk, (awkward_setting){t->work.size, portfolio_growth(t), allows, m,
                                              m->retests, count});
    buffer_free(&json);
    buffer_free(&failed);
    return status;
}

static tune_status enrol(task *t, tune_error *err)
{
    struct vetting *v = t->vetting;
    const size_t count = v->member_count;
    if (count == 0)
        return TUNE_OK;
    member *all = buffer_extend(&v->members, count * sizeof *all);
    if (!all)
        return fail_no_memory(err);
    for (member *m = all; m < all + count; m++) {
        m->task = t;
        m->point = ITEMS(point, &v->points)[m - all];
        m->all_sizes_checked = true;
        point_to_config(t->run->layout, m->point, &m->config);
        TRY(start_walk(m, err));
    }
    return TUNE_OK;
}

/* During the search, a member that does not simply pass waits until after the final. Only then is
 * it known who wins, which decides how many workers it may cost and whether the user is told. */
static void defer_if_in_search(member *m)
{
    m->is_deferred = m->task->vetting->began_in_search;
    m->task->run->first->idle_check_failed |= m->is_deferred;
}

static void go_unchecked(member *m)
{
    defer_if_in_search(m);
    m->all_sizes_checked = false;
    awkward_skipped(&m->walk);
}

/* Takes `first` and the later members that wait for the same size. */
static tune_status submit_group(task *t, member *first, tune_error *err)
{
    struct vetting *v = t->vetting;
    const size size = first->walk.at;
    member *group[MAX_ENTRANTS];
    point points[MAX_ENTRANTS] = {0};
    int count = 0;
    FOR_EACH_MEMBER(m, v)
    if (count < MAX_ENTRANTS && m->has_size && size_equal(&m->walk.at, &size)) {
        m->has_size = false;
        group[count] = m;
        points[count++] = m->point;
    }
    const input_set inputs = v->round % 2 ? INPUTS_SECOND : INPUTS_USUAL;
    bool is_made;
    TRY(side_submit(t, (side_job){.kind = RACE_AWKWARD_CHECK, size, inputs}, points, count,
                    &is_made, err));
    for (int i = 0; !is_made && i < count; i++)
        go_unchecked(group[i]);
    return TUNE_OK;
}

/* Leaves no job out only when every walk is over. */
static tune_status walk_on(task *t, tune_error *err)
{
    struct vetting *v = t->vetting;
    for (bool any = true; any && t->checks_out == 0; v->round++) {
        any = false;
        FOR_EACH_MEMBER(m, v)
        any |= m->has_size = is_still_in(m) && awkward_next(&m->walk);
        FOR_EACH_MEMBER(m, v)
        if (m->has_size)
            TRY(submit_group(t, m, err));
    }
    return TUNE_OK;
}

static bool may_look_further(member *m, verdict verdict)
{
    struct vetting *v = m->task->vetting;
    m->workers_lost += verdict == VERDICT_TIMEOUT ? COST_OF_A_HANG : verdict == VERDICT_CRASH;
    if (m->workers_lost > 0 && !v->first_to_crash)
        v->first_to_crash = m;
    const bool is_favoured = m == v->first_to_crash || m->point == m->task->stored_winner;
    return m->workers_lost < (is_favoured ? MOST_WORKERS_LOST : 1);
}

static tune_status take_failure(member *m, outcome *failure, tune_error *err)
{
    if (failure->is_flaky) {
        tune_error where;
        error_set(&where, TUNE_OK, "at %s", size_format(&m->walk.at).text);
        outcome_prefix(failure, where.message);
        return task_disqualify(m->task, m->point, failure, err);
    }
    if (awkward_failed(&m->walk, may_look_further(m, failure->verdict)))
        m->failures[m->walk.failure_count - 1] = *failure;
    return TUNE_OK;
}

static tune_status take_result(member *m, side_result *r, tune_error *err)
{
    if (r->state != SIDE_PASSED)
        defer_if_in_search(m);
    if (r->state == SIDE_FAILED && m->is_deferred) {
        buffer_add(&m->task->failed_in_search, &m->point, sizeof m->point);
        TRY(buffer_status(&m->task->failed_in_search, err));
    }
    if (r->state == SIDE_FAILED)
        return take_failure(m, &r->outcome, err);
    if (r->state == SIDE_UNCHECKED)
        go_unchecked(m);
    else if (r->state != SIDE_PENDING)
        awkward_passed(&m->walk);
    m->all_sizes_checked &= r->state != SIDE_PASSED_WITHOUT_REFERENCE;
    return TUNE_OK;
}

tune_status vetting_take(task *t, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        side_result r;
        TRY(side_read(t, j, e, &r, err));
        FOR_EACH_MEMBER(m, t->vetting)
        if (m->point == e->point)
            TRY(take_result(m, &r, err));
    }
    return TUNE_OK;
}

static tune_status store_member(const member *m, buffer *json, tune_error *err)
{
    run *r = m->task->run;
    const int64_t problem = m->task->report->stored.id;
    const awkward_walk *w = &m->walk;
    served_key key;
    TRY(run_served_key(r, m->point, json, &key, err));
    TRY(map_put(&r->vetted, vetted_key(m->point, &m->task->work.size), 0, err));
    if (r->options.fresh)
        TRY(db_forget_served(r->options.db, key, problem, err));
    served_sizes served = {.domain = w->domain,
                           .all_sizes_checked = m->all_sizes_checked && w->pass_count > 0};
    if (w->failure_count == 0)
        return db_put_served(r->options.db, key, problem, &served, NULL, err);
    for (int i = 0; i < w->failure_count; i++) {
        served.failed_size = w->failures[i];
        TRY(db_put_served(r->options.db, key, problem, &served, &m->failures[i], err));
    }
    return TUNE_OK;
}

static tune_status store_members(task *t, tune_error *err)
{
    buffer json = {0};
    tune_status status = TUNE_OK;
    FOR_EACH_MEMBER(m, t->vetting)
    if (status == TUNE_OK && is_still_in(m))
        status = store_member(m, &json, err);
    buffer_free(&json);
    return status;
}

static void tell_of_member(const member *m)
{
    task *t = m->task;
    const run_options *options = &t->run->options;
    const awkward_walk *w = &m->walk;
    if (!is_still_in(m) || (m->point != t->stored_winner && !options->only_verifies))
        return;
    t->reported_winner = t->stored_winner;
    int told = 0; /* a fault matters more than a limit */
    while (told < w->failure_count - 1 && m->failures[told].verdict == VERDICT_OVER_LIMIT)
        told++;
    if (w->failure_count > 0)
        options->observer.confined(
            options->observer.context, t->report,
            &(confinement){m->point, w->domain, w->failures[told], &m->failures[told]});
    if (m->all_sizes_checked || t->run->first->told_of_unproven)
        return;
    t->run->first->told_of_unproven = true;
    notify_note(&options->notices,
                "the spec has no data or no working reference at some sizes that were "
                "not tuned, so answers at those are marked as not checked");
}

static tune_status end_round(task *t, tune_error *err)
{
    struct vetting *v = t->vetting;
    TRY(journal_save_with(t, store_members, err));
    FOR_EACH_MEMBER(m, v)
    tell_of_member(m);
    buffer_truncate(&v->points, 0);
    buffer_truncate(&v->members, 0);
    v->first_to_crash = NULL;
    v->round = 0;
    v->began_in_search = false;
    return TUNE_OK;
}

static tune_status list_members(task *t, tune_error *err)
{
    struct vetting *v = t->vetting;
    TRY(portfolio_list_unchecked(t, &v->points, err));
    v->member_count = ITEM_COUNT(point, &v->points);
    return TUNE_OK;
}

/* Leaves no check out only when the round is over. */
static tune_status advance_round(task *t, tune_error *err)
{
    struct vetting *v = t->vetting;
    if (v->members.length == 0)
        TRY(deep_check_advance(t, ITEMS(point, &v->points), ITEM_COUNT(point, &v->points), err));
    if (t->checks_out > 0)
        return TUNE_OK;
    if (v->members.length == 0)
        TRY(enrol(t, err));
    TRY(walk_on(t, err));
    return t->checks_out == 0 ? end_round(t, err) : TUNE_OK;
}

/* Returns with checks out, or with the task back in its finals, or with nothing left to check. */
static tune_status check_portfolio(task *t, tune_error *err)
{
    const struct vetting *v = t->vetting;
    while (t->checks_out == 0 && !task_needs_new_final(t)) {
        if (v->points.length == 0)
            TRY(list_members(t, err));
        if (v->points.length == 0)
            break;
        TRY(advance_round(t, err));
    }
    return TUNE_OK;
}

/* One size at a time, so that each knows what the others have checked. */
static tune_status take_turn(task *t, tune_error *err)
{
    t->vetting = calloc(1, sizeof *t->vetting);
    t->run->is_vetting = t->vetting != NULL;
    return t->vetting ? TUNE_OK : fail_no_memory(err);
}

tune_status vetting_begin_in_search(task *t, bool with_finalists, tune_error *err)
{
    TRY(take_turn(t, err));
    t->vetting->began_in_search = true;
    TRY(list_members(t, err));
    if (with_finalists)
        finals_list_contenders(t, &t->vetting->points);
    return buffer_status(&t->vetting->points, err);
}

tune_status vetting_advance_in_search(task *t, tune_error *err)
{
    TRY(advance_round(t, err));
    if (t->checks_out == 0)
        vetting_end(t);
    return TUNE_OK;
}

tune_status vetting_advance(task *t, tune_error *err)
{
    if (!t->run->is_vetting)
        TRY(take_turn(t, err));
    if (!t->vetting)
        return TUNE_OK;
    TRY(check_portfolio(t, err));
    if (t->checks_out == 0 && !task_needs_new_final(t))
        TRY(last_checks_advance(t, err));
    if (t->checks_out > 0)
        return TUNE_OK;
    vetting_end(t);
    TRY(deep_check_take_bars(t, err));
    t->phase = task_needs_new_final(t) ? IN_FINALS : ENDED;
    return t->phase == IN_FINALS ? finals_advance(t, err) : TUNE_OK;
}
