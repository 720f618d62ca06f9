/* csv.h - CSV as people and spreadsheets write it, with commas, semicolons or tabs. */
#ifndef DB_CSV_H
#define DB_CSV_H

#include "db/result_table.h"

typedef struct {
    const char *text;
    const char *name; /* for messages */
} csv_source;

/* The first line decides the separator and names the columns. Blank lines are skipped.
 * *out borrows source.name. The caller ends it with result_table_free, even on failure. */
tune_status csv_read(csv_source source, result_table *out, tune_error *err);

/* Appends text as one cell that no spreadsheet takes for a formula. csv_read undoes this. */
void csv_write_text(const char *text, buffer *out);

#endif
