#include "model/match.h"

#include "model/cubin.h"
#include "model/images.h"
#include "model/members.h"

static tune_status place(const program *p, const char *name, const launch_plan *plan,
                         const plan_step *step, packing *out, tune_error *err)
{
    tune_error why;
    if (members_place(&p->symbols, plan, step, out, &why) != TUNE_OK)
        return fail(err, why.status, "%s: %s", name, why.message);
    return TUNE_OK;
}

static const char *unsupported_use(const program *p, int entry, unsigned uses)
{
    if (uses & USES_INDIRECT_CALL && members_have_kind(&p->symbols, entry, MEMBER_FUNCTION))
        return "a function pointer as an argument";
    return uses & USES_SURFACE      ? "a surface object"
           : uses & USES_LAYERS     ? "a layered or cubemap texture"
           : uses & USES_MULTI_GRID ? "a multi-grid group"
                                    : NULL;
}

static tune_status match_uses(const program *p, unsigned uses, const char *name,
                              const launch_plan *plan, const plan_step *step, tune_error *err)
{
    const char *unsupported = unsupported_use(p, step->entry, uses);
    if (unsupported)
        return fail(err, TUNE_BAD_INPUT, "%s uses %s, which tune does not support", name,
                    unsupported);
    if (uses & USES_GRID_BARRIER && !step->states_cooperative)
        return fail(err, TUNE_BAD_INPUT,
                    "%s has a grid-wide barrier, such as grid.sync(), so the spec needs "
                    "cooperative = true; or false, if no launch reaches it",
                    name);
    if (uses & USES_TEXTURE && !plan->textures)
        return fail(err, TUNE_BAD_INPUT,
                    "%s reads a texture object, so the spec needs a buffer with `texture`", name);
    return TUNE_OK;
}

static tune_status match_step(const program *p, const char *name, const launch_plan *plan,
                              const plan_step *step, tune_error *err)
{
    packing passed;
    size_t sizes[MAX_ARGS] = {0};
    TRY(match_uses(p, p->uses[step->entry], name, plan, step, err));
    TRY(place(p, name, plan, step, &passed, err));
    const buffer code = program_code_of(p, step->entry);
    const int count = cubin_parameters(&code, buffer_item(&p->names, step->entry), sizes);
    return count < 0 ? TUNE_OK : members_match_sizes(name, sizes, count, &passed, err);
}

tune_status program_match(const program *p, const buffer *entries, const launch_plan *plan,
                          tune_error *err)
{
    for (const plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        TRY(match_step(p, buffer_item(entries, step->entry), plan, step, err));
    for (uint64_t left = plan->symbols & plan->symbol_members; left; left &= left - 1) {
        const plan_step members = members_of_symbol(plan, __builtin_ctzll(left));
        packing unused;
        TRY(place(p, "a symbol", plan, &members, &unused, err));
    }
    return TUNE_OK;
}

void program_warn(const program *p, const buffer *entries, const launch_plan *plan,
                  const notifier *to, map *told)
{
    SCOPED(buffer) lines = {0};
    for (const plan_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        const char *name = buffer_item(entries, step->entry);
        const unsigned uses = p->uses[step->entry], may_use = uses >> MAY_USE_SHIFT;
        tune_error why;
        if (match_uses(p, may_use, name, plan, step, &why) != TUNE_OK)
            buffer_printf(&lines, "%s; it will crash unless its arguments switch that off\n",
                          why.message);
        if ((uses | may_use) & USES_MANAGED)
            buffer_printf(&lines,
                          "%s uses a __managed__ variable, which tune neither resets nor checks\n",
                          name);
    }
    notify_new_warnings(to, told, buffer_text(&lines));
}
