/* python_values.h - the values of constant Python expressions, and of lists of them. No Python is
 * run: each element goes through the translator, and the sandbox works out its Lua. */
#ifndef AUTHOR_PYTHON_VALUES_H
#define AUTHOR_PYTHON_VALUES_H

#include "author/python_expression.h"
#include "base/arena.h"
#include "lua/sandbox/sandbox.h"

/* All zero is ready. The texts that it gives last until python_constants_free. */
typedef struct {
    buffer aliases; /* of python_alias: what has been defined */
    arena memory;
    bundle *files;
    sandbox *box;
    size_t work; /* so far, in characters read */
} python_constants;

void python_constants_free(python_constants *c);

/* From now on `python`, such as "n" or "max(n)", stands for `v`. Both are copied. */
tune_status python_define(python_constants *c, const char *python, value v, tune_error *err);

/* A refusal by either of these is TUNE_BAD_INPUT, with a message that begins by quoting `text`. */
tune_status python_value(python_constants *c, const char *text, python_use use, value *out,
                         tune_error *err);

/* Appends to an array of value. `text` is a sum of lists, tuples, ranges and comprehensions. */
tune_status python_values(python_constants *c, const char *text, buffer *out, tune_error *err);

#endif
