/* init_args.c - the arguments: which are dimensions, and each buffer's length and role. */
#include "author/init_guess.h"

#include <stdio.h>
#include <string.h>

enum { MAX_NESTING = 4, USUAL_BINS = 256 };

static bool is_taken(const guess *g, const guessed_arg *arg)
{
    for (const guessed_arg *other = g->args; other < arg; other++)
        if (other->parent == arg->parent && strcmp(other->name.text, arg->name.text) == 0)
            return true;
    return false;
}

/* NULL if there is no room. */
static guessed_arg *add_arg(guess *g, draft_arg_kind kind, declarator declared,
                            const guessed_arg *parent)
{
    if (g->arg_count == MAX_ARGS)
        return NULL;
    guessed_arg *arg = &g->args[g->arg_count];
    draft_arg *draft = &g->draft.args[g->arg_count++];
    *draft = (draft_arg){arg->name.text, kind, parent != NULL, .lua = arg->amount.text};
    const lua_name name = declared.name ? lua_name_of(declared.name) : (lua_name){"unnamed"};
    *arg = (guessed_arg){.name = name, .draft = draft, .declared = declared, .parent = parent};
    for (int number = 2; is_taken(g, arg); number++)
        snprintf(arg->name.text, sizeof arg->name.text, "%.48s%d", name.text, number);
    return arg;
}

static formula array_length(guess *g, const declarator *declared)
{
    formula count = formula_number(1);
    for (const token *t = declared->extents.first; t != declared->extents.end; t++)
        if (token_is(t, "["))
            count = formula_join(count, '*', translate(g, span_inside(t), (translate_options){0}));
    return count;
}

static bool holds_buffer(const c_type *type)
{
    return type->pointers > 0 || type->is_texture;
}

static void add_members(guess *g, const guessed_arg *parent, const declarator *of, int nesting);

/* Nested structs are listed flat, since the compiler says where each member lies. */
static void add_fields(guess *g, const guessed_arg *parent, const declaration *record, int nesting)
{
    const span head = {record->body, record->value.first ? record->value.first - 1 : record->body};
    for (span bases = token_is(head.first, ":") ? head : (span){0}; !span_is_empty(bases);) {
        const declarator base = {.type = c_type_read(&g->types, span_take(&bases, ","))};
        if (base.type.record)
            add_members(g, parent, &base, nesting + 1);
    }
    declarator members[MAX_ARGS];
    const int count = members_read(&g->types, record, members);
    for (int i = 0; i < count && g->arg_count < MAX_ARGS; i++)
        add_members(g, parent, &members[i], nesting + 1);
}

static void add_members(guess *g, const guessed_arg *parent, const declarator *of, int nesting)
{
    declarator one = *of;
    if (one.type.type == TYPE_C128 && !holds_buffer(&one.type)) { /* too wide for one scalar */
        one.type.type = TYPE_F64;
        one.type.lanes *= 2;
    }
    if (type_is_fp8(one.type.type) && one.type.lanes > 1 && !one.type.record &&
        !one.type.pointers) {
        one.type.type = one.type.lanes == 2 ? TYPE_U16 : TYPE_U32; /* as __nv_fp8x4 holds them */
        one.type.lanes = 1;
    }
    const bool is_nested = !holds_buffer(&one.type) && one.type.record && nesting < MAX_NESTING;
    const int lanes = is_nested || holds_buffer(&one.type) ? 1 : one.type.lanes;
    const formula count = formula_join(array_length(g, of), '*', formula_number(lanes));
    for (int64_t i = 0; i < (count.is_number ? count.number : lanes); i++) {
        const int before = g->arg_count;
        if (is_nested)
            add_fields(g, parent, one.type.record, nesting);
        else
            add_arg(g, holds_buffer(&one.type) ? DRAFT_BUFFER : DRAFT_SCALAR, one, parent);
        if (g->arg_count == before)
            break;
    }
}

/* A struct in which no member is found gets the kind `otherwise`. NULL if there is no room. */
static guessed_arg *add_struct(guess *g, declarator declared, draft_arg_kind otherwise)
{
    if (g->arg_count + 1 >= MAX_ARGS)
        return NULL;
    guessed_arg *arg = add_arg(g, DRAFT_STRUCT, declared, NULL);
    add_members(g, arg, &declared, 0);
    if (arg == &g->args[g->arg_count - 1])
        arg->draft->kind = otherwise;
    return arg;
}

static void add_parameter(guess *g, declarator declared, span passed)
{
    const c_type *type = &declared.type;
    declared.type.pointers += !span_is_empty(declared.extents);
    const bool whole = type->record || type->lanes > 1 || type->type == TYPE_C128;
    guessed_arg *arg = holds_buffer(type) ? add_arg(g, DRAFT_BUFFER, declared, NULL)
                       : whole            ? add_struct(g, declared, DRAFT_SCALAR)
                                          : add_arg(g, DRAFT_SCALAR, declared, NULL);
    if (!arg)
        return;
    arg->passed = passed;
    if (arg->draft->kind == DRAFT_SCALAR && !type->known)
        arg->declared.type.type = TYPE_I32; /* most likely an enum */
}

/* Random numbers suit an array, or a struct of floats, but not pointers or a struct's sizes. */
static void add_symbol(guess *g, declarator declared)
{
    const c_type *type = &declared.type;
    const bool is_plain =
        type->known && (type_is_real(type->type) || !span_is_empty(declared.extents));
    guessed_arg *arg = holds_buffer(type) || (type->record && !is_plain)
                           ? add_struct(g, declared, DRAFT_SYMBOL)
                           : add_arg(g, DRAFT_SYMBOL, declared, NULL);
    if (arg)
        arg->is_symbol = true;
}

static bool is_leading_dimension(const token *name)
{
    return name_contains(name, "stride pitch") || strncmp(name->text, "ld", 2) == 0;
}

static bool may_be_dimension(const guessed_arg *arg)
{
    const declarator *p = &arg->declared;
    return arg->draft->kind == DRAFT_SCALAR && p->name && p->type.known && p->type.lanes == 1 &&
           !type_is_real(p->type.type) && type_size(p->type.type) > 1 &&
           span_is_empty(p->extents) && !name_sounds_fixed(p->name) &&
           !is_leading_dimension(p->name);
}

/* An integer parameter becomes a dimension, unless the launch computes it from one that exists. */
static void read_dimension(guess *g, guessed_arg *arg)
{
    const token *own = arg->declared.name, *passed = span_name(arg->passed);
    arg->amount = arg->parent
                      ? guess_meaning(g, own, 0)
                      : translate(g, arg->passed,
                                  (translate_options){.promote = passed ? PROMOTE_NOTHING
                                                                        : PROMOTE_TO_DIMENSIONS});
    if (!guess_needs_size(g, &arg->amount) && !guess_needs_tunable(g, &arg->amount)) {
        arg->amount = guess_add_dimension(g, lua_name_of(own).text, arg->amount.number);
        g->host_knows_size &= passed != NULL;
        if (passed)
            guess_bind(g, lua_name_of(passed).text, 0, arg->amount);
    }
    if (arg->parent)
        guess_bind(g, lua_name_of(own).text, 0, arg->amount);
}

void guess_read_args(guess *g)
{
    signature declared;
    signature_read(&g->types, g->kernel, &declared);
    for (int i = 0; i < declared.count; i++)
        add_parameter(g, declared.parameters[i], span_item(g->launch.args, i));
    for (const declaration *symbol = g->outline.first; symbol != g->outline.end; symbol++)
        if (symbol->defines == DEFINES_SYMBOL && kernel_reaches(g, symbol))
            add_symbol(g, declarator_read(&g->types, symbol->value));

    g->host_knows_size = !span_is_empty(g->launch.args);
    for (int i = 0; i < g->arg_count; i++)
        if (may_be_dimension(&g->args[i]))
            read_dimension(g, &g->args[i]);
}

/* The size in bytes that the file gives to cudaMalloc, or the like, for this buffer. */
static span allocation_of(const guess *g, const guessed_arg *arg)
{
    const token *pointer = arg->draft->kind == DRAFT_BUFFER ? span_name(arg->passed) : NULL;
    span found = {0};
    for (const token *t = g->outline.code.first; pointer && t != g->outline.code.end; t++) {
        if (!token_among(t, "cudaMalloc cudaMallocManaged cudaMallocAsync") ||
            !token_is(t + 1, "("))
            continue;
        const bool nearer = span_is_empty(found) || (!pointer->directive && t < pointer);
        if (nearer && span_has(span_item(span_inside(t + 1), 0), pointer))
            found = span_item(span_inside(t + 1), 1);
    }
    return found;
}

/* If no parameter is a dimension, promotes the constants that size the allocations or have a name
 * such as N. Failing that, invents a dimension. */
void guess_find_dimensions(guess *g)
{
    const translate_options promoting = {.promote = PROMOTE_TO_DIMENSIONS, .unit = 1};
    const bool none = g->rank == 0;
    for (int i = 0; none && i < g->arg_count; i++)
        translate(g, allocation_of(g, &g->args[i]), promoting);
    for (const declaration *c = g->outline.first; c != g->outline.end; c++)
        if (none && kernel_reaches(g, c) && c->defines == DEFINES_CONSTANT &&
            (token_among(c->name, "N M K NX NY NZ SIZE") ||
             name_contains(c->name, "width height rows cols")))
            translate(g, (span){c->name, c->name + 1}, promoting);
    if (g->rank == 0) {
        guess_add_dimension(g, "n", 0);
        g->host_knows_size = false;
    }
}

static void choose_value(guess *g, guessed_arg *arg)
{
    const token *name = arg->declared.name;
    if (!formula_known(&arg->amount))
        arg->amount = translate(g, arg->passed, (translate_options){0});
    if (formula_known(&arg->amount))
        return;
    const bool leading = name && is_leading_dimension(name);
    const bool real = type_is_real(arg->declared.type.type);
    arg->amount = leading && !real ? formula_atom("%s", g->dimensions[g->rank - 1].name.text)
                                   : formula_atom(real ? "0.5" : "1");
    arg->draft->amount_doubt = "the value is made up";
}

static void choose_length(guess *g, guessed_arg *arg, const buffer_access *u)
{
    const c_type *type = &arg->declared.type;
    const span bytes = allocation_of(g, arg);
    arg->amount = translate(g, bytes, (translate_options){.unit = (int64_t)type_size(type->type)});
    if (formula_known(&arg->amount) && !arg->amount.is_real &&
        (guess_needs_size(g, &arg->amount) ||
         (g->host_knows_size &&
          function_around(g, bytes.first) == function_around(g, arg->passed.first))))
        return;
    const bool indexed = (u->read || u->written) && !u->escapes;
    const formula extent = indexed ? body_extent(g, u) : (formula){0};
    const bool counts = u->atomic && span_find(u->index, "[");
    const formula elements =
        formula_or(extent, counts ? formula_number(USUAL_BINS) : guess_volume(g));
    arg->amount = formula_join(elements, '*', formula_number(type->lanes));
    arg->amount = formula_or(arg->amount, guess_volume(g));
    arg->draft->amount_doubt = formula_known(&extent) ? "len is guessed from how it is indexed"
                                                      : "fill this in: len is only a placeholder";
}

static void choose_role(const guess *g, guessed_arg *arg, const buffer_access *u)
{
    draft_arg *out = arg->draft;
    if (arg->declared.type.is_const || !(u->written || u->escapes))
        return;
    if (u->atomic) {
        out->role = "inout";
        out->zeroed = true;
    } else if (!u->written) {
        out->role = u->read ? NULL : "inout";
        out->role_doubt = "the pointer is passed on: its role may be in, out or inout";
    } else if (u->read) {
        out->role = "inout";
    } else if (body_skips_edges(g)) {
        out->role = "inout";
        out->zeroed = true;
        out->role_doubt = "edges seem to be skipped; if every element is written, make it an out";
    } else {
        out->role = "out";
        if (!guess_needs_tunable(g, &arg->amount))
            return;
        out->check = "sum";
        out->role_doubt = "taken for partial sums, of which the total is checked";
    }
}

static void choose_buffer(guess *g, guessed_arg *arg)
{
    if (arg->declared.type.is_texture && !arg->declared.type.pointers) {
        guess_texture(g, arg);
        return;
    }
    const buffer_access u = body_access(g, arg);
    if (arg->draft->kind == DRAFT_SYMBOL)
        arg->amount = formula_join(formula_number(arg->declared.type.lanes), '*',
                                   array_length(g, &arg->declared));
    else if (arg->declared.type.pointers == 2)
        guess_table(g, arg, &u);
    if (!formula_known(&arg->amount))
        choose_length(g, arg, &u);
    if (arg->draft->kind == DRAFT_BUFFER)
        choose_role(g, arg, &u);
    if (type_is_real(arg->declared.type.type) || arg->declared.type.is_bool || arg->draft->zeroed ||
        arg->declared.type.pointers > 1 || (u.written && !u.read))
        return;
    if (u.indexes)
        arg->draft->fill_doubt = "it holds indices: give it a fill that keeps them in range";
    else if (u.escapes && type_size(arg->declared.type.type) >= sizeof(int))
        arg->draft->fill_doubt = "if it holds indices, give it a fill that keeps them in range";
}

void guess_finish_args(guess *g)
{
    for (int i = 0; i < g->arg_count; i++)
        if (g->draft.args[i].kind == DRAFT_SCALAR)
            choose_value(g, &g->args[i]);
    for (int i = 0; i < g->arg_count; i++)
        if (g->draft.args[i].kind == DRAFT_BUFFER || g->draft.args[i].kind == DRAFT_SYMBOL)
            choose_buffer(g, &g->args[i]);
}
