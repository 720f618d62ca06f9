/* model_parts.h - the model from the inside. A configuration's merit is a weighted sum of
 * features, which are known before it is tried, plus a Gaussian process for what they miss. */
#ifndef SEARCH_MODEL_PARTS_H
#define SEARCH_MODEL_PARTS_H

#include "search/effort_model.h"
#include "search/model.h"
#include "search/prior_model.h"
#include "search/search_parts.h"

/* The features are each prior's merit, and then minus the count of irregular values. */
enum { POWERS_OF_TWO = MAX_PRIORS, FEATURES };
enum { MAX_CANDIDATES = 6144, LEADERS_EXPANDED = 4 };

typedef struct {
    float at[FEATURES];
    unsigned read_at; /* the model's `readings` when these were filled; 0 for never */
} features;

/* A request that the model learns from. */
typedef struct {
    size_t request;
    int answer; /* its position in `answered`, or -1 */
    features features;
} sample;

typedef struct {
    point point;
    bool is_requested, is_compiled;
    int projected;   /* how many positions of its projection are filled */
    float explained; /* the share of the variance that those explain */
    features features;
    oddness oddness;
    float effort;          /* of trying it, unless it is compiled */
    size_t effort_read_at; /* the effort model's `read` when that was filled */
} candidate;

/* The points among which the model chooses: the whole space if that fits. */
typedef struct {
    candidate *items;
    gp_vector *projections;
    float *embeddings;
    size_t count;
    map by_point;
    map expanded;         /* the points whose neighbours were added */
    size_t compiled_seen; /* of the search's `compiled` */
} candidates;

struct model {
    search *search;
    geometry *geometry;
    candidates pool;

    sample samples[GP_CAPACITY];
    gp *requested; /* of all samples: a request in flight lowers the variance around it */
    gp *answered;
    size_t requests_seen;

    prior_model priors[MAX_PRIORS];
    unsigned prior_read_at[MAX_PRIORS], readings;
    effort_model efforts;

    /* The fit. */
    float weights[FEATURES], centres[FEATURES];
    gp_vector residuals;          /* whitened by `requested` */
    float best[MAX_VARIANTS + 1]; /* the highest merit of all, then of each variant */
    point leaders[MAX_VARIANTS + 1][LEADERS_EXPANDED]; /* likewise; NO_POINT past the last */
};

/* model_fit.c */

/* Catches up with the search and its priors. */
tune_status model_fit(model *m, tune_error *err);
prediction model_predict_candidate(const model *m, candidate *c, const float *embedding,
                                   gp_vector *projection);

/* candidates.c */

/* Fits the model, then gives the pool random points and the neighbours of `variant`'s leaders. */
tune_status candidates_refresh(model *m, int variant, tune_error *err);

/* Adds the points near `centre`, once, and as far as there is room. */
tune_status candidates_add_neighbours(model *m, point centre, tune_error *err);
void candidates_forget_projections(candidates *pool);
void candidates_free(candidates *pool);

#endif
