/* space_draw.c - random points of a space. From a list they are uniform. Otherwise two methods
 * take turns: blind draws of all tunables at once, which are uniform too, and descents, which bind
 * one tunable after another, and are biased but get through tight rules. */
#include "search/space_parts.h"

enum {
    BLIND_DRAWS = 256,       /* before anything else is tried */
    EFFORT_OF_A_TRY = 2048,  /* a short descent, since starting over often pays */
    EFFORT_OF_A_POINT = 512, /* on average, in space_sample */
};

typedef struct {
    space *space;
    rng *rng;
    draw_filter filter;
    choice at;
    uint64_t give_up_at; /* of the space's effort */
    point found;
} drawing;

static bool passes(draw_filter filter, point p)
{
    return !filter.refuses || !filter.refuses(filter.context, p);
}

static size_t list_position_of_variant(const space *s, int variant)
{
    if (variant == s->layout->count)
        return ITEM_COUNT(point, &s->list);
    return space_list_position(s, point_of_choice(s->layout, &(choice){.variant = variant}));
}

uint64_t space_variant_size(const space *space, int variant)
{
    if (space->listing == LISTED)
        return list_position_of_variant(space, variant + 1) -
               list_position_of_variant(space, variant);
    uint64_t combinations;
    layout_combinations(&(layout){&space->layout->variants[variant], 1}, &combinations);
    return combinations;
}

static point draw_listed(const space *s, rng *rng, draw_filter filter)
{
    const bool any = filter.variant == ANY_VARIANT;
    const size_t first = list_position_of_variant(s, any ? 0 : filter.variant);
    const size_t count =
        list_position_of_variant(s, any ? s->layout->count : filter.variant + 1) - first;
    size_t at = 0;
    for (size_t tries = 0; count && tries < BLIND_DRAWS + count; tries++) {
        at = tries < BLIND_DRAWS ? rng_below(rng, count) : (at + 1) % count;
        if (passes(filter, ITEMS(point, &s->list)[first + at]))
            return ITEMS(point, &s->list)[first + at];
    }
    return NO_POINT;
}

static const variant *variant_of(const drawing *d)
{
    return &d->space->layout->variants[d->at.variant];
}

static void take_if_passing(drawing *d)
{
    const point p = point_of_choice(d->space->layout, &d->at);
    if (passes(d->filter, p))
        d->found = p;
}

static tune_status draw_blindly(drawing *d, int draws, tune_error *err)
{
    const variant *variant = variant_of(d);
    while (draws-- > 0 && d->found == NO_POINT) {
        for (int i = 0; i < variant->count; i++)
            d->at.at[i] = (uint16_t)rng_below(d->rng, variant->tunables[i].count);
        bool hold;
        TRY(space_run_checks(d->space, &d->at, 0, variant->count, &hold, err));
        if (hold)
            take_if_passing(d);
    }
    return TUNE_OK;
}

static bool goes_on(const drawing *d)
{
    return d->found == NO_POINT && d->space->effort < d->give_up_at;
}

/* A step that is coprime to `count`, so that counting by it meets every remainder. */
static uint64_t draw_stride(rng *rng, uint64_t count)
{
    for (;;) {
        const uint64_t stride = 1 + rng_below(rng, count);
        uint64_t a = stride, b = count;
        while (b) {
            const uint64_t rest = a % b;
            a = b;
            b = rest;
        }
        if (a == 1)
            return stride;
    }
}

/* Binds the tunables from `depth` on, each to its values in a random order, and backs out of dead
 * ends. */
static tune_status descend(drawing *d, int depth, tune_error *err)
{
    bool hold;
    TRY(space_run_checks(d->space, &d->at, depth, depth, &hold, err));
    if (hold && depth == variant_of(d)->count)
        take_if_passing(d);
    if (!hold || depth == variant_of(d)->count)
        return TUNE_OK;
    const int i = d->space->orders[d->at.variant].order[depth];
    const uint64_t count = variant_of(d)->tunables[i].count;
    const uint64_t first = rng_below(d->rng, count), stride = draw_stride(d->rng, count);
    for (uint64_t step = 0; step < count && goes_on(d); step++) {
        d->at.at[i] = (uint16_t)((first + step * stride) % count);
        TRY(descend(d, depth + 1, err));
    }
    return TUNE_OK;
}

/* If goes_on is true afterwards, the descent has tried every point and found none. */
static tune_status descend_for(drawing *d, uint64_t effort, tune_error *err)
{
    d->give_up_at = d->space->effort + effort;
    return d->found == NO_POINT ? descend(d, 0, err) : TUNE_OK;
}

static tune_status retry_for(drawing *d, uint64_t effort, tune_error *err)
{
    const uint64_t end = d->space->effort + effort;
    while (d->found == NO_POINT && d->space->effort < end) {
        TRY(draw_blindly(d, 16, err));
        TRY(descend_for(d, EFFORT_OF_A_TRY, err));
    }
    return TUNE_OK;
}

static tune_status draw_unlisted(drawing d, point *out, tune_error *err)
{
    TRY(draw_blindly(&d, BLIND_DRAWS, err));
    for (uint64_t effort = EFFORT_OF_A_TRY; effort <= MOST_EFFORT / 4; effort *= 2) {
        TRY(retry_for(&d, effort, err));
        TRY(descend_for(&d, effort, err));
        if (d.found != NO_POINT || goes_on(&d))
            break;
    }
    *out = d.found;
    return TUNE_OK;
}

static int draw_variant(const space *s, rng *rng, int wanted)
{
    return wanted == ANY_VARIANT ? (int)rng_below(rng, (uint64_t)s->layout->count) : wanted;
}

tune_status space_draw(space *space, rng *rng, draw_filter filter, point *out, tune_error *err)
{
    TRY(space_make_list(space, err));
    if (space->listing == LISTED) {
        *out = draw_listed(space, rng, filter);
        return TUNE_OK;
    }
    const int count = space->layout->count, first = draw_variant(space, rng, filter.variant);
    *out = NO_POINT;
    for (int i = 0; i < (filter.variant == ANY_VARIANT ? count : 1) && *out == NO_POINT; i++)
        TRY(draw_unlisted(
            (drawing){space, rng, filter, {.variant = (first + i) % count}, 0, NO_POINT}, out,
            err));
    return TUNE_OK;
}

tune_status space_sample(space *space, rng *rng, int variant, point *out, size_t *count,
                         tune_error *err)
{
    TRY(space_make_list(space, err));
    const size_t wanted = *count;
    const uint64_t end = space->effort + wanted * EFFORT_OF_A_POINT;
    for (*count = 0; *count < wanted && space->effort < end; ++*count) {
        drawing d = {space, rng, {.variant = variant}, .found = NO_POINT};
        if (space->listing == LISTED) {
            d.found = draw_listed(space, rng, d.filter);
        } else {
            d.at.variant = draw_variant(space, rng, variant);
            TRY(retry_for(&d, end - space->effort, err));
        }
        if (d.found == NO_POINT)
            break;
        out[*count] = d.found;
    }
    return TUNE_OK;
}
