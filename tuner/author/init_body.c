/* init_body.c - what common patterns in a kernel's body tell about its buffers and its launch. */
#include "author/init_guess.h"

enum { MAX_DEFINITIONS = 2 }; /* how far an index is traced back through variables */
enum { MAX_POINTER_COPIES = 8 };

static void note_access(buffer_access *u, const token *after, span index)
{
    while (token_is(after, "[") || (token_among(after, ". ->") && after[1].kind == TOKEN_NAME))
        after = token_is(after, "[") ? token_after_group(after) : after + 2;
    const bool writes = token_assigns(after) || token_updates(after);
    if ((writes && !u->written) || !(u->read || u->written))
        u->index = index;
    u->written |= writes;
    u->read |= !token_assigns(after);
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

static void note_uses(buffer_access *u, span body, const token *owner, const token *name,
                      int *copies);

/* The pointer runs from `first` to `last`, as in `matrix.elements`. */
static void note_use(buffer_access *u, span body, const token *first, const token *last,
                     int *copies)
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

static void note_uses(buffer_access *u, span body, const token *owner, const token *name,
                      int *copies)
{
    for (const token *t = body.first; t != body.end; t++) {
        const bool is_member = token_is(t - 1, ".");
        if (token_same(t, name) && (owner ? is_member && token_same(t - 2, owner) : !is_member))
            note_use(u, body, owner ? t - 2 : t, t, copies);
        else if (owner && token_same(t, owner) && !token_is(t + 1, "."))
            u->escapes = true;
    }
}

buffer_access body_access(const guess *g, const guessed_arg *arg)
{
    buffer_access u = {0};
    int copies = 0;
    const token *owner = arg->parent ? arg->parent->declared.name : NULL;
    if (arg->declared.name)
        note_uses(&u, g->kernel->value, owner, arg->declared.name, &copies);
    return u;
}

static bool is_builtin(const token *t, const char *builtin, int axis)
{
    return token_is(t, builtin) && token_is(t + 1, ".") && token_is(t + 2, axis_name(axis));
}

bool body_uses(const guess *g, const char *builtin, int axis)
{
    for (const declaration *function = g->outline.first; function != g->outline.end; function++)
        for (const token *t = function->value.first; t != function->value.end; t++)
            if (is_builtin(t, builtin, axis) && kernel_reaches(g, function))
                return true;
    return false;
}

/* The dimension that `t` is compared with, as in `t < n` or `t >= m.rows`; or NULL. */
static const token *compared_with(const guess *g, const token *t)
{
    if (!token_among(t + 1, "< >") || t[2].kind == TOKEN_END)
        return NULL;
    const token *other = t + 2 + token_is(t + 2, "=");
    if (other->kind == TOKEN_NAME && token_is(other + 1, "."))
        other += 2;
    const formula meaning = guess_meaning(g, other, 0);
    return guess_needs_size(g, &meaning) ? other : NULL;
}

bool body_skips_edges(const guess *g)
{
    for (const token *t = g->kernel->value.first; t != g->kernel->value.end; t++) {
        const token *limit = compared_with(g, t);
        if (limit && token_is(limit + 1, "-"))
            return true;
    }
    return false;
}

static formula limit_of(guess *g, const token *name)
{
    for (const token *t = g->kernel->value.first; t != g->kernel->value.end; t++) {
        const token *limit = token_same(t, name) ? compared_with(g, t) : NULL;
        if (!limit)
            continue;
        const span product = span_take(&(span){limit, g->kernel->value.end}, "+ - & | ) ; ?");
        return formula_or(translate(g, product, (translate_options){0}),
                          guess_meaning(g, limit, 0));
    }
    return (formula){0};
}

/* For an index such as `row * cols + col`, the first term gives the extent: cols times the limit
 * that row is compared with. */
static formula extent_of(guess *g, span index, int definitions)
{
    const token *lone = span_name(index);
    span rest = index, term = span_take(&rest, "+ -");
    formula sizes = formula_number(1), limit = {0};
    if (span_find(term, "["))
        return limit; /* an index that is read from memory could be anything */
    if (!span_find(term, "*") && span_find(rest, "*"))
        term = span_take(&rest, "+ -");
    for (const token *t = term.first; t != term.end; t++) {
        const formula meaning = guess_meaning(g, t, 0);
        if (guess_needs_size(g, &meaning))
            sizes = formula_join(sizes, '*', meaning);
        else if (t->kind == TOKEN_NAME && !formula_known(&limit))
            limit = limit_of(g, t);
    }
    if (!formula_known(&limit) && lone && definitions < MAX_DEFINITIONS)
        return extent_of(g, variable_value(g, lone, NULL), definitions + 1);
    return formula_join(limit, '*', sizes);
}

formula body_extent(guess *g, span index)
{
    if (span_is_empty(index))
        return formula_number(1);
    if (index.end - index.first == 3 && is_builtin(index.first, "blockIdx", 0))
        return g->grid[0];
    if (index.end - index.first == 1 && index.first->kind == TOKEN_NUMBER)
        return formula_join(translate(g, index, (translate_options){0}), '+', formula_number(1));
    return extent_of(g, index, 0);
}

static bool is_block_index(const guess *g, const token *t, int axis)
{
    if (t->kind != TOKEN_NAME || !(token_is(t - 1, "*") || token_is(t + 1, "*")))
        return is_builtin(t, "blockIdx", axis) && token_is(t + 3, "*");
    const span value = variable_value(g, t, NULL);
    return is_builtin(t, "blockIdx", axis) ||
           (value.end - value.first == 3 && is_builtin(value.first, "blockIdx", axis));
}

void body_stride(guess *g, int axis, formula *stride, formula *limit)
{
    const span body = g->kernel->value;
    *stride = *limit = (formula){0};
    for (const token *t = body.first; t != body.end; t++) {
        if (!is_block_index(g, t, axis))
            continue;
        const token *start = t;
        while (start > body.first && !token_among(start - 1, "+ - = ( ) [ , ; {"))
            start--;
        const int bindings = g->binding_count;
        guess_bind(g, "blockIdx", axis, formula_number(1));
        guess_bind(g, "blockDim", axis, g->block[axis]);
        *stride = translate(g, span_take(&(span){start, body.end}, "+ - ) ] , ;"),
                            (translate_options){0});
        g->binding_count = bindings;
        while (start > body.first && !token_among(start, "= ;"))
            start--;
        if (token_is(start, "="))
            *limit = limit_of(g, start - 1);
        return;
    }
}
