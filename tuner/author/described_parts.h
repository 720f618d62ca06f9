/* described_parts.h - what the files that read a description share. */
#ifndef AUTHOR_DESCRIBED_PARTS_H
#define AUTHOR_DESCRIBED_PARTS_H

#include "author/arg_list.h"
#include "author/python_expression.h"
#include "lua/spec/draft.h"

#include <jansson.h>

/* The draft borrows from `json` and from `listed`. */
typedef struct {
    json_t *json;
    arg_list listed;
    spec_draft draft;
    tunable tunables[MAX_TUNABLES];
    variant space;
    draft_arg *arg;          /* whose keys are being read */
    draft_amount *tolerance; /* likewise */
    tune_error *err;
} description_reader;

/* What an expression may name, besides `device`. */
typedef enum {
    USES_SIZE,     /* the dimensions */
    USES_INDEX,    /* the dimensions and `i` */
    USES_ALL,      /* the dimensions and the tunables */
    USES_MEASURED, /* those, and what a metric may name */
} allowed_names;

/* A key of an object, and what reads its value. */
typedef struct {
    const char *key;
    tune_status (*read)(description_reader *d, json_t *json);
    enum { KEY_OPTIONAL, KEY_REQUIRED } need;
} key_reader;

/* described_values.c. No message here names the key: read_keys puts it in front. */

/* Calls the readers in their own order, for the keys that are there and not null. */
tune_status read_keys(description_reader *d, json_t *object, const key_reader *readers,
                      size_t count);

/* Calls `read` for each entry of an object that is not null, in the object's order. */
tune_status read_entries(description_reader *d, json_t *object,
                         tune_status (*read)(description_reader *d, const char *name,
                                             json_t *json));

tune_status within(const description_reader *d, const char *key,
                   tune_status status); /* prefixes a failure */
tune_status refuse_value(const description_reader *d, const json_t *json, const char *expected);
tune_status refuse_unknown(const description_reader *d, const char *what, const char *name,
                           const char *const *known, size_t count);
tune_status check_input_name(const description_reader *d,
                             const char *name); /* a dimension or a tunable */

/* A value that is no list counts as a list of one. */
size_t list_size(const json_t *json);
json_t *list_item(json_t *json, size_t index);

/* The texts that these give last as long as the description. */
tune_status read_text(const description_reader *d, const json_t *json, const char **out);
tune_status read_texts(const description_reader *d, json_t *json, buffer *items);
tune_status read_bool(const description_reader *d, const json_t *json, bool *out);
const char *lua_of_value(description_reader *d, value v);
tune_status read_number(description_reader *d, const json_t *json, allowed_names names,
                        const char **lua);
tune_status read_tolerance(description_reader *d, json_t *json, draft_amount *out);

/* As python_to_lua, but it fills up to `most` elements of `lua`. */
tune_status translate_python(description_reader *d, const char *text, allowed_names names,
                             python_use use, int most, const char **lua);
const char *tunable_used(const description_reader *d, const char *lua); /* the first, or NULL */

/* described_args.c. Each needs the tunables, and the keys before it. */
tune_status read_size(description_reader *d, json_t *json);
tune_status read_args(description_reader *d, json_t *json);
tune_status read_buffers(description_reader *d, json_t *json);

#endif
