/* candidates.c - the points among which the model chooses. Of a large space they are random
 * points, and the neighbours of whatever looks good. When the pool is full, it is drawn anew. */
#include "search/model_parts.h"

#include <stdlib.h>
#include <sys/param.h>

enum {
    RANDOM_POINTS = 2048,
    ROOM_TO_GROW = 512,
    LATEST_COMPILED = 1024,
    BEST_OF_A_PRIOR = 32,
    ALL_VALUES_UP_TO = 32, /* of a tunable with more, only some are neighbours */
    DOUBLE_CHANGES = 48,
};

static bool holds_whole_space(const model *m)
{
    return m->search->space_count <= MAX_CANDIDATES;
}

static tune_status add(model *m, point point, tune_error *err)
{
    candidates *pool = &m->pool;
    if (pool->count == MAX_CANDIDATES || map_find(&pool->by_point, point, NULL) ||
        search_has_requested(m->search, point))
        return TUNE_OK;
    bool contains;
    TRY(space_contains(m->search->space, point, &contains, err));
    if (!contains)
        return TUNE_OK;
    TRY(map_put(&pool->by_point, point, pool->count, err));
    geometry_embed(m->geometry, point,
                   &pool->embeddings[pool->count * geometry_width(m->geometry)]);
    pool->items[pool->count++] =
        (candidate){.point = point, .oddness = geometry_oddness(m->geometry, point), .effort = 1};
    return TUNE_OK;
}

static tune_status add_whole_space(model *m, tune_error *err)
{
    for (point at = NO_POINT;;) {
        TRY(space_next(m->search->space, &at, err));
        if (at == NO_POINT)
            return TUNE_OK;
        TRY(add(m, at, err));
    }
}

/* Every variant gets its part, however small it is. Under tight rules, fewer are found. */
static tune_status add_random(model *m, tune_error *err)
{
    space *space = m->search->space;
    const int variants = space_layout(space)->count;
    for (int v = 0; v < variants; v++) {
        point drawn[RANDOM_POINTS];
        size_t count = RANDOM_POINTS / (size_t)variants;
        TRY(space_sample(space, &m->search->rng, v, drawn, &count, err));
        for (size_t i = 0; i < count; i++)
            TRY(add(m, drawn[i], err));
    }
    return TUNE_OK;
}

static tune_status allocate(model *m, tune_error *err)
{
    candidates *pool = &m->pool;
    const size_t capacity = MIN(m->search->space_count, MAX_CANDIDATES) + 1;
    pool->items = calloc(capacity, sizeof *pool->items);
    pool->projections = calloc(capacity, sizeof *pool->projections);
    pool->embeddings = calloc(capacity * geometry_width(m->geometry), sizeof *pool->embeddings);
    if (pool->items && pool->projections && pool->embeddings)
        return TUNE_OK;
    candidates_free(pool);
    return fail_no_memory(err);
}

static tune_status fill(model *m, tune_error *err)
{
    candidates *pool = &m->pool;
    if (!pool->items)
        TRY(allocate(m, err));
    pool->count = pool->compiled_seen = 0;
    map_free(&pool->by_point);
    map_free(&pool->expanded);
    return holds_whole_space(m) ? add_whole_space(m, err) : add_random(m, err);
}

static tune_status add_compiled(model *m, tune_error *err)
{
    candidates *pool = &m->pool;
    const buffer *compiled = m->search->options.compiled;
    const size_t count = compiled ? ITEM_COUNT(point, compiled) : 0;
    if (count > pool->compiled_seen + LATEST_COMPILED)
        pool->compiled_seen = count - LATEST_COMPILED;
    for (size_t position; pool->compiled_seen < count; pool->compiled_seen++) {
        const point next = ITEMS(point, compiled)[pool->compiled_seen];
        TRY(add(m, next, err));
        if (map_find(&pool->by_point, next, &position))
            pool->items[position].is_compiled = true;
    }
    return TUNE_OK;
}

tune_status candidates_refresh(model *m, int variant, tune_error *err)
{
    TRY(model_fit(m, err));
    if (!m->pool.items || (!holds_whole_space(m) && m->pool.count + ROOM_TO_GROW > MAX_CANDIDATES))
        TRY(fill(m, err));
    TRY(add_compiled(m, err));
    for (const prior_model *p = m->priors; p < m->priors + MAX_PRIORS; p++)
        for (size_t i = 0; i < MIN(ITEM_COUNT(observation, &p->sorted), BEST_OF_A_PRIOR); i++)
            TRY(add(m, ITEMS(observation, &p->sorted)[i].point, err));
    for (int i = 0; i < LEADERS_EXPANDED; i++)
        TRY(candidates_add_neighbours(m, m->leaders[variant + 1][i], err));
    return TUNE_OK;
}

/* Changes tunable `i` to each other value, or in a long list by steps that double. */
static tune_status add_along(model *m, choice c, int i, tune_error *err)
{
    const layout *layout = space_layout(m->search->space);
    const int count = (int)layout->variants[c.variant].tunables[i].count, from = c.at[i];
    for (int step = 1; step < count; step += count <= ALL_VALUES_UP_TO ? 1 : step) {
        for (int to = from - step; to <= from + step; to += 2 * step) {
            c.at[i] = (uint16_t)to;
            if (to >= 0 && to < count)
                TRY(add(m, point_of_choice(layout, &c), err));
        }
    }
    return TUNE_OK;
}

/* Where rules tie tunables together, no single one can change alone. */
static tune_status add_double_change(model *m, choice c, tune_error *err)
{
    const layout *layout = space_layout(m->search->space);
    const variant *variant = &layout->variants[c.variant];
    rng *rng = &m->search->rng;
    for (int changes = 0; changes < 2; changes++) {
        const uint64_t i = rng_below(rng, (uint64_t)variant->count);
        c.at[i] = (uint16_t)rng_below(rng, variant->tunables[i].count);
    }
    return add(m, point_of_choice(layout, &c), err);
}

tune_status candidates_add_neighbours(model *m, point centre, tune_error *err)
{
    if (centre == NO_POINT || holds_whole_space(m) || map_find(&m->pool.expanded, centre, NULL))
        return TUNE_OK;
    const layout *layout = space_layout(m->search->space);
    choice c;
    point_to_choice(layout, centre, &c);
    const int tunables = layout->variants[c.variant].count;
    const size_t before = m->pool.count;
    for (int i = 0; i < tunables; i++)
        TRY(add_along(m, c, i, err));
    for (int i = 0;
         tunables > 1 && i < 8 * DOUBLE_CHANGES && m->pool.count < before + DOUBLE_CHANGES; i++)
        TRY(add_double_change(m, c, err));
    return map_put(&m->pool.expanded, centre, 0, err);
}

void candidates_forget_projections(candidates *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        pool->items[i].projected = 0;
        pool->items[i].explained = 0;
    }
}

void candidates_free(candidates *pool)
{
    free(pool->items);
    free(pool->projections);
    free(pool->embeddings);
    map_free(&pool->by_point);
    map_free(&pool->expanded);
    *pool = (candidates){0};
}
