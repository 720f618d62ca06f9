/* model.h - a search's predictions for what it has not tried. The model follows the requests and
 * answers by itself. Its memory, and the time of each call, do not grow with the space. */
#ifndef SEARCH_MODEL_H
#define SEARCH_MODEL_H

#include "search/search.h"

typedef struct model model;

/* Borrows `s`. The caller ends *out with model_destroy. */
tune_status model_create(search *s, model **out, tune_error *err);
void model_destroy(model *m); /* accepts NULL */

/* These two give an untried point of `variant` (or ANY_VARIANT), or NO_POINT if none is left. */

/* One to start with, before there is anything to learn from. */
tune_status model_opening(model *m, int variant, point *out, tune_error *err);

/* The one expected to gain the most over the best of `variant`, for the effort of trying it. */
tune_status model_suggest(model *m, int variant, point *out, tune_error *err);

/* As model_suggest, among those that differ from `centre` in `changes` tunables at most. */
tune_status model_suggest_near(model *m, point centre, int changes, point *out, tune_error *err);

/* As model_suggest, among those that need no compile. */
tune_status model_suggest_compiled(model *m, int variant, point *out, tune_error *err);

/* In units of merit: see merit.h. */
typedef struct {
    float mean, deviation;
} prediction;

tune_status model_predict(model *m, point point, prediction *out, tune_error *err);

#endif
