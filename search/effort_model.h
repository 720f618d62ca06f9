/* effort_model.h - how long a try takes beside a typical one, learnt from the compiles so far. */
#ifndef SEARCH_EFFORT_MODEL_H
#define SEARCH_EFFORT_MODEL_H

#include "search/gp.h"
#include "search/search.h"

/* All zero knows of no compile, and gives every configuration an effort of 1. */
typedef struct {
    size_t read; /* how many compile times there were when it last read them */
    gp *gp;
    gp_vector weights;
} effort_model;

/* Whether `compile_times`, as in search_options, has grown enough to be read again. */
bool effort_model_is_behind(const effort_model *m, const buffer *compile_times);

/* Borrows `geometry` until effort_model_free. */
tune_status effort_model_read(effort_model *m, const buffer *compile_times,
                              const geometry *geometry, tune_error *err);
void effort_model_free(effort_model *m); /* leaves it all zero */

float effort_model_predict(const effort_model *m, const float *embedding);

#endif
