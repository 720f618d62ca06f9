/* import_kernel.h - which kernel a file's rows belong to: one with a spec, or a bare one. */
#ifndef EXCHANGE_IMPORT_KERNEL_H
#define EXCHANGE_IMPORT_KERNEL_H

#include "db/formats/result_file.h"
#include "db/kernels.h"
#include "exchange/import.h"

typedef struct {
    spec *spec;
    kernel_ref stored; /* what the database has under the spec's label; all zero if nothing */
} import_target;

/* `d` is NULL if there is no database yet. The caller closes out->spec, even on failure. */
tune_status import_target_find(const import_options *options, result_file *file, db *d,
                               import_target *out, tune_error *err);

/* Whether no other process has stored the kernel since the target was found. */
tune_status import_target_is_current(const import_target *t, db *d, bool *is_current,
                                     tune_error *err);

#endif
