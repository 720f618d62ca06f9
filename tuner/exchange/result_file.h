/* result_file.h - whatever `tune import` reads, as a recording of its whole rows. The content tells
 * the formats apart: a recording, a Kernel Tuner cache or T4, each perhaps gzipped or cut short. */
#ifndef EXCHANGE_RESULT_FILE_H
#define EXCHANGE_RESULT_FILE_H

#include "db/csv.h"

typedef struct {
    csv_source source; /* points into the buffers below */
    buffer text, lines;
    char kernel[256]; /* the name that it gives, or "" */
    bool by_tune;     /* it is an export, so that name is a label, options and all */
    char note[512];   /* for the user, if it is cut short; or "" */
} result_file;

/* What the user has said, and so need not come from a Kernel Tuner cache. */
typedef struct {
    bool device, size;
} overrides;

/* Borrows `path`. The caller ends *out with result_file_free, even on failure. */
tune_status result_file_read(const char *path, overrides given, result_file *out, tune_error *err);
void result_file_free(result_file *f);

#endif
