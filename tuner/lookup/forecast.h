/* forecast.h - which of the neighbours' leaders should be fastest at a size in between.
 *
 * A kernel that is bound by arithmetic takes as long as its busiest SM: the blocks that SM gets,
 * times the work in a block. A winner at 2048 x 2048 can leave half the SMs idle at 400 x 3000, so
 * the nearest size's winner is often far from the best. */
#ifndef LOOKUP_FORECAST_H
#define LOOKUP_FORECAST_H

#include "lookup/neighbours.h"
#include "lookup/standings.h"

enum { FORECAST_SIZES = 3, MAX_FORECASTS = FORECAST_SIZES * FORECAST_LEADERS };

typedef struct {
    const tuned_size *from; /* the nearest size that measured it */
    const tuned_row *row;   /* valid until more rows of `from` are read */
    double time_us;         /* at the size asked; only for ranking */
} forecast;

typedef struct {
    forecast items[MAX_FORECASTS];
    int count;
} forecasts;

/* Gives none unless the spec has `flops` and the card's SM count is known. It does not check
 * constraints. */
tune_status forecast_leaders(catalog *c, const neighbourhood *near, setting asked, forecasts *out,
                             tune_error *err);

/* Removes the fastest forecast and returns it in *out. False if none is left. */
bool forecasts_take_fastest(forecasts *all, forecast *out);

#endif
