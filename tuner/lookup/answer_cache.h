/* answer_cache.h - answers, in bounded memory that is taken only as they arrive. Any number of
 * threads may find answers, while one at a time puts or clears. */
#ifndef LOOKUP_ANSWER_CACHE_H
#define LOOKUP_ANSWER_CACHE_H

#include "base/random.h"
#include "lookup/answer.h"

#include <pthread.h>

enum { CACHE_PARTS = 64, MAX_CACHE_BYTES = 128 << 20 };

/* Each part has its own lock, so lookups of different sizes seldom wait for each other. */
typedef struct {
    pthread_mutex_t lock;
    map answers; /* from a key to an answer's address */
} cache_part;

typedef struct {
    cache_part parts[CACHE_PARTS];
    buffer keys;  /* of uint64_t: those in all parts, in no order */
    size_t bytes; /* of the answers, their served_configs, and their entries in the maps */
    rng random;
} answer_cache;

void answer_cache_init(answer_cache *cache);
void answer_cache_clear(answer_cache *cache); /* also call this before freeing it */

/* `key` hashes the whole question. The caller releases what it finds. */
const tune_answer *answer_cache_find(answer_cache *cache, uint64_t key, const int64_t *size,
                                     int rank);

/* Does nothing if the key is taken, or if memory is out. */
void answer_cache_put(answer_cache *cache, uint64_t key, tune_answer *answer);

#endif
