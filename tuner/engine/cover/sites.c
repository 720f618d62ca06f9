#include "engine/cover/sites.h"

#include <stdlib.h>

typedef struct site {
    size_report *nearest;
    size_report report; /* the runner's own, so that the results of the tuning stay as they are */
    task_runner *runner;
    bool is_outdated;
} site;

#define FOR_EACH_SITE(o, s)                                                                        \
    for (site * *(o) = ITEMS(site *, &(s)->opened);                                                \
         (o) && (o) < ITEMS(site *, &(s)->opened) + ITEM_COUNT(site *, &(s)->opened); (o)++)

#define FOR_EACH_REPORT(r, s)                                                                      \
    for (size_report * (r) = (s)->reports; (r) < (s)->reports + (s)->run->options.size_count; (r)++)

void sites_free(sites *s)
{
    FOR_EACH_SITE (o, s) {
        if ((*o)->runner)
            task_runner_end((*o)->runner);
        size_report_free(&(*o)->report);
        free(*o);
    }
    buffer_free(&s->opened);
}

size_report *sites_nearest_tuned(const sites *s, const size *size, point point)
{
    config c;
    if (point != NO_POINT)
        point_to_config(s->run->layout, point, &c);
    size_report *nearest = NULL;
    FOR_EACH_REPORT (r, s)
        if (r->status == TUNE_OK &&
            (!nearest || size_distance(&r->size, size) < size_distance(&nearest->size, size)) &&
            (point == NO_POINT || run_can_launch(s->run, &c, &r->size)))
            nearest = r;
    return nearest;
}

bool sites_is_winner(const sites *s, point point)
{
    bool has = false;
    FOR_EACH_REPORT (r, s)
        has |= r->winner.point == point;
    return has;
}

void sites_reopen_tuned(const sites *s)
{
    map_free(&s->run->awkward_checked);
    FOR_EACH_REPORT (r, s)
        r->stored.settled = false;
}

bool sites_are_reopened(const sites *s)
{
    bool are = false;
    FOR_EACH_REPORT (r, s)
        are |= r->status == TUNE_INTERRUPTED || (r->status == TUNE_OK && !r->stored.settled);
    return are;
}

static task_runner *runner_if_usable(const site *o)
{
    return task_runner_task(o->runner)->stage == STAGE_ENDED ? NULL : o->runner;
}

tune_status sites_open(sites *s, const size *size, task_runner **out, tune_error *err)
{
    FOR_EACH_SITE (o, s)
        if (size_equal(&(*o)->report.size, size) && !(*o)->is_outdated) {
            *out = runner_if_usable(*o);
            return TUNE_OK;
        }
    *out = NULL;
    size_report *nearest = sites_nearest_tuned(s, size, NO_POINT);
    if (!nearest)
        return TUNE_OK;
    site *o = calloc(1, sizeof *o);
    if (o)
        buffer_add(&s->opened, (const void *)&o, sizeof(site *));
    if (!o || s->opened.failed) {
        free(o);
        return fail_no_memory(err);
    }
    o->nearest = nearest;
    o->report = size_report_blank(&s->run->options, size);
    TRY(task_runner_start_for_checks(s->run, &o->report, nearest, &o->runner, err));
    *out = runner_if_usable(o);
    return TUNE_OK;
}

void sites_pass_on_failures(const sites *s)
{
    FOR_EACH_SITE (o, s) {
        const task *t = task_runner_task((*o)->runner);
        if (!(*o)->is_outdated && t->stage != STAGE_ENDED && task_needs_new_final(t)) {
            (*o)->nearest->stored.settled = false;
            (*o)->is_outdated = true;
        }
    }
}

tune_status sites_mark_flaky(sites *s, point point, const size *size, const outcome *failure,
                             tune_error *err)
{
    size_report *report = sites_nearest_tuned(s, size, point);
    task_runner *runner = NULL;
    if (report)
        TRY(sites_open(s, &report->size, &runner, err));
    if (!runner)
        return TUNE_OK;
    TRY(task_runner_adopt(runner, point, err));
    outcome where = *failure;
    outcome_prefix_size(&where, size);
    TRY(task_disqualify(task_runner_task(runner), point, &where, err));
    sites_pass_on_failures(s);
    return TUNE_OK;
}
