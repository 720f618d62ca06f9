/* reference.c - what says which output is right, where the spec has no reference: its default, or
 * else the first configuration that runs. Which that is must not depend on the search, or a
 * configuration that is new to a later run could be checked against itself. */
#include "engine/run_parts.h"

#include "lua/spec/spec_advice.h"

/* After the first few have failed, a whole variant may be broken, so the rest are drawn. */
enum { STAND_INS_IN_ORDER = 8, MOST_STAND_INS = 64, MOST_PASSED_OVER = 10000 };

point reference_point(const task *t)
{
    const config *c = &t->work.reference;
    return c->variant == REFERENCE_VARIANT ? NO_POINT : point_of_config(t->run->layout, c);
}

/* Moves to the next configuration. Walking a space too large to list may take for ever, so there
 * it is the next of some draws, which are the same in every run. */
static tune_status next_in_space(space *space, bool in_order, rng *draws, point *at,
                                 tune_error *err)
{
    uint64_t count;
    TRY(space_listed_count(space, &count, err));
    if (count != SPACE_UNLISTED && (in_order || count <= MOST_STAND_INS))
        return space_next(space, at, err);
    return space_draw(space, draws, (draw_filter){.variant = ANY_VARIANT}, at, err);
}

/* Moves on to one that the device can launch, or to NO_POINT. */
static tune_status next_launchable(task *t, point *at, tune_error *err)
{
    for (int tried = 0; tried < MOST_PASSED_OVER; tried++) {
        TRY(next_in_space(t->allowed, t->stand_ins_lost < STAND_INS_IN_ORDER, &t->stand_in_draws,
                          at, err));
        if (*at == NO_POINT)
            return TUNE_OK;
        config c;
        launch_plan plan;
        point_to_config(t->run->layout, *at, &c);
        TRY(spec_launch(t->run->options.spec, setting_of(t, &c), &plan, err));
        if (launch_plan_fits(&plan, NULL, &t->run->options.backend->device, NULL) == TUNE_OK)
            return TUNE_OK;
    }
    *at = NO_POINT;
    return TUNE_OK;
}

tune_status reference_choose(task *t, tune_error *err)
{
    spec *spec = t->run->options.spec;
    point judge = t->report->default_config.point;
    point searched = judge != NO_POINT && spec_searches(spec, judge) ? judge : NO_POINT;
    if (searched == NO_POINT)
        TRY(next_in_space(t->space, true, &(rng){0}, &searched, err));
    if (searched == NO_POINT)
        return spec_fail_empty(spec, setting_of(t, NULL), err);
    t->work.reference.variant = REFERENCE_VARIANT;
    if (spec_about(spec)->has_reference)
        return TUNE_OK;
    if (judge == NO_POINT)
        TRY(next_launchable(t, &judge, err));
    point_to_config(t->run->layout, judge == NO_POINT ? searched : judge, &t->work.reference);
    return TUNE_OK;
}

static tune_status fail_for_reference(const task *t, const outcome *why, tune_error *err)
{
    buffer who = {0};
    if (t->work.reference.variant == REFERENCE_VARIANT) {
        buffer_add_text(&who, t->work.problem.plan.outputs_given ? "the reference"
                                                                 : "the reference kernel");
    } else {
        config_write(t->run->layout, &t->work.reference, &who);
        buffer_add_text(&who, ", whose output stands in for a reference,");
    }
    error_set(err, TUNE_FAILED, "%s failed with %s: %s", buffer_text(&who),
              verdict_names[why->verdict], why->message);
    buffer_free(&who);
    return TUNE_FAILED;
}

tune_status reference_replace(task *t, const outcome *why, tune_error *err)
{
    point at = reference_point(t);
    if (at == NO_POINT || at == t->report->default_config.point ||
        ++t->stand_ins_lost == MOST_STAND_INS)
        return fail_for_reference(t, why, err);
    TRY(next_launchable(t, &at, err));
    if (at == NO_POINT)
        return fail_for_reference(t, why, err);
    point_to_config(t->run->layout, at, &t->work.reference);
    t->work.reference_has_run = false;
    return TUNE_OK;
}
