#include "search/prior_model.h"

#include "search/merit.h"

#include <sys/param.h>

enum { MOST_LEARNT = 128 };

bool prior_model_is_behind(const prior_model *m, const prior *prior)
{
    const size_t read = ITEM_COUNT(observation, &m->sorted);
    return m->id != prior->id || prior->count > read + read / 4;
}

tune_status prior_model_read(prior_model *m, const prior *prior, const geometry *geometry,
                             tune_error *err)
{
    prior_model_free(m);
    m->id = prior->id;
    m->gp = gp_create(geometry);
    buffer_add(&m->sorted, prior->observations, prior->count * sizeof(observation));
    if (!m->gp || m->sorted.failed || !buffer_extend(&m->merits, prior->count * sizeof(float)))
        return fail_no_memory(err);
    observation *sorted = ITEMS(observation, &m->sorted);
    observations_sort(sorted, prior->count);
    merits_of_sorted(sorted, prior->count, ITEMS(float, &m->merits));
    for (size_t i = 0; i < prior->count; i++)
        TRY(map_put(&m->by_point, sorted[i].point, i, err));
    const size_t kept = MIN(prior->count, MOST_LEARNT);
    gp_vector merits = {{0}};
    for (size_t i = 0; i < kept; i++) {
        const size_t position = thinned_position(i, kept, prior->count);
        gp_add(m->gp, sorted[position].point);
        merits.at[i] = ITEMS(float, &m->merits)[position];
    }
    m->weights = gp_weights(m->gp, &merits);
    return TUNE_OK;
}

void prior_model_free(prior_model *m)
{
    buffer_free(&m->sorted);
    buffer_free(&m->merits);
    map_free(&m->by_point);
    gp_destroy(m->gp);
    *m = (prior_model){0};
}

float prior_model_merit(const prior_model *m, point point, const float *embedding)
{
    size_t position;
    if (map_find(&m->by_point, point, &position))
        return ITEMS(float, &m->merits)[position];
    return m->gp ? gp_mean(m->gp, &m->weights, embedding) : 0;
}
