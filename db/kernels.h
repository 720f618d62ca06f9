/* kernels.h - the specs that a database holds, and which rows are current under them. */
#ifndef DB_KERNELS_H
#define DB_KERNELS_H

#include "base/bundle.h"
#include "db/db.h"
#include "model/device.h"
#include "model/outcome.h"

struct stored_problem;

typedef struct {
    const char *label, *name, *options; /* as in spec_info */
    const bundle *files;

    /* Whether these files would give `code` for the configuration. Rows come grouped by size. */
    tune_status (*is_current)(void *context, const device *device, const size *size,
                              const char *config, uint64_t code, bool *current, tune_error *err);

    /* Brings the metrics of a timed row up to date. Without `has_metrics`, it adds none. */
    tune_status (*derive_metrics)(void *context, const struct stored_problem *problem,
                                  const char *config, outcome *result, tune_error *err);
    bool has_metrics;
    void *context;
} kernel_code;

typedef struct {
    int64_t id;
    uint64_t files_hash;
} kernel_ref;

/* Makes `code` the kernel's current code. If it differs from the stored code, every row's staleness
 * and metrics are worked out again, and *newly_stale counts the rows that became stale. Call inside
 * a transaction. */
tune_status db_put_kernel(db *d, const kernel_code *code, kernel_ref *out, int64_t *newly_stale,
                          tune_error *err);

/* Works out again which of a problem's rows are stale. Use it when the spec's data files may have
 * changed although its code has not. */
tune_status db_update_staleness(db *d, const kernel_code *code,
                                const struct stored_problem *problem, tune_error *err);

/* Makes current again the stale rows that match `code`. Call inside a transaction, and choose the
 * winners afterwards. */
tune_status db_revive_rows(db *d, const kernel_code *code, int64_t kernel, tune_error *err);

/* Finds a kernel by its label, or by its name and options in any order, defaults spelt out or
 * not. TUNE_NOT_FOUND names the kernels that there are. */
tune_status db_find_kernel(db *d, const char *kernel, int64_t *id, tune_error *err);

/* What spec_load needs. The caller owns *files, which is NULL on failure. `options` may be
 * NULL. */
tune_status db_get_kernel(db *d, int64_t id, bundle **files, buffer *options, tune_error *err);

typedef struct {
    const char *label, *device, *origin;
    int sizes;
} kernel_summary;

typedef tune_status kernel_visitor(const kernel_summary *kernel, void *context, tune_error *err);

/* Visits each kernel, device and origin that has a winner. */
tune_status db_each_kernel(db *d, kernel_visitor *visit, void *context, tune_error *err);

#endif
