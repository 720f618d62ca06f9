/* result_table.h - a file of results as rows of typed cells, whatever its format. The readers of
 * csv.h and formats/ fill it; recording.h makes sense of it. */
#ifndef DB_RESULT_TABLE_H
#define DB_RESULT_TABLE_H

#include "base/arena.h"
#include "model/value.h"

/* What a column can hold other than a tunable's values. */
typedef enum {
    COLUMN_TIME_MS,
    COLUMN_DEVICE,
    COLUMN_ARCH,
    COLUMN_SMS,
    COLUMN_SIZE,
    COLUMN_CACHE,
    COLUMN_VARIANT,
    COLUMN_STATUS,
    COLUMN_ADDED_BY_SET,
    COLUMN_BASELINE,
    COLUMN_BASELINE_MS,
    COLUMN_TUNED_BASELINE_MS,
    COLUMN_COMPILE_MS,
    COLUMN_OTHER /* none of these, and how many they are */
} column_meaning;
extern const char *const column_meaning_names[COLUMN_OTHER];

/* A CSV heading such as "cache" has a meaning, yet a tunable may also have that name. */
typedef struct {
    const char *name; /* "" if no tunable can be in it */
    column_meaning meaning;
    bool is_reserved; /* it is a tunable's only if a spec has one of exactly this name */
} result_column;

/* A metric's column is reserved, and is named METRIC_HEADING and then the metric. In CSV, "min:" or
 * "max:" in its place marks the objective. */
#define METRIC_HEADING "metric:"
const char *result_column_metric(const result_column *column); /* the metric's name, or NULL */

typedef struct {
    value value;
    const char *text; /* the value as the file spells it */
    bool is_empty;    /* the file has nothing here; the value and the text are then "" */
} result_cell;

typedef struct {
    int line;     /* where it begins in the file */
    int width;    /* how many cells it has, which may differ from the number of columns */
    size_t first; /* the position of its first cell */
} result_row;

enum { RECENT_CELLS = 4096 };

/* All zero is empty. Every text that it hands out lasts until result_table_free. */
typedef struct {
    const char *name; /* of the file, for messages; borrowed */
    char separator;   /* between the cells of a CSV file; 0 for other formats */
    int header_line;
    buffer columns; /* of result_column */
    buffer rows;    /* of result_row */
    buffer cells;   /* of const struct stored_cell *, row after row; NULL for an empty one */
    arena memory;
    const struct stored_cell *recent[RECENT_CELLS]; /* by hash, so that equal cells share memory */
} result_table;

void result_table_free(result_table *t); /* leaves it empty */

/* Copies the column's name. */
tune_status result_table_add_column(result_table *t, result_column column, tune_error *err);

/* Adds a row of `width` empty cells. */
tune_status result_table_add_row(result_table *t, int line, int width, tune_error *err);

/* Fills a cell of the last row, which it widens if need be. It copies `text`, which spells `v`. */
tune_status result_table_set(result_table *t, int column, value v, const char *text,
                             tune_error *err);

/* The cell is empty for a column that the row does not have, such as -1. */
result_cell result_table_cell(const result_table *t, const result_row *row, int column);

static inline int result_table_width(const result_table *t)
{
    return (int)ITEM_COUNT(result_column, &t->columns);
}

static inline result_column *result_table_column(const result_table *t, int position)
{
    return &ITEMS(result_column, &t->columns)[position];
}

#endif
