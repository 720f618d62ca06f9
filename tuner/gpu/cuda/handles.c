/* handles.c - the tables of pointers and the texture objects through which kernels reach buffers.
 * Each copy of a buffer has its own, made with the problem, so a graph only holds their values. */
#include "gpu/cuda/parts.h"

#include <stdlib.h>
#include <sys/param.h>

static struct cudaChannelFormatDesc format_of(const plan_buffer *b)
{
    const int bits = 8 * (int)type_size(b->type), channels = b->texture.channels;
    const enum cudaChannelFormatKind kind = type_is_real(b->type) ? cudaChannelFormatKindFloat
                                            : element_types[b->type].kind == ELEMENT_SIGNED
                                                ? cudaChannelFormatKindSigned
                                                : cudaChannelFormatKindUnsigned;
    return (struct cudaChannelFormatDesc){bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0,
                                          channels > 2 ? bits : 0, kind};
}

/* The spec's keys have been checked, so an invalid value can only be the size. */
static tune_status texture_status(cudaError_t error, const plan_buffer *b, tune_error *err)
{
    if (error != cudaErrorInvalidValue)
        return cuda_status(error, "a texture", err);
    cudaGetLastError();
    return fail(err, TUNE_LIMIT, "this GPU has no texture of the size of '%s'", b->name);
}

static tune_status create_texture(const plan_buffer *b, problem_buffer *own, int copy,
                                  tune_error *err)
{
    const plan_texture *t = &b->texture;
    const struct cudaChannelFormatDesc format = format_of(b);
    struct cudaResourceDesc resource;
    memset(&resource, 0, sizeof resource);
    if (t->shape[0]) {
        const struct cudaExtent extent = {(size_t)t->shape[0], (size_t)t->shape[1],
                                          (size_t)t->shape[2]};
        TRY(texture_status(cudaMalloc3DArray(&own->arrays[copy], &format, extent, 0), b, err));
        resource.resType = cudaResourceTypeArray;
        resource.res.array.array = own->arrays[copy];
    } else {
        resource.resType = cudaResourceTypeLinear;
        resource.res.linear.devPtr = copy_at(&own->data, copy);
        resource.res.linear.desc = format;
        resource.res.linear.sizeInBytes = buffer_bytes(b);
    }
    struct cudaTextureDesc reading = {
        .filterMode = t->interpolates ? cudaFilterModeLinear : cudaFilterModePoint,
        .readMode = t->as_float ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
        .normalizedCoords = t->normalized};
    for (int i = 0; i < 3; i++)
        reading.addressMode[i] = (enum cudaTextureAddressMode)t->address[i];
    return texture_status(cudaCreateTextureObject(&own->textures[copy], &resource, &reading, NULL),
                          b, err);
}

tune_status handles_create(gpu_problem *p, int index, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    problem_buffer *own = &p->buffers[index];
    for (int copy = 0; b->texture.channels && copy < p->copy_count; copy++)
        TRY(create_texture(b, own, copy, err));
    const size_t bytes = (size_t)(p->copy_count + 1) * b->parts * sizeof *own->tables;
    return bytes ? CUDA_STATUS(cudaMalloc((void **)&own->tables, bytes)) : TUNE_OK;
}

tune_status handles_destroy(problem_buffer *own, tune_error *err)
{
    for (int copy = 0; copy < MAX_LAUNCHES; copy++) {
        if (own->textures[copy])
            TRY_CUDA(cudaDestroyTextureObject(own->textures[copy]));
        if (own->arrays[copy])
            TRY_CUDA(cudaFreeArray(own->arrays[copy]));
    }
    return own->tables ? CUDA_STATUS(cudaFree(own->tables)) : TUNE_OK;
}

tune_status textures_refill(gpu_problem *p, int index, int count, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    const int64_t *shape = b->texture.shape;
    const struct cudaExtent extent = {(size_t)shape[0], (size_t)MAX(shape[1], 1),
                                      (size_t)MAX(shape[2], 1)};
    const size_t pitch = extent.width * b->texture.channels * type_size(b->type);
    for (int copy = 0; shape[0] && copy < count; copy++) {
        const struct cudaMemcpy3DParms transfer = {
            .srcPtr = {copy_at(&p->buffers[index].data, copy), pitch, extent.width, extent.height},
            .dstArray = p->buffers[index].arrays[copy],
            .extent = extent,
            .kind = cudaMemcpyDeviceToDevice};
        TRY_CUDA(cudaMemcpy3DAsync(&transfer, p->gpu->stream));
    }
    return TUNE_OK;
}

tune_status pointers_write(gpu_problem *p, int index, int copy, const void *data, tune_error *err)
{
    const plan_buffer *b = &p->plan.buffers[index];
    uint64_t *table = calloc(b->parts, sizeof *table);
    if (!table)
        return fail_no_memory(err);
    for (uint64_t i = 0; i < b->parts; i++)
        table[i] = (uintptr_t)data + i * (buffer_bytes(b) / b->parts);
    cudaError_t error =
        cudaMemcpyAsync(as_address(handle_of(p, index, copy)), table, b->parts * sizeof *table,
                        cudaMemcpyHostToDevice, p->gpu->stream);
    if (error == cudaSuccess)
        error = cudaStreamSynchronize(p->gpu->stream);
    free(table);
    return cuda_status(error, "cudaMemcpyAsync", err);
}

uint64_t handle_of(const gpu_problem *p, int index, int copy)
{
    const problem_buffer *own = &p->buffers[index];
    return own->tables ? (uintptr_t)(own->tables + (uint64_t)copy * p->plan.buffers[index].parts)
                       : own->textures[copy];
}
