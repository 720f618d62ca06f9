/* t4.c - reading T4, the auto-tuning community's format for results. */
#include "db/formats/json_reader.h"

#include "base/text.h"

#include <strings.h>

const char *const t4_invalidities[VERDICT_COUNT] = {
    [VERDICT_OK] = "correct",
    [VERDICT_COMPILE_ERROR] = "compile",
    [VERDICT_COMPILE_TIMEOUT] = "compile",
    [VERDICT_OVER_LIMIT] = "constraints",
    [VERDICT_CRASH] = "runtime",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_WRONG_OUTPUT] = "correctness",
    [VERDICT_OUT_OF_BOUNDS] = "correctness",
};

static const char *default_unit(const json_t *heading)
{
    return text_member(json_object_get(heading, "metadata"), "timeunit");
}

bool t4_is_in_ms(const json_t *heading)
{
    return ms_per_unit(default_unit(heading)) == 1;
}

static const json_t *find_time(const json_t *measurements)
{
    for (size_t i = 0; i < json_array_size(measurements); i++)
        if (strcasecmp(text_member(json_array_get(measurements, i), "name"), "time") == 0)
            return json_array_get(measurements, i);
    return NULL;
}

static bool read_mean(const json_t *samples, double *out)
{
    *out = 0;
    for (size_t i = 0; i < json_array_size(samples); i++) {
        if (!json_is_number(json_array_get(samples, i)))
            return false;
        *out += json_number_value(json_array_get(samples, i)) / (double)json_array_size(samples);
    }
    return json_array_size(samples) > 0;
}

static tune_status read_time(const json_t *heading, const json_t *result, double *time_ms,
                             tune_error *err)
{
    const json_t *time = find_time(json_object_get(result, "measurements"));
    const char *unit =
        *text_member(time, "unit") ? text_member(time, "unit") : default_unit(heading);
    if (time ? !read_json_number(json_object_get(time, "value"), time_ms)
             : !read_mean(json_object_get(json_object_get(result, "times"), "runtimes"), time_ms))
        return fail(err, TUNE_BAD_INPUT, "the result is correct, but has no time");
    if (ms_per_unit(unit) == 0)
        return fail(err, TUNE_BAD_INPUT, "the unit is '%.40s'; expected s, ms, us or ns", unit);
    *time_ms *= ms_per_unit(unit);
    return TUNE_OK;
}

/* Each result names the objectives, and the first to do so speaks for the file. */
static tune_status read_measurements(json_reader *r, const json_t *result, tune_error *err)
{
    json_t *objectives = json_object_get(result, "objectives");
    if (json_array_size(objectives) && !json_object_get(r->heading, "objective") &&
        json_object_set(r->heading, "objective", objectives) != 0)
        return fail_no_memory(err);
    const json_t *all = json_object_get(result, "measurements"), *time = find_time(all);
    for (size_t i = 0; i < json_array_size(all); i++) {
        const json_t *one = json_array_get(all, i), *number = json_object_get(one, "value");
        if (one != time && json_is_number(number))
            TRY(read_metric(r, text_member(one, "name"), json_number_value(number), err));
    }
    return TUNE_OK;
}

static double compile_ms_of(const json_t *heading, const json_t *result)
{
    const json_t *times = json_object_get(result, "times"),
                 *given = json_object_get(times, "compilation");
    return json_number_value(given ? given : json_object_get(times, "compilation_time")) *
           ms_per_unit(default_unit(heading));
}

static tune_status read_result(json_reader *r, const json_t *result, tune_error *err)
{
    json_t *config = json_object_get(result, "configuration");
    if (!json_is_object(config))
        return fail(err, TUNE_BAD_INPUT, "a result has no configuration, so this is not T4");
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at))
        TRY(read_tunable_value(r, config, json_object_iter_key(at), err));
    TRY(read_tune_problem(r, result, err));
    const int verdict =
        text_index(text_member(result, "invalidity"), t4_invalidities, VERDICT_COUNT);
    if (verdict < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "invalidity is '%.40s'; expected correct, compile, runtime, timeout, "
                    "correctness or constraints",
                    text_member(result, "invalidity"));
    double time_ms = 0;
    if (verdict == VERDICT_OK) {
        TRY(read_time(r->heading, result, &time_ms, err));
        TRY(read_measurements(r, result, err));
    }
    TRY(read_compile_time(r, compile_ms_of(r->heading, result), err));
    return finish_result(r, result, verdict, time_ms, err);
}

void t4_read_results(json_reader *r)
{
    if (stream_enter(&r->stream, '[', "T4's results"))
        while (stream_next_item(&r->stream))
            take_result(r, read_result);
}
