/* tensor_map.h - how the copy engine (TMA) sees a buffer, as plain data and without its address. */
#ifndef MODEL_TENSOR_MAP_H
#define MODEL_TENSOR_MAP_H

#include "base/error.h"
#include "model/device.h"
#include "model/type.h"

enum { MAX_MAP_RANK = 5, MAP_BYTES = 128 };

/* Dimension 0 is contiguous. Lengths are in elements, and are not known to be in range until
 * tensor_map_fits has said so. */
typedef struct {
    char name[32]; /* for messages; may be cut short */
    int64_t shape[MAX_MAP_RANK];
    int64_t strides[MAX_MAP_RANK - 1]; /* from dimension 1 on */
    uint64_t length;                   /* of the buffer */
    int32_t box[MAX_MAP_RANK];
    data_type type;
    uint16_t swizzle, l2_promotion; /* in bytes; 0 for none */
    uint8_t rank;                   /* 0: it is of no buffer, and is passed as zeros */
    uint8_t buffer;                 /* an index into launch_plan.args */
    bool as_tf32;
} tensor_map;

/* Stored in databases, like the hashes of plan.h. */
uint64_t tensor_map_hash(uint64_t seed, const tensor_map *map);

/* TUNE_LIMIT, naming the cause, if the driver would refuse the map or it overruns its buffer. */
tune_status tensor_map_fits(const tensor_map *map, const device *device, tune_error *err);

#endif
