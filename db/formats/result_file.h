/* result_file.h - whatever an import or a replay reads, as a table of its whole rows. The content
 * tells the formats apart: CSV, a Kernel Tuner cache, T4 or KTT's JSON, each perhaps gzipped or cut
 * short. */
#ifndef DB_FORMATS_RESULT_FILE_H
#define DB_FORMATS_RESULT_FILE_H

#include "base/input.h"
#include "base/notifier.h"
#include "db/result_table.h"
#include "model/outcome.h"

typedef struct {
    const char *path;                  /* the table borrows it */
    bool ignores_device, ignores_size; /* leave out those that a JSON file's heading gives */
    bool trusts_last_line; /* of a CSV file, which is then refused if its gzip is cut short */
    notifier notes;        /* is told if the file is cut short */
} result_source;

/* All zero is empty. */
typedef struct {
    result_table table;
    uint64_t hash;        /* of its rows; 0 for CSV without trusts_last_line */
    char kernel[256];     /* the name that it gives, or "" */
    bool is_own_export;   /* tune wrote it, so that name includes the kernel's options */
    buffer objectives;    /* items: each "NAME", or "min:NAME" or "max:NAME" if the file says so */
    buffer cache_heading; /* of a Kernel Tuner cache: what its script compares, as JSON */
} result_file;

/* The caller ends *out with result_file_free, even on failure. */
tune_status result_file_read(const result_source *source, result_file *out, tune_error *err);
void result_file_free(result_file *file); /* leaves it empty */

/* For a replay: gives a note if the file's objective is not the time. */
void result_file_note_objective(const result_file *file, const notifier *notes);

/* Reads the rest of `in`. A last line that may be cut short is left out, and *dropped_line is then
 * its number; else 0. The caller ends *out with result_table_free, even on failure. */
tune_status csv_read_whole_rows(input *in, result_table *out, int *dropped_line, tune_error *err);

#endif
