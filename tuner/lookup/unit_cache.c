#include "lookup/unit_cache.h"

#include "base/random.h"

#include <stdlib.h>

typedef struct cached_unit {
    point point; /* NO_POINT if `unit` does not hold for other sizes */
    device device;
    unit unit;
} cached_unit;

tune_status unit_cache_get(unit_cache *cache, spec *spec, setting at, const unit **out,
                           tune_error *err)
{
    const point point = point_of_config(&spec_about(spec)->layout, at.config);
    cached_unit **slot = &cache->slots[mix_bits(point) % CACHED_UNITS];
    if (*slot && (*slot)->point == point && device_has_same_facts(&(*slot)->device, at.device)) {
        *out = &(*slot)->unit;
        return TUNE_OK;
    }
    if (!*slot && !(*slot = calloc(1, sizeof **slot)))
        return fail_no_memory(err);
    cached_unit *entry = *slot;
    unit_free(&entry->unit);
    *entry = (cached_unit){.point = NO_POINT, .device = *at.device};
    TRY(spec_unit(spec, at, &entry->unit, err));
    if (!spec_unit_needs_size(spec, at.config->variant))
        entry->point = point;
    *out = &entry->unit;
    return TUNE_OK;
}

void unit_cache_free(unit_cache *cache)
{
    for (size_t i = 0; i < CACHED_UNITS; i++) {
        if (cache->slots[i])
            unit_free(&cache->slots[i]->unit);
        free(cache->slots[i]);
        cache->slots[i] = NULL;
    }
}
