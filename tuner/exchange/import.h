/* import.h - storing files of results in a database: all of them or, on any error, none. */
#ifndef EXCHANGE_IMPORT_H
#define EXCHANGE_IMPORT_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

/* The strings are borrowed for the call. */
typedef struct {
    const char *const *paths;
    size_t count;
    const char *database;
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

/* Fills out[i] for each path. On success the caller ends each out[i].spec with spec_close. */
tune_status import_files(const import_options *options, import_result *out, tune_error *err);

#endif
