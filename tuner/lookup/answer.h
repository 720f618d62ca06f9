/* answer.h - the fields of a tune_answer. An answer owns all that it refers to, so it outlives
 * reloads and the database handle. */
#ifndef LOOKUP_ANSWER_H
#define LOOKUP_ANSWER_H

#include "base/arena.h"
#include "lookup/choose.h"

#include <stdatomic.h>

typedef struct {
    const char *name, *text;
    value value; /* a string's is `text` */
} named_value;

struct tune_answer {
    atomic_int users;
    arena memory;
    uint64_t generation; /* of the handle that gave it: each reload starts another */
    kernel_ref kernel;
    uint64_t own_hash; /* see spec_own_hash */
    const char *label;
    device device;
    size size;

    tune_match match;
    tune_checked checked;
    bool is_settled;
    double expected_loss; /* or 0 */
    point point;
    const char *variant, *json, *macros;
    const char *runtime_macros; /* the lines that `runtime` keeps out of `macros` */
    buffer flags;               /* items; its bytes are in `memory` */
    const named_value *tunables;
    int tunable_count;
    tune_step steps[MAX_STEPS];

    double time_us;
    size tuned_size;
    const char *tuned_device, *origin;
    cache_mode cache;

    launch_plan plan;
    uint64_t unit;       /* unit_hash(0, ...) */
    uint64_t launch_key; /* equal where module_prepare would do the same */
    int arg_count;       /* the spec's own */
    const char *const *arg_names;
    uint64_t dimension_args; /* bit i: argument i is named after a dimension */
};

/* The caller ends *out with tune_answer_release. */
tune_status answer_create(catalog *c, const device *device, const size *size,
                          const chosen_config *choice, tune_answer **out, tune_error *err);

#endif
