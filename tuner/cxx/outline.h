/* outline.h - the macros and declarations of a unit, told apart by their shape alone.
 * Nothing is expanded and no name is resolved, so any text is accepted. */
#ifndef CXX_OUTLINE_H
#define CXX_OUTLINE_H

#include "cxx/scan.h"

typedef enum {
    DECLARES_MACRO,
    DECLARES_FUNCTION,
    DECLARES_TYPE, /* also an alias, or a name brought in by `using` */
    DECLARES_VARIABLE,
    DECLARES_OTHER, /* such as a static_assert, or a macro's call */
} declaration_kind;

typedef enum {
    DEFINES_NOTHING,  /* none of the below, as with a prototype or an enum */
    DEFINES_CONSTANT, /* a plain macro, or a variable with a value */
    DEFINES_ALIAS,
    DEFINES_STRUCT,
    DEFINES_FUNCTION, /* also a macro with parameters */
    DEFINES_KERNEL,
    DEFINES_SYMBOL, /* a __constant__ or __device__ variable with no value */
} definition_kind;

/* Two things are listed again after the declaration that holds them, which is their `owner`: each
 * function of a struct, and each constant of a statement such as `const int A = 1, B = 2;`. */
typedef struct declaration {
    declaration_kind kind;
    definition_kind defines;
    const token *first, *end; /* `end` is past its last token */
    const token *body;        /* where its head ends: at a {, an =, or `end` */
    const token *name;        /* the first name that it declares; NULL for an operator or none */
    span value;     /* what it is defined as: a body without its braces, or all of a symbol */
    bool is_device; /* it is marked as device code, if only through a macro, or is constexpr */
    bool has_owner; /* known before `owner` can be set */
    const struct declaration *owner;
    const struct declaration *namesake; /* the next with the same name, or NULL */
} declaration;

typedef struct {
    scan scan;
    const declaration *first, *after_macros, *end; /* the macros, then the rest, each in order */
    span code; /* all files, without directives and dead branches; a TOKEN_END ends each */
    buffer tokens, declarations; /* what those point into */
    map by_name;                 /* from a name's hash to its first declaration */
} outline;

/* Looks inside namespaces and extern "C" blocks. Borrows `u`. The caller ends *out with
 * outline_free, even on failure. */
tune_status outline_read(const unit *u, outline *out, tune_error *err);
void outline_free(outline *o);

/* The first declaration of `name`, and the first that defines something; or NULL. */
const declaration *outline_declaration(const outline *o, const token *name);
const declaration *outline_definition(const outline *o, const token *name);
const declaration *first_definition_from(const declaration *d); /* `d` or a namesake, or NULL */

/* The innermost declaration around a token of the scan or of `code`, or NULL. Never a macro. */
const declaration *outline_around(const outline *o, const token *t);

/* Appends a name in `code` with its namespaces, as in "a::b::name". */
void outline_write_name(const outline *o, const token *name, buffer *out);

#endif
