/* unit_cache.h - the compilation units of recently served configurations. A unit seldom depends on
 * the size, and asking the spec each time would be an eighth of a new size's cost. All zero is an
 * empty cache. */
#ifndef LOOKUP_UNIT_CACHE_H
#define LOOKUP_UNIT_CACHE_H

#include "lua/spec/spec.h"

enum { CACHED_UNITS = 1024 };

typedef struct {
    struct cached_unit *slots[CACHED_UNITS];
} unit_cache;

/* As spec_unit, for one spec. The cache owns *out, which lasts until the next call. */
tune_status unit_cache_get(unit_cache *cache, spec *spec, setting at, const unit **out,
                           tune_error *err);
void unit_cache_free(unit_cache *cache);

#endif
