/* map_encoder.c - turning a tensor map and an address into the bytes that a kernel takes. */
#include "gpu/cuda/launch.h"

_Static_assert(sizeof(CUtensorMap) == MAP_BYTES, "plans count on a map's size");

tune_status map_encoder_find(map_encoder *out, tune_error *err)
{
    enum { SINCE_VERSION = 12000 };
    void *function = NULL;
    enum cudaDriverEntryPointQueryResult found;
    TRY_CUDA(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &function, SINCE_VERSION,
                                              cudaEnableDefault, &found));
    *out = found == cudaDriverEntryPointSuccess ? (map_encoder)function : NULL;
    return TUNE_OK;
}

static CUtensorMapDataType data_type_of(const tensor_map *map)
{
#define AS_DRIVER_TYPE(id, number, driver_type, ...) [id] = CU_TENSOR_MAP_DATA_TYPE_##driver_type,
    static const CUtensorMapDataType types[TYPE_COUNT] = {ELEMENT_TYPES(AS_DRIVER_TYPE)};
    return map->as_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 : types[map->type];
}

static CUtensorMapSwizzle swizzle_of(const tensor_map *map)
{
    return map->swizzle == 128  ? CU_TENSOR_MAP_SWIZZLE_128B
           : map->swizzle == 64 ? CU_TENSOR_MAP_SWIZZLE_64B
           : map->swizzle == 32 ? CU_TENSOR_MAP_SWIZZLE_32B
                                : CU_TENSOR_MAP_SWIZZLE_NONE;
}

static CUtensorMapL2promotion promotion_of(const tensor_map *map)
{
    return map->l2_promotion == 256   ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
           : map->l2_promotion == 128 ? CU_TENSOR_MAP_L2_PROMOTION_L2_128B
           : map->l2_promotion == 64  ? CU_TENSOR_MAP_L2_PROMOTION_L2_64B
                                      : CU_TENSOR_MAP_L2_PROMOTION_NONE;
}

static CUresult ask_driver(map_encoder encoder, const tensor_map *map, uint64_t address,
                           CUtensorMap *out)
{
    static const cuuint32_t every_element[MAX_MAP_RANK] = {1, 1, 1, 1, 1};
    cuuint64_t shape[MAX_MAP_RANK] = {0}, stride_bytes[MAX_MAP_RANK] = {0};
    cuuint32_t box[MAX_MAP_RANK] = {0};
    for (int i = 0; i < map->rank; i++) {
        shape[i] = (cuuint64_t)map->shape[i];
        box[i] = (cuuint32_t)map->box[i];
    }
    for (int i = 0; i < map->rank - 1; i++)
        stride_bytes[i] = (cuuint64_t)map->strides[i] * type_size(map->type);
    return encoder(out, data_type_of(map), map->rank, as_address(address), shape, stride_bytes, box,
                   every_element, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(map), promotion_of(map),
                   CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/* The encoder needs a current context, which a thread lacks before its first launch. */
static tune_status bind_context(tune_error *err)
{
    int gpu;
    TRY_CUDA(cudaGetDevice(&gpu));
    return CUDA_STATUS(cudaSetDevice(gpu));
}

tune_status map_encode(map_encoder encoder, const tensor_map *map, uint64_t address,
                       CUtensorMap *out, tune_error *err)
{
    *out = (CUtensorMap){0};
    if (map->rank == 0)
        return TUNE_OK;
    if (!encoder)
        return fail(err, TUNE_LIMIT, "%s: this driver has no tensor maps", map->name);
    CUresult result = ask_driver(encoder, map, address, out);
    if (result == CUDA_ERROR_INVALID_CONTEXT) {
        TRY(bind_context(err));
        result = ask_driver(encoder, map, address, out);
    }
    if (result == CUDA_SUCCESS)
        return TUNE_OK;
    return fail(err, result == CUDA_ERROR_INVALID_VALUE ? TUNE_LIMIT : TUNE_CUDA,
                "%s: the driver refused the tensor map (error %d from cuTensorMapEncodeTiled)",
                map->name, (int)result);
}
