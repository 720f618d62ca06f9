/* arena.h - many allocations that are freed together. All zero is an empty arena. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

typedef struct {
    struct arena_block *newest;
} arena;

/* Each returns NULL when memory is out. */
void *arena_array(arena *a, size_t count, size_t item_size);  /* zeroed */
char *arena_copy(arena *a, const void *bytes, size_t length); /* adds a NUL */
char *arena_text(arena *a, const char *text);

size_t arena_bytes(const arena *a); /* all that it has allocated */
void arena_free(arena *a);          /* leaves it empty */

#endif
