/* replay.c - `tune replay`. */
#include "base/text.h"
#include "cli/commands.h"
#include "compile/pool.h"
#include "engine/live_backend.h"
#include "engine/replay_search.h"
#include "model/format.h"

#include <stdio.h>

enum { MAX_IN_FLIGHT = 4096 };

static tune_status read_flags(const arguments *args, replay_search_options *o, tune_error *err)
{
    const char *const *flags = args->values;
    int64_t budget = 0, seed = 1, jobs = 0;
    TRY(flag_integer(args, FLAG_BUDGET, 1, INT64_MAX, &budget, err));
    TRY(flag_integer(args, FLAG_SEED, 0, INT64_MAX, &seed, err));
    TRY(flag_integer(args, FLAG_JOBS, 1, MAX_JOBS, &jobs, err));
    int64_t in_flight = jobs ? live_width((int)jobs, 1) : 1;
    TRY(flag_integer(args, FLAG_IN_FLIGHT, 1, MAX_IN_FLIGHT, &in_flight, err));
    *o = (replay_search_options){
        .filter = {flags[FLAG_DEVICE], flags[FLAG_SIZE], .any_cache = !flags[FLAG_CACHE]},
        .strategy = flags[FLAG_STRATEGY] ? flags[FLAG_STRATEGY] : "auto",
        .budget = (uint64_t)budget,
        .seed = (uint64_t)seed,
        .in_flight = (int)in_flight,
        .jobs = (int)(jobs ? jobs : in_flight),
        .priors = args->priors,
        .prior_count = args->prior_count,
        .notes = to_stderr};
    const char *noise = flags[FLAG_NOISE];
    if (noise && (!text_to_real(noise, &o->noise) || o->noise < 0 || o->noise > 1))
        return fail(err, TUNE_BAD_INPUT, "--noise %.80s: expected a fraction from 0 to 1", noise);
    return flag_cache(args, &o->filter.cache, err);
}

/* It is written as text, so that the time has the digits that it has in the recording. */
static void write_json(const replay_result *r, buffer *out)
{
    buffer_printf(out, "{\"best\":%s", r->best ? "{\"config\":" : "null");
    if (r->best) {
        point_write_json(&r->layout, r->best->point, out);
        buffer_printf(out, ",\"time_ms\":%.15g}", r->best->time_us / 1e3);
    }
    buffer_add_text(out, ",\"trace\":[");
    const replayed_try *tries = ITEMS(replayed_try, &r->trace);
    const size_t count = ITEM_COUNT(replayed_try, &r->trace);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? "," : "");
        point_write_json(&r->layout, tries[i].row->point, out);
    }
    for (size_t i = 0; r->seconds > 0 && i < count; i++)
        buffer_printf(out, "%s%.9g", i ? "," : "],\"answered_s\":[", tries[i].answered_s);
    buffer_add_text(out, "]}\n");
}

static void write_summary(const replay_result *r, buffer *out)
{
    const recorded_time *times = ITEMS(recorded_time, &r->problem->times);
    const size_t count = ITEM_COUNT(recorded_time, &r->problem->times);
    buffer_printf(out, "tried    %zu of %zu\n", ITEM_COUNT(replayed_try, &r->trace), count);
    if (r->seconds > 0)
        buffer_printf(out, "took     %s\n", format_time(1e6 * r->seconds).text);
    if (!r->best)
        return;
    double optimum_us = r->best->time_us;
    for (size_t i = 0; i < count; i++)
        if (times[i].verdict == VERDICT_OK && times[i].time_us < optimum_us)
            optimum_us = times[i].time_us;
    buffer_printf(out, "best     %s  ", format_time(r->best->time_us).text);
    point_write(&r->layout, r->best->point, out);
    buffer_printf(out, "\noptimum  %s\nscore    %.3f\n", format_time(optimum_us).text,
                  optimum_us / r->best->time_us);
}

tune_status command_replay(const arguments *args, const char *subject, tune_error *err)
{
    replay_search_options options;
    TRY(read_flags(args, &options, err));
    options.path = subject;
    SCOPED(replay_result) result = {0};
    TRY(replay_search(&options, &result, err));
    SCOPED(buffer) text = {0};
    (args->values[FLAG_JSON] ? write_json : write_summary)(&result, &text);
    TRY(buffer_status(&text, err));
    fputs(text.data, stdout);
    if (!result.best)
        return fail(err, TUNE_FAILED, "%s",
                    result.trace.length ? "every configuration tried had failed"
                                        : "the strategy tried nothing");
    return TUNE_OK;
}
