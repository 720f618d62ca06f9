#include "engine/cover/tuned_sizes.h"

#include <stdlib.h>

typedef struct opened_size {
    size_report *original;
    size_report report; /* the runner's own, so that the results of the tuning stay as they are */
    task_runner *runner;
    bool has_passed_on;
} opened_size;

#define FOR_EACH_OPENED(o, s)                                                                      \
    for (opened_size * *(o) = ITEMS(opened_size *, &(s)->opened);                                  \
         (o) &&                                                                                    \
         (o) < ITEMS(opened_size *, &(s)->opened) + ITEM_COUNT(opened_size *, &(s)->opened);       \
         (o)++)

void tuned_sizes_free(tuned_sizes *s)
{
    FOR_EACH_OPENED (o, s) {
        if ((*o)->runner)
            task_runner_end((*o)->runner);
        size_report_free(&(*o)->report);
        free(*o);
    }
    buffer_free(&s->opened);
}

size_report *tuned_sizes_nearest(const tuned_sizes *s, const size *size, point point)
{
    config c;
    if (point != NO_POINT)
        point_to_config(s->run->layout, point, &c);
    size_report *nearest = NULL;
    for (size_report *r = s->reports; r < s->reports + s->run->options.size_count; r++)
        if (r->status == TUNE_OK &&
            (!nearest || size_distance(&r->size, size) < size_distance(&nearest->size, size)) &&
            (point == NO_POINT || run_can_launch(s->run, &c, &r->size)))
            nearest = r;
    return nearest;
}

size_report *tuned_sizes_won_by(const tuned_sizes *s, point point)
{
    for (size_report *r = s->reports; r < s->reports + s->run->options.size_count; r++)
        if (r->status == TUNE_OK && r->winner.point == point)
            return r;
    return NULL;
}

static task_runner *runner_if_usable(const opened_size *o)
{
    return task_runner_task(o->runner)->stage == STAGE_ENDED ? NULL : o->runner;
}

tune_status tuned_sizes_open(tuned_sizes *s, size_report *report, task_runner **out,
                             tune_error *err)
{
    FOR_EACH_OPENED (o, s)
        if ((*o)->original == report && !(*o)->has_passed_on) {
            *out = runner_if_usable(*o);
            return TUNE_OK;
        }
    opened_size *o = calloc(1, sizeof *o);
    if (o)
        buffer_add(&s->opened, (const void *)&o, sizeof(opened_size *));
    if (!o || s->opened.failed) {
        free(o);
        return fail_no_memory(err);
    }
    o->original = report;
    o->report = size_report_blank(&s->run->options, &report->size);
    TRY(task_runner_start_for_checks(s->run, &o->report, report->reference_s, &o->runner, err));
    *out = runner_if_usable(o);
    return TUNE_OK;
}

void tuned_sizes_pass_on_failures(const tuned_sizes *s)
{
    FOR_EACH_OPENED (o, s) {
        const task *t = task_runner_task((*o)->runner);
        if (!(*o)->has_passed_on && t->stage != STAGE_ENDED && task_needs_new_final(t)) {
            (*o)->original->stored.settled = false;
            (*o)->has_passed_on = true;
        }
    }
}

tune_status tuned_sizes_mark_flaky(tuned_sizes *s, point point, const size *size,
                                   const outcome *failure, tune_error *err)
{
    size_report *report = tuned_sizes_nearest(s, size, point);
    task_runner *runner = NULL;
    if (report)
        TRY(tuned_sizes_open(s, report, &runner, err));
    if (!runner)
        return TUNE_OK;
    TRY(task_runner_adopt(runner, point, err));
    outcome where = *failure;
    outcome_prefix_size(&where, size);
    TRY(task_disqualify(task_runner_task(runner), point, &where, err));
    tuned_sizes_pass_on_failures(s);
    return TUNE_OK;
}
