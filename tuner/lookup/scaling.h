/* scaling.h - how a configuration's number of blocks grows with the size. A spec's `grid` is code,
 * so this is found by calling it at a few sizes, once for each card. */
#ifndef LOOKUP_SCALING_H
#define LOOKUP_SCALING_H

#include "lookup/catalog.h"

typedef struct {
    bool known;
    int8_t powers[MAX_RANK];  /* the blocks grow as each extent to this power */
    uint8_t split_dimensions; /* bit i: dimension i is split, as in split-K */
    int32_t tile[MAX_RANK];   /* 0 in a dimension that adds no blocks */
    int resident;             /* blocks that an SM has registers for; 0 if unknown */
    uint64_t grid_id;         /* equal for those that had as many blocks at every size probed */
} scaling;

/* Of the configuration in `row`, which `card` measured at t->size. *out lasts until the next call.
 */
tune_status scaling_of(catalog *c, const gpu_model *card, const tuned_size *t, const tuned_row *row,
                       const scaling **out, tune_error *err);

/* What the spec says; 0 where it cannot launch the configuration at that size. */
double blocks_at(const catalog *c, const size *size, const device *device, point point);

#endif
