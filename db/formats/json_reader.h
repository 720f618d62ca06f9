/* json_reader.h - what the readers of T4, Kernel Tuner caches and KTT's results share. Keys that
 * begin with "tune_" are those of our own exports. */
#ifndef DB_FORMATS_JSON_READER_H
#define DB_FORMATS_JSON_READER_H

#include "base/json_text.h"
#include "base/map.h"
#include "db/formats/json_stream.h"
#include "db/result_table.h"
#include "model/outcome.h"

typedef struct {
    json_stream stream;
    json_t *heading;     /* the file's members other than its results, and what those add */
    result_table *table; /* borrowed */
    map columns;         /* positions in the table, by meaning and name */
    buffer spelling;     /* of the cell that is being set */
    size_t bytes;        /* of the cells' text so far */
    uint64_t hash;       /* likewise */
    bool is_own_export;  /* a `tune_problem` shows that tune wrote the file */
    bool ignores_device, ignores_size; /* those of the heading */
} json_reader;

/* Takes a number, a string of one, or null, which gives 0. */
bool read_json_number(const json_t *json, double *out);

double ms_per_unit(const char *unit); /* 0 if it is unknown */

/* Empties the table, and gives it the columns that every result has. */
tune_status start_results(json_reader *r, tune_error *err);

/* Adds a row for the stream's next value, and has `read` fill it. An error goes to the stream. */
typedef tune_status result_reader(json_reader *r, const json_t *result, tune_error *err);
void take_result(json_reader *r, result_reader *read);

/* These fill the table's last row, and add columns as they appear. */
tune_status read_reserved(json_reader *r, column_meaning meaning, const json_t *json,
                          tune_error *err); /* NULL and null leave the cell empty */
tune_status read_tunable(json_reader *r, const char *name, const json_t *json, tune_error *err);
tune_status read_tunable_value(json_reader *r, const json_t *config, const char *name,
                               tune_error *err);
tune_status read_tune_problem(json_reader *r, const json_t *parent, tune_error *err);
tune_status read_compile_time(json_reader *r, double ms, tune_error *err);
tune_status read_metric(json_reader *r, const char *name, double number, tune_error *err);
tune_status finish_result(json_reader *r, const json_t *result, verdict verdict, double time_ms,
                          tune_error *err);

/* kernel_tuner.c */

extern const char *const kernel_tuner_failures[VERDICT_COUNT];
bool kernel_tuner_reserves(const char *key); /* of a row, so it is no tunable and no metric */
bool kernel_tuner_size(const json_t *problem_size,
                       size *out); /* false for "callable" or the like */

/* The stream must be at the value of "cache". If the heading names no tunables yet, it skips the
 * rows and gives false. */
bool kernel_tuner_read_cache(json_reader *r);

/* t4.c */

extern const char *const t4_invalidities[VERDICT_COUNT];
void t4_read_results(json_reader *r);    /* the stream must be at the value of "results" */
bool t4_is_in_ms(const json_t *heading); /* whether it leaves the times in milliseconds */

/* ktt.c */

void ktt_read_results(json_reader *r); /* the stream must be at the value of "Results" */

#endif
