/* prior_model.h - what one prior says of any configuration: its merit where the prior has a
 * cost for it, and elsewhere the prediction of a Gaussian process. */
#ifndef SEARCH_PRIOR_MODEL_H
#define SEARCH_PRIOR_MODEL_H

#include "base/map.h"
#include "search/gp.h"
#include "search/search.h"

/* All zero stands for no prior, and gives every configuration a merit of 0. */
typedef struct {
    size_t id;     /* of the prior */
    buffer sorted; /* of observation: the prior's, when last read */
    buffer merits; /* of float, for each of `sorted` */
    map by_point;  /* positions in both */
    gp *gp;
    gp_vector weights;
} prior_model;

/* Whether `prior` is another than the one read, or has grown enough to be read again. */
bool prior_model_is_behind(const prior_model *m, const prior *prior);

/* Borrows `geometry` until prior_model_free. */
tune_status prior_model_read(prior_model *m, const prior *prior, const geometry *geometry,
                             tune_error *err);
void prior_model_free(prior_model *m); /* leaves it all zero */

float prior_model_merit(const prior_model *m, point point, const float *embedding);

#endif
