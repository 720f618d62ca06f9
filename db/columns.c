#include "db/columns.h"

#include "base/text.h"

#include <jansson.h>
#include <zlib.h>

static tune_status fail_column(sqlite3_stmt *row, int column, const char *expected, tune_error *err)
{
    return fail(err, TUNE_DATABASE, "%s is damaged: '%.40s' is not a %s",
                sqlite3_db_filename(sqlite3_db_handle(row), "main"), column_text(row, column),
                expected);
}

tune_status column_choice(sqlite3_stmt *row, int column, const char *const *names, size_t count,
                          int *out, tune_error *err)
{
    *out = text_index(column_text(row, column), names, count);
    return *out >= 0 ? TUNE_OK : fail_column(row, column, sqlite3_column_name(row, column), err);
}

tune_status column_modes(sqlite3_stmt *row, int column, cache_mode *cache, origin *origin,
                         tune_error *err)
{
    int found[2];
    TRY(column_choice(row, column, cache_mode_names, CACHE_MODE_COUNT, &found[0], err));
    TRY(column_choice(row, column + 1, origin_names, ORIGIN_COUNT, &found[1], err));
    *cache = found[0];
    *origin = found[1];
    return TUNE_OK;
}

device column_device(sqlite3_stmt *row, int column)
{
    device d = {.arch = sqlite3_column_int(row, column + 1),
                .sms = sqlite3_column_int(row, column + 2),
                .max_shared = sqlite3_column_int(row, column + 3),
                .l2_bytes = sqlite3_column_int64(row, column + 4),
                .memory_bytes = sqlite3_column_int64(row, column + 5)};
    text_copy(d.name, sizeof d.name, column_text(row, column));
    return d;
}

resources column_resources(sqlite3_stmt *row, int column)
{
    return (resources){sqlite3_column_int(row, column), sqlite3_column_int(row, column + 1),
                       sqlite3_column_int(row, column + 2)};
}

tune_status column_size(sqlite3_stmt *row, int column, size *out, tune_error *err)
{
    const bool is_size = size_parse(column_text(row, column), 0, out, NULL) == TUNE_OK;
    return is_size ? TUNE_OK : fail_column(row, column, "size", err);
}

tune_status db_parse_metrics(const char *json, outcome *out, tune_error *err)
{
    json_error_t why;
    json_t *all = json_loads(json, JSON_DECODE_INT_AS_REAL, &why), *number;
    if (!all && json_error_code(&why) == json_error_out_of_memory)
        return fail_no_memory(err);
    bool is_valid = json_is_object(all);
    const char *name;
    json_object_foreach(all, name, number) is_valid &=
        json_is_real(number) && outcome_set_metric(out, name, json_real_value(number));
    json_decref(all);
    return is_valid ? TUNE_OK
                    : fail(err, TUNE_DATABASE,
                           "the database is damaged: '%.40s' is not a set of metrics", json);
}

tune_status column_metrics(sqlite3_stmt *row, int column, outcome *out, tune_error *err)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL)
        return TUNE_OK;
    const tune_status status = db_parse_metrics(column_text(row, column), out, err);
    return status == TUNE_DATABASE ? fail_column(row, column, "set of metrics", err) : status;
}

/* Bytes that do not inflate are left to fail the checksum. */
static tune_status inflate_image(buffer *image, int64_t bytes, tune_error *err)
{
    enum { ZLIB_MOST_RATIO = 1032 };
    if (bytes <= 0 || (uint64_t)bytes / ZLIB_MOST_RATIO > image->length)
        return TUNE_OK;
    SCOPED(buffer) packed = *image;
    *image = (buffer){0};
    uLongf length = (uLongf)bytes;
    Bytef *whole = buffer_extend(image, length);
    const bool has_memory =
        whole && uncompress(whole, &length, ITEMS(Bytef, &packed), packed.length) != Z_MEM_ERROR;
    return has_memory ? TUNE_OK : fail_no_memory(err);
}

tune_status column_program(sqlite3_stmt *row, void *out, tune_error *err)
{
    program *p = out;
    buffer *const parts[] = {&p->names, &p->symbols, &p->image};
    for (int i = 0; i < (int)COUNT(parts); i++) {
        const void *bytes = sqlite3_column_blob(row, i);
        buffer_add(parts[i], bytes, bytes ? (size_t)sqlite3_column_bytes(row, i) : 0);
        TRY(buffer_status(parts[i], err));
    }
    TRY(inflate_image(&p->image, sqlite3_column_int64(row, 4), err));
    if ((uint64_t)sqlite3_column_int64(row, 3) != program_checksum(p))
        program_free(p);
    return TUNE_OK;
}
