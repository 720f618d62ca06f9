/* init_draft.h - what `tune init` has worked out so far, shared by the files that work it out.
 * The file's own launch and allocations are the best evidence, so they are translated to Lua with
 * dimensions and tunables in place of the variables that stand for them. Failing that, the kernel's
 * body is read for habits such as `row < rows`. What does not fit the arrays here is left out. */
#ifndef AUTHOR_INIT_DRAFT_H
#define AUTHOR_INIT_DRAFT_H

#include "author/init_phrase.h"
#include "author/init_source.h"
#include "model/size.h"
#include "model/type.h"

enum { DRAFT_ITEMS = 64, DRAFT_TUNABLES = 12, AXES = 3 };

typedef struct {
    char text[64];
} label;

typedef struct {
    data_type type;
    int lanes, pointers; /* float4 has 4 lanes */
    bool known, constant;
    const definition *record; /* the struct, if it is one */
} c_type;

typedef struct {
    const token *name; /* NULL if it has none */
    c_type type;
    span extents; /* "[3][3]" */
} declarator;

typedef struct {
    label name;
    int64_t value; /* in the file; for a dimension, 0 if unknown */
} variable;

/* A name in the source, and what it is in the spec. */
typedef struct {
    label name;
    int axis; /* of a dim3; else 0 */
    phrase meaning;
} binding;

typedef enum { PASS_VALUE, PASS_BUFFER, PASS_SYMBOL, PASS_STRUCT } passing;

typedef struct draft_arg {
    label name;
    passing how;
    declarator declared;
    const struct draft_arg *parent; /* the struct that it is a member of, or NULL */
    bool zeroed, summed;
    span passed;   /* by the file's launch */
    phrase amount; /* a length or a value */
    const char *role, *role_doubt, *amount_doubt;
} draft_arg;

typedef struct {
    cuda_source source;
    definition *kernel;
    struct {
        span templates, settings, args; /* kernel<templates><<<settings>>>(args) */
    } launch;
    struct {
        const token *name;
        span words;
    } types[DRAFT_ITEMS]; /* the template's */
    variable dimensions[MAX_RANK], tunables[DRAFT_TUNABLES];
    binding bindings[DRAFT_ITEMS];
    draft_arg args[DRAFT_ITEMS];
    int type_count, rank, tunable_count, binding_count, arg_count;
    bool host_knows_size; /* each dimension is a variable of the launching code */
    buffer entry;
    phrase block[AXES], grid[AXES], shared;
    const char *entry_doubt, *default_doubt, *block_doubt, *grid_doubt, *shared_doubt;
} draft;

/* init_names.c */

label label_of(const token *t);
bool name_contains(const token *name, const char *parts); /* any of them, in any case */
bool name_is_reserved(const token *name);                 /* by Lua, or in a spec */
bool name_sounds_tunable(const token *name);
bool name_sounds_fixed(const token *name); /* as if another value gave another result */

void draft_bind(draft *d, const char *name, int axis, phrase meaning);
phrase draft_meaning(const draft *d, const token *name, int axis);

/* Each gives the new name, changed if Lua or the spec has it already; not known if they are full.
 */
phrase draft_add_dimension(draft *d, const char *name, int64_t value);
phrase draft_add_tunable(draft *d, const char *name, int64_t value);

bool draft_needs_size(const draft *d, const phrase *p);
bool draft_needs_tunable(const draft *d, const phrase *p);
phrase draft_volume(const draft *d); /* the product of the dimensions */

/* init_types.c */

c_type c_type_read(const draft *d, span words);
int64_t c_type_bytes(const c_type *type); /* 0 if unknown */
declarator declarator_read(const draft *d, span words);

/* Fills `out` with at most DRAFT_ITEMS data members, and gives their number. */
int c_members_read(const draft *d, const definition *record, declarator *out);

/* init_translate.c */

typedef enum { ADOPT_NOTHING, ADOPT_TUNABLES, ADOPT_DIMENSIONS } adoption;

typedef struct {
    adoption adopt; /* what the named numbers that it meets are to become */
    int64_t unit;   /* if not 0, the text counts bytes and the result elements of this size */
    const variable *spelt; /* a tunable whose value the text may spell out, as in (n + 255) / 256 */
} translation;

phrase translate(draft *d, span text, translation how);
span shape_axis(const draft *d, span shape, int axis); /* of a dim3 or a number; may be empty */
const char *axis_name(int axis);

/* init_body.c */

typedef struct {
    bool read, written, atomic, escapes, indexes;
    span index; /* the first one written, or else read; empty for `*p` */
} usage;

usage body_usage(const draft *d, const draft_arg *arg);
bool body_uses(const draft *d, const char *builtin, int axis); /* such as threadIdx.y */
bool body_skips_edges(const draft *d);
phrase body_extent(draft *d, span index); /* how many values it takes */

/* What blockIdx is multiplied by, and how far the result may go. Either may not be known. */
void body_stride(draft *d, int axis, phrase *stride, phrase *limit);

/* init_launch.c and init_args.c, in the order of their use */

void draft_find_launch(draft *d);
void draft_read_template(draft *d);
void draft_read_args(draft *d);
void draft_read_block(draft *d);
void draft_find_dimensions(draft *d);
void draft_finish_launch(draft *d);
void draft_finish_args(draft *d);

/* init_write.c */

void draft_write(const draft *d, const char *source_path, buffer *out);

#endif
