#include "engine/awkward_stage.h"

#include "engine/awkward.h"
#include "engine/deep_check.h"
#include "engine/other_problems.h"
#include "lua/spec/spec_given.h"

#include <stdlib.h>

/* A crash or a hang ends a worker, which takes most of a second to replace. So only the winner, and
 * the first other member to crash, go on to find out where they are safe, and only until they have
 * cost this many workers. A hang also wastes the time limit, so it counts for more. */
enum { MOST_WORKERS_LOST = 6, COST_OF_A_HANG = 3 };

enum { MOST_RETESTS = 8 };

typedef struct awkward_member {
    task *task;
    point point;
    config config;
    awkward_walk walk;
    outcome failures[MOST_AWKWARD_FAILURES]; /* one for each of walk.failures */
    buffer retests;                          /* of size */
    bool is_waiting;                         /* to be submitted at walk.at */
    bool all_sizes_checked;
    bool is_deferred; /* until after the final */
    int workers_lost;
} member;

#define FOR_EACH_MEMBER(m, r)                                                                      \
    for (member * (m) = (r)->members; (m) && (m) < (r)->members + (r)->member_count; (m)++)

bool awkward_stage_take_turn(task *t)
{
    if (!t->run->awkward_turn)
        t->run->awkward_turn = t;
    return t->run->awkward_turn == t;
}

static void clear_round(check_round *r)
{
    FOR_EACH_MEMBER (m, r)
        buffer_free(&m->retests);
    buffer_free(&r->points);
    free(r->members);
    *r = (check_round){0};
}

void awkward_stage_end_turn(awkward_stage *s)
{
    run_context *run = s->portfolio.task->run;
    if (run->awkward_turn == s->portfolio.task)
        run->awkward_turn = NULL;
    clear_round(&s->round);
}

static bool can_launch(void *context, const size *size)
{
    const member *m = context;
    return run_can_launch(m->task->run, &m->config, size);
}

static bool is_still_in(const member *m)
{
    return !m->is_deferred && trial_is_correct(trials_find(&m->task->trials, m->point));
}

/* An edit to the spec voids what the member passed, but may not have mended what it failed. So the
 * walk also returns to the sizes of earlier failures. */
static tune_status start_walk(member *m, task *t, point point, tune_error *err)
{
    *m = (member){.task = t, .point = point, .all_sizes_checked = true};
    point_to_config(t->run->layout, point, &m->config);
    served_key key;
    TRY(task_served_key(t, point, &key, err));
    TRY(db_list_failed_sizes(t->run->options.db, key, MOST_RETESTS, &m->retests, err));
    awkward_setting sizes = portfolio_awkward_setting(t);
    sizes.allows = can_launch;
    sizes.context = m;
    sizes.retests = ITEMS(size, &m->retests);
    sizes.retest_count = (int)ITEM_COUNT(size, &m->retests);
    awkward_start(&m->walk, sizes);
    return TUNE_OK;
}

static tune_status start_walks(check_round *r, task *t, tune_error *err)
{
    if (r->member_count > 0 && !(r->members = calloc(r->member_count, sizeof(member))))
        return fail_no_memory(err);
    for (size_t i = 0; i < r->member_count; i++)
        TRY(start_walk(&r->members[i], t, ITEMS(point, &r->points)[i], err));
    return TUNE_OK;
}

/* In an idle round, a member that does not simply pass waits until after the final. Only then is it
 * known who wins, which decides how many workers it may cost and whether the user is told. */
static void defer_if_idle_round(const check_round *r, member *m)
{
    m->is_deferred = r->is_idle_round;
    if (m->is_deferred)
        once_mark(m->task->run->once, IDLE_CHECK_FAILED);
}

static void skip_size(const check_round *r, member *m)
{
    defer_if_idle_round(r, m);
    m->all_sizes_checked = false;
    awkward_skipped(&m->walk);
}

/* The members that wait for this size go to the GPU together. */
static tune_status submit_size(check_round *r, task *t, size size, tune_error *err)
{
    point_list entrants = {0};
    FOR_EACH_MEMBER (m, r)
        if (entrants.count < MAX_ENTRANTS && m->is_waiting && size_equal(&m->walk.at, &size)) {
            m->is_waiting = false;
            point_list_add(&entrants, m->point);
        }
    const other_problem wanted = {
        .kind = RACE_AWKWARD_CHECK, size, r->step % 2 ? INPUTS_SECOND : INPUTS_USUAL};
    bool is_made;
    TRY(other_problem_submit(t, wanted, &entrants, &is_made, err));
    FOR_EACH_MEMBER (m, r)
        if (!is_made && point_list_has(&entrants, m->point))
            skip_size(r, m);
    return TUNE_OK;
}

/* Leaves no check out only when every walk is over. */
static tune_status advance_walks(check_round *r, task *t, tune_error *err)
{
    for (bool any = true; any && t->checks_out == 0; r->step++) {
        any = false;
        FOR_EACH_MEMBER (m, r)
            any |= m->is_waiting = is_still_in(m) && awkward_next(&m->walk);
        FOR_EACH_MEMBER (m, r)
            if (m->is_waiting)
                TRY(submit_size(r, t, m->walk.at, err));
    }
    return TUNE_OK;
}

static tune_status take_failure(check_round *r, member *m, outcome *failure, tune_error *err)
{
    if (failure->is_flaky) {
        outcome_prefix_size(failure, &m->walk.at);
        return task_disqualify(m->task, m->point, failure, err);
    }
    const verdict verdict = failure->verdict;
    m->workers_lost += verdict == VERDICT_TIMEOUT ? COST_OF_A_HANG : verdict == VERDICT_CRASH;
    if (m->workers_lost > 0 && !r->first_to_crash)
        r->first_to_crash = m;
    const bool may_lose_more = m == r->first_to_crash || m->point == m->task->stored_winner;
    if (awkward_failed(&m->walk, m->workers_lost < (may_lose_more ? MOST_WORKERS_LOST : 1)))
        m->failures[m->walk.failure_count - 1] = *failure;
    return TUNE_OK;
}

static tune_status take_result(awkward_stage *s, member *m, other_result *result, tune_error *err)
{
    if (result->state != OTHER_PASSED)
        defer_if_idle_round(&s->round, m);
    if (result->state == OTHER_FAILED && m->is_deferred) {
        buffer_add(&s->portfolio.failed_idle_check, &m->point, sizeof m->point);
        TRY(buffer_status(&s->portfolio.failed_idle_check, err));
    }
    if (result->state == OTHER_FAILED)
        return take_failure(&s->round, m, &result->outcome, err);
    if (result->state == OTHER_UNCHECKED)
        skip_size(&s->round, m);
    else if (result->state != OTHER_PENDING)
        awkward_passed(&m->walk);
    m->all_sizes_checked &= result->state != OTHER_PASSED_WITHOUT_REFERENCE;
    return TUNE_OK;
}

tune_status awkward_stage_take(awkward_stage *s, const job *j, tune_error *err)
{
    for (const entrant *e = j->entrants; e < j->entrants + j->count; e++) {
        other_result result;
        TRY(other_problem_read(s->portfolio.task, j, e, &result, err));
        FOR_EACH_MEMBER (m, &s->round)
            if (m->point == e->point)
                TRY(take_result(s, m, &result, err));
    }
    return TUNE_OK;
}

static tune_status store_member(const member *m, tune_error *err)
{
    const run_options *options = &m->task->run->options;
    const int64_t problem = m->task->report->stored.id;
    const awkward_walk *w = &m->walk;
    served_key key;
    TRY(task_served_key(m->task, m->point, &key, err));
    TRY(portfolio_note_checked(m->task, m->point, err));
    if (options->fresh && w->pass_count + w->failure_count > 0)
        TRY(db_forget_served(options->db, key, problem, err));
    served_sizes served = {.domain = w->domain,
                           .all_sizes_checked = m->all_sizes_checked && w->pass_count > 0 &&
                                                !spec_about(options->spec)->is_unchecked};
    if (w->failure_count == 0)
        return db_put_served(options->db, key, problem, &served, NULL, err);
    for (int i = 0; i < w->failure_count; i++) {
        served.failed_size = w->failures[i];
        TRY(db_put_served(options->db, key, problem, &served, &m->failures[i], err));
    }
    return TUNE_OK;
}

static void tell_of_member(portfolio *p, const member *m)
{
    const task *t = m->task;
    const run_options *options = &t->run->options;
    const awkward_walk *w = &m->walk;
    if (!is_still_in(m) || (m->point != t->stored_winner && !options->only_verifies))
        return;
    p->reported_winner = t->stored_winner;
    int told = 0; /* a fault matters more than a limit */
    while (told < w->failure_count - 1 && m->failures[told].verdict == VERDICT_OVER_LIMIT)
        told++;
    if (w->failure_count > 0)
        options->observer.confined(
            options->observer.context, t->report,
            &(confinement){m->point, w->domain, w->failures[told], &m->failures[told]});
    if (!m->all_sizes_checked && once_mark(t->run->once, TOLD_OF_UNCHECKED_SIZES))
        notify_note(&options->notices, "%s, so answers at those are marked as not checked",
                    spec_was_given_buffers(options->spec)
                        ? "the data that was given suits no other sizes"
                        : "the spec has no data or no working reference at some sizes that were "
                          "not tuned");
}

static tune_status end_round(awkward_stage *s, tune_error *err)
{
    journal *journal = &s->portfolio.task->run->journal;
    TRY(journal_begin_save(journal, err));
    tune_status status = TUNE_OK;
    FOR_EACH_MEMBER (m, &s->round)
        if (status == TUNE_OK && is_still_in(m))
            status = store_member(m, err);
    TRY(journal_end_save(journal, status, err));
    FOR_EACH_MEMBER (m, &s->round)
        tell_of_member(&s->portfolio, m);
    clear_round(&s->round);
    return TUNE_OK;
}

static tune_status start_round(awkward_stage *s, tune_error *err)
{
    TRY(portfolio_list_unchecked(&s->portfolio, &s->round.points, err));
    s->round.member_count = ITEM_COUNT(point, &s->round.points);
    return TUNE_OK;
}

tune_status awkward_stage_start_idle_round(awkward_stage *s, const point_list *also,
                                           tune_error *err)
{
    s->round.is_idle_round = true;
    TRY(start_round(s, err));
    buffer_add(&s->round.points, also->points, (size_t)also->count * sizeof(point));
    return buffer_status(&s->round.points, err);
}

tune_status awkward_stage_start_round(awkward_stage *s, const point_list *members, tune_error *err)
{
    s->round.member_count = (size_t)members->count;
    buffer_add(&s->round.points, members->points, s->round.member_count * sizeof(point));
    return buffer_status(&s->round.points, err);
}

tune_status awkward_stage_advance_round(awkward_stage *s, tune_error *err)
{
    check_round *r = &s->round;
    task *t = s->portfolio.task;
    if (!r->members)
        TRY(deep_check_advance(t, ITEMS(point, &r->points), ITEM_COUNT(point, &r->points), err));
    if (t->checks_out > 0)
        return TUNE_OK;
    if (!r->members)
        TRY(start_walks(r, t, err));
    TRY(advance_walks(r, t, err));
    return t->checks_out == 0 ? end_round(s, err) : TUNE_OK;
}

tune_status awkward_stage_advance(awkward_stage *s, tune_error *err)
{
    while (s->portfolio.task->checks_out == 0 && !task_needs_new_final(s->portfolio.task)) {
        if (s->round.points.length == 0)
            TRY(start_round(s, err));
        if (s->round.points.length == 0)
            break;
        TRY(awkward_stage_advance_round(s, err));
    }
    return TUNE_OK;
}
