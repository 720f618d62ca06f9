/* fence.c - launching on buffers that border on unmapped memory. Guard zones show a stray read
 * only if it spoils the output. Here such a read faults, as it could in a program. */
#include "gpu/cuda/parts.h"

#include <cudaTypedefs.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_FENCED_BYTES (UINT64_C(1) << 30)
#define MARGIN_BYTES (UINT64_C(1) << 28) /* of addresses only, on each side */

/* Unless the spec states an alignment, a buffer ends this close to the fence. No instruction needs
 * more. */
enum { FENCED_ALIGNMENT = 32, SINCE_VERSION = 12000 };

#define DRIVER_CALLS(X)                                                                            \
    X(cuMemGetAllocationGranularity)                                                               \
    X(cuMemAddressReserve)                                                                         \
    X(cuMemAddressFree) X(cuMemCreate) X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)
#define AS_MEMBER(call) PFN_##call##_v10020 call;
#define AS_ENTRY(call) {#call, (void **)&f->call},

/* Memory between two unmapped margins. */
typedef struct {
    CUdeviceptr start;
    uint64_t bytes;
} fenced_block;

/* Mapping is slow, so each argument keeps its block for the next kernel. */
struct fences {
    DRIVER_CALLS(AS_MEMBER)
    CUmemAllocationProp kind;
    size_t granularity; /* 0 where the GPU cannot map memory */
    fenced_block blocks[MAX_ARGS];
};

static tune_status open_fences(gpu *g, tune_error *err)
{
    struct fences *f = g->fences = calloc(1, sizeof *f);
    if (!f)
        return fail_no_memory(err);
    const struct {
        const char *name;
        void **call;
    } entries[] = {DRIVER_CALLS(AS_ENTRY)};
    for (size_t i = 0; i < COUNT(entries); i++) {
        TRY_CUDA(cudaGetDriverEntryPointByVersion(entries[i].name, entries[i].call, SINCE_VERSION,
                                                  cudaEnableDefault, NULL));
        if (!*entries[i].call)
            return TUNE_OK;
    }
    f->kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    f->kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    TRY_CUDA(cudaGetDevice(&f->kind.location.id));
    if (f->cuMemGetAllocationGranularity(&f->granularity, &f->kind,
                                         CU_MEM_ALLOC_GRANULARITY_MINIMUM) != CUDA_SUCCESS)
        f->granularity = 0;
    return TUNE_OK;
}

static tune_status driver_status(CUresult result, tune_error *err)
{
    if (result == CUDA_SUCCESS)
        return TUNE_OK;
    return fail(err, TUNE_CUDA, "cannot map memory: the driver gave error %d", (int)result);
}

static tune_status free_addresses(const struct fences *f, fenced_block at, tune_error *err)
{
    return driver_status(f->cuMemAddressFree(at.start - MARGIN_BYTES, at.bytes + 2 * MARGIN_BYTES),
                         err);
}

static tune_status release_block(const struct fences *f, fenced_block *held, tune_error *err)
{
    const fenced_block old = *held;
    *held = (fenced_block){0};
    if (!old.start)
        return TUNE_OK;
    TRY(driver_status(f->cuMemUnmap(old.start, old.bytes), err));
    return free_addresses(f, old, err);
}

/* Leaves *out empty if there is no room. */
static tune_status map_block(const struct fences *f, uint64_t bytes, fenced_block *out,
                             tune_error *err)
{
    fenced_block made = {.bytes = roundup(MAX(bytes, 1), f->granularity)};
    if (f->cuMemAddressReserve(&made.start, made.bytes + 2 * MARGIN_BYTES, 0, 0, 0) != CUDA_SUCCESS)
        return TUNE_OK;
    made.start += MARGIN_BYTES;
    CUmemGenericAllocationHandle memory;
    if (f->cuMemCreate(&memory, made.bytes, &f->kind, 0) != CUDA_SUCCESS)
        return free_addresses(f, made, err);
    const CUmemAccessDesc access = {f->kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    TRY(driver_status(f->cuMemMap(made.start, made.bytes, 0, memory, 0), err));
    TRY(driver_status(f->cuMemRelease(memory), err)); /* the mapping keeps it */
    *out = made;
    return driver_status(f->cuMemSetAccess(made.start, made.bytes, &access, 1), err);
}

tune_status fences_release(gpu *g, tune_error *err)
{
    for (int i = 0; g->fences && i < MAX_ARGS; i++)
        TRY(release_block(g->fences, &g->fences->blocks[i], err));
    free(g->fences);
    g->fences = NULL;
    return TUNE_OK;
}

static tune_status find_room(gpu_kernel *k, bool *has_room, tune_error *err)
{
    struct fences *f = k->problem->gpu->fences;
    *has_room = f->granularity && k->problem->bytes + k->problem->scratch_bytes <= MAX_FENCED_BYTES;
    for (int i = 0; *has_room && i < k->plan.arg_count; i++) {
        uint64_t bytes = 0;
        fenced_block *own = &f->blocks[i];
        if (!kernel_buffer(k, i, 0, &bytes) || (own->start && own->bytes >= bytes))
            continue;
        TRY(release_block(f, own, err));
        const tune_status room = memory_require(k->problem->gpu, (double)bytes, err);
        if (room != TUNE_TOO_LARGE)
            TRY(room == TUNE_OK ? map_block(f, bytes, own, err) : room);
        *has_room = own->start != 0;
    }
    return TUNE_OK;
}

/* Launches with each buffer at its place in `moved`, and waits. */
static tune_status launch_moved(gpu_kernel *k, char *const moved[MAX_ARGS], tune_error *err)
{
    cudaStream_t stream = k->problem->gpu->stream;
    uint64_t values[MAX_ARGS];
    kernel_values(k, 0, values);
    for (int i = 0; i < k->plan.arg_count; i++) {
        uint64_t bytes = 0;
        const void *data = kernel_buffer(k, i, 0, &bytes);
        if (data && role_is_input(k->plan.args[i].role))
            TRY_CUDA(cudaMemcpyAsync(moved[i], data, bytes, cudaMemcpyDeviceToDevice, stream));
        if (!data || k->plan.textures >> i & 1) /* a texture cannot read outside itself */
            continue;
        values[i] = (uintptr_t)moved[i];
        if (k->plan.tables >> i & 1) {
            TRY(pointers_write(k->problem, i, k->problem->copy_count, moved[i], err));
            values[i] = handle_of(k->problem, i, k->problem->copy_count);
        }
    }
    TRY(module_fill_symbols(&k->module, &k->plan, values, stream, err));
    TRY(module_launch(&k->module, &k->plan, values, stream, err));
    return cuda_status(cudaStreamSynchronize(stream), "the kernel", err);
}

static tune_status launch_beside_fence(gpu_kernel *k, bool at_end, tune_error *err)
{
    char *moved[MAX_ARGS] = {0};
    for (int i = 0; i < k->plan.arg_count; i++) {
        const fenced_block *own = &k->problem->gpu->fences->blocks[i];
        uint64_t bytes = 0;
        kernel_buffer(k, i, 0, &bytes);
        const uint64_t align = k->plan.align[i] ? k->plan.align[i] : FENCED_ALIGNMENT;
        const uint64_t offset = at_end ? own->bytes - roundup(bytes, align) : 0;
        moved[i] = as_address(own->start + offset);
    }
    const tune_status status = launch_moved(k, moved, err);
    if (status == TUNE_CUDA)
        error_prefix(err, "it reaches %s of a buffer, where a program may have no memory",
                     at_end ? "past the end" : "before the start");
    return status;
}

tune_status gpu_launch_fenced(gpu_kernel *k, tune_error *err)
{
    bool has_room;
    if (!k->problem->gpu->fences)
        TRY(open_fences(k->problem->gpu, err));
    TRY(find_room(k, &has_room, err));
    if (!has_room)
        return TUNE_OK;
    TRY(problem_refill(k->problem, ROLE_INOUT, 1, err));
    TRY(launch_beside_fence(k, true, err));
    return launch_beside_fence(k, false, err);
}

static tune_status launch_in_own_memory(gpu_kernel *k, char *moved[MAX_ARGS], tune_error *err)
{
    TRY(problem_make_inputs(k->problem, err));
    TRY(problem_refill(k->problem, ROLE_INOUT, 1, err));
    for (int i = 0; i < k->plan.arg_count; i++) {
        uint64_t bytes = 0;
        if (kernel_buffer(k, i, 0, &bytes))
            TRY_CUDA(cudaMalloc((void **)&moved[i], MAX(bytes, 1)));
    }
    return launch_moved(k, moved, err);
}

tune_status gpu_launch_unpadded(gpu_kernel *k, tune_error *err)
{
    char *moved[MAX_ARGS] = {0};
    const tune_status status = launch_in_own_memory(k, moved, err);
    for (int i = 0; status != TUNE_CUDA && i < MAX_ARGS; i++)
        TRY_CUDA(cudaFree(moved[i]));
    return status;
}
