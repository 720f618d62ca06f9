/* run.c - `tune KERNEL` and `tune verify KERNEL`. */
#include "base/builtin.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/advice.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/progress.h"
#include "cli/summary.h"
#include "cli/verify.h"
#include "engine/live_backend.h"
#include "engine/replay_backend.h"
#include "engine/shard.h"
#include "gpu/sanitizer.h"
#include "lua/spec/spec_advice.h"
#include "lua/spec/spec_set.h"
#include "model/format.h"
#include "search/search.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_JOBS = 512 };

typedef struct {
    arguments *args; /* a copy, in which a shard names its own database */
    shard shard;
    buffer shard_path;
    run_options run;
    live_options live;
    buffer sizes;
    size_report *reports;
    size_t report_count;
    double start;
} tuning;

static tune_status read_budget(const arguments *args, run_options *run, tune_error *err)
{
    const char *budget = args->values[FLAG_BUDGET];
    int64_t count = 0;
    if (!budget || !text_to_int(budget, &count) || count < 1)
        return flag_seconds(args, FLAG_BUDGET, &run->budget_s, err);
    run->budget = (uint64_t)count;
    return TUNE_OK;
}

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

static tune_status read_flags(tuning *t, tune_error *err)
{
    const arguments *args = t->args;
    int64_t seed = 1, jobs = 0;
    t->live = (live_options){.launch_limit_s = 5,
                             .compile_limit_s = 60,
                             .worker_program = OWN_PROGRAM,
                             .cancel = &interrupted,
                             .notices = &t->run.notices};
    TRY(read_budget(args, &t->run, err));
    TRY(flag_integer(args, FLAG_SEED, 0, INT64_MAX, &seed, err));
    TRY(flag_integer(args, FLAG_JOBS, 1, MAX_JOBS, &jobs, err));
    TRY(read_gpus(args->values[FLAG_GPUS] ? args->values[FLAG_GPUS] : "0", &t->live.gpus, err));
    TRY(flag_seconds(args, FLAG_TIMEOUT, &t->live.launch_limit_s, err));
    TRY(flag_seconds(args, FLAG_COMPILE_TIMEOUT, &t->live.compile_limit_s, err));
    TRY(flag_cache(args, &t->live.cache, err));
    if (args->values[FLAG_DEVICE] && !args->values[FLAG_REPLAY])
        return fail(err, TUNE_BAD_INPUT,
                    "--device picks a card in a recording; --gpus picks a GPU");
    t->run.seed = (uint64_t)seed;
    t->run.fresh = args->values[FLAG_FRESH] != NULL;
    t->live.jobs = (int)jobs;
    return TUNE_OK;
}

static tune_status look_for_sanitizer(tuning *t, tune_error *err)
{
    if (t->args->values[FLAG_REPLAY])
        return fail(err, TUNE_BAD_INPUT, "--sanitize needs a GPU, and --replay has none");
    buffer path = {0};
    const tune_status status = sanitizer_find(&path, err);
    buffer_free(&path);
    t->run.sanitizes = status == TUNE_OK;
    if (status == TUNE_NOT_FOUND)
        fprintf(stderr, "warning: %s, so --sanitize does nothing\n", err->message);
    return status == TUNE_NOT_FOUND ? TUNE_OK : status;
}

static tune_status become_shard(tuning *t, tune_error *err)
{
    const char **flags = t->args->values;
    TRY(shard_read(flags[FLAG_SHARD], &t->shard, err));
    if (!flags[FLAG_GPUS])
        t->live.gpus = (gpu_selection){GPUS_BY_RANK, 1, {t->shard.local_rank}};
    if (!flags[FLAG_JOBS])
        t->live.jobs = MIN(t->shard.cores, pool_default_jobs());
    buffer usual = {0};
    tune_status status = flags[FLAG_DB] ? TUNE_OK : db_default_path(&usual, err);
    if (status == TUNE_OK)
        status = shard_path(&t->shard, flags[FLAG_DB] ? flags[FLAG_DB] : buffer_text(&usual),
                            &t->shard_path, err);
    buffer_free(&usual);
    flags[FLAG_DB] = t->shard_path.data;
    return status;
}

/* A search learns from the sizes beside it, so sizes are kept whole where there are enough. An
 * exhaustive one learns nothing, and every size would compile the same. */
static tune_status take_share(tuning *t, tune_error *err)
{
    const share own = t->shard.share;
    const char *strategy = t->args->values[FLAG_STRATEGY];
    const size_t all = ITEM_COUNT(size, &t->sizes);
    if (all < (size_t)own.count || (strategy && strcmp(strategy, "exhaustive") == 0))
        t->run.slice = own;
    else
        TRY(share_sizes(own, &t->sizes, err));
    fprintf(stderr, "note: shard %d of %d tunes ", own.index, own.count);
    if (t->run.slice.count > 1)
        fputs("a slice of the space", stderr);
    else
        fprintf(stderr, "%zu of %zu size%s", ITEM_COUNT(size, &t->sizes), all, all == 1 ? "" : "s");
    fprintf(stderr, ", into %s\n", db_path(t->run.db));
    return TUNE_OK;
}

static tune_status read_sizes(tuning *t, tune_error *err)
{
    const spec_info *info = spec_about(t->run.spec);
    const char *list = t->args->values[FLAG_SIZES];
    if (!list && t->args->values[FLAG_REPLAY])
        return TUNE_OK; /* the recording's */
    if (!list && !*info->sizes)
        return fail(err, TUNE_BAD_INPUT, "which sizes? Add --sizes, as in --sizes 256..4096");
    const tune_status status =
        size_list_parse_for(info->label, list ? list : info->sizes, info->rank, &t->sizes, err);
    return status == TUNE_NOT_FOUND ? fail(err, TUNE_BAD_INPUT, "%s", err->message) : status;
}

static tune_status open_backend(tuning *t, tune_error *err)
{
    const char *const *flags = t->args->values;
    if (flags[FLAG_REPLAY]) {
        const replay_options replay = {*flags[FLAG_REPLAY] ? flags[FLAG_REPLAY] : NULL,
                                       flags[FLAG_DEVICE], t->live.cache, !flags[FLAG_CACHE]};
        return replay_backend_create(t->run.spec, &replay, &t->sizes, &t->run.backend, err);
    }
    const tune_status status = live_backend_create(t->run.spec, &t->live, &t->run.backend, err);
    if (status != TUNE_NO_GPU || t->run.only_verifies)
        return status;
    return fail(err, status, "%s. With --replay%s, the search runs on a recording instead",
                err->message, *spec_about(t->run.spec)->recording ? "" : " FILE.csv");
}

static tune_status open_databases(tuning *t, tune_error *err)
{
    if (!t->run.only_verifies)
        return open_database(t->args, DB_WRITE, &t->run.db, err);
    const tune_status status = open_database(t->args, DB_READ, &t->run.earlier, err);
    return status == TUNE_OK || status == TUNE_NOT_FOUND ? db_open_in_memory(&t->run.db, err)
                                                         : status;
}

/* Everything that the user can get wrong is read before a GPU is looked for, and that before the
 * database is made. */
static tune_status prepare(tuning *t, const char *kernel, tune_error *err)
{
    const char *strategy = t->run.only_verifies ? "random" : t->args->values[FLAG_STRATEGY];
    TRY(read_flags(t, err));
    if (t->run.only_verifies && !t->args->values[FLAG_BUDGET])
        t->run.budget = VERIFY_BUDGET;
    if (t->args->values[FLAG_SANITIZE])
        TRY(look_for_sanitizer(t, err));
    if (t->args->values[FLAG_SHARD])
        TRY(become_shard(t, err));
    TRY(spec_open(kernel, &t->run.spec, err));
    TRY(keep_stored_values(t->args, t->run.spec, err));
    TRY(spec_set(t->run.spec, t->args->sets, t->args->set_count, err));
    TRY(read_sizes(t, err));
    TRY(script_open(SCRIPT_STRATEGY, strategy ? strategy : "auto", &t->run.strategy, err));
    TRY(strategy_check(t->run.strategy, err));
    TRY(interrupt_catch(err));
    TRY(open_backend(t, err));
    TRY(open_databases(t, err));
    if (t->shard.share.count > 0)
        TRY(take_share(t, err));
    t->run.sizes = ITEMS(size, &t->sizes);
    t->run.size_count = ITEM_COUNT(size, &t->sizes);
    t->report_count = t->run.size_count * (size_t)backend_count(t->run.backend);
    t->reports = calloc(t->report_count + 1, sizeof *t->reports);
    return t->reports ? TUNE_OK : fail_no_memory(err);
}

/* Tells of each size that has no winner, and returns the first one's status. */
static tune_status report_failed_sizes(const tuning *t, tune_error *err)
{
    tune_status first = TUNE_OK;
    bool explained = false;
    for (size_t i = 0; i < t->report_count; i++) {
        const size_report *r = &t->reports[i];
        if (r->status == TUNE_OK || r->status == TUNE_INTERRUPTED)
            continue;
        buffer causes = {0};
        write_failure_counts(r->verdicts, &causes);
        fprintf(stderr, "tune: size %s: %s%s\n", problem_format(r, t->run.backend->next).text,
                r->problem                    ? r->problem
                : r->winner.point != NO_POINT ? "nothing that --set asked for is correct: "
                : causes.length               ? "no configuration is correct: "
                                              : "the strategy tried nothing",
                r->problem ? "" : buffer_text(&causes));
        buffer_free(&causes);
        if (!r->problem && !explained)
            explain_failures(&t->run, r);
        explained |= !r->problem;
        first = first == TUNE_OK ? r->status : first;
    }
    return fail(err, first, "%s", "");
}

/* The default or a stored winner may be correct where nothing that was asked for is. */
static void fail_fruitless_sets(const tuning *t)
{
    for (size_report *r = t->reports; r < t->reports + t->report_count; r++)
        if (t->args->set_count > 0 && r->status == TUNE_OK && r->searched.point == NO_POINT)
            r->status = TUNE_FAILED;
}

/* A slice may have nothing correct, or nothing at all, and the job go well all the same. */
static void excuse_fruitless_slices(const tuning *t)
{
    for (size_report *r = t->reports; r < t->reports + t->report_count; r++)
        if (t->run.slice.count > 1 && r->status == TUNE_FAILED && !r->problem) {
            fprintf(stderr, "note: size %s: this slice has no correct configuration\n",
                    problem_format(r, t->run.backend->next).text);
            r->status = TUNE_OK;
        }
}

/* Where a size fails, its own message shows the error. */
static void report_default(const tuning *t)
{
    for (const size_report *r = t->reports; r < t->reports + t->report_count; r++)
        if (r->status == TUNE_OK && r->default_config.verdict == VERDICT_COMPILE_ERROR) {
            explain_default(&t->run, r);
            return;
        }
}

/* A model that lost its last card left its sizes unfinished. */
static tune_status report_losses(const tuning *t)
{
    tune_status status = TUNE_OK;
    const size_report *r = t->reports;
    for (const backend *backend = t->run.backend; backend; backend = backend->next) {
        bool unfinished = false;
        for (size_t i = 0; i < t->run.size_count; i++)
            unfinished |= r++->status == TUNE_INTERRUPTED;
        if (backend->loss.status == TUNE_OK || !unfinished)
            continue;
        status = backend->loss.status;
        fprintf(stderr, "tune: no usable %s: %s\n",
                t->run.backend->next ? backend->device.name : "GPU", backend->loss.message);
    }
    return status;
}

static tune_status print_summary(const tuning *t, tune_error *err)
{
    const run_summary summary = {
        spec_about(t->run.spec), t->run.backend,         t->reports,
        t->run.size_count,       clock_now() - t->start, t->args->set_count > 0};
    advise_on_speeds(t->run.backend, t->reports, t->run.size_count);
    return t->args->values[FLAG_JSON] ? summary_print_json(&summary, err)
                                      : summary_print(&summary, err);
}

static tune_status tune(tuning *t, tune_error *err)
{
    if (t->run.backend->origin == ORIGIN_MEASURED)
        TRY(spec_advise(t->run.spec, &t->run.backend->device, t->run.sizes, t->run.size_count,
                        &to_stderr, err));
    progress progress;
    t->run.observer = progress_start(&progress, &t->run);
    t->run.notices = (notifier){progress_tell, &progress};
    tune_error stopped;
    run_group *group;
    tune_status status = run_begin(&t->run, t->reports, &group, &stopped);
    for (bool is_over = false; status == TUNE_OK && !is_over;)
        if ((status = cancel_check(&interrupted, &stopped)) == TUNE_OK)
            status = run_step(group, &is_over, &stopped);
    status = run_end(group, status, &stopped);
    progress_end(&progress);
    tune_status verified = TUNE_OK;
    if (t->run.only_verifies && status == TUNE_OK)
        verified = verify_conclude(&t->run, t->reports, t->report_count, &progress, err);
    else if (!t->run.only_verifies && (status == TUNE_OK || status == TUNE_INTERRUPTED))
        TRY(print_summary(t, err));
    fflush(stdout); /* before stderr has more to say; main checks for errors */
    fail_fruitless_sets(t);
    excuse_fruitless_slices(t);
    report_default(t);
    const tune_status lost = report_losses(t), failed = report_failed_sizes(t, err);
    const tune_status worst = lost != TUNE_OK ? lost : failed != TUNE_OK ? failed : verified;
    error_set(err, worst, "%s", "");
    if (status == TUNE_INTERRUPTED && !t->run.only_verifies)
        return fail(err, status, "interrupted; what was measured is in %s", db_path(t->run.db));
    return status == TUNE_OK ? worst : fail(err, status, "%s", stopped.message);
}

static tune_status run_or_verify(const arguments *args, const char *subject, bool only_verifies,
                                 tune_error *err)
{
    arguments own = *args;
    tuning t = {.args = &own, .run.only_verifies = only_verifies, .start = clock_now()};
    tune_status status = prepare(&t, subject, err);
    if (status == TUNE_OK)
        status = tune(&t, err);
    for (size_t i = 0; t.reports && i < t.report_count; i++)
        size_report_free(&t.reports[i]);
    free(t.reports);
    buffer_free(&t.sizes);
    db_close(t.run.db);
    db_close(t.run.earlier);
    buffer_free(&t.shard_path);
    backend_destroy(t.run.backend);
    bundle_destroy(t.run.strategy);
    spec_close(t.run.spec);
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
