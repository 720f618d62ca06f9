/* import.h - storing files of results in a database: all of them or, on any error, none. */
#ifndef EXCHANGE_IMPORT_H
#define EXCHANGE_IMPORT_H

#include "base/notifier.h"
#include "lua/spec/spec.h"

#define UNKNOWN_DEVICE "unknown GPU" /* that of a file which names none */

/* The strings are borrowed for the call. */
typedef struct {
    const char *const *paths;
    size_t count;
    const char *database;
    const char *kernel;        /* a spec, a built-in or a name; NULL to name it after the file */
    const char *device, *size; /* for a file that does not say them; may be NULL */
    int arch;                  /* likewise; may be 0 */
    const char *objective;     /* as --objective takes it, in place of a file's; may be NULL */
    notifier notes;
} import_options;

typedef struct {
    spec *spec; /* of the kernel that got the rows */
    size_t rows, failures;
    objective objective; /* the kernel's */
    /* Of the best row by that. 0 unless the file has one device, size and cache mode, and such a
     * row. */
    double best_us, best_value;
} import_result;

/* Fills out[i] for each path. On success the caller ends each out[i].spec with spec_close. */
tune_status import_files(const import_options *options, import_result *out, tune_error *err);

#endif
