/* tune_cuda.c - the calls of tune_cuda.h. */
#include "lookup/cuda/launcher.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

tune_status tune_cuda_open(tune_db *db, tune_cuda **out, tune_error *err)
{
    if (out)
        *out = NULL;
    if (!db || !out)
        return fail(err, TUNE_BAD_INPUT, "tune_cuda_open: the database and `out` must not be NULL");
    if (strcmp(tune_version(), TUNE_VERSION) != 0)
        return fail(err, TUNE_SYSTEM, "libtune_cuda " TUNE_VERSION " cannot work with libtune %s",
                    tune_version());
    int count;
    TRY(cuda_count_devices(&count, err));
    tune_cuda *cuda = *out = calloc(1, sizeof *cuda);
    if (!cuda)
        return fail_no_memory(err);
    cuda->db = db;
    cuda->ready_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    cuda->loading_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return TUNE_OK;
}

void tune_cuda_close(tune_cuda *cuda)
{
    if (cuda)
        launcher_unload(cuda);
    free(cuda);
}

static tune_status current_gpu(tune_cuda *cuda, int *gpu, tune_error *err)
{
    if (!cuda)
        return fail(err, TUNE_BAD_INPUT, "the tune_cuda handle is NULL");
    TRY_CUDA(cudaGetDevice(gpu));
    if (*gpu >= MAX_DEVICES)
        return fail(err, TUNE_NO_GPU, "only the first %d GPUs can be used", MAX_DEVICES);
    known_gpu *g = &cuda->gpus[*gpu];
    if (atomic_load(&g->described))
        return TUNE_OK;
    pthread_mutex_lock(&cuda->loading_lock);
    const tune_status status =
        atomic_load(&g->described) ? TUNE_OK : cuda_describe(*gpu, &g->device, NULL, err);
    atomic_store(&g->described, status == TUNE_OK);
    pthread_mutex_unlock(&cuda->loading_lock);
    return status;
}

tune_status tune_cuda_device(tune_cuda *cuda, const char **name, int *arch, tune_error *err)
{
    int gpu = 0;
    TRY(current_gpu(cuda, &gpu, err));
    if (name)
        *name = cuda->gpus[gpu].device.name;
    if (arch)
        *arch = cuda->gpus[gpu].device.arch;
    return TUNE_OK;
}

tune_status tune_cuda_lookup(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                             const tune_answer **out, tune_error *err)
{
    int gpu = 0;
    if (out)
        *out = NULL;
    TRY(current_gpu(cuda, &gpu, err));
    return tune_private_lookup(cuda->db, kernel, &cuda->gpus[gpu].device, size, rank, out, err);
}

/* One launch, as it is put together. */
typedef struct {
    const char *kernel;
    const int64_t *size;
    int rank;
    cudaStream_t stream;
    bool only_prepare;

    int gpu;
    const tune_answer *answer;
    loaded_kernel *loaded;
    launch_plan plan;  /* the answer's */
    uint64_t set_args; /* bit i: the caller has set scalar i */
} call;

static void call_free(call *c)
{
    tune_answer_release(c->answer);
}

static tune_status refuse_if_capturing(const call *c, tune_error *err)
{
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    if (!c->only_prepare)
        TRY_CUDA(cudaStreamIsCapturing(c->stream, &capture));
    if (capture == cudaStreamCaptureStatusNone)
        return TUNE_OK;
    return fail(err, TUNE_BAD_INPUT,
                "%s at %s is not loaded: call tune_cuda_prepare before the "
                "capture begins",
                c->answer->served->label, size_format(&c->answer->size).text);
}

static tune_status make_ready(tune_cuda *cuda, call *c, tune_error *err)
{
    TRY(current_gpu(cuda, &c->gpu, err));
    for (;;) {
        TRY(tune_private_lookup(cuda->db, c->kernel, &cuda->gpus[c->gpu].device, c->size, c->rank,
                                &c->answer, err));
        const uint64_t only_spec = cuda->only_spec;
        if (only_spec && c->answer->served->own_hash != only_spec)
            return fail(err, TUNE_NOT_FOUND, "another version of %s has been tuned meanwhile",
                        c->answer->served->label);
        c->loaded = launcher_find(cuda, c->gpu, c->answer);
        if (c->loaded)
            return TUNE_OK;
        TRY(refuse_if_capturing(c, err));
        const tune_status status = launcher_prepare(cuda, c->gpu, c->answer, err);
        if (status != TUNE_OK && status != TUNE_NOT_FOUND) /* which is a reload: just ask again */
            return status;
        tune_answer_release(c->answer);
    }
}

static bool is_empty(const int64_t *size, int rank)
{
    int64_t least = 1;
    for (int i = 0; size && rank <= MAX_RANK && i < rank; i++)
        least = MIN(least, size[i]);
    return least == 0;
}

tune_status tune_cuda_prepare(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                              tune_error *err)
{
    SCOPED(call) c = {.kernel = kernel, .size = size, .rank = rank, .only_prepare = true};
    return cuda && is_empty(size, rank) ? TUNE_OK : make_ready(cuda, &c, err);
}

static tune_status fail_count(const call *c, int given, tune_error *err)
{
    const served_config *s = c->answer->served;
    SCOPED(buffer) names = {0};
    int wanted = 0;
    for (int i = 0; i < s->arg_count; i++)
        if (role_is_callers(c->plan.args[i].role))
            buffer_printf(&names, "%s%s", wanted++ ? ", " : "", s->arg_names[i]);
    return fail(err, TUNE_BAD_INPUT, "%s takes %d buffers (%s), and %d were given", s->label,
                wanted, buffer_text(&names), given);
}

static tune_status place_buffers(const call *c, void *const *buffers, int count, uint64_t *values,
                                 tune_error *err)
{
    const served_config *s = c->answer->served;
    int wanted = 0;
    for (int i = 0; i < s->arg_count; i++)
        wanted += role_is_callers(c->plan.args[i].role);
    if (count != wanted || (count > 0 && !buffers))
        return fail_count(c, buffers ? count : 0, err);
    for (int i = 0, next = 0; i < s->arg_count && next < count; i++) {
        if (!role_is_callers(c->plan.args[i].role))
            continue;
        values[i] = (uintptr_t)buffers[next++];
        tune_error why;
        if (launch_plan_accepts(&c->plan, i, values[i], &why) != TUNE_OK)
            return fail(err, why.status, "%s: the buffer '%s' %s", s->label, s->arg_names[i],
                        why.message);
    }
    return TUNE_OK;
}

static tune_status place_scalar(call *c, const tune_scalar *scalar, uint64_t *values,
                                tune_error *err)
{
    const served_config *s = c->answer->served;
    if (!scalar || !scalar->name || !scalar->value)
        return fail(err, TUNE_BAD_INPUT, "%s: a scalar has no name or no value", s->label);
    const int i = text_index(scalar->name, s->arg_names, (size_t)s->arg_count);
    if (i < 0 || c->plan.args[i].role != ROLE_SCALAR)
        return fail(err, TUNE_BAD_INPUT, "%s has no scalar argument '%.80s'", s->label,
                    scalar->name);
    if (s->dimension_args >> i & 1)
        return fail(err, TUNE_BAD_INPUT, "%s: '%s' comes from the size", s->label, scalar->name);
    const data_type type = c->plan.args[i].type;
    if (scalar->bytes != type_size(type))
        return fail(err, TUNE_BAD_INPUT, "%s: '%s' is of type %s, which has %zu bytes, not %zu",
                    s->label, scalar->name, type_names[type], type_size(type), scalar->bytes);
    memcpy(&values[i], scalar->value, scalar->bytes);
    c->set_args |= UINT64_C(1) << i;
    return TUNE_OK;
}

static tune_status check_required(const call *c, tune_error *err)
{
    const served_config *s = c->answer->served;
    const uint64_t missing = s->required_args & ~c->set_args;
    if (!missing)
        return TUNE_OK;
    return fail(err, TUNE_BAD_INPUT,
                "%s requires the scalar '%s': set it with tune_cuda_launch_with", s->label,
                s->arg_names[__builtin_ctzll(missing)]);
}

/* Sets each scratch argument to its offset in one allocation, and returns that one's size. */
static uint64_t lay_out_scratch(const launch_plan *plan, uint64_t *values)
{
    uint64_t bytes = 0;
    for (int i = 0; i < plan->arg_count; i++)
        if (takes_scratch(&plan->args[i])) {
            values[i] = bytes;
            const uint64_t own = plan->args[i].value * type_size(plan->args[i].type);
            bytes += roundup(MIN(own, UINT64_C(1) << 50), BUFFER_ALIGNMENT);
        }
    return bytes;
}

/* A capture cannot wait for work outside itself, so there the order is the caller's to keep. */
static tune_status launch_in_turn(const call *c, const uint64_t *values, tune_error *err)
{
    loaded_kernel *k = c->loaded;
    cudaEvent_t *last_use = &k->last_use[c->gpu];
    enum cudaStreamCaptureStatus capture;
    TRY_CUDA(cudaStreamIsCapturing(c->stream, &capture));
    const bool ordered = capture == cudaStreamCaptureStatusNone;
    if (ordered)
        TRY_CUDA(*last_use ? cudaStreamWaitEvent(c->stream, *last_use, 0)
                           : cudaEventCreateWithFlags(last_use, cudaEventDisableTiming));
    TRY(module_fill_symbols(&k->module, &c->plan, values, c->stream, err));
    TRY(module_launch(&k->module, &c->plan, values, c->stream, err));
    return ordered ? cuda_status(cudaEventRecord(*last_use, c->stream), "cudaEventRecord", err)
                   : TUNE_OK;
}

static tune_status launch_steps(const call *c, const uint64_t *values, tune_error *err)
{
    if (!c->plan.symbols)
        return module_launch(&c->loaded->module, &c->plan, values, c->stream, err);
    pthread_mutex_lock(&c->loaded->symbols_lock);
    const tune_status status = launch_in_turn(c, values, err);
    pthread_mutex_unlock(&c->loaded->symbols_lock);
    return status;
}

static tune_status launch(const known_gpu *g, const call *c, uint64_t *values, tune_error *err)
{
    const launch_plan *plan = &c->plan;
    const uint64_t bytes = lay_out_scratch(plan, values);
    if (bytes == 0)
        return launch_steps(c, values, err);
    void *scratch;
    TRY_CUDA(cudaMallocFromPoolAsync(&scratch, bytes, g->pool, c->stream));
    for (int i = 0; i < plan->arg_count; i++)
        values[i] += takes_scratch(&plan->args[i]) ? (uintptr_t)scratch : 0;
    const tune_status status = launch_steps(c, values, err);
    const cudaError_t freed = cudaFreeAsync(scratch, c->stream);
    return status == TUNE_OK ? cuda_status(freed, "cudaFreeAsync", err) : status;
}

tune_status tune_cuda_launch_with(tune_cuda *cuda, const char *kernel, const int64_t *size,
                                  int rank, void *const *buffers, int buffer_count,
                                  const tune_scalar *scalars, int scalar_count,
                                  struct CUstream_st *stream, tune_error *err)
{
    SCOPED(call) c = {.kernel = kernel, .size = size, .rank = rank, .stream = stream};
    uint64_t values[MAX_ARGS];
    if (cuda && is_empty(size, rank))
        return TUNE_OK;
    TRY(make_ready(cuda, &c, err));
    answer_plan(c.answer, &c.plan);
    for (int i = 0; i < c.plan.arg_count; i++)
        values[i] = c.plan.args[i].value;
    TRY(place_buffers(&c, buffers, buffer_count, values, err));
    for (int i = 0; i < scalar_count; i++)
        TRY(place_scalar(&c, scalars ? &scalars[i] : NULL, values, err));
    TRY(check_required(&c, err));
    return launch(&cuda->gpus[c.gpu], &c, values, err);
}

tune_status tune_cuda_launch(tune_cuda *cuda, const char *kernel, const int64_t *size, int rank,
                             void *const *buffers, int buffer_count, struct CUstream_st *stream,
                             tune_error *err)
{
    return tune_cuda_launch_with(cuda, kernel, size, rank, buffers, buffer_count, NULL, 0, stream,
                                 err);
}
