/* answer_cache.h - the latest answers, in bounded memory, for any number of threads. */
#ifndef LOOKUP_ANSWER_CACHE_H
#define LOOKUP_ANSWER_CACHE_H

#include "lookup/answer.h"

#include <pthread.h>

enum { CACHE_SETS = 256, CACHE_WAYS = 8 };

/* Each set has its own lock, so threads that look up different sizes seldom wait for each other. */
typedef struct {
    pthread_mutex_t lock;
    uint64_t keys[CACHE_WAYS];
    tune_answer *answers[CACHE_WAYS];
    unsigned oldest;
} answer_set;

typedef struct {
    answer_set sets[CACHE_SETS];
} answer_cache;

void answer_cache_init(answer_cache *cache);
void answer_cache_clear(answer_cache *cache); /* also call this before freeing it */

/* `key` hashes the whole question. The caller releases what it finds. */
const tune_answer *answer_cache_find(answer_cache *cache, uint64_t key, const int64_t *size,
                                     int rank);
void answer_cache_put(answer_cache *cache, uint64_t key, tune_answer *answer);

#endif
