/* buffer.h - bytes or text that grow. All zero is an empty buffer.
 * A failed allocation is remembered and later appends do nothing, so check once, at the end. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *data; /* followed by a NUL that `length` does not count; NULL until the first append */
    size_t length, capacity;
    bool failed;
} buffer;

void buffer_add(buffer *b, const void *bytes, size_t length);
void buffer_add_text(buffer *b, const char *text);
void buffer_add_item(buffer *b, const char *text); /* with its NUL: see FOR_EACH_ITEM */
void buffer_printf(buffer *b, const char *format, ...) __attribute__((format(printf, 2, 3)));
void buffer_vprintf(buffer *b, const char *format, va_list args)
    __attribute__((format(printf, 2, 0)));

/* Appends `length` zero bytes and returns them, or NULL. Valid until the next append. */
void *buffer_extend(buffer *b, size_t length);
void buffer_truncate(buffer *b, size_t length);
void buffer_free(buffer *b); /* leaves it empty */

static inline tune_status buffer_status(const buffer *b, tune_error *err)
{
    return b->failed ? fail_no_memory(err) : TUNE_OK;
}

/* As buffer_status, but it also clears the failure, so that later appends can succeed. */
static inline tune_status buffer_recover(buffer *b, tune_error *err)
{
    const tune_status status = buffer_status(b, err);
    b->failed = false;
    return status;
}

static inline const char *buffer_text(const buffer *b)
{
    return b->data ? b->data : "";
}

/* A buffer also serves as a growing array of one type. */
#define ITEMS(type, b) ((type *)(void *)(b)->data)
#define ITEM_COUNT(type, b) ((b)->length / sizeof(type))

/* Item `index` of a buffer that was filled by buffer_add_item, or NULL past the last. */
const char *buffer_item(const buffer *b, int index);

/* Walks a buffer that was filled by buffer_add_item. */
#define FOR_EACH_ITEM(item, b)                                                                     \
    for (const char *(item) = (b)->data; (item) && (item) < (b)->data + (b)->length;               \
         (item) += strlen(item) + 1)

#endif
