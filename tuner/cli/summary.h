/* summary.h - what a run found, on stdout. */
#ifndef CLI_SUMMARY_H
#define CLI_SUMMARY_H

#include "engine/run.h"

typedef struct {
    const spec_info *kernel;
    const backend *backend;     /* the first */
    const size_report *reports; /* as run_tuning fills them */
    size_t count;               /* for each backend */
    double seconds;
    bool is_narrowed; /* by --set */
} run_summary;

tune_status summary_print(const run_summary *s, tune_error *err);
tune_status summary_print_json(const run_summary *s, tune_error *err);

#endif
