/* init_variables.c - what the chosen kernel reaches, and the values that variables are given. */
#include "author/init_guess.h"

/* Of several definitions of one name, as in the branches of an #if, the first is taken. */
static span first_definition_only(const outline *o, const declaration *d)
{
    return outline_definition(o, d->name) == d ? d->value : (span){0};
}

void guess_find_reached(guess *g)
{
    g->reach = (reach){.outline = &g->outline, .rule = first_definition_only};
    reach_add(&g->reach, (span){g->kernel->first, g->kernel->end});
}

bool kernel_reaches(const guess *g, const declaration *d)
{
    return d == g->kernel || (d->defines && name_set_has(&g->reach.names, d->name) &&
                              outline_definition(&g->outline, d->name) == d);
}

const declaration *function_around(const guess *g, const token *t)
{
    const declaration *d = t && !t->directive ? outline_around(&g->outline, t) : NULL;
    return d && d->kind == DECLARES_FUNCTION && d->defines && t > d->body ? d : NULL;
}

/* What the statement sets the variable at `t` to, if it does. Where host code updates it with ++,
 * -= or the like, this gives the operator, which cannot be translated. In device code the first
 * value is what counts, since the update is most likely a loop's. */
static span value_set_at(const guess *g, const token *t, const declaration *function,
                         const char *member)
{
    if (token_among(t - 1, ". ->"))
        return (span){0};
    if (member && !(token_is(t + 1, ".") && token_is(t + 2, member)))
        return (span){0};
    const token *next = t + (member ? 3 : 1), *end = function->value.end;
    if (next >= end)
        return (span){0};
    if (!kernel_reaches(g, function) && (token_steps(t - 2) || token_updates(next)))
        return (span){next, next + 1};
    if (token_assigns(next))
        return span_take(&(span){next + 1, end}, ", ; )");
    if (token_among(next, "( {") && (t[-1].kind == TOKEN_NAME || token_is(t - 1, ",")))
        return (span){next, token_after_group(next)};
    return (span){0};
}

span variable_value(const guess *g, const token *name, const char *member)
{
    const declaration *function = function_around(g, name);
    for (const token *t = name; function && t-- > function->value.first;) {
        const span value = token_same(t, name) ? value_set_at(g, t, function, member) : (span){0};
        if (!span_is_empty(value) && value.end <= name)
            return value;
    }
    const declaration *d = member ? NULL : outline_definition(&g->outline, name);
    return d && d->defines == DEFINES_CONSTANT ? d->value : (span){0};
}
