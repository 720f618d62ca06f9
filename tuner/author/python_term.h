/* python_term.h - what Python's operators and functions mean, written in Lua.
 * The two languages differ most in what is true: 0 is true in Lua, and `true` is no number. So a
 * term has its Lua both as a value and as a condition, and each operation takes the one it needs.
 * After the first failure, every function here returns a term that is harmless to use. */
#ifndef AUTHOR_PYTHON_TERM_H
#define AUTHOR_PYTHON_TERM_H

#include "author/python_expression.h"
#include "base/arena.h"
#include "cxx/token.h"

/* All zero, with an `err`, is ready. Terms last until `memory` is freed. */
typedef struct {
    arena memory;
    tune_status status;
    tune_error *err; /* borrowed, and filled when `status` is set */
} term_pool;

/* How tightly an operator binds, loosest first. Python and Lua agree on this order. */
typedef enum {
    BINDS_OR,
    BINDS_AND,
    BINDS_COMPARISON,
    BINDS_BIT_OR,
    BINDS_BIT_XOR,
    BINDS_BIT_AND,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_UNARY,
    BINDS_POWER,
    BINDS_ATOM,
} binding;

typedef struct {
    const char *text;
    binding binds; /* of its outermost operator */
} lua_piece;

typedef enum { TERM_SINGLE, TERM_SEQUENCE, TERM_SET, TERM_RANGE } term_form;

typedef struct python_term {
    term_form form;
    unsigned kinds;                  /* PYTHON_BOOL is never mixed with the others here */
    lua_piece value;                 /* a number or a string, so Lua always takes it as true */
    lua_piece truth, falsity;        /* Python's bool(x) and `not x` */
    const struct python_term *items; /* of any form but TERM_SINGLE */
    size_t count;
} python_term;

python_term term_refuse(term_pool *p, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
python_term term_out_of_memory(term_pool *p);

/* These copy what they are given. */
python_term term_atom(term_pool *p, const char *lua, unsigned kinds); /* a name or a literal */
python_term term_group(term_pool *p, term_form form, const buffer *terms);

binding term_binding(const token *sign); /* of a binary operator on numbers; or else BINDS_OR */

python_term term_unary(term_pool *p, char sign, python_term a);
python_term term_binary(term_pool *p, python_term a, const token *sign, python_term b);
python_term term_compare(term_pool *p, python_term a, const token *sign, python_term b);
python_term term_in(term_pool *p, python_term a, python_term group, bool is_negated);
python_term term_not(term_pool *p, python_term a);
python_term term_and(term_pool *p, python_term a, python_term b);
python_term term_or(term_pool *p, python_term a, python_term b);
python_term term_if(term_pool *p, python_term condition, python_term a, python_term b);
python_term term_call(term_pool *p, const char *function, python_term arguments);

const char *term_lua(term_pool *p, python_term a, python_use use);

#endif
