/* result_file.h - whatever `tune import` reads, as a table of its whole rows. The content tells the
 * formats apart: CSV, a Kernel Tuner cache or T4, each perhaps gzipped or cut short. */
#ifndef EXCHANGE_RESULT_FILE_H
#define EXCHANGE_RESULT_FILE_H

#include "db/result_table.h"
#include "exchange/import.h"

typedef struct {
    result_table table;
    char kernel[256];   /* the name that it gives, or "" */
    bool is_own_export; /* tune wrote it, so that name includes the kernel's options */
} result_file;

/* Reads options->path, which it borrows, and gives a note if that is cut short. The caller ends
 * out->table with result_table_free, even on failure. */
tune_status result_file_read(const import_options *options, result_file *out, tune_error *err);

#endif
