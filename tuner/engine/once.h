/* once.h - what a run tells, or lets go wrong, only once for all its sizes and GPUs. */
#ifndef ENGINE_ONCE_H
#define ENGINE_ONCE_H

#include <stdbool.h>

typedef enum {
    TOLD_OF_NO_REFERENCE,
    TOLD_OF_NO_BASELINE,
    TOLD_OF_UNCHECKED_SIZES,
    WIDE_INPUTS_FAILED, /* after each of these three, no more checks of that kind are made */
    SANITIZER_FAILED,
    IDLE_CHECK_FAILED,
    TOLD_OF_WEAKNESS, /* plus the kind of a check_weakness, so it must be last */
} once_event;

typedef unsigned once_set; /* a bit for each event that has happened */

static inline bool once_has(const once_set *set, once_event event)
{
    return *set >> event & 1;
}

/* Notes the event, and returns whether this is the first time. */
static inline bool once_mark(once_set *set, once_event event)
{
    const bool is_first = !once_has(set, event);
    *set |= 1U << event;
    return is_first;
}

#endif
