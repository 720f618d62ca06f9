/* recording.h - recorded times, as configurations of a kernel. A table of them has a column for
 * each tunable, `time_ms`, and optional others. */
#ifndef DB_RECORDING_H
#define DB_RECORDING_H

#include "base/map.h"
#include "db/csv.h"
#include "db/problems.h"
#include "model/config.h"

typedef struct {
    point point;
    double time_us;
    double compile_s; /* 0 if the row does not say */
    verdict verdict;
    int line;
    size_t row; /* its position in the table */
} recorded_time;

/* The rows of one device, size and cache mode. */
typedef struct {
    stored_problem problem; /* a size of rank 0, or a device named "", where the file has none */
    buffer times;           /* of recorded_time */
    buffer points;          /* of point: the same rows, in the form that a space takes */
    map by_point;           /* positions in `times` */
} recorded_problem;

/* All zero is empty. */
typedef struct {
    buffer problems; /* of recorded_problem, in the order that they appear */
    size_t skipped;  /* rows with a value that the layout does not have */
    int first_skipped_line;
    char first_skipped_cell[128]; /* "BX=48" */
    size_t repeats;               /* rows whose configuration an earlier row has */
    int first_repeat_line;
} recording;

/* Reads the rows as configurations of `layout` at sizes of `rank`. Where a configuration
 * appears twice, the last row counts, unless an earlier one found the code wrong. The caller ends
 * *out with recording_free, even on failure. */
tune_status recording_of_table(const result_table *table, const layout *layout, int rank,
                               recording *out, tune_error *err);
void recording_free(recording *r);

/* NULL if the problem has no row of that configuration. */
const recorded_time *recorded_time_of(const recorded_problem *p, point point);

/* Which problems of a recording to replay. What the recording does not say matches anything. */
typedef struct {
    const char *device, *size; /* NULL for any */
    cache_mode cache;
    bool any_cache; /* the other mode matches too, though `cache` is preferred */
} recording_filter;

/* Gives the first problem that matches. It fails if problems of several cards match or, with
 * `one_problem`, of several sizes or cache modes. `name` is the recording's, for messages. */
tune_status recording_choose(const recording *r, const char *name, const recording_filter *filter,
                             bool one_problem, const recorded_problem **out, tune_error *err);

/* A line for the user about the rows that were skipped or repeated, or "". `layout_source` is what
 * the layout came from, such as "spec". */
typedef struct {
    char text[512];
} recording_note;
recording_note recording_caveat(const recording *r, const char *name, const char *layout_source);

/* Why no spec can have a tunable of this name, as in "is reserved"; NULL if one can. */
const char *why_no_tunable_name(const char *name);

/* The layout of a table that comes with no spec. Every named column that is not reserved is a
 * tunable of each variant that has a value in it. Values are in ascending order. *out lasts as long
 * as the table. Give `left_out` if a spec is to be made of the layout: the columns that cannot be
 * its tunables are then listed there, and values that it cannot have are refused. */
tune_status recording_layout(result_table *table, layout *out, buffer *left_out, tune_error *err);

/* Appends a line "variant:NAME=value" for each value that the column added_by_set marks. */
tune_status recording_added_values(const result_table *table, buffer *lines, tune_error *err);

#endif
