/* replay_backend.h - the backend that answers from a recording. */
#ifndef ENGINE_REPLAY_BACKEND_H
#define ENGINE_REPLAY_BACKEND_H

#include "engine/backend.h"

typedef struct {
    const char *path;   /* NULL for the recording that the spec names */
    const char *device; /* which card, if it holds several; may be NULL */
    cache_mode cache;
    bool any_cache; /* take the other mode if it holds only that */
} replay_options;

/* Borrows `spec`. If `sizes` (an array of size) is empty, the recorded sizes are put in it.
 * The caller ends *out with backend_destroy, even on failure. */
tune_status replay_backend_create(spec *spec, const replay_options *options, buffer *sizes,
                                  backend **out, tune_error *err);

#endif
