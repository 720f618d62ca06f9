#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_BYTES = 8192, ALIGNMENT = alignof(max_align_t) };

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    alignas(max_align_t) char bytes[];
};

void *arena_array(arena *a, size_t count, size_t item_size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, item_size, &bytes) || bytes > SIZE_MAX / 2)
        return NULL;
    bytes = (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    struct arena_block *block = a->newest;
    if (!block || block->capacity - block->used < bytes) {
        const size_t capacity = bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES;
        block = calloc(1, sizeof *block + capacity);
        if (!block)
            return NULL;
        block->capacity = capacity;
        block->older = a->newest;
        a->newest = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

char *arena_copy(arena *a, const void *bytes, size_t length)
{
    char *copy = arena_array(a, length + 1, 1);
    if (copy && length)
        memcpy(copy, bytes, length);
    return copy;
}

char *arena_text(arena *a, const char *text)
{
    return arena_copy(a, text, strlen(text));
}

size_t arena_bytes(const arena *a)
{
    size_t bytes = 0;
    for (const struct arena_block *block = a->newest; block; block = block->older)
        bytes += sizeof *block + block->capacity;
    return bytes;
}

void arena_free(arena *a)
{
    while (a->newest) {
        struct arena_block *older = a->newest->older;
        free(a->newest);
        a->newest = older;
    }
}
