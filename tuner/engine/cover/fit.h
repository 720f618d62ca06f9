/* fit.h - makes a selector of what a database holds. It needs no GPU, so a merge can call it. */
#ifndef ENGINE_COVER_FIT_H
#define ENGINE_COVER_FIT_H

#include "base/cancel.h"
#include "engine/cover/timings.h"

enum { LEAST_PROBES = 12 }; /* with fewer, the tuned sizes alone may well do better */

/* Fills an empty *out, which gets no members if there are too few probes or none may be served. The
 * caller ends it with selector_free either way. `cancel` may be NULL. */
tune_status selector_fit(const timings *t, const cancel_flag *cancel, selector *out,
                         tune_error *err);

/* Inside a transaction, fits again each of the kernel's selectors whose times have changed. */
tune_status selectors_refit(db *d, spec *spec, int64_t kernel, const cancel_flag *cancel,
                            tune_error *err);

#endif
