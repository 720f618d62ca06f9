/* model_fit.c - from a search's answers to a prediction for any point. */
#include "search/merit.h"
#include "search/model_parts.h"

#include <math.h>
#include <sys/param.h>

/* A full model starts over with only this many, so that it is not soon full again. */
enum { ANSWERS_KEPT = 144, OPEN_KEPT = 64 };

/* A feature's weight before any answer, and the precision (1 / variance) of that belief. */
typedef struct {
    float weight, precision;
} weight_belief;

static const weight_belief in_powers_of_two = {0.5F, 15}, in_all_priors = {0.6F, 10};

static const observation *request_at(const model *m, size_t position)
{
    return &ITEMS(observation, &m->search->requests)[position];
}

static void add_sample(model *m, size_t request)
{
    m->samples[gp_count(m->requested)] = (sample){.request = request, .answer = -1};
    gp_add(m->requested, request_at(m, request)->point);
}

static tune_status start_over(model *m, tune_error *err)
{
    search *s = m->search;
    TRY(search_sort_answers(s, err));
    gp_clear(m->requested);
    gp_clear(m->answered);
    candidates_forget_projections(&m->pool);
    const size_t count = ITEM_COUNT(observation, &s->scratch), kept = MIN(count, ANSWERS_KEPT);
    for (size_t i = 0, position; i < kept; i++) {
        const observation *o = &ITEMS(observation, &s->scratch)[thinned_position(i, kept, count)];
        if (map_find(&s->by_point, o->point, &position))
            add_sample(m, position);
    }
    for (size_t i = s->by_point.count;
         i-- > 0 && (size_t)gp_count(m->requested) < kept + OPEN_KEPT;)
        if (request_at(m, i)->cost < 0)
            add_sample(m, i);
    m->requests_seen = s->by_point.count;
    return TUNE_OK;
}

static tune_status follow_search(model *m, tune_error *err)
{
    const size_t requests = m->search->by_point.count;
    if ((size_t)gp_count(m->requested) + requests - m->requests_seen > GP_CAPACITY)
        TRY(start_over(m, err));
    while (m->requests_seen < requests)
        add_sample(m, m->requests_seen++);
    for (int i = 0; i < gp_count(m->requested); i++) {
        const observation *o = request_at(m, m->samples[i].request);
        if (m->samples[i].answer < 0 && o->cost >= 0) {
            m->samples[i].answer = gp_count(m->answered);
            gp_add(m->answered, o->point);
        }
    }
    return TUNE_OK;
}

static tune_status follow_priors(model *m, tune_error *err)
{
    prior priors[MAX_PRIORS];
    int count;
    TRY(search_priors(m->search, priors, &count, err));
    for (int i = 0; i < count; i++) {
        if (!prior_model_is_behind(&m->priors[i], &priors[i]))
            continue;
        m->prior_read_at[i] = ++m->readings;
        TRY(prior_model_read(&m->priors[i], &priors[i], m->geometry, err));
    }
    return TUNE_OK;
}

static void update_features(const model *m, point point, const float *embedding, features *c)
{
    if (c->read_at == m->readings)
        return;
    if (c->read_at == 0)
        c->at[POWERS_OF_TWO] = -geometry_oddness(m->geometry, point).irregular;
    for (int i = 0; i < MAX_PRIORS; i++)
        if (m->prior_read_at[i] > c->read_at)
            c->at[i] = prior_model_merit(&m->priors[i], point, embedding);
    c->read_at = m->readings;
}

static float merit_by_features(const model *m, const features *c)
{
    float sum = 0;
    for (int i = 0; i < FEATURES; i++)
        sum += m->weights[i] * (c->at[i] - m->centres[i]);
    return sum;
}

static void note_leader(model *m, int variant, point point)
{
    for (int i = 0; i < LEADERS_EXPANDED; i++) {
        if (m->leaders[variant + 1][i] == NO_POINT) {
            m->leaders[variant + 1][i] = point;
            return;
        }
    }
}

/* The merits of the answers, in the order of `answered`. Also finds the leaders. */
static gp_vector rank_answers(model *m)
{
    observation sorted[GP_CAPACITY]; /* with samples' positions in place of points */
    size_t count = 0;
    for (int i = 0; i < gp_count(m->requested); i++)
        if (m->samples[i].answer >= 0)
            sorted[count++] = (observation){(point)i, request_at(m, m->samples[i].request)->cost};
    observations_sort(sorted, count);
    gp_vector by_rank = {{0}}, merits = {{0}};
    merits_of_sorted(sorted, count, by_rank.at);
    for (int v = 0; v <= MAX_VARIANTS; v++)
        for (int i = 0; i < LEADERS_EXPANDED; i++)
            m->leaders[v][i] = NO_POINT;
    for (size_t rank = 0; rank < count; rank++) {
        const int i = (int)sorted[rank].point;
        const point leader = request_at(m, m->samples[i].request)->point;
        merits.at[m->samples[i].answer] = by_rank.at[rank];
        note_leader(m, ANY_VARIANT, leader);
        note_leader(m, embedding_variant(gp_embedding(m->requested, i)), leader);
    }
    return merits;
}

/* Merits are relative to what was tried, so features must be too. */
static gp_vector whiten_feature(model *m, int feature)
{
    const int count = gp_count(m->answered);
    gp_vector values = {{0}};
    m->centres[feature] = 0;
    for (int i = 0; i < gp_count(m->requested); i++) {
        const sample *s = &m->samples[i];
        if (s->answer >= 0)
            m->centres[feature] += (values.at[s->answer] = s->features.at[feature]) / (float)count;
    }
    for (int i = 0; i < count; i++)
        values.at[i] -= m->centres[feature];
    return gp_whiten(m->answered, &values);
}

static weight_belief initial_belief(const model *m, int feature)
{
    if (feature == POWERS_OF_TWO)
        return in_powers_of_two;
    int priors = 0;
    for (int i = 0; i < MAX_PRIORS; i++)
        priors += m->priors[i].gp != NULL;
    const float share = m->priors[feature].gp ? 1 / (float)priors : 0;
    return (weight_belief){share * in_all_priors.weight, in_all_priors.precision};
}

/* Least squares, pulled towards the initial beliefs and never below 0: a feature that the answers
 * contradict soon counts for nothing. */
static void weigh_features(model *m, const gp_vector *merits)
{
    enum { SWEEPS = 16 };
    const int count = gp_count(m->answered);
    gp_vector left = gp_whiten(m->answered, merits), white[FEATURES];
    for (int i = 0; i < FEATURES; i++) {
        white[i] = whiten_feature(m, i);
        m->weights[i] = 0;
    }
    for (int step = 0; step < SWEEPS * FEATURES; step++) {
        const int i = step % FEATURES;
        const weight_belief initial = initial_belief(m, i);
        const float slope =
            gp_dot(&white[i], &left, count) + initial.precision * (initial.weight - m->weights[i]);
        const float curvature = gp_dot(&white[i], &white[i], count) + initial.precision;
        const float change = fmaxf(slope / curvature, -m->weights[i]);
        m->weights[i] += change;
        for (int k = 0; k < count; k++)
            left.at[k] -= change * white[i].at[k];
    }
}

/* A request in flight is assumed to turn out as predicted. That leaves the means as they are, but
 * lowers the variance around it, so that the next request goes elsewhere. */
static void fit_residuals(model *m, const gp_vector *merits)
{
    gp_vector of_answers = {{0}}, of_all = {{0}};
    for (int i = 0; i < gp_count(m->requested); i++) {
        const sample *s = &m->samples[i];
        if (s->answer >= 0)
            of_answers.at[s->answer] = merits->at[s->answer] - merit_by_features(m, &s->features);
    }
    const gp_vector weights = gp_weights(m->answered, &of_answers);
    for (int v = 0; v <= MAX_VARIANTS; v++)
        m->best[v] = -INFINITY;
    for (int i = 0; i < gp_count(m->requested); i++) {
        const sample *s = &m->samples[i];
        const float *embedding = gp_embedding(m->requested, i);
        of_all.at[i] =
            s->answer >= 0 ? of_answers.at[s->answer] : gp_mean(m->answered, &weights, embedding);
        const float merit = of_all.at[i] + merit_by_features(m, &s->features);
        float *of_variant = &m->best[embedding_variant(embedding) + 1];
        *of_variant = fmaxf(*of_variant, merit);
        m->best[0] = fmaxf(m->best[0], merit);
    }
    m->residuals = gp_whiten(m->requested, &of_all);
}

tune_status model_fit(model *m, tune_error *err)
{
    TRY(follow_search(m, err));
    TRY(follow_priors(m, err));
    const buffer *compile_times = m->search->options.compile_times;
    if (effort_model_is_behind(&m->efforts, compile_times))
        TRY(effort_model_read(&m->efforts, compile_times, m->geometry, err));
    for (int i = 0; i < gp_count(m->requested); i++)
        update_features(m, request_at(m, m->samples[i].request)->point,
                        gp_embedding(m->requested, i), &m->samples[i].features);
    const gp_vector merits = rank_answers(m);
    weigh_features(m, &merits);
    fit_residuals(m, &merits);
    return TUNE_OK;
}

prediction model_predict_candidate(const model *m, candidate *c, const float *embedding,
                                   gp_vector *projection)
{
    update_features(m, c->point, embedding, &c->features);
    c->explained += gp_project(m->requested, embedding, c->projected, projection);
    c->projected = gp_count(m->requested);
    return (prediction){merit_by_features(m, &c->features) +
                            gp_dot(projection, &m->residuals, c->projected),
                        sqrtf(fmaxf(1 - c->explained, 1e-6F))};
}
