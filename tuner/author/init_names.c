/* init_names.c - what names suggest, and what they stand for in the spec. */
#include "author/init_draft.h"
#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static const char reserved[] = "and break do else elseif end false for function goto if in local "
                               "nil not or repeat return then true until while "
                               "tune math device variant i";

label label_of(const token *t)
{
    label l = {0};
    for (size_t i = 0; i < t->length && i + 1 < sizeof l.text; i++)
        l.text[i] = isalnum((unsigned char)t->text[i]) ? t->text[i] : '_';
    if (isdigit((unsigned char)l.text[0])) /* in a broken source, a number can stand for a name */
        l.text[0] = '_';
    return l;
}

bool name_contains(const token *name, const char *parts)
{
    const label whole = label_of(name);
    while (*parts) {
        const token word = {.text = parts, .length = strcspn(parts, " ")};
        if (strcasestr(whole.text, label_of(&word).text))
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

void draft_bind(draft *d, const char *name, int axis, phrase meaning)
{
    if (d->binding_count == DRAFT_ITEMS || !phrase_known(&meaning))
        return;
    binding *b = &d->bindings[d->binding_count++];
    *b = (binding){.axis = axis, .meaning = meaning};
    text_copy(b->name.text, sizeof b->name.text, name);
}

phrase draft_meaning(const draft *d, const token *name, int axis)
{
    const span body = d->kernel->value;
    const bool in_kernel = !name->directive && body.first && body.first <= name && name < body.end;
    for (int i = 0; in_kernel && i < d->arg_count; i++) {
        const draft_arg *arg = &d->args[i];
        if (arg->how == PASS_VALUE && !arg->parent && token_is(name, arg->name.text))
            return arg->amount;
    }
    for (int i = 0; i < d->binding_count; i++)
        if (d->bindings[i].axis == axis && token_is(name, d->bindings[i].name.text))
            return d->bindings[i].meaning;
    return (phrase){0};
}

bool name_is_reserved(const token *name)
{
    return token_among(name, reserved);
}

static bool is_taken(const draft *d, const char *name)
{
    const phrase p = phrase_atom("%s", name);
    return name_is_reserved(&(token){.text = name, .length = strlen(name)}) ||
           draft_needs_size(d, &p) || draft_needs_tunable(d, &p);
}

static variable new_variable(const draft *d, const char *name, int64_t value)
{
    variable v = {.value = value};
    text_copy(v.name.text, sizeof v.name.text, name);
    for (int number = 2; is_taken(d, v.name.text); number++)
        snprintf(v.name.text, sizeof v.name.text, "%.48s%d", name, number);
    return v;
}

phrase draft_add_dimension(draft *d, const char *name, int64_t value)
{
    if (d->rank == MAX_RANK)
        return (phrase){0};
    d->dimensions[d->rank] = new_variable(d, name, value > 0 && value <= MAX_EXTENT ? value : 0);
    return phrase_atom("%s", d->dimensions[d->rank++].name.text);
}

phrase draft_add_tunable(draft *d, const char *name, int64_t value)
{
    if (d->tunable_count == DRAFT_TUNABLES || value < 1 || value > 4096)
        return (phrase){0};
    d->tunables[d->tunable_count] = new_variable(d, name, value);
    return phrase_atom("%s", d->tunables[d->tunable_count++].name.text);
}

static bool needs_any(const phrase *p, const variable *variables, int count)
{
    for (int i = 0; i < count; i++)
        if (phrase_names(p, variables[i].name.text))
            return true;
    return false;
}

bool draft_needs_size(const draft *d, const phrase *p)
{
    return needs_any(p, d->dimensions, d->rank);
}

bool draft_needs_tunable(const draft *d, const phrase *p)
{
    return needs_any(p, d->tunables, d->tunable_count);
}

phrase draft_volume(const draft *d)
{
    phrase all = phrase_number(1);
    for (int i = 0; i < d->rank; i++)
        all = phrase_or(phrase_join(all, '*', phrase_atom("%s", d->dimensions[i].name.text)), all);
    return all;
}
