#include "exchange/sheet.h"

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "db/csv.h"
#include "db/recording.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_COLUMNS = 1024 };

static tune_status find_cell(sheet *s, const char *name, bool is_tunable, buffer **out,
                             tune_error *err)
{
    const uint64_t key = hash_text(is_tunable, name);
    size_t position = s->columns.count;
    if (!map_find(&s->columns, key, &position)) {
        if (position == MAX_COLUMNS)
            return fail(err, TUNE_BAD_INPUT, "over the limit of %d tunables in all", MAX_COLUMNS);
        if (is_tunable && (!text_is_one_line(name) || *name == *OWN_COLUMN_MARK))
            return fail(err, TUNE_BAD_INPUT, "a tunable's name is not one that C allows");
        if (!buffer_extend(&s->cells, sizeof(buffer)))
            return fail_no_memory(err);
        TRY(map_put(&s->columns, key, position, err));
        buffer_add_text(&s->header, is_tunable ? "," : "," OWN_COLUMN_MARK);
        (is_tunable ? csv_write_marked : csv_write_text)(name, &s->header);
    }
    *out = &ITEMS(buffer, &s->cells)[position];
    buffer_truncate(*out, 0);
    return TUNE_OK;
}

static tune_status write_cell(const char *name, const json_t *value, buffer *cell, tune_error *err)
{
    if (json_is_integer(value)) {
        buffer_printf(cell, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        buffer_add_text(cell, real_format(json_real_value(value)).text);
    } else if (json_is_boolean(value)) {
        buffer_add_text(cell, json_is_true(value) ? "true" : "false");
    } else if (json_is_string(value) || json_is_null(value)) {
        const char *text = json_is_null(value) ? "None" : json_string_value(value);
        if (!text_is_one_line(text))
            return fail(err, TUNE_BAD_INPUT, "%.60s is not one line of text", name);
        csv_write_marked(text, cell);
    } else {
        char *text = json_dumps(value, 0);
        cell->failed |= !text;
        csv_write_marked(text ? text : "", cell);
        free(text);
    }
    return buffer_status(cell, err);
}

tune_status sheet_set(sheet *s, const char *column, const json_t *value, tune_error *err)
{
    buffer *cell;
    if (!value || json_is_null(value))
        return TUNE_OK;
    TRY(find_cell(s, column, false, &cell, err));
    return write_cell(column, value, cell, err);
}

tune_status sheet_set_tunable(sheet *s, const char *name, const json_t *value, tune_error *err)
{
    buffer *cell;
    TRY(find_cell(s, name, true, &cell, err));
    return write_cell(name, value, cell, err);
}

tune_status sheet_end_row(sheet *s, verdict verdict, double time_ms, int line, tune_error *err)
{
    buffer_printf(&s->rows, "%s,%s", verdict_names[verdict],
                  verdict == VERDICT_OK ? real_format(time_ms).text : "");
    for (size_t i = 0; i < ITEM_COUNT(buffer, &s->cells); i++) {
        buffer *cell = &ITEMS(buffer, &s->cells)[i];
        buffer_add_text(&s->rows, ",");
        buffer_add_text(&s->rows, buffer_text(cell));
        buffer_truncate(cell, 0);
    }
    buffer_add_text(&s->rows, "\n");
    buffer_add(&s->lines, &line, sizeof line);
    if (s->rows.length > MAX_FILE_BYTES)
        return fail(err, TUNE_BAD_INPUT, "the rows are over the limit of 1 GiB for a recording");
    TRY(buffer_status(&s->lines, err));
    return buffer_status(&s->rows, err);
}

tune_status sheet_finish(sheet *s, buffer *text, buffer *lines, tune_error *err)
{
    buffer_printf(text, OWN_COLUMN_MARK "status," OWN_COLUMN_MARK "time_ms%s\n",
                  buffer_text(&s->header));
    buffer_add(text, buffer_text(&s->rows), s->rows.length);
    buffer_add(lines, &(int){1}, sizeof(int));
    buffer_add(lines, buffer_text(&s->lines), s->lines.length);
    text->failed |= s->header.failed || lines->failed;
    sheet_free(s);
    return buffer_status(text, err);
}

void sheet_free(sheet *s)
{
    for (size_t i = 0; i < ITEM_COUNT(buffer, &s->cells); i++)
        buffer_free(&ITEMS(buffer, &s->cells)[i]);
    buffer_free(&s->cells);
    buffer_free(&s->header);
    buffer_free(&s->rows);
    buffer_free(&s->lines);
    map_free(&s->columns);
}
