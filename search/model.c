/* model.c - choosing by the model. */
#include "search/merit.h"
#include "search/model_parts.h"

#include <math.h>
#include <stdlib.h>

enum { DRAWS_PER_OPENING = 16, MOST_CLIMBS = 3 };

/* For margin_of. It fades between these counts of answers. */
enum { MARGIN_FADES_FROM = 30, MARGIN_FADED_AT = 70 };
#define MARGIN 0.7F
#define MARGIN_FOR_CROWD 0.17F

/* For plausibility_of. */
#define DOUBT_IF_IRREGULAR 4.0F
#define DOUBT_IF_EXTREME 0.12F

/* A try that needs no compile counts as this share of a typical one that does. */
#define EFFORT_IF_COMPILED 0.05F

tune_status model_create(search *s, model **out, tune_error *err)
{
    *out = NULL;
    model *m = calloc(1, sizeof *m);
    if (!m)
        return fail_no_memory(err);
    m->search = s;
    m->readings = 1;
    m->geometry = geometry_create(space_layout(s->space));
    m->requested = m->geometry ? gp_create(m->geometry) : NULL;
    m->answered = m->geometry ? gp_create(m->geometry) : NULL;
    if (!m->requested || !m->answered) {
        model_destroy(m);
        return fail_no_memory(err);
    }
    *out = m;
    return TUNE_OK;
}

void model_destroy(model *m)
{
    if (!m)
        return;
    for (int i = 0; i < MAX_PRIORS; i++)
        prior_model_free(&m->priors[i]);
    effort_model_free(&m->efforts);
    candidates_free(&m->pool);
    gp_destroy(m->requested);
    gp_destroy(m->answered);
    geometry_destroy(m->geometry);
    free(m);
}

static const float *embedding_of(const model *m, size_t position)
{
    return &m->pool.embeddings[position * geometry_width(m->geometry)];
}

static bool is_available(const model *m, size_t position, int variant)
{
    candidate *c = &m->pool.items[position];
    c->is_requested = c->is_requested || search_has_requested(m->search, c->point);
    return !c->is_requested &&
           (variant == ANY_VARIANT || variant == embedding_variant(embedding_of(m, position)));
}

/* A random one that is available and compiled, or NO_POINT. */
static point draw_compiled(model *m, int variant)
{
    point drawn = NO_POINT;
    for (size_t i = 0, seen = 0; i < m->pool.count; i++)
        if (m->pool.items[i].is_compiled && is_available(m, i, variant) &&
            rng_below(&m->search->rng, ++seen) == 0)
            drawn = m->pool.items[i].point;
    return drawn;
}

/* Hardware is built in powers of two, so take the draw with the fewest other values. */
static tune_status draw_regular(model *m, int variant, point *out, tune_error *err)
{
    point drawn[DRAWS_PER_OPENING];
    size_t count = DRAWS_PER_OPENING;
    TRY(space_sample(m->search->space, &m->search->rng, variant, drawn, &count, err));
    float least = INFINITY;
    for (size_t i = 0; i < count; i++) {
        const float irregular = geometry_oddness(m->geometry, drawn[i]).irregular;
        if (irregular < least && !search_has_requested(m->search, drawn[i])) {
            least = irregular;
            *out = drawn[i];
        }
    }
    return isinf(least) ? search_draw(m->search, variant, out, err) : TUNE_OK;
}

tune_status model_opening(model *m, int variant, point *out, tune_error *err)
{
    TRY(candidates_refresh(m, variant, err));
    *out = draw_compiled(m, variant);
    return *out == NO_POINT ? draw_regular(m, variant, out, err) : TUNE_OK;
}

/* The search for the candidate with the highest expected improvement for its effort. */
typedef struct {
    int variant;          /* that it must be of, and whose best it should beat */
    const choice *centre; /* if set, it may differ from this in `changes` tunables at most */
    int changes;
    bool only_compiled;
    point favourite;
    float gain;
} selection;

static bool is_near_centre(const model *m, const selection *selection, point point)
{
    if (!selection->centre)
        return true;
    const layout *layout = space_layout(m->search->space);
    choice c;
    point_to_choice(layout, point, &c);
    int changes = 0;
    for (int i = 0; i < layout->variants[c.variant].count; i++)
        changes += c.at[i] != selection->centre->at[i];
    return changes <= selection->changes;
}

static float effort_of(const model *m, size_t position)
{
    candidate *c = &m->pool.items[position];
    if (c->is_compiled)
        return EFFORT_IF_COMPILED;
    if (c->effort_read_at != m->efforts.read)
        c->effort = effort_model_predict(&m->efforts, embedding_of(m, position));
    c->effort_read_at = m->efforts.read;
    return c->effort;
}

/* The gain in merit that a try should aim for. Early leaders seldom stay, and all the tries in
 * flight were chosen by the same few answers, so without a margin they would crowd around one.
 * Later a margin would only keep the search from the peak beside its leader. */
static float margin_of(const search *s)
{
    const size_t answers = ITEM_COUNT(observation, &s->answered);
    const float share = (MARGIN_FADED_AT - (float)answers) / (MARGIN_FADED_AT - MARGIN_FADES_FROM);
    const float full = MARGIN + MARGIN_FOR_CROWD * log1pf((float)search_open_requests(s));
    return fminf(fmaxf(share, 0), 1) * full;
}

/* The model is the least sure of odd configurations, so it would spend most early tries on them.
 * Irregular values count only as far as the answers bear that out. */
static float plausibility_of(const model *m, const candidate *c)
{
    const float irregular = m->weights[POWERS_OF_TWO] * c->oddness.irregular;
    return expf(-DOUBT_IF_IRREGULAR * irregular - DOUBT_IF_EXTREME * c->oddness.extreme);
}

static void consider(model *m, size_t from, selection *selection)
{
    const float highest = m->best[selection->variant + 1];
    const float aim = (isfinite(highest) ? highest : 0) + margin_of(m->search);
    for (size_t i = from; i < m->pool.count; i++) {
        candidate *c = &m->pool.items[i];
        if ((selection->only_compiled && !c->is_compiled) ||
            !is_available(m, i, selection->variant) || !is_near_centre(m, selection, c->point))
            continue;
        const prediction guess =
            model_predict_candidate(m, c, embedding_of(m, i), &m->pool.projections[i]);
        const float gain = expected_improvement(guess.mean, guess.deviation, aim) *
                           plausibility_of(m, c) / effort_of(m, i);
        if (selection->favourite == NO_POINT || gain > selection->gain) {
            selection->favourite = c->point;
            selection->gain = gain;
        }
    }
}

/* Random candidates seldom include the very best point, so the favourite's neighbours join them. */
tune_status model_suggest(model *m, int variant, point *out, tune_error *err)
{
    TRY(candidates_refresh(m, variant, err));
    selection c = {variant, .favourite = NO_POINT};
    consider(m, 0, &c);
    for (int i = 0; i < MOST_CLIMBS; i++) {
        const size_t reviewed = m->pool.count;
        TRY(candidates_add_neighbours(m, c.favourite, err));
        consider(m, reviewed, &c);
    }
    *out = c.favourite;
    return *out == NO_POINT ? search_draw(m->search, variant, out, err) : TUNE_OK;
}

tune_status model_suggest_near(model *m, point centre, int changes, point *out, tune_error *err)
{
    choice at;
    point_to_choice(space_layout(m->search->space), centre, &at);
    TRY(candidates_refresh(m, at.variant, err));
    TRY(candidates_add_neighbours(m, centre, err));
    selection c = {at.variant, &at, changes, .favourite = NO_POINT};
    consider(m, 0, &c);
    *out = c.favourite;
    return TUNE_OK;
}

tune_status model_suggest_compiled(model *m, int variant, point *out, tune_error *err)
{
    TRY(candidates_refresh(m, variant, err));
    selection c = {variant, .only_compiled = true, .favourite = NO_POINT};
    consider(m, 0, &c);
    *out = c.favourite;
    return TUNE_OK;
}

tune_status model_predict(model *m, point point, prediction *out, tune_error *err)
{
    TRY(model_fit(m, err));
    float embedding[MAX_EMBEDDING_WIDTH];
    geometry_embed(m->geometry, point, embedding);
    *out = model_predict_candidate(m, &(candidate){.point = point}, embedding, &(gp_vector){{0}});
    return TUNE_OK;
}
