/* notifier.h - notes and warnings for the user. Only the command line prints them. */
#ifndef BASE_NOTIFIER_H
#define BASE_NOTIFIER_H

#include "base/map.h"

typedef enum { NOTICE_NOTE, NOTICE_WARNING } notice_kind;

/* `text` has no newline at its end, and is borrowed for the call. All zero discards notices. */
typedef struct {
    void (*tell)(void *context, notice_kind kind, const char *text);
    void *context;
} notifier;

void notify_note(const notifier *to, const char *format, ...) __attribute__((format(printf, 2, 3)));
void notify_warning(const notifier *to, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Warns of each of `lines` that is not in `told` yet, up to a limit. The caller frees `told`. */
void notify_new_warnings(const notifier *to, map *told, const char *lines);

#endif
