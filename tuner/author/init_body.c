/* init_body.c - what the habits of a kernel's body tell about its buffers and its launch. */
#include "author/init_draft.h"

enum { MAX_DEFINITIONS = 2 }; /* followed from an index to the variables that make it */
enum { MAX_POINTER_COPIES = 8 };

/* Whether `t` starts an assignment such as `=` or `+=`; the latter also reads. */
static bool assigns(const token *t, bool *reads)
{
    *reads = !token_is(t, "=");
    if (!*reads)
        return !token_is(t + 1, "=");
    if (token_among(t, "+ -") && token_same(t, t + 1))
        return true;
    const token *sign = t + (token_among(t, "< >") && token_same(t, t + 1));
    return (sign != t || token_among(t, "+ - * / % & | ^")) && token_is(sign + 1, "=");
}

static void note_access(usage *u, const token *after, span index)
{
    while (token_is(after, "[") || (token_among(after, ". ->") && after[1].kind == TOKEN_NAME))
        after = token_is(after, "[") ? token_after_group(after) : after + 2;
    bool reads;
    const bool writes = assigns(after, &reads);
    if ((writes && !u->written) || !(u->read || u->written))
        u->index = index;
    u->written |= writes;
    u->read |= reads || !writes;
}

/* If the pointer at `first` begins the value of `float *row = ...`: row. Else NULL. */
static const token *copied_to(const token *first, span body)
{
    const token *t = first;
    while (t > body.first && !token_among(t, "= ; { } ,"))
        t--;
    return token_is(t, "=") && t - body.first >= 2 && token_among(t - 2, "* auto __restrict__")
               ? t - 1
               : NULL;
}

static void note_uses(usage *u, span body, const token *owner, const token *name, int *copies);

/* The pointer runs from `first` to `last`, as in `matrix.elements`. */
static void note_use(usage *u, span body, const token *first, const token *last, int *copies)
{
    const token *before = first - 1 - token_is(first - 1, "&");
    const bool cast = token_is(last + 1, ")") && token_is(last + 2, "[");
    const token *next = last + 1 + cast;
    const span index = token_is(next, "[") ? span_inside(next) : (span){0};
    if (token_is(before, "(") && name_contains(before - 1, "atomic") &&
        (span_is_empty(index) || before != first - 1)) {
        u->atomic = u->written = true;
        u->index = token_is(next, "+") ? span_take(&(span){next + 1, body.end}, ",") : index;
    } else if (token_among(next, "[ ->") && (before == first - 1 || token_is(before, "&"))) {
        u->indexes |= token_is(before, "[");
        note_access(u, next, index);
    } else if (token_is(before, "*")) {
        note_access(u, next, index);
    } else if (copied_to(first, body) && ++*copies <= MAX_POINTER_COPIES) {
        note_uses(u, (span){last + 1, body.end}, NULL, copied_to(first, body), copies);
        u->escapes = true;
    } else {
        u->escapes = true;
    }
}

static void note_uses(usage *u, span body, const token *owner, const token *name, int *copies)
{
    FOR_EACH_TOKEN(t, body)
    {
        const bool is_member = token_is(t - 1, ".");
        if (token_same(t, name) && (owner ? is_member && token_same(t - 2, owner) : !is_member))
            note_use(u, body, owner ? t - 2 : t, t, copies);
        else if (owner && token_same(t, owner) && !token_is(t + 1, "."))
            u->escapes = true;
    }
}

usage body_usage(const draft *d, const draft_arg *arg)
{
    usage u = {0};
    int copies = 0;
    const token *owner = arg->parent ? arg->parent->declared.name : NULL;
    if (arg->declared.name)
        note_uses(&u, d->kernel->value, owner, arg->declared.name, &copies);
    return u;
}

static bool is_builtin(const token *t, const char *builtin, int axis)
{
    return token_is(t, builtin) && token_is(t + 1, ".") && token_is(t + 2, axis_name(axis));
}

bool body_uses(const draft *d, const char *builtin, int axis)
{
    FOR_EACH_DEFINITION(function, &d->source)
    FOR_EACH_TOKEN(t, function->reached ? function->value : (span){0})
    if (is_builtin(t, builtin, axis))
        return true;
    return false;
}

/* The dimension that `t` is compared with, as in `t < n` or `t >= m.rows`; or NULL. */
static const token *compared_with(const draft *d, const token *t)
{
    if (!token_among(t + 1, "< >") || t[2].kind == TOKEN_END)
        return NULL;
    const token *other = t + 2 + token_is(t + 2, "=");
    if (other->kind == TOKEN_NAME && token_is(other + 1, "."))
        other += 2;
    const phrase meaning = draft_meaning(d, other, 0);
    return draft_needs_size(d, &meaning) ? other : NULL;
}

bool body_skips_edges(const draft *d)
{
    FOR_EACH_TOKEN(t, d->kernel->value)
    {
        const token *limit = compared_with(d, t);
        if (limit && token_is(limit + 1, "-"))
            return true;
    }
    return false;
}

static phrase limit_of(draft *d, const token *name)
{
    FOR_EACH_TOKEN(t, d->kernel->value)
    {
        const token *limit = token_same(t, name) ? compared_with(d, t) : NULL;
        if (!limit)
            continue;
        const span product = span_take(&(span){limit, d->kernel->value.end}, "+ - & | ) ; ?");
        return phrase_or(translate(d, product, (translation){0}), draft_meaning(d, limit, 0));
    }
    return (phrase){0};
}

/* In `row * cols + col` the first term decides: cols, times the limit of row. */
static phrase extent_of(draft *d, span index, int definitions)
{
    const token *lone = span_name(index);
    span rest = index, term = span_take(&rest, "+ -");
    phrase sizes = phrase_number(1), limit = {0};
    if (span_find(term, "["))
        return limit; /* it is looked up, and so could be anything */
    if (!span_find(term, "*") && span_find(rest, "*"))
        term = span_take(&rest, "+ -");
    FOR_EACH_TOKEN(t, term)
    {
        const phrase meaning = draft_meaning(d, t, 0);
        if (draft_needs_size(d, &meaning))
            sizes = phrase_join(sizes, '*', meaning);
        else if (t->kind == TOKEN_NAME && !phrase_known(&limit))
            limit = limit_of(d, t);
    }
    if (!phrase_known(&limit) && lone && definitions < MAX_DEFINITIONS)
        return extent_of(d, source_value(&d->source, lone, NULL), definitions + 1);
    return phrase_join(limit, '*', sizes);
}

phrase body_extent(draft *d, span index)
{
    if (span_is_empty(index))
        return phrase_number(1);
    if (index.end - index.first == 3 && is_builtin(index.first, "blockIdx", 0))
        return d->grid[0];
    if (index.end - index.first == 1 && index.first->kind == TOKEN_NUMBER)
        return phrase_join(translate(d, index, (translation){0}), '+', phrase_number(1));
    return extent_of(d, index, 0);
}

static bool is_block_index(const draft *d, const token *t, int axis)
{
    if (t->kind != TOKEN_NAME || !(token_is(t - 1, "*") || token_is(t + 1, "*")))
        return is_builtin(t, "blockIdx", axis) && token_is(t + 3, "*");
    const span value = source_value(&d->source, t, NULL);
    return is_builtin(t, "blockIdx", axis) ||
           (value.end - value.first == 3 && is_builtin(value.first, "blockIdx", axis));
}

void body_stride(draft *d, int axis, phrase *stride, phrase *limit)
{
    const span body = d->kernel->value;
    *stride = *limit = (phrase){0};
    FOR_EACH_TOKEN(t, body)
    {
        if (!is_block_index(d, t, axis))
            continue;
        const token *start = t;
        while (start > body.first && !token_among(start - 1, "+ - = ( ) [ , ; {"))
            start--;
        const int bindings = d->binding_count;
        draft_bind(d, "blockIdx", axis, phrase_number(1));
        draft_bind(d, "blockDim", axis, d->block[axis]);
        *stride =
            translate(d, span_take(&(span){start, body.end}, "+ - ) ] , ;"), (translation){0});
        d->binding_count = bindings;
        while (start > body.first && !token_among(start, "= ;"))
            start--;
        if (token_is(start, "="))
            *limit = limit_of(d, start - 1);
        return;
    }
}
