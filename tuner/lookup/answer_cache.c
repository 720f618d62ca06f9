/* Locking a default mutex that the thread does not hold cannot fail, here or in the other files. */
#include "lookup/answer_cache.h"

/* An answer's overhead at most: its share of a map's slots and of `keys`, and malloc's header. */
enum { ENTRY_BYTES = 96 };

static const tune_answer *answer_retain(tune_answer *a)
{
    atomic_fetch_add_explicit(&a->users, 1, memory_order_relaxed);
    return a;
}

static cache_part *lock_part(answer_cache *cache, uint64_t key)
{
    cache_part *part = &cache->parts[key % CACHE_PARTS];
    pthread_mutex_lock(&part->lock);
    return part;
}

static tune_answer *answer_under(const cache_part *part, uint64_t key)
{
    size_t address;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a position would cost one more cache miss */
    return map_find(&part->answers, key, &address) ? (tune_answer *)address : NULL;
}

/* What adding the answer would cost. A served_config counts only with its first answer. */
static size_t cost_of(const tune_answer *a)
{
    return ENTRY_BYTES + answer_bytes(a) +
           (a->served->cached_answers ? 0 : arena_bytes(&a->served->memory));
}

static void evict(answer_cache *cache, size_t position)
{
    uint64_t *keys = ITEMS(uint64_t, &cache->keys);
    cache_part *part = lock_part(cache, keys[position]);
    const tune_answer *evicted = answer_under(part, keys[position]);
    map_remove(&part->answers, keys[position]);
    pthread_mutex_unlock(&part->lock);
    keys[position] = keys[ITEM_COUNT(uint64_t, &cache->keys) - 1];
    buffer_truncate(&cache->keys, cache->keys.length - sizeof *keys);
    evicted->served->cached_answers--;
    cache->bytes -= cost_of(evicted);
    tune_answer_release(evicted);
}

void answer_cache_init(answer_cache *cache)
{
    *cache = (answer_cache){0};
    for (int i = 0; i < CACHE_PARTS; i++)
        cache->parts[i].lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

void answer_cache_clear(answer_cache *cache)
{
    while (cache->keys.length)
        evict(cache, ITEM_COUNT(uint64_t, &cache->keys) - 1);
    buffer_free(&cache->keys);
    for (uint64_t i = 0; i < CACHE_PARTS; i++) {
        cache_part *part = lock_part(cache, i);
        map_free(&part->answers);
        pthread_mutex_unlock(&part->lock);
    }
}

const tune_answer *answer_cache_find(answer_cache *cache, uint64_t key, const int64_t *size,
                                     int rank)
{
    cache_part *part = lock_part(cache, key);
    tune_answer *a = answer_under(part, key);
    /* Compare the size too: a hash collision must not return a launch for another size. */
    const bool is_same =
        a && a->size.rank == rank && memcmp(a->size.extent, size, (size_t)rank * sizeof *size) == 0;
    const tune_answer *found = is_same ? answer_retain(a) : NULL;
    pthread_mutex_unlock(&part->lock);
    return found;
}

void answer_cache_put(answer_cache *cache, uint64_t key, tune_answer *answer)
{
    /* Evict at random. If the oldest went first, a program that cycles through one size more than
     * fits would never find any. */
    while (cache->keys.length && cache->bytes + cost_of(answer) > MAX_CACHE_BYTES)
        evict(cache, rng_below(&cache->random, ITEM_COUNT(uint64_t, &cache->keys)));
    buffer_add(&cache->keys, &key, sizeof key);
    if (buffer_recover(&cache->keys, NULL) != TUNE_OK)
        return;
    cache_part *part = lock_part(cache, key);
    if (!answer_under(part, key) && map_put(&part->answers, key, (size_t)answer, NULL) == TUNE_OK) {
        answer_retain(answer);
        cache->bytes += cost_of(answer);
        answer->served->cached_answers++;
    } else {
        buffer_truncate(&cache->keys, cache->keys.length - sizeof key);
    }
    pthread_mutex_unlock(&part->lock);
}
