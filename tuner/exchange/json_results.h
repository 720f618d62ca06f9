/* json_results.h - what T4 and Kernel Tuner caches share, in reading and in writing. What they have
 * no place for is written under keys that begin with "tune_", which other programs ignore. */
#ifndef EXCHANGE_JSON_RESULTS_H
#define EXCHANGE_JSON_RESULTS_H

#include "db/result_table.h"
#include "exchange/exporter.h"
#include "exchange/json_stream.h"

typedef struct {
    json_stream stream;
    json_t *heading;     /* the file's members other than its results */
    result_table *table; /* borrowed */
    map columns;         /* positions in the table, by meaning and name */
    buffer spelling;     /* of the cell that is being set */
    size_t bytes;        /* of the cells' text so far */
    bool is_own_export;  /* a `tune_problem` shows that tune wrote the file */
} json_reader;

/* "" unless the object has a string under that key. */
const char *text_member(const json_t *object, const char *key);

/* Takes a number, a string of one, or null, which gives 0. */
bool read_json_number(const json_t *json, double *out);

/* Empties the table, and gives it the columns that every result has. */
tune_status start_results(json_reader *r, tune_error *err);

/* Adds a row for the stream's next value, and has `read` fill it. An error goes to the stream. */
typedef tune_status result_reader(json_reader *r, const json_t *result, tune_error *err);
void take_result(json_reader *r, result_reader *read);

/* These fill the table's last row, and add columns as they appear. */
tune_status read_tunable_value(json_reader *r, const json_t *config, const char *name,
                               tune_error *err);
tune_status read_tune_problem(json_reader *r, const json_t *parent, tune_error *err);
tune_status finish_result(json_reader *r, const json_t *result, verdict verdict, double time_ms,
                          tune_error *err);

void write_tune_problem(const stored_problem *p, buffer *out); /* as a member, with its key */
void write_samples_in_ms(const full_row *row, buffer *out);    /* as a list */
void write_result_end(exporter *e, const export_row *row);     /* up to the closing brace */

#endif
