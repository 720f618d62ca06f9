/* spec_signature.c - holding a spec's arguments against the parameters that the source declares.
 * A launch sees only their bytes, so it cannot tell an int from a float. */
#include "lua/spec_advice.h"

#include "compile/signature.h"
#include "lua/spec_parts.h"

static bool suits(const spec_arg *arg, const parameter *p)
{
    if (arg->group || arg->role == ROLE_MAP)
        return true;
    const bool is_buffer = role_is_buffer(arg->role), is_real = type_is_real(arg->type);
    if (p->is_pointer && !is_buffer)
        return !is_real && type_size(arg->type) == sizeof(void *); /* such as a null pointer */
    return !p->is_plain ||
           (p->is_pointer == is_buffer && p->type == (is_real ? arg->type : TYPE_I32));
}

/* One for each parameter: the first member stands for a struct. Returns how many. */
static int list_passed(const recipe *r, const spec_step *step, const spec_arg *out[MAX_ARGS])
{
    int count = 0;
    for (int i = 0; i < step->arg_count; i++)
        if (!(step->joined >> i & 1))
            out[count++] = &r->args[step->args[i]];
    return count;
}

static void write_both_lists(const signature *s, const spec_arg *const *passed, int count,
                             buffer *out)
{
    buffer_printf(out, "%s: the kernel takes (", s->place);
    for (int i = 0; i < s->count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", s->parameters[i].text);
    buffer_add_text(out, "), but the spec passes (");
    for (int i = 0; i < count; i++)
        buffer_printf(out, "%s%s", i ? ", " : "", outer_name(passed[i]));
    buffer_add_text(out, ")\n");
}

static void compare(const recipe *r, const spec_step *step, const signature *s, buffer *out)
{
    const spec_arg *passed[MAX_ARGS];
    const int count = list_passed(r, step, passed);
    if (s->count >= 0 && s->count != count)
        write_both_lists(s, passed, count, out);
    for (int i = 0; s->count == count && i < count; i++)
        if (!suits(passed[i], &s->parameters[i]))
            buffer_printf(out, "%s: parameter %d is '%s', but the spec passes '%s', a %s of %s\n",
                          s->place, i + 1, s->parameters[i].text, passed[i]->name,
                          passed[i]->role == ROLE_SCALAR ? "scalar" : "buffer",
                          type_names[passed[i]->type]);
}

/* A unit that cannot be worked out is left for the run to report, unless trying takes long. */
static tune_status check_recipe(spec *s, setting at, buffer *lines, tune_error *err)
{
    const recipe *r = recipe_of(s, at.config->variant);
    unit u;
    tune_status status = spec_unit(s, at, &u, err);
    const int steps = status == TUNE_OK ? r->step_count : 0;
    status = spec_was_late(s) ? status : TUNE_OK;
    for (int i = 0; status == TUNE_OK && i < steps; i++) {
        signature declared;
        status = signature_read(&u, buffer_item(&u.entries, (size_t)i), &declared, err);
        if (status == TUNE_OK)
            compare(r, &r->steps[i], &declared, lines);
    }
    unit_free(&u);
    return status;
}

/* A variant for another type or GPU need not suit these arguments. */
static tune_status is_in_play(spec *s, setting at, int v, bool *out, tune_error *err)
{
    *out = true;
    const point first = point_of_choice(&s->info.layout, &(choice){.variant = v});
    for (size_t i = 0; *out && i < ITEM_COUNT(rule, &s->rules); i++) {
        const rule *r = &ITEMS(rule, &s->rules)[i];
        if (r->variant != v || r->tunables)
            continue;
        space *space;
        TRY(space_of_rules(s, at, r, 1, &space, err));
        const tune_status status = space_contains(space, first, out, err);
        space_destroy(space);
        TRY(status);
    }
    return TUNE_OK;
}

tune_status spec_unsuited_args(spec *spec, setting at, buffer *lines, tune_error *err)
{
    const layout *layout = &spec->info.layout;
    config c = {.variant = REFERENCE_VARIANT};
    const setting with_config = {at.size, at.device, &c};
    if (spec->info.has_reference_kernel)
        TRY(check_recipe(spec, with_config, lines, err));
    for (int v = 0; v < layout->count; v++) {
        bool in_play;
        TRY(is_in_play(spec, at, v, &in_play, err));
        point_to_config(layout, point_of_choice(layout, &(choice){.variant = v}), &c);
        if (in_play)
            TRY(check_recipe(spec, with_config, lines, err));
    }
    return buffer_status(lines, err);
}
