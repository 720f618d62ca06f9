/* init_body.c - what common patterns in a kernel's body tell about its buffers and its launch. */
#include "author/init_guess.h"

#include <stdlib.h>

enum { MAX_DEFINITIONS = 2 }; /* how far an index is traced back through variables */
enum { MAX_POINTER_COPIES = 8 };

static void note_access(buffer_access *u, const token *after, span index)
{
    while (token_is(after, "[") || (token_among(after, ". ->") && after[1].kind == TOKEN_NAME))
        after = token_is(after, "[") ? token_after_group(after) : after + 2;
    const bool writes = token_assigns(after) || token_updates(after);
    if ((writes && !u->written) || !(u->read || u->written))
        u->index = index;
    u->reads_next |= index.end - index.first == 3 && token_is(index.first + 1, "+") &&
                     token_is(index.first + 2, "1");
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

/* The array or variable that the `=` or `+=` at `sign` sets. */
static const token *target_of(const token *sign, span body)
{
    const token *t = sign - 1 - token_among(sign - 1, "+ -");
    for (int depth = 0; t > body.first && (depth > 0 || token_is(t, "]")); t--)
        depth += token_is(t, "]") - token_is(t, "[");
    return t;
}

/* Whether the value at `use` goes into an index, a pointer or a loop's bounds, if only through
 * other variables. */
static bool steers(span body, const token *use, int definitions)
{
    const token *target = NULL;
    int depth = 0;
    for (const token *t = use - 1; t > body.first && !token_among(t, "{ }"); t--) {
        depth += token_among(t, "] )") - token_among(t, "[ (");
        if (depth < 0 && (token_is(t, "[") || token_among(t - 1, "for while")))
            return true;
        depth = depth < 0 ? 0 : depth;
        if (token_is(t, ";") && !target)
            target = t; /* the search goes on, since this may be the head of a `for` */
        else if (!target && token_assigns(t) && !token_among(t - 1, "= < > !"))
            target = target_of(t, body);
    }
    if (!target || target->kind != TOKEN_NAME || definitions == MAX_DEFINITIONS)
        return false;
    for (const token *t = use + 1; t < body.end; t++)
        if (token_same(t, target) && !token_is(t - 1, ".") &&
            ((token_is(t + 1, "[") && !token_is(target + 1, "[")) ||
             steers(body, t, definitions + 1)))
            return true;
    return false;
}

static void note_offset(buffer_access *u, span rest)
{
    u->escapes |= u->offset_count == MAX_OFFSETS;
    if (u->offset_count < MAX_OFFSETS && rest.first < rest.end)
        u->offsets[u->offset_count++] = span_take(&rest, ", ; )");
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
        u->indexes |= u->of_integers && steers(body, first, 0);
        note_access(u, next, index);
    } else if (token_is(before, "(") && token_is(before - 1, "__ldg")) {
        u->indexes |= u->of_integers && steers(body, before - 1, 0);
        note_access(u, next,
                    token_is(next, "+") ? span_take(&(span){next + 1, body.end}, ")") : index);
    } else if (token_is(next, "+") && token_is(next + 1, "=") && !token_is(before, "*")) {
        note_offset(u, (span){next + 2, body.end});
    } else if (token_is(before, "*")) {
        note_access(u, next, index);
    } else if (copied_to(first, body) && ++*copies <= MAX_POINTER_COPIES) {
        if (token_is(first - 1, "=") && token_is(next, "+"))
            note_offset(u, (span){next + 1, body.end});
        else
            u->escapes = true;
        note_uses(u, (span){last + 1, body.end}, NULL, copied_to(first, body), copies);
    } else {
        u->escapes = true;
    }
}

static void note_uses(buffer_access *u, span body, const token *owner, const token *name,
                      int *copies)
{
    for (const token *t = body.first; t != body.end; t++) {
        const token *root = t; /* the `job` of job.cells.next */
        while (token_same(t, name) && root - body.first >= 2 && token_is(root - 1, "."))
            root -= 2;
        if (token_same(t, name) && (owner ? root != t && token_same(root, owner) : root == t))
            note_use(u, body, root, t, copies);
        else if (owner && token_same(t, owner) && !token_is(t + 1, "."))
            u->escapes = true;
    }
}

/* For a table of pointers, or an array of them. */
static void note_rows(buffer_access *u, span body, const token *name)
{
    for (const token *t = body.first; t != body.end; t++) {
        if (!token_same(t, name) || !token_is(t + 1, "["))
            continue;
        const token *second = token_after_group(t + 1);
        const long row = t[2].kind == TOKEN_NUMBER ? strtol(t[2].text, NULL, 0) : -1;
        if (row >= u->rows_seen && row < INT32_MAX)
            u->rows_seen = row + 1;
        u->escapes |= !token_is(second, "["); /* a row may be written through a copy */
        if (token_is(second, "[") && span_is_empty(u->inner_index))
            u->inner_index = span_inside(second);
    }
}

buffer_access body_access(const guess *g, const guessed_arg *arg)
{
    buffer_access u = {.of_integers = !type_is_real(arg->declared.type.type)};
    int copies = 0;
    const token *name = arg->declared.name,
                *owner = arg->parent ? arg->parent->declared.name : NULL;
    if (!name)
        return u;
    note_uses(&u, g->kernel->value, owner == name ? NULL : owner, name, &copies);
    const bool in_array = arg->parent && !span_is_empty(arg->declared.extents);
    if (arg->declared.type.pointers > 1 || in_array)
        note_rows(&u, g->kernel->value, name);
    if (in_array) /* the first index only chooses among the members */
        u.index = u.inner_index;
    /* A member that is not seen here may be used through its struct, or by another function. */
    u.escapes |=
        in_array || (arg->parent && !u.read && !u.written && span_find(g->kernel->value, "("));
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

bool body_relies_on_warps(const guess *g)
{
    for (const declaration *function = g->outline.first; function != g->outline.end; function++)
        for (const token *t = function->value.first; t != function->value.end; t++)
            if (t->kind == TOKEN_NAME && name_contains(t, "shfl ballot warp") &&
                kernel_reaches(g, function))
                return true;
    return false;
}

/* Whether `name` is declared as a grid_group, or is set to this_grid(). */
static bool names_grid(const guess *g, const token *name)
{
    if (name->kind != TOKEN_NAME)
        return false;
    for (const token *t = g->outline.code.first; t != g->outline.code.end; t++)
        if (token_is(t, "grid_group") && token_same(t + 1 + token_is(t + 1, "&"), name))
            return true;
    return span_find(variable_value(g, name, NULL), "this_grid") != NULL;
}

bool body_syncs_grid(const guess *g)
{
    for (const token *t = g->outline.code.first; t != g->outline.code.end; t++) {
        const declaration *function = token_is(t, "sync") ? function_around(g, t) : NULL;
        if (!function || !kernel_reaches(g, function) || !token_is(t + 1, "("))
            continue;
        if (token_is(t - 1, ".")
                ? names_grid(g, t - 2) || (token_is(t - 2, ")") && token_is(t - 4, "this_grid"))
                : names_grid(g, t + 2) || span_find(span_inside(t + 1), "this_grid"))
            return true;
    }
    return false;
}

formula body_asserted_threads(guess *g, int axis)
{
    const span body = g->kernel->value;
    for (const token *t = body.first; t != body.end; t++) {
        if (!token_is(t, "assert") || !token_is(t + 1, "("))
            continue;
        for (span rest = span_inside(t + 1); !span_is_empty(rest);) {
            const span test = span_take(&rest, "&");
            if (test.end - test.first <= 5 || !is_builtin(test.first, "blockDim", axis) ||
                !token_is(test.first + 3, "="))
                continue;
            return token_is(test.first + 5, "warpSize")
                       ? formula_number(DEVICE_WARP)
                       : translate(g, (span){test.first + 5, test.end}, (translate_options){0});
        }
    }
    return (formula){0};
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

/* As limit_of, but `int x = start + t; if (x < w)` also gives the limit of `start`. */
static formula limit_through_sum(guess *g, const token *name)
{
    const span body = g->kernel->value;
    formula limit = limit_of(g, name);
    for (const token *t = name + 1; t < body.end && !formula_known(&limit); t++) {
        if (t->kind != TOKEN_NAME || !token_assigns(t + 1))
            continue;
        for (span sum = span_take(&(span){t + 2, body.end}, ", ; )"); !span_is_empty(sum);) {
            const token *term = span_name(span_take(&sum, "+"));
            if (term && token_same(term, name))
                limit = limit_of(g, t);
        }
    }
    return limit;
}

/* The product of the dimensions in `term`, and how many they are. */
static int sizes_in(const guess *g, span term, formula *product)
{
    int count = 0;
    *product = formula_number(1);
    for (const token *t = term.first; t != term.end; t++) {
        const formula meaning = guess_meaning(g, t, 0);
        if (guess_needs_size(g, &meaning)) {
            *product = formula_join(*product, '*', meaning);
            count++;
        }
    }
    return count;
}

/* The term of a sum that takes the longest steps, or `widest` if none takes longer ones. */
static span widest_term(const guess *g, span sum, span widest)
{
    formula unused;
    while (!span_is_empty(sum)) {
        const span term = span_take(&sum, "+ -");
        const int gain = sizes_in(g, term, &unused) - sizes_in(g, widest, &unused);
        const bool multiplies = span_find(term, "*") != NULL;
        if (span_is_empty(widest) || (multiplies && (gain > 0 || !span_find(widest, "*"))))
            widest = term;
    }
    return widest;
}

/* Whether `t` is blockIdx along that axis, or a variable that was set to it. */
static bool names_block_index(const guess *g, const token *t, int axis)
{
    if (t->kind != TOKEN_NAME || token_is(t - 1, ".") || is_builtin(t, "blockIdx", axis))
        return is_builtin(t, "blockIdx", axis);
    const span value = variable_value(g, t, NULL);
    return value.end - value.first == 3 && is_builtin(value.first, "blockIdx", axis);
}

static bool has_block_index(const guess *g, span term, int axis)
{
    for (const token *t = term.first; t != term.end; t++)
        if (names_block_index(g, t, axis))
            return true;
    return false;
}

/* A kernel with a block for each row has no use for the number of rows. So this gives the one
 * dimension that the body never reads, if there is just one. */
static formula unread_dimension(const guess *g)
{
    formula found = {0};
    for (const guessed_arg *arg = g->args; arg < g->args + g->arg_count; arg++) {
        if (arg->draft->kind != DRAFT_SCALAR || !guess_needs_size(g, &arg->amount) ||
            !arg->declared.name || span_has(g->kernel->value, arg->declared.name))
            continue;
        if (formula_known(&found))
            return (formula){0};
        found = arg->amount;
    }
    return found;
}

formula body_block_range(guess *g, int axis)
{
    const span body = g->kernel->value;
    for (const token *t = body.first; t != body.end; t++) {
        if (!token_among(t, "= ["))
            continue;
        formula sizes, row_length = {0};
        for (span sum = span_take(&(span){t + 1, body.end}, "] ) , ;"); !span_is_empty(sum);) {
            const span term = span_take(&sum, "+");
            const int count = span_find(term, "[ ( / %") ? -1 : sizes_in(g, term, &sizes);
            if (count >= 0 && (count > 0 || formula_known(&row_length)) &&
                has_block_index(g, term, axis))
                return count > 0 ? unread_dimension(g) : row_length;
            row_length = count == 1 ? sizes : (formula){0};
        }
    }
    return (formula){0};
}

/* The product of the literals and named constants in a term such as `row * 2 * cols`. */
static formula constants_in(guess *g, span term)
{
    formula product = formula_number(1);
    for (span rest = span_find(term, "/ %") ? (span){0} : term; !span_is_empty(rest);) {
        const span factor = span_take(&rest, "*");
        const bool is_constant =
            factor.end - factor.first == 1 &&
            (factor.first->kind == TOKEN_NUMBER || outline_definition(&g->outline, factor.first));
        const formula p = translate(g, is_constant ? factor : (span){0}, (translate_options){0});
        if (formula_known(&p) && !guess_needs_tunable(g, &p) && !sizes_in(g, factor, &(formula){0}))
            product = formula_join(product, '*', p);
    }
    return product;
}

/* For an index such as `row * cols + col`, the widest term gives the extent: cols times the limit
 * that row is compared with. */
static formula extent_of(guess *g, span index, int definitions)
{
    const token *lone = span_name(index);
    const span term = widest_term(g, index, (span){0});
    formula sizes, limit = {0};
    if (span_find(term, "["))
        return limit; /* an index that is read from memory could be anything */
    const bool is_row = sizes_in(g, term, &sizes) > 0;
    for (const token *t = term.first; t != term.end && !formula_known(&limit); t++) {
        const formula meaning = guess_meaning(g, t, 0);
        if (t->kind == TOKEN_NAME && !guess_needs_size(g, &meaning))
            limit = limit_of(g, t);
    }
    for (int axis = 0; is_row && axis < AXES && !formula_known(&limit); axis++)
        if (has_block_index(g, term, axis))
            return formula_join(unread_dimension(g), '*', sizes);
    if (!formula_known(&limit) && lone && definitions < MAX_DEFINITIONS)
        return extent_of(g, variable_value(g, lone, NULL), definitions + 1);
    return formula_join(formula_join(limit, '*', sizes), '*', constants_in(g, term));
}

formula body_extent(guess *g, const buffer_access *u)
{
    const span index = u->index;
    span widest = {0};
    formula sizes;
    for (int i = 0; i < u->offset_count; i++)
        widest = widest_term(g, u->offsets[i], widest);
    if (u->offset_count) {
        widest = widest_term(g, index, widest);
        return sizes_in(g, widest, &sizes) ? extent_of(g, widest, 0) : (formula){0};
    }
    if (span_is_empty(index))
        return formula_number(1);
    if (index.end - index.first == 3 && is_builtin(index.first, "blockIdx", 0))
        return g->grid[0];
    if (index.end - index.first == 1 && index.first->kind == TOKEN_NUMBER)
        return formula_join(translate(g, index, (translate_options){0}), '+', formula_number(1));
    /* A table of offsets has one more at the end. */
    return formula_join(extent_of(g, index, 0), '+', formula_number(u->indexes && u->reads_next));
}

static bool is_block_index(const guess *g, const token *t, int axis)
{
    const token *after = is_builtin(t, "blockIdx", axis) ? t + 3 : t + 1;
    return (token_is(t - 1, "*") || token_is(after, "*")) && names_block_index(g, t, axis);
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
        for (int each = 0; each < AXES; each++)
            guess_bind(g, "blockDim", each, g->block[each]);
        *stride = translate(g, span_take(&(span){start, body.end}, "+ - ) ] , ;"),
                            (translate_options){0});
        g->binding_count = bindings;
        while (start > body.first && !token_among(start, "= ;"))
            start--;
        if (token_is(start, "="))
            *limit = limit_through_sum(g, start - 1);
        return;
    }
}
