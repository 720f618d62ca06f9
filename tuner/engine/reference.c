#include "engine/reference.h"

#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_set.h"

/* After a few have failed, a whole variant may be broken, so the rest are drawn at random. */
enum { TRIED_IN_ORDER = 8, MOST_TRIED = 64, MOST_PASSED_OVER = 10000 };

point reference_point(const layout *layout, const workload *work)
{
    const config *c = &work->reference;
    return c->variant == REFERENCE_VARIANT ? NO_POINT : point_of_config(layout, c);
}

/* Moves to the next configuration. Walking a space too large to list may take for ever, so there
 * it is the next of some draws, which are the same in every run. */
static tune_status next_in_space(space *space, bool in_order, rng *draws, point *at,
                                 tune_error *err)
{
    uint64_t count;
    TRY(space_listed_count(space, &count, err));
    if (count != SPACE_UNLISTED && (in_order || count <= MOST_TRIED))
        return space_next(space, at, err);
    return space_draw(space, draws, (draw_filter){.variant = ANY_VARIANT}, at, err);
}

/* Moves on to one that the device can launch, or to NO_POINT. */
static tune_status next_launchable(reference_chooser *r, point *at, tune_error *err)
{
    for (int tried = 0; tried < MOST_PASSED_OVER; tried++) {
        TRY(next_in_space(r->allowed, r->failures < TRIED_IN_ORDER, &r->draws, at, err));
        if (*at == NO_POINT)
            return TUNE_OK;
        config c;
        launch_plan plan;
        point_to_config(space_layout(r->allowed), *at, &c);
        TRY(spec_launch(r->spec, (setting){&r->work->size, r->device, &c}, &plan, err));
        if (launch_plan_fits(&plan, NULL, r->device, NULL) == TUNE_OK)
            return TUNE_OK;
    }
    *at = NO_POINT;
    return TUNE_OK;
}

tune_status reference_choose(reference_chooser *r, space *searched, tune_error *err)
{
    point chosen = r->default_point;
    point any = chosen != NO_POINT && spec_searches(r->spec, chosen) ? chosen : NO_POINT;
    if (any == NO_POINT)
        TRY(next_in_space(searched, true, &(rng){0}, &any, err));
    if (any == NO_POINT)
        return spec_fail_empty(r->spec, (setting){&r->work->size, r->device, NULL}, err);
    r->work->reference.variant = REFERENCE_VARIANT;
    if (spec_about(r->spec)->has_reference || spec_about(r->spec)->is_unchecked)
        return TUNE_OK;
    if (chosen == NO_POINT)
        chosen = r->trusted;
    if (chosen == NO_POINT)
        TRY(next_launchable(r, &chosen, err));
    point_to_config(space_layout(r->allowed), chosen == NO_POINT ? any : chosen,
                    &r->work->reference);
    return TUNE_OK;
}

static tune_status fail_for_reference(const reference_chooser *r, const outcome *why,
                                      tune_error *err)
{
    SCOPED(buffer) who = {0};
    if (r->work->reference.variant == REFERENCE_VARIANT) {
        buffer_add_text(&who, r->work->problem.plan.outputs_given ? "the reference"
                                                                  : "the reference kernel");
    } else {
        config_write(space_layout(r->allowed), &r->work->reference, &who);
        buffer_add_text(&who, ", whose output stands in for a reference,");
    }
    return fail(err, TUNE_FAILED, "%s failed with %s: %s", buffer_text(&who),
                verdict_names[why->verdict], why->message);
}

tune_status reference_replace(reference_chooser *r, const outcome *why, tune_error *err)
{
    point at = reference_point(space_layout(r->allowed), r->work);
    if (at == NO_POINT || at == r->default_point || ++r->failures == MOST_TRIED)
        return fail_for_reference(r, why, err);
    if (at == r->trusted) /* the others follow from the start */
        at = r->trusted = NO_POINT;
    TRY(next_launchable(r, &at, err));
    if (at == NO_POINT)
        return fail_for_reference(r, why, err);
    point_to_config(space_layout(r->allowed), at, &r->work->reference);
    r->work->reference_has_run = false;
    return TUNE_OK;
}
