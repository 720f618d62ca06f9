/* import.h - storing a file of results in a database: all of it or, on any error, none. */
#ifndef EXCHANGE_IMPORT_H
#define EXCHANGE_IMPORT_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

/* The strings are borrowed for the call. */
typedef struct {
    const char *path, *database;
    const char *kernel;        /* a spec, a built-in or a name; NULL to name it after the file */
    const char *device, *size; /* for a file that does not say them; may be NULL */
    int arch;                  /* likewise; may be 0 */
    notifier notes;
} import_options;

typedef struct {
    spec *spec; /* of the kernel that got the rows */
    size_t rows, failures;
    double best_us; /* 0 unless the file has one device, size and cache mode, and a time there */
} import_result;

/* On success the caller ends out->spec with spec_close. */
tune_status import_file(const import_options *options, import_result *out, tune_error *err);

#endif
