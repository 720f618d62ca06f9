#include "author/init_source.h"

const token *span_name(span s)
{
    return s.first && s.first + 1 == s.end && s.first->kind == TOKEN_NAME ? s.first : NULL;
}

const token *span_find(span s, const char *words)
{
    FOR_EACH_TOKEN(t, s)
    if (token_among(t, words))
        return t;
    return NULL;
}

bool span_has(span s, const token *name)
{
    FOR_EACH_TOKEN(t, s)
    if (token_same(t, name))
        return true;
    return false;
}

span span_inside(const token *open)
{
    const token *close = token_after_group(open) - 1;
    return close > open ? (span){open + 1, close} : (span){0};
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

static void define(cuda_source *s, definition_kind kind, const token *name, span head, span value)
{
    const definition d = {kind, name, head, value, false};
    buffer_add(&s->definitions, &d, sizeof d);
}

static void read_macros(cuda_source *s)
{
    for (const token *t = ITEMS(token, &s->tokens); t->kind != TOKEN_END; t++) {
        if (!token_opens(t, "define") || !t[2].directive || t[2].kind != TOKEN_NAME)
            continue;
        const bool has_parameters = t[2].text[t[2].length] == '(';
        define(s, has_parameters ? DEFINES_FUNCTION : DEFINES_CONSTANT, t + 2, (span){0},
               (span){t + 3, token_after_directive(t)});
    }
}

static void read_type(cuda_source *s, const declaration *d, span all)
{
    const token *brace = span_find(all, "{");
    if (brace && span_find((span){all.first, brace}, "enum"))
        return;
    if (brace)
        define(s, DEFINES_STRUCT, d->name, (span){0}, span_inside(brace));
    else if (token_is(d->first, "typedef"))
        define(s, DEFINES_ALIAS, d->name, (span){0}, (span){d->first, d->name});
    else if (token_is(d->body, "="))
        define(s, DEFINES_ALIAS, d->name, (span){0}, (span){d->body, all.end});
}

static void read_variables(cuda_source *s, const declaration *d, span all)
{
    if (span_find(all, "__constant__ __device__") && !span_find(all, "="))
        define(s, DEFINES_SYMBOL, d->name, all, all);
    while (!span_is_empty(all)) {
        span value = span_take(&all, ",");
        const span head = span_take(&value, "=");
        if (!span_is_empty(head) && !span_is_empty(value) && head.end[-1].kind == TOKEN_NAME)
            define(s, DEFINES_CONSTANT, head.end - 1, (span){0}, value);
    }
}

static void read_declaration(cuda_source *s, const declaration *d)
{
    const span head = {d->first, d->body};
    const span all = {d->first, d->end - token_is(d->end - 1, ";")};
    if (d->kind == DECLARES_TYPE)
        read_type(s, d, all);
    else if (d->kind == DECLARES_VARIABLE)
        read_variables(s, d, all);
    else if (d->kind == DECLARES_FUNCTION && token_is(d->body, "{"))
        define(s, span_find(head, "__global__") ? DEFINES_KERNEL : DEFINES_FUNCTION, d->name, head,
               span_inside(d->body));
}

tune_status source_read(const char *text, cuda_source *out, tune_error *err)
{
    *out = (cuda_source){0};
    TRY(tokens_split(text, &out->tokens, err));
    TRY(outline_read(ITEMS(token, &out->tokens), NULL, NULL, &out->outline, err));
    read_macros(out);
    const declaration *all = ITEMS(declaration, &out->outline.declarations);
    for (size_t i = 0; i < ITEM_COUNT(declaration, &out->outline.declarations); i++)
        if (all[i].name)
            read_declaration(out, &all[i]);
    return buffer_status(&out->definitions, err);
}

void source_free(cuda_source *s)
{
    buffer_free(&s->tokens);
    outline_free(&s->outline);
    buffer_free(&s->definitions);
}

definition *source_find(const cuda_source *s, const token *name)
{
    FOR_EACH_DEFINITION(d, s)
    if (token_same(d->name, name))
        return d;
    return NULL;
}

bool source_redefines(const cuda_source *s, const definition *first)
{
    FOR_EACH_DEFINITION(d, s)
    if (d > first && token_same(d->name, first->name))
        return true;
    return false;
}

span source_code(const cuda_source *s)
{
    const token *first = ITEMS(token, &s->outline.code);
    return (span){first, first + ITEM_COUNT(token, &s->outline.code) - 1};
}

const definition *source_function_around(const cuda_source *s, const token *t)
{
    FOR_EACH_DEFINITION(d, s)
    if (!t->directive && d->kind != DEFINES_SYMBOL && d->head.first && d->value.first &&
        d->value.first <= t && t < d->value.end)
        return d;
    return NULL;
}

static void reach_names(cuda_source *s, span names, int depth)
{
    enum { MAX_DEPTH = 64 };
    FOR_EACH_TOKEN(t, names)
    {
        definition *d = t->kind == TOKEN_NAME && depth < MAX_DEPTH ? source_find(s, t) : NULL;
        if (d && !d->reached) {
            d->reached = true;
            reach_names(s, d->value, depth + 1);
        }
    }
}

void source_reach(cuda_source *s, definition *from)
{
    from->reached = true;
    reach_names(s, from->head, 0);
    reach_names(s, from->value, 0);
}

static bool is_step(const token *t)
{
    return token_among(t, "+ -") && token_same(t, t + 1);
}

/* Whether ++, -= or their kin apply to the variable from `first` to just before `next`. */
static bool is_changed(const token *first, const token *next)
{
    const bool shifts = token_among(next, "< >") && token_same(next, next + 1);
    return is_step(first - 2) || is_step(next) ||
           ((shifts || token_among(next, "+ - * / % & | ^")) && token_is(next + 1 + shifts, "="));
}

/* What the statement sets the variable at `t` to, if it does. Where host code changes it, that is
 * text which makes no sense as a value. In a kernel the start is what counts, as in a loop. */
static span value_set_at(const token *t, const definition *function, const char *member)
{
    if (token_among(t - 1, ". ->"))
        return (span){0};
    if (member && !(token_is(t + 1, ".") && token_is(t + 2, member)))
        return (span){0};
    const token *next = t + (member ? 3 : 1), *end = function->value.end;
    if (next >= end)
        return (span){0};
    if (!function->reached && is_changed(t, next))
        return (span){next, next + 1};
    if (token_assigns(next))
        return span_take(&(span){next + 1, end}, ", ; )");
    if (token_among(next, "( {") && (t[-1].kind == TOKEN_NAME || token_is(t - 1, ",")))
        return (span){next, token_after_group(next)};
    return (span){0};
}

span source_value(const cuda_source *s, const token *name, const char *member)
{
    const definition *function = source_function_around(s, name);
    for (const token *t = name; function && t-- > function->value.first;) {
        const span value = token_same(t, name) ? value_set_at(t, function, member) : (span){0};
        if (!span_is_empty(value) && value.end <= name)
            return value;
    }
    const definition *d = member ? NULL : source_find(s, name);
    return d && d->kind == DEFINES_CONSTANT ? d->value : (span){0};
}

void source_write_name(const cuda_source *s, const token *name, buffer *out)
{
    for (const token *t = source_code(s).first; t < name; t++) {
        if (!token_is(t, "namespace"))
            continue;
        const token *brace = t + 1;
        while (brace->kind == TOKEN_NAME || token_is(brace, "::"))
            brace++;
        if (brace == t + 1 || !token_is(brace, "{") || token_after_group(brace) <= name)
            continue;
        while (++t < brace)
            buffer_add(out, t->text, t->length);
        buffer_add_text(out, "::");
    }
    buffer_add(out, name->text, name->length);
}
