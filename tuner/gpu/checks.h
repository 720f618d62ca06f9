/* checks.h - which checks a kernel goes through, and which kernel is blamed for what they find.
 * Each skips a kernel that has failed already. */
#ifndef GPU_CHECKS_H
#define GPU_CHECKS_H

#include "gpu/harness.h"

/* Checks one launch, which also gives the kernel a rough time. */
tune_status check_first(harness *h, measured_kernel *k, tune_error *err);

/* Checks the entrants again, launched as they were just timed. `was_alone` says that the race had
 * one entrant and no baseline. */
tune_status check_after_timing(harness *h, measured_kernel *entrants, bool was_alone,
                               tune_error *err);

/* Checks with every poison, in batches, under background load, and next to unmapped memory. */
tune_status check_deeply(harness *h, measured_kernel *k, tune_error *err);

/* A short form of check_deeply, for the faults that depend on the size. */
tune_status check_at_awkward_size(harness *h, measured_kernel *k, tune_error *err);

#endif
