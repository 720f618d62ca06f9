/* run.c - `tune KERNEL` and `tune verify KERNEL`, as a client of tune_engine.h. */
#include "base/process.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "compile/pool.h"
#include "tune_engine.h"

#include <stdio.h>

static tune_status read_budget(const arguments *args, tune_run_options *out, tune_error *err)
{
    const char *budget = args->values[FLAG_BUDGET];
    int64_t count = 0;
    if (!budget || !text_to_int(budget, &count) || count < 1)
        return flag_seconds(args, FLAG_BUDGET, &out->budget_s, err);
    out->budget = (uint64_t)count;
    return TUNE_OK;
}

static tune_status read_cover(const arguments *args, tune_run_options *out, tune_error *err)
{
    const char *time = args->values[FLAG_COVER];
    if (!time || (strcmp(time, "0") != 0 && strcmp(time, "0s") != 0))
        return flag_seconds(args, FLAG_COVER, &out->cover_s, err);
    out->cover_s = TUNE_NO_COVER;
    return TUNE_OK;
}

static tune_status read_flags(const arguments *args, tune_run_options *out, tune_error *err)
{
    const char *const *flags = args->values;
    int64_t seed = (int64_t)out->seed, jobs = 0;
    cache_mode cache = CACHE_COLD;
    TRY(read_budget(args, out, err));
    TRY(read_cover(args, out, err));
    TRY(flag_integer(args, FLAG_SEED, 0, INT64_MAX, &seed, err));
    TRY(flag_integer(args, FLAG_JOBS, 1, MAX_JOBS, &jobs, err));
    TRY(flag_seconds(args, FLAG_TIMEOUT, &out->timeout_s, err));
    TRY(flag_seconds(args, FLAG_COMPILE_TIMEOUT, &out->compile_timeout_s, err));
    TRY(flag_cache(args, &cache, err));
    if (flags[FLAG_CACHE])
        out->cache = cache == CACHE_WARM ? TUNE_CACHE_WARM : TUNE_CACHE_COLD;
    TRY(flag_within(args, &out->within, err));
    out->objective = flags[FLAG_OBJECTIVE];
    out->seed = (uint64_t)seed;
    out->jobs = (int)jobs;
    out->sizes = flags[FLAG_SIZES];
    out->db = flags[FLAG_DB];
    out->strategy = flags[FLAG_STRATEGY];
    out->set = args->sets;
    out->set_count = args->set_count;
    out->gpus = flags[FLAG_GPUS];
    out->shard = flags[FLAG_SHARD];
    out->replay = flags[FLAG_REPLAY];
    out->device = flags[FLAG_DEVICE];
    out->fresh = flags[FLAG_FRESH] != NULL;
    out->sanitize = flags[FLAG_SANITIZE] != NULL;
    return TUNE_OK;
}

static void cancel(void *run)
{
    tune_run_cancel(run);
}

static tune_status finish(tune_run *run, progress *display, bool as_json, tune_error *err)
{
    TRY(interrupt_catch(cancel, run, err));
    const tune_status status = tune_run_finish(run, err);
    interrupt_forget();
    const char *summary = as_json ? tune_run_json(run) : tune_run_summary(run);
    progress_end(display, summary ? summary : "");
    return fail(err, status, "%s", ""); /* the run's messages have told why */
}

static tune_status run_or_verify(const arguments *args, const char *kernel, bool verifies,
                                 tune_error *err)
{
    tune_run_options options = tune_run_defaults();
    options.verify = verifies;
    options.program = OWN_PROGRAM;
    TRY(read_flags(args, &options, err));
    progress display;
    progress_start(&display, &options);
    tune_run *run;
    TRY(tune_run_create(kernel, &options, &run, err));
    const tune_status status = finish(run, &display, args->values[FLAG_JSON], err);
    tune_run_destroy(run);
    return status;
}

tune_status command_run(const arguments *args, const char *subject, tune_error *err)
{
    return run_or_verify(args, subject, false, err);
}

tune_status command_verify(const arguments *args, const char *subject, tune_error *err)
{
    return run_or_verify(args, subject, true, err);
}
