#include "lua/spec/spec_fit.h"

#include "lua/spec/spec_parts.h"

uint64_t spec_fit_tunables(const spec *spec, int variant)
{
    uint64_t found = 0;
    for (size_t i = 0; i < ITEM_COUNT(rule, &spec->rules); i++) {
        const rule *r = &ITEMS(rule, &spec->rules)[i];
        const field *f = &((const condition *)r->data)->constraint;
        if (r->variant == variant && needs_problem(f))
            found |= f->tunables;
    }
    const recipe *r = recipe_of(spec, variant);
    for (const spec_step *s = r->steps; s < r->steps + r->step_count; s++)
        found |= s->block.tunables | s->grid.tunables | s->shared.tunables | s->cluster.tunables |
                 s->when.tunables | s->overlap.tunables;
    /* A map's fields are its own business, but are among all that the variant needs. */
    for (const spec_arg *a = r->args; a < r->args + r->arg_count; a++)
        found |= a->role == ROLE_MAP ? spec->needed[variant] : a->amount.tunables;
    return found;
}
