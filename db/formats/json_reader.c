#include "db/formats/json_reader.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_COLUMNS = 1024 };

/* The time that Kernel Tuner gave a failure before it had names for failures. */
#define FAILED_TIME_MS 1e20

bool read_json_number(const json_t *json, double *out)
{
    *out = json_number_value(json);
    return json_is_number(json) || json_is_null(json) ||
           (json_is_string(json) && text_to_real(json_string_value(json), out));
}

/* "miliseconds" is how published files spell it. */
double ms_per_unit(const char *unit)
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

/* A reserved column has no name here, so it never clashes with a tunable's. */
static result_column reserved(column_meaning meaning)
{
    return (result_column){"", meaning, true};
}

static tune_status find_column(json_reader *r, result_column column, size_t *out, tune_error *err)
{
    const uint64_t key = hash_text(column.meaning, column.name);
    if (map_find(&r->columns, key, out))
        return TUNE_OK;
    *out = r->columns.count;
    if (*out == MOST_COLUMNS + 2) /* the status and the time do not count */
        return fail(err, TUNE_BAD_INPUT, "over the limit of %d tunables in all", MOST_COLUMNS);
    if (!text_is_one_line(column.name))
        return fail(err, TUNE_BAD_INPUT, "a tunable's name is not one that C allows");
    TRY(result_table_add_column(r->table, column, err));
    return map_put(&r->columns, key, *out, err);
}

tune_status start_results(json_reader *r, tune_error *err)
{
    const char *name = r->table->name;
    result_table_free(r->table);
    r->table->name = name;
    r->table->header_line = 1;
    r->bytes = r->hash = 0;
    map_free(&r->columns);
    size_t position;
    TRY(find_column(r, reserved(COLUMN_STATUS), &position, err));
    return find_column(r, reserved(COLUMN_TIME_MS), &position, err);
}

void take_result(json_reader *r, result_reader *read)
{
    json_stream *s = &r->stream;
    json_t *result = stream_take(s);
    if (!result)
        return;
    r->is_own_export |= json_object_get(result, "tune_problem") != NULL;
    s->status = result_table_add_row(r->table, s->value_line, result_table_width(r->table), s->err);
    if (s->status == TUNE_OK)
        s->status = read(r, result, s->err);
    if (s->status != TUNE_OK)
        error_prefix(s->err, "%s:%d", s->in->path, s->value_line);
    json_decref(result);
}

static tune_status set_value(json_reader *r, result_column column, value v, tune_error *err)
{
    size_t position;
    TRY(find_column(r, column, &position, err));
    buffer_truncate(&r->spelling, 0);
    value_write(v, &r->spelling);
    TRY(buffer_status(&r->spelling, err));
    r->bytes += r->spelling.length;
    r->hash = hash_text(hash_text(r->hash, column.name), buffer_text(&r->spelling));
    return result_table_set(r->table, (int)position, v, buffer_text(&r->spelling), err);
}

/* Null becomes the text "None", as Python prints it, and a list or an object its JSON. */
static tune_status set_json(json_reader *r, result_column column, const json_t *json,
                            tune_error *err)
{
    value scalar;
    if (!json_is_string(json) && value_of_json(json, &scalar))
        return set_value(r, column, scalar, err);
    const char *text = json_is_null(json) ? "None" : json_string_value(json);
    if (text && !text_is_one_line(text))
        return fail(err, TUNE_BAD_INPUT, "%.60s is not one line of text",
                    column.is_reserved ? column_meaning_names[column.meaning] : column.name);
    char *dumped = text ? NULL : json_dumps(json, 0);
    if (!text && !dumped)
        return fail_no_memory(err);
    const tune_status status =
        set_value(r, column, (value){VALUE_TEXT, .text = text ? text : dumped}, err);
    free(dumped);
    return status;
}

tune_status read_reserved(json_reader *r, column_meaning meaning, const json_t *json,
                          tune_error *err)
{
    return !json || json_is_null(json) ? TUNE_OK : set_json(r, reserved(meaning), json, err);
}

tune_status read_tunable(json_reader *r, const char *name, const json_t *json, tune_error *err)
{
    if (!json)
        return fail(err, TUNE_BAD_INPUT, "there is no value for the tunable %.60s", name);
    if (strcmp(name, "variant") == 0)
        return read_reserved(r, COLUMN_VARIANT, json, err);
    return set_json(r, (result_column){name, COLUMN_OTHER, false}, json, err);
}

tune_status read_tunable_value(json_reader *r, const json_t *config, const char *name,
                               tune_error *err)
{
    const json_t *json = json_object_get(config, name);
    const bool variant_lacks_it = json_is_null(json) && json_object_get(config, "variant");
    return variant_lacks_it ? TUNE_OK : read_tunable(r, name, json, err);
}

tune_status read_tune_problem(json_reader *r, const json_t *parent, tune_error *err)
{
    static const column_meaning members[] = {
        COLUMN_DEVICE, COLUMN_ARCH,     COLUMN_SMS,         COLUMN_SIZE,
        COLUMN_CACHE,  COLUMN_BASELINE, COLUMN_BASELINE_MS, COLUMN_TUNED_BASELINE_MS};
    const json_t *problem = json_object_get(parent, "tune_problem");
    for (size_t i = 0; i < COUNT(members); i++)
        TRY(read_reserved(r, members[i], json_object_get(problem, column_meaning_names[members[i]]),
                          err));
    return TUNE_OK;
}

tune_status read_compile_time(json_reader *r, double ms, tune_error *err)
{
    return ms > 0 && ms < FAILED_TIME_MS
               ? set_value(r, reserved(COLUMN_COMPILE_MS), value_of_number(ms), err)
               : TUNE_OK;
}

/* A profiler can add hundreds of counters. Those must leave room for the tunables. */
tune_status read_metric(json_reader *r, const char *name, double number, tune_error *err)
{
    char heading[sizeof METRIC_HEADING + 200] = METRIC_HEADING;
    text_copy(heading + strlen(heading), sizeof heading - strlen(heading), name);
    const result_column column = {heading, COLUMN_OTHER, true};
    const bool has_room = r->columns.count < MOST_COLUMNS / 2 ||
                          map_find(&r->columns, hash_text(column.meaning, column.name), NULL);
    return has_room && *name && text_is_one_line(name) && isfinite(number)
               ? set_value(r, column, value_of_number(number), err)
               : TUNE_OK;
}

/* NaN arrives here as a time of 0. As when tuning, what is not a time counts as a crash. */
tune_status finish_result(json_reader *r, const json_t *result, verdict verdict, double time_ms,
                          tune_error *err)
{
    if (verdict == VERDICT_OK && (time_ms == 0 || time_ms >= FAILED_TIME_MS))
        verdict = VERDICT_CRASH;
    const int exact = text_index(text_member(result, "tune_status"), verdict_names, VERDICT_COUNT);
    const char *status = verdict_names[verdict != VERDICT_OK && exact > 0 ? exact : (int)verdict];
    TRY(read_reserved(r, COLUMN_ADDED_BY_SET, json_object_get(result, "tune_added_by_set"), err));
    TRY(set_value(r, reserved(COLUMN_STATUS), (value){VALUE_TEXT, .text = status}, err));
    if (verdict == VERDICT_OK)
        TRY(set_value(r, reserved(COLUMN_TIME_MS), value_of_number(time_ms), err));
    r->bytes += r->columns.count;
    if (r->bytes > MAX_FILE_BYTES)
        return fail(err, TUNE_BAD_INPUT, "the rows are over the limit of 1 GiB for a recording");
    return TUNE_OK;
}
