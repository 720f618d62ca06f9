/* boosting.h - fits a selector's trees by gradient boosting, on a thread of its own. The same times
 * always give the same trees. */
#ifndef ENGINE_COVER_BOOSTING_H
#define ENGINE_COVER_BOOSTING_H

#include "base/cancel.h"
#include "engine/cover/timings.h"

typedef struct boosting boosting;

/* Starts a fit to all but the fold `left_out`. It copies what it needs of `t`, and borrows
 * `cancel`, which may be NULL. The caller ends *out with boosting_destroy, even on failure. */
tune_status boosting_start(const timings *t, int left_out, const cancel_flag *cancel,
                           boosting **out, tune_error *err);

bool boosting_is_done(const boosting *b);

/* Waits for the fit, and replaces `trees` (of selector_tree) with its own. Once only. `seconds`,
 * which may be NULL, is how long it took. */
tune_status boosting_finish(boosting *b, buffer *trees, double *seconds, tune_error *err);

void boosting_destroy(boosting *b); /* accepts NULL; stops a fit that is running */

#endif
