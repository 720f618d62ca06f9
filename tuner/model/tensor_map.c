#include "model/tensor_map.h"

#include "base/hash.h"

#include <inttypes.h>

enum { UNIT_BYTES = 16, MAX_BOX_SIDE = 256 };
#define MAX_SIDE (INT64_C(1) << 32)
#define STRIDE_BYTES_LIMIT (INT64_C(1) << 40)

uint64_t tensor_map_hash(uint64_t seed, const tensor_map *map)
{
    const uint64_t facts[] = {map->rank,    map->buffer,  map->type,        map->length,
                              map->as_tf32, map->swizzle, map->l2_promotion};
    uint64_t hash = hash_bytes(seed, facts, sizeof facts);
    hash = hash_bytes(hash, map->shape, sizeof map->shape);
    hash = hash_bytes(hash, map->strides, sizeof map->strides);
    return hash_bytes(hash, map->box, sizeof map->box);
}

static tune_status shape_fits(const tensor_map *map, tune_error *err)
{
    for (int i = 0; i < map->rank; i++)
        if (map->shape[i] < 1 || map->shape[i] > MAX_SIDE)
            return fail(err, TUNE_LIMIT,
                        "%s: a side of its shape is %" PRId64 "; it must be 1 to 2^32", map->name,
                        map->shape[i]);
    const int64_t element = (int64_t)type_size(map->type);
    double reach = (double)map->shape[0]; /* an integer could wrap */
    for (int i = 1; i < map->rank; i++) {
        const int64_t stride = map->strides[i - 1];
        if (stride >= STRIDE_BYTES_LIMIT / element)
            return fail(err, TUNE_LIMIT, "%s: a stride is 2^40 bytes or more", map->name);
        if (stride * element % UNIT_BYTES)
            return fail(err, TUNE_LIMIT,
                        "%s: a stride is %" PRId64 " bytes; it must be a multiple of %d", map->name,
                        stride * element, UNIT_BYTES);
        reach += (double)(map->shape[i] - 1) * (double)stride;
    }
    if (reach > (double)map->length)
        return fail(err, TUNE_LIMIT, "%s: it spans %.0f elements, and its buffer has %" PRIu64,
                    map->name, reach, map->length);
    return TUNE_OK;
}

static tune_status box_fits(const tensor_map *map, const device *device, tune_error *err)
{
    int64_t bytes = (int64_t)type_size(map->type);
    for (int i = 0; i < map->rank; i++) {
        if (map->box[i] < 1 || map->box[i] > MAX_BOX_SIDE)
            return fail(err, TUNE_LIMIT, "%s: a side of its box is %d; it must be 1 to %d",
                        map->name, map->box[i], MAX_BOX_SIDE);
        bytes *= map->box[i];
    }
    const int row = map->box[0] * (int)type_size(map->type);
    if (row % UNIT_BYTES)
        return fail(err, TUNE_LIMIT,
                    "%s: its box's first side is %d bytes; it must be a multiple of %d", map->name,
                    row, UNIT_BYTES);
    if (map->swizzle && row > map->swizzle)
        return fail(err, TUNE_LIMIT, "%s: its box's first side is %d bytes, over the swizzle of %d",
                    map->name, row, map->swizzle);
    if (bytes > device->max_shared)
        return fail(err, TUNE_LIMIT, "%s: its box is %" PRId64 " bytes, and shared memory holds %d",
                    map->name, bytes, device->max_shared);
    return TUNE_OK;
}

tune_status tensor_map_fits(const tensor_map *map, const device *device, tune_error *err)
{
    if (map->rank == 0)
        return TUNE_OK;
    if (device->arch && device->arch < 90)
        return fail(err, TUNE_LIMIT, "%s: tensor maps need sm_90 or later", map->name);
    TRY(shape_fits(map, err));
    return box_fits(map, device, err);
}
