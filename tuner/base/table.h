/* table.h - rows of text, printed in columns. All zero is an empty table. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include "base/buffer.h"

#include <stdio.h>

enum { MAX_COLUMNS = 16 };

typedef struct {
    buffer cells; /* items; a row ends with an item of "\n" */
} table;

/* Adds a whole row, from cells separated by '|'. */
void table_heading(table *t, const char *headings);
void table_cell(table *t, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_end_row(table *t);

/* Writes the table and empties it. `alignment` has an 'l' or an 'r' for each column.
 * The first row is the heading, and a column with nothing under its heading is left out. */
tune_status table_write(table *t, const char *alignment, FILE *out, tune_error *err);

#endif
