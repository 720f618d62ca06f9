/* init_names.c - what names suggest, and what they stand for in the spec. */
#include "author/init_guess.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

lua_name lua_name_of(const token *t)
{
    lua_name l = {0};
    for (size_t i = 0; i < t->length && i + 1 < sizeof l.text; i++)
        l.text[i] = isalnum((unsigned char)t->text[i]) ? t->text[i] : '_';
    if (isdigit((unsigned char)l.text[0])) /* in a broken source, a number can stand for a name */
        l.text[0] = '_';
    return l;
}

bool name_contains(const token *name, const char *parts)
{
    const lua_name whole = lua_name_of(name);
    while (*parts) {
        const token word = {.text = parts, .length = strcspn(parts, " ")};
        if (strcasestr(whole.text, lua_name_of(&word).text))
            return true;
        parts += word.length + (parts[word.length] == ' ');
    }
    return false;
}

bool name_sounds_tunable(const token *name)
{
    return name_contains(name, "block tile thread unroll coarse chunk _per_ vec tpb");
}

bool name_sounds_fixed(const token *name)
{
    return !name_sounds_tunable(name) &&
           name_contains(name, "radius mask filter kernel bin channel iter step seed warp_size "
                               "warpsize halo class alpha beta offset shift order bank");
}

bool name_sounds_like_size(const token *name)
{
    return !name_sounds_tunable(name) && !name_contains(name, "warp stage split") &&
           name_contains(name, "width height depth rows cols length _len head hidden vocab batch "
                               "image domain problem nr_ num_ _dim");
}

void guess_bind(guess *g, const char *name, int axis, formula meaning)
{
    if (g->binding_count == MAX_BINDINGS || !formula_known(&meaning))
        return;
    binding *b = &g->bindings[g->binding_count++];
    *b = (binding){.axis = axis, .meaning = meaning};
    text_copy(b->name.text, sizeof b->name.text, name);
}

formula guess_meaning(const guess *g, const token *name, int axis)
{
    const span body = g->kernel->value;
    const bool in_kernel = !name->directive && body.first && body.first <= name && name < body.end;
    for (int i = 0; in_kernel && i < g->arg_count; i++) {
        const guessed_arg *arg = &g->args[i];
        if (arg->draft->kind == DRAFT_SCALAR && !arg->parent && token_is(name, arg->name.text))
            return arg->amount;
    }
    for (int i = 0; i < g->binding_count; i++)
        if (g->bindings[i].axis == axis && token_is(name, g->bindings[i].name.text))
            return g->bindings[i].meaning;
    return (formula){0};
}

static bool is_taken(const guess *g, const char *name)
{
    const formula p = formula_atom("%s", name);
    return draft_name_is_reserved(name) || guess_needs_size(g, &p) || guess_needs_tunable(g, &p);
}

static named_number new_variable(const guess *g, const char *name, int64_t value)
{
    named_number v = {.value = value};
    text_copy(v.name.text, sizeof v.name.text, name);
    for (int number = 2; is_taken(g, v.name.text); number++)
        snprintf(v.name.text, sizeof v.name.text, "%.48s%d", name, number);
    return v;
}

formula guess_add_dimension(guess *g, const char *name, int64_t value)
{
    if (g->rank == MAX_RANK)
        return (formula){0};
    g->dimensions[g->rank] = new_variable(g, name, value > 0 && value <= MAX_EXTENT ? value : 0);
    return formula_atom("%s", g->dimensions[g->rank++].name.text);
}

formula guess_add_tunable(guess *g, const char *name, int64_t value)
{
    if (g->tunable_count == MAX_GUESSED_TUNABLES || value < 1 || value > 4096)
        return (formula){0};
    g->tunables[g->tunable_count] = new_variable(g, name, value);
    return formula_atom("%s", g->tunables[g->tunable_count++].name.text);
}

static bool needs_any(const formula *p, const named_number *variables, int count)
{
    for (int i = 0; i < count; i++)
        if (draft_lua_uses(p->text, variables[i].name.text))
            return true;
    return false;
}

bool guess_needs_size(const guess *g, const formula *p)
{
    return needs_any(p, g->dimensions, g->rank);
}

bool guess_needs_tunable(const guess *g, const formula *p)
{
    return needs_any(p, g->tunables, g->tunable_count);
}

formula guess_volume(const guess *g)
{
    formula all = formula_number(1);
    for (int i = 0; i < g->rank; i++)
        all =
            formula_or(formula_join(all, '*', formula_atom("%s", g->dimensions[i].name.text)), all);
    return all;
}
