/* Locking a default mutex that the thread does not hold cannot fail, here or in the other files. */
#include "lookup/answer_cache.h"

#include <string.h>

static const tune_answer *answer_retain(tune_answer *a)
{
    atomic_fetch_add_explicit(&a->users, 1, memory_order_relaxed);
    return a;
}

void answer_cache_init(answer_cache *cache)
{
    for (int i = 0; i < CACHE_SETS; i++)
        cache->sets[i] = (answer_set){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void answer_cache_clear(answer_cache *cache)
{
    for (answer_set *set = cache->sets; set < cache->sets + CACHE_SETS; set++) {
        pthread_mutex_lock(&set->lock);
        for (int way = 0; way < CACHE_WAYS; way++) {
            tune_answer_release(set->answers[way]);
            set->answers[way] = NULL;
        }
        pthread_mutex_unlock(&set->lock);
    }
}

const tune_answer *answer_cache_find(answer_cache *cache, uint64_t key, const int64_t *size,
                                     int rank)
{
    answer_set *set = &cache->sets[key % CACHE_SETS];
    const tune_answer *found = NULL;
    pthread_mutex_lock(&set->lock);
    for (int way = 0; !found && way < CACHE_WAYS; way++) {
        tune_answer *a = set->answers[way];
        /* Compare the size too: a hash collision must not return a launch for another size. */
        if (set->keys[way] == key && a && a->size.rank == rank &&
            memcmp(a->size.extent, size, (size_t)rank * sizeof *size) == 0)
            found = answer_retain(a);
    }
    pthread_mutex_unlock(&set->lock);
    return found;
}

void answer_cache_put(answer_cache *cache, uint64_t key, tune_answer *answer)
{
    answer_set *set = &cache->sets[key % CACHE_SETS];
    answer_retain(answer);
    pthread_mutex_lock(&set->lock);
    const unsigned way = set->oldest++ % CACHE_WAYS;
    const tune_answer *evicted = set->answers[way];
    set->keys[way] = key;
    set->answers[way] = answer;
    pthread_mutex_unlock(&set->lock);
    tune_answer_release(evicted);
}
