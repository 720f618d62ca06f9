/* csv_file.c - a recording that may be cut short. */
#include "db/formats/result_file.h"

#include "base/text.h"
#include "db/csv.h"

#include <string.h>

enum { ROWS_THAT_SHOW_A_FORMAT = 4 };

/* Gives 0 unless the text is digits, a point or a comma, and digits. */
static size_t decimals_of(const char *text)
{
    static const char digits[] = "0123456789";
    text += strspn(text, digits);
    if (*text != '.' && *text != ',')
        return 0;
    const size_t count = strspn(text + 1, digits);
    return text[1 + count] ? 0 : count;
}

/* Whether several cells show that the column's numbers always have the same decimals. */
static bool has_fixed_decimals(const result_table *t, int column)
{
    size_t decimals = 0, numbers = 0;
    for (size_t i = 0; i < ITEM_COUNT(result_row, &t->rows); i++) {
        const result_cell cell = result_table_cell(t, &ITEMS(result_row, &t->rows)[i], column);
        if (cell.is_empty)
            continue;
        if (numbers++ == 0)
            decimals = decimals_of(cell.text);
        if (decimals == 0 || decimals_of(cell.text) != decimals)
            return false;
    }
    return numbers >= ROWS_THAT_SHOW_A_FORMAT;
}

/* A row that has all its cells can only have lost the end of the last one. */
static bool last_row_looks_whole(const result_table *t, char last_byte)
{
    const size_t count = ITEM_COUNT(result_row, &t->rows);
    const int column = result_table_width(t) - 1;
    if (count == 0 || ITEMS(result_row, &t->rows)[count - 1].width <= column)
        return false;
    const char *text = result_table_cell(t, &ITEMS(result_row, &t->rows)[count - 1], column).text;
    const char *heading = result_table_column(t, column)->name;
    if (last_byte == '"' || text_index(text, verdict_names, VERDICT_COUNT) >= 0)
        return true;
    return *text ? has_fixed_decimals(t, column) : !*heading || strcasestr(heading, "baseline");
}

tune_status csv_read_whole_rows(input *in, result_table *out, int *dropped_line, tune_error *err)
{
    *dropped_line = 0;
    TRY(input_read_text(in, err));
    const csv_source source = {buffer_text(&in->bytes), in->path};
    const char *newline = strrchr(source.text, '\n');
    const tune_status status = csv_read(source, out, err);
    if (status == TUNE_NO_MEMORY || !newline || !newline[strspn(newline, "\n \t,;")])
        return status;
    if (status == TUNE_OK && !in->cut_short &&
        last_row_looks_whole(out, source.text[in->bytes.length - 1]))
        return TUNE_OK;
    buffer_truncate(&in->bytes, (size_t)(newline + 1 - source.text));
    *dropped_line = 1;
    for (const char *c = source.text; *c; c++)
        *dropped_line += *c == '\n';
    result_table_free(out);
    return csv_read(source, out, err);
}
