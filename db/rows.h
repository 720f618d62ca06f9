/* rows.h - measurements as exports read them and imports write them. */
#ifndef DB_ROWS_H
#define DB_ROWS_H

#include "db/problems.h"

/* The strings last until the visitor returns, and are "" where there is nothing. */
typedef struct {
    const char *config;     /* JSON */
    const char *samples_us; /* a JSON list of numbers */
    const char *flags, *message;
    verdict verdict;
    double time_us, spread;
    int sample_count;
    resources needs;
    bool finalist, winner;
    int64_t id;
} full_row;

typedef tune_status full_row_visitor(const full_row *row, void *context, tune_error *err);

typedef enum {
    WINNER_ROW = 1,
    OTHER_TIMED_ROWS = 2,
    FAILED_ROWS = 4,
    ALL_ROWS = 7,
    IN_ANY_ORDER = 8 /* the other timed rows need not be sorted, which is quicker */
} row_kinds;

/* Visits current rows in the order that a lookup reads them: the winner, the rest by time, then
 * the failures. */
tune_status db_each_full_row(db *d, int64_t problem, row_kinds kinds, full_row_visitor *visit,
                             void *context, tune_error *err);

/* Lets the handle keep up to 256 MiB of the file in memory, for writing many rows in no order. */
tune_status db_widen_cache(db *d, tune_error *err);

/* Whether the problem has this row, current and with this verdict and time. */
tune_status db_has_row(db *d, int64_t problem, const stored_row *row, bool *has, tune_error *err);

/* Stores p's baselines, if it has any. */
tune_status db_put_baselines(db *d, const stored_problem *p, tune_error *err);

/* Adds to *out the metrics of the row with this id, in a database that has some. */
tune_status db_get_metrics(db *d, int64_t row, outcome *out, tune_error *err);

/* The heading of the kernel's last imported Kernel Tuner cache, as JSON. The first appends it, if
 * there is one. */
tune_status db_get_cache_heading(db *d, int64_t kernel, buffer *out, tune_error *err);
tune_status db_put_cache_heading(db *d, int64_t kernel, const char *json, tune_error *err);

#endif
