/* arg_list.h - a kernel's arguments in one string: "out f32 y[rows, cols], f32 eps = 1e-6".
 * A buffer is `[in|out|inout|scratch] TYPE NAME[EXPR, ...]`, and a scalar `TYPE NAME [= EXPR]`.
 * Expressions are only cut out here, and not read. */
#ifndef AUTHOR_ARG_LIST_H
#define AUTHOR_ARG_LIST_H

#include "base/arena.h"
#include "model/plan.h"
#include "model/size.h"

typedef struct {
    const char *name;
    const char *role; /* NULL unless it is stated */
    data_type type;
    int rank; /* 0 for a scalar */
    const char *extents[MAX_RANK];
    const char *value; /* of a scalar; NULL unless it is stated */
} listed_arg;

typedef struct {
    listed_arg args[MAX_ARGS];
    int count;
    arena memory; /* holds the texts */
} arg_list;

/* The caller ends *out with arg_list_free, even on failure. A message quotes the faulty argument.
 */
tune_status arg_list_parse(const char *text, arg_list *out, tune_error *err);
void arg_list_free(arg_list *list);

#endif
