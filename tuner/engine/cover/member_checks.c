#include "engine/cover/member_checks.h"

#include "base/clock.h"

/* A batch shares its problems and their references, which cost as much as several members. */
enum { MOST_IN_BATCH = 12 };

typedef struct {
    size_report *at;
    point_list points;
} batch;

/* It joins the batch if that is being made at its own tuned size. */
static void offer(batch *b, candidate *c, size_report *at)
{
    b->at = b->at ? b->at : at;
    if (at && (at != b->at || b->points.count == MOST_IN_BATCH))
        return;
    c->was_checked = true;
    c->has_failed = false;
    if (at)
        point_list_add(&b->points, c->point);
}

static void offer_failed_winners(const member_checks *m, batch *b)
{
    for (int i = 0; i < candidate_count(m->timings); i++) {
        candidate *c = candidate_at(m->timings, i);
        size_report *won = c->has_failed ? tuned_sizes_won_by(m->tuned, c->point) : NULL;
        if (won && !c->is_barred)
            offer(b, c, won);
    }
}

static tune_status offer_members(const member_checks *m, batch *b, tune_error *err)
{
    member_list wanted;
    TRY(members_to_check(m->timings, &wanted, err));
    for (int i = 0; i < wanted.count; i++) {
        candidate *c = candidate_at(m->timings, wanted.positions[i]);
        const size home = member_home(m->timings, wanted.positions[i]);
        offer(b, c, tuned_sizes_nearest(m->tuned, &home, c->point));
    }
    return TUNE_OK;
}

static tune_status start_batch(member_checks *m, double deadline, bool *is_over, tune_error *err)
{
    batch b = {0};
    m->batch_start = clock_now();
    offer_failed_winners(m, &b);
    if (!b.at && m->batch_start + m->batch_s < deadline)
        TRY(offer_members(m, &b, err));
    *is_over = !b.at;
    if (b.at)
        TRY(tuned_sizes_open(m->tuned, b.at, &m->busy, err));
    return m->busy ? task_runner_ask_checks(m->busy, &b.points, err) : TUNE_OK;
}

tune_status member_checks_advance(member_checks *m, double deadline, bool *is_over, tune_error *err)
{
    *is_over = false;
    while (!*is_over) {
        if (!m->busy) {
            TRY(start_batch(m, deadline, is_over, err));
            continue;
        }
        bool is_done;
        TRY(task_runner_advance_checks(m->busy, &is_done, err));
        if (!is_done)
            break;
        m->busy = NULL;
        m->batch_s = clock_now() - m->batch_start;
        TRY(journal_save(&m->tuned->run->journal, err));
        tuned_sizes_pass_on_failures(m->tuned);
        TRY(timings_read_checks(m->timings, m->tuned->run->options.db, err));
    }
    return TUNE_OK;
}
