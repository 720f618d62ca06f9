#include "compile/pool.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/map.h"
#include "compile/cache.h"
#include "compile/cache_cap.h"
#include "compile/compiler.h"
#include "compile/unread.h"
#include "compile/worker.h"
#include "model/images.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <unistd.h>

/* The reserve is for the engine and a GPU worker. */
enum { MIB_PER_WORKER = 400, MIB_RESERVED = 512 };

struct build {
    uint64_t key;
    enum { ABSENT, PENDING, READY } state;
    int users;
    bool cached; /* it is on disk, so its program can be freed while nobody uses it */
    bool retried, is_uncounted;
    double seconds;
    buffer request; /* while pending */
    program program;
    STAILQ_ENTRY(build) link;
    struct build_parts *parts; /* NULL unless its unit has parts */
};

/* No worker compiles a build that has parts. It uses their builds for as long as it is in use. */
typedef struct build_parts {
    int count;
    build *builds[MAX_STEPS];
    compiled_part compiled[MAX_STEPS];
} build_parts;

typedef struct {
    process process;
    build *build; /* NULL while idle */
} worker;

struct pool {
    const char *worker_program;
    int jobs, compiler_version;
    double limit_s;
    uint64_t compiler_identity; /* part of every build's key */
    bool avoid_pch; /* a compile that killed its worker then finished without precompiled headers */
    STAILQ_HEAD(, build) queue;
    buffer joining; /* of build *: those that wait for their parts */
    buffer builds;  /* of build *, each in `memory` */
    map index;      /* from key to a position in `builds` */
    map words;      /* for macros_without_unread */
    arena memory;
    buffer message;
    pool_totals totals;
    worker workers[]; /* one for each of `jobs` */
};

int pool_jobs_within(int64_t cores, quota limits)
{
    const int64_t installed = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    const int64_t mib = (MIN(installed, limits.memory_bytes) >> 20) - MIB_RESERVED;
    return (int)MAX(MIN(MIN(cores, limits.cores), mib / MIB_PER_WORKER), 1);
}

int pool_default_jobs(void)
{
    cpu_set_t allowed;
    const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : sysconf(_SC_NPROCESSORS_ONLN);
    return pool_jobs_within(cores, quota_read(QUOTA_OF_SELF));
}

static tune_status identify_compiler(pool *p, int arch, tune_error *err)
{
    compiler *c;
    TRY(compiler_open(&c, err));
    p->compiler_version = compiler_version(c);
    p->compiler_identity = compiler_identity(c);
    const tune_status status = compiler_check_arch(c, arch, err);
    compiler_close(c);
    return status;
}

tune_status pool_check_arch(int arch, tune_error *err)
{
    return identify_compiler(&(pool){0}, arch, err);
}

tune_status pool_create(const char *worker_program, int jobs, int arch, double limit_s, pool **out,
                        tune_error *err)
{
    *out = NULL;
    TRY(cache_cap(&(int64_t){0}, err));
    pool settings = {worker_program, jobs, .limit_s = limit_s};
    TRY(identify_compiler(&settings, arch, err));
    pool *p = *out = calloc(1, sizeof *p + (size_t)jobs * sizeof *p->workers);
    if (!p)
        return fail_no_memory(err);
    *p = settings;
    STAILQ_INIT(&p->queue);
    return TUNE_OK;
}

void pool_destroy(pool *p)
{
    if (!p)
        return;
    for (int i = 0; i < p->jobs; i++)
        process_kill(&p->workers[i].process);
    for (int i = 0; i < p->jobs; i++)
        process_stop(&p->workers[i].process);
    precompiled_sweep();
    for (size_t i = 0; i < ITEM_COUNT(build *, &p->builds); i++) {
        buffer_free(&ITEMS(build *, &p->builds)[i]->request);
        program_free(&ITEMS(build *, &p->builds)[i]->program);
    }
    buffer_free(&p->builds);
    buffer_free(&p->joining);
    buffer_free(&p->message);
    map_free(&p->index);
    map_free(&p->words);
    arena_free(&p->memory);
    free(p);
}

int pool_compiler_version(const pool *p)
{
    return p->compiler_version;
}

static tune_status find_or_add(pool *p, uint64_t key, build **out, tune_error *err)
{
    size_t position = ITEM_COUNT(build *, &p->builds);
    if (!map_find(&p->index, key, &position)) {
        build *b = arena_array(&p->memory, 1, sizeof *b);
        if (!b)
            return fail_no_memory(err);
        b->key = key;
        buffer_add(&p->builds, (const void *)&b, sizeof(build *));
        TRY(buffer_status(&p->builds, err));
        TRY(map_put(&p->index, key, position, err));
    }
    *out = ITEMS(build *, &p->builds)[position];
    return TUNE_OK;
}

static tune_status request_part(pool *p, int arch, const unit *u, bool urgent, build **out,
                                tune_error *err)
{
    SCOPED(buffer) macros = {0};
    TRY(macros_without_unread(u, &p->words, &macros, err));
    unit needed = *u;
    needed.macros = macros;
    build *b;
    TRY(find_or_add(p, cache_key(p->compiler_identity, arch, &needed), &b, err));
    b->is_uncounted = u->is_uncounted;
    if (b->state == ABSENT && cache_load(b->key, &b->program)) {
        p->totals.from_cache += !b->cached && !b->is_uncounted;
        b->cached = true;
        b->state = READY;
    } else if (b->state == ABSENT) {
        compile_request_pack(&needed, arch, &b->request);
        TRY(buffer_status(&b->request, err));
        b->state = PENDING;
        if (urgent)
            STAILQ_INSERT_HEAD(&p->queue, b, link);
        else
            STAILQ_INSERT_TAIL(&p->queue, b, link);
    }
    b->users++;
    *out = b;
    return TUNE_OK;
}

static void release_one(build *b)
{
    const bool can_be_remade = b->parts || (b->state == READY && b->cached);
    if (--b->users > 0 || !can_be_remade)
        return;
    program_free(&b->program);
    b->state = ABSENT;
}

static void release_parts(const build_parts *parts)
{
    for (int i = 0; i < parts->count; i++)
        release_one(parts->builds[i]);
}

static tune_status join_if_compiled(build *b, tune_error *err)
{
    for (int i = 0; i < b->parts->count; i++) {
        if (b->parts->builds[i]->state != READY)
            return TUNE_OK;
        b->seconds = MAX(b->seconds, b->parts->builds[i]->seconds);
    }
    program_free(&b->program);
    TRY(program_join(b->parts->compiled, b->parts->count, &b->program, err));
    b->state = READY;
    return TUNE_OK;
}

static tune_status find_whole(pool *p, const build_parts *parts, build **out, tune_error *err)
{
    uint64_t key = 0;
    for (int i = 0; i < parts->count; i++)
        key =
            hash_int(hash_int(hash_int(key, parts->builds[i]->key), parts->compiled[i].entry_bits),
                     parts->compiled[i].symbol_bits);
    build *b;
    TRY(find_or_add(p, key, &b, err));
    if (!b->parts)
        b->parts = (build_parts *)(void *)arena_copy(&p->memory, parts, sizeof *parts);
    if (!b->parts)
        return fail_no_memory(err);
    if (b->state == ABSENT)
        TRY(join_if_compiled(b, err));
    if (b->state == ABSENT) {
        buffer_add(&p->joining, (const void *)&b, sizeof(build *));
        TRY(buffer_status(&p->joining, err));
        b->state = PENDING;
    }
    b->users++;
    *out = b;
    return TUNE_OK;
}

static tune_status request_parts(pool *p, int arch, const unit *u, bool urgent, build_parts *out,
                                 tune_error *err)
{
    FOR_EACH_PART (part, u) {
        build *b;
        TRY(request_part(p, arch, part, urgent, &b, err));
        out->compiled[out->count] =
            (compiled_part){&b->program, part->entry_bits, part->symbol_bits};
        out->builds[out->count++] = b;
    }
    return TUNE_OK;
}

tune_status pool_request(pool *p, int arch, const unit *u, bool urgent, build **out,
                         tune_error *err)
{
    *out = NULL;
    if (!u->part_count)
        return request_part(p, arch, u, urgent, out, err);
    build_parts parts = {0};
    tune_status status = request_parts(p, arch, u, urgent, &parts, err);
    if (status == TUNE_OK)
        status = find_whole(p, &parts, out, err);
    if (status != TUNE_OK)
        release_parts(&parts);
    return status;
}

void build_release(build *b)
{
    if (!b)
        return;
    if (b->parts)
        release_parts(b->parts);
    release_one(b);
}

static tune_status join_builds(pool *p, tune_error *err)
{
    build **list = ITEMS(build *, &p->joining);
    size_t kept = 0;
    for (size_t i = 0; i < ITEM_COUNT(build *, &p->joining); i++) {
        if (list[i]->state == PENDING)
            TRY(join_if_compiled(list[i], err));
        if (list[i]->state == PENDING)
            list[kept++] = list[i];
    }
    buffer_truncate(&p->joining, kept * sizeof(build *));
    return TUNE_OK;
}

const program *build_program(const build *b)
{
    return b->state == READY ? &b->program : NULL;
}

double build_seconds(const build *b)
{
    return b->seconds;
}

static build *detach_build(pool *p, worker *w)
{
    build *b = w->build;
    b->seconds = clock_now() - (w->process.deadline - p->limit_s);
    p->totals.busy_s += b->seconds;
    w->build = NULL;
    w->process.deadline = 0;
    return b;
}

static void mark_ready(pool *p, build *b, bool cached)
{
    buffer_free(&b->request);
    b->cached = cached;
    b->state = READY;
    p->totals.compiled += !b->is_uncounted;
}

/* Neither a timeout nor a crash is cached: both depend on the machine as much as on the code. */
static tune_status handle_lost_worker(pool *p, worker *w, bool late, tune_error *err)
{
    build *b = w->build ? detach_build(p, w) : NULL;
    process_stop(&w->process);
    if (!b)
        return TUNE_OK;
    program_free(&b->program);
    if (!late && !b->retried) { /* the OOM killer, say, may have hit an innocent compile */
        b->retried = true;
        STAILQ_INSERT_HEAD(&p->queue, b, link);
        return TUNE_OK;
    }
    b->program.verdict = late ? VERDICT_COMPILE_TIMEOUT : VERDICT_COMPILE_ERROR;
    b->program.transient = !late;
    if (late)
        buffer_printf(&b->program.log, "still compiling after %g s", p->limit_s);
    else
        buffer_printf(&b->program.log, "the compiler %s", w->process.ending);
    mark_ready(p, b, false);
    return buffer_status(&b->program.log, err);
}

static tune_status collect_result(pool *p, worker *w, tune_error *err)
{
    int kind = 0;
    const process_event event = process_receive(&w->process, &kind, &p->message);
    if (event == PROCESS_QUIET)
        return TUNE_OK;
    TRY(buffer_status(&p->message, err));
    if (event == PROCESS_MESSAGE && kind == COMPILE_BROKEN)
        return fail(err, TUNE_SYSTEM, "%s", buffer_text(&p->message));
    wire_reader r = wire_reader_of(&p->message);
    if (event != PROCESS_MESSAGE || !w->build || !program_unpack(&r, &w->build->program))
        return handle_lost_worker(p, w, event == PROCESS_LATE, err);
    build *b = detach_build(p, w);
    p->avoid_pch |= b->retried;
    mark_ready(p, b, cache_store(b->key, &b->program));
    return TUNE_OK;
}

static tune_status assign_build(pool *p, worker *w, tune_error *err)
{
    for (build *b; (b = STAILQ_FIRST(&p->queue)) && b->users == 0;) { /* no longer wanted */
        STAILQ_REMOVE_HEAD(&p->queue, link);
        buffer_free(&b->request);
        b->state = ABSENT;
    }
    if (w->build || STAILQ_EMPTY(&p->queue))
        return TUNE_OK;
    if (!w->process.pid)
        TRY(process_start(&w->process, p->worker_program, COMPILE_WORKER, -1, err));
    w->build = STAILQ_FIRST(&p->queue);
    STAILQ_REMOVE_HEAD(&p->queue, link);
    /* NVRTC maps a temporary file for precompiled headers, so a full disk can kill its process. */
    const int kind = w->build->retried || p->avoid_pch ? COMPILE_WITHOUT_PCH : COMPILE_REQUEST;
    process_send(&w->process, kind, &w->build->request);
    w->process.deadline = clock_now() + p->limit_s;
    return TUNE_OK;
}

tune_status pool_service(pool *p, tune_error *err)
{
    for (int i = 0; i < p->jobs; i++)
        TRY(collect_result(p, &p->workers[i], err));
    for (int i = 0; i < p->jobs; i++)
        TRY(assign_build(p, &p->workers[i], err));
    return join_builds(p, err);
}

void pool_watch(const pool *p, watch *w)
{
    for (int i = 0; i < p->jobs; i++)
        watch_add(w, &p->workers[i].process);
}

pool_totals pool_work_done(const pool *p)
{
    return p->totals;
}
