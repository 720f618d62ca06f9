#include "base/notifier.h"

#include "base/hash.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_WARNINGS = 20 };

static void notify(const notifier *to, notice_kind kind, const char *format, va_list args)
{
    char *text;
    if (!to->tell || vasprintf(&text, format, args) < 0)
        return;
    to->tell(to->context, kind, text);
    free(text);
}

void notify_note(const notifier *to, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    notify(to, NOTICE_NOTE, format, args);
    va_end(args);
}

void notify_warning(const notifier *to, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    notify(to, NOTICE_WARNING, format, args);
    va_end(args);
}

void notify_new_warnings(const notifier *to, map *told, const char *lines)
{
    while (*lines && told->count < MAX_WARNINGS) {
        const size_t length = strcspn(lines, "\n");
        const uint64_t key = hash_bytes(0, lines, length);
        if (!map_find(told, key, NULL) && map_put(told, key, 0, NULL) == TUNE_OK)
            notify_warning(to, "%.*s", (int)length, lines);
        lines += length + (lines[length] == '\n');
    }
}
