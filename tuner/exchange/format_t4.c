/* format_t4.c - T4, the auto-tuning community's format for results, at schema 1.0.0. */
#include "exchange/formats.h"

#include "base/json_text.h"
#include "base/text.h"

#include <strings.h>

static const char *const invalidity_names[VERDICT_COUNT] = {
    [VERDICT_OK] = "correct",
    [VERDICT_COMPILE_ERROR] = "compile",
    [VERDICT_COMPILE_TIMEOUT] = "compile",
    [VERDICT_OVER_LIMIT] = "constraints",
    [VERDICT_CRASH] = "runtime",
    [VERDICT_TIMEOUT] = "timeout",
    [VERDICT_WRONG_OUTPUT] = "correctness",
    [VERDICT_OUT_OF_BOUNDS] = "correctness",
};

/* Gives 0 for an unknown unit. "miliseconds" is how published files spell it. */
static double ms_per_unit(const char *unit)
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

static tune_status read_result(json_reader *r, const json_t *result, tune_error *err)
{
    json_t *config = json_object_get(result, "configuration");
    if (!json_is_object(config))
        return fail(err, TUNE_BAD_INPUT, "a result has no configuration, so this is not T4");
    for (void *at = json_object_iter(config); at; at = json_object_iter_next(config, at))
        TRY(read_tunable_value(r, config, json_object_iter_key(at), err));
    TRY(read_tune_problem(r, result, err));
    const int verdict =
        text_index(text_member(result, "invalidity"), invalidity_names, VERDICT_COUNT);
    if (verdict < 0)
        return fail(err, TUNE_BAD_INPUT,
                    "invalidity is '%.40s'; expected correct, compile, runtime, timeout, "
                    "correctness or constraints",
                    text_member(result, "invalidity"));
    double time_ms = 0;
    if (verdict == VERDICT_OK)
        TRY(read_time(r->heading, result, &time_ms, err));
    return finish_result(r, result, verdict, time_ms, err);
}

void t4_read_results(json_reader *r)
{
    if (stream_enter(&r->stream, '[', "T4's results"))
        while (stream_next_item(&r->stream))
            take_result(r, read_result);
}

static tune_status write_result(exporter *e, const export_row *row, void *problem, tune_error *err)
{
    const full_row *r = row->stored;
    buffer *out = &e->out;
    TRY(buffer_status(problem, err));
    const bool is_first = row->number == 0 && row->problem == ITEMS(stored_problem, &e->problems);
    buffer_add_text(out, is_first ? "\n{\"configuration\":" : ",\n{\"configuration\":");
    buffer_add_text(out, r->config);
    buffer_add_text(out, ",\"times\":{\"runtimes\":");
    write_samples_in_ms(r, out);
    buffer_add_text(out, "},\"invalidity\":\"");
    buffer_add_text(out, invalidity_names[r->verdict]);
    if (r->verdict == VERDICT_OK) {
        buffer_add_text(out,
                        "\",\"correctness\":1,\"measurements\":[{\"name\":\"time\",\"value\":");
        write_ms(r->time_us, out);
        buffer_add_text(out, ",\"unit\":\"ms\"}");
    } else {
        buffer_add_text(out, "\",\"correctness\":0,\"measurements\":[");
    }
    buffer_add_text(out, "],\"objectives\":[\"time\"],");
    buffer_add_text(out, buffer_text(problem));
    write_result_end(e, row);
    return TUNE_OK;
}

tune_status export_t4(exporter *e, tune_error *err)
{
    if (ITEM_COUNT(stored_problem, &e->problems) > 1)
        notify_note(
            &e->options->notes,
            "other programs take T4 for one device and size; --device and --size choose them");
    buffer_add_text(&e->out, "{\"schema_version\":\"1.0.0\","
                             "\"metadata\":{\"timeunit\":\"milliseconds\",\"kernel_name\":");
    write_json_text(e->info->label, &e->out);
    buffer_add_text(&e->out, "},\"results\":[");
    FOR_EACH_PROBLEM (p, e) {
        SCOPED(buffer) problem = {0};
        write_tune_problem(p, &problem);
        TRY(export_each_row(e, p, ALL_ROWS, write_result, &problem, err));
    }
    buffer_add_text(&e->out, "\n]}\n");
    return TUNE_OK;
}
