/* kernel_tuner.c - reading Kernel Tuner's cache files, which hold one device and one size. */
#include "db/formats/json_reader.h"

#include "base/text.h"

#include <string.h>

/* Kernel Tuner has no word for success. */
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

bool kernel_tuner_reserves(const char *key)
{
    static const char *const keys[] = {
        "time",           "times",         "compile_time",     "verification_time",
        "benchmark_time", "strategy_time", "framework_time",   "timestamp",
        "__error__",      "tune_status",   "tune_added_by_set"};
    return text_index(key, keys, COUNT(keys)) >= 0;
}

bool kernel_tuner_size(const json_t *problem_size, size *out)
{
    const bool is_list = json_is_array(problem_size);
    *out = (size){.rank = is_list ? (int)json_array_size(problem_size) : 1};
    for (int i = 0; i < out->rank; i++) {
        double extent;
        if (!read_json_number(is_list ? json_array_get(problem_size, (size_t)i) : problem_size,
                              &extent) ||
            i == MAX_RANK || extent < 1 || extent > MAX_EXTENT || extent != (int64_t)extent)
            return false;
        out->extent[i] = (int64_t)extent;
    }
    return out->rank > 0;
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

/* Fills in tune_params_keys and tune_problem, which read_result uses, from the other members. */
static tune_status complete_heading(const json_reader *r, tune_error *err)
{
    json_t *heading = r->heading;
    json_t *values = json_object_get(heading, "tune_params");
    bool failed = false;
    if (json_is_object(values) && !json_object_get(heading, "tune_params_keys"))
        failed |= json_object_set_new(heading, "tune_params_keys", keys_of(values));
    if (!json_is_object(json_object_get(heading, "tune_problem")))
        failed |= json_object_set_new(heading, "tune_problem", json_object());
    json_t *problem = json_object_get(heading, "tune_problem");
    size size;
    json_t *device = json_object_get(heading, "device_name");
    const bool with_device = !r->ignores_device && json_string_length(device) > 0,
               with_size = !r->ignores_size &&
                           kernel_tuner_size(json_object_get(heading, "problem_size"), &size);
    if (with_size || r->ignores_size) /* else that of our own export stands */
        failed |= json_object_set_new(
            problem, "size", with_size ? json_string(size_format(&size).text) : json_null());
    failed |= json_object_set(problem, "device", with_device ? device : json_null());
    return failed ? fail_no_memory(err) : TUNE_OK;
}

static bool lists(const json_t *names, const char *name)
{
    for (size_t i = 0; i < json_array_size(names); i++)
        if (strcmp(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

/* Every other number in a row comes from one of the script's metrics or observers. */
static tune_status read_metrics(json_reader *r, json_t *result, const json_t *tunables,
                                tune_error *err)
{
    for (void *at = json_object_iter(result); at; at = json_object_iter_next(result, at)) {
        const char *name = json_object_iter_key(at);
        const json_t *number = json_object_iter_value(at);
        if (json_is_number(number) && !lists(tunables, name) && !kernel_tuner_reserves(name))
            TRY(read_metric(r, name, json_number_value(number), err));
    }
    return TUNE_OK;
}

static tune_status read_result(json_reader *r, const json_t *result, tune_error *err)
{
    const json_t *keys = json_object_get(r->heading, "tune_params_keys");
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *name = json_string_value(json_array_get(keys, i));
        TRY(name ? read_tunable_value(r, result, name, err)
                 : fail(err, TUNE_BAD_INPUT, "tune_params_keys is not a list of names"));
    }
    TRY(read_tune_problem(r, r->heading, err));
    TRY(read_compile_time(r, json_number_value(json_object_get(result, "compile_time")), err));
    const json_t *error = json_object_get(result, "__error__");
    /* Before 1.4 the failure stood under the objective's name, which is usually "time". */
    const char *failure = json_string_value(error);
    if (!failure && text_ends_with(text_member(result, "time"), "Config"))
        failure = text_member(result, "time");
    const char *objective = text_member(result, text_member(r->heading, "objective"));
    if (!failure && text_ends_with(objective, "Config"))
        failure = objective;
    if (failure || (error && !json_is_null(error))) {
        const int known = text_index(failure ? failure : "", kernel_tuner_failures, VERDICT_COUNT);
        return finish_result(r, result, known > 0 ? known : VERDICT_CRASH, 0, err);
    }
    double time_ms;
    if (!read_json_number(json_object_get(result, "time"), &time_ms))
        return fail(err, TUNE_BAD_INPUT, "the row has neither a time nor a failure");
    TRY(read_metrics(r, (json_t *)result, keys, err));
    return finish_result(r, result, VERDICT_OK, time_ms, err);
}

bool kernel_tuner_read_cache(json_reader *r)
{
    json_stream *s = &r->stream;
    s->status = complete_heading(r, s->err);
    const bool has_names = json_is_array(json_object_get(r->heading, "tune_params_keys"));
    if (stream_enter(s, '{', "the cache"))
        while (stream_next_key(s))
            has_names ? take_result(r, read_result) : stream_skip(s);
    return has_names;
}
