/* uses.h - which names can make a difference to a unit's kernels, judged without compiling.
 * No #if is decided, so a name that might matter counts as used. */
#ifndef COMPILE_USES_H
#define COMPILE_USES_H

#include "model/unit.h"

/* From the least use to the most. */
typedef enum {
    USE_NONE,
    USE_ON_HOST, /* only in functions that no kernel reaches */
    USE_TESTED,  /* device code asks only whether it is defined, and the unit defines it */
    USE_REAL,
} use;

typedef struct uses uses;

/* Borrows `u`. `also` (items) is more text that may reach the kernels, such as the values that its
 * macros have in other units. The caller ends *out with uses_destroy, even on failure. */
tune_status uses_find(const unit *u, const buffer *also, uses **out, tune_error *err);
void uses_destroy(uses *all); /* accepts NULL */

/* For USE_TESTED, appends the "path(line)" of the first test to `place`. */
use uses_of(const uses *all, const char *name, buffer *place);

#endif
