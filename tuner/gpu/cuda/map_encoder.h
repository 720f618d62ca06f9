/* map_encoder.h - turning a tensor map and an address into the bytes that a kernel takes. */
#ifndef GPU_CUDA_MAP_ENCODER_H
#define GPU_CUDA_MAP_ENCODER_H

#include "model/tensor_map.h"

#include <cuda.h>

/* The driver's own function. It is asked for at run time, so that nothing links libcuda. */
typedef __typeof__(cuTensorMapEncodeTiled) *map_encoder;

/* *out is NULL if the driver has none. */
tune_status map_encoder_find(map_encoder *out, tune_error *err);

/* `map` must have passed tensor_map_fits. Queues nothing, so it may be called during a capture. */
tune_status map_encode(map_encoder encoder, const tensor_map *map, uint64_t address,
                       CUtensorMap *out, tune_error *err);

#endif
