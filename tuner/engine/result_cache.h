/* result_cache.h - first looks by CUBIN and launch plan, so that configurations which differ in
 * neither are measured once. All zero is empty. */
#ifndef ENGINE_RESULT_CACHE_H
#define ENGINE_RESULT_CACHE_H

#include "base/buffer.h"
#include "base/map.h"
#include "model/outcome.h"

typedef struct {
    outcome result;
    int card; /* as in entrant */
} twin;

typedef struct {
    map by_key;
    buffer known;
} twins;

const twin *twins_find(const twins *t, uint64_t key); /* or NULL */

/* Replaces what was known. A flagged time is left out. */
tune_status twins_add(twins *t, uint64_t key, const twin *first_look, tune_error *err);
void twins_free(twins *t); /* leaves it empty */

#endif
