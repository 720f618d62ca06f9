#include "base/buffer.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool make_room(buffer *b, size_t more)
{
    if (b->failed || more > SIZE_MAX / 4 - b->length) {
        b->failed = true;
        return false;
    }
    const size_t needed = b->length + more + 1;
    if (b->data && needed <= b->capacity)
        return true;
    const size_t doubled = b->capacity ? 2 * b->capacity : 64;
    const size_t capacity = needed > doubled ? needed : doubled;
    char *data = realloc(b->data, capacity);
    if (!data) {
        b->failed = true;
        return false;
    }
    b->data = data;
    b->capacity = capacity;
    return true;
}

/* Appends `length` bytes for the caller to fill, and returns them; or NULL. */
static inline char *append(buffer *b, size_t length)
{
    const bool fits = !b->failed && length < b->capacity && b->length < b->capacity - length;
    if (!fits && !make_room(b, length))
        return NULL;
    char *added = b->data + b->length;
    added[length] = '\0';
    b->length += length;
    return added;
}

void *buffer_extend(buffer *b, size_t length)
{
    char *added = append(b, length);
    return added ? memset(added, 0, length) : NULL;
}

void buffer_add(buffer *b, const void *bytes, size_t length)
{
    char *added = append(b, length);
    if (added && length)
        memcpy(added, bytes, length);
}

void buffer_add_text(buffer *b, const char *text)
{
    buffer_add(b, text, strlen(text));
}

void buffer_add_item(buffer *b, const char *text)
{
    buffer_add(b, text, strlen(text) + 1);
}

void buffer_vprintf(buffer *b, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    const int length = vsnprintf(NULL, 0, format, args);
    char *added = length < 0 ? NULL : buffer_extend(b, (size_t)length);
    if (added)
        vsnprintf(added, (size_t)length + 1, format, again);
    else
        b->failed = true;
    va_end(again);
}

void buffer_printf(buffer *b, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buffer_vprintf(b, format, args);
    va_end(args);
}

void buffer_truncate(buffer *b, size_t length)
{
    if (length >= b->length)
        return;
    b->length = length;
    b->data[length] = '\0';
}

void buffer_free(buffer *b)
{
    free(b->data);
    *b = (buffer){0};
}

const char *buffer_item(const buffer *b, int index)
{
    FOR_EACH_ITEM (item, b)
        if (index-- == 0)
            return item;
    return NULL;
}
