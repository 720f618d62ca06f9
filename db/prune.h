/* prune.h - removing what no lookup of the current code reads, or a whole kernel. */
#ifndef DB_PRUNE_H
#define DB_PRUNE_H

#include "base/map.h"
#include "db/db.h"

typedef enum {
    PRUNED_ROWS,
    PRUNED_CHECKS, /* with the records of served sizes */
    PRUNED_PROBES,
    PRUNED_SELECTORS,
    PRUNED_MERGE_RECORDS,
    PRUNED_OTHER, /* what only refers to the above */
    PRUNED_KINDS
} pruned_kind;

typedef struct {
    int64_t id;
    char label[256];
    int64_t removed[PRUNED_KINDS];
} pruned_kernel;

/* Begins a transaction, for db_end, and appends a pruned_kernel for each kernel. */
tune_status prune_begin(db *d, buffer *kernels, tune_error *err);

/* Removes the stale rows, and what is of any spec but the one whose spec_own_hash is `spec`. */
tune_status prune_stale(db *d, pruned_kernel *k, uint64_t spec, tune_error *err);
tune_status prune_kernel(db *d, pruned_kernel *k, tune_error *err);

/* Removes the CUBINs of every unit that is not a key of `used`. */
tune_status prune_programs(db *d, const map *used, int64_t *removed, tune_error *err);

/* Gives the file's free pages back to the system, if it has any. Call outside a transaction. */
tune_status db_shrink(db *d, tune_error *err);
tune_status db_file_bytes(db *d, int64_t *out, tune_error *err);

#endif
