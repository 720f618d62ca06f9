/* init_source.h - what a .cu file defines, found by shape alone. Any text is accepted. */
#ifndef AUTHOR_INIT_SOURCE_H
#define AUTHOR_INIT_SOURCE_H

#include "cxx/outline.h"

/* Tokens in a row. All zero is empty. */
typedef struct {
    const token *first, *end;
} span;

#define FOR_EACH_TOKEN(t, s) for (const token *(t) = (s).first; (t) != (s).end; (t)++)

static inline bool span_is_empty(span s)
{
    return s.first == s.end;
}

const token *span_name(span s);                    /* its token if it is one name; else NULL */
const token *span_find(span s, const char *words); /* the first that is among `words`, or NULL */
bool span_has(span s, const token *name);
span span_inside(const token *open); /* of a (, [, { or < and its partner */

/* Cuts off and gives what comes before the first of `signs` outside any brackets. */
span span_take(span *list, const char *signs);
span span_item(span list, int index); /* commas separate them; empty past the last */

typedef enum {
    DEFINES_CONSTANT, /* a plain macro, or a variable with a value */
    DEFINES_ALIAS,
    DEFINES_STRUCT,
    DEFINES_FUNCTION, /* also a macro with parameters */
    DEFINES_KERNEL,
    DEFINES_SYMBOL, /* a __constant__ or __device__ variable with no value */
} definition_kind;

typedef struct {
    definition_kind kind;
    const token *name;
    span head;    /* of a function or symbol: from its first token to its body or end */
    span value;   /* or the body, without its braces */
    bool reached; /* see source_reach */
} definition;

typedef struct {
    buffer tokens;
    outline outline;
    buffer definitions; /* of definition: the macros, then the rest in order */
} cuda_source;

#define FOR_EACH_DEFINITION(d, s)                                                                  \
    for (definition * (d) = ITEMS(definition, &(s)->definitions);                                  \
         (d) &&                                                                                    \
         (d) < ITEMS(definition, &(s)->definitions) + ITEM_COUNT(definition, &(s)->definitions);   \
         (d)++)

/* Borrows `text`. The caller ends *out with source_free, even on failure. */
tune_status source_read(const char *text, cuda_source *out, tune_error *err);
void source_free(cuda_source *s);

definition *source_find(const cuda_source *s, const token *name);     /* the first, or NULL */
bool source_redefines(const cuda_source *s, const definition *first); /* its name, later on */
span source_code(const cuda_source *s);                               /* all but the directives */
const definition *source_function_around(const cuda_source *s, const token *t); /* or NULL */

/* Marks `from` and whatever it names, directly or not. */
void source_reach(cuda_source *s, definition *from);

/* What `name`, or its `member` if that is not NULL, was last set to before this use of it.
 * For `dim3 block(16, 16)` that includes the parentheses. Empty if it is not known. */
span source_value(const cuda_source *s, const token *name, const char *member);

/* Appends the name with its namespaces. */
void source_write_name(const cuda_source *s, const token *name, buffer *out);

#endif
