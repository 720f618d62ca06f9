#include "gpu/cuda/launch.h"

#include <string.h>
#include <sys/param.h>

tune_status cuda_failure(cudaError_t error, const char *call, tune_error *err)
{
    cudaGetLastError(); /* or the next call would be blamed */
    const int name_length = (int)strcspn(call, "(");
    if (error == cudaErrorMemoryAllocation)
        return fail(err, TUNE_TOO_LARGE, "the GPU is out of memory");
    if (error == cudaErrorInvalidConfiguration || error == cudaErrorLaunchOutOfResources ||
        error == cudaErrorInvalidClusterSize)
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

tune_status module_load(const program *code, module *out, tune_error *err)
{
    *out = (module){0};
    if (code->image.length == 0) /* where the right outputs are given, the reference is empty */
        return TUNE_OK;
    TRY_CUDA(cudaLibraryLoadData(&out->library, code->image.data, NULL, NULL, 0, NULL, NULL, 0));
    int step = 0;
    FOR_EACH_ITEM (name, &code->names) {
        if (step == MAX_STEPS)
            break;
        const cudaError_t error = cudaLibraryGetKernel(&out->kernels[step++], out->library, name);
        if (error == cudaErrorSymbolNotFound) {
            cudaGetLastError();
            return fail(err, TUNE_BAD_INPUT, "%s is not a __global__ function", name);
        }
        TRY(cuda_status(error, "cudaLibraryGetKernel", err));
    }
    return map_encoder_find(&out->encoder, err);
}

tune_status module_unload(module *m, tune_error *err)
{
    cudaLibrary_t library = m->library;
    *m = (module){0};
    return library ? CUDA_STATUS(cudaLibraryUnload(library)) : TUNE_OK;
}

/* A kernel's parameters. Struct members are laid out as in C, and take at most 8 bytes each. */
typedef struct {
    int count;
    void *addresses[MAX_ARGS];
    size_t sizes[MAX_ARGS];
    char structs[MAX_ARGS][8];
} parameters;

/* Lays out the struct that starts at argument `first` of the step, and returns the one after it. */
static int add_struct(const launch_plan *plan, const plan_step *step, int first,
                      const uint64_t *values, parameters *out)
{
    char *bytes = (char *)out->structs + 8 * (size_t)first;
    size_t offset = 0, alignment = 1;
    int i = first;
    do {
        const size_t size = passed_size(&plan->args[step->args[i]]);
        offset = roundup(offset, size);
        memcpy(bytes + offset, &values[step->args[i]], size);
        offset += size;
        alignment = MAX(alignment, size);
    } while (++i < step->arg_count && step->joined >> i & 1);
    out->addresses[out->count] = bytes;
    out->sizes[out->count++] = roundup(offset, alignment);
    return i;
}

/* A plain argument is laid out like a struct with one member. */
static void lay_out_parameters(const launch_plan *plan, const plan_step *step,
                               const uint64_t *values, CUtensorMap *maps, parameters *out)
{
    out->count = 0;
    for (int i = 0; i < step->arg_count;) {
        const plan_arg *arg = &plan->args[step->args[i]];
        if (arg->role == ROLE_MAP) {
            out->addresses[out->count] = &maps[arg->value];
            out->sizes[out->count++] = sizeof *maps;
            i++;
        } else {
            i = add_struct(plan, step, i, values, out);
        }
    }
}

/* Appends the size of each of the kernel's parameters, as in "8, 8, 4". */
static tune_status write_parameter_sizes(cudaKernel_t kernel, buffer *out, int *count,
                                         tune_error *err)
{
    for (*count = 0;; ++*count) {
        size_t offset = 0, bytes = 0;
        const cudaError_t error = cudaFuncGetParamInfo(kernel, (size_t)*count, &offset, &bytes);
        if (error == cudaErrorInvalidValue) { /* past the last */
            cudaGetLastError();
            return buffer_status(out, err);
        }
        TRY(cuda_status(error, "cudaFuncGetParamInfo", err));
        buffer_printf(out, "%s%zu", *count ? ", " : "", bytes);
    }
}

/* A launch takes a list of pointers with no count, so a mismatch would be a wild read. */
static tune_status check_parameters(cudaKernel_t kernel, const char *name, const launch_plan *plan,
                                    const plan_step *step, tune_error *err)
{
    SCOPED(buffer) wanted = {0};
    SCOPED(buffer) passed = {0};
    parameters ours;
    lay_out_parameters(plan, step, (uint64_t[MAX_ARGS]){0}, (CUtensorMap[MAX_MAPS]){0}, &ours);
    for (int i = 0; i < ours.count; i++)
        buffer_printf(&passed, "%s%zu", i ? ", " : "", ours.sizes[i]);
    int count = 0;
    TRY(buffer_status(&passed, err));
    TRY(write_parameter_sizes(kernel, &wanted, &count, err));
    if (strcmp(buffer_text(&wanted), buffer_text(&passed)) != 0)
        return fail(err, TUNE_BAD_INPUT,
                    "%s takes %d parameters (%s bytes), but the spec passes %d (%s bytes)", name,
                    count, buffer_text(&wanted), ours.count, buffer_text(&passed));
    return TUNE_OK;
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
        if (!name)
            return fail(err, TUNE_BAD_INPUT, "the program has no kernel for step %d",
                        step->entry + 1);
        TRY(prepare_step(m->kernels[step->entry], step, err));
        TRY(check_parameters(m->kernels[step->entry], name, plan, step, err));
    }
    return TUNE_OK;
}

/* A variable, and the buffer that fills it. */
typedef struct {
    void *variable;
    const void *source;
    size_t bytes;
} symbol_copy;

static tune_status list_symbols(const module *m, const program *code, const launch_plan *plan,
                                const uint64_t *values, symbol_copy out[MAX_ARGS], int *count,
                                tune_error *err)
{
    uint64_t left = plan->symbols;
    *count = 0;
    FOR_EACH_ITEM (name, &code->symbols) {
        if (!left)
            break;
        const int i = __builtin_ctzll(left);
        left &= left - 1;
        symbol_copy *s = &out[(*count)++];
        *s = (symbol_copy){.source = as_address(values[i]),
                           .bytes = plan->args[i].value * type_size(plan->args[i].type)};
        size_t room;
        TRY_CUDA(cudaLibraryGetGlobal(&s->variable, &room, m->library, name));
        if (s->bytes > room)
            return fail(err, TUNE_BAD_INPUT,
                        "the variable %s has %zu bytes, and the spec fills %zu", name, room,
                        s->bytes);
    }
    return TUNE_OK;
}

tune_status module_fill_symbols(const module *m, const program *code, const launch_plan *plan,
                                const uint64_t *values, cudaStream_t stream, tune_error *err)
{
    symbol_copy symbols[MAX_ARGS];
    int count;
    TRY(list_symbols(m, code, plan, values, symbols, &count, err));
    for (const symbol_copy *s = symbols; s < symbols + count; s++)
        TRY_CUDA(cudaMemcpyAsync(s->variable, s->source, s->bytes, cudaMemcpyDefault, stream));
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

tune_status module_symbols_changed(const module *m, const program *code, const launch_plan *plan,
                                   const uint64_t *values, cudaStream_t stream, bool *changed,
                                   tune_error *err)
{
    symbol_copy symbols[MAX_ARGS];
    int count;
    *changed = false;
    TRY(list_symbols(m, code, plan, values, symbols, &count, err));
    for (int i = 0; i < count; i++)
        TRY(compare_symbol(&symbols[i], stream, changed, err));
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
    if (!has_cluster && !step->overlap)
        return cudaLaunchKernel(kernel, grid, block, args, (size_t)step->shared, stream);
    const dim3 shape = to_dim3(step->cluster);
    cudaLaunchAttribute attributes[2];
    cudaLaunchConfig_t launch = {grid, block, (size_t)step->shared, stream, attributes, 0};
    if (has_cluster)
        attributes[launch.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeClusterDimension,
                                  .val.clusterDim = {shape.x, shape.y, shape.z}};
    if (step->overlap)
        attributes[launch.numAttrs++] =
            (cudaLaunchAttribute){.id = cudaLaunchAttributeProgrammaticStreamSerialization,
                                  .val.programmaticStreamSerializationAllowed = 1};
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
        lay_out_parameters(plan, step, values, maps, &args);
        TRY(refusal_status(launch_step(m->kernels[step->entry], step, args.addresses, stream),
                           "a launch", err));
    }
    return TUNE_OK;
}
