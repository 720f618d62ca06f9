#include "model/stored_text.h"

#include <string.h>

static bool skip(const char **at, const char *text)
{
    const char *next = *at;
    for (; *text; text++, next++)
        if (*next != *text)
            return false;
    *at = next;
    return true;
}

/* A whole number from 0 to MAX_EXTENT. */
static bool read_number(const char **at, int64_t *out)
{
    const char *start = *at;
    for (*out = 0; **at >= '0' && **at <= '9' && *out <= MAX_EXTENT; ++*at)
        *out = 10 * *out + (**at - '0');
    return *at > start && *out <= MAX_EXTENT;
}

bool read_stored_size(const char *text, size *out)
{
    *out = (size){0};
    do {
        int64_t extent;
        if (out->rank == MAX_RANK || !read_number(&text, &extent) || extent == 0)
            return false;
        out->extent[out->rank++] = extent;
    } while (skip(&text, "x"));
    return !*text;
}

/* False unless it is of this variant and every value is a whole number. */
static bool read_plain_config(const variant *variant, const char *at, value *values)
{
    if (!skip(&at, "{"))
        return false;
    if (variant->name &&
        !(skip(&at, "\"variant\":\"") && skip(&at, variant->name) && skip(&at, "\"")))
        return false;
    for (int i = 0; i < variant->count; i++) {
        values[i].kind = VALUE_INT;
        if (!skip(&at, i || variant->name ? ",\"" : "\"") ||
            !skip(&at, variant->tunables[i].name) || !skip(&at, "\":") ||
            !read_number(&at, &values[i].integer))
            return false;
    }
    return strcmp(at, "}") == 0;
}

bool read_stored_config(const layout *layout, const char *json, config *out)
{
    for (out->variant = 0; out->variant < layout->count; out->variant++)
        if (read_plain_config(&layout->variants[out->variant], json, out->values))
            return true;
    return false;
}
