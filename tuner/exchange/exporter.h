/* exporter.h - what the writers of `tune export` share. */
#ifndef EXCHANGE_EXPORTER_H
#define EXCHANGE_EXPORTER_H

#include "base/map.h"
#include "db/rows.h"
#include "exchange/export.h"

typedef struct exporter exporter;
typedef tune_status format_writer(exporter *e, tune_error *err);

struct exporter {
    const export_options *options;
    format_writer *write;
    const export_source *kernel;
    const spec_info *info;
    buffer problems;          /* of stored_problem: those to be written, at least one */
    buffer names;             /* of const char *: the tunables of all variants, once each */
    buffer tunable_positions; /* of int, by variant and name; -1 if the variant lacks it */
    size_t own_values[MAX_VARIANTS][MAX_TUNABLES]; /* any further ones are from --set */
    bool has_added_values;
    buffer metrics;       /* items: the names of those that any row has */
    objective objective;  /* that the rows are ranked by; the time if none has that metric */
    buffer flaky_configs; /* items of JSON: those that are wrong now and then */
    map flaky_points;     /* the same, as points */

    const char *path; /* of the file being written, for a format that is not text */
    FILE *file;       /* where a text format goes */
    buffer out;       /* text that is not yet written to `file` */
};

/* Fills in the rest from e->kernel. The caller ends *e with exporter_free, even on failure. */
tune_status exporter_prepare(exporter *e, tune_error *err);
void exporter_free(exporter *e);

/* Adds to `points` the point of each configuration in `configs`, whose items are JSON. */
tune_status export_add_points(const exporter *e, const buffer *configs, map *points,
                              tune_error *err);

#define FOR_EACH_PROBLEM(p, e)                                                                     \
    for (const stored_problem *(p) = ITEMS(stored_problem, &(e)->problems);                        \
         (p) < ITEMS(stored_problem, &(e)->problems) + ITEM_COUNT(stored_problem, &(e)->problems); \
         (p)++)

typedef struct {
    const stored_problem *problem;
    const full_row *stored;
    const metric *metrics;
    int metric_count;
    size_t number; /* within the problem, from 0 */
    point point;
    choice choice;
    const variant *variant;
} export_row;

typedef tune_status export_visitor(exporter *e, const export_row *row, void *context,
                                   tune_error *err);

/* Visits the winner, the rest by time, then the failures, and flushes e->out as it fills.
 * A flaky configuration's times are shown as failures, so that no reader takes it for the best. */
tune_status export_each_row(exporter *e, const stored_problem *p, row_kinds kinds,
                            export_visitor *visit, void *context, tune_error *err);
tune_status export_flush(exporter *e, tune_error *err);

static inline size_t name_count(const exporter *e)
{
    return ITEM_COUNT(const char *, &e->names);
}

static inline const char *name_at(const exporter *e, size_t position)
{
    return ITEMS(const char *, &e->names)[position];
}

/* The value of the tunable at that position among e->names; NULL if the row's variant lacks it. */
const value *export_value(const exporter *e, const export_row *row, size_t position);

/* Appends the names of the tunables whose values in this row were added with --set, with spaces
 * between them. If there are any, `before` and `after` go around them. */
void write_added_names(exporter *e, const export_row *row, const char *before, const char *after);

/* Appends the objective as a JSON string that --objective would take, after `key`, unless it is the
 * time. */
void write_objective(exporter *e, const char *key);

/* Writes milliseconds in the fewest digits that read back as the same time, always with a point. */
void write_ms(double time_us, buffer *out);

#endif
