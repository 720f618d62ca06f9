#include "gpu/cuda/launch.h"

#include "model/images.h"
#include "model/members.h"

#include <string.h>
#include <sys/param.h>

tune_status cuda_failure(cudaError_t error, const char *call, tune_error *err)
{
    cudaGetLastError(); /* or the next call would be blamed */
    const int name_length = (int)strcspn(call, "(");
    if (error == cudaErrorMemoryAllocation)
        return fail(err, TUNE_TOO_LARGE, "the GPU is out of memory");
    if (error == cudaErrorInvalidConfiguration || error == cudaErrorLaunchOutOfResources ||
        error == cudaErrorInvalidClusterSize || error == cudaErrorCooperativeLaunchTooLarge)
        return fail(err, TUNE_LIMIT, "the launch was refused: %s", cudaGetErrorString(error));
    return fail(err, TUNE_CUDA, "%s (%s, from %.*s)", cudaGetErrorString(error),
                cudaGetErrorName(error), name_length, call);
}

/* The tuner's own arguments are valid, so "invalid value" means that the plan was refused. */
static tune_status refusal_status(cudaError_t error, const char *call, tune_error *err)
{
    return cuda_status(error == cudaErrorInvalidValue ? cudaErrorInvalidConfiguration : error, call,
                       err);
}

static tune_status load_image(const program *code, const program_image *image, module *m,
                              tune_error *err)
{
    loaded_image *out = &m->images[m->image_count++];
    buffer_add(&out->symbols, image->symbols.data, image->symbols.length);
    TRY(buffer_status(&out->symbols, err));
    TRY_CUDA(cudaLibraryLoadData(&out->library, image->code.data, NULL, NULL, 0, NULL, NULL, 0));
    for (int step = 0; step < MAX_STEPS; step++) {
        const char *name = buffer_item(&code->names, step);
        if (!name || !(image->entry_bits >> step & 1))
            continue;
        const cudaError_t error = cudaLibraryGetKernel(&m->kernels[step], out->library, name);
        if (error == cudaErrorSymbolNotFound) {
            cudaGetLastError();
            return fail(err, TUNE_BAD_INPUT, "%s is not a __global__ function", name);
        }
        TRY(cuda_status(error, "cudaLibraryGetKernel", err));
    }
    return TUNE_OK;
}

tune_status module_load(const program *code, module *out, tune_error *err)
{
    *out = (module){0};
    if (code->image.length == 0) /* where the right outputs are given, the reference is empty */
        return TUNE_OK;
    buffer_add(&out->symbols, code->symbols.data, code->symbols.length);
    TRY(buffer_status(&out->symbols, err));
    program_image images[MAX_STEPS];
    for (int i = 0, count = program_images(code, images); i < count; i++)
        TRY(load_image(code, &images[i], out, err));
    return map_encoder_find(&out->encoder, err);
}

tune_status module_unload(module *m, tune_error *err)
{
    tune_status status = TUNE_OK;
    for (loaded_image *image = m->images; image < m->images + m->image_count; image++) {
        buffer_free(&image->symbols);
        if (image->library && status == TUNE_OK)
            status = CUDA_STATUS(cudaLibraryUnload(image->library));
    }
    buffer_free(&m->symbols);
    *m = (module){0};
    return status;
}

typedef struct {
    void *addresses[MAX_ARGS];
    char bytes[MAX_PACKED_BYTES];
} parameters;

static tune_status lay_out_parameters(const module *m, const launch_plan *plan,
                                      const plan_step *step, const uint64_t *values,
                                      CUtensorMap *maps, parameters *out, tune_error *err)
{
    packing at;
    TRY(members_place(&m->symbols, plan, step, &at, err));
    members_pack(plan, step, &at, values, out->bytes);
    for (int i = 0, count = 0; i < step->arg_count; i++) {
        const plan_arg *arg = &plan->args[step->args[i]];
        if (step->joined >> i & 1)
            continue;
        out->addresses[count] =
            arg->role == ROLE_MAP ? (void *)&maps[arg->value] : out->bytes + at.starts[count];
        count++;
    }
    return TUNE_OK;
}

/* Fills in the sizes of the first MAX_ARGS parameters. */
static tune_status find_parameter_sizes(cudaKernel_t kernel, size_t sizes[MAX_ARGS], int *count,
                                        tune_error *err)
{
    for (*count = 0;; ++*count) {
        size_t offset = 0, bytes = 0;
        const cudaError_t error = cudaFuncGetParamInfo(kernel, (size_t)*count, &offset, &bytes);
        if (error == cudaErrorInvalidValue) { /* past the last */
            cudaGetLastError();
            return TUNE_OK;
        }
        TRY(cuda_status(error, "cudaFuncGetParamInfo", err));
        if (*count < MAX_ARGS)
            sizes[*count] = bytes;
    }
}

/* A launch takes a list of pointers with no count, so a mismatch would be a wild read. */
static tune_status check_parameters(const module *m, const char *name, const launch_plan *plan,
                                    const plan_step *step, tune_error *err)
{
    packing passed;
    size_t sizes[MAX_ARGS] = {0};
    int count = 0;
    TRY(members_place(&m->symbols, plan, step, &passed, err));
    TRY(find_parameter_sizes(m->kernels[step->entry], sizes, &count, err));
    return members_match_sizes(name, sizes, count, &passed, err);
}

static int64_t volume(const int64_t shape[3])
{
    return shape[0] * shape[1] * shape[2];
}

static tune_status prepare_step(cudaKernel_t kernel, const plan_step *step, tune_error *err)
{
    enum { PORTABLE_CLUSTER = 8 };
    /* This also ends lazy loading, which would otherwise land inside the first timed launch. */
    struct cudaFuncAttributes about;
    TRY_CUDA(cudaFuncGetAttributes(&about, kernel));
    if (volume(step->block) > about.maxThreadsPerBlock)
        return fail(err, TUNE_LIMIT,
                    "%lld threads a block; its registers or __launch_bounds__ allow %d",
                    (long long)volume(step->block), about.maxThreadsPerBlock);
    if (step->shared > about.maxDynamicSharedSizeBytes)
        TRY(refusal_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                (int)step->shared),
                           "cudaFuncSetAttribute", err));
    if (volume(step->cluster) > PORTABLE_CLUSTER)
        TRY(refusal_status(
            cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
            "cudaFuncSetAttribute", err));
    return TUNE_OK;
}

tune_status module_prepare(const module *m, const program *code, const launch_plan *plan,
                           tune_error *err)
{
    for (const plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const char *name = buffer_item(&code->names, step->entry);
        if (!name || !m->kernels[step->entry])
            return fail(err, TUNE_BAD_INPUT, "the program has no kernel for step %d",
                        step->entry + 1);
        TRY(prepare_step(m->kernels[step->entry], step, err));
        TRY(check_parameters(m, name, plan, step, err));
    }
    return TUNE_OK;
}

/* A variable, and the buffer or the struct that fills it. */
typedef struct {
    void *variable;
    const void *source; /* `packed`, for a struct */
    size_t bytes;
    char packed[MAX_PACKED_BYTES];
} symbol_copy;

/* `index` is a bit of plan->symbols. No bytes are to be copied if only other images have it. */
static tune_status find_symbol(const loaded_image *image, const launch_plan *plan, int index,
                               const uint64_t *values, symbol_copy *out, tune_error *err)
{
    const int earlier = __builtin_popcountll(plan->symbols & ((UINT64_C(1) << index) - 1));
    const char *name = buffer_item(&image->symbols, earlier);
    if (!name)
        return fail(err, TUNE_BAD_INPUT, "the program has no symbol %d", earlier + 1);
    out->bytes = 0;
    if (!*name)
        return TUNE_OK;
    out->source = as_address(values[index]);
    out->bytes = plan->args[index].value * type_size(plan->args[index].type);
    if (plan->symbol_members >> index & 1) {
        const plan_step members = members_of_symbol(plan, index);
        packing at;
        TRY(members_place(&image->symbols, plan, &members, &at, err));
        members_pack(plan, &members, &at, values, out->packed);
        out->source = out->packed;
        out->bytes = at.bytes;
    }
    size_t room;
    TRY_CUDA(cudaLibraryGetGlobal(&out->variable, &room, image->library, name));
    if (out->bytes > room)
        return fail(err, TUNE_BAD_INPUT, "the variable %s has %zu bytes, and the spec fills %zu",
                    name, room, out->bytes);
    return TUNE_OK;
}

/* A copy from pageable host memory has read it when the call returns. A graph would read it at each
 * launch instead, so there a struct is written by memsets, which hold their own values. */
static tune_status fill_symbol(const symbol_copy *s, cudaStream_t stream, tune_error *err)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (s->source == s->packed)
        TRY_CUDA(cudaStreamIsCapturing(stream, &capture));
    if (capture == cudaStreamCaptureStatusNone)
        return CUDA_STATUS(
            cudaMemcpyAsync(s->variable, s->source, s->bytes, cudaMemcpyDefault, stream));
    TRY_CUDA(cudaMemsetAsync(s->variable, 0, s->bytes, stream));
    for (size_t i = 0; i < s->bytes; i++)
        if (s->packed[i])
            TRY_CUDA(cudaMemsetAsync((char *)s->variable + i, (uint8_t)s->packed[i], 1, stream));
    return TUNE_OK;
}

tune_status module_fill_symbols(const module *m, const launch_plan *plan, const uint64_t *values,
                                cudaStream_t stream, tune_error *err)
{
    for (uint64_t left = plan->symbols; left; left &= left - 1)
        for (int i = 0; i < m->image_count; i++) {
            symbol_copy s;
            TRY(find_symbol(&m->images[i], plan, __builtin_ctzll(left), values, &s, err));
            if (s.bytes)
                TRY(fill_symbol(&s, stream, err));
        }
    return TUNE_OK;
}

static tune_status compare_symbol(const symbol_copy *s, cudaStream_t stream, bool *changed,
                                  tune_error *err)
{
    char now[1 << 15], before[sizeof now];
    for (size_t at = 0; at < s->bytes && !*changed; at += sizeof now) {
        const size_t bytes = MIN(sizeof now, s->bytes - at);
        TRY_CUDA(cudaMemcpyAsync(now, (char *)s->variable + at, bytes, cudaMemcpyDefault, stream));
        TRY_CUDA(cudaMemcpyAsync(before, (const char *)s->source + at, bytes, cudaMemcpyDefault,
                                 stream));
        TRY_CUDA(cudaStreamSynchronize(stream));
        *changed = memcmp(now, before, bytes) != 0;
    }
    return TUNE_OK;
}

tune_status module_symbols_changed(const module *m, const launch_plan *plan, const uint64_t *values,
                                   cudaStream_t stream, bool *changed, tune_error *err)
{
    *changed = false;
    for (uint64_t left = plan->symbols; left; left &= left - 1)
        for (int i = 0; i < m->image_count; i++) {
            symbol_copy s;
            TRY(find_symbol(&m->images[i], plan, __builtin_ctzll(left), values, &s, err));
            TRY(compare_symbol(&s, stream, changed, err));
        }
    return TUNE_OK;
}

/* The runtime can only set bytes, so each byte that differs from the lowest gets a 2D memset. */
static tune_status fill_scratch(char *data, const plan_arg *arg, uint64_t bits, cudaStream_t stream,
                                tune_error *err)
{
    const size_t width = type_size(arg->type);
    const int lowest = (int)(bits & 0xff);
    TRY_CUDA(cudaMemsetAsync(data, lowest, arg->value * width, stream));
    for (size_t i = 1; i < width; i++) {
        const int byte = i < sizeof bits ? (int)(bits >> 8 * i & 0xff) : 0; /* a c128 is wider */
        if (byte != lowest)
            TRY_CUDA(cudaMemset2DAsync(data + i, width, byte, 1, arg->value, stream));
    }
    return TUNE_OK;
}

static dim3 to_dim3(const int64_t shape[3])
{
    return (dim3){(unsigned)shape[0], (unsigned)shape[1], (unsigned)shape[2]};
}

static cudaError_t launch_step(cudaKernel_t kernel, const plan_step *step, void **args,
                               cudaStream_t stream)
{
    const dim3 grid = to_dim3(step->grid), block = to_dim3(step->block);
    const bool has_cluster = volume(step->cluster) > 1;
    if (!has_cluster && !step->overlap && !step->cooperative)
        return cudaLaunchKernel(kernel, grid, block, args, (size_t)step->shared, stream);
    const dim3 shape = to_dim3(step->cluster);
    cudaLaunchAttribute attributes[3];
    cudaLaunchConfig_t launch = {grid, block, (size_t)step->shared, stream, attributes, 0};
    if (has_cluster)
        attributes[launch.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeClusterDimension,
                                  .val.clusterDim = {shape.x, shape.y, shape.z}};
    if (step->overlap)
        attributes[launch.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
    if (step->cooperative)
        attributes[launch.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
    return cudaLaunchKernelExC(&launch, kernel, args);
}

tune_status module_launch(const module *m, const launch_plan *plan, const uint64_t *values,
                          cudaStream_t stream, tune_error *err)
{
    CUtensorMap maps[MAX_MAPS];
    for (int i = 0; i < plan->map_count; i++)
        TRY(map_encode(m->encoder, &plan->maps[i], values[plan->maps[i].buffer], &maps[i], err));
    for (const scratch_fill *f = plan->fills; f < plan->fills + plan->fill_count; f++)
        TRY(fill_scratch(as_address(values[f->arg]), &plan->args[f->arg], f->bits, stream, err));
    for (int s = 0; s < plan->step_count; s++) {
        const plan_step *step = &plan->steps[s];
        parameters args;
        TRY(lay_out_parameters(m, plan, step, values, maps, &args, err));
        TRY(refusal_status(launch_step(m->kernels[step->entry], step, args.addresses, stream),
                           "a launch", err));
    }
    return TUNE_OK;
}
