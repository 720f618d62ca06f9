#include "cxx/outline.h"

enum { MAX_NESTING = 64 };

/* Words that take parentheses and yet name no function. */
static const char attributes[] =
    "__launch_bounds__ __cluster_dims__ __maxnreg__ __align__ __attribute__ __declspec alignas "
    "decltype noexcept throw requires explicit _Pragma";

typedef struct {
    outline_macro_test *is_whole;
    const void *context;
    buffer *out;
} reader;

/* The directive that ends the branch opened at `hash`: one of `ends` at its level. */
static const token *end_of_branch(const token *hash, const char *ends)
{
    int level = 0;
    const token *t = hash + 1;
    for (; t->kind != TOKEN_END && !(level == 0 && token_opens(t, ends)); t++)
        level += token_opens(t, "if ifdef ifndef") - token_opens(t, "endif");
    return t;
}

/* Where each branch of an #if opens the same brace, only the first may count. */
static void keep_code(const token *t, buffer *code)
{
    int depth = 0, level = 0, depth_at[MAX_NESTING] = {0};
    while (t->kind != TOKEN_END) {
        if (token_opens(t, "if ifdef ifndef"))
            depth_at[level++ % MAX_NESTING] = depth;
        level -= level > 0 && token_opens(t, "endif");
        if (token_opens(t, "if") && token_is(t + 2, "0") && token_after_directive(t) == t + 3) {
            t = end_of_branch(t, "else elif endif");
        } else if (token_opens(t, "else elif") && level > 0 &&
                   depth != depth_at[(level - 1) % MAX_NESTING]) {
            t = end_of_branch(t, "endif");
        } else if (t->kind == TOKEN_HASH) {
            t = token_after_directive(t);
        } else {
            depth += token_is(t, "{") - token_is(t, "}");
            buffer_add(code, t++, sizeof *t);
        }
    }
    buffer_add(code, t, sizeof *t);
}

static bool is_over(const token *t)
{
    return t->kind == TOKEN_END || token_among(t, "; }");
}

static const token *step(const token *t)
{
    return token_among(t, "( [ {") ? token_after_group(t) : t + 1;
}

/* Past what only opens or closes a scope, or `t` itself if a declaration starts there. */
static const token *skip_punctuation(const token *t)
{
    if (token_among(t, "; }"))
        return t + 1;
    if (token_among(t, "public private protected") && token_is(t + 1, ":"))
        return t + 2;
    if (token_is(t, "extern") && t[1].kind == TOKEN_LITERAL && token_is(t + 2, "{"))
        return t + 3;
    const token *at = t + token_is(t, "inline");
    if (!token_is(at, "namespace"))
        return t;
    while (at->kind == TOKEN_NAME || token_is(at, "::"))
        at++;
    return token_is(at, "{") ? at + 1 : t;
}

/* Whether the ( at `t` opens parameters, unlike those of `int x(3)` and `int (*f)(int)`. */
static bool opens_parameters(const token *t)
{
    return t[-1].kind != TOKEN_NUMBER && !token_among(t - 1, attributes) &&
           t[1].kind != TOKEN_NUMBER && t[1].kind != TOKEN_LITERAL && !token_among(t + 1, "* &");
}

static const token *after_operator_name(const token *t)
{
    t += token_is(t + 1, "(") ? 2 : 1;
    while (!is_over(t) && !token_is(t, "("))
        t++;
    return t;
}

/* Sets kind, name and body. Of several calls in a head, all but the last are macros. */
static void read_head(declaration *d)
{
    const token *t = d->first, *last_name = NULL;
    bool named = false;
    while (!is_over(t) && !token_among(t, "{ = :")) {
        if (token_is(t, "operator")) {
            d->kind = DECLARES_FUNCTION;
            d->name = last_name = NULL;
            t = after_operator_name(t);
            continue;
        }
        if (token_is(t, "(") && t > d->first && opens_parameters(t) && !named) {
            d->kind = DECLARES_FUNCTION;
            d->name = last_name;
        } else if (token_is(t, "(") && token_is(t + 1, "*") && t[2].kind == TOKEN_NAME && !named) {
            last_name = t + 2;
            named = true;
        } else if (token_among(t, "struct class union enum typedef using") &&
                   d->kind != DECLARES_FUNCTION) {
            d->kind = DECLARES_TYPE;
        } else if (t->kind == TOKEN_NAME && !named && !token_among(t, attributes) &&
                   !token_is(t, "final")) {
            last_name = t;
        }
        named |= token_among(t, ", ->");
        t = token_is(t, "<") ? token_after_group(t) : step(t);
    }
    d->body = t;
    if (d->kind != DECLARES_FUNCTION)
        d->name = last_name;
}

/* A constructor's `: x{1}, y{2}` has braces that are not its body, and a catch may follow. */
static const token *end_of_function(const token *t)
{
    const bool initialises = token_is(t, ":");
    for (; !is_over(t); t = step(t))
        if (token_is(t, "{") && (!initialises || token_among(t - 1, ") } .")) &&
            !token_is(step(t), "catch"))
            return step(t);
    return t + token_is(t, ";");
}

static const token *end_of_statement(const token *t)
{
    while (!is_over(t))
        t = step(t);
    return t + token_is(t, ";");
}

static declaration read_declaration(const reader *r, const token *t)
{
    declaration d = {.kind = DECLARES_VARIABLE, .first = t};
    if (r->is_whole && t->kind == TOKEN_NAME && r->is_whole(r->context, t)) {
        const token *end = token_is(t + 1, "(") ? step(t + 1) : t + 1;
        return (declaration){.kind = DECLARES_OTHER, .first = t, .end = end, .body = end};
    }
    read_head(&d);
    d.end = d.kind == DECLARES_FUNCTION ? end_of_function(d.body) : end_of_statement(d.body);
    if (token_is(t, "typedef")) {
        d.kind = DECLARES_TYPE;
        d.name = token_is(d.body, "{") && d.end[-2].kind == TOKEN_NAME ? d.end - 2 : d.name;
    }
    if (token_is(t, "static_assert") || (token_is(t, "using") && token_is(t + 1, "namespace")))
        d = (declaration){.kind = DECLARES_OTHER, .first = t, .end = d.end, .body = d.end};
    return d;
}

static void read_scope(const reader *r, const token *t, const token *end, int nesting)
{
    while (t < end && t->kind != TOKEN_END) {
        const token *start = skip_punctuation(t);
        if (start != t) {
            t = start;
            continue;
        }
        declaration d = read_declaration(r, t);
        d.member = nesting > 0;
        if (!d.member && d.name == d.first) /* it has no type, so it calls a macro */
            d.kind = DECLARES_OTHER;
        if (!d.member || d.kind == DECLARES_FUNCTION)
            buffer_add(r->out, &d, sizeof d);
        const token *brace = d.body;
        while (brace < d.end && !token_is(brace, "{"))
            brace++;
        if (d.kind == DECLARES_TYPE && brace < d.end && nesting < MAX_NESTING)
            read_scope(r, brace + 1, step(brace) - 1, nesting + 1);
        t = d.end;
    }
}

tune_status outline_read(const token *tokens, outline_macro_test *is_whole, const void *context,
                         outline *out, tune_error *err)
{
    *out = (outline){0};
    keep_code(tokens, &out->code);
    TRY(buffer_status(&out->code, err));
    const token *code = ITEMS(token, &out->code);
    read_scope(&(reader){is_whole, context, &out->declarations}, code,
               code + ITEM_COUNT(token, &out->code), 0);
    return buffer_status(&out->declarations, err);
}

void outline_free(outline *o)
{
    buffer_free(&o->code);
    buffer_free(&o->declarations);
}
