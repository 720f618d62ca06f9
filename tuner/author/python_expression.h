/* python_expression.h - the one translator of Python expressions to Lua. It runs nothing.
 * Where Python gives a result, the Lua gives an equal one, as long as integers fit in 64 bits and
 * powers in 53. Where Python raises an error, as for 1 / 0, the Lua may give anything. */
#ifndef AUTHOR_PYTHON_EXPRESSION_H
#define AUTHOR_PYTHON_EXPRESSION_H

#include "model/value.h"

/* What the value of a name may be. A name's kinds are any of these together. */
enum {
    PYTHON_INT = 1,
    PYTHON_REAL = 2,
    PYTHON_NEGATIVE = 4, /* with one of the first two: it may be below zero */
    PYTHON_BOOL = 8,
    PYTHON_TEXT = 16,
};

unsigned python_kinds_of(const value *values, size_t count);

/* A piece of Python that stands for one value, such as `ProblemSize[0]`. */
typedef struct {
    const char *python;
    const char *lua; /* a name or a literal, or in parentheses */
    unsigned kinds;
} python_alias;

/* The names that an expression may use, besides `device`. They go into the Lua as they are, so none
 * may be reserved there. */
typedef struct {
    const char *const *names;
    const unsigned *kinds;
    size_t count;
    const buffer *aliases; /* of python_alias, or NULL. They hide names, and earlier aliases */
} python_scope;

/* What the Lua has to give. Except in a condition, True and False become 1 and 0. */
typedef enum { PYTHON_AS_CONDITION, PYTHON_AS_NUMBER, PYTHON_AS_NUMBER_OR_TEXT } python_use;

/* Appends the Lua to `items`, as one item. If `most` is over 1, `text` may also be a tuple or a
 * list of up to so many expressions, and each gives an item. A refusal is TUNE_BAD_INPUT, with a
 * message that begins by quoting `text`. */
tune_status python_to_lua(const char *text, const python_scope *scope, python_use use, int most,
                          buffer *items, tune_error *err);

/* Appends, as items, the names that `text` needs in its scope, in order and with repeats. */
void python_list_names(const char *text, buffer *items);

#endif
