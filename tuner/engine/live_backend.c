#include "engine/live_parts.h"

#include "compile/log.h"

#include <stdlib.h>
#include <unistd.h>

static bool still_holds(backend *base, const size *size, point point, const stored_row *row)
{
    (void)size, (void)point;
    const live_backend *l = (live_backend *)base;
    switch (row->result.verdict) {
    case VERDICT_TIMEOUT:
        return row->result.limit_s >= l->options.launch_limit_s;
    case VERDICT_COMPILE_TIMEOUT:
        return row->result.limit_s >= l->options.compile_limit_s;
    case VERDICT_COMPILE_ERROR: /* the first release took a full disk for an error in the source */
        return row->nvrtc == base->nvrtc && !log_blames_machine(row->result.message);
    default:
        return true;
    }
}

static live_backend *next_backend(const live_backend *l)
{
    return (live_backend *)l->backend.next;
}

static tune_status begin(backend *base, job *j, tune_error *err)
{
    live_backend *l = (live_backend *)base;
    TRY(compile_job(l, j, err));
    if (l->support)
        return TUNE_OK;
    for (int i = 0; i < base->gpu_count; i++)
        if (l->cards[i].supervisor)
            supervisor_create_context(l->cards[i].supervisor);
    return compile_support(l, err);
}

static tune_status open_cards_when_ready(live_backend *l, tune_error *err)
{
    const program *support = l->support ? build_program(l->support) : NULL;
    if (l->opened || !support)
        return TUNE_OK;
    if (support->verdict != VERDICT_OK)
        return fail(err, TUNE_SYSTEM, "tune's own kernels did not compile: %s",
                    buffer_text(&support->log));
    l->opened = true;
    for (int i = 0; i < l->backend.gpu_count; i++)
        if (l->cards[i].supervisor)
            TRY(supervisor_open(l->cards[i].supervisor, support, err));
    return TUNE_OK;
}

static bool is_idle(backend *base)
{
    live_backend *l = (live_backend *)base;
    update_waiting_jobs(l);
    if (TAILQ_EMPTY(&base->waiting) || has_ready_job(l))
        return false;
    for (int i = 0; i < l->backend.gpu_count; i++)
        if (l->cards[i].supervisor && supervisor_is_idle(l->cards[i].supervisor))
            return true;
    return false;
}

static tune_status service(live_backend *first, tune_error *err)
{
    pool *compilers = first->backend.pool;
    for (live_backend *l = first; l; l = next_backend(l))
        TRY(poll_workers(l, err));
    TRY(pool_service(compilers, err));
    for (live_backend *l = first; l; l = next_backend(l)) {
        TRY(open_cards_when_ready(l, err));
        update_waiting_jobs(l);
        TRY(start_races(l, err));
    }
    return TUNE_OK;
}

static tune_status advance(backend *base, double seconds, tune_error *err)
{
    live_backend *first = (live_backend *)base;
    const pool *compilers = base->pool;
    TRY(service(first, err));
    for (const live_backend *l = first; l; l = next_backend(l))
        if (!TAILQ_EMPTY(&l->backend.finished))
            return TUNE_OK;
    watch w = {0};
    pool_watch(compilers, &w);
    for (const live_backend *l = first; l; l = next_backend(l))
        for (int i = 0; i < l->backend.gpu_count; i++)
            if (l->cards[i].supervisor)
                supervisor_watch(l->cards[i].supervisor, &w);
    TRY(watch_wait(&w, seconds, err));
    return service(first, err);
}

static void destroy(backend *base)
{
    live_backend *l = (live_backend *)base;
    for (int i = 0; i < base->gpu_count; i++)
        supervisor_kill(l->cards[i].supervisor); /* so that they all die at once */
    for (int i = 0; i < base->gpu_count; i++) {
        job_destroy(l->cards[i].racing);
        supervisor_destroy(l->cards[i].supervisor);
        if (l->cards[i].has_outputs_fd)
            close(l->cards[i].outputs_fd);
    }
    if (l == l->first)
        pool_destroy(l->backend.pool);
    map_free(&l->warnings_told);
    result_cache_free(&l->cache);
    buffer_free(&l->message);
    free(l);
}

typedef struct {
    spec *spec;
    const live_options *options;
    gpu_list gpus;
    supervisor *first_worker; /* it has listed the GPUs, and goes on to serve the first card */
    backend **first;
} backend_builder;

static tune_status find_or_add_backend(backend_builder *b, const device *model, live_backend **out,
                                       tune_error *err)
{
    backend **place = b->first;
    while (*place && !device_equal(&(*place)->device, model))
        place = &(*place)->next;
    *out = (live_backend *)*place;
    if (*out)
        return TUNE_OK;
    live_backend *l = *out = calloc(1, sizeof *l);
    if (!l)
        return fail_no_memory(err);
    l->spec = b->spec;
    l->options = *b->options;
    const int cores = b->options->jobs ? b->options->jobs : pool_default_jobs();
    l->backend = (backend){.device = *model,
                           .origin = ORIGIN_MEASURED,
                           .cache = b->options->cache,
                           .cores = cores,
                           .driver = b->gpus.driver_version,
                           .still_holds = still_holds,
                           .is_idle = is_idle,
                           .begin = begin,
                           .advance = advance,
                           .destroy = destroy};
    backend_init(&l->backend);
    *place = &l->backend;
    l->first = (live_backend *)*b->first;
    l->backend.pool = l->first->backend.pool;
    TRY(l->backend.pool ? pool_check_arch(model->arch, err)
                        : pool_create(l->options.worker_program, cores, model->arch,
                                      l->options.compile_limit_s, &l->backend.pool, err));
    l->backend.nvrtc = pool_compiler_version(l->backend.pool);
    return TUNE_OK;
}

static tune_status add_card(backend_builder *b, int index, tune_error *err)
{
    if (index >= b->gpus.count)
        return fail(err, TUNE_NO_GPU,
                    "no usable GPU: there is no GPU %d; `tune devices` lists them", index);
    live_backend *l;
    TRY(find_or_add_backend(b, &b->gpus.devices[index], &l, err));
    const int position = l->backend.gpu_count++;
    l->backend.gpus[position].index = index;
    l->backend.peaks = b->gpus.peaks[index];
    l->backend.width = live_width(l->backend.cores, l->backend.gpu_count);
    l->working |= card_bit(position);
    card_state *c = &l->cards[position];
    c->supervisor = b->first_worker;
    b->first_worker = NULL;
    if (!c->supervisor)
        TRY(supervisor_create(b->options->worker_program, &c->supervisor, err));
    supervisor_assign(c->supervisor, &b->gpus, index);
    return TUNE_OK;
}

static tune_status add_cards(backend_builder *b, tune_error *err)
{
    TRY(supervisor_create(b->options->worker_program, &b->first_worker, err));
    TRY(supervisor_list_gpus(b->first_worker, b->options->cancel, &b->gpus, err));
    if (b->gpus.count < 1)
        return fail(err, TUNE_NO_GPU, "no usable GPU: none is visible");
    const gpu_selection *wanted = &b->options->gpus;
    if (wanted->kind == GPUS_BY_RANK)
        return add_card(b, wanted->indices[0] % b->gpus.count, err);
    const bool all = wanted->kind == GPUS_ALL;
    for (int i = 0; i < (all ? b->gpus.count : wanted->count); i++)
        TRY(add_card(b, all ? i : wanted->indices[i], err));
    return TUNE_OK;
}

tune_status live_backend_create(spec *spec, const live_options *options, backend **out,
                                tune_error *err)
{
    *out = NULL;
    backend_builder b = {.spec = spec, .options = options, .first = out};
    const tune_status status = add_cards(&b, err);
    supervisor_destroy(b.first_worker);
    return status;
}
