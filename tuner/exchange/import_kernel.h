/* import_kernel.h - which kernel a file's rows belong to: one with a spec, or a bare one. */
#ifndef EXCHANGE_IMPORT_KERNEL_H
#define EXCHANGE_IMPORT_KERNEL_H

#include "cli/commands.h"
#include "db/recording.h"
#include "exchange/result_file.h"

/* All zero is empty. */
typedef struct {
    spec *spec;
    recording recording;  /* the file's rows, as that spec's points */
    uint64_t stored_hash; /* of the files that the database had under its label; 0 for none */
    buffer notes;         /* lines for the user */
} import_target;

/* `d` is NULL if there is no database yet. End *out with import_target_free either way. */
tune_status import_target_find(const arguments *args, const result_file *file, db *d,
                               import_target *out, tune_error *err);
void import_target_free(import_target *t); /* leaves it empty */

/* Whether no other process has stored the kernel since the target was found. */
tune_status import_target_holds(const import_target *t, db *d, bool *holds, tune_error *err);

#endif
