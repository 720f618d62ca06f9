/* table.h - rows of text, printed in columns. All zero is an empty table. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/buffer.h"

#include <stdio.h>

enum { MAX_COLUMNS = 32 };

typedef struct {
    buffer cells; /* items; a row ends with an item of "\n" */
} table;

/* These add cells that are separated by '|'. The second also ends the row. */
void table_cells(table *t, const char *cells);
void table_heading(table *t, const char *headings);
void table_cell(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_end_row(table *t);

/* Writes the table and empties it. `pattern` has an 'l' or an 'r' for each column;
 * a '*' in it stands for as many 'r' as the heading has further cells.
 * The first row is the heading, and a column with nothing under its heading is left out. */
tune_status table_write(table *t, const char *pattern, FILE *out, tune_error *err);

#endif
