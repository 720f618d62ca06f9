#include "db/result_table.h"

#include "base/hash.h"
#include "base/text.h"
#include "model/objective.h"

#include <string.h>

const char *const column_meaning_names[COLUMN_OTHER] = {
    "time_ms",    "device", "arch",         "sms",      "size",        "cache",
    "variant",    "status", "added_by_set", "baseline", "baseline_ms", "tuned_baseline_ms",
    "compile_ms",
};

typedef struct stored_cell {
    value value;
    char text[];
} stored_cell;

const char *result_column_metric(const result_column *column)
{
    return text_starts_with(column->name, METRIC_HEADING) ? column->name + strlen(METRIC_HEADING)
                                                          : objective_after_prefix(column->name);
}

void result_table_free(result_table *t)
{
    buffer_free(&t->columns);
    buffer_free(&t->rows);
    buffer_free(&t->cells);
    arena_free(&t->memory);
    memset(t, 0, sizeof *t);
}

tune_status result_table_add_column(result_table *t, result_column column, tune_error *err)
{
    column.name = arena_text(&t->memory, column.name);
    if (!column.name)
        return fail_no_memory(err);
    buffer_add(&t->columns, &column, sizeof column);
    return buffer_status(&t->columns, err);
}

tune_status result_table_add_row(result_table *t, int line, int width, tune_error *err)
{
    const result_row row = {line, width, ITEM_COUNT(const stored_cell *, &t->cells)};
    if (!buffer_extend(&t->cells, (size_t)width * sizeof(const stored_cell *)))
        return fail_no_memory(err);
    buffer_add(&t->rows, &row, sizeof row);
    return buffer_status(&t->rows, err);
}

/* Most columns repeat a few values, so most cells are stored already. NULL if memory is out. */
static const stored_cell *store_cell(result_table *t, value v, const char *text)
{
    const size_t bytes = strlen(text) + 1;
    const stored_cell **recent = &t->recent[hash_bytes(v.kind, text, bytes) % RECENT_CELLS];
    if (*recent && (*recent)->value.kind == v.kind && strcmp((*recent)->text, text) == 0)
        return *recent;
    stored_cell *cell = arena_array(&t->memory, 1, sizeof *cell + bytes);
    if (!cell)
        return NULL;
    memcpy(cell->text, text, bytes);
    cell->value = v.kind == VALUE_TEXT ? (value){VALUE_TEXT, .text = cell->text} : v;
    return *recent = cell;
}

tune_status result_table_set(result_table *t, int column, value v, const char *text,
                             tune_error *err)
{
    result_row *row = &ITEMS(result_row, &t->rows)[ITEM_COUNT(result_row, &t->rows) - 1];
    for (; row->width <= column; row->width++)
        if (!buffer_extend(&t->cells, sizeof(const stored_cell *)))
            return fail_no_memory(err);
    const stored_cell *cell = store_cell(t, v, text);
    ITEMS(const stored_cell *, &t->cells)[row->first + (size_t)column] = cell;
    return cell ? TUNE_OK : fail_no_memory(err);
}

result_cell result_table_cell(const result_table *t, const result_row *row, int column)
{
    const stored_cell *cell = NULL;
    if (column >= 0 && column < row->width)
        cell = ITEMS(const stored_cell *, &t->cells)[row->first + (size_t)column];
    return cell ? (result_cell){cell->value, cell->text, false}
                : (result_cell){{VALUE_TEXT, .text = ""}, "", true};
}
