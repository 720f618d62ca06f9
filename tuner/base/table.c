#include "base/table.h"

#include <stdarg.h>
#include <string.h>

void table_cell(table *t, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(&t->cells, format, args);
    va_end(args);
    buffer_add_item(&t->cells, "");
}

void table_cells(table *t, const char *cells)
{
    for (const char *end = cells; *end; cells = end + 1) {
        end = strchrnul(cells, '|');
        table_cell(t, "%.*s", (int)(end - cells), cells);
    }
}

void table_heading(table *t, const char *headings)
{
    table_cells(t, headings);
    table_end_row(t);
}

void table_end_row(table *t)
{
    buffer_add_item(&t->cells, "\n");
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text++)
        width += ((unsigned char)*text & 0xc0) != 0x80;
    return width;
}

/* A width of 0 marks a column that is left out. */
static void measure(const table *t, int widths[MAX_COLUMNS])
{
    bool used[MAX_COLUMNS] = {false}, in_heading = true;
    int column = 0;
    FOR_EACH_ITEM (cell, &t->cells) {
        if (strcmp(cell, "\n") == 0) {
            in_heading = false;
            column = 0;
        } else if (column < MAX_COLUMNS) {
            used[column] |= !in_heading && *cell;
            widths[column] = width_of(cell) > widths[column] ? width_of(cell) : widths[column];
            column++;
        }
    }
    for (int i = 0; i < MAX_COLUMNS; i++)
        widths[i] *= used[i];
}

static void expand_alignment(const table *t, const char *pattern, char out[MAX_COLUMNS + 1])
{
    int further = 1 - (int)strlen(pattern), count = 0;
    FOR_EACH_ITEM (cell, &t->cells) {
        if (strcmp(cell, "\n") == 0)
            break;
        further++;
    }
    for (; *pattern; pattern++)
        for (int i = *pattern == '*' ? further : 1; i > 0 && count < MAX_COLUMNS; i--)
            out[count++] = *pattern == 'l' ? 'l' : 'r';
    out[count] = '\0';
}

tune_status table_write(table *t, const char *pattern, FILE *out, tune_error *err)
{
    char alignment[MAX_COLUMNS + 1] = "";
    expand_alignment(t, pattern, alignment);
    int widths[MAX_COLUMNS] = {0};
    measure(t, widths);
    SCOPED(buffer) cells = t->cells;
    *t = (table){0};
    int column = 0, spaces = 0; /* they are printed only when text follows them */
    FOR_EACH_ITEM (cell, &cells) {
        if (strcmp(cell, "\n") == 0) {
            fputc('\n', out);
            column = spaces = 0;
            continue;
        }
        const int at = column++;
        if (at >= (int)strlen(alignment) || widths[at] == 0)
            continue;
        const int padding = widths[at] - width_of(cell);
        spaces += alignment[at] == 'r' ? padding : 0;
        if (*cell)
            fprintf(out, "%*s%s", spaces, "", cell);
        spaces = (*cell ? 0 : spaces) + 2 + (alignment[at] == 'r' ? 0 : padding);
    }
    return buffer_status(&cells, err);
}
