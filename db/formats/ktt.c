/* ktt.c - reading the results of the Kernel Tuning Toolkit in its own JSON, which names no size. */
#include "db/formats/json_reader.h"

#include "base/text.h"

#include <string.h>

static const char *const statuses[VERDICT_COUNT] = {
    [VERDICT_OK] = "Ok",
    [VERDICT_COMPILE_ERROR] = "CompilationFailed",
    [VERDICT_COMPILE_TIMEOUT] = "CompilationFailed",
    [VERDICT_OVER_LIMIT] = "DeviceLimitsExceeded",
    [VERDICT_CRASH] = "ComputationFailed",
    [VERDICT_TIMEOUT] = "ComputationFailed",
    [VERDICT_WRONG_OUTPUT] = "ValidationFailed",
    [VERDICT_OUT_OF_BOUNDS] = "ValidationFailed",
};

/* The first result's name becomes the file's. */
static tune_status read_kernel_name(json_reader *r, const json_t *result, tune_error *err)
{
    const char *name = text_member(result, "KernelName"),
               *first = text_member(r->heading, "kernel_name");
    if (*first && strcmp(name, first) != 0)
        return fail(err, TUNE_BAD_INPUT,
                    "its KernelName is not that of the first result; keep one kernel's results");
    return *first || json_object_set_new(r->heading, "kernel_name", json_string(name)) == 0
               ? TUNE_OK
               : fail_no_memory(err);
}

static tune_status read_configuration(json_reader *r, const json_t *pairs, tune_error *err)
{
    if (!json_is_array(pairs))
        return fail(err, TUNE_BAD_INPUT, "a result has no Configuration, so this is not KTT's");
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        const json_t *pair = json_array_get(pairs, i);
        const char *name = text_member(pair, "Name");
        if (!*name)
            return fail(err, TUNE_BAD_INPUT, "a parameter has no Name");
        TRY(read_tunable(r, name, json_object_get(pair, "Value"), err));
    }
    return TUNE_OK;
}

/* A result may be of several launches. */
static tune_status read_energy(json_reader *r, const json_t *launches, tune_error *err)
{
    double total = 0;
    for (size_t i = 0; i < json_array_size(launches); i++)
        total +=
            json_number_value(json_object_get(json_array_get(launches, i), "EnergyConsumption"));
    return total > 0 ? read_metric(r, "EnergyConsumption", total, err) : TUNE_OK;
}

static tune_status read_result(json_reader *r, const json_t *result, tune_error *err)
{
    const json_t *metadata = json_object_get(r->heading, "Metadata");
    TRY(read_configuration(r, json_object_get(result, "Configuration"), err));
    TRY(read_kernel_name(r, result, err));
    if (!r->ignores_device && *text_member(metadata, "Device"))
        TRY(read_reserved(r, COLUMN_DEVICE, json_object_get(metadata, "Device"), err));
    const int verdict = text_index(text_member(result, "Status"), statuses, VERDICT_COUNT);
    if (verdict < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "the Status is '%.40s'; expected Ok, ComputationFailed, ValidationFailed, "
                    "CompilationFailed or DeviceLimitsExceeded",
                    text_member(result, "Status"));
    const double ms = ms_per_unit(text_member(metadata, "TimeUnit"));
    if (ms == 0)
        return fail(err, TUNE_BAD_INPUT,
                    "the TimeUnit is '%.40s'; expected one such as Microseconds",
                    text_member(metadata, "TimeUnit"));
    double duration = 0;
    if (verdict == VERDICT_OK &&
        !read_json_number(json_object_get(result, "TotalDuration"), &duration))
        return fail(err, TUNE_BAD_INPUT, "the result is Ok, but has no TotalDuration");
    TRY(read_compile_time(r, ms * json_number_value(json_object_get(result, "CompilationOverhead")),
                          err));
    TRY(read_energy(r, json_object_get(result, "ComputationResults"), err));
    return finish_result(r, result, verdict, ms * duration, err);
}

void ktt_read_results(json_reader *r)
{
    if (stream_enter(&r->stream, '[', "KTT's Results"))
        while (stream_next_item(&r->stream))
            take_result(r, read_result);
}
