#include "engine/setup.h"

#include "base/builtin.h"
#include "base/toolkit.h"
#include "engine/worker_program.h"
#include "gpu/sanitizer.h"
#include "lua/spec/bare_spec.h"
#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_metrics.h"
#include "lua/spec/spec_set.h"
#include "lua/spec/stored_spec.h"
#include "search/search.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LAUNCH_LIMIT_S = 5, COMPILE_LIMIT_S = 60, VERIFY_BUDGET = 256 };

static tune_status read_gpus(const char *list, gpu_selection *out, tune_error *err)
{
    *out = (gpu_selection){.kind = strcmp(list, "all") == 0 ? GPUS_ALL : GPUS_LISTED};
    for (const char *at = list; out->kind == GPUS_LISTED; at++) {
        char *end;
        const long index = strtol(at, &end, 10);
        if (*at < '0' || *at > '9' || index >= MAX_GPUS || (*end && *end != ','))
            return fail(err, TUNE_BAD_INPUT,
                        "--gpus takes all, or numbers from 0 to %d such as 0,2; not '%s'",
                        MAX_GPUS - 1, list);
        for (int i = 0; i < out->count; i++)
            if (out->indices[i] == index)
                return fail(err, TUNE_BAD_INPUT, "--gpus names GPU %ld twice", index);
        out->indices[out->count++] = (int)index;
        at = end;
        if (!*at)
            break;
    }
    return TUNE_OK;
}

static tune_status check_seconds(const char *flag, double seconds, tune_error *err)
{
    return isfinite(seconds) && seconds >= 0
               ? TUNE_OK
               : fail(err, TUNE_BAD_INPUT, "%s %g: expected a time in seconds", flag, seconds);
}

static tune_status check_options(const tune_run_options *o, tune_error *err)
{
    TRY(check_seconds("--budget", o->budget_s, err));
    TRY(check_seconds("--timeout", o->timeout_s, err));
    TRY(check_seconds("--compile-timeout", o->compile_timeout_s, err));
    TRY(check_seconds("--cover", o->cover_s == TUNE_NO_COVER ? 0 : o->cover_s, err));
    if (o->jobs < 0 || o->jobs > MAX_JOBS)
        return fail(err, TUNE_BAD_INPUT, "--jobs %d: expected a whole number from 1 to %d", o->jobs,
                    MAX_JOBS);
    if ((unsigned)o->cache > TUNE_CACHE_WARM)
        return fail(err, TUNE_BAD_INPUT, "--cache %d: expected cold or warm", (int)o->cache);
    for (int i = 0; i < o->set_count; i++)
        if (!o->set || !o->set[i])
            return fail(err, TUNE_BAD_INPUT, "--set: setting %d of %d is NULL", i + 1,
                        o->set_count);
    if (o->device && !o->replay)
        return fail(err, TUNE_BAD_INPUT,
                    "--device picks a card in a recording; --gpus picks a GPU");
    if (o->replay && (o->sanitize || o->verify))
        return fail(err, TUNE_BAD_INPUT, "%s needs a GPU, and --replay has none",
                    o->sanitize ? "--sanitize" : "verifying");
    if (o->stored && o->spec_text)
        return fail(err, TUNE_BAD_INPUT, "the spec cannot be both `stored` and `spec_text`");
    if (o->verify && o->shard)
        return fail(err, TUNE_BAD_INPUT, "verifying cannot be divided with --shard");
    return TUNE_OK;
}

static tune_status keep_text(run_setup *s, const char *text, const char **out, tune_error *err)
{
    *out = text && *text ? arena_text(&s->strings, text) : NULL;
    return text && *text && !*out ? fail_no_memory(err) : TUNE_OK;
}

static tune_status read_options(run_setup *s, const tune_run_options *o, const script_host *host,
                                tune_error *err)
{
    TRY(check_options(o, err));
    const cache_mode cache = o->cache == TUNE_CACHE_WARM ? CACHE_WARM : CACHE_COLD;
    s->run.budget = o->verify && !o->budget && o->budget_s == 0 ? VERIFY_BUDGET : o->budget;
    s->run.budget_s = o->budget_s;
    s->run.cover_s = o->cover_s;
    s->run.cancel = host->cancel;
    s->run.seed = o->seed;
    s->run.fresh = o->fresh;
    s->run.only_verifies = o->verify;
    s->is_replay = o->replay != NULL;
    s->is_narrowed = o->set_count > 0;
    s->is_exhaustive = o->strategy && strcmp(o->strategy, "exhaustive") == 0;
    s->live = (live_options){.jobs = o->jobs,
                             .launch_limit_s = o->timeout_s > 0 ? o->timeout_s : LAUNCH_LIMIT_S,
                             .compile_limit_s =
                                 o->compile_timeout_s > 0 ? o->compile_timeout_s : COMPILE_LIMIT_S,
                             .cache = cache,
                             .cancel = host->cancel,
                             .notices = &s->run.notices};
    s->replay = (replay_options){.cache = cache, .any_cache = o->cache == TUNE_CACHE_DEFAULT};
    TRY(keep_text(s, o->replay, &s->replay.path, err));
    TRY(keep_text(s, o->device, &s->replay.device, err));
    return read_gpus(o->gpus ? o->gpus : "0", &s->live.gpus, err);
}

static tune_status look_for_sanitizer(run_setup *s, tune_error *err)
{
    SCOPED(buffer) path = {0};
    const tune_status status = toolkit_find_program(SANITIZER_PROGRAM, &path, err);
    s->run.sanitizes = status == TUNE_OK;
    if (status == TUNE_NOT_FOUND)
        notify_warning(&s->run.notices, "%s, so --sanitize does nothing", err->message);
    return status == TUNE_NOT_FOUND ? TUNE_OK : status;
}

/* A shard has a database of its own, and by default its rank's GPU and its part of the cores. */
static tune_status become_shard(run_setup *s, const tune_run_options *o, tune_error *err)
{
    TRY(shard_read(o->shard, &s->shard, err));
    if (!o->gpus)
        s->live.gpus = (gpu_selection){GPUS_BY_RANK, 1, {s->shard.local_rank}};
    if (!o->jobs)
        s->live.jobs = MIN(s->shard.cores, pool_default_jobs());
    SCOPED(buffer) whole = s->db_path;
    s->db_path = (buffer){0};
    return shard_path(&s->shard, buffer_text(&whole), &s->db_path, err);
}

static tune_status read_sizes(run_setup *s, const char *list, tune_error *err)
{
    const spec_info *info = spec_about(s->run.spec);
    if (!list && s->is_replay)
        return TUNE_OK; /* the recording's are taken */
    if (!list && !*info->sizes)
        return fail(err, TUNE_BAD_INPUT, "which sizes? Add --sizes, as in --sizes 256..4096");
    const tune_status status =
        size_list_parse(info->label, list ? list : info->sizes, info->rank, &s->sizes, err);
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err->message) : status;
}

/* The log only steers the probes, so one that cannot be read does not stop the run. */
static tune_status read_misses(run_setup *s, tune_error *err)
{
    const spec_info *info = spec_about(s->run.spec);
    const char *path = getenv("TUNE_MISS_LOG");
    if (!path || !*path || s->run.cover_s < 0 || s->run.only_verifies)
        return TUNE_OK;
    const tune_status status = size_list_read(info->label, path, info->rank, &s->run.misses, err);
    if (status != TUNE_OK && status != TUNE_NOT_FOUND && status != TUNE_NO_MEMORY)
        notify_warning(&s->run.notices, "the rest of $TUNE_MISS_LOG is ignored: %s", err->message);
    return status == TUNE_NO_MEMORY ? status : TUNE_OK;
}

static tune_status read_strategy(run_setup *s, const tune_run_options *o, const script_host *host,
                                 tune_error *err)
{
    const char *name = o->strategy ? o->strategy : o->verify ? "random" : "auto";
    TRY(script_open(SCRIPT_STRATEGY, name, &s->run.strategy, err));
    bundle_set_host(s->run.strategy, host);
    return strategy_check(s->run.strategy, err);
}

static tune_status open_spec(run_setup *s, const char *kernel, const tune_run_options *o,
                             const script_host *host, tune_error *err)
{
    const char *db = buffer_text(&s->db_path);
    if (!o->stored) {
        TRY(spec_open_with(kernel, o->spec_text, host, &s->run.spec, err));
        return spec_adopt_stored_values(s->run.spec, db, err);
    }
    TRY(spec_fetch_from_file(db, kernel, &s->run.spec, err));
    bundle_set_host(spec_files(s->run.spec), host);
    if (spec_is_bare(s->run.spec))
        return fail(err, TUNE_BAD_INPUT, "%.80s was imported without a spec, so it cannot be tuned",
                    kernel);
    return TUNE_OK;
}

static tune_status read_objective(run_setup *s, const tune_run_options *o, tune_error *err)
{
    objective *chosen = &s->run.objective;
    TRY(objective_parse(o->objective, o->within, &spec_about(s->run.spec)->objective, chosen, err));
    TRY(spec_check_objective(s->run.spec, chosen, err));
    if (o->verify)
        *chosen = (objective){0};
    if (s->is_replay && spec_objective_needs_energy(s->run.spec, chosen))
        return fail(err, TUNE_BAD_INPUT, "the objective %s needs a GPU, and --replay has none",
                    chosen->metric);
    if (objective_is_time(chosen))
        return TUNE_OK;
    if (s->run.cover_s > 0)
        notify_note(&s->run.notices,
                    "the cover is only for time, so by %s a size that was not tuned gets the "
                    "nearest results",
                    chosen->metric);
    s->run.cover_s = TUNE_NO_COVER;
    return TUNE_OK;
}

tune_status setup_read(run_setup *s, const char *kernel, const tune_run_options *options,
                       const script_host *host, tune_error *err)
{
    TRY(read_options(s, options, host, err));
    if (options->sanitize)
        TRY(look_for_sanitizer(s, err));
    TRY(db_choose_path(options->db, &s->db_path, err));
    if (options->shard)
        TRY(become_shard(s, options, err));
    TRY(open_spec(s, kernel, options, host, err));
    TRY(spec_set(s->run.spec, options->set, MAX(options->set_count, 0), err));
    s->run.trusted = options->trusted
                         ? point_of_json(&spec_about(s->run.spec)->layout, options->trusted)
                         : NO_POINT;
    TRY(read_objective(s, options, err));
    TRY(read_sizes(s, options->sizes, err));
    TRY(read_misses(s, err));
    TRY(read_strategy(s, options, host, err));
    return s->is_replay ? TUNE_OK : worker_program_find(options->program, &s->program, err);
}

static tune_status open_backend(run_setup *s, tune_error *err)
{
    run_options *run = &s->run;
    if (s->is_replay)
        return replay_backend_create(run->spec, &s->replay, &s->sizes, &run->backend, err);
    s->live.worker_program = s->program.data;
    const tune_status status = live_backend_create(run->spec, &s->live, &run->backend, err);
    if (status != TUNE_NO_GPU || run->only_verifies)
        return status;
    return fail(err, status, "%s. With --replay%s, the search runs on a recording instead",
                err->message, *spec_about(run->spec)->recording ? "" : " FILE.csv");
}

/* Verifying stores nothing, and reads the user's database only for the winners in it. */
static tune_status open_databases(run_setup *s, tune_error *err)
{
    const char *path = buffer_text(&s->db_path);
    db_recover(path);
    if (!s->run.only_verifies)
        return db_open(path, DB_WRITE, &s->run.db, err);
    const tune_status status = db_open(path, DB_READ, &s->run.earlier, err);
    return status == TUNE_OK || status == TUNE_NOT_FOUND ? db_open_in_memory(&s->run.db, err)
                                                         : status;
}

/* A search learns from the sizes beside it, so shards take whole sizes where there are enough. An
 * exhaustive one learns nothing, and every shard would compile the same kernels for its sizes. */
static tune_status take_share(run_setup *s, tune_error *err)
{
    const share own = s->shard.share;
    const size_t all = ITEM_COUNT(size, &s->sizes);
    if (all < (size_t)own.count || s->is_exhaustive)
        s->run.slice = own;
    else
        TRY(share_sizes(own, &s->sizes, err));
    if (s->run.slice.count > 1)
        notify_note(&s->run.notices, "shard %d of %d tunes a slice of the space, into %s",
                    own.index, own.count, db_path(s->run.db));
    else
        notify_note(&s->run.notices, "shard %d of %d tunes %zu of %zu size%s, into %s", own.index,
                    own.count, ITEM_COUNT(size, &s->sizes), all, all == 1 ? "" : "s",
                    db_path(s->run.db));
    return TUNE_OK;
}

tune_status setup_open(run_setup *s, tune_error *err)
{
    run_options *run = &s->run;
    TRY(open_backend(s, err));
    TRY(open_databases(s, err));
    run->range = domain_spanning(ITEMS(size, &s->sizes), ITEM_COUNT(size, &s->sizes));
    if (s->shard.share.count > 0)
        TRY(take_share(s, err));
    run->sizes = ITEMS(size, &s->sizes);
    run->size_count = ITEM_COUNT(size, &s->sizes);
    return s->is_replay ? TUNE_OK
                        : spec_advise(run->spec, &run->backend->device, run->sizes, run->size_count,
                                      &run->notices, err);
}

void setup_close(run_setup *s)
{
    db_close(s->run.db);
    db_close(s->run.earlier);
    backend_destroy(s->run.backend);
    s->run.db = s->run.earlier = NULL;
    s->run.backend = NULL;
}

void setup_free(run_setup *s)
{
    setup_close(s);
    bundle_destroy(s->run.strategy);
    spec_close(s->run.spec);
    buffer_free(&s->sizes);
    buffer_free(&s->run.misses);
    buffer_free(&s->db_path);
    buffer_free(&s->program);
    arena_free(&s->strings);
}
