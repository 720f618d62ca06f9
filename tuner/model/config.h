/* config.h - a kernel's tunables, and one choice of values for them. */
#ifndef MODEL_CONFIG_H
#define MODEL_CONFIG_H

#include "model/value.h"

enum { MAX_TUNABLES = 64, MAX_VARIANTS = 64, MAX_VALUES = 65536 };

typedef struct {
    const char *name;
    const value *values;
    size_t count; /* at least 1 */
} tunable;

typedef struct {
    const char *name;        /* NULL for the only variant of a kernel that declares none */
    const tunable *tunables; /* sorted by name */
    int count;
} variant;

/* A kernel's variants and tunables, which span every combination of values, before constraints. */
typedef struct {
    const variant *variants;
    int count;
} layout;

typedef struct {
    int variant;
    value values[MAX_TUNABLES]; /* in the order of the variant's tunables */
    uint64_t work; /* for a reference: 1 + a point whose work it is to do; or 0 for the first */
} config;

/* A configuration's index among its layout's combinations. Ties go to the lower one. */
typedef uint64_t point;
#define NO_POINT UINT64_MAX

/* False if the layout has 2^63 combinations or more, which points cannot number. */
bool layout_combinations(const layout *layout, uint64_t *count);
int layout_find_variant(const layout *layout, const char *name);    /* or -1; `name` may be NULL */
int variant_find_tunable(const variant *variant, const char *name); /* or -1 */
int tunable_find_value(const tunable *tunable, value v);            /* or -1 */

/* A configuration as positions in its tunables' lists of values. */
typedef struct {
    int variant;
    uint16_t at[MAX_TUNABLES];
} choice;

point point_of_choice(const layout *layout, const choice *choice);
void point_to_choice(const layout *layout, point point, choice *out);
point point_of_config(const layout *layout, const config *config); /* NO_POINT: a value is absent */
void point_to_config(const layout *layout, point point, config *out);

/* Numbering the combinations of just some tunables: bit i of `some` stands for tunable i.
 * `variant` may be NULL if there are none. */
uint64_t subset_count(const variant *variant, uint64_t some);
void subset_set(const variant *variant, uint64_t some, uint64_t number, config *config);
uint64_t subset_number(const variant *variant, uint64_t some, const config *config);

/* "tiled BX=16 BY=8" */
void config_write(const layout *layout, const config *config, buffer *out);
void point_write(const layout *layout, point point, buffer *out);

/* {"variant":"tiled","BX":16,"BY":8}: equal configurations give equal text. */
void config_write_json(const layout *layout, const config *config, buffer *out);
void point_write_json(const layout *layout, point point, buffer *out);

/* The point that the JSON names, or NO_POINT if the layout has no such configuration. */
point point_of_json(const layout *layout, const char *json);

#endif
