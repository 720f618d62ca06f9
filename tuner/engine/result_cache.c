#include "engine/result_cache.h"

enum { MOST_RESULTS = 1 << 15 }; /* about 25 MB; a full cache is emptied */

typedef struct {
    outcome result;
    int card; /* as in entrant */
} cached_result;

/* A failure holds for every kind of job, but a time only for another first look. */
static bool is_reusable(const job *j, const outcome *result)
{
    return j->kind == RACE_SCREEN || result->verdict != VERDICT_OK;
}

void result_cache_answer(const result_cache *cache, const job *j, entrant *e)
{
    if (!e->cache_key)
        e->cache_key = launch_plan_hash(
            hash_int(workload_key(j->work), program_checksum(build_program(e->build))), &e->plan);
    size_t position;
    if (!map_find(&cache->positions, e->cache_key, &position))
        return;
    const cached_result *known = &ITEMS(cached_result, &cache->results)[position];
    if (is_reusable(j, &known->result)) {
        e->result = known->result;
        e->card = known->card;
    }
}

tune_status result_cache_add(result_cache *cache, const job *j, const entrant *e, tune_error *err)
{
    if (is_untried(e) || !is_reusable(j, &e->result) || e->result.disturbances)
        return TUNE_OK;
    if (ITEM_COUNT(cached_result, &cache->results) == MOST_RESULTS)
        result_cache_free(cache);
    const size_t position = ITEM_COUNT(cached_result, &cache->results);
    buffer_add(&cache->results, &(cached_result){e->result, e->card}, sizeof(cached_result));
    TRY(buffer_status(&cache->results, err));
    return map_put(&cache->positions, e->cache_key, position, err);
}

void result_cache_free(result_cache *cache)
{
    map_free(&cache->positions);
    buffer_free(&cache->results);
}
