/* unread.h - leaves out of a compile the macros that it cannot read, so that configurations which
 * differ only in those share one. No #if is decided: a name that might be read counts as read. */
#ifndef COMPILE_UNREAD_H
#define COMPILE_UNREAD_H

#include "base/map.h"
#include "model/unit.h"

/* Appends the unit's macros without those. `known` starts empty, and keeps the words of each source
 * for later calls; the caller ends it with map_free. */
tune_status macros_without_unread(const unit *u, map *known, buffer *out, tune_error *err);

#endif
