#include "search/effort_model.h"

#include <math.h>
#include <sys/param.h>

enum { MOST_LEARNT = 96 };

/* What a try takes besides its compile. Differences among much shorter compiles do not matter. */
#define SECONDS_OF_ANY_TRY 0.05

bool effort_model_is_behind(const effort_model *m, const buffer *compile_times)
{
    return compile_times && ITEM_COUNT(observation, compile_times) > m->read + m->read / 4;
}

/* The process learns logarithms, since unrolled loops multiply the code that is compiled. */
tune_status effort_model_read(effort_model *m, const buffer *compile_times,
                              const geometry *geometry, tune_error *err)
{
    effort_model_free(m);
    m->gp = gp_create(geometry);
    if (!m->gp)
        return fail_no_memory(err);
    m->read = ITEM_COUNT(observation, compile_times);
    const size_t kept = MIN(m->read, MOST_LEARNT);
    gp_vector logarithms = {{0}};
    float mean = 0;
    for (size_t i = 0; i < kept; i++) {
        const observation *o = &ITEMS(observation, compile_times)[i * m->read / kept];
        gp_add(m->gp, o->point);
        logarithms.at[i] = (float)log(o->cost + SECONDS_OF_ANY_TRY);
        mean += logarithms.at[i] / (float)kept;
    }
    for (size_t i = 0; i < kept; i++)
        logarithms.at[i] -= mean;
    m->weights = gp_weights(m->gp, &logarithms);
    return TUNE_OK;
}

void effort_model_free(effort_model *m)
{
    gp_destroy(m->gp);
    *m = (effort_model){0};
}

float effort_model_predict(const effort_model *m, const float *embedding)
{
    return m->gp ? expf(gp_mean(m->gp, &m->weights, embedding)) : 1;
}
