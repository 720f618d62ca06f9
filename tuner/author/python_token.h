/* python_token.h - Python text as tokens. Any text is accepted: a number is whatever looks like
 * one, and the quote of a string that is never closed is a TOKEN_SIGN. */
#ifndef AUTHOR_PYTHON_TOKEN_H
#define AUTHOR_PYTHON_TOKEN_H

#include "cxx/token.h"

/* The first token of `text`, after white space, line breaks and comments. It points into `text`. */
token python_token(const char *text);

static inline token python_token_after(const token *t)
{
    return python_token(t->text + t->length);
}

bool python_token_is_keyword(const token *t); /* one that an expression can hold */

/* The start of a text, on one line and in double quotes, for a message. */
typedef struct {
    char text[208];
} python_excerpt;
python_excerpt python_excerpt_of(const char *text, size_t length);

#endif
