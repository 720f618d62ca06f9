/* merge.h - several databases into one. Every rule picks by content alone, so neither the order of
 * the files nor their grouping matters. docs/database.md gives the rules. */
#ifndef DB_MERGE_H
#define DB_MERGE_H

#include "base/cancel.h"
#include "base/notifier.h"
#include "db/db.h"

#include <stdint.h>

/* What a merge needs from its caller, since this folder cannot run specs. `load` loads a kernel's
 * stored spec. With that spec, `revive` does as db_revive_rows, `refit` fits the kernel's selectors
 * to its merged times, and `place` gives a configuration's position in the order that breaks a
 * final's tie. */
typedef struct {
    const char *added_file; /* the file in a spec's bundle that has a line for each added value */
    tune_status (*load)(void *context, db *d, int64_t kernel, tune_error *err);
    tune_status (*revive)(void *context, db *d, int64_t kernel, tune_error *err);
    tune_status (*refit)(void *context, db *d, int64_t kernel, tune_error *err);
    uint64_t (*place)(void *context, const char *config);
    void *context;
    notifier notes;
    const cancel_flag *cancel; /* may be NULL */
} merge_hooks;

/* A kernel whose spec differed between the files. */
typedef struct {
    char label[256];
    char kept_from[512];      /* the path of an input whose spec was kept */
    int64_t went_stale;       /* rows that were current in their own file */
    bool displaced_bare_spec; /* a file had imported it without a spec */
} spec_conflict;

/* The counts are of the whole merged file, except for `added`. */
typedef struct {
    int64_t rows, added, set_aside;
    int64_t unsettled; /* problems that need a final among the merged rows */
    buffer conflicts;  /* of spec_conflict */
} merge_report;

/* Adds the sources, which are only read, to `target`, which may be new or one of them. A failure
 * changes nothing and creates no file. Free out->conflicts either way. */
tune_status db_merge(const char *target, const char *const *sources, size_t count,
                     const merge_hooks *hooks, merge_report *out, tune_error *err);

#endif
