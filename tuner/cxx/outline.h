/* outline.h - the declarations of a file, told apart by their shape alone. */
#ifndef CXX_OUTLINE_H
#define CXX_OUTLINE_H

#include "cxx/token.h"

typedef enum {
    DECLARES_FUNCTION,
    DECLARES_TYPE, /* also an alias, or a name brought in by `using` */
    DECLARES_VARIABLE,
    DECLARES_OTHER, /* such as a static_assert, or a macro's call */
} declaration_kind;

typedef struct {
    declaration_kind kind;
    const token *first, *end; /* `end` is past its last token */
    const token *body;        /* where its head ends: at a {, an =, or `end` */
    const token *name;        /* the first name that it declares; NULL for an operator or none */
    bool member;              /* a function inside the type that was listed before it */
} declaration;

typedef struct {
    buffer code;         /* of token: the file's, less directives and branches that cannot count */
    buffer declarations; /* of declaration, in order; they point into `code` */
} outline;

/* Whether `name` is a macro that stands for whole declarations, and so needs no semicolon. */
typedef bool outline_macro_test(const void *context, const token *name);

/* Looks inside namespaces and extern "C" blocks. `tokens` come from tokens_split, and `is_whole`
 * may be NULL. The caller ends *out with outline_free, even on failure. */
tune_status outline_read(const token *tokens, outline_macro_test *is_whole, const void *context,
                         outline *out, tune_error *err);
void outline_free(outline *o);

#endif
