/* result_cache.h - results by problem, CUBIN and launch plan, so that configurations that differ in
 * none of these are measured once. It holds first looks and failures. All zero is empty. */
#ifndef ENGINE_RESULT_CACHE_H
#define ENGINE_RESULT_CACHE_H

#include "base/map.h"
#include "engine/backend.h"

typedef struct {
    map positions;
    buffer results;
} result_cache;

/* Gives a compiled entrant of `j` the result of an equal one, if that can serve for this job. */
void result_cache_answer(const result_cache *cache, const job *j, entrant *e);

/* Keeps the result of an entrant that result_cache_answer has seen, unless it was disturbed. */
tune_status result_cache_add(result_cache *cache, const job *j, const entrant *e, tune_error *err);
void result_cache_free(result_cache *cache); /* leaves it empty */

#endif
