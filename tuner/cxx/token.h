/* token.h - CUDA C++ text as tokens. Nothing is expanded and no #if is decided.
 * Any text is accepted: a literal that is never closed ends with its line. */
#ifndef CXX_TOKEN_H
#define CXX_TOKEN_H

#include "base/buffer.h"
#include "base/map.h"

typedef enum {
    TOKEN_END,           /* of the text */
    TOKEN_NAME,          /* an identifier or a keyword */
    TOKEN_NUMBER,        /* with its suffix */
    TOKEN_LITERAL,       /* a string, a raw string or a character, with its quotes */
    TOKEN_HEADER,        /* what follows #include, with its quotes or angle brackets */
    TOKEN_TESTED_HEADER, /* the same in __has_include(...), or in a macro's call in an #if */
    TOKEN_HASH,          /* the # that opens a directive */
    TOKEN_SIGN,          /* "::", "->", or any other single character */
} token_kind;

typedef struct {
    token_kind kind;
    const char *text; /* points into the text that was split */
    size_t length;
    int line;       /* from 1 */
    bool directive; /* part of a preprocessor line */
} token;

#define TOKEN_TEXT(t) (int)(t)->length, (t)->text /* the arguments of a "%.*s" */

/* Appends the tokens of `text` to `tokens`, and then a TOKEN_END. Comments are dropped. */
tune_status tokens_split(const char *text, buffer *tokens, tune_error *err);

/* As tokens_split, but keeps only preprocessor lines, and is several times quicker. */
tune_status tokens_split_directives(const char *text, buffer *tokens, tune_error *err);

/* Appends what stands between a token's first and last character, with continued lines joined. */
void token_write_inside(const token *t, buffer *out);

void token_add_once(token t, buffer *items); /* appends its text as an item, unless it is one */

token token_of(const char *text);   /* borrows it, for comparing with other tokens */
token token_inside(const token *t); /* without its quotes or angle brackets */
bool token_is(const token *t, const char *text);
bool token_among(const token *t, const char *words); /* single spaces separate the words */
bool token_same(const token *a, const token *b);

/* Whether `t` opens a directive that is among `words`, such as "if ifdef ifndef". */
bool token_opens(const token *t, const char *words);

/* These walk forward through an array of tokens, and never pass its TOKEN_END. */
const token *token_after_directive(const token *hash);
const token *token_after_group(const token *open); /* past the partner of a (, [, { or < */
const token *token_end_of_branch(const token *hash, const char *ends); /* at its #else, say */

static inline bool token_names_header(const token *t)
{
    return t->kind == TOKEN_HEADER || t->kind == TOKEN_TESTED_HEADER;
}

/* `first` is the start of the array. */
static inline bool token_starts_statement(const token *first, const token *t)
{
    return t == first || t[-1].directive || token_among(t - 1, "; { }");
}

/* `=`, but not the start of `==`. */
static inline bool token_assigns(const token *t)
{
    return token_is(t, "=") && !token_is(t + 1, "=");
}

bool token_steps(const token *t);   /* it starts a ++ or a -- */
bool token_updates(const token *t); /* it starts one of those, or a += or the like */

/* All zero is empty. As with a buffer, a failed allocation is remembered. */
typedef struct {
    map hashes;
    bool failed;
} name_set;

bool name_set_add(name_set *set, const token *t); /* true if it is a name, and a new one */
bool name_set_has(const name_set *set, const token *t);
void name_set_free(name_set *set);

#endif
