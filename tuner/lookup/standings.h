/* standings.h - a tuned size's fastest rows, arranged for forecasts. Every lookup near that size
 * needs them, so they are worked out once and kept with it. */
#ifndef LOOKUP_STANDINGS_H
#define LOOKUP_STANDINGS_H

#include "lookup/catalog.h"
#include "lookup/leaders.h"

enum { STANDING_SLOTS = 256 };

/* What a unit of a block's work cost, with this many blocks on the busiest SM. */
typedef struct {
    double load, cost;
} work_cost;

typedef struct {
    point point;
    float blocks;        /* below 0 until asked for: see standing_block_count */
    bool is_leader;      /* the fastest, but only a few with each number of blocks */
    work_cost work_cost; /* kept for forecast.c; zero until then */
} standing_row;

typedef struct standings {
    double flops;
    int leader_count;
    uint8_t leaders[FORECAST_LEADERS]; /* positions in `rows`, the fastest first */
    uint8_t slots[STANDING_SLOTS];     /* by the hash of a point: its position plus 1, or 0 */
    standing_row rows[];               /* for the size's first rows that are correct */
} standings;

/* Creates t->standings if it is NULL. May move t->rows. */
tune_status standings_prepare(catalog *c, const gpu_model *card, tuned_size *t, tune_error *err);

standing_row *standings_find(standings *s, point point); /* or NULL */

/* The blocks that it launched at that size; 0 if the spec cannot tell. */
float standing_block_count(const catalog *c, const gpu_model *card, const tuned_size *t,
                           standing_row *row);

#endif
