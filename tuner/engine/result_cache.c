#include "engine/result_cache.h"

enum { MOST_REMEMBERED = 1 << 15 }; /* about 25 MB; past it, a twin costs a measurement */

const twin *twins_find(const twins *t, uint64_t key)
{
    size_t position;
    return map_find(&t->by_key, key, &position) ? &ITEMS(twin, &t->known)[position] : NULL;
}

tune_status twins_add(twins *t, uint64_t key, const twin *first_look, tune_error *err)
{
    if (first_look->result.disturbances)
        return TUNE_OK;
    if (ITEM_COUNT(twin, &t->known) == MOST_REMEMBERED)
        twins_free(t);
    buffer_add(&t->known, first_look, sizeof *first_look);
    TRY(buffer_status(&t->known, err));
    return map_put(&t->by_key, key, ITEM_COUNT(twin, &t->known) - 1, err);
}

void twins_free(twins *t)
{
    map_free(&t->by_key);
    buffer_free(&t->known);
}
