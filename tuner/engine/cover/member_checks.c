#include "engine/cover/member_checks.h"

#include "base/clock.h"

/* A batch shares its problems and their references, which cost as much as several members. */
enum { MOST_IN_BATCH = 12 };

typedef struct {
    size at; /* of rank 0 while the batch is empty */
    point_list points;
} batch;

/* It joins the batch if that is being made at `at`. */
static void offer(batch *b, candidate *c, const size *at)
{
    b->at = b->at.rank ? b->at : *at;
    if (!size_equal(at, &b->at) || b->points.count == MOST_IN_BATCH)
        return;
    c->was_checked = true;
    c->has_failed = false;
    point_list_add(&b->points, c->point);
}

/* A tuned size is the better place: it is round, so a failure at an awkward size can be traced to
 * the multiple that the kernel needs. */
static size site_for(const member_checks *m, int position, const batch *b)
{
    const point point = candidate_at(m->timings, position)->point;
    const size home = member_home(m->timings, position);
    const size_report *tuned = sites_nearest_tuned(m->sites, &home, point);
    if (tuned)
        return tuned->size;
    config c;
    point_to_config(m->sites->run->layout, point, &c);
    const bool can_join = b->at.rank && size_within_ratio(&b->at, &home, NEAR_RATIO) &&
                          run_can_launch(m->sites->run, &c, &b->at);
    return can_join ? b->at : home;
}

static tune_status offer_members(const member_checks *m, batch *b, tune_error *err)
{
    member_list wanted;
    TRY(members_to_check(m->timings, &wanted, err));
    for (int i = 0; i < wanted.count; i++) {
        const size at = site_for(m, wanted.positions[i], b);
        offer(b, candidate_at(m->timings, wanted.positions[i]), &at);
    }
    return TUNE_OK;
}

static tune_status start_batch(member_checks *m, double deadline, bool *is_over, tune_error *err)
{
    batch b = {0};
    m->batch_start = clock_now();
    if (m->batch_start + m->batch_s < deadline)
        TRY(offer_members(m, &b, err));
    *is_over = b.points.count == 0;
    if (!*is_over)
        TRY(sites_open(m->sites, &b.at, &m->busy, err));
    return m->busy ? task_runner_ask_checks(m->busy, &b.points, err) : TUNE_OK;
}

tune_status member_checks_advance(member_checks *m, double deadline, bool *is_over, tune_error *err)
{
    *is_over = false;
    while (!*is_over && (m->busy || !sites_are_reopened(m->sites))) {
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
        TRY(journal_save(&m->sites->run->journal, err));
        sites_pass_on_failures(m->sites);
        TRY(timings_read_checks(m->timings, m->sites->run->options.db, err));
    }
    return TUNE_OK;
}
