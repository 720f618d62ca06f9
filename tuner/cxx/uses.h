/* uses.h - which tunables can make a difference to a unit's kernels, judged without compiling.
 * No #if is decided, so a name that might matter counts as used. */
#ifndef CXX_USES_H
#define CXX_USES_H

#include "model/config.h"
#include "model/unit.h"

/* From the least use to the most. */
typedef enum {
    USE_NONE,
    USE_ON_HOST, /* only in functions that no kernel reaches */
    USE_TESTED,  /* device code asks only whether it is defined, and the unit defines it */
    USE_REAL,
} use_level;

typedef struct {
    use_level level;
    char place[256]; /* for USE_TESTED: the "path(line)" of the first test */
} tunable_use;

/* `uses` has an entry for each tunable of `v`. Raises those of which this unit makes more use. */
tune_status uses_find(const unit *u, const variant *v, tunable_use *uses, tune_error *err);

#endif
