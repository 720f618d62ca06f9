#include "base/map.h"

#include "base/random.h"

#include <stdlib.h>

struct map_slot {
    uint64_t key;
    size_t index_plus_one; /* 0 marks a free slot */
};

/* The slot that holds `key`, or the free one where it belongs. */
static struct map_slot *slot_for(const map *m, uint64_t key)
{
    const size_t mask = m->capacity - 1;
    size_t i = mix_bits(key) & mask;
    while (m->slots[i].index_plus_one && m->slots[i].key != key)
        i = (i + 1) & mask;
    return &m->slots[i];
}

static tune_status grow(map *m, tune_error *err)
{
    map larger = {.count = m->count, .capacity = m->capacity ? 2 * m->capacity : 16};
    larger.slots = calloc(larger.capacity, sizeof *larger.slots);
    if (!larger.slots)
        return fail_no_memory(err);
    for (size_t i = 0; i < m->capacity; i++)
        if (m->slots[i].index_plus_one)
            *slot_for(&larger, m->slots[i].key) = m->slots[i];
    free(m->slots);
    *m = larger;
    return TUNE_OK;
}

bool map_find(const map *m, uint64_t key, size_t *index)
{
    const size_t found = m->count ? slot_for(m, key)->index_plus_one : 0;
    if (found && index)
        *index = found - 1;
    return found != 0;
}

tune_status map_put(map *m, uint64_t key, size_t index, tune_error *err)
{
    if (2 * m->count >= m->capacity)
        TRY(grow(m, err));
    struct map_slot *slot = slot_for(m, key);
    m->count += !slot->index_plus_one;
    *slot = (struct map_slot){key, index + 1};
    return TUNE_OK;
}

void map_remove(map *m, uint64_t key)
{
    if (!map_find(m, key, NULL))
        return;
    struct map_slot *removed = slot_for(m, key);
    removed->index_plus_one = 0;
    m->count--;
    /* A search stops at a free slot, so the entries that follow must find their places again. */
    const size_t mask = m->capacity - 1;
    for (size_t i = (size_t)(removed - m->slots + 1) & mask; m->slots[i].index_plus_one;
         i = (i + 1) & mask) {
        const struct map_slot moved = m->slots[i];
        m->slots[i].index_plus_one = 0;
        *slot_for(m, moved.key) = moved;
    }
}

void map_free(map *m)
{
    free(m->slots);
    *m = (map){0};
}
