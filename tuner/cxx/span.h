/* span.h - a run of tokens, and ways to take one apart. */
#ifndef CXX_SPAN_H
#define CXX_SPAN_H

#include "cxx/token.h"

/* `end` is past the last token. All zero is empty. */
typedef struct {
    const token *first, *end;
} span;

static inline bool span_is_empty(span s)
{
    return s.first == s.end;
}

span span_of_tokens(const buffer *tokens);
const token *span_name(span s);                    /* its token if it is one name; else NULL */
const token *span_find(span s, const char *words); /* the first that is among `words`, or NULL */
bool span_has(span s, const token *name);
span span_inside(const token *open); /* what lies between a (, [, { or < and its partner */
token span_text(span s);             /* one token that covers the source text of all of them */

/* Removes and returns what comes before the first of `signs` that is outside all brackets. */
span span_take(span *list, const char *signs);
span span_item(span list, int index); /* of a list with commas; empty past the last */

#endif
