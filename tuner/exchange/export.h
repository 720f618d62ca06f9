/* export.h - writing a stored kernel's results for another program, whole or not at all. */
#ifndef EXCHANGE_EXPORT_H
#define EXCHANGE_EXPORT_H

#include "base/notifier.h"
#include "db/db.h"
#include "lua/spec/spec.h"

#include <stdio.h>

/* All pointers are borrowed for the call. */
typedef struct {
    const char *format; /* csv, json, t4, kernel-tuner, db or header */
    const char *path;   /* a file, a pipe or a device; NULL to write to `stream` */
    FILE *stream;
    /* Whether the shown problems were chosen by device, cache mode or size. The format db holds
     * other problems too, but keeps to these choices. */
    bool one_device, one_cache, one_size;
    notifier notes;
} export_options;

typedef struct {
    db *db; /* in a transaction, which the export may end */
    int64_t id;
    spec *spec;
    const buffer *problems; /* of stored_problem: all of the kernel's; at least one is shown */
} export_source;

/* Refuses an unknown format, or one that needs a path and has none, with no need of a database. */
tune_status export_check_options(const export_options *options, tune_error *err);

/* Writes the results of the problems that are shown. */
tune_status export_kernel(const export_source *kernel, const export_options *options,
                          tune_error *err);

/* Refuses to write over `source` or any other database. Sets *is_stream for a pipe, a device or the
 * like, which must be written to directly, as a rename would replace it. */
tune_status output_check(const char *path, const db *source, bool *is_stream, tune_error *err);

/* Has `write` fill what is at `path`, which output_check has passed. A plain file is replaced whole
 * or not at all: `to` is then a new file beside it, which is at `opened`. */
typedef tune_status output_writer(FILE *to, const char *opened, void *context, tune_error *err);
tune_status output_write(const char *path, bool is_stream, output_writer *write, void *context,
                         tune_error *err);

#endif
