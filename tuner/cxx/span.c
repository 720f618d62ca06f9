#include "cxx/span.h"

span span_of_tokens(const buffer *tokens)
{
    const token *first = ITEMS(token, tokens);
    return (span){first, first ? first + ITEM_COUNT(token, tokens) : NULL};
}

const token *span_name(span s)
{
    return s.first && s.first + 1 == s.end && s.first->kind == TOKEN_NAME ? s.first : NULL;
}

const token *span_find(span s, const char *words)
{
    for (const token *t = s.first; t != s.end; t++)
        if (token_among(t, words))
            return t;
    return NULL;
}

bool span_has(span s, const token *name)
{
    for (const token *t = s.first; t != s.end; t++)
        if (token_same(t, name))
            return true;
    return false;
}

span span_inside(const token *open)
{
    const token *close = token_after_group(open) - 1;
    return close > open ? (span){open + 1, close} : (span){0};
}

token span_text(span s)
{
    if (span_is_empty(s))
        return token_of("");
    const char *end = s.end[-1].text + s.end[-1].length;
    return (token){.text = s.first->text, .length = (size_t)(end - s.first->text)};
}

span span_take(span *list, const char *signs)
{
    const span all = *list;
    const token *t = all.first;
    while (t != all.end && !token_among(t, signs)) {
        const bool angles =
            token_is(t, "<") && t > all.first && t[-1].kind == TOKEN_NAME && !token_is(t + 1, "<");
        t = angles || token_among(t, "( [ {") ? token_after_group(t) : t + 1;
        t = t < all.end ? t : all.end;
    }
    list->first = t == all.end ? t : t + 1;
    return (span){all.first, t};
}

span span_item(span list, int index)
{
    while (index-- > 0)
        span_take(&list, ",");
    return span_take(&list, ",");
}
