/* served_config.h - the part of an answer that does not depend on the size. Answers share it, so
 * each of them is small, and a new size seldom has to ask the spec for its compilation unit. */
#ifndef LOOKUP_SERVED_CONFIG_H
#define LOOKUP_SERVED_CONFIG_H

#include "base/arena.h"
#include "lookup/choose.h"

#include <stdatomic.h>

typedef struct {
    const char *name, *text;
    value value; /* a string's is `text` */
} named_value;

/* It owns all that it refers to. Once it is made, only its two counts change. */
typedef struct served_config {
    atomic_int users;
    int cached_answers; /* how many in the cache share it; guarded by the handle's lock */
    arena memory;
    kernel_ref kernel;
    uint64_t own_hash; /* see spec_own_hash */
    const char *label;
    device device;
    const char *tuned_device; /* NULL for the spec's default */

    point point;
    const char *variant, *json, *macros;
    const char *step_macros[MAX_STEPS]; /* `macros` itself, unless a step has its own defines */
    const char *runtime_macros;         /* the lines that `runtime` keeps out of `macros` */
    buffer flags, entries;              /* items; their bytes are in `memory` */
    const named_value *tunables;
    int tunable_count;
    uint64_t unit; /* unit_hash(0, ...) */

    int arg_count; /* the spec's own */
    const char *const *arg_names;
    uint64_t dimension_args; /* bit i: argument i is named after a dimension */
    uint64_t required_args;  /* bit i: it is a scalar that every launch must set */
    launch_plan first_plan;  /* of the answer that it was made for; see answer_plan */
} served_config;

/* Finds or makes the one for a choice. The caller ends *out with served_config_release. */
tune_status served_config_get(catalog *c, const device *device, const size *size,
                              const chosen_config *choice, served_config **out, tune_error *err);
void served_config_release(served_config *s); /* accepts NULL; any thread may call it */

/* Releases those that the catalog keeps for later answers. */
void served_configs_forget(catalog *c);

#endif
