#include "lookup/cuda/launcher.h"

#include "base/random.h"
#include "compile/cache.h"

#include <stdlib.h>

static uint64_t ready_key(int gpu, const tune_answer *answer)
{
    return answer->launch_key ^ mix_bits((uint64_t)gpu + 1);
}

loaded_kernel *launcher_find(tune_cuda *cuda, int gpu, const tune_answer *answer)
{
    size_t position;
    pthread_mutex_lock(&cuda->ready_lock);
    loaded_kernel *found = map_find(&cuda->ready, ready_key(gpu, answer), &position)
                               ? ITEMS(loaded_kernel *, &cuda->kernels)[position]
                               : NULL;
    pthread_mutex_unlock(&cuda->ready_lock);
    return found;
}

static void destroy_kernel(loaded_kernel *k)
{
    /* These fail only if CUDA is past saving, or has shut down. */
    module_unload(&k->module, NULL);
    for (int gpu = 0; gpu < MAX_DEVICES; gpu++)
        if (k->last_use[gpu])
            cuda_status(cudaEventDestroy(k->last_use[gpu]), "cudaEventDestroy", NULL);
    program_free(&k->code);
    free(k);
}

static tune_status compile(const tune_answer *answer, const unit *u, program *out, tune_error *err)
{
    const served_config *s = answer->served;
    TRY(cache_load_or_compile(u, s->device.arch, out, err));
    if (out->verdict != VERDICT_OK)
        return fail(err, TUNE_FAILED, "%s %s does not compile for sm_%d: %s", s->label, s->json,
                    s->device.arch, buffer_text(&out->log));
    return TUNE_OK;
}

static tune_status load_and_prepare(const tune_answer *answer, loaded_kernel *k, tune_error *err)
{
    launch_plan plan;
    answer_plan(answer, &plan);
    TRY(module_load(&k->code, &k->module, err));
    return module_prepare(&k->module, &k->code, &plan, err);
}

static tune_status load(tune_cuda *cuda, const tune_answer *answer, loaded_kernel *k,
                        tune_error *err)
{
    SCOPED(answer_code) code = {0};
    TRY(tune_private_code(cuda->db, answer, &code, err));
    k->code = code.stored;
    code.stored = (program){0};
    /* A CUBIN from a newer toolkit may be more than this driver can load. */
    if (k->code.image.length && load_and_prepare(answer, k, err) == TUNE_OK)
        return TUNE_OK;
    TRY(module_unload(&k->module, err));
    program_free(&k->code);
    TRY(compile(answer, &code.unit, &k->code, err));
    return load_and_prepare(answer, k, err);
}

static tune_status add_kernel(tune_cuda *cuda, const tune_answer *answer, tune_error *err)
{
    loaded_kernel *k = calloc(1, sizeof *k);
    if (!k)
        return fail_no_memory(err);
    k->symbols_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    tune_status status = load(cuda, answer, k, err);
    buffer_free(&k->code.image);
    if (status == TUNE_OK) {
        pthread_mutex_lock(&cuda->ready_lock);
        buffer_add(&cuda->kernels, (const void *)&k, sizeof(loaded_kernel *));
        pthread_mutex_unlock(&cuda->ready_lock);
        status = buffer_status(&cuda->kernels, err);
    }
    if (status != TUNE_OK)
        destroy_kernel(k);
    return status;
}

/* A pool of our own can keep its memory between launches without changing the caller's pool. */
static tune_status make_pool(known_gpu *g, int gpu, const launch_plan *plan, tune_error *err)
{
    if (!launch_plan_has_scratch(plan) || g->pool)
        return TUNE_OK;
    const struct cudaMemPoolProps kind = {
        .allocType = cudaMemAllocationTypePinned,
        .location = {.type = cudaMemLocationTypeDevice, .id = gpu}};
    uint64_t kept = (uint64_t)g->device.memory_bytes / 16;
    TRY_CUDA(cudaMemPoolCreate(&g->pool, &kind));
    TRY_CUDA(cudaMemPoolSetAttribute(g->pool, cudaMemPoolAttrReleaseThreshold, &kept));
    return TUNE_OK;
}

static tune_status prepare(tune_cuda *cuda, int gpu, const tune_answer *answer, tune_error *err)
{
    const uint64_t key = answer->served->unit ^ mix_bits((uint64_t)answer->served->device.arch);
    size_t position = ITEM_COUNT(loaded_kernel *, &cuda->kernels);
    launch_plan plan;
    answer_plan(answer, &plan);
    if (map_find(&cuda->by_unit, key, &position)) {
        const loaded_kernel *k = ITEMS(loaded_kernel *, &cuda->kernels)[position];
        TRY(module_prepare(&k->module, &k->code, &plan, err));
    } else {
        TRY(add_kernel(cuda, answer, err));
        TRY(map_put(&cuda->by_unit, key, position, err));
    }
    TRY(make_pool(&cuda->gpus[gpu], gpu, &plan, err));
    pthread_mutex_lock(&cuda->ready_lock);
    const tune_status status = map_put(&cuda->ready, ready_key(gpu, answer), position, err);
    pthread_mutex_unlock(&cuda->ready_lock);
    return status;
}

tune_status launcher_prepare(tune_cuda *cuda, int gpu, const tune_answer *answer, tune_error *err)
{
    pthread_mutex_lock(&cuda->loading_lock);
    const tune_status status = prepare(cuda, gpu, answer, err);
    pthread_mutex_unlock(&cuda->loading_lock);
    return status;
}

void launcher_unload(tune_cuda *cuda)
{
    for (size_t i = 0; i < ITEM_COUNT(loaded_kernel *, &cuda->kernels); i++)
        destroy_kernel(ITEMS(loaded_kernel *, &cuda->kernels)[i]);
    for (int gpu = 0; gpu < MAX_DEVICES; gpu++)
        if (cuda->gpus[gpu].pool && cudaMemPoolDestroy(cuda->gpus[gpu].pool) != cudaSuccess)
            cudaGetLastError(); /* there is nobody to tell, and nothing else to do */
    buffer_free(&cuda->kernels);
    map_free(&cuda->ready);
    map_free(&cuda->by_unit);
}
