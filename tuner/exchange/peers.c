#include "exchange/peers.h"

#include "base/text.h"
#include "model/size.h"

#include <string.h>
#include <strings.h>

/* What Kernel Tuner gave a failure for a time, before it had names for them. */
#define FAILED_TIME_MS 1e20

const char *const kernel_tuner_failures[VERDICT_COUNT] = {
    [VERDICT_OK] = "",
    [VERDICT_COMPILE_ERROR] = "CompilationFailedConfig",
    [VERDICT_COMPILE_TIMEOUT] = "CompilationFailedConfig",
    [VERDICT_OVER_LIMIT] = "InvalidConfig",
    [VERDICT_CRASH] = "RuntimeFailedConfig",
    [VERDICT_TIMEOUT] = "RuntimeFailedConfig",
    [VERDICT_WRONG_OUTPUT] = "RuntimeFailedConfig",
    [VERDICT_OUT_OF_BOUNDS] = "RuntimeFailedConfig",
};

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

static const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* A `tune_problem` is what our exports add: an object of a recording's own columns. */
static tune_status set_problem(sheet *s, const json_t *problem, tune_error *err)
{
    static const char *const columns[] = {"device", "arch",     "sms",         "size",
                                          "cache",  "baseline", "baseline_ms", "tuned_baseline_ms"};
    for (size_t i = 0; i < COUNT(columns); i++)
        TRY(sheet_set(s, columns[i], json_object_get(problem, columns[i]), err));
    return TUNE_OK;
}

/* With variants, null stands for a tunable that this one lacks. */
static tune_status set_value(sheet *s, const json_t *config, const char *name, tune_error *err)
{
    const json_t *value = json_object_get(config, name);
    if (!value)
        return fail(err, TUNE_BAD_INPUT, "there is no value for the tunable %.60s", name);
    if (strcmp(name, "variant") == 0)
        return sheet_set(s, name, value, err);
    const bool is_lacking = json_is_null(value) && json_object_get(config, "variant");
    return is_lacking ? TUNE_OK : sheet_set_tunable(s, name, value, err);
}

/* A time of 0 stands for NaN too: as when tuning, what is not a time is a crash. */
static tune_status end_row(sheet *s, const json_t *row, verdict verdict, double time_ms, int line,
                           tune_error *err)
{
    const int own = text_index(text_in(row, "tune_status"), verdict_names, VERDICT_COUNT);
    if (verdict == VERDICT_OK && (time_ms == 0 || time_ms >= FAILED_TIME_MS))
        verdict = VERDICT_CRASH;
    TRY(sheet_set(s, "added_by_set", json_object_get(row, "tune_added_by_set"), err));
    return sheet_end_row(s, verdict != VERDICT_OK && own > 0 ? own : (int)verdict, time_ms, line,
                         err);
}

/* False for what is neither a number nor null. */
static bool read_number(const json_t *value, double *out)
{
    *out = json_number_value(value);
    return json_is_number(value) || json_is_null(value) ||
           (json_is_string(value) && text_to_real(json_string_value(value), out));
}

/* The size as text; NULL where it is no list of numbers, such as "callable". */
static json_t *size_of_cache(const json_t *given)
{
    size size = {.rank = json_is_array(given) ? (int)json_array_size(given) : 1};
    for (int i = 0; i < size.rank; i++) {
        double extent;
        if (!read_number(json_is_array(given) ? json_array_get(given, (size_t)i) : given,
                         &extent) ||
            i == MAX_RANK || extent < 1 || extent > MAX_EXTENT || extent != (int64_t)extent)
            return NULL;
        size.extent[i] = (int64_t)extent;
    }
    return size.rank ? json_string(size_format(&size).text) : NULL;
}

static json_t *keys_of(json_t *object)
{
    json_t *keys = json_array();
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        if (json_array_append_new(keys, json_string(json_object_iter_key(at))) != 0) {
            json_decref(keys);
            return NULL;
        }
    return keys;
}

tune_status kernel_tuner_prepare(json_t *heading, bool with_device, bool with_size, bool *ready,
                                 tune_error *err)
{
    json_t *values = json_object_get(heading, "tune_params");
    bool failed = false;
    if (json_is_object(values) && !json_object_get(heading, "tune_params_keys"))
        failed |= json_object_set_new(heading, "tune_params_keys", keys_of(values));
    if (!json_is_object(json_object_get(heading, "tune_problem")))
        failed |= json_object_set_new(heading, "tune_problem", json_object());
    json_t *problem = json_object_get(heading, "tune_problem");
    json_t *size = with_size ? size_of_cache(json_object_get(heading, "problem_size")) : NULL;
    json_t *device = json_object_get(heading, "device_name");
    with_device &= json_string_length(device) > 0;
    failed |= json_object_set_new(problem, "size", size ? size : json_null());
    failed |= json_object_set(problem, "device", with_device ? device : json_null());
    *ready = json_is_array(json_object_get(heading, "tune_params_keys"));
    return failed ? fail_no_memory(err) : TUNE_OK;
}

tune_status kernel_tuner_row(sheet *s, const json_t *heading, const json_t *row, int line,
                             tune_error *err)
{
    const json_t *keys = json_object_get(heading, "tune_params_keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *name = json_string_value(json_array_get(keys, i));
        TRY(name ? set_value(s, row, name, err)
                 : fail(err, TUNE_BAD_INPUT, "tune_params_keys is not a list of names"));
    }
    TRY(set_problem(s, json_object_get(heading, "tune_problem"), err));
    const json_t *error = json_object_get(row, "__error__");
    /* Before 1.4 the failure stood under the objective's name, which is usually "time". */
    const char *failure = json_string_value(error);
    if (!failure && text_ends_with(text_in(row, "time"), "Config"))
        failure = text_in(row, "time");
    if (!failure && text_ends_with(text_in(row, text_in(heading, "objective")), "Config"))
        failure = text_in(row, text_in(heading, "objective"));
    if (failure || (error && !json_is_null(error))) {
        const int known = text_index(failure ? failure : "", kernel_tuner_failures, VERDICT_COUNT);
        return end_row(s, row, known > 0 ? known : VERDICT_CRASH, 0, line, err);
    }
    double time_ms;
    if (!read_number(json_object_get(row, "time"), &time_ms))
        return fail(err, TUNE_BAD_INPUT, "the row has neither a time nor a failure");
    return end_row(s, row, VERDICT_OK, time_ms, line, err);
}

/* 0 for a unit that is not known. */
static double ms_in(const char *unit)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {
        {"", 1},
        {"ms", 1},
        {"milliseconds", 1},
        {"miliseconds", 1},
        {"s", 1e3},
        {"seconds", 1e3},
        {"us", 1e-3},
        {"microseconds", 1e-3},
        {"ns", 1e-6},
        {"nanoseconds", 1e-6},
        {"\xc2\xb5s", 1e-3},
    };
    for (size_t i = 0; i < COUNT(units); i++)
        if (strcasecmp(unit, units[i].name) == 0)
            return units[i].ms;
    return 0;
}

static const char *t4_unit(const json_t *heading)
{
    return text_in(json_object_get(heading, "metadata"), "timeunit");
}

bool t4_is_in_ms(const json_t *heading)
{
    return ms_in(t4_unit(heading)) == 1;
}

static const json_t *find_time(const json_t *measurements)
{
    for (size_t i = 0; i < json_array_size(measurements); i++)
        if (strcasecmp(text_in(json_array_get(measurements, i), "name"), "time") == 0)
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

static tune_status t4_time(const json_t *heading, const json_t *row, double *time_ms,
                           tune_error *err)
{
    const json_t *time = find_time(json_object_get(row, "measurements"));
    const char *unit = *text_in(time, "unit") ? text_in(time, "unit") : t4_unit(heading);
    if (time ? !read_number(json_object_get(time, "value"), time_ms)
             : !read_mean(json_object_get(json_object_get(row, "times"), "runtimes"), time_ms))
        return fail(err, TUNE_BAD_INPUT, "the result is correct, but has no time");
    if (ms_in(unit) == 0)
        return fail(err, TUNE_BAD_INPUT, "the unit is '%.40s'; expected s, ms, us or ns", unit);
    *time_ms *= ms_in(unit);
    return TUNE_OK;
}

tune_status t4_row(sheet *s, const json_t *heading, const json_t *row, int line, tune_error *err)
{
    json_t *config = json_object_get(row, "configuration");
    if (!json_is_object(config))
        return fail(err, TUNE_BAD_INPUT, "a result has no configuration, so this is not T4");
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at))
        TRY(set_value(s, config, json_object_iter_key(at), err));
    TRY(set_problem(s, json_object_get(row, "tune_problem"), err));
    const int verdict = text_index(text_in(row, "invalidity"), t4_invalidities, VERDICT_COUNT);
    if (verdict < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "invalidity is '%.40s'; expected correct, compile, runtime, timeout, "
                    "correctness or constraints",
                    text_in(row, "invalidity"));
    double time_ms = 0;
    if (verdict == VERDICT_OK)
        TRY(t4_time(heading, row, &time_ms, err));
    return end_row(s, row, verdict, time_ms, line, err);
}
