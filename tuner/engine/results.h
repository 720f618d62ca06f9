/* results.h - what the reports of an ended run come to: a result for each size, why those that
 * failed did, and one status for the whole. */
#ifndef ENGINE_RESULTS_H
#define ENGINE_RESULTS_H

#include "base/arena.h"
#include "engine/reporter.h"
#include "engine/summary.h"

/* All zero is none. They point into the reports that they were made from. */
typedef struct {
    tune_result *items;
    size_t count;
    arena memory;
} run_results;

/* Call it while the backends and the database are still open. It tells `to` of each failure, and
 * returns the gravest, or TUNE_OK if there is none. End *out with results_free either way. */
tune_status results_conclude(const run_summary *run, const reporter *to, run_results *out,
                             tune_error *err);
void results_free(run_results *results);

#endif
