/* map.h - from 64-bit keys to indices, for arrays that the caller keeps. All zero is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    struct map_slot *slots;
    size_t count, capacity;
} map;

bool map_find(const map *m, uint64_t key, size_t *index); /* `index` may be NULL */
tune_status map_put(map *m, uint64_t key, size_t index, tune_error *err);
void map_remove(map *m, uint64_t key); /* if it is there */
void map_free(map *m);                 /* leaves it empty */

#endif
