/* tune_engine.c - the calls of tune_engine.h: a run's life, from its options to its results. */
#include "tune_engine.h"

#include "base/clock.h"
#include "base/text.h"
#include "engine/results.h"
#include "engine/setup.h"
#include "engine/summary_cover.h"
#include "gpu/caller_memory.h"
#include "lookup/private.h"
#include "lua/spec/spec_given.h"
#include "lua/spec/spec_interface.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The options of the library's first version end with this member. */
#define LEAST_OPTIONS_SIZE (offsetof(tune_run_options, context) + sizeof(void *))

struct tune_run {
    enum { CREATED, RUNNING, ENDED } state;
    cancel_flag is_cancelled;
    atomic_bool is_in_call;
    locale_t c_locale;
    script_host host;
    reporter reporter;
    run_setup setup;
    tune_judge *judge;
    void *judge_context;
    run_group *group; /* while it is running */
    double create_s;  /* what tune_run_create took */
    double first_step;
    size_report *reports;
    size_t report_count;

    /* Once it has ended: */
    tune_error outcome;
    run_results results;
    char *summary, *json;
};

/* Lua prints numbers and compares strings by the locale, and so would our JSON and our hashes. */
static tune_status enter(tune_run *run, tune_error *err)
{
    if (!run)
        return fail(err, TUNE_BAD_INPUT, "the tune_run handle is NULL");
    if (atomic_exchange(&run->is_in_call, true))
        return fail(err, TUNE_BAD_INPUT,
                    "the run is in another call: on another thread, or around this callback");
    run->reporter.callers_locale = uselocale(run->c_locale);
    return TUNE_OK;
}

/* Inner calls fill in `why`, since they may read their error back and `err` may be NULL. */
static tune_status leave(tune_run *run, tune_status status, const tune_error *why, tune_error *err)
{
    if (status != TUNE_OK)
        error_set(err, status, "%s", why->message);
    uselocale(run->reporter.callers_locale);
    run->is_in_call = false;
    return status;
}

/* A program that was built against a later header works too, unless it uses what is new there. */
static tune_status copy_options(const tune_run_options *given, tune_run_options *out,
                                tune_error *err)
{
    *out = tune_run_defaults();
    if (!given)
        return TUNE_OK;
    if (given->struct_size < LEAST_OPTIONS_SIZE)
        return fail(err, TUNE_BAD_INPUT, "the options must start from tune_run_defaults()");
    for (size_t i = sizeof *out; i < given->struct_size; i++)
        if (((const char *)given)[i])
            return fail(err, TUNE_BAD_INPUT, "an option is set that tune %s does not have",
                        TUNE_VERSION);
    memcpy(out, given, MIN(given->struct_size, sizeof *out));
    return TUNE_OK;
}

static void on_print(void *context, const char *line)
{
    reporter_tell(context, TUNE_MESSAGE_PRINT, "%s", line);
}

static tune_status set_up(tune_run *run, const char *kernel, const tune_run_options *given,
                          tune_error *err)
{
    const double start = clock_now();
    tune_run_options options;
    TRY(copy_options(given, &options, err));
    if (!kernel)
        return fail(err, TUNE_BAD_INPUT, "the kernel is NULL");
    TRY(db_share_locks(tune_private_file_system(), err));
    run->reporter.on_progress = options.on_progress;
    run->reporter.on_message = options.on_message;
    run->reporter.context = options.context;
    reporter_attach(&run->reporter, &run->setup.run);
    run->host = (script_host){on_print, &run->reporter, &run->is_cancelled};
    TRY(setup_read(&run->setup, kernel, &options, &run->host, err));
    run->create_s = clock_now() - start;
    return TUNE_OK;
}

tune_status tune_run_create(const char *kernel, const tune_run_options *options, tune_run **out,
                            tune_error *err)
{
    if (!out)
        return fail(err, TUNE_BAD_INPUT, "`out` is NULL");
    *out = NULL;
    tune_run *run = calloc(1, sizeof *run);
    if (run)
        run->c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!run || !run->c_locale) {
        free(run);
        return fail_no_memory(err);
    }
    tune_error why;
    tune_status status = enter(run, err);
    if (status == TUNE_OK)
        status = leave(run, set_up(run, kernel, options, &why), &why, err);
    if (status == TUNE_OK)
        *out = run;
    else
        tune_run_destroy(run);
    return status;
}

const char *tune_run_kernel(const tune_run *run)
{
    return run ? spec_about(run->setup.run.spec)->label : NULL;
}

typedef struct {
    given_kind kind;
    const char *name;
    const void *data;
    size_t bytes;
    struct CUstream_st *stream;
} caller_data;

static bool is_scalar(const spec *spec, const char *name)
{
    const int index = spec_find_argument(spec, name);
    return index >= 0 && spec_parameter(spec, index).role == ROLE_SCALAR;
}

static tune_status take_data(tune_run *run, const caller_data *g, tune_error *err)
{
    const run_setup *s = &run->setup;
    if (!g->name || (!g->data && g->bytes > 0))
        return fail(err, TUNE_BAD_INPUT, "the argument's name or its data is NULL");
    if (run->state != CREATED)
        return fail(err, TUNE_BAD_INPUT, "data can be given only before a run's first step");
    if (s->is_replay || (ITEM_COUNT(size, &s->sizes) != 1 && !is_scalar(s->run.spec, g->name)))
        return fail(err, TUNE_BAD_INPUT, "data can be given only to a run of one size on a GPU");
    if (g->bytes > (size_t)DATA_LIMIT_GIB << 30)
        return fail(err, TUNE_TOO_LARGE, "'%.80s' is over the limit of %d GiB for a run's data",
                    g->name, DATA_LIMIT_GIB);
    buffer copy = {0};
    void *to = buffer_extend(&copy, g->bytes);
    const tune_status status = !to ? fail_no_memory(err)
                               : g->bytes > 0
                                   ? caller_memory_read(to, g->data, g->bytes, g->stream, err)
                                   : TUNE_OK;
    if (status == TUNE_OK)
        return spec_give(s->run.spec, g->kind, g->name, copy, err);
    buffer_free(&copy);
    error_prefix(err, "'%.80s'", g->name);
    return status;
}

static tune_status give(tune_run *run, caller_data g, tune_error *err)
{
    TRY(enter(run, err));
    tune_error why;
    return leave(run, take_data(run, &g, &why), &why, err);
}

tune_status tune_run_set_input(tune_run *run, const char *name, const void *data, size_t bytes,
                               struct CUstream_st *stream, tune_error *err)
{
    return give(run, (caller_data){GIVEN_INPUT, name, data, bytes, stream}, err);
}

tune_status tune_run_set_expected(tune_run *run, const char *name, const void *data, size_t bytes,
                                  struct CUstream_st *stream, tune_error *err)
{
    return give(run, (caller_data){GIVEN_EXPECTED, name, data, bytes, stream}, err);
}

static tune_status take_baseline(tune_run *run, const char *name, double time_us, tune_error *err)
{
    run_setup *s = &run->setup;
    if (!name || !*name || !text_is_one_line(name) || strchr(name, '|') ||
        strlen(name) >= sizeof s->run.baseline.name)
        return fail(err, TUNE_BAD_INPUT, "a baseline's name is a line of 1 to %zu bytes, with no |",
                    sizeof s->run.baseline.name - 1);
    if (!isfinite(time_us) || time_us <= 0)
        return fail(err, TUNE_BAD_INPUT, "a baseline's time must be over 0, not %g", time_us);
    if (run->state != CREATED || s->is_replay || ITEM_COUNT(size, &s->sizes) != 1)
        return fail(err, TUNE_BAD_INPUT,
                    "a baseline can be given only to a run of one size on a GPU, before its "
                    "first step");
    text_copy(s->run.baseline.name, sizeof s->run.baseline.name, name);
    s->run.baseline.time_us = time_us;
    return TUNE_OK;
}

tune_status tune_run_set_baseline(tune_run *run, const char *name, double time_us, tune_error *err)
{
    TRY(enter(run, err));
    tune_error why;
    return leave(run, take_baseline(run, name, time_us, &why), &why, err);
}

static const char *call_judge(void *context, const tune_trial *trial)
{
    const tune_run *run = context;
    uselocale(run->reporter.callers_locale);
    const char *refusal = run->judge(run->judge_context, trial);
    uselocale(run->c_locale);
    return refusal;
}

static tune_status take_judge(tune_run *run, const char *const *names, int count, tune_judge *judge,
                              void *context, tune_error *err)
{
    const spec *spec = run->setup.run.spec;
    if (!judge || run->state != CREATED || run->setup.is_replay)
        return fail(err, TUNE_BAD_INPUT,
                    "a judge is a function for a run on a GPU, given before its first step");
    uint64_t outputs = 0;
    for (int i = 0; i < count; i++) {
        const char *name = names && names[i] ? names[i] : "";
        const int index = spec_find_argument(spec, name);
        if (index < 0 || !role_is_output(spec_parameter(spec, index).role))
            return fail(err, TUNE_BAD_INPUT, "'%.80s' is not an out or inout buffer", name);
        outputs |= UINT64_C(1) << index;
    }
    run->judge = judge;
    run->judge_context = context;
    run->setup.live.judge = (caller_judge){call_judge, run, outputs};
    return TUNE_OK;
}

tune_status tune_run_set_judge(tune_run *run, const char *const *names, int count,
                               tune_judge *judge, void *context, tune_error *err)
{
    TRY(enter(run, err));
    tune_error why;
    return leave(run, take_judge(run, names, count, judge, context, &why), &why, err);
}

static tune_status begin(tune_run *run, tune_error *err)
{
    const run_options *options = &run->setup.run;
    run->state = RUNNING;
    run->first_step = clock_now();
    TRY(setup_open(&run->setup, err));
    const size_t count = options->size_count * (size_t)backend_count(options->backend);
    run->reports = calloc(count + 1, sizeof *run->reports);
    if (!run->reports)
        return fail_no_memory(err);
    run->report_count = count;
    run->reporter.start = clock_now();
    TRY(run_begin(options, run->reports, &run->group, err));
    /* run_begin decides which rows an edit to the spec has made stale, and must do that by the
     * spec's own data. So the caller's data comes into use only after it. */
    spec_use_given(options->spec, options->sizes);
    return TUNE_OK;
}

typedef tune_status summary_writer(const run_summary *s, FILE *out, tune_error *err);

static tune_status write_text(summary_writer *write, const run_summary *s, char **out,
                              tune_error *err)
{
    size_t length;
    FILE *text = open_memstream(out, &length);
    if (!text)
        return fail_no_memory(err);
    const tune_status status = write(s, text, err);
    const bool is_whole = !ferror(text);
    return fclose(text) == 0 && is_whole ? status : fail_no_memory(err);
}

/* `stop` is what ended the search: TUNE_OK if it ran its course. It outweighs any size's failure.
 */
static void conclude(tune_run *run, tune_error *stop)
{
    const run_options *options = &run->setup.run;
    run_summary summary = {.options = options,
                           .kernel = spec_about(options->spec),
                           .backend = options->backend,
                           .reports = run->reports,
                           .count = options->size_count,
                           .seconds = run->create_s + clock_now() - run->first_step,
                           .is_narrowed = run->setup.is_narrowed,
                           .wrong_count = run->reporter.wrong_count,
                           .confined_count = run->reporter.confined_count};
    const bool keeps_partial_results = stop->status == TUNE_INTERRUPTED && !options->only_verifies;
    if (keeps_partial_results)
        error_set(stop, stop->status, "interrupted; what was measured is in %s",
                  db_path(options->db));
    if (stop->status == TUNE_OK || keeps_partial_results) {
        if (objective_is_time(&options->objective))
            summary_read_covers(&summary);
        if (write_text(summary_write, &summary, &run->summary, stop) == TUNE_OK)
            write_text(summary_write_json, &summary, &run->json, stop);
        summary_free_covers(&summary);
    }
    run->outcome.status = results_conclude(&summary, &run->reporter, &run->results, &run->outcome);
}

/* This comes after the conclusion, which reads the run's failures from the database. */
static tune_status restore_earlier_rows(const tune_run *run, tune_error *err)
{
    for (const size_report *r = run->reports; r < run->reports + run->report_count; r++)
        if (r->earlier && !r->stored.settled)
            TRY(earlier_rows_restore(r->earlier, run->setup.run.db, &r->stored,
                                     r->winner.point != NO_POINT, err));
    return TUNE_OK;
}

static void end(tune_run *run, tune_status status, tune_error *stop)
{
    const bool has_searched = run->group != NULL;
    stop->status = run_end(run->group, status, stop);
    run->group = NULL;
    run->state = ENDED;
    if (has_searched)
        conclude(run, stop);
    if (has_searched && stop->status != TUNE_DATABASE)
        restore_earlier_rows(run, stop);
    setup_close(&run->setup);
    if (stop->status == TUNE_OK)
        return;
    run->outcome = *stop;
    reporter_tell(&run->reporter, TUNE_MESSAGE_ERROR, "%s", stop->message);
}

static void step(tune_run *run)
{
    tune_error why = {0};
    bool is_over = false;
    tune_status status = cancel_check(&run->is_cancelled, &why);
    if (status == TUNE_OK)
        status = run->state == CREATED ? begin(run, &why) : run_step(run->group, &is_over, &why);
    if (status != TUNE_OK || is_over)
        end(run, status, &why);
}

tune_status tune_run_step(tune_run *run, int *done, tune_error *err)
{
    if (!done)
        return fail(err, TUNE_BAD_INPUT, "`done` is NULL");
    *done = 1; /* so that a loop ends even if the call is refused */
    TRY(enter(run, err));
    if (run->state != ENDED)
        step(run);
    *done = run->state == ENDED;
    return leave(run, run->outcome.status, &run->outcome, err);
}

tune_status tune_run_finish(tune_run *run, tune_error *err)
{
    tune_status status = TUNE_OK;
    for (int done = 0; !done;)
        status = tune_run_step(run, &done, err);
    return status;
}

void tune_run_cancel(tune_run *run)
{
    if (run)
        run->is_cancelled = true;
}

const tune_result *tune_run_result(const tune_run *run, size_t index)
{
    return run && index < run->results.count ? &run->results.items[index] : NULL;
}

const char *tune_run_summary(const tune_run *run)
{
    return run ? run->summary : NULL;
}

const char *tune_run_json(const tune_run *run)
{
    return run ? run->json : NULL;
}

void tune_run_destroy(tune_run *run)
{
    if (!run)
        return;
    run->reporter.on_progress = NULL;
    run->reporter.on_message = NULL;
    tune_run_cancel(run);
    if (run->state == RUNNING)
        tune_run_finish(run, NULL);
    for (size_t i = 0; i < run->report_count; i++)
        size_report_free(&run->reports[i]);
    free(run->reports);
    results_free(&run->results);
    free(run->summary);
    free(run->json);
    setup_free(&run->setup);
    freelocale(run->c_locale);
    free(run);
}
